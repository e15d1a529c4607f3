import json
from pathlib import Path

from rlrun.launch import single
from tests.helpers import world

QUICK = ["preset=none", "steps=12", "eval.episodes=0", "device=cpu"]


def results(folder):
    return {path.parent.name: json.loads(path.read_text()) for path in sorted(Path(folder).glob("*/result.json"))}


def test_a_sweep_runs_every_combination_under_names_that_say_what_varies(cli, train):
    assert cli("algo=dqn", "network.hidden=[4],[8,8]", "-m", "seed=1,2", *QUICK)[0] == 0
    (folder,) = Path("outputs").iterdir()
    runs = results(folder)
    assert folder.name.startswith("sweep_dqn_cartpole_")
    assert list(runs) == [f"dqn_cartpole_hidden-{hidden}_seed{seed}" for hidden in ("4", "8x8") for seed in (1, 2)]
    alone = train("algo=dqn", "network.hidden=[8,8]", "seed=2", *QUICK)
    assert runs["dqn_cartpole_hidden-8x8_seed2"]["weights_sha256"] == alone.weights_sha256


def test_hydras_own_sweep_settings_work(cli):
    Path("grid.yaml").write_text("algo: random\nhydra: {mode: MULTIRUN, sweeper: {params: {seed: 'range(2)'}}}")
    places = ["hydra.sweep.dir=my sweep", "hydra.sweep.subdir=job${hydra.job.num}"]
    assert cli("--config-name", "grid", "env=acrobot,CartPole-v1", *places, *QUICK)[0] == 0
    assert list(results("my sweep")) == ["job0", "job1", "job2", "job3"]
    status, printed = cli("--config-name", "grid", *places, *QUICK)
    assert status == 2 and "rlrun resume 'my sweep'" in printed


def test_a_failed_job_stops_no_other_and_only_it_is_run_again(cli):
    env = world("Counter", fault="raise", fault_at="1,99")
    status, printed = cli("-m", "algo=random", *env, *QUICK, "hydra.sweep.dir=sweep")
    before = results("sweep")
    assert status == 1 and "random_Counter_fault_at-1_seed0   FAILED: ZeroDivisionError" in printed
    assert [run["status"] for run in before.values()] == ["failed", "finished"]
    assert cli("resume", "sweep")[0] == 1
    assert [run == old for run, old in zip(results("sweep").values(), before.values(), strict=True)] == [False, True]


def test_resuming_a_sweep_starts_the_jobs_that_never_began(cli, monkeypatch):
    def start_only_the_first(config, *args):
        if config.seed > 0:
            raise KeyboardInterrupt
        return start(config, *args)

    start = single.start
    with monkeypatch.context() as patch:
        patch.setattr(single, "start", start_only_the_first)
        assert cli("-m", "algo=random", "seed=0,1,2", *QUICK, "hydra.sweep.dir=sweep")[0] == 130
    assert len(results("sweep")) == 1
    assert cli("resume", "sweep", "steps=20")[0] == 0
    assert [run["steps"] for run in results("sweep").values()] == [20, 20, 20]


def test_a_long_sweep_of_short_runs_gets_a_hint_to_compile(cli, monkeypatch):
    monkeypatch.setattr("rlrun.launch.sweep.resume", lambda *_: True)
    words = ["-m", "algo=dqn", "preset=none", "steps=3000"]
    assert "compile=true" in cli(*words, "seed=1,2,3,4")[1]
    assert "compile=true" not in cli(*words, "seed=1")[1] + cli(*words, "seed=1,2,3,4", "compile=false")[1]
