"""Returns and advantages, over arrays whose first axis is time."""

import numpy as np

from rlrun.core.rollout import Array


def discounted_sums(values: Array, discounts: Array) -> Array:
    """yₜ = valuesₜ + discountsₜ · yₜ₊₁, with y = 0 after the last step.

    Each pass doubles the span that is summed, so T steps take log₂ T array operations rather than T.
    """
    sums, weights = values.astype(np.float64), discounts.astype(np.float64)
    span = 1
    while span < len(sums):
        sums[:-span] += weights[:-span] * sums[span:]
        weights[:-span] *= weights[span:]
        span *= 2
    return sums.astype(values.dtype)


def gae(
    reward: Array, value: Array, next_value: Array, terminated: Array, truncated: Array, gamma: float, lam: float
) -> Array:
    """Generalised advantage estimates (Schulman et al. 2016, equation 16).

    Âₜ = δₜ + γλ Âₜ₊₁, where δₜ = rₜ + γ V(sₜ₊₁) − V(sₜ). A terminal state is worth nothing; a truncated episode is
    bootstrapped from its last state. The sum stops at either.
    """
    td_error = reward + gamma * next_value * ~terminated - value
    return discounted_sums(td_error, gamma * lam * ~(terminated | truncated))


def explained_variance(prediction: Array, target: Array) -> float:
    """1 − Var[target − prediction] / Var[target]: 1 is perfect, 0 is no better than a constant."""
    variance = float(target.var())
    return 1 - float((target - prediction).var()) / variance if variance > 0 else 0.0
