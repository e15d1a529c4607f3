"""The one loop that drives every algorithm."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from rlrun.core.protocols import Hook, Learner, Source
from rlrun.core.stateful import Stateful


class Progress(Stateful):
    """How far a run has come."""

    def __init__(self) -> None:
        self.step = 0
        self.train_s = 0.0  # collecting and learning alone
        self.compile_s = 0.0
        self.wall_s = 0.0
        self.evaluated_at = 0
        self.eval_return: float | None = None
        self.best_return: float | None = None
        self.episodes_bytes = 0  # the length of episodes.csv


def train(
    agent: Learner,
    collector: Source,
    hooks: Sequence[Hook],
    progress: Progress,
    steps: int,
    clock: Callable[[], float],
) -> None:
    step = progress.step
    while step < steps:
        started = clock()
        rollout = collector.collect(agent.policy, agent.horizon)
        step += rollout.size
        metrics = agent.learn(rollout, step)
        progress.step = step
        progress.train_s += clock() - started
        for hook in hooks:
            hook(step, rollout, metrics)
