import re
from pathlib import Path

import pytest

import rlrun
from rlrun.config import catalog
from rlrun.settings.run import flatten
from tests.helpers import ROOT, config_of

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_every_config_key_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    choices = [f"{group}={name}" for group in ("algo", "optimizer", "network") for name in catalog.options(group)]
    choices += [f"algo=dqn buffer={name}" for name in catalog.options("buffer") if name != "none"]
    keys = {key for choice in choices for key in flatten(config_of(*choice.split()).describe())}
    assert {key for key in keys if f"`{key}`" not in manual and not re.search(r"\.(name|_\w+_)$", key)} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def write_files_of(page):
    """Each code block that starts with a comment naming a file."""
    for name, text in re.findall(
        r"```\w+\n# (\S+\.(?:py|yaml))\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL
    ):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.mark.parametrize("compiled", [False, True])
def test_the_example_of_a_new_algorithm_learns_and_resumes(train, cli, compiled):
    write_files_of("extending.md")
    command = ["--config-dir=my_conf", "algo=a2c_lite", "network=normed", f"compile={compiled}", "eval.episodes=3"]
    whole, half = train(*command, "steps=12_800"), train(*command, "steps=6400")
    assert cli("resume", half.dir, "steps=12_800")[0] == 0
    assert whole.weights_sha256 in (half.dir / "result.json").read_text()
    assert whole.eval_return > 60  # random play scores 22


def test_the_example_environment_is_learned(train):
    write_files_of("environments.md")
    result = train("algo=ppo", "env=corridor.py:Corridor", "+env.kwargs.size=5", "steps=5000", "eval.episodes=1")
    assert result.eval_return == -4 and rlrun.load_policy(result.dir)(0) == 1
