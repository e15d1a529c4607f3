"""Stopping at once when learning has diverged."""

from __future__ import annotations

import math

from torch import Tensor

from rlrun.core.errors import RunError
from rlrun.core.protocols import Metrics
from rlrun.core.rollout import Rollout

ADVICE = "Lower optimizer.lr, or scale the observations and rewards (env.normalize_obs, env.normalize_reward)."


class LossGuard:
    """Reading a loss makes a GPU wait, so there it looks only `every` so many steps."""

    def __init__(self, every: int) -> None:
        self._every, self._next = every, 0

    def __call__(self, step: int, rollout: Rollout, metrics: Metrics) -> None:
        if step < self._next:
            return
        for tag in metrics:
            if tag.startswith("loss/"):
                self._next = step + self._every
                if not math.isfinite(loss := as_number(metrics[tag])):
                    raise RunError(f"{tag} is {loss} at step {step}: learning has diverged.\n{ADVICE}")


def as_number(metric: object) -> float:
    if isinstance(metric, Tensor):
        return float(metric.detach().float().mean().item() if metric.dim() else metric.item())
    return float(metric)  # type: ignore[arg-type]
