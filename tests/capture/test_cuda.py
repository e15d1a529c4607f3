"""Whole runs on a GPU. Without one they are skipped."""

import pytest
import torch

from rlrun.capture.runtime import Runtime
from tests.helpers import NEURAL, SYNCHRONOUS, classic, result_in, signal_at, small, weights_of

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

CASES = [f"{algo} {classic(algo)}" for algo in NEURAL if algo in SYNCHRONOUS]
CASES += ["ppo env=pendulum", "trpo env=pendulum", "sac env=pendulum", "ppo network=lstm network.unroll=4"]
CASES += ["rainbow network=gru network.unroll=4"]
CASES += ["dqn env=bit_flip buffer=hindsight algo.n_step=1", "ddpg env=pendulum buffer=prioritized"]
CASES += [f"{algo} bonus={bonus}" for algo, bonus in [("ppo", "rnd"), ("dqn", "icm")]]
CASES += ["ppo bonus=pixelcnn", "dqn bonus=vime bonus.train_every=64", "dqn bonus=ex2 bonus.train_every=200"]
CASES += ["td3 env=pendulum network=lstm network.unroll=4"]
CASES += ["sac env=gym env.id=tests.agents.test_pixels:Static +env.kwargs.space=nested algo.random_shift=1"]
CASES += ["ppo env=pendulum env.backend=tensor", "ppo env=cartpole env.backend=tensor network=gru network.unroll=4"]


def overrides_of(case):
    algo, *rest = case.split()
    rest += ["bonus.warm_up=16"] * ("bonus" in case)
    return [
        *small(algo),
        "env.backend=gymnasium",
        *rest,
        "device=cuda",
        "steps=256",
        "eval.episodes=1",
        "eval.max_steps=20",
    ]


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_a_stopped_run_resumes_to_the_same_weights_and_its_policy_loads(train, cli, case, compiled):
    overrides = [*overrides_of(case), f"compile={compiled}"]
    whole = train(*overrides)
    with pytest.raises(KeyboardInterrupt):
        train(*overrides, "hydra.run.dir=stopped", hooks=[signal_at(100)])
    assert cli("resume", "stopped")[0] == 0
    assert whole.device == "cuda" and whole.updates > 0
    assert result_in("stopped")["weights_sha256"] == whole.weights_sha256
    assert cli("eval", whole.dir, "--episodes=1")[0] == 0


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("case", ["ppo algo.shared_trunk=true", "rainbow", "pqn", "dqn"])
def test_an_atari_run_moves_from_the_gpu_to_a_cpu(train, cli, case, precision):
    result = train(*overrides_of(case), "env=pong", "network=small_cnn", "compile=true", f"precision={precision}")
    assert cli("resume", result.dir, "steps=320", "device=cpu", "precision=fp32", "compile=false")[0] == 0
    assert result_in(result.dir)["updates"] > result.updates > 0


def test_a_reinforce_run_on_sparse_pixels_learns_on_the_gpu(train):
    short = "env.num_envs=2", "steps=1", "stop_at_return=null"
    assert train("recipe=pong_pixels", *short, "device=cuda", "threads=1").updates == 1


@pytest.mark.parametrize("case", CASES)
def test_graphs_learn_what_eager_kernels_do(train, capsys, case):
    graphed, eager = (train(*overrides_of(case), "steps=96", f"compile={each}") for each in (True, False))
    assert "eager" not in capsys.readouterr().err
    torch.testing.assert_close(weights_of(graphed), weights_of(eager), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("case", ["ppo", "dqn", "rainbow"])
def test_convolutions_repeat_exactly(train, case):
    overrides = [*overrides_of(case), "env=pong", "network=nature_cnn", "algo.batch_size=32", "steps=128"]
    assert train(*overrides).weights_sha256 == train(*overrides).weights_sha256


def test_fp32_is_not_tf32_even_if_the_process_had_allowed_it(train, request):
    torch.backends.cuda.matmul.allow_tf32 = True
    request.addfinalizer(lambda: setattr(torch.backends.cuda.matmul, "allow_tf32", False))
    fine, unit, products = torch.full((256, 256), 1 + 2**-20, device="cuda"), torch.eye(256, device="cuda"), []
    train(*overrides_of("dqn env=cartpole"), hooks=[lambda *_: products.append(fine @ unit)])
    assert torch.equal(products[-1], fine) and not torch.equal(fine @ unit, fine)


def _waits(x):
    torch.cuda.synchronize()
    return x + 1


@pytest.mark.parametrize("function", [_waits, lambda x: x + torch.ones(2).to(x.device)])
def test_what_cannot_be_captured_runs_eagerly_and_leaves_the_gpu_usable(capsys, function):
    runtime, stream, x = Runtime("cuda"), torch.cuda.current_stream(), torch.ones(2, device="cuda")
    runtime.start_compiling(1, insist=False)
    assert runtime.capture(function)(x).tolist() == [2, 2]
    assert "eagerly" in capsys.readouterr().err and torch.cuda.current_stream() == stream
    assert torch.rand(2, device="cuda").isfinite().all()
    assert runtime.capture(lambda x: 3 * x)(x).tolist() == [3, 3] and not capsys.readouterr().err
