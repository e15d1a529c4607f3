"""What may change when a run is resumed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rlrun.core.errors import InputError, suggest
from rlrun.settings.run import Config, flatten

MACHINE_KEYS = ("device", "threads", "compile", "precision")
_CHANGEABLE = ("steps", "stop_at_return", "resume", "rank_timeout", *MACHINE_KEYS, "eval", "checkpoint", "log")


def applied(stored: dict[str, Any], changes: Mapping[str, Any]) -> Config:
    """The stored config with dotted keys changed. Any other key may be repeated, as long as its value is the same."""
    data = Config.parse(stored).describe()
    flat = flatten(data)
    for key, value in changes.items():
        *sections, last = key.split(".")
        if (sections or [last])[0] in _CHANGEABLE:
            node = data
            for section in sections:
                node = node.setdefault(section, {})
                if not isinstance(node, dict):
                    raise InputError(f"unknown key {key}: {section} has no keys inside it.")
            node[last] = value
        elif (old := flat.get(key, flat.get(f"{key}.name"))) != value:
            what = f"{key} is {old} in this run, and cannot become {value}."
            if old is None and key not in flat:
                what = f"this run has no key {key}.{suggest(key, flat)}"
            raise InputError(
                f"{what}\nResuming may change only {', '.join(_CHANGEABLE[:-3])}, eval.*, checkpoint.* and log.*.\n"
                "For other settings, start a new run in another folder; init_from=DIR gives it this run's policy."
            )
    return Config.parse(data)


def differences(stored: dict[str, Any], config: Config) -> dict[str, Any]:
    old, new = flatten(Config.parse(stored).describe()), flatten(config.describe())
    keys = [key for key in ("algo.name", "env.name", *new, *old) if key not in ("resume", "preset", "fit_network")]
    if config.fit_network and old["fit_network"] and old["network.name"].endswith("_cnn"):  # which it chose
        keys = [key for key in keys if not key.startswith("network.")]
    return {key: new.get(key) for key in keys if old.get(key) != new.get(key)}


def identity(config: Config) -> dict[str, Any]:
    """What makes a run the one that it is."""
    described = config.describe(brief=True)
    return {key: value for key, value in described.items() if key not in (*_CHANGEABLE, "fit_network")}
