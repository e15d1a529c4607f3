"""Where and how a run's tensor work is done."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

import torch

from rlrun.capture.compiled import Compiled, Program
from rlrun.capture.eager import Captured, Eager
from rlrun.capture.graph import CannotCompile
from rlrun.capture.outside import Outside
from rlrun.core.errors import InputError
from rlrun.core.mirror import Mirror
from rlrun.core.notices import notice
from rlrun.core.rollout import Array


class Runtime:
    """Eager, until `start_compiling` is called."""

    def __init__(self, device: str = "cpu", precision: str = "fp32") -> None:
        self.device, self.precision = torch.device(device), precision
        self.setup_s = 0.0  # tracing, compiling and loading
        # An idle OpenMP thread spins for milliseconds, on a core that an environment's process may be waiting for.
        self.acts_on_one_thread = False
        self._backend: Callable[[Callable[..., Any], tuple[Any, ...], bool], Program] | None = None
        self._insists = False
        self._said: set[str] = set()
        self.mean_over_ranks: Callable[[torch.Tensor], None] | None = None  # in place
        self._is_setting_up, self._combine = False, Outside(self._unless_tracing)

    @property
    def compiles(self) -> bool:
        return self._backend is not None

    def start_compiling(self, threads: int, insist: bool) -> None:
        """Raises CannotCompile. Later, a function that cannot be compiled is an error if `insist`, and else eager."""
        from rlrun.capture.cpu.program import CpuBackend
        from rlrun.capture.cuda import CudaProgram

        def announce() -> None:
            self._say_once("compiling, which takes a few seconds; later runs with the same shapes reuse the result.")

        with self._setting_up():
            if self.device.type == "cpu":
                self._backend = CpuBackend(threads, announce)
            else:
                self._backend = lambda function, args, one_thread: CudaProgram(function, args)
        self._insists = insist

    def capture(self, function: Callable[..., Any]) -> Captured:
        return Compiled(function, self.compile) if self.compiles else Eager(function)

    def compile(self, function: Callable[..., Any], args: tuple[Any, ...], one_thread: bool = False) -> Program | None:
        assert self._backend is not None
        try:
            with self._setting_up():
                return self._backend(function, args, one_thread)
        except CannotCompile as error:
            what = f"{getattr(function, '__qualname__', 'a function')} cannot be compiled: {error}"
            if self._insists:
                raise InputError(f"compile=true, but {what}.\nUse compile=auto or compile=false.") from None
            self._say_once(f"{what}, so it runs eagerly.")
            return None

    def combine(self, values: torch.Tensor) -> None:
        """Replace them with their mean over the ranks, if there are several. A captured function may call this."""
        if self.mean_over_ranks is not None:
            self._combine(values)

    def clock(self) -> float:
        """Seconds, on a clock that stands still while compiling."""
        return perf_counter() - self.setup_s

    def mirror(self, initial: torch.Tensor) -> Mirror:
        return Mirror(initial, self.device)

    def tensor(self, array: Array) -> torch.Tensor:
        """A copy on the device."""
        return torch.tensor(array).to(self.device, non_blocking=True)

    @contextmanager
    def _setting_up(self) -> Iterator[None]:
        started, self._is_setting_up = perf_counter(), True
        try:
            yield
        finally:
            self._is_setting_up = False
            self.setup_s += perf_counter() - started

    def _unless_tracing(self, values: torch.Tensor) -> None:
        if self.mean_over_ranks is not None and not self._is_setting_up:  # another rank may not be compiling
            self.mean_over_ranks(values)

    def _say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            notice(text)
