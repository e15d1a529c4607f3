"""A worker process that runs the jobs of a sweep or a search, and what it tells the process that started it."""

from __future__ import annotations

import gc
import math
import os
import signal
import sys
import threading
import traceback
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from statistics import fmean
from time import monotonic
from typing import TYPE_CHECKING, Any, NamedTuple

import gymnasium

from rlrun.core.episodes import last_returns
from rlrun.core.errors import InputError, RunError
from rlrun.core.notices import redirect
from rlrun.core.protocols import Hook, Metrics
from rlrun.core.rollout import Rollout
from rlrun.core.streams import outlive_readers
from rlrun.launch import factories, single
from rlrun.settings.run import Config
from rlrun.storage.directory import RunDirectory
from rlrun.system.imports import has_imported_others, importing_from
from rlrun.system.inheritance import close_in_forks
from rlrun.system.interpreters import tie_to_parent
from rlrun.training.plan import Watcher

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

NEWS_SECONDS = 0.25


@dataclass(frozen=True)
class Task:
    """Starts the run, or if the folder holds it, carries it on with the dotted keys in `changed` set anew."""

    folder: Path
    config: dict[str, Any]
    import_folders: list[str]
    cores: int  # what threads=auto may take
    changed: dict[str, Any] = field(default_factory=dict)
    from_python: bytes | None = None  # what `factories.packed` gave

    @property
    def load(self) -> int:
        """How many cores it keeps busy."""
        config = self.config
        threads = self.cores if config["threads"] == "auto" else config["threads"]
        workers, actors = (n if isinstance(n := config["algo"].get(key), int) else 0 for key in ("workers", "actors"))
        return (
            max(threads, config["env"]["num_envs"] if config["env"].get("subprocess") else 1) * (workers or 1) + actors
        )


class Stepped(NamedTuple):
    step: int
    recent_return: float | None


class Evaluated(NamedTuple):
    pass


class Noticed(NamedTuple):
    text: str


class Ended(NamedTuple):
    status: str  # finished, interrupted or failed
    error: str = ""  # in a line
    details: str = ""
    worker_stays: bool = False  # for another job


News = Stepped | Evaluated | Noticed | Ended


class _Reporter:
    due = math.inf

    def __init__(self, connection: Connection, cores: int) -> None:
        self.cores, self._connection, self._next = cores, connection, 0.0
        self._returns: deque[float] = deque(maxlen=20)

    def __call__(self, step: int, rollout: Rollout, metrics: Metrics) -> None:
        if rollout.episodes:
            self._returns.extend(last_returns(rollout.episodes, 20))
        if (now := monotonic()) >= self._next:
            self._next = now + NEWS_SECONDS
            _send(self._connection, Stepped(step, fmean(self._returns) if self._returns else None))

    def evaluated(self) -> None:
        _send(self._connection, Evaluated())


def work(connection: Connection, orders: Connection, variables: dict[str, str]) -> None:
    """Runs each job that is ordered, until one may have left something behind that could change the next."""
    tie_to_parent()  # so that the run is free to be resumed at once
    close_in_forks(connection)
    outlive_readers()
    tasks: SimpleQueue[Task | None] = SimpleQueue()
    threading.Thread(target=_take_orders, args=(orders, tasks), daemon=True).start()
    os.environ.clear()  # the fork server may have started with some that have since been removed
    os.environ.update(variables)
    redirect(lambda text: _send(connection, Noticed(text)))
    stays = True
    while stays and (task := tasks.get()):
        ended = execute(task, watcher=_Reporter(connection, task.cores))
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        sys.stdout.flush()
        stays = ended.status == "finished" and _ran_known_code(task)
        _send(connection, ended._replace(worker_stays=stays))
        gc.collect()  # the run's replay, before the next has one too


def execute(task: Task, hooks: Sequence[Hook] = (), watcher: Watcher | None = None) -> Ended:
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with importing_from(task.import_folders):
            factory = factories.unpacked(task.from_python) if task.from_python else None
            if RunDirectory(task.folder).holds_run:
                single.resume(task.folder, task.changed, hooks, watcher, factory)
            else:
                single.start(Config.parse(task.config), task.folder, task.import_folders, factory, hooks, watcher)
    except KeyboardInterrupt:
        return Ended("interrupted")
    except (Exception, SystemExit) as error:
        details = f"error: {error}" if isinstance(error, InputError | RunError) else traceback.format_exc()
        return Ended("failed", f"{type(error).__name__}: {error}".splitlines()[0], details)
    return Ended("finished")


def _ran_known_code(task: Task) -> bool:
    """rlrun's, Gymnasium's and ALE's keep nothing between runs. Anyone else's may, in a global or a simulator."""
    env_id = task.config["env"]["id"]
    made_by = getattr(gymnasium.registry.get(env_id), "entry_point", env_id)
    return str(made_by).startswith(("rlrun.", "gymnasium.", "ale_py.")) and not has_imported_others()


def _take_orders(orders: Connection, tasks: SimpleQueue[Task | None]) -> None:
    """A job, or a signal's number, since Windows can send another process no signal that it could handle."""
    with suppress(EOFError, OSError):
        while True:
            if isinstance(order := orders.recv(), Task):
                tasks.put(order)
            else:
                signal.raise_signal(order)
    tasks.put(None)


def _send(connection: Connection, news: News) -> None:
    with suppress(OSError):
        connection.send(news)
