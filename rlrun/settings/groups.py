"""The settings of the options in the network, optimizer and buffer groups."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from rlrun.settings.parse import Decay, Fraction, NonNegative, Positive, PositiveCount


@dataclass(frozen=True)
class MLP:
    hidden: tuple[PositiveCount, ...]
    activation: Literal["relu", "leaky_relu", "tanh"]
    init: Literal["uniform", "orthogonal"]


@dataclass(frozen=True)
class OptimizerSettings:
    """The keys that all optimisers share."""

    lr: Positive
    final_lr_fraction: Fraction
    weight_decay: NonNegative


@dataclass(frozen=True)
class Adam(OptimizerSettings):
    beta1: Decay
    beta2: Decay
    eps: Positive


@dataclass(frozen=True)
class RMSprop(OptimizerSettings):
    decay: Decay
    eps: Positive


@dataclass(frozen=True)
class SGD(OptimizerSettings):
    momentum: Decay


@dataclass(frozen=True)
class UniformBuffer:
    capacity: PositiveCount


@dataclass(frozen=True)
class PrioritizedBuffer(UniformBuffer):
    alpha: Fraction
    beta_start: Fraction
    beta_end: Fraction
    eps: Positive
