"""What the runs say about the methods, over all the tasks that they share."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from rlrun.core.rollout import Array
from rlrun.report import statistics
from rlrun.report.groups import Group
from rlrun.report.statistics import Estimate, Scores, bootstrap

FEWEST_SEEDS = 5  # below this, bootstrap intervals are far too narrow: docs/reports.md has the figures
MOST_METHODS = 10  # in a figure
ALL_PAIRS_UP_TO = 5


class Pair(NamedTuple):
    first: str
    second: str
    chance: Estimate
    seeds: int  # the fewest on any task

    @property
    def verdict(self) -> str:
        if self.seeds < FEWEST_SEEDS:
            return "too few seeds to tell"
        if self.chance.low > 0.5 or self.chance.high < 0.5:
            return f"{self.first if self.chance.low > 0.5 else self.second} is better"
        return "no clear difference"


@dataclass
class Comparison:
    tasks: list[str] = field(default_factory=list)
    iqms: dict[str, Estimate] = field(default_factory=dict)  # best first
    pairs: list[Pair] = field(default_factory=list)
    thresholds: Array = field(default_factory=lambda: np.zeros(0))
    profiles: dict[str, Estimate] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    @property
    def unit(self) -> str:
        return "normalised score" if len(self.tasks) > 1 else "score"


def pair(first: str, second: str, these: Scores, those: Scores) -> Pair:
    chance = bootstrap(statistics.probability_of_improvement, these, those)
    return Pair(first, second, chance, min(map(len, [*these, *those])))


def compare(groups: Sequence[Group]) -> Comparison:
    table: dict[str, dict[str, Array]] = {}
    for group in (group for group in groups if group.counted):
        table.setdefault(group.method, {})[group.task] = group.scores
    remarks = _too_few(groups)
    if len(table) < 2 and sum(map(len, table.values())) < 2:
        return Comparison(remarks=remarks)

    # The set of tasks that gives the most pairs of a task and two rivals.
    def worth(tasks: set[str]) -> tuple[bool, int]:
        count = sum(tasks <= other.keys() for other in table.values())
        return count > 1, count * len(tasks)

    sets = [
        set(these) & set(those)
        for these, those in itertools.combinations_with_replacement({frozenset(t) for t in table.values()}, 2)
    ]
    tasks = max(sorted(sorted(each) for each in sets if each), key=lambda each: worth(set(each)))
    scores = {
        method: [by_task[task] for task in tasks] for method, by_task in table.items() if set(tasks) <= by_task.keys()
    }
    if left_out := sorted(table.keys() - scores.keys()):
        remarks.append(
            f"Left out of the overall comparison, for want of a score on each of its tasks: {_some(left_out)}."
        )
    if others := sorted({task for by_task in table.values() for task in by_task} - set(tasks)):
        remarks.append(f"Left out of the overall comparison, since not all of its methods ran there: {_some(others)}.")
    if len(tasks) > 1:
        scores = _normalized(scores)
    best = sorted(scores, key=lambda method: -statistics.iqm(scores[method]))[:MOST_METHODS]
    if len(scores) > len(best):
        remarks.append(f"Figures and pairs show the best {len(best)} of {len(scores)} methods. The table has them all.")
    everything = np.concatenate([task for method in best for task in scores[method]])
    margin = 0.02 * (np.ptp(everything) or 1)
    thresholds = np.linspace(everything.min() - margin, everything.max() + margin, 80)
    rivals = (
        itertools.combinations(best, 2) if len(best) <= ALL_PAIRS_UP_TO else [(best[0], other) for other in best[1:]]
    )
    profile = partial(statistics.profile, thresholds=thresholds)
    return Comparison(
        tasks,
        {method: bootstrap(statistics.iqm, scores[method]) for method in best},
        [pair(first, second, scores[first], scores[second]) for first, second in rivals],
        thresholds,
        {method: bootstrap(profile, scores[method], resamples=500) for method in best},
        remarks,
    )


def _normalized(scores: dict[str, list[Array]]) -> dict[str, list[Array]]:
    """On each task, the worst of these runs is 0 and the best is 1. If all are level, each is 1."""
    pooled = [np.concatenate(task) for task in zip(*scores.values(), strict=True)]
    return {
        method: [1 - (runs.max() - task) / (np.ptp(runs) or 1) for task, runs in zip(tasks, pooled, strict=True)]
        for method, tasks in scores.items()
    }


def _too_few(groups: Sequence[Group]) -> list[str]:
    few = sum(len(group.counted) < FEWEST_SEEDS for group in groups)
    if not few:
        return []
    which = (
        f"{few} of the {len(groups)} groups {'has' if few == 1 else 'have'}" if len(groups) > 1 else "this group has"
    )
    return [
        f"Too few seeds to tell: {which} fewer than {FEWEST_SEEDS} that count. One seed gives no interval, and with "
        "so few, bootstrap intervals are too narrow."
    ]


def _some(names: list[str]) -> str:
    return "; ".join(names[:8]) + (f"; and {len(names) - 8} more" if len(names) > 8 else "")
