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
        self._layers = list(map(nn.Linear, sizes, sizes[1:]))  # a plain list is quicker to walk than a ModuleList
        self.layers = nn.ModuleList(self._layers)
        self.activation = settings.activation
        if settings.init == "orthogonal":
            for layer in self._layers:
                nn.init.orthogonal_(layer.weight, math.sqrt(2))
                nn.init.zeros_(layer.bias)

    def forward(self, features: Tensor) -> Tensor:
        activation = _ACTIVATIONS[self.activation]
        if features.dim() > 2:
            features = features.flatten(1)
        for layer in self._layers:
            features = activation(functional.linear(features, layer.weight, layer.bias))
        return features
