"""`buffer=hindsight`: steps replayed as if what they led to had been the goal (Andrychowicz et al. 2017)."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import torch

from rlrun.buffers.uniform import Batch, BufferNeeds, UniformBuffer
from rlrun.capture.trees import map_leaves
from rlrun.core.rollout import Array, Rollout
from rlrun.settings import groups


class HindsightBuffer(UniformBuffer):
    """The paper stores k more copies of each step. Here a share k / (k + 1) of each batch takes new goals instead."""

    def __init__(self, needs: BufferNeeds, settings: groups.HindsightBuffer) -> None:
        super().__init__(replace(needs, device=torch.device("cpu")), settings)
        assert needs.spec.goals is not None
        self.settings, self._goals, self._device = settings, needs.spec.goals, needs.device
        self.last = np.zeros((self._slots, needs.copies), np.int64)  # the time of the last step of each row's episode
        self.begun = np.zeros(needs.copies, np.int64)  # the time of the first step of each copy's episode in progress

    def add(self, rollout: Rollout) -> None:
        # An episode that could not be restored on resuming was abandoned without an ending.
        if self.added:
            before = self._by_slot["next_obs"][(self.added - 1) % self._slots]
            self._close(np.flatnonzero((before != rollout.obs[0]).any(1)), self.added)
        first = self.added
        super().add(rollout)
        for time, copy in zip(*rollout.ended.nonzero(), strict=True):
            self._close([copy], first + time + 1)

    def fetch(self, rows: Array, batches: int, batch_size: int) -> Batch:
        batch, goals = super().fetch(rows, batches, batch_size), self._goals
        if len(chosen := np.flatnonzero(self.rng.random(len(rows)) < self.settings.share)):
            slot, copy = np.divmod(rows[chosen], self._copies)
            time = self.added - 1 - (self.added - 1 - slot) % self._slots
            later = np.where(time >= self.begun[copy], self.added - 1, self.last[slot, copy])
            if self.settings.strategy == "future":
                later = self.rng.integers(time, later + 1)
            goal, at = (
                self._by_slot["next_obs"][later % self._slots, copy, goals.achieved],
                np.divmod(chosen, batch_size),
            )
            achieved = self._by_slot["next_obs"][slot, copy, goals.achieved]
            for obs in (batch.obs, batch.next_obs):
                obs.numpy()[(*at, goals.desired)] = goal
            batch.reward.numpy()[at] = goals.reward(achieved, goal)
            if goals.terminated is not None:
                batch.discount.numpy()[at] = self._gamma * ~goals.terminated(achieved, goal).astype(bool)
        return batch if self._device.type == "cpu" else map_leaves(lambda x: x.to(self._device), batch)

    def _close(self, copies: Array | list[int], end: int) -> None:
        """The episodes of these copies have no step from `end` on."""
        for copy in copies:
            self.last[np.arange(max(self.begun[copy], self.added - self._slots), end) % self._slots, copy] = end - 1
            self.begun[copy] = end
