"""Random numbers for captured functions, which take them as arguments."""

from __future__ import annotations

import numpy as np
import torch

from rlrun.capture.runtime import Runtime
from rlrun.core.mirror import Mirror
from rlrun.core.stateful import Stateful


class Noise(Stateful):
    """Drawn on the host, so the stream is the same on every device, eager or compiled."""

    def __init__(self, rng: np.random.Generator, runtime: Runtime) -> None:
        self.rng = rng
        self._runtime = runtime
        self._by_shape: dict[tuple[int, ...], Mirror] = {}

    def normal(self, *shape: int) -> torch.Tensor:
        """Standard normal values, in a tensor that the next call with this shape fills again."""
        if (mirror := self._by_shape.get(shape)) is None:
            mirror = self._by_shape[shape] = self._runtime.mirror(torch.zeros(shape))
        self.rng.standard_normal(dtype=np.float32, out=mirror.array)
        mirror.push()
        return mirror.tensor
