"""A3C's worker processes."""

import csv
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

import rlrun
from rlrun.core.state import tensors_in
from rlrun.distributed.asynchronous.shared import Shared
from tests.helpers import children, is_running, long_unless, result_in, scalars, signal_at, small, world
from tests.worlds import MatchSign

A3C = [*small("a3c"), "algo.workers=2", "compile=false"]


@pytest.mark.long
def test_workers_learn_together_through_one_adam_into_one_run(train, cli):
    class Signed(MatchSign):
        def step(self, action):
            return *super().step(action)[:4], {"pid": os.getpid()}

    pids = set()

    def note(step, rollout, metrics):
        pids.update(episode.info["pid"] for episode in rollout.episodes)

    command = [*A3C, "steps=8000", "optimizer.lr=3e-3", "hydra.run.dir=run", "resume=auto"]
    with pytest.raises(KeyboardInterrupt):
        train(*command, env=Signed, hooks=[note, signal_at(4000)])
    assert len(pids) == 2 and os.getpid() not in pids and not children(os.getpid())
    result = train(*command, env=Signed, hooks=[note])
    assert len(pids) == 4 and not children(os.getpid())

    policy = rlrun.load_policy(result.dir)
    assert (policy([-1]), policy([1])) == (0, 1) and policy.value([1]) == pytest.approx(1, abs=0.15)
    agent = torch.load(max(Path("run/checkpoints").iterdir()))["state"]["agent"]
    # The other worker may have made one more update than had been reported when the run stopped, on both occasions.
    assert result.updates == 250 <= agent["optimizer"]["rule"]["count"] <= 252
    assert (
        agent["policy"]["obs_normalizer"]["moments"]["count"]["__array__"] == 32 * agent["optimizer"]["rule"]["count"]
    )
    with Path("run/episodes.csv").open() as file:
        assert [int(row["step"]) for row in csv.DictReader(file)] == list(range(1, 8001))
    steps = [step for step, _ in scalars("run", "loss/policy")]
    assert steps == sorted(set(steps)) and steps[-1] == 8000 and not list(Path("run").glob("*/events*"))


def test_a_lone_worker_takes_the_steps_that_a2c_would(train, monkeypatch):
    """Given the run's own seed. However slow the main process is, it sees no update before it has counted it."""
    monkeypatch.setattr("rlrun.distributed.asynchronous.pool.worker_seed", lambda seed, step, index: seed)
    read = Shared.read
    monkeypatch.setattr(Shared, "read", lambda shared: (time.sleep(0.05), read(shared)))
    shared = ["algo.rollout_steps=episode", "steps=300", "optimizer.final_lr_fraction=0.1", "compile=false"]
    alone, worked = (train(*small(algo), *shared) for algo in ("a2c", "a3c"))
    assert worked.weights_sha256 == alone.weights_sha256 and worked.updates == alone.updates > 3
    assert (worked.dir / "episodes.csv").read_text() == (alone.dir / "episodes.csv").read_text()


@pytest.mark.long
def test_an_exception_in_a_worker_fails_the_run_with_its_traceback(train):
    with pytest.raises(ZeroDivisionError, match="the simulator broke"):
        train(*A3C, *world("Counter", fault="raise", fault_at=50), "hydra.run.dir=run")
    assert result_in("run")["status"] == "failed" and "worlds.py" in result_in("run")["error"]
    assert not children(os.getpid())


@pytest.mark.parametrize(
    ("whom", "number", "status"),
    long_unless(
        lambda whom, *_: whom in ("group", "worker"),
        [
            ("group", signal.SIGINT, 130),
            ("all", signal.SIGTERM, 143),
            ("worker", signal.SIGKILL, 1),
            ("main", signal.SIGKILL, -9),
        ],
    ),
)
@pytest.mark.long
def test_however_a_run_is_stopped_no_process_is_left(whom, number, status):
    words = [
        sys.executable,
        "-m",
        "rlrun",
        *A3C,
        "steps=1e9",
        "eval.episodes=0",
        "checkpoint.every=64",
        "hydra.run.dir=run",
    ]
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(words, **options) as process:
        while not Path("run/policy.pt").exists() and process.poll() is None:
            time.sleep(0.01)
        workers = children(process.pid)
        targets = {
            "group": [-process.pid],
            "all": [*workers, process.pid],
            "worker": workers[:1],
            "main": [process.pid],
        }
        for pid in targets[whom]:
            os.kill(pid, number)
        printed = process.communicate(timeout=60)[1]  # which also waits for the workers, who hold the same pipe
    assert (
        process.returncode == status
        and "Traceback" not in printed
        and ("died (Killed" in printed) == (whom == "worker")
    )
    deadline = time.monotonic() + 10
    while any(map(is_running, workers)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert len(workers) == 2 and not any(map(is_running, workers))
    if whom != "main":
        assert max(Path("run/checkpoints").iterdir()).name == f"step_{result_in('run')['steps']:010d}.pt"


@pytest.mark.long
def test_a_buffer_that_a_workers_network_assigns_reaches_the_runs_policy(train):
    Path("conf/network").mkdir(parents=True)
    Path("conf/network/own.yaml").write_text("_target_: tests.capture.own_code.AssignsItsBuffer")
    shared = (each for each in small("a3c") if not each.startswith("network."))
    result = train("--config-dir=conf", "network=own", *shared, "steps=100", "compile=false")
    state = tensors_in(torch.load(result.dir / "policy.pt")["state"])
    means = [tensor for name, tensor in state if name.endswith("mean") and "normalizer" not in name]
    assert means and all(mean.any() for mean in means)
