"""A body from the `network` group, with an output layer."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from rlrun.core.errors import InputError
from rlrun.core.observations import Observations


class Network(nn.Module):
    """Maps observations, and optionally `extra` more inputs such as an action, to `outputs` numbers.

    `gain` scales the output layer's first weights: a small one starts a policy near uniform.
    """

    def __init__(
        self,
        make_body: Callable[[tuple[int, ...]], nn.Module],
        observations: Observations,
        outputs: int,
        extra: int = 0,
        gain: float = 1.0,
    ) -> None:
        super().__init__()
        self.is_image = observations.is_image
        self.in_bf16 = False  # the body's products; weights, the output layer and losses stay in fp32
        shape = observations.shape if self.is_image else (observations.shape[0] + extra,)
        self.body = make_body(shape)
        width = _width(self.body, shape)
        if self.is_image and extra:  # extra inputs cannot join an image, so they join its features
            self.join = nn.Linear(width + extra, width)
        self.head = output_layer(width, outputs, gain)
        self._head_weights = self.head.weight, self.head.bias  # a module's attributes are slow to look up

    def forward(self, obs: Tensor, extra: Tensor | None = None) -> Tensor:
        if self.is_image:
            features = self._features(obs / 255)
            if extra is not None:
                features = torch.relu(self.join(torch.cat([features, extra], 1)))
        else:
            features = self._features(obs if extra is None else torch.cat([obs, extra], 1))
        return functional.linear(features, *self._head_weights)

    def _features(self, inputs: Tensor) -> Tensor:
        if not self.in_bf16:
            return self.body(inputs)
        with torch.autocast(inputs.device.type, torch.bfloat16, cache_enabled=False):
            return self.body(inputs).float()


def output_layer(inputs: int, outputs: int, gain: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    with torch.no_grad():
        layer.weight.mul_(gain)
        layer.bias.mul_(gain)
    return layer


def _width(body: nn.Module, shape: tuple[int, ...]) -> int:
    with torch.no_grad():
        features = body.eval()(torch.zeros(2, *shape))
    body.train()
    if not isinstance(features, Tensor) or features.dim() != 2:
        raise InputError(f"the network {type(body).__name__} must return one tensor of shape [batch, features].")
    return features.shape[1]
