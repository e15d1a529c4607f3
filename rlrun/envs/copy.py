"""One copy of an environment, whose every output is checked and encoded."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from rlrun.core.errors import RunError
from rlrun.core.rollout import Array
from rlrun.core.spec import EnvSpec
from rlrun.envs.maker import Env
from rlrun.envs.masks import find_mask, read_mask


class BadOutput(Exception):
    """The environment returned something that cannot be used. The caller knows when, and says so."""

    def at(self, when: str) -> RunError:
        return RunError(f"the environment's output cannot be used {when}: {self}.")


class Copy:
    """After `reset` or `step`, `obs` and `mask` show the new state; `obs` may be the environment's own array."""

    def __init__(self, env: Env, spec: EnvSpec) -> None:
        self.env, self.spec = env, spec
        self.obs: Array
        self.mask: Array | None = None
        self.info: Any = {}
        self.seed, self.total_reward, self.length = 0, 0.0, 0  # of the episode in progress
        observations = spec.observations
        self._ready_shape = observations.shape if observations.space.shape == observations.shape else None
        self._ready_shape = self._ready_shape if observations.is_box else None
        self._needs_seeding = True
        self.has_begun = False
        self._for_learning = getattr(env.unwrapped, "for_learning", None)
        self.lesson: tuple[Any, bool] | None = None  # the reward and the ending to learn from, if they differ

    def reset(self, seed: int) -> None:
        if self._needs_seeding:  # for environments that use `np_random` but do not pass the seed to super().reset
            self.env.unwrapped.np_random = np.random.default_rng(seed)
        obs, self.info = self.env.reset(seed=seed)
        self._needs_seeding = self.env.unwrapped.np_random_seed != seed
        self.seed, self.total_reward, self.length, self.has_begun = seed, 0.0, 0, True
        self._observe(obs, False)

    def step(self, action: Any) -> tuple[float, Any, Any]:
        """Returns the reward, and whether the episode terminated or was truncated."""
        obs, reward, terminated, truncated, self.info = self.env.step(action)
        try:
            reward = float(reward)
        except (TypeError, ValueError):
            reward = _single_number(reward)
        if not -3e38 < reward < 3e38:  # false for NaN, and for what float32 cannot hold
            raise BadOutput(f"the reward is {reward}")
        self.total_reward += reward
        self.length += 1
        if self._for_learning is not None:
            self.lesson = self._for_learning(reward)
        if type(obs) is np.ndarray and obs.shape == self._ready_shape and not self.spec.masked:
            self.obs = obs
        else:
            self._observe(obs, terminated or truncated)
        return reward, terminated, truncated

    def random_action(self, rng: np.random.Generator) -> Any:
        """A legal one, for `step`."""
        actions = self.spec.actions
        return actions.decode(actions.random(rng, 1, None if self.mask is None else self.mask[None]))[0]

    def close(self) -> None:
        self.env.close()

    def numbers_in_info(self) -> dict[str, float]:
        items = self.info.items() if isinstance(self.info, dict) else ()
        numbers = {str(key): float(value) for key, value in items if isinstance(value, _NUMBERS)}
        return {key: value for key, value in numbers.items() if math.isfinite(value)}

    def _observe(self, obs: Any, ended: Any) -> None:
        try:
            self.obs = self.spec.observations.encode(obs)
        except (TypeError, ValueError) as error:
            raise BadOutput(f"the observation does not fit the observation space: {error}") from None
        if self.spec.masked:
            try:
                self.mask = read_mask(find_mask(obs, self.info), self.spec.discrete, bool(ended))
            except ValueError as error:
                raise BadOutput(str(error)) from None


_NUMBERS = (int, float, np.integer, np.floating, np.bool_)


def first_not_finite(obs: Array) -> int | None:
    """The first row of a batch of observations that holds NaN or infinity."""
    # One cheap total, in Python for a few numbers. It may also overflow, so look closer before blaming anything.
    if obs.itemsize == 1 or math.isfinite(sum(obs.ravel().tolist()) if obs.size <= 32 else np.vdot(obs, obs)):
        return None
    bad = ~np.isfinite(obs).all(1)
    return int(bad.argmax()) if bad.any() else None


NOT_FINITE = "the observation holds NaN or infinity"


def _single_number(reward: Any) -> float:
    array = np.asarray(reward)
    if array.size != 1 or array.dtype.kind not in "biuf":
        raise BadOutput(f"the reward must be one number, but is {reward!r:.60}")
    return float(array.item())


def seeded_spaces(env: Env, seed: int) -> Env:
    """Some environments draw from their own spaces, which have generators of their own."""
    env.observation_space.seed(seed)
    env.action_space.seed(seed + 1)
    return env
