"""Which network an image gets, and that features combine on it."""

import json
import shutil
from functools import partial

import pytest
import yaml

import rlrun
from rlrun.launch.preflight import make_plan
from rlrun.run import checkpoints
from rlrun.run.directory import RunDirectory
from rlrun.run.lifecycle import built
from rlrun.settings.run import Config
from tests.helpers import ROOT, config_of, long_unless, small
from tests.worlds import Picture


def network_of(folder):
    return yaml.safe_load((folder / "config.yaml").read_text())["network"]["name"]


@pytest.mark.parametrize(
    ("shape", "more", "network"),
    [
        ((64, 64, 3), [], "nature_cnn"),
        ((3, 7, 7), [], "small_cnn"),
        ((3, 3), [], "mlp"),
        ((7, 7), ["network.hidden=[4]"], "mlp"),
    ],
)
def test_by_default_the_network_suits_the_image_and_the_same_command_resumes(shape, more, network):
    command = ["algo=dqn", "resume=auto", "eval.episodes=0", "buffer.capacity=10", "log.console=false", *more]
    first, second = (rlrun.train([*command, f"steps={steps}"], env=partial(Picture, shape)) for steps in (2, 4))
    assert first.dir == second.dir and second.steps == 4 and network_of(second.dir) == network


def test_a_preset_chooses_its_network_and_its_stop_unless_the_user_does():
    tuned = config_of("algo=dueling_dqn", "env=pong")
    assert tuned.network.name == "small_cnn" and tuned.network.settings.channels == (16, 32) and tuned.stop_at_return
    own = config_of("algo=dueling_dqn", "env=pong", "network=nature_cnn", "eval.episodes=0")
    assert own.network == config_of("algo=dqn", "env=pong").network and own.stop_at_return is None
    with pytest.raises(rlrun.InputError, match="stop_at_return needs evaluations"):
        config_of("algo=dueling_dqn", "env=pong", "eval.episodes=0", "stop_at_return=3")


CASES = [("rainbow", "small_cnn", (7, 7, 3)), ("ppo", "lstm", (2, 9, 9)), ("sac", "nature_cnn", (8, 8))]


@pytest.mark.parametrize(("algo", "network", "shape"), long_unless(lambda algo, *_: algo == "rainbow", CASES))
def test_a_small_image_is_learned_in_any_layout(train, algo, network, shape):
    make = partial(Picture, shape)
    steps = "steps=1500" if algo == "ppo" else "steps=300"
    result = train(*small(algo), f"network={network}", steps, "optimizer.lr=3e-3", "eval.episodes=10", env=make)
    assert result.eval_return == 1


def test_a_replay_of_images_in_format_2_comes_back_whole():
    directory = RunDirectory(shutil.copytree(ROOT / "tests/stored/format-2/dqn_image", "run"))
    expected = json.loads((directory.path / "expected.json").read_text())["replay"]
    plan = make_plan(Config.parse(directory.read_config()), [])
    with built(plan, checkpoints.load_latest(directory.checkpoints)) as training:
        batch = training.agent.replay.buffer.fetch(list(range(len(expected[0]))), 1, len(expected[0]))
    assert [field[0].tolist() for field in batch[:5]] == expected
