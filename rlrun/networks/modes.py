"""Train mode and eval mode, and the layers that tell them apart."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional

from rlrun.core.switches import Switches, are_usual, switched


class BatchNorm(nn.BatchNorm1d):
    """Batch normalisation (Ioffe and Szegedy 2015). Only a training pass uses the batch's statistics and tracks them.

    A pass without gradients, such as one for a TD target, uses the running statistics. So does a batch of one row.
    """

    def forward(self, inputs: Tensor) -> Tensor:
        if self.training and torch.is_grad_enabled() and len(inputs) > 1:
            return super().forward(inputs)
        return functional.batch_norm(inputs, self.running_mean, self.running_var, self.weight, self.bias, eps=self.eps)


class BatchRenorm(nn.Module):
    """Batch renormalisation (Ioffe 2017, algorithm 1), with the constants of CrossQ (Bhatt et al. 2024).

    A training pass has batch normalisation's gradient, but its output is corrected towards the running statistics.
    """

    MOMENTUM, EPS, MAX_SCALE, MAX_SHIFT = 0.01, 1e-3, 3.0, 5.0
    WARM_UP = 100_000  # training passes with no correction

    mean: Tensor
    variance: Tensor
    passes: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(size)), nn.Parameter(torch.zeros(size))
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))
        self.register_buffer("passes", torch.zeros(1))

    def forward(self, inputs: Tensor) -> Tensor:
        running_scale = (self.variance + self.EPS).rsqrt()
        if not (self.training and torch.is_grad_enabled() and len(inputs) > 1):
            return (inputs - self.mean) * (running_scale * self.weight) + self.bias
        mean = inputs.mean(0)
        centred = inputs - mean
        variance = centred.square().mean(0)
        scale = (variance + self.EPS).rsqrt()
        with torch.no_grad():
            is_warm = self.passes >= self.WARM_UP
            r = torch.where(is_warm, (running_scale / scale).clamp(1 / self.MAX_SCALE, self.MAX_SCALE), 1.0)
            d = torch.where(is_warm, ((mean - self.mean) * running_scale).clamp(-self.MAX_SHIFT, self.MAX_SHIFT), 0.0)
            self.mean.lerp_(mean, self.MOMENTUM)
            self.variance.lerp_(variance, self.MOMENTUM)
            self.passes.add_(1)
        return centred * (scale * r * self.weight) + (d * self.weight + self.bias)


class Dropout(nn.Dropout):
    """Dropout (Srivastava et al. 2014). A pass without gradients drops nothing."""

    def forward(self, inputs: Tensor) -> Tensor:
        if not (self.training and torch.is_grad_enabled()):
            return inputs
        if not inputs.is_cpu:
            return super().forward(inputs)
        # A CPU's draws would take longer than the layer. So one serves four units, and p counts in steps of 2⁻¹⁶.
        draws = inputs.new_empty(-(-inputs.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        shares = draws.view(torch.int16)[: inputs.numel()].view(inputs.shape)
        return inputs * (shares >= math.floor(self.p * 2**16) - 2**15) * (1 / (1 - self.p))


def has_modes(network: nn.Module) -> bool:
    """Whether eval mode may change what it computes. Any module that is not known to ignore the mode may."""
    return any(
        isinstance(module, BatchNorm | BatchRenorm | Dropout)
        or not (
            type(module) in (nn.Linear, nn.LayerNorm, nn.ModuleList) or type(module).__module__.startswith("rlrun.")
        )
        for module in network.modules()
    )


@contextmanager
def acting(*networks: nn.Module) -> Iterator[None]:
    """Eval mode without gradients: no dropout, and no change to batch statistics. Each gets its own mode back."""
    were_training = [network for network in networks if network.training] if networks else ()
    try:
        for network in were_training:
            network.eval()
        with torch.no_grad() if are_usual() else switched(Switches(takes_gradients=False)):
            yield
    finally:
        for network in were_training:
            network.train()
