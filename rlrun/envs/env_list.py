"""A list of single Gymnasium environments, in this process or others, as a `BatchedEnv`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from math import isfinite
from typing import Any

import numpy as np

from rlrun.core.rollout import Array, Episode, Rollout
from rlrun.core.seeds import Seeds
from rlrun.core.stateful import Stateful
from rlrun.envs.checked import seeded_spaces
from rlrun.envs.layers import Env
from rlrun.envs.outputs import FEW, NOT_FINITE, BadOutput, first_not_finite
from rlrun.envs.protocol import EvalEnv
from rlrun.envs.remote import EnvProcess, RemoteEnv
from rlrun.envs.resumable import ResumableEnv
from rlrun.envs.single_eval import SingleEvalEnv
from rlrun.spaces.spec import EnvSpec
from rlrun.system.memory import within_memory
from rlrun.system.spinning import dismiss_idle_threads

LONG_ROLLOUT = 32  # steps, which repay stopping OpenMP's threads and starting them again
_Entry = tuple[int, ResumableEnv | RemoteEnv, Array]


def log_length(nbytes: int) -> int:
    """How many steps of actions are logged, if one batch of them takes that many bytes."""
    return max(1000, min(100_000, 4 * 2**20 // nbytes))


class EnvList(Stateful):
    """Every episode has its own seed and a log of its actions, from which loading a checkpoint replays it."""

    def __init__(
        self, make: Callable[[], Env], spec: EnvSpec, num_envs: int, seeds: Seeds, subprocess: bool, processes: int
    ) -> None:
        """With `subprocess`, each has a process of its own. Otherwise this one and `processes` − 1 more share them."""
        self.spec, self.num_envs = spec, num_envs
        here, *elsewhere = (part.tolist() for part in np.array_split(range(num_envs), min(processes, num_envs)))
        here, elsewhere = ([], [[index] for index in range(num_envs)]) if subprocess else (here, elsewhere)
        self._processes: list[EnvProcess] = []
        with ExitStack() as stack:
            for part in elsewhere:
                which = f"environment {part[0]}" if len(part) == 1 else f"environments {part[0]} to {part[-1]}"
                own = [seeds.integer("spaces", index) for index in part]
                process = EnvProcess(make, spec, f"the process of {which}", own)
                self._processes.append(stack.enter_context(closing(process)))
            for process in self._processes:  # all are told to stop before any is waited for
                stack.callback(process.hang_up)
            fitting = within_memory(here, "parallel environments", "env.num_envs")
            made = (ResumableEnv(seeded_spaces(make(), seeds.integer("spaces", index)), spec) for index in fitting)
            self._envs: list[ResumableEnv | RemoteEnv] = [stack.enter_context(closing(env)) for env in made]
            self._opened = stack.pop_all()
        self._envs += [env for process in self._processes for env in process.envs]
        self.rngs = [seeds.rng("episodes", index) for index in range(num_envs)]
        self.obs: Array = np.zeros((num_envs, *spec.observations.shape), spec.observations.dtype)
        self.mask: Array | None = np.ones((num_envs, spec.actions.mask_size), bool) if spec.masked else None
        self.steps = 0  # calls of `step`
        self.waited = 0  # steps that environments have sat out
        self.lost: Array = np.zeros(num_envs, bool)
        self.unrestored: set[str] = set()
        self._all = range(num_envs)
        self._each = list(zip(self._all, self._envs, self.obs, strict=True))  # with its row, which is quicker to fill
        self._here, rows = self._each[: len(here)], self.obs.reshape(num_envs, -1).view(np.uint8)
        parts = [slice(part[0], part[-1] + 1) for part in elsewhere]
        self._shares = [(one, part, rows[part].ravel().data) for one, part in zip(self._processes, parts, strict=True)]
        is_few = self.obs.dtype == np.float32 and self.obs.size <= FEW
        self._few_numbers = self.obs.reshape(-1).data if is_few else None
        self._evaluate: Callable[[EvalEnv], None] | None = None  # when the next episode ends
        self._last_episodes: list[dict[str, Any]] | None = None  # as they stood when training ended
        one_step = np.zeros((num_envs, *spec.actions.shape), spec.actions.dtype)
        self._log_length = log_length(one_step.nbytes)
        self._log = np.zeros((self._log_length, *one_step.shape), one_step.dtype)

    @property
    def total_steps(self) -> int:
        return self.steps * self.num_envs - self.waited

    def reset(self) -> None:
        self._begin_episodes(self._all)

    def step(self, action: Array, rollout: Rollout, time: int, active: Array | None = None) -> Array | None:
        indices: Sequence[int] = self._all if active is None else active.nonzero()[0].tolist()
        each: Iterable[_Entry] = self._each if active is None else [self._each[index] for index in indices]
        obs, mask, rewards, ended = self.obs, self.mask, rollout.reward[time], []
        self._log[self.steps % self._log_length] = action
        if is_at_once := self._processes and active is None and rollout.infos is None:
            if time == 0 and len(rollout.reward) >= LONG_ROLLOUT:
                dismiss_idle_threads()
            for process, part, _ in self._shares:
                process.start_steps(action[part])
            each = self._still_to_read(rollout, time)
        env_actions = self.spec.actions.decode(action)
        if self._processes and not is_at_once:
            self._start_remote("step", indices, [env_actions[index] for index in indices])
        try:
            for index, env, row in each:
                rewards[index], terminated, truncated = env.step(env_actions[index])
                row[...] = env.obs
                if mask is not None:
                    rollout.next_mask[time, index] = mask[index] = env.mask  # type: ignore[index]
                if terminated or truncated:
                    rollout.terminated[time, index], rollout.truncated[time, index] = terminated, truncated
                    ended.append(index)
            is_finite = self._few_numbers is not None and isfinite(sum(self._few_numbers))
            if not is_finite and (bad := first_not_finite(obs)) is not None:
                index = bad
                raise BadOutput(NOT_FINITE)
        except BadOutput as error:
            raise error.at(f"at step {self.total_steps + indices.index(index) + 1}, in environment {index}") from None
        rollout.next_obs[time] = obs
        if rollout.infos is not None:
            rollout.infos += [self._envs[index].kept_info or {} for index in indices]
        self.steps += 1
        if active is not None:
            self.waited += self.num_envs - len(indices)
        return self._finish_episodes(ended, indices, rollout) if ended else None

    def get_state(self) -> dict[str, Any]:
        episodes = self._last_episodes or self._episodes()
        counts = {"steps": self.steps, "waited": self.waited}
        return {**counts, "rngs": self.rngs, "obs": self.obs.copy(), "mask": self.mask, "episodes": episodes}

    def set_state(self, state: dict[str, Any]) -> None:
        self.steps, self.waited = state["steps"], state["waited"]
        for index, episode in enumerate(state["episodes"]):
            if "seed" not in episode:  # saved before the first reset
                continue
            mask = None if self.mask is None else self.mask[index].copy()
            try:
                is_back, unrestored = self._envs[index].resume(episode, state["obs"][index], mask)
            except BadOutput as error:
                raise error.at("while its episode was being played again") from None
            self.unrestored |= set(unrestored)
            if not is_back:
                self.lost[index] = True
                self._begin_episodes([index])
                continue
            self._show(index)
            if episode["actions"] is not None:
                self._log[self._log_rows(len(episode["actions"])), index] = episode["actions"]

    def share_between_episodes(self, evaluate: Callable[[EvalEnv], None]) -> None:
        self._evaluate = evaluate

    def share_after_training(self) -> EvalEnv:
        self._last_episodes = self._episodes()
        return SingleEvalEnv(self._envs[0], self.spec)

    def close(self) -> None:
        self._opened.close()

    def _still_to_read(self, rollout: Rollout, time: int) -> Iterator[_Entry]:
        """The environments here, and those of a process with more to tell than ordinary steps, which are recorded."""
        yield from self._here
        for process, part, obs in self._shares:
            if (steps := process.ordinary_steps()) is None:
                yield from self._each[part]
                continue
            obs[:], rollout.reward[time, part], mask = steps
            if self.mask is not None and rollout.next_mask is not None:
                rollout.next_mask[time, part] = self.mask[part] = np.ndarray(self.mask[part].shape, bool, mask)

    def _finish_episodes(self, ended: list[int], stepped: Sequence[int], rollout: Rollout) -> Array:
        """Those that are really over. Their steps are numbered as if the environments had taken turns."""
        first_step, began = self.total_steps - len(stepped) + 1, np.zeros(self.num_envs, bool)
        over = [index for index in ended if self._envs[index].is_over]
        for index in over:
            env, step, began[index] = self._envs[index], first_step + stepped.index(index), True
            rollout.episodes.append(Episode(step, env.raw_return, env.length, env.info_metrics()))
        if over and self._evaluate is not None:
            env, evaluate, self._evaluate = self._envs[over[0]], self._evaluate, None
            env.stash_state()
            evaluate(SingleEvalEnv(env, self.spec))
            env.unstash_state()
        self._begin_episodes(over)
        return began

    def _begin_episodes(self, indices: Sequence[int]) -> None:
        seeds = [2 * int(self.rngs[index].random() * 2**30) for index in indices]  # even; evaluation's seeds are odd
        if self._processes:
            self._start_remote("reset", indices, seeds)
        for index, seed in zip(indices, seeds, strict=True):
            try:
                self._envs[index].reset(seed)
                self._show(index)
                if first_not_finite(self.obs[index : index + 1]) is not None:
                    raise BadOutput(NOT_FINITE)
            except BadOutput as error:
                raise error.at(f"in the reset after step {self.total_steps}, in environment {index}") from None

    def _start_remote(self, method: str, indices: Sequence[int], arguments: Sequence[Any]) -> None:
        for index, argument in zip(indices, arguments, strict=True):
            if isinstance(env := self._envs[index], RemoteEnv):
                env.ask(method, argument)
        for process in self._processes:
            process.start()

    def _show(self, index: int) -> None:
        self.obs[index] = self._envs[index].obs
        if self.mask is not None:
            self.mask[index] = self._envs[index].mask

    def _episodes(self) -> list[dict[str, Any]]:
        return [env.episode_state() | {"actions": self._logged(index)} for index, env in enumerate(self._envs)]

    def _log_rows(self, length: int) -> Array:
        return np.arange(self.steps - length, self.steps) % self._log_length

    def _logged(self, index: int) -> Array | None:
        """The actions of an environment's episode so far, unless there are more than the log holds."""
        length = self._envs[index].length
        return self._log[self._log_rows(length), index] if length <= self._log_length else None
