"""Whole runs on observations with an encoder for each part."""

from functools import partial

import numpy as np
import pytest
import torch
import yaml
from torch.utils._pytree import tree_map_only

import rlrun
from rlrun.bonuses.bonus import Transitions
from rlrun.capture.eager import Eager
from rlrun.capture.runtime import Runtime
from rlrun.core.errors import InputError
from rlrun.core.state import tensors_in
from rlrun.launch.preflight import make_plan
from rlrun.networks.build import make_encoder
from rlrun.storage.tensor_files import load
from rlrun.training import devices
from rlrun.training.footprint import Footprint
from tests.capture.stand_in_gpu import DEVICE, StandInGpu
from tests.helpers import (
    NEURAL,
    applicable,
    config_of,
    is_continuous_only,
    long_unless,
    result_in,
    signal_at,
    small,
    training_of,
    weights_of,
)
from tests.networks.part_worlds import PARTS, Parity, lit, part_world

EVERYTHING = "camera_grid_room_order_sensor_switch"
QUICK_PPO = ["algo=ppo", "algo.rollout_steps=16", "algo.batch_size=32", "optimizer.lr=2e-3", "eval.episodes=30"]


def on_everything(algo, *more):
    algo, *keys = algo.split()
    env = part_world("Parity", parts=EVERYTHING, continuous=is_continuous_only(algo), length=4)
    network = [] if "network=" in " ".join(keys) else ["network=small_cnn", "network.channels=[2,2]"]
    keys += ["bonus.warm_up=16"] * ("bonus=" in " ".join(keys))
    return [*small(algo), *env, *network, "env.normalize_obs=true", *keys, *more]


@pytest.mark.parametrize(
    "parts",
    long_unless(lambda parts: parts == "grid_order", ["camera_sensor", "grid_order", "flags_room", "camera_flags"]),
)
def test_ppo_learns_what_no_part_tells_alone(train, parts):
    result = train(*QUICK_PPO, *part_world("Parity", parts=parts), "steps=2000", "eval.every=512", "stop_at_return=1")
    assert result.eval_return == 1
    policy, env = rlrun.load_policy(result.dir), Parity(parts)
    assert all(env.step(policy(env.reset(seed=seed)[0]))[1] for seed in range(12))


@pytest.mark.parametrize(
    ("parts", "line", "most"),
    [
        ("stack", "stack of images 4 × 32 × 32 × 3, as bytes: small_cnn", 64),
        ("camera_sensor", "camera  image 8 × 8 × 3, as bytes: small_cnn\n  sensor  vector 1: as it is", 32),
        ("flags", "grid 10 × 10 × 4, as bytes: grid_cnn", 24),
        ("state", "100,000 discrete values, as indices: an embedding of 32", 24),
    ],
)
def test_a_run_says_what_each_part_got_and_replays_it_compactly(cli, parts, line, most):
    words = ["algo=dqn", *part_world("Parity", parts=parts), "buffer.capacity=100000"]
    status, printed = cli(*words, "steps=4", "eval.episodes=0", "compile=false")
    assert status == 0 and line in printed
    with training_of(*words, "steps=4") as training:
        storage = training.agent.replay.buffer.storage
        assert storage.table.rows.shape[1] <= most and bool(storage.frames) == (parts != "state")


@pytest.mark.long
@pytest.mark.parametrize("parts", ["state", "stack", "flags"])
def test_dqn_learns_from_many_states_a_colour_stack_and_a_grid(train, parts):
    keys = "steps=400", "algo.learning_starts=100", "algo.batch_size=16", "eval.episodes=20"
    assert train("algo=dqn", *part_world("Parity", parts=parts), *keys).eval_return == 1


ALL = [algo for algo in applicable(NEURAL, "ordinary environments") if algo not in ("mbpo", "rl2", "td7", "crossq")]
COMBINED = ["ppo network=lstm network.unroll=4", "dqn network=gru network.unroll=4", "ppo network=impala_cnn"]
COMBINED += ["sac network=lstm network.unroll=4", "dqn network=mlp", "dqn buffer=prioritized"]
COMBINED += ["rl2 network=lstm", "ppo bonus=rnd", "dqn bonus=icm", "dqn bonus=hash_count", "ppo env.subprocess=true"]


