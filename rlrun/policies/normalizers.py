"""Running statistics for `env.normalize_obs` and `env.normalize_reward`."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from rlrun.capture.runtime import Runtime
from rlrun.core.rollout import Array, Rollout
from rlrun.core.stateful import Stateful
from rlrun.ops.returns import discounted_sums

CLIP = 10.0


class Moments(Stateful):
    """The mean and variance of everything seen, merged a batch at a time in float64 (Chan et al. 1979)."""

    def __init__(self, shape: tuple[int, ...], runtime: Runtime | None = None) -> None:
        self._runtime = runtime
        self.count, self.mean, self.variance = np.zeros(()), np.zeros(shape), np.zeros(shape)

    def update(self, batch: Array) -> None:
        """With several ranks, each must give a batch of the same size at the same time. Only its own are counted."""
        self.count += len(batch)
        share = len(batch) / self.count
        mean = self._over_ranks(batch.sum(0, np.float64) / len(batch))
        gap, variance = mean - self.mean, self._over_ranks(np.square(batch - mean).sum(0) / len(batch))
        self.mean += share * gap
        self.variance += share * (variance - self.variance + (1 - share) * gap**2)

    def _over_ranks(self, values: Array) -> Array:
        if self._runtime is not None and self._runtime.mean_over_ranks is not None:
            self._runtime.mean_over_ranks(torch.from_numpy(values := np.array(values)))
        return values


class ObservationNormalizer(Stateful):
    """Standardises the features that `measured` marks, and clips them to ±10."""

    def __init__(self, measured: Array, runtime: Runtime) -> None:
        self._measured = measured
        self.moments = Moments(measured.shape, runtime)
        self.shift, self.scale = runtime.mirror(torch.zeros(len(measured))), runtime.mirror(torch.ones(len(measured)))

    def update(self, obs: Array) -> None:
        self.moments.update(obs.reshape(-1, len(self._measured)))
        np.copyto(self.shift.array, self.moments.mean, "same_kind", self._measured)
        np.copyto(self.scale.array, (self.moments.variance + 1e-8) ** -0.5, "same_kind", self._measured)
        self.shift.push()
        self.scale.push()

    def of_array(self, obs: Array) -> Array:
        return np.minimum(np.maximum((obs - self.shift.array) * self.scale.array, -CLIP), CLIP)

    def of_tensor(self, obs: Tensor) -> Tensor:
        return ((obs - self.shift.tensor) * self.scale.tensor).clamp(-CLIP, CLIP)


class RewardNormalizer(Stateful):
    """Divides rewards by the root mean square of the discounted return.

    The usual divisor is the standard deviation, which is 0 when every return is the same, and so needs clipping. With
    none, this is a pure change of units: it keeps the best policy, and values can be given in the environment's own.
    """

    def __init__(self, runtime: Runtime) -> None:
        self.moments = Moments((), runtime)
        self.scale = runtime.mirror(torch.ones(()))

    def update(self, returns: Array) -> None:
        self.moments.update(returns.ravel())
        mean_square = self.moments.variance + self.moments.mean**2
        self.scale.array[()] = mean_square**-0.5 if mean_square > 1e-30 else 1
        self.scale.push()


class Statistics(Stateful):
    """Feeds a policy's normalisers. Only the agent has one, so evaluating never moves them."""

    def __init__(
        self, obs: ObservationNormalizer | None, reward: RewardNormalizer | None, copies: int, gamma: float
    ) -> None:
        self._obs, self._reward, self._gamma = obs, reward, gamma
        self.carried = np.zeros(copies)  # what the episodes in progress add to their next discounted return

    def update(self, rollout: Rollout) -> None:
        if self._obs is not None:
            self._obs.update(rollout.obs)
        if self._reward is not None:
            # Rₜ = rₜ + γ Rₜ₋₁ within an episode: a discounted sum, with time reversed.
            keep, reward = self._gamma * ~rollout.ended, rollout.reward.astype(np.float64)
            reward = reward.mean(2) if reward.ndim == 3 else reward  # of several players
            reward[0] += self.carried[: reward.shape[1]]  # whole episodes lie in one column, and carry nothing
            returns = discounted_sums(reward[::-1], np.roll(keep, 1, 0)[::-1])
            self.carried[:] = keep[-1] * returns[0]
            self._reward.update(returns)
