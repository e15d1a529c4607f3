"""Training one run of a row, and storing its result in the package."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks import curves, scores
from benchmarks.baselines.rows import Row
from benchmarks.cases import Case
from rlrun.config.composer import Composer
from rlrun.reports import baselines
from rlrun.storage import naming
from rlrun.storage.directory import RunDirectory
from rlrun.system.files import write_text

EPISODES, PARTS = 20, 25


def settings_of(row: Row) -> str:
    """A digest, which changes with the row's preset or defaults."""
    unused = ["control_defaults=null"] * (row.preset != "none")
    return naming.lasting_folder("", Composer().job([*row.overrides, *unused]).config.describe(brief=True)).name


def train(row: Row, seed: int, out: Path, device: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The run's record, and its environment."""
    overrides = *row.overrides, "eval.every=0", "eval.episodes=0", f"device={device}"
    run = scores.run(Case(row.name, overrides, 0, episodes=EPISODES), seed, out)
    steps, returns = curves.logged(run.folder, "train/return").T
    part = np.minimum(steps * PARTS // row.steps, PARTS - 1).astype(int)
    counts, totals = (np.bincount(part, weights, PARTS) for weights in (None, returns))
    means = np.interp(range(PARTS), counts.nonzero()[0], totals[counts > 0] / counts[counts > 0])
    record = {"score": round(run.score, 1), "minutes": round(run.seconds / 60, 1), "training": means.round(1).tolist()}
    env = RunDirectory(run.folder).read_config()["env"]
    machine = str(torch.cpu.get_capabilities().get("cpu_name", "")) if device == "cpu" else torch.cuda.get_device_name()
    record |= {"machine": machine, "settings": settings_of(row)}
    return record, {f"env.{key}": env[key] for key in ("id", "game")}


def current_runs(row: Row, folder: Path) -> dict[str, Any]:
    found = [each.runs for each in baselines.stored(folder) if each.name == row.name]
    return {seed: run for runs in found for seed, run in runs.items() if run["settings"] == settings_of(row)}


def store(row: Row, seed: int, record: dict[str, Any], env: dict[str, Any], folder: Path) -> None:
    label = f"{row.algo}, stored ({row.variant}, {row.steps:,} steps)"
    runs = dict(sorted((current_runs(row, folder) | {str(seed): record}).items()))
    baseline = baselines.Baseline(row.name, label, env, " ".join(["rlrun", *row.overrides]), row.steps, runs)
    write_text(folder / f"{row.name}.json", baseline.as_json())
