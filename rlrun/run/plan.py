"""A run that has passed every check that needs no PyTorch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from time import monotonic

from rlrun.core.protocols import Hook
from rlrun.core.spec import EnvSpec
from rlrun.envs.maker import EnvMaker
from rlrun.settings.run import Config


@dataclass(frozen=True)
class Plan:
    config: Config
    spec: EnvSpec
    make_env: EnvMaker
    make_eval_env: EnvMaker
    import_folders: Sequence[str] = ()
    hooks: Sequence[Hook] = ()
    started: float = field(default_factory=monotonic)
