"""Environments in other processes: one each for `env.subprocess`, and several for `env.spread`."""

from __future__ import annotations

import math
import random
import sys
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

import numpy as np

from rlrun.core.rollout import Array
from rlrun.envs.checked import seeded_spaces
from rlrun.envs.layers import Env
from rlrun.envs.outputs import BadOutput
from rlrun.envs.resumable import ResumableEnv, Resumed
from rlrun.spaces.spec import EnvSpec
from rlrun.system import mailbox
from rlrun.system.child import Child

if TYPE_CHECKING:
    from multiprocessing.connection import Connection


class EnvProcess:
    """A process with an environment for each seed. It takes their calls in one message, and answers them in one."""

    def __init__(
        self,
        make: Callable[[], Env],
        spec: EnvSpec,
        name: str,
        seeds: Sequence[int],
        variables: Mapping[str, str] | None = None,
    ) -> None:
        one_answer = math.prod(spec.observations.shape) * np.dtype(spec.observations.dtype).itemsize + 1024
        with ExitStack() as stack:
            file = mailbox.new_file(len(seeds) * one_answer, stack)
            given, files = [make, spec.describe(), list(seeds), file], [] if file is None else [file]
            self._child = child = Child(name, _serve, given, files, variables)
            self._line = (
                child if file is None else mailbox.Mailbox(file, 0, child.connection, child.send, child.receive)
            )
        self.envs = [RemoteEnv(self, index) for index in range(len(seeds))]
        self.calls: list[tuple[int, str, tuple[Any, ...]]] = []
        self._answers: deque[Any] = deque()

    def start(self) -> None:
        """Set to work on the calls that its environments have been asked to make."""
        if self.calls:
            self._line.send(self.calls)
            self.calls = []

    def start_steps(self, action: Array) -> None:
        """A step of each environment. Arrays travel as bytes, which pickle many times faster."""
        self._line.send((action.tobytes(), action.dtype.str))

    def ordinary_steps(self) -> tuple[bytes, list[Any], bytes] | None:
        """Their observations, rewards and masks; or None if there is more to tell, which each one's `step` does."""
        if type(answer := self._line.receive()) is tuple:
            return answer
        self._answers.extend(answer)
        for env in self.envs:
            env.has_asked = True
        return None

    def next_answer(self) -> Any:
        if not self._answers:
            self.start()
            self._answers.extend(self._line.receive())
        return self._answers.popleft()

    def hang_up(self) -> None:
        self._child.connection.close()
        if isinstance(self._line, mailbox.Mailbox):
            self._line.point_to_pipe()

    def close(self) -> None:
        self.hang_up()
        self._child.close()


class RemoteEnv:
    """A `ResumableEnv` elsewhere. After `ask` and its process's `start`, the call only waits, so all work at once."""

    def __init__(self, process: EnvProcess, index: int) -> None:
        self._process, self._index, self.has_asked = process, index, False
        self.obs: Array
        self.mask: Array | None = None
        self.kept_info: dict[str, Any] | None = None
        self.raw_return, self.length, self.is_over = 0.0, 0, False

    def ask(self, method: str, *args: Any) -> None:
        self._process.calls.append((self._index, method, args))
        self.has_asked = True

    def reset(self, seed: int) -> None:
        self._call("reset", seed)

    def step(self, action: Any) -> tuple[Any, bool, bool]:
        return self._call("step", action)

    def info_metrics(self) -> dict[str, float]:
        return self._call("info_metrics")

    def episode_state(self) -> dict[str, Any]:
        return self._call("episode_state")

    def resume(self, saved: dict[str, Any], obs: Array, mask: Array | None) -> Resumed:
        return self._call("resume", saved, obs, mask)

    def stash_state(self) -> None:
        self._call("stash_state")

    def unstash_state(self) -> None:
        self._call("unstash_state")

    def call_env(self, method: str) -> Any:
        return self._call("call_env", method)

    def close(self) -> None:
        """Its process closes it."""

    def _call(self, method: str, *args: Any) -> Any:
        if not self.has_asked:
            self.ask(method, *args)
        self.has_asked = False
        result, self.obs, self.mask, self.is_over, self.raw_return, self.length, self.kept_info = (
            self._process.next_answer()
        )
        if isinstance(result, BadOutput):
            raise result
        return result


class _SoleEnv(ResumableEnv):
    """It has the global generators to itself, so they can start again from each episode's seed."""

    def reset(self, seed: int) -> None:
        _seed_globals(seed + 1)
        super().reset(seed)

    def call_env(self, method: str) -> Any:
        return getattr(self.env, method)()


def _serve(
    connection: Connection, make: Callable[[], Env], described: dict[str, Any], seeds: list[int], file: int | None
) -> None:
    _seed_globals(seeds[0] + 2)
    spec, kind = EnvSpec.from_description(described), _SoleEnv if len(seeds) == 1 else ResumableEnv
    with ExitStack() as stack:
        send: Callable[[Any], None] = connection.send
        receive = connection.recv
        if file is not None:
            line = mailbox.Mailbox(file, 1, connection, send, receive)
            send, receive = line.send, line.receive
            stack.callback(line.point_to_pipe)
        envs = [stack.enter_context(closing(kind(seeded_spaces(make(), seed), spec))) for seed in seeds]
        step_all = _stepper(envs, spec)
        while True:
            if type(asked := receive()) is tuple:
                send(step_all(*asked))
            else:
                send([_answer(envs[at], _result(envs[at], method, args)) for at, method, args in asked])


def _stepper(envs: list[ResumableEnv], spec: EnvSpec) -> Callable[[bytes, str], Any]:
    count, actions = len(envs), spec.actions
    obs = np.zeros((count, *spec.observations.shape), spec.observations.dtype)
    rewards = np.zeros((count, *spec.reward_shape), np.float32)
    mask = np.zeros((count, actions.mask_size if spec.masked else 0), bool)
    each, shape = list(zip(range(count), envs, obs, strict=True)), (count, *actions.shape)

    def step_all(action: bytes, dtype: str) -> Any:
        env_actions, results, is_ordinary = actions.decode(np.ndarray(shape, dtype, action)), [], True
        for index, env, row in each:
            result: Any
            try:
                rewards[index], terminated, truncated = result = env.step(env_actions[index])
            except BadOutput as error:
                result, terminated = error, True
            results.append(result)
            row[...] = env.obs
            if env.mask is not None:
                mask[index] = env.mask
            if terminated or truncated:
                is_ordinary = False
        if is_ordinary:
            return obs.tobytes(), rewards.tolist(), mask.tobytes()
        return list(map(_answer, envs, results))

    return step_all


def _result(env: ResumableEnv, method: str, args: tuple[Any, ...]) -> Any:
    try:
        return getattr(env, method)(*args)
    except BadOutput as error:  # to be raised in this environment's turn, and not in its process's first
        return error


def _answer(env: ResumableEnv, result: Any) -> tuple[Any, ...]:
    return result, getattr(env, "obs", None), env.mask, env.is_over, env.raw_return, env.length, env.kept_info


def _seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed + 1)
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.manual_seed(seed + 2)
