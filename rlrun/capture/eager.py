"""A captured function, run as the ordinary PyTorch that it is."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any

from torch import Tensor


class Eager:
    """Arguments and results are tensors or None, alone or in tuples and dicts. Results last until the next call."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._stacked: tuple[Any, ...] = ()
        self._rows: list[tuple[Any, ...]] = []

    def __call__(self, *args: Any) -> Any:
        return self.function(*args)

    def each(self, *stacked: Any) -> Any:
        """Call the function for each index of the arguments' first axis in turn, and return the last result."""
        if not same_objects(stacked, self._stacked):  # a buffer refills the same tensors, so their views last
            self._stacked, self._rows = stacked, [row(stacked, index) for index in range(len(next(leaves(stacked))))]
        for args in self._rows:
            result = self.function(*args)
        return result


def same_objects(these: tuple[Any, ...], those: tuple[Any, ...]) -> bool:
    return len(these) == len(those) and all(map(operator.is_, these, those))


def leaves(tree: Any) -> Iterator[Tensor]:
    """The tensors in nested tuples, lists and dicts."""
    if isinstance(tree, Tensor):
        yield tree
    elif isinstance(tree, tuple | list | dict):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from leaves(branch)


def map_leaves(function: Callable[[Tensor], Any], tree: Any) -> Any:
    """The same nesting, with `function` applied to each tensor."""
    if isinstance(tree, Tensor):
        return function(tree)
    if isinstance(tree, dict):
        return {key: map_leaves(function, branch) for key, branch in tree.items()}
    if isinstance(tree, tuple | list):
        branches = [map_leaves(function, branch) for branch in tree]
        return tree._make(branches) if hasattr(tree, "_make") else type(tree)(branches)
    return tree


def row(stacked: Any, index: int) -> Any:
    return map_leaves(lambda tensor: tensor[index], stacked)
