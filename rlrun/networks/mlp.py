"""`network=mlp`: fully connected layers."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from rlrun.settings import groups

_ACTIVATIONS = {"relu": torch.relu, "leaky_relu": functional.leaky_relu, "tanh": torch.tanh}


class MLP(nn.Module):
    """A body: it takes [batch, *shape] and gives [batch, features]. `Network` adds the output layer."""

    def __init__(self, shape: tuple[int, ...], settings: groups.MLP) -> None:
        super().__init__()
        sizes = [math.prod(shape), *settings.hidden]
        layers = list(map(nn.Linear, sizes, sizes[1:]))
        self.layers = nn.ModuleList(layers)
        self._weights = [(layer.weight, layer.bias) for layer in layers]  # a module's attributes are slow to look up
        self.activation = settings.activation
        if settings.init == "orthogonal":
            for layer in layers:
                nn.init.orthogonal_(layer.weight, math.sqrt(2))
                nn.init.zeros_(layer.bias)

    def forward(self, features: Tensor) -> Tensor:
        activation = _ACTIVATIONS[self.activation]
        if features.dim() > 2:
            features = features.flatten(1)
        for weight, bias in self._weights:
            features = activation(functional.linear(features, weight, bias))
        return features
