import os
import subprocess
import sys
from pathlib import Path

import pytest

from rlrun.cli.completion import FLAGS, endings
from rlrun.cli.main import COMMANDS
from rlrun.settings.run import flatten
from tests.helpers import config_of


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("rlrun re", ["recipe=", "report", "resume", "resume="]),
        ("cd x; rlrun -m algo=ppo,dd", ["algo=ppo,ddpg"]),
        ("rlrun algo=ddpg algo.no", ["algo.noise=", "algo.noise_scale="]),
        ("rlrun tune recipe=dueling_dqn_per buffer.a", ["buffer.alpha="]),
        ("rlrun eval run --v", ["--video"]),
        ("rlrun eval out", []),
    ],
)
def test_what_may_come_next(line, expected):
    assert endings(line) == expected


@pytest.mark.parametrize("choice", ["algo=dueling_dqn", "algo=td_lambda", "optimizer=adamw"])
def test_the_keys_that_are_offered_are_the_configs(choice):
    offered = {word[:-1] for word in endings(f"rlrun {choice} ") if "." in word and not word.startswith("hydra")}
    assert offered == {
        key for key in flatten(config_of(choice).describe()) if "." in key and not key.endswith(("_", ".name"))
    }


def test_the_flags_that_are_offered_are_the_commands(cli, capsys):
    assert set(FLAGS) == {"", *COMMANDS}
    for command in set(COMMANDS) - {"completion"}:
        with pytest.raises(SystemExit):
            cli(command, "--help")
        usage = capsys.readouterr().out.partition("\n\n")[0].replace("[", " ").replace("]", " ").split()
        assert {word for word in usage if word.startswith("--")} == set(FLAGS[command].split())


def test_bash_completes_after_an_equals_sign():
    script = 'eval "$(rlrun completion bash)"; COMP_LINE="rlrun env=pen"; COMP_POINT=13; _rlrun; echo "${COMPREPLY[@]}"'
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    assert subprocess.check_output(["bash", "-c", script], text=True, env=os.environ | {"PATH": path}) == "pendulum\n"
