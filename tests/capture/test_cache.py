import dataclasses
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from rlrun.capture.cpu import cache
from rlrun.capture.cpu.toolchain import Toolchain

SOURCE = 'extern "C" int answer() { return 42; }'


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RLRUN_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def builds(source=SOURCE, toolchain=None):
    built = []
    assert cache.load(source, toolchain or Toolchain.find(), lambda: built.append(True)).answer() == 42
    return bool(built)


def test_everything_that_changes_the_code_changes_the_key(folder, monkeypatch):
    assert [builds(), builds(), builds(SOURCE + "\n")] == [True, False, True]
    assert builds(toolchain=dataclasses.replace(Toolchain.find(), version="another"))
    monkeypatch.setattr(cache, "cpu_features", lambda: "another")
    assert builds()
    monkeypatch.setattr(torch, "__version__", "another")
    assert builds()


@pytest.mark.parametrize(
    "damage", [lambda data: data[:3000], lambda data: data[:-9] + b"x" * 9], ids=["cut", "changed"]
)
def test_a_damaged_entry_is_built_again(folder, damage):
    builds()
    (entry,) = folder.glob("*.so")
    damaged = damage(entry.read_bytes())
    entry.unlink()
    entry.write_bytes(damaged)
    assert [builds(), builds()] == [True, False]


def test_of_those_who_race_for_an_entry_only_one_builds_it(folder):
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda _: builds(), range(4))) == 1
    assert not builds()
    assert {path.suffix for path in folder.iterdir()} <= {".so", ".lock"}


def test_a_cache_that_cannot_be_written_only_costs_time(folder):
    folder.write_text("a file in the way")
    assert [builds(), builds()] == [True, True]
