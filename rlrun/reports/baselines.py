"""The results of rlrun's own baseline runs, which ship with it as one small file for each row of docs/baselines.md."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rlrun.core.rollout import Array

FOLDER = Path(__file__).with_name("baseline_runs")


@dataclass
class Baseline:
    name: str
    label: str
    env: dict[str, Any]  # `env.id` and `env.game`
    command: str
    steps: int
    runs: dict[str, dict[str, Any]]
    """By seed: its `score`, `minutes` and `machine`, and its mean `training` return in equal parts."""

    @property
    def scores(self) -> Array:
        return np.array([run["score"] for run in self.runs.values()])

    @property
    def curves(self) -> tuple[Array, Array]:
        """The middle of each part, and each seed's returns."""
        returns = np.array([run["training"] for run in self.runs.values()], float)
        return (np.arange(returns.shape[1]) + 0.5) * self.steps / returns.shape[1], returns

    def as_json(self) -> str:
        return json.dumps(dataclasses.asdict(self), ensure_ascii=False) + "\n"


def stored(folder: Path = FOLDER) -> list[Baseline]:
    return [Baseline(**json.loads(path.read_bytes())) for path in sorted(folder.glob("*.json"))]


def for_run(settings: Mapping[str, Any]) -> list[Baseline]:
    """Those on the environment of a run with these dotted keys."""
    return [each for each in stored() if all(settings.get(key) == value for key, value in each.env.items())]
