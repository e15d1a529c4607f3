"""`fit_network`: a network that suits the observation, which is known only once the environment has been made."""

from __future__ import annotations

import dataclasses

from rlrun.config import catalog
from rlrun.core.observations import SMALLEST_SIDE
from rlrun.core.spec import EnvSpec
from rlrun.run.directory import RunDirectory
from rlrun.settings.component import Component
from rlrun.settings.run import Config

NATURE_SIDE = 64


def fitted(config: Config, spec: EnvSpec) -> Config:
    side = spec.observations.shorter_side
    if not config.fit_network or side < SMALLEST_SIDE:
        return config
    name = "nature_cnn" if side >= NATURE_SIDE else "small_cnn"
    if config.init_from is not None and RunDirectory(config.init_from).read_config()["network"]["name"] != name:
        return config
    return dataclasses.replace(config, network=Component.parse("network", catalog.network(name)))
