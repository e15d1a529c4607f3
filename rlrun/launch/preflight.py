"""The checks that need the environment, made before anything is written."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from rlrun.config import catalog
from rlrun.core.errors import InputError
from rlrun.core.protocols import Hook
from rlrun.core.spec import EnvSpec
from rlrun.envs.maker import Env, EnvMaker, for_evaluation
from rlrun.envs.probe import probe
from rlrun.run.plan import Plan, Watcher
from rlrun.settings.algos import ACTION_KINDS, ONE_PLAYER, AlgoSettings
from rlrun.settings.groups import HindsightBuffer
from rlrun.settings.run import Config

Factory = Callable[..., Env]


def make_plan(
    config: Config,
    import_folders: Sequence[str],
    factory: Factory | None = None,
    hooks: Sequence[Hook] = (),
    watcher: Watcher | None = None,
) -> Plan:
    make, make_eval = EnvMaker(config.env, factory), for_evaluation(config, factory)
    spec = probe(make)
    _check_fit(config, spec)
    if isinstance(config.algo.settings, AlgoSettings):
        config.algo.settings.check_env(config, spec)
    if isinstance(config.buffer.settings, HindsightBuffer) and spec.goals is None:
        raise InputError(
            f"buffer=hindsight needs goals, which {config.env.id} does not have.\nGive it a Dict observation with "
            "achieved_goal and desired_goal of one shape, and a method compute_reward(achieved, desired, info)."
        )
    if config.eval.env_kwargs and config.eval.episodes:
        _check_alike(spec, probe(make_eval))
    return Plan(config, spec, make, make_eval, import_folders, hooks, watcher)


def _check_fit(config: Config, spec: EnvSpec) -> None:
    takes = config.algo.get("actions", ONE_PLAYER) if config.algo.settings_class else ONE_PLAYER
    if spec.actions.kind in takes:
        return
    why = ""
    if spec.actions.kind == "unbounded" and "continuous" in takes:
        why = "\nIt squashes its actions between the bounds, so it needs finite ones."
    needs, has = f"needs {' or '.join(ACTION_KINDS[kind] for kind in takes)} actions", str(spec.actions.space)
    if takes == ("players",):
        needs, has = "needs several players, from PettingZoo's parallel interface, as in env=simple_spread", "only one"
    elif spec.actions.kind == "players":
        needs, has = "is for one player", str(len(spec.joint.of))
    others = [algo for algo in catalog.algorithms_for(spec.actions.kind) if spec.game or not catalog.needs_game(algo)]
    raise InputError(
        f"algo={config.algo.name} {needs}, but {config.env.id} has {has}.{why}\n"
        f"Algorithms for this environment: {', '.join(others)} (see `rlrun list`)."
    )


def _check_alike(training: EnvSpec, evaluation: EnvSpec) -> None:
    if not training.fits(evaluation):
        raise InputError(
            f"eval.env_kwargs changes the spaces: evaluation would have {evaluation.observations.space} and "
            f"{evaluation.actions.space},\nbut training has {training.observations.space} and {training.actions.space}."
        )
