"""Layers that explore by shaking their own weights (Fortunato et al. 2018)."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional


class NoisyLinear(nn.Module):
    """y = (μ + σ ⊙ f(ε_out) f(ε_in)ᵀ) x + μ_b + σ_b ⊙ f(ε_out), where f(ε) = sign(ε) √|ε| (equations 9 to 11)."""

    def __init__(self, layer: nn.Linear, std: float) -> None:
        super().__init__()
        self.weight, self.bias, self.sizes = layer.weight, layer.bias, [layer.in_features, layer.out_features]
        self.weight_std = nn.Parameter(torch.full_like(layer.weight, std / layer.in_features**0.5))
        self.bias_std = nn.Parameter(torch.full_like(layer.bias, std / layer.in_features**0.5))

    def forward(self, inputs: Tensor, normal: Tensor | None) -> Tensor:
        """`normal` has a standard normal number for each input and output. Without it, the weights are their means."""
        if normal is None:
            return functional.linear(inputs, self.weight, self.bias)
        before, after = (normal.sign() * normal.abs().sqrt()).split(self.sizes)
        weight = self.weight + self.weight_std * (after[:, None] * before)
        return functional.linear(inputs, weight, self.bias + self.bias_std * after)
