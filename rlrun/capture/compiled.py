"""A captured function, compiled at its first call with each layout of arguments."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

from torch import Tensor

from rlrun.capture.eager import Eager
from rlrun.capture.trees import leaves, map_leaves, row, same_objects


class Program(Protocol):
    results: Any

    def bind(self, tensors: list[Tensor], repeats: int | None) -> Callable[[], object]: ...


Compile = Callable[[Callable[..., Any], tuple[Any, ...]], Program | None]
"""Gives None for a function that has to run eagerly."""


class Compiled:
    def __init__(self, function: Callable[..., Any], compile: Compile) -> None:
        self._compile, self._eager = compile, Eager(function)
        self._programs: dict[str, Program | None] = {}
        # A buffer refills the same tensors, so most calls have the last call's arguments, and nothing to look up.
        self._args: tuple[Any, ...] | None = None
        self._stacked: tuple[Any, ...] | None = None
        self._call: tuple[Callable[[], object], Program | None]
        self._each: tuple[Callable[[], object], Program | None]

    def __call__(self, *args: Any) -> Any:
        if not same_objects(args, self._args):
            self._call, self._args = self._bind(args, None), args
        run, program = self._call
        result = run()
        return result if program is None else program.results

    def each(self, *stacked: Any) -> Any:
        if not same_objects(stacked, self._stacked):
            self._each, self._stacked = self._bind(stacked, len(next(leaves(stacked)))), stacked
        run, program = self._each
        result = run()
        return result if program is None else program.results

    def _bind(self, args: tuple[Any, ...], repeats: int | None) -> tuple[Callable[[], object], Program | None]:
        first = 0 if repeats is None else 1
        layout = repr(map_leaves(lambda x: (x.dtype, tuple(x.shape)[first:], x.stride()[first:]), args))
        if layout not in self._programs:
            self._programs[layout] = self._compile(self._eager.function, args if repeats is None else row(args, 0))
        if (program := self._programs[layout]) is None:
            return (lambda: self._eager(*args) if repeats is None else self._eager.each(*args)), None
        return program.bind(list(leaves(args)), repeats), program
