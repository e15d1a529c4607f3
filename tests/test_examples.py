import re
import shutil

import pytest

from tests.helpers import ROOT, result_in

COMMANDS = dict(re.findall(r"\| (.*?) \|.*`rlrun (.*)`", (ROOT / "examples/README.md").read_text()))
# The corridors' best returns are -4, about -5 and -1. Random play scores 22 on CartPole.
LEAST = {"an environment": -4, "a wrapper": -7, "a slow environment, in subprocesses": -4, "state across episodes": -1}
LEAST["a board game"] = -0.4  # against a perfect player, the first to move can win, and the second cannot


@pytest.fixture(autouse=True)
def in_examples(in_empty_folder):
    shutil.copytree(ROOT / "examples", ".", dirs_exist_ok=True)


@pytest.mark.parametrize("name", COMMANDS)
def test_an_example_learns_as_written_and_gives_no_notice(cli, name):
    status, printed = cli(*COMMANDS[name].split(), "hydra.run.dir=run")
    assert status == 0 and "note:" not in printed
    assert result_in("run")["eval_return"] >= LEAST.get(name, 60)


def test_a_users_own_algorithm_and_network_compile_and_resume(train, cli):
    command = [*COMMANDS["an algorithm"].split(), "compile=true"]
    whole, half = train(*command, "steps=1280"), train(*command, "steps=640")
    assert cli("resume", half.dir, "steps=1280")[0] == 0
    assert result_in(half.dir)["weights_sha256"] == whole.weights_sha256
