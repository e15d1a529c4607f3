"""`python -m benchmarks.baselines [ROW ...]`: trains the runs of docs/baselines.md, and rewrites its tables.

Each finished run is stored in the package at once, and is not trained again while its settings stay the same. So the
same command carries on after an interruption, on any machine.
"""

from __future__ import annotations

import argparse
import fnmatch
import multiprocessing
import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

from filelock import FileLock

from benchmarks.baselines import page
from benchmarks.baselines.rows import FIRST_SEED, rows
from benchmarks.baselines.runs import current_runs, store, train
from benchmarks.processes import ROOT
from rlrun.reports import baselines


def main(words: Sequence[str] | None = None) -> int:
    known = {row.name: row for row in rows()}
    parser = argparse.ArgumentParser("python -m benchmarks.baselines", description=__doc__)
    parser.add_argument("rows", nargs="*", default=["*"], help=f"names or patterns, as in 'sac-*': {', '.join(known)}")
    parser.add_argument("--seeds", type=int, help="at most so many of each row's; with 0 it only rewrites the page")
    parser.add_argument("--jobs", type=int, default=2, help="runs at a time")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--out", type=Path, default=Path("outputs/baselines"), help="the folder of runs")
    parser.add_argument("--root", type=Path, default=ROOT, help="the checkout whose stored results and page it updates")
    arguments = parser.parse_args(words)
    if unknown := [pattern for pattern in arguments.rows if not fnmatch.filter(known, pattern)]:
        parser.error(f"no row is called {unknown[0]}; see --help")
    folder, jobs = arguments.root / baselines.FOLDER.relative_to(ROOT), []
    for row in (row for name, row in known.items() if any(fnmatch.fnmatch(name, each) for each in arguments.rows)):
        count, done = (
            row.seeds if arguments.seeds is None else min(row.seeds, arguments.seeds),
            current_runs(row, folder),
        )
        jobs += [(seed, row) for seed in range(FIRST_SEED, FIRST_SEED + count) if str(seed) not in done]

    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for each in (folder, arguments.out):
        each.mkdir(parents=True, exist_ok=True)
    pool = ProcessPoolExecutor(arguments.jobs, multiprocessing.get_context("spawn"))
    try:
        jobs.sort(key=lambda job: job[0])  # every row gets its first seed before any gets its second
        futures = {pool.submit(train, row, seed, arguments.out, arguments.device): (row, seed) for seed, row in jobs}
        for future in as_completed(futures):
            (row, seed), (record, env) = futures[future], future.result()
            with FileLock(arguments.out / "stored.lock"):
                store(row, seed, record, env, folder)
            print(f"{row.name}, seed {seed}: {record['score']}", flush=True)
    except KeyboardInterrupt:
        print("\nStopped. The same command carries on.")
        return 130
    finally:
        pool.shutdown(cancel_futures=True)
        page.rewrite(arguments.root / "docs", list(known.values()), baselines.stored(folder))
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
