"""Keeping OpenMP's idle threads from spinning on cores that other processes are waiting for.

Between parallel loops, GNU OpenMP's threads spin for milliseconds before they sleep. That is the fastest way when each
has a core. When they have not, each loop waits for a thread that the spinning keeps from running, and a run becomes
tens of times slower. GOMP_SPINCOUNT would shorten the spinning for good, and only if set before PyTorch is imported.

But OpenMP all but stops spinning while it has more threads than there are cores (see GOMP_SPINCOUNT in its manual). So
whenever the run is kept waiting for a core, a spare team of threads is started, which only sleeps. PyTorch and the
compiled code divide their work as before, so the results are the same, bit for bit.
"""

from __future__ import annotations

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

LOOK_SECONDS = 0.05
CROWDED = 0.25  # the share of that time for which the run was ready, and had no core
SHORTEST_SECONDS, LONGEST_SECONDS = 0.5, 4.0  # for which spinning stops, before it is tried again


@contextmanager
def sharing_cores(threads: int) -> Iterator[None]:
    """For the work of the calling thread. It needs Linux, and PyTorch to have loaded OpenMP."""
    statistics = Path(f"/proc/self/task/{threading.get_native_id()}/schedstat")
    is_measured = sys.platform == "linux" and statistics.exists()
    if threads == 1 or not is_measured or not hasattr(openmp := ctypes.CDLL(None), "GOMP_parallel"):
        yield
        return
    done = threading.Event()
    with statistics.open("rb") as file:

        def waited() -> float:
            """Seconds that the thread has spent in the queue for a core."""
            return int(os.pread(file.fileno(), 100, 0).split()[1]) / 1e9

        watcher = threading.Thread(target=_watch, args=(waited, openmp, done), daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()


def dismiss_idle_threads() -> None:
    """Before other processes need the cores for a while. The next parallel loop starts them again."""
    if sys.platform == "linux" and (pause := getattr(ctypes.CDLL(None), "omp_pause_resource_all", None)):
        pause(1)  # softly, so that the count of threads is kept


def _watch(waited: Callable[[], float], openmp: Any, done: threading.Event) -> None:
    seconds = SHORTEST_SECONDS
    while not done.is_set():
        before = waited()
        if done.wait(LOOK_SECONDS) or waited() - before < CROWDED * LOOK_SECONDS:
            seconds = SHORTEST_SECONDS
            continue
        # For a set time: threads that sleep wait to be woken, which would pass for a crowd that had never left.
        leader = threading.Thread(target=_keep_spare_team, args=(openmp, done, seconds), daemon=True)
        leader.start()
        leader.join()
        seconds = min(2 * seconds, LONGEST_SECONDS)


def _keep_spare_team(openmp: Any, done: threading.Event, seconds: float) -> None:
    """A parallel region that does nothing. Its team lasts as long as the thread that began it."""
    openmp.GOMP_parallel(openmp.omp_get_thread_num, None, openmp.omp_get_num_procs() + 1, 0)
    done.wait(seconds)
