import os
import signal
import threading
import time
from pathlib import Path

import psutil
import pytest

import rlrun
from benchmarks.faults import outcome
from tests.helpers import children, is_running, long_unless, result_in, small, world
from tests.worlds import Counter, World


@pytest.mark.parametrize(("algo", "env"), [("dqn", world("Masked")), ("reinforce", world("Ragged", continuous=True))])
def test_a_run_is_the_same_with_its_copies_in_other_processes(train, algo, env):
    here, there = (train(*small(algo), *env, "steps=200", f"env.subprocess={apart}") for apart in (False, True))
    assert outcome(here.dir) == outcome(there.dir) and not children(os.getpid())


@pytest.mark.parametrize(
    "case", long_unless(lambda case: "Masked" in case, ["ppo Masked", "sac Ragged +env.kwargs.continuous=true"])
)
def test_a_run_is_the_same_when_its_copies_are_spread_unevenly(train, case):
    algo, name, *rest = case.split()
    command = [*small(algo), *world(name), *rest, "env.num_envs=5", "steps=400", "threads=2"]
    command += ["algo.rollout_steps=32"] * (algo == "ppo")
    here, spread = (train(*command, f"env.spread={each}") for each in (False, True))
    assert outcome(here.dir) == outcome(spread.dir) and not children(os.getpid())


def test_bad_output_is_blamed_on_the_copy_that_gave_it_and_not_on_the_first_of_its_process(train):
    class SecondElsewhere(World):
        def __init__(self):
            super().__init__()
            made.append(os.getpid())
            self.is_faulty = os.getpid() != main and made.count(os.getpid()) == 2

        def outcome(self, choice):
            return float("inf") if self.is_faulty and self.time == 2 else 1.0, self.time == 3, False

    main, made = os.getpid(), []
    with pytest.raises(rlrun.RunError, match="at step 8, in environment 3: the reward is inf"):
        train("algo=random", "env.num_envs=4", "env.spread=true", "threads=2", env=SecondElsewhere)


def test_copies_step_at_the_same_time(train, tmp_path):
    class Meeting(World):
        """No environment's step can end until all three have begun it."""

        def outcome(self, choice):
            if os.getpid() != main:
                (tmp_path / f"{self.time}_{os.getpid()}").touch()
                deadline = time.monotonic() + 20
                while len(list(tmp_path.glob(f"{self.time}_*"))) < 3:
                    assert time.monotonic() < deadline
            return 1.0, self.time == 3, False

    main = os.getpid()
    result = train("algo=random", "steps=9", "env.num_envs=3", "env.subprocess=true", env=Meeting)
    assert (result.dir / "episodes.csv").read_text().split()[1:] == ["7,3.0,3", "8,3.0,3", "9,3.0,3"]


@pytest.mark.parametrize(
    ("fault", "error", "text"),
    [
        ("raise", ZeroDivisionError, "worlds.py"),
        ("reward", rlrun.RunError, "at step 99, in environment 0: the reward is inf"),
        ("die", rlrun.RunError, "environment 0 died (Killed"),
        ("exit", rlrun.RunError, "environment 0 exited with status 0"),
    ],
)
@pytest.mark.long
def test_a_copy_that_fails_fails_the_run_and_leaves_no_process(train, fault, error, text):
    command = ["algo=random", "env.num_envs=2", "env.subprocess=true", "checkpoint.every=40", "hydra.run.dir=run"]
    with pytest.raises(error):
        train(*command, *world("Counter", fault=fault, fault_at=50))
    assert result_in("run")["status"] == "failed" and text in result_in("run")["error"] and not children(os.getpid())
    assert max(Path("run/checkpoints").iterdir()).name == "step_0000000080.pt"


def test_a_signal_to_every_process_still_saves(train):
    seen = []

    def signal_all(step, rollout, metrics):
        if step == 10:
            seen.extend(children(os.getpid()))
            for pid in (*seen, os.getpid()):
                psutil.Process(pid).send_signal(signal.SIGTERM)

    with pytest.raises(KeyboardInterrupt):
        train("algo=random", "env.subprocess=true", "hydra.run.dir=run", hooks=[signal_all])
    assert Path("run/checkpoints/step_0000000010.pt").exists() and len(seen) == 1 and not is_running(seen[0])


def test_a_function_that_cannot_be_sent_is_refused_with_the_way_round(train):
    lock = threading.Lock()
    with pytest.raises(rlrun.InputError, match=r"cannot be sent(.|\n)*env.id=file.py:Class"):
        train("algo=random", "env.subprocess=true", env=lambda: lock and Counter())
