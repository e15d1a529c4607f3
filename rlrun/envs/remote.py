"""`env.subprocess`: a copy of the environment in a process of its own."""

from __future__ import annotations

import random
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import closing
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from rlrun.core.child import Child
from rlrun.core.rollout import Array
from rlrun.core.spec import EnvSpec
from rlrun.envs.copy import seeded_spaces
from rlrun.envs.maker import Env
from rlrun.envs.resumable import ResumableCopy, Resumed


class RemoteCopy:
    """A `ResumableCopy` elsewhere. `ask` starts a call, so that copies work at once; the call then only waits."""

    def __init__(
        self, make: Callable[[], Env], spec: EnvSpec, name: str, seed: int, variables: Mapping[str, str] | None = None
    ) -> None:
        self._child = Child(name, _serve, [make, spec.describe(), seed], variables=variables)
        self._has_asked = False
        self.obs: Array
        self.mask: Array | None = None
        self.total_reward, self.length = 0.0, 0

    def ask(self, method: str, *args: Any) -> None:
        self._child.send((method, args))
        self._has_asked = True

    def reset(self, seed: int) -> None:
        self._call("reset", seed)

    def step(self, action: Any) -> tuple[float, Any, Any]:
        return self._call("step", action)

    def numbers_in_info(self) -> dict[str, float]:
        return self._call("numbers_in_info")

    def remember(self) -> dict[str, Any]:
        return self._call("remember")

    def resume(self, saved: dict[str, Any], obs: Array, mask: Array | None) -> Resumed:
        return self._call("resume", saved, obs, mask)

    def call_env(self, method: str) -> Any:
        return self._call("call_env", method)

    def hang_up(self) -> None:
        self._child.connection.close()

    def close(self) -> None:
        self._child.close()

    def _call(self, method: str, *args: Any) -> Any:
        if not self._has_asked:
            self.ask(method, *args)
        self._has_asked = False
        result, self.obs, self.mask, self.total_reward, self.length = self._child.receive()
        return result


class _AloneCopy(ResumableCopy):
    """It has the global generators to itself, so they can start again from each episode's seed."""

    def reset(self, seed: int) -> None:
        _seed_globals(seed + 1)
        super().reset(seed)

    def call_env(self, method: str) -> Any:
        return getattr(self.env, method)()


def _serve(connection: Connection, make: Callable[[], Env], spec: dict[str, Any], seed: int) -> None:
    # A scheduler signals every process, and the main one still needs this one in order to save.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    _seed_globals(seed + 2)
    with closing(_AloneCopy(seeded_spaces(make(), seed), EnvSpec.from_description(spec))) as copy:
        while True:
            method, args = connection.recv()
            result = getattr(copy, method)(*args)
            if method == "step":
                result = result[0], bool(result[1]), bool(result[2])
            connection.send((result, getattr(copy, "obs", None), copy.mask, copy.total_reward, copy.length))


def _seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed + 1)
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.manual_seed(seed + 2)
