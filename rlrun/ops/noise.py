"""Exploration noise."""

import math

from rlrun.core.rollout import Array


def ornstein_uhlenbeck(noise: Array, normal: Array, theta: float, sigma: float, dt: float) -> Array:
    """One Euler step of dx = −θ x dt + σ dW. `normal` is standard; a Wiener increment has deviation √dt."""
    return noise * (1 - theta * dt) + normal * (sigma * math.sqrt(dt))
