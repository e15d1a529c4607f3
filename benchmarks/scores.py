"""`python -m benchmarks.scores [ALGO/ENV ...]`: trains presets on fresh seeds, and prints the table of their scores."""

from __future__ import annotations

import argparse
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import product

from benchmarks.processes import Process, print_table
from rlrun.config import catalog
from rlrun.run.directory import RunDirectory

SEEDS = (101, 102, 103)  # presets are tuned on seeds below 100
_GOALS = {"cartpole": 475, "acrobot": -100, "mountain_car": -120, "mountain_car_continuous": 90, "pendulum": -180}


def goal(preset: str) -> float:
    return -200 if preset == "ppo/pendulum" else _GOALS[preset.partition("/")[2]]


def score(preset: str, seed: int, *overrides: str) -> tuple[float, int]:
    """The final policy's mean over 100 fresh episodes, and the steps that it was trained for."""
    algo, env = preset.split("/")
    with tempfile.TemporaryDirectory() as folder:
        Process("rlrun", f"algo={algo}", f"env={env}", f"seed={seed}", *overrides, f"hydra.run.dir={folder}").finish()
        mean = Process("rlrun", "eval", folder, "--episodes=100", "--json").finish()["mean"]
        return mean, RunDirectory(folder).read_result().steps


def main() -> None:
    known = catalog.preset_names()
    parser = argparse.ArgumentParser("python -m benchmarks.scores", description=__doc__)
    parser.add_argument("presets", nargs="*", metavar="ALGO/ENV", help=f"by default all: {', '.join(known)}")
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="such as compile=false")
    parser.add_argument("--jobs", type=int, default=2, help="runs at a time")
    arguments = parser.parse_args()
    if unknown := set(arguments.presets) - set(known):
        parser.error(f"there is no preset {unknown.pop()}; see `rlrun list`")
    presets, rows = arguments.presets or known, []
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = pool.map(lambda job: score(*job, *arguments.set), product(presets, arguments.seeds))
        for preset in presets:
            means, steps = zip(*(next(results) for _ in arguments.seeds), strict=True)
            median = statistics.median(means)
            verdict = f"**{median:.1f}**" if median >= goal(preset) else f"{median:.1f} (short)"
            each = ", ".join(f"{mean:.1f}" for mean in means)
            rows.append([*preset.split("/"), f"{max(steps):,}", f"{goal(preset):g}", verdict, each])
    print_table(["algo", "env", "steps", "goal", "median", f"seeds {', '.join(map(str, arguments.seeds))}"], rows)


if __name__ == "__main__":
    main()
