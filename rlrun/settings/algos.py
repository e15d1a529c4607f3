"""The settings of each algorithm. conf/algo holds their values, and says what each one does."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Literal

from rlrun.settings.parse import Count, Fraction, NonNegative, Positive, PositiveCount, Rate

ACTION_KINDS = {
    "discrete": "Discrete",
    "multi_discrete": "MultiDiscrete or MultiBinary",
    "continuous": "bounded continuous",
    "unbounded": "unbounded continuous",
}


@dataclass(frozen=True)
class AlgoSettings:
    """What an algorithm declares about itself, so that a misfit is refused before PyTorch is imported."""

    actions: ClassVar[tuple[str, ...]] = tuple(ACTION_KINDS)
    replays: ClassVar[bool] = False

    def planned_updates(self, steps: int, copies: int) -> float:
        """About how many gradient steps a run will take, from which `compile=auto` decides."""
        return 0


@dataclass(frozen=True)
class ReplaySettings(AlgoSettings):
    """The keys that all replay algorithms share."""

    replays = True

    gamma: Fraction
    n_step: PositiveCount
    batch_size: PositiveCount
    learning_starts: Count
    train_every: PositiveCount
    gradient_steps: PositiveCount

    def planned_updates(self, steps: int, copies: int) -> float:
        return max(0, steps - self.learning_starts) / self.train_every * self.gradient_steps


@dataclass(frozen=True)
class DQN(ReplaySettings):
    actions = ("discrete",)

    double: bool
    loss: Literal["huber", "squared"]
    target_every: PositiveCount
    tau: Rate
    epsilon_start: Fraction
    epsilon_end: Fraction
    epsilon_steps: Count
    max_grad_norm: Positive | None


@dataclass(frozen=True)
class DDPG(ReplaySettings):
    actions = ("continuous",)

    tau: Rate
    actor_lr: Positive | None
    critic_lr: Positive | None
    critic_weight_decay: NonNegative | None
    noise: Literal["gaussian", "ou"]
    noise_scale: NonNegative
    ou_theta: NonNegative
    ou_dt: Positive
    target_noise: NonNegative
    target_noise_clip: NonNegative
    max_grad_norm: Positive | None


@dataclass(frozen=True)
class PPO(AlgoSettings):
    gamma: Fraction
    lam: Fraction
    rollout_steps: PositiveCount
    epochs: PositiveCount
    batch_size: PositiveCount
    clip: Positive
    value_weight: NonNegative
    entropy_weight: NonNegative
    normalize_advantage: bool
    initial_std: Positive
    max_grad_norm: Positive | None

    def planned_updates(self, steps: int, copies: int) -> float:
        return steps * self.epochs / min(self.batch_size, self.rollout_steps * copies)
