"""`python -m benchmarks.soak`: memory, open files and processes over a long run that evaluates and saves often."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Sequence

import psutil

import rlrun
from benchmarks.processes import print_table
from rlrun.core.protocols import Metrics
from rlrun.core.rollout import Rollout

RUNS = {
    "dqn": "algo=dqn buffer=prioritized buffer.capacity=50000 algo.train_every=8 algo.n_step=3",
    "ppo": "algo=ppo algo.epochs=2",
    "reinforce": "algo=reinforce",
    "subprocess": "algo=a2c env.subprocess=true env.num_envs=2 algo.rollout_steps=32",
    "a3c": "algo=a3c",
}
MARKS = (0.1, 0.5, 0.99)  # shares of the run; a replay is full by the first


def soak(overrides: Sequence[str], steps: int) -> list[tuple[float, int, int]]:
    """Resident megabytes, open files and processes at each mark, over this process and its children."""
    readings: list[tuple[float, int, int]] = []

    def read(step: int, rollout: Rollout, metrics: Metrics) -> None:
        if len(readings) < len(MARKS) and step >= MARKS[len(readings)] * steps:
            family = [psutil.Process(), *psutil.Process().children(recursive=True)]
            megabytes = sum(process.memory_info().rss for process in family) / 1e6
            readings.append((megabytes, sum(process.num_fds() for process in family), len(family)))

    often = [f"eval.every={steps // 100}", "eval.episodes=1", f"checkpoint.every={steps // 100}"]
    with tempfile.TemporaryDirectory() as folder:
        quiet = ["preset=none", "threads=1", "log.console=false", f"hydra.run.dir={folder}"]
        rlrun.train([*overrides, f"steps={steps}", *often, *quiet], hooks=[read])
    return readings


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--runs", nargs="+", choices=list(RUNS), default=list(RUNS))
    parser.add_argument("--steps", type=int, default=1_000_000)
    arguments, rows = parser.parse_args(), []
    for name in arguments.runs:
        columns = zip(*soak(RUNS[name].split(), arguments.steps), strict=True)
        rows.append([f"`{RUNS[name]}`", *(", ".join(f"{round(value, 1)}" for value in column) for column in columns)])
    print_table(["run", "MB", "open files", "processes"], rows)


if __name__ == "__main__":
    main()
