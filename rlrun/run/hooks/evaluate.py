"""Periodic evaluation, the best policy, and `stop_at_return`."""

from __future__ import annotations

from collections.abc import Callable

from rlrun.core.errors import StopTraining
from rlrun.core.notices import notice
from rlrun.core.protocols import Metrics
from rlrun.core.rollout import Rollout
from rlrun.ops.schedules import next_multiple
from rlrun.run.evaluation import Scores, cut_short_message
from rlrun.run.trainer import Progress
from rlrun.settings.run import Config


class Evaluation:
    def __init__(
        self,
        config: Config,
        progress: Progress,
        play: Callable[[float | None], Scores],
        report: Callable[[Scores, bool], None],
    ) -> None:
        """`play` is told below which return to give up; `report` the scores, and whether they are the best so far."""
        self._settings, self._goal = config.eval, config.stop_at_return
        self._progress, self._play, self._report = progress, play, report
        self._every = config.eval.every if config.eval.episodes else 0
        self._next = next_multiple(progress.evaluated_at, self._every)
        self._has_warned = False

    def __call__(self, step: int, rollout: Rollout, metrics: Metrics) -> None:
        if step >= self._next:
            self.if_due()

    def if_due(self) -> None:
        if self._progress.step >= self._next:
            mean = self._evaluate(self._settings.give_up_below)
            if self._goal is not None and self._was_whole() and mean >= self._goal:
                raise StopTraining(f"reached stop_at_return={self._goal:g}")

    def at_end(self) -> None:
        is_scored = self._progress.evaluated_at == self._progress.step and self._was_whole()
        if self._settings.episodes and not is_scored:
            self._evaluate(None)

    def _was_whole(self) -> bool:
        played = len(self._progress.eval_returns or ())
        return self._settings.give_up_below is None or played >= self._settings.episodes

    def _evaluate(self, give_up_below: float | None) -> float:
        progress, scores = self._progress, self._play(give_up_below)
        if scores.cut_short and not self._has_warned:
            self._has_warned = True
            notice(cut_short_message(scores, self._settings.max_steps))
        is_best = progress.best_return is None or scores.mean >= progress.best_return  # of equals, the later
        self._report(scores, is_best)
        progress.evaluated_at, progress.eval_return, progress.eval_returns = progress.step, scores.mean, scores.returns
        if is_best:
            progress.best_return = scores.mean
        self._next = next_multiple(progress.step, self._every)
        return scores.mean
