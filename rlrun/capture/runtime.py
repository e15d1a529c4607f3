"""Where and how a run's tensor work is done."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from rlrun.capture.eager import Eager
from rlrun.core.mirror import Mirror
from rlrun.core.rollout import Array


class Runtime:
    def __init__(self, device: str = "cpu") -> None:
        self.device = torch.device(device)
        self.setup_s = 0.0

    def capture(self, function: Callable[..., Any]) -> Eager:
        return Eager(function)

    def mirror(self, initial: torch.Tensor) -> Mirror:
        return Mirror(initial, self.device)

    def tensor(self, array: Array) -> torch.Tensor:
        """A copy on the device."""
        return torch.tensor(array).to(self.device, non_blocking=True)
