"""From `env.*` settings to Gymnasium environments."""

from __future__ import annotations

import copy
import dataclasses
import inspect
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym

from rlrun.core.errors import InputError, suggest
from rlrun.core.imports import import_place, locate
from rlrun.envs.masks import with_mask_in_info
from rlrun.settings.run import EnvSettings

Env = gym.Env[Any, Any]
FACTORY = "<factory>"
"""The `env.id` of a run whose environment was passed to `rlrun.train` as a function."""


class EnvMaker:
    """Finds what the settings name once; each call then makes a new copy."""

    def __init__(
        self, settings: EnvSettings, factory: Callable[..., Env] | None = None, kwargs: dict[str, Any] | None = None
    ) -> None:
        self.settings, self.factory = settings, factory
        self.kwargs = settings.kwargs | (kwargs or {})
        self.source = factory or _find(settings.id)
        self.wrappers = [_wrapper(entry) for entry in settings.wrappers]
        if callable(self.source):
            _check_arguments(self.source, self.kwargs, "env.kwargs")

    def __call__(self) -> Env:
        env = self._make(copy.deepcopy(self.kwargs))
        for wrap in self.wrappers:
            env = wrap(env)
        return with_mask_in_info(env)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process finds the names for itself: it could not import a user's file as a module."""
        return EnvMaker, (self.settings, self.factory, self.kwargs)

    def _make(self, kwargs: dict[str, Any]) -> Env:
        limit = self.settings.max_episode_steps
        if not callable(self.source):
            return _make_registered(self.source, kwargs, limit)
        env = self.source(**kwargs)
        if not isinstance(env, gym.Env):
            raise InputError(
                f"env.id={self.settings.id} gave a {type(env).__name__}, which is not a Gymnasium environment.\n"
                "Make it a subclass of gymnasium.Env (the old `gym` package will not do)."
            )
        return env if limit is None else _limit(env, limit)


def _find(name: str | None) -> gym.envs.registration.EnvSpec | Callable[..., Env]:
    if name is None:
        raise InputError("env=gym needs env.id: a Gymnasium id, module:Id, package.module:Class or file.py:Class.")
    if name == FACTORY:
        raise InputError(
            "this run's environment was a function passed to rlrun.train, so only that function can make it.\n"
            "To carry the run on, call rlrun.train with it again, adding resume=auto and hydra.run.dir=DIR."
        )
    if name.endswith(".py"):
        raise InputError(f"env.id={name} names a file, but not what to use in it. Write env.id={name}:ClassName.")
    place, _, identifier = name.rpartition(":")
    if not place:
        return _registered(identifier)
    module = import_place(place, f"env.id={name}")
    if callable(found := getattr(module, identifier, None)):
        return found
    if identifier.isidentifier() and not any(spec.name == identifier for spec in gym.registry.values()):
        raise InputError(f"env.id={name}: {place} has no class {identifier}.{suggest(identifier, vars(module))}")
    return _registered(identifier)


def _registered(name: str) -> gym.envs.registration.EnvSpec:
    if name not in gym.registry:
        import ale_py  # noqa: F401  (importing it registers the Atari games)
    versions = [spec for spec in gym.registry.values() if name in (spec.id, re.sub(r"-v\d+$", "", spec.id))]
    if not versions:
        raise InputError(
            f"Gymnasium has no environment {name}.{suggest(name, gym.registry)}\n"
            "For your own, write env.id=path/to/file.py:Class, package.module:Class or module:Id."
        )
    # rlrun checks each step itself and always resets first, so Gymnasium's checking wrappers would only cost time.
    newest = max(versions, key=lambda spec: spec.version or 0)
    return dataclasses.replace(newest, order_enforce=False, disable_env_checker=True)


def _make_registered(spec: gym.envs.registration.EnvSpec, kwargs: dict[str, Any], limit: int | None) -> Env:
    try:
        creator: Any = spec.entry_point
        if isinstance(creator, str):
            creator = gym.envs.registration.load_env_creator(creator)
        if creator is not None:
            _check_arguments(creator, spec.kwargs | kwargs, "env.kwargs")
        env = gym.make(spec, max_episode_steps=limit, **kwargs)
    except gym.error.DependencyNotInstalled as error:
        raise InputError(f"{spec.id} needs a package that is not installed.\n{error}") from None
    if str(spec.entry_point).startswith("gymnasium.envs.") and type(env.action_space) is gym.spaces.Discrete:
        env.action_space.__class__ = Discrete
    return env


class Discrete(gym.spaces.Discrete):
    """The same answers, sooner. Gymnasium's own environments check every action: a third of CartPole's step."""

    def contains(self, x: Any) -> bool:
        return (type(x) is int and 0 <= x - int(self.start) < int(self.n)) or super().contains(x)


def _limit(env: Env, steps: int) -> Env:
    """Replace the time limit that a factory gave the environment, so that it can be raised as well as lowered."""
    inner = env
    while isinstance(inner, gym.Wrapper):
        if isinstance(inner, gym.wrappers.TimeLimit):
            inner._max_episode_steps = steps
        inner = inner.env
    return gym.wrappers.TimeLimit(env, steps)


def _wrapper(entry: str | dict[str, Any]) -> Callable[[Env], Env]:
    kwargs = {"_target_": entry} if isinstance(entry, str) else dict(entry)
    name = kwargs.pop("_target_", None)
    if not isinstance(name, str):
        raise InputError(f"an entry of env.wrappers must be a name or have a _target_, but one is {entry}.")
    wrapper = locate(f"gymnasium.wrappers:{name}" if name.isidentifier() else name, "env.wrappers")
    _check_arguments(partial(wrapper, None), kwargs, f"env.wrappers[{name}]")
    return partial(wrapper, **kwargs)


def _check_arguments(function: Callable[..., Any], kwargs: dict[str, Any], key: str) -> None:
    try:
        signature = inspect.signature(function)
    except ValueError:  # a class written in C
        return
    if inspect.isclass(function) and function.__init__ is object.__init__:
        signature = inspect.Signature()  # inspect would report Generic.__new__, which takes anything
    try:
        signature.bind(**kwargs)
    except TypeError as error:
        unknown = [name for name in kwargs if name not in signature.parameters]
        near = suggest(unknown[0], signature.parameters) if unknown else ""
        takes = ", ".join(signature.parameters) or "no arguments"
        raise InputError(f"{key}: {error}.{near}\nIt takes {takes}; give one as +env.kwargs.NAME=VALUE.") from None
