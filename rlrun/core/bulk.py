"""State that may be gigabytes, and so must never be held twice."""

from __future__ import annotations

from rlrun.core.rollout import Array


class Bulk:
    """`get_state` wraps an array of bytes in this. `set_state` is given one back, whose bytes may still be on disk."""

    def __init__(self, array: Array) -> None:
        self.array, self.shape = array, array.shape

    def read_into(self, to: Array) -> None:
        to[...] = self.array
