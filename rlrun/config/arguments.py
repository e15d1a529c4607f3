"""The flags of a training command, which are Hydra's own."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from rlrun.core.errors import InputError
from rlrun.settings.parse import PositiveCount, parse_value


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}.\nSee `{self.prog} --help`.")

    def add_count(self, flag: str, default: int | None, about: str) -> None:
        def count(text: str) -> int:
            try:
                return parse_value(PositiveCount, text, "it")
            except InputError as error:
                raise argparse.ArgumentTypeError(str(error).rstrip(".")) from None

        self.add_argument(flag, type=count, default=default, metavar="N", help=about)

    def add_jobs(self) -> None:
        self.add_count("--jobs", None, "runs at a time (default: as many as there are cores for)")


def parse_training(words: Sequence[str]) -> argparse.Namespace:
    """Flags may stand anywhere among the overrides."""
    parser = Parser("rlrun", add_help=False, allow_abbrev=False)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--multirun", "-m", action="store_true")
    parser.add_jobs()
    parser.add_argument("--run", "-r", action="store_true")
    parser.add_argument("--config-dir", "-cd", "--config-path", "-cp", action="append", default=[])
    parser.add_argument("--config-name", "-cn")
    parser.add_argument("--cfg", "-c", choices=["job", "hydra", "all"])
    parser.add_argument("--resolve", action="store_true")
    parser.add_argument("--package", "-p")
    kinds = ["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"]
    parser.add_argument("--info", "-i", nargs="?", const="all", choices=kinds)
    return parser.parse_intermixed_args(list(words))


def output_file(name: str | Path, flag: str) -> Path:
    """A file that a command may write, with its folder made."""
    path = Path(name).expanduser().absolute()
    if path.is_dir():
        raise InputError(f"{flag} {name} is a folder. Give the name of a file.")
    if path.is_file() and (path.suffix in (".pt", ".yaml", ".json") or path.name == "episodes.csv"):
        raise InputError(f"{flag} {name} would overwrite what may be part of a run. Give another name.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{flag} {name}: cannot make its folder: {error.strerror}.") from None
    return path
