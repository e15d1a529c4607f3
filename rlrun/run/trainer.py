"""The one loop that drives every algorithm."""

from __future__ import annotations

from collections.abc import Sequence
from time import perf_counter

from rlrun.core.protocols import Agent, Hook
from rlrun.core.stateful import Stateful
from rlrun.run.collector import Collector


class Progress(Stateful):
    """How far a run has come."""

    def __init__(self) -> None:
        self.step = 0
        self.busy_s = 0.0  # collecting and learning, with any compiling that they set off
        self.compile_s = 0.0
        self.wall_s = 0.0
        self.evaluated_at = 0
        self.eval_return: float | None = None
        self.best_return: float | None = None
        self.episodes_bytes = 0  # the length of episodes.csv


def train(agent: Agent, collector: Collector, hooks: Sequence[Hook], progress: Progress, steps: int) -> None:
    step = progress.step
    while step < steps:
        started = perf_counter()
        rollout = collector.collect(agent.policy, agent.horizon)
        step += rollout.size
        metrics = agent.learn(rollout, step)
        progress.step = step
        progress.busy_s += perf_counter() - started
        for hook in hooks:
            hook(step, rollout, metrics)
