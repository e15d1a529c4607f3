"""Playing a finished run's policy."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rlrun.core.imports import importing_from
from rlrun.core.notices import notice
from rlrun.envs.maker import Env, EnvMaker
from rlrun.run.directory import RunDirectory
from rlrun.settings.parse import parse
from rlrun.settings.run import RunSettings

if TYPE_CHECKING:
    from rlrun.run.evaluation import Scores


def eval_env(directory: RunDirectory) -> Env:
    settings = parse(RunSettings, directory.read_config())
    with importing_from(directory.read_result().import_folders):
        return EnvMaker(settings.env, None, settings.eval.env_kwargs)()


def score(directory: RunDirectory, episodes: int | None, seed: int | None, best: bool, trust: bool) -> Scores:
    """On episodes that neither training nor its evaluations have seen."""
    from rlrun.run import saved_policy
    from rlrun.run.evaluation import Evaluator, cut_short_message

    settings = parse(RunSettings, directory.read_config())
    policy, limit = saved_policy.load(directory, best, trust), settings.eval.max_steps
    seed, episodes = settings.seed if seed is None else seed, episodes or settings.eval.episodes or 10
    scores = Evaluator(lambda: eval_env(directory), seed, "scoring", episodes, limit)(policy)
    if scores.cut_short:
        notice(cut_short_message(scores, limit))
    return scores
