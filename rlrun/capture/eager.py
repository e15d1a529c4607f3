"""A captured function, run as the ordinary PyTorch that it is."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

from rlrun.capture.trees import leaves, row, same_objects


class Captured(Protocol):
    """Takes tensors or None, alone or in tuples. Gives the same, or dicts, which last until the next call."""

    def __call__(self, *args: Any) -> Any: ...

    def each(self, *stacked: Any) -> Any:
        """Call the function for each index of the arguments' first axis in turn, and return the last result."""


class Eager:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._stacked: tuple[Any, ...] | None = None
        self._rows: list[tuple[Any, ...]] = []

    def __call__(self, *args: Any) -> Any:
        return self.function(*args)

    def each(self, *stacked: Any) -> Any:
        if not same_objects(stacked, self._stacked):  # a buffer refills the same tensors, so their views last
            self._stacked, self._rows = stacked, [row(stacked, index) for index in range(len(next(leaves(stacked))))]
        for args in self._rows:
            result = self.function(*args)
        return result
