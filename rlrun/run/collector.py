"""Acting in the training environments."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from rlrun.core.protocols import Actor
from rlrun.core.rollout import Array, Rollout
from rlrun.core.stateful import Stateful
from rlrun.envs.vector import VectorEnv


class Collector(Stateful):
    def __init__(self, envs: VectorEnv, policy: Actor, rng: np.random.Generator) -> None:
        self.envs, self.rng = envs, rng
        self.memory = policy.initial_memory(len(envs.copies))
        self._rollout = _empty(envs, 0)

    def collect(self, policy: Actor, horizon: int) -> Rollout:
        """`horizon` steps of every copy, in arrays that the next call fills again."""
        envs, rollout = self.envs, self._rollout
        if len(rollout.reward) != horizon:
            rollout = self._rollout = _empty(envs, horizon)
        if rollout.episodes:
            rollout.episodes = []
            rollout.terminated.fill(False)
            rollout.truncated.fill(False)
        rollout.memory = None if self.memory is None else self.memory.copy()
        for time in range(horizon):
            action, self.memory, extras = policy.act(envs.obs, envs.mask, self.memory, self.rng, True)
            if extras:
                _keep(extras, rollout, time)
            if ended := envs.step(action, rollout, time):
                self.forget(policy, ended)
        return rollout

    def forget(self, policy: Actor, copies: list[int]) -> None:
        """Clear the memory of copies that have begun a new episode."""
        if self.memory is not None:
            self.memory[copies] = policy.initial_memory(len(copies))


def _keep(extras: Mapping[str, Array], rollout: Rollout, time: int) -> None:
    for name, values in extras.items():
        if name not in rollout.extras:
            rollout.extras[name] = np.zeros((len(rollout.reward), *values.shape), values.dtype)
        rollout.extras[name][time] = values


def _empty(envs: VectorEnv, horizon: int) -> Rollout:
    spec, size = envs.spec, (horizon, len(envs.copies))
    obs, next_obs = (np.zeros(size + spec.observations.shape, spec.observations.dtype) for _ in range(2))
    mask, next_mask = (np.ones((*size, spec.actions.size), bool) if spec.masked else None for _ in range(2))
    action, reward = np.zeros(size + spec.actions.shape, spec.actions.dtype), np.zeros(size, np.float32)
    return Rollout(obs, action, reward, np.zeros(size, bool), np.zeros(size, bool), next_obs, mask, next_mask)
