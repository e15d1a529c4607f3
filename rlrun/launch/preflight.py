"""The checks that need the environment, made before anything is written."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from rlrun.config import catalog
from rlrun.core.errors import InputError
from rlrun.core.protocols import Hook
from rlrun.core.spec import EnvSpec
from rlrun.envs.maker import Env, EnvMaker
from rlrun.envs.probe import probe
from rlrun.run.plan import Plan, Watcher
from rlrun.settings.algos import ACTION_KINDS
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
    make, make_eval = EnvMaker(config.env, factory), EnvMaker(config.env, factory, config.eval.env_kwargs)
    spec = probe(make)
    _check_fit(config, spec)
    if isinstance(config.buffer.settings, HindsightBuffer) and spec.goals is None:
        raise InputError(
            f"buffer=hindsight needs goals, which {config.env.id} does not have.\nGive it a Dict observation with "
            "achieved_goal and desired_goal of one shape, and a method compute_reward(achieved, desired, info)."
        )
    if config.eval.env_kwargs and config.eval.episodes:
        _check_alike(spec, probe(make_eval))
    return Plan(config, spec, make, make_eval, import_folders, hooks, watcher)


def _check_fit(config: Config, spec: EnvSpec) -> None:
    takes = config.algo.get("actions", tuple(ACTION_KINDS)) if config.algo.settings_class else tuple(ACTION_KINDS)
    if spec.actions.kind in takes:
        return
    why = ""
    if spec.actions.kind == "unbounded" and "continuous" in takes:
        why = "\nIt squashes its actions between the bounds, so it needs finite ones."
    raise InputError(
        f"algo={config.algo.name} needs {' or '.join(ACTION_KINDS[kind] for kind in takes)} actions, "
        f"but {config.env.id} has {spec.actions.space}.{why}\n"
        f"Algorithms for this environment: {', '.join(catalog.algorithms_for(spec.actions.kind))} (see `rlrun list`)."
    )


def _check_alike(training: EnvSpec, evaluation: EnvSpec) -> None:
    if not training.fits(evaluation):
        raise InputError(
            f"eval.env_kwargs changes the spaces: evaluation would have {evaluation.observations.space} and "
            f"{evaluation.actions.space},\nbut training has {training.observations.space} and {training.actions.space}."
        )
