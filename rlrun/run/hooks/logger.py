"""Turning metrics and episodes into points on TensorBoard's curves."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from statistics import fmean
from typing import Any

from rlrun.core.protocols import Metrics
from rlrun.core.rollout import Episode, Rollout
from rlrun.ops.schedules import next_multiple
from rlrun.run.hooks.guard import as_number


class Logger:
    """A point is the mean of the episodes since the last point, and the latest value of each metric."""

    def __init__(self, write: Callable[[int, dict[str, float]], None], every: int, step: int) -> None:
        self._write, self._every = write, every
        self._last, self._next = step, next_multiple(step, every)
        self._episodes: list[Episode] = []
        self._latest: dict[str, Any] = {}

    def __call__(self, step: int, rollout: Rollout, metrics: Metrics) -> None:
        self._episodes += rollout.episodes
        self._latest.update(metrics)
        if step >= self._next:
            self.log(step)

    def log(self, step: int) -> None:
        if step > self._last:
            scalars = {tag: as_number(value) for tag, value in self._latest.items()}
            self._write(step, scalars | episode_means("train", ((e.reward, e.length, e.info) for e in self._episodes)))
        self._episodes, self._latest = [], {}
        self._last, self._next = step, next_multiple(step, self._every)


def episode_means(prefix: str, episodes: Iterable[tuple[float, int, dict[str, float]]]) -> dict[str, float]:
    columns = defaultdict(list)
    for reward, length, info in episodes:
        for name, value in (info | {"return": reward, "length": length}).items():
            columns[f"{prefix}/{name}"].append(value)
    return {tag: fmean(values) for tag, values in columns.items()}
