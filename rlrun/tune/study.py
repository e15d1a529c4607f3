"""Optuna's part: choosing each trial's values, and judging which to prune."""

from __future__ import annotations

import json
import warnings
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from rlrun.tune.record import Record, Trial
from rlrun.tune.space import is_whole


class Study:
    """Held in memory, and built again from the record when a search is resumed."""

    def __init__(self, record: Record) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._record, self._open = record, dict[int, optuna.Trial]()
        self._distributions = {key: _distribution(entry) for key, entry in record.space.keys.items()}
        random_trials, seed = min(10, max(3, record.trial_count // 3)), record.config["seed"] + len(record.trials)
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            # The constant liar keeps trials that run side by side from trying the same place.
            sampler = optuna.samplers.TPESampler(n_startup_trials=random_trials, seed=seed % 2**32, constant_liar=True)
        self._study = optuna.create_study(
            sampler=sampler,
            pruner=optuna.pruners.MedianPruner(n_startup_trials=4, n_warmup_steps=1),
            direction="maximize" if record.space.maximize else "minimize",
        )
        for trial in record.trials:
            self._study.enqueue_trial({key: self._to_optuna(key, value) for key, value in trial.values.items()})
            self._open[trial.number] = self._study.ask(self._distributions)
            for index, value in enumerate(trial.reports):
                self._open[trial.number].report(value, index)
            if trial.state != "running":
                self.close(trial)

    def new_trial(self) -> Trial:
        asked = self._study.ask(self._distributions)
        trial = Trial(
            len(self._record.trials), {key: self._from_optuna(key, asked.params[key]) for key in self._distributions}
        )
        self._open[trial.number] = asked
        self._record.trials.append(trial)
        return trial

    def should_prune(self, trial: Trial, reports: list[float]) -> bool:
        """Take in those of the reports that are new."""
        asked, known = self._open[trial.number], len(trial.reports)
        for index, value in enumerate(reports[known:], known):
            trial.reports.append(value)
            asked.report(value, index)
        return len(reports) > known and asked.should_prune()

    def close(self, trial: Trial) -> None:
        """One that failed counts as pruned. The sampler would otherwise take its place for untried, and go back."""
        state = optuna.trial.TrialState.COMPLETE if trial.state == "complete" else optuna.trial.TrialState.PRUNED
        self._study.tell(self._open.pop(trial.number), trial.worth, state)

    def _to_optuna(self, key: str, value: Any) -> Any:
        return json.dumps(value) if isinstance(self._distributions[key], CategoricalDistribution) else value

    def _from_optuna(self, key: str, value: Any) -> Any:
        distribution = self._distributions[key]
        if isinstance(distribution, FloatDistribution):  # three digits read better, and do as well
            return min(max(float(f"{value:.3g}"), distribution.low), distribution.high)
        return json.loads(value) if isinstance(distribution, CategoricalDistribution) else value


def _distribution(entry: Any) -> BaseDistribution:
    if isinstance(entry, list):  # as text, since a choice may itself be a list
        return CategoricalDistribution([json.dumps(choice) for choice in entry])
    if is_whole(entry):
        return IntDistribution(entry["low"], entry["high"], entry.get("log", False))
    return FloatDistribution(float(entry["low"]), float(entry["high"]), entry.get("log", False))
