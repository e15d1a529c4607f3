"""What every replay algorithm does between collecting and updating."""

from __future__ import annotations

from rlrun.buffers.uniform import Batch, UniformBuffer
from rlrun.core.rollout import Rollout
from rlrun.core.stateful import Stateful
from rlrun.ops.schedules import multiples_between
from rlrun.settings.algos import ReplaySettings


class Replay(Stateful):
    """A buffer, and the rule for when to learn from it.

    `gradient_steps` updates fall due at each multiple of `train_every` after `learning_starts`, so the ratio of
    updates to environment steps is the same for any number of copies.
    """

    def __init__(self, buffer: UniformBuffer, copies: int, settings: ReplaySettings) -> None:
        self.buffer, self.settings = buffer, settings
        self._copies = copies

    @property
    def horizon(self) -> int:
        return max(1, self.settings.train_every // self._copies)

    def add(self, rollout: Rollout, step: int) -> int:
        """Store a rollout that ended at `step`, and return how many updates are now due."""
        self.buffer.add(rollout)
        settings = self.settings
        since = max(step - rollout.size, settings.learning_starts)
        return multiples_between(since, step, settings.train_every) * settings.gradient_steps

    def sample(self, batches: int) -> Batch:
        return self.buffer.sample(batches, self.settings.batch_size)
