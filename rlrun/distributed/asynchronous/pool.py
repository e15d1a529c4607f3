"""The workers, as the main process sees them."""

from __future__ import annotations

import dataclasses
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from multiprocessing.connection import wait
from typing import Any

from rlrun.core.protocols import Actor, Horizon, Metrics
from rlrun.core.rollout import Rollout
from rlrun.core.seeds import Seeds
from rlrun.distributed.asynchronous.shared import Shared
from rlrun.distributed.asynchronous.worker import Assignment, Report, work
from rlrun.system.child import Child, ChildDied
from rlrun.training.build import Training
from rlrun.training.plan import Plan


class WorkerPool:
    """Stands in the loop for both collector and agent, so that the same hooks log, evaluate and save.

    The run's own agent never learns. It is a copy of the shared state that holds still while the hooks use it.
    """

    def __init__(self, training: Training, shared: Shared, workers: list[Child], signals: Callable[[], None]) -> None:
        self.policy, self.horizon = training.agent.policy, training.agent.horizon
        self._training, self._shared, self._workers, self._signals = training, shared, workers, signals
        self._metrics: Metrics = {}
        for worker in workers:
            self._receive([worker])
        for worker in workers:
            worker.send(training.progress.step)

    def collect(self, policy: Actor, horizon: Horizon) -> Rollout:
        """The next rollout that any worker has learned from."""
        step, started = self._training.progress.step, time.perf_counter()
        worker, report = self._receive(self._workers)
        assert isinstance(report, Report)
        rollout, self._metrics = report.rollout, report.metrics
        self._shared.read()  # before the worker goes on, or the copy might hold its next update, uncounted
        worker.send(step + rollout.size)
        self._workers.remove(worker)
        self._workers.append(worker)  # to the back of the queue
        self._training.runtime.setup_s += min(report.setup_s, time.perf_counter() - started)
        rollout.episodes = [episode._replace(step=step + episode.step - report.start) for episode in rollout.episodes]
        return rollout

    def learn(self, rollout: Rollout, step: int) -> Metrics:
        self._training.agent.updates += 1
        return self._metrics

    def _receive(self, workers: list[Child]) -> tuple[Child, Any]:
        while not (ready := wait([worker.connection for worker in workers], timeout=0.1)):
            self._signals()
        worker = next(worker for worker in workers if worker.connection in ready)
        try:
            return worker, worker.receive()
        except ChildDied:
            time.sleep(0.2)  # a scheduler signals every process, and this one's turn may be about to come
            self._signals()
            raise


@contextmanager
def started(plan: Plan, training: Training, count: int, signals: Callable[[], None]) -> Iterator[WorkerPool]:
    with ExitStack() as stack:
        file = stack.enter_context(tempfile.TemporaryFile()).fileno()
        shared, workers = Shared(file, training.agent), []
        shared.write()
        for index in range(count):
            seed = worker_seed(plan.config.seed, training.progress.step, index)
            config = dataclasses.replace(plan.config, seed=seed, init_from=None).describe()
            given = Assignment(config, plan.spec.describe(), plan.make_env, vars(training.machine), file, index == 0)
            workers.append(stack.enter_context(closing(Child(f"worker {index}", work, [given], [file]))))
        for worker in workers:  # all are told to stop before any is waited for
            stack.callback(worker.connection.close)
        yield WorkerPool(training, shared, workers, signals)


def worker_seed(seed: int, step: int, index: int) -> int:
    """One that no other worker has, and that none had before the run was resumed."""
    return Seeds(seed).integer(f"workers from step {step}", index)
