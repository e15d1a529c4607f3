"""Reading users' YAML files as people save them, and finding a key's line in them."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.plugins.config_source import ConfigResult
from omegaconf import DictConfig, OmegaConf

from rlrun.core.errors import InputError


class UserSource(FileConfigSource):
    """Hydra's own passes over a .yml file, and misses the `# @package` line behind a byte-order mark."""

    def is_config(self, config_path: str) -> bool:
        return self._file(config_path) is not None

    def load_config(self, config_path: str) -> ConfigResult:
        path = self._file(config_path)
        assert path is not None
        try:
            header = self._get_header_dict(read_text(path))
        except ValueError as error:
            raise InputError(f"{path}: {error}.\nThe line should read: # @package _global_") from None
        return ConfigResult(provider=self.provider, path=str(path), config=load(path), header=header)

    def _file(self, config_path: str) -> Path | None:
        return yaml_file(Path(self.path), config_path)


def yaml_file(folder: Path, name: str) -> Path | None:
    """The file of that name with either ending, whichever of them the name has."""
    stem = re.sub(r"\.ya?ml$", "", name)
    return next((path for end in (".yaml", ".yml") if (path := folder / (stem + end)).is_file()), None)


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
        return data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}, is not UTF-8.\nSave the file in that encoding.") from None


def load(path: Path) -> DictConfig:
    text = read_text(path)
    try:
        is_mapping = isinstance(yaml.compose(text, yaml.SafeLoader), yaml.MappingNode | None)
        node = OmegaConf.load(io.StringIO(text)) if is_mapping else None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        tab = "\nIndent with spaces: YAML allows no tabs." if "\\t" in str(error.problem) else ""
        began = f" ({error.context}, from line {error.context_mark.line + 1})" if error.context_mark else ""
        raise InputError(f"{path}, line {mark.line + 1 if mark else 1}: {error.problem}{began}.{tab}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(f"{path}, line {line}: {error.reason}.\nSave the file as plain text in UTF-8.") from None
    if not isinstance(node, DictConfig):
        raise InputError(
            f"{path}, line 1: it must hold keys and values, such as `seed: 1`, with a space after the colon."
        )
    return node


def load_plain(path: Path) -> Any:
    return OmegaConf.to_container(load(path))


def place_of(message: str, files: Iterable[tuple[Path, str]], overridden: Iterable[str]) -> str | None:
    """Where the key that an error is about was set. Each file comes with the section that its keys go into."""
    found = re.match(r"unknown key (.+?)\.(?: Did|\n)|(\S+) (?:must be|is a|is set|is empty)|unknown (\w+) ", message)
    key = found and (found[1] or found[2] or found[3])
    for path, section in reversed(list(files)) if key and key not in overridden else ():
        lines = dict(_lines(yaml.compose(read_text(path), yaml.SafeLoader), f"{section}." if section else ""))
        if key in lines:
            return f"{path}, line {lines[key]}"
    return None


def _lines(node: Any, prefix: str) -> Iterator[tuple[str, int]]:
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        yield f"{prefix}{key.value}", key.start_mark.line + 1
        yield from _lines(value, f"{prefix}{key.value}.")
