"""Where the processes of a sweep come from: a server that imports PyTorch once, and forks a copy of itself for each.

A process for each job keeps a crash or a leak to that job. The server has run no user's code, so forking it is safe.
"""

from __future__ import annotations

import multiprocessing
from typing import Any

_CAN_FORK = "forkserver" in multiprocessing.get_all_start_methods()
CONTEXT: Any = multiprocessing.get_context("forkserver" if _CAN_FORK else "spawn")


def warm_up() -> None:
    """Start the server, which then imports while this process checks the jobs."""
    if _CAN_FORK:
        from multiprocessing import forkserver

        CONTEXT.set_forkserver_preload(["rlrun.launch.preloaded"])
        forkserver.ensure_running()
