"""`fit_network`: a network that suits the observation, which is known only once the environment has been made."""

from __future__ import annotations

import dataclasses

from rlrun.config import catalog
from rlrun.core.observations import has_channels_first
from rlrun.core.spec import EnvSpec
from rlrun.run.directory import RunDirectory
from rlrun.settings.component import Component
from rlrun.settings.run import Config

SMALLEST_SIDE, NATURE_SIDE = 7, 64  # below the first, an image is a board, of which convolutions leave too little


def fitted(config: Config, spec: EnvSpec) -> Config:
    shape = spec.observations.shape
    side = min(shape[1:] if has_channels_first(shape) else shape[:2]) if spec.observations.is_image else 0
    if not config.fit_network or side < SMALLEST_SIDE:
        return config
    name = "nature_cnn" if side >= NATURE_SIDE else "small_cnn"
    if config.init_from is not None and RunDirectory(config.init_from).read_config()["network"]["name"] != name:
        return config
    return dataclasses.replace(config, network=Component.parse("network", catalog.network(name)))
