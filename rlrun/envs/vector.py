"""The copies of an environment that training steps together."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rlrun.core.rollout import Array, Episode, Rollout
from rlrun.core.seeds import Seeds
from rlrun.core.spec import EnvSpec
from rlrun.core.stateful import Stateful
from rlrun.envs.copy import NOT_FINITE, BadOutput, Copy, first_not_finite
from rlrun.envs.maker import Env

ACTION_LOG_BYTES = 4 * 2**20
ACTION_LOG_STEPS = 100_000


class VectorEnv(Stateful):
    """A finished copy is reset within the same step, so a reset is never a transition.

    Pickling silently loses the state of many simulators. Instead, every episode has its own seed and a log of its
    actions, from which loading a checkpoint plays it again. `lost` lists the copies for which that did not work.
    """

    optional = ("waited",)

    def __init__(self, make: Callable[[], Env], spec: EnvSpec, count: int, seeds: Seeds) -> None:
        self.spec = spec
        self.copies = [Copy(seeded_spaces(make(), seeds.integer("spaces", index)), spec) for index in range(count)]
        self.rngs = [seeds.rng("episodes", index) for index in range(count)]
        self.obs = np.zeros((count, *spec.observations.shape), spec.observations.dtype)
        self.mask = np.ones((count, spec.actions.size), bool) if spec.masked else None
        self.steps = 0  # calls of `step`
        self.waited = 0  # steps that copies have sat out
        self.lost: list[int] = []
        self._all = range(count)
        one_step = np.zeros((count, *spec.actions.shape), spec.actions.dtype)
        length = max(1000, min(ACTION_LOG_STEPS, ACTION_LOG_BYTES // one_step.nbytes))
        self._log = np.zeros((length, *one_step.shape), one_step.dtype)

    @property
    def total_steps(self) -> int:
        return self.steps * len(self.copies) - self.waited

    def reset(self) -> None:
        for index in range(len(self.copies)):
            self._begin_episode(index)

    def step(self, action: Array, rollout: Rollout, time: int, playing: Sequence[int] | None = None) -> list[int]:
        """Act in every copy, and write the step into `rollout`. Returns the copies whose episodes ended.

        Copies that are not `playing` wait, which they may do only at the start of an episode.
        """
        obs, mask, rewards, playing = self.obs, self.mask, rollout.reward, playing or self._all
        rollout.obs[time] = obs
        rollout.action[time] = self._log[self.steps % len(self._log)] = action
        if mask is not None:
            rollout.mask[time] = mask  # type: ignore[index]
        ended, env_actions = [], self.spec.actions.decode(action)
        try:
            for index in playing:
                copy = self.copies[index]
                rewards[time, index], terminated, truncated = copy.step(env_actions[index])
                obs[index] = copy.obs
                if mask is not None:
                    rollout.next_mask[time, index] = mask[index] = copy.mask  # type: ignore[index]
                if terminated or truncated:
                    rollout.terminated[time, index], rollout.truncated[time, index] = bool(terminated), bool(truncated)
                    ended.append(index)
            if (bad := first_not_finite(obs)) is not None:
                index = bad
                raise BadOutput(NOT_FINITE)
        except BadOutput as error:
            raise error.at(f"at step {self.total_steps + playing.index(index) + 1}, in copy {index}") from None
        rollout.next_obs[time] = obs
        self.steps += 1
        self.waited += len(obs) - len(playing)
        for index in ended:
            copy, step = self.copies[index], self.total_steps - len(playing) + playing.index(index) + 1
            rollout.episodes.append(Episode(step, copy.total_reward, copy.length, copy.numbers_in_info()))
            self._begin_episode(index)
        return ended

    def close(self) -> None:
        for copy in self.copies:
            copy.env.close()

    def get_state(self) -> dict[str, Any]:
        episodes = [
            {"seed": copy.seed, "reward": copy.total_reward, "actions": self._actions_so_far(index)}
            for index, copy in enumerate(self.copies)
        ]
        counts = {"steps": self.steps, "waited": self.waited}
        return {**counts, "rngs": self.rngs, "obs": self.obs.copy(), "episodes": episodes}

    def set_state(self, state: dict[str, Any]) -> None:
        self.steps, self.waited, self.lost = state["steps"], state.get("waited", 0), []
        for index, episode in enumerate(state["episodes"]):
            if not (self._replay(index, episode) and np.array_equal(self.obs[index], state["obs"][index])):
                self.lost.append(index)
                self._begin_episode(index)

    def _begin_episode(self, index: int) -> None:
        try:
            self.copies[index].reset(2 * int(self.rngs[index].random() * 2**30))  # even; evaluation's seeds are odd
            self._show(index)
            if first_not_finite(self.obs[index : index + 1]) is not None:
                raise BadOutput(NOT_FINITE)
        except BadOutput as error:
            raise error.at(f"in the reset after step {self.total_steps}, in copy {index}") from None

    def _show(self, index: int) -> None:
        self.obs[index] = self.copies[index].obs
        if self.mask is not None:
            self.mask[index] = self.copies[index].mask

    def _log_rows(self, length: int) -> Array:
        return np.arange(self.steps - length, self.steps) % len(self._log)

    def _actions_so_far(self, index: int) -> Array | None:
        length = self.copies[index].length
        return self._log[self._log_rows(length), index] if length <= len(self._log) else None

    def _replay(self, index: int, episode: dict[str, Any]) -> bool:
        copy, actions = self.copies[index], episode["actions"]
        if actions is None:
            return False
        copy.reset(episode["seed"])
        for action in actions:
            offsets = [part.start for part in self.spec.discrete.slices] if copy.mask is not None else None
            if copy.mask is not None and not copy.mask[action + offsets].all():
                return False  # the episode went another way, where this action is illegal
            if any(copy.step(self.spec.actions.decode(action[None])[0])[1:]):
                return False
        self._log[self._log_rows(len(actions)), index] = actions
        self._show(index)
        return bool(copy.total_reward == episode["reward"])


def seeded_spaces(env: Env, seed: int) -> Env:
    """Some environments draw from their own spaces, which have generators of their own."""
    env.observation_space.seed(seed)
    env.action_space.seed(seed + 1)
    return env
