"""What a GPU learns from: tensor environments, simulators on it, observations in parts and datasets."""

import pytest
import torch

from rlrun.capture.cuda import CudaProgram
from rlrun.envs.vector import on_device
from tests.data import test_offline_runs as offline
from tests.data.logs import SMALL, on_dice
from tests.envs import test_simulators_on_device as simulators
from tests.envs.simulators import KINDS, simulator
from tests.helpers import result_in, signal_at, training_of, weights_of
from tests.training import test_compiled_collector as collection
from tests.training.test_observation_parts import on_everything

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

GRAPHS = "device=cuda", "compile=true"


def on_simulator(case, *more):
    algo, name, kind, *rest = case.split("/")
    on_gpu = simulator(name, 5, device="cuda:0", **KINDS[kind])
    words = [word for word in simulators.command(algo, name, kind, *rest) if "env.kwargs" not in word]
    return [*words, *on_gpu, *GRAPHS, *more]


def assert_resumes_exactly(train, overrides, step):
    whole = train(*overrides)
    with pytest.raises(KeyboardInterrupt):
        train(*overrides, "hydra.run.dir=stopped", hooks=[signal_at(step)])
    train(*overrides, "hydra.run.dir=stopped", "resume=auto")
    assert whole.updates > 0 and result_in("stopped")["weights_sha256"] == whole.weights_sha256
    return whole


@pytest.mark.parametrize("case", collection.CASES)
def test_a_collection_is_a_graph_that_agrees_with_eager_steps_on_the_cpu(case, capsys):
    overrides = collection.overrides_of(*collection.CASES[case])
    with training_of(*overrides) as eager, training_of(*overrides, *GRAPHS) as graphed:
        collection.collect_side_by_side(eager, graphed)
        (version,) = graphed.versions.live.values()
        assert isinstance(version.program, CudaProgram), capsys.readouterr().err


@pytest.mark.parametrize("case", ["gaussian", "recurrent", "greedy", "squashed", "goals"])
def test_a_run_on_a_tensor_environment_resumes_exactly(train, case):
    assert_resumes_exactly(train, [*collection.overrides_of(*collection.CASES[case]), *GRAPHS, "steps=192"], 100)


@pytest.mark.parametrize("case", simulators.CASES)
def test_observations_that_stay_teach_what_those_by_way_of_the_host_do(train, monkeypatch, capsys, case):
    stayed = train(*on_simulator(case))
    monkeypatch.setattr(on_device, "is_on", lambda *_: False)
    torch.testing.assert_close(weights_of(stayed), weights_of(train(*on_simulator(case))), rtol=1e-3, atol=1e-4)
    assert "eager" not in capsys.readouterr().err


@pytest.mark.parametrize(("algo", "step"), [("ppo", 20), ("dqn", 110)])
def test_a_run_on_a_simulator_resumes_exactly(train, algo, step):
    assert_resumes_exactly(train, on_simulator(f"{algo}/SavedWalk/next", "eval.episodes=2", "eval.every=20"), step)


@pytest.mark.parametrize("case", ["dqn", "sac", "ppo bonus=rnd"])
def test_a_run_on_observations_in_parts_resumes_exactly_and_is_exported(train, cli, capsys, case):
    result = assert_resumes_exactly(train, on_everything(case, "steps=96", *GRAPHS), 50)
    assert "eager" not in capsys.readouterr().err and cli("export", result.dir)[0] == 0


@pytest.mark.parametrize(("algo", "actions", "observations"), [*offline.CASES, *offline.WITH_PARTS])
def test_a_dataset_teaches_what_it_does_on_the_cpu_and_the_run_resumes(train, capsys, algo, actions, observations):
    overrides = [f"algo={algo}", *SMALL, *on_dice(actions, observations), "steps=12"]
    result = assert_resumes_exactly(train, [*overrides, *GRAPHS], 5)
    assert "eager" not in capsys.readouterr().err
    torch.testing.assert_close(weights_of(result), weights_of(train(*overrides)), rtol=1e-3, atol=1e-4)