@pytest.mark.parametrize("case", long_unless(lambda case: case == "sac", ALL + COMBINED))
def test_a_stopped_run_resumes_exactly_and_its_policy_plays(train, cli, case):
    overrides = on_everything(case, "steps=96", "compile=false")
    whole = train(*overrides)
    assert whole.updates > 0 and cli("eval", whole.dir, "--episodes=1")[0] == 0
    if case != "a3c":  # whose workers do not repeat
        with pytest.raises(KeyboardInterrupt):
            train(*overrides, "hydra.run.dir=stopped", hooks=[signal_at(50)])
        assert cli("resume", "stopped")[0] == 0
        assert result_in("stopped")["weights_sha256"] == whole.weights_sha256


@pytest.mark.parametrize(
    "case", long_unless(lambda case: case == "dqn", ["dqn", "ppo", "sac", *COMBINED[:3], "ppo bonus=rnd"])
)
def test_compiled_updates_learn_what_eager_ones_do(train, capsys, case):
    compiled, eager = (train(*on_everything(case, "steps=64", f"compile={each}")) for each in (True, False))
    assert "eager" not in capsys.readouterr().err and compiled.updates > 0
    torch.testing.assert_close(weights_of(compiled), weights_of(eager), rtol=1e-3, atol=2e-4)


@pytest.mark.filterwarnings("ignore:.*meta parameter")
@pytest.mark.parametrize("case", long_unless(lambda case: case == "dqn", ["dqn", "ppo bonus=rnd", "sac", "hindsight"]))
def test_no_device_is_mixed_and_no_captured_update_reads_back(train, monkeypatch, case):
    hindsight = [*small("dqn"), *part_world("WatchedLine"), "buffer=hindsight", "algo.n_step=1"]
    gpu, save = StandInGpu(), torch.save
    monkeypatch.setattr(devices, "choose", lambda *_: DEVICE.type)
    monkeypatch.setattr(Runtime, "capture", lambda self, function: Eager(gpu.captured(function)))
    monkeypatch.setattr(torch, "save", lambda data, to: save(tree_map_only(torch.Tensor, torch.Tensor.cpu, data), to))
    with gpu.plugged_in():
        result = train(*(hindsight if case == "hindsight" else on_everything(case)), "compile=false", "steps=48")
    assert result.device == DEVICE.type and result.updates > 0 and gpu.captured_operators > 0


@pytest.mark.long
@pytest.mark.parametrize("case", ["ppo", "sac", *COMBINED[:3]])
def test_the_policy_is_exported(train, cli, case):
    pytest.importorskip("onnxruntime")
    status, printed = cli("export", train(*on_everything(case, "steps=64")).dir)
    assert status == 0 and "obs.camera: uint8" in printed, printed


def test_hindsight_rewrites_a_goal_beside_a_camera_and_leaves_the_pixels():
    keys = "buffer=hindsight", "algo.n_step=1", "env.normalize_obs=true"
    with training_of(*small("dqn"), *part_world("WatchedLine"), *keys) as training:
        agent, observations = training.agent, training.agent.policy.spec.observations
        for step in range(8):
            agent.learn(training.collector.collect(agent.policy, agent.horizon), step)
        batch = agent.replay.buffer.sample(1, 200)
    desired, achieved = observations.numbers(batch.next_obs)[0].T
    assert torch.equal(batch.reward[0], (desired == achieved).float()) and batch.reward.mean() > 0.3
    assert torch.equal(observations.numbers(batch.obs)[0, :, 0], desired)
    columns = observations.pixels(batch.next_obs[0], observations.layout[0])[:, 0]
    assert torch.equal(columns, 255 * (torch.arange(8) == achieved[:, None]).byte())


def test_replay_holds_each_frame_of_a_nested_colour_stack_once_and_gives_it_back():
    keys = "algo.n_step=1", "algo.learning_starts=1000", "env.num_envs=1"
    with training_of(*small("dqn"), *part_world("stacked_film"), *keys) as training:
        buffer = training.agent.replay.buffer
        buffer.add(rollout := training.collector.collect(training.agent.policy, 40))
        batch = buffer.fetch(np.arange(40), 1, 40)
    np.testing.assert_array_equal(batch.obs[0], rollout.obs[:, 0])
    np.testing.assert_array_equal(batch.next_obs[0], rollout.next_obs[:, 0])
    assert buffer.storage.frames["obs"].images[0].next == 40 + 4  # one for each step, and each episode's first


