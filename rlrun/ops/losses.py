"""Losses and the pieces of targets."""

from typing import Any, Literal

import torch
from torch import Tensor


def pick(values: Tensor, action: Tensor) -> Tensor:
    """values[i, action[i]] for each row i."""
    return values.gather(1, action.unsqueeze(1)).squeeze(1)


def only_legal(scores: Tensor, mask: Tensor | None) -> Tensor:
    """Scores in which no illegal action can win. Finite, since an entropy multiplies them by a probability of 0."""
    return scores if mask is None else torch.where(mask, scores, -1e30)


def regression_loss(prediction: Tensor, target: Tensor, kind: Literal["huber", "squared"]) -> Tensor:
    """The mean of e², or Huber's: e² / 2 up to |e| = 1, and |e| − 1/2 beyond. The shapes must be the same."""
    assert prediction.shape == target.shape
    # The operators themselves: torch.nn.functional broadcasts first, which takes as long as the loss does.
    operators: Any = torch._C._nn
    mean = 1
    if kind == "huber":
        return operators.huber_loss(prediction, target, mean, 1.0)
    return operators.mse_loss(prediction, target, mean)


def clipped_surrogate(ratio: Tensor, advantage: Tensor, clip: float) -> Tensor:
    """The mean of min(r Â, clip(r, 1 − ε, 1 + ε) Â), to be maximised (Schulman et al. 2017, equation 7)."""
    return torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage).mean()


def standardize(values: Tensor) -> Tensor:
    """To mean 0 and deviation 1. A single value is left alone, as it would lose its sign."""
    if values.numel() == 1:
        return values
    centred = values - values.mean()
    return centred / (centred.square().mean().sqrt() + 1e-8)
