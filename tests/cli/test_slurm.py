"""Sweeps through submitit: its local executor, and a stand-in for sbatch."""

import json
import os
import signal
from pathlib import Path

import pytest

from tests.helpers import ROOT, result_in, small
from tests.worlds import Counter


class Warned(Counter):
    """At its 150th step it is sent these signals, as by Slurm, but only in the job's first life."""

    def __init__(self, signals=()):
        super().__init__()
        self.signals = signals

    def step(self, action):
        if self.steps == 150 and self.signals and not Path("warned").exists():
            Path("warned").touch()
            for name in self.signals:
                os.kill(os.getpid(), getattr(signal, name))
        return super().step(action)


RUN = [*small("dqn"), "env=gym", "env.id=tests.cli.test_slurm:Warned", "steps=600", "eval.episodes=0", "compile=false"]


@pytest.mark.parametrize("signals", ["SIGUSR2", pytest.param("SIGTERM,SIGUSR2", marks=pytest.mark.long)])
def test_a_job_that_is_warned_saves_is_requeued_and_ends_as_if_unbroken(cli, train, monkeypatch, signals):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    where = ["hydra/launcher=submitit_local", "hydra.sweep.dir=sweep"]
    status, printed = cli("-m", *RUN, f"+env.kwargs.signals=[{signals}]", *where)
    output = "".join(path.read_text() for path in Path("sweep/.submitit").rglob("*.out"))
    assert status == 0 and "1 of 1 runs finished" in printed, output
    assert "Requeued job" in output and "from step 302 to 600" in output
    assert result_in("sweep/dqn_Warned_seed0")["weights_sha256"] == train(*RUN).weights_sha256


def test_slurm_is_given_an_array_with_the_launchers_settings_and_a_refusal_is_shown(cli, monkeypatch, tmp_path):
    words = ["-m", "seed=1,2", "hydra/launcher=submitit_slurm", "hydra.launcher.partition=long", "hydra.sweep.dir=s"]
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "there is no sbatch here" in cli(*words)[1] and not Path("s").exists()
    for name in ("sbatch", "srun"):
        Path(name).write_text('#!/bin/sh\n/bin/cat "$1" > script\necho "no such partition" >&2\nexit 1\n')
        Path(name).chmod(0o755)
    status, printed = cli(*words)
    assert status == 1 and "no such partition" in printed
    assert {"#SBATCH --array=0-1%2", "#SBATCH --partition=long"} <= set(Path("script").read_text().splitlines())
    assert json.loads(Path("s/sweep.json").read_text())["launcher"]["max_num_timeout"] > 0
    assert "must be 1" in cli(*words, "hydra.launcher.nodes=2")[1] and "Add -m" in cli(*words[2:])[1]
