import re

import pytest

from rlrun.config import catalog
from rlrun.settings.run import flatten
from tests.helpers import ROOT, config_of

PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_every_config_key_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    choices = [
        f"{group}={name}" for group in ("algo", "optimizer", "network", "bonus") for name in catalog.options(group)
    ]
    choices += [f"algo=dqn preset=none buffer={name}" for name in catalog.options("buffer") if name != "none"]
    keys = {key for choice in choices for key in flatten(config_of(*choice.split()).describe())}
    assert {key for key in keys if f"`{key}`" not in manual and not re.search(r"\.(name|_\w+_)$", key)} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