def test_a_run_stored_before_the_key_was_added_carries_on_flattened(train, cli):
    overrides = [*small("dqn"), *part_world("Parity", parts="camera_room"), "env.flatten_obs=true", "compile=false"]
    whole, half = train(*overrides, "steps=64"), train(*overrides, "steps=64", "hydra.run.dir=half")
    stored = yaml.safe_load((half.dir / "config.yaml").read_text())
    del stored["env"]["flatten_obs"]
    (half.dir / "config.yaml").write_text(yaml.safe_dump(stored))
    assert set(load(half.dir / "policy.pt")["spec"]) == {"observations", "actions", "masked"}
    assert cli("resume", half.dir, "steps=80")[0] == cli("resume", whole.dir, "steps=80")[0] == 0
    assert result_in(half.dir)["weights_sha256"] == result_in(whole.dir)["weights_sha256"]
    with pytest.raises(InputError, match=r"Set env\.flatten_obs=true"):
        train(*overrides, "env.flatten_obs=auto", f"init_from={half.dir}")


def test_a_grid_of_codes_that_is_declared_as_pixels_gets_a_notice(train, capsys, monkeypatch):
    for value, is_dark in ((255, False), (9, True)):
        monkeypatch.setitem(PARTS, "camera", (PARTS["camera"][0], partial(lit, value=value)))
        train("algo=random", "steps=1", *part_world("Parity"))
        assert ("'camera' reach only" in capsys.readouterr().err) == is_dark


def test_counts_tell_neighbouring_indices_apart_and_see_a_sensor_beside_a_camera():
    with training_of(*small("dqn"), *part_world("Parity", parts="camera_room_sensor"), "bonus=hash_count") as training:
        obs = training.collector.collect(training.agent.policy, 40).obs[:, 0]
        training.bonus.measure(steps := Transitions(obs, None, obs))
        training.bonus.learn(steps)
    _, which, visits = np.unique(obs, axis=0, return_inverse=True, return_counts=True)
    assert len(visits) == 8
    np.testing.assert_allclose(training.bonus.score(steps), visits[which] ** -0.5)


def test_a_bonus_whitens_vectors_and_pictures_but_not_indices():
    keys = "bonus=rnd", "bonus.whiten_images=true", "bonus.hidden=[4]"
    with training_of(*small("dqn"), *part_world("Parity", parts="camera_room_sensor"), *keys) as training:
        obs = training.collector.collect(training.agent.policy, 40).obs[:, 0]
        training.bonus.measure(Transitions(obs, None, obs))
    sensor, room, pixel = training.bonus.whitened(torch.from_numpy(obs))[:, :3].T
    assert set(room.tolist()) == {1495, 1496}
    for values in (sensor, pixel / 255):
        assert abs(values.mean()) < 1e-3 and values.std(correction=0) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("network", ["grid_cnn", "impala_cnn"])
def test_the_memory_estimate_counts_most_of_the_weights_and_a_frame_for_each_step(network):
    config = config_of("algo=dqn", f"network={network}", *part_world("Parity", parts="stack_room"), "steps=1000")
    footprint = Footprint(config, spec := make_plan(config, []).spec)
    weights = sum(each.numel() for each in make_encoder(config.network, spec.observations).parameters())
    assert 0.75 * weights < footprint.body().weights <= weights  # it leaves out the joining layer
    assert [need.size for need in footprint.needs() if need.what == "the replay"] == [1000 * (32 * 32 * 3 + 8)]


def test_init_from_takes_every_parts_weights(train):
    first = train(*on_everything("dqn", "steps=48", "compile=false"))
    second = train(*on_everything("dqn", "steps=2", "seed=1", f"init_from={first.dir}", "compile=false"))
    first, second = (dict(tensors_in(load(each.dir / "policy.pt"))) for each in (first, second))
    assert all(torch.equal(second[name], tensor) for name, tensor in first.items() if "normalizer" not in name)


def test_what_reads_only_a_vector_flattens_or_says_why_not(train):
    with training_of("algo=dqn", "network=linear", *part_world("Parity", parts="camera_room")) as training:
        assert training.agent.policy.spec.observations.shape == (8 * 8 * 3 + 2000,)
    with pytest.raises(InputError, match=r"or set env\.flatten_obs=true"):
        train("algo=mbpo", *part_world("Parity", continuous=True))
    with pytest.raises(InputError, match="holds text"):
        train("algo=td_lambda", *part_world("Parity", parts="order_switch"))
