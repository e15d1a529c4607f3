"""Log-probabilities and entropies of action distributions.

torch.distributions checks values and builds objects on every call, which costs more than a small network does.
"""

import math

from torch import Tensor

from rlrun.ops.losses import pick

_LOG_SQRT_2PI = 0.5 * math.log(2 * math.pi)


def categorical(logits: Tensor, action: Tensor, counts: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """log π(a) and the entropy, for independent choices with `counts` options, whose logits lie side by side."""
    if action.dim() == 1:
        log_probs = logits.log_softmax(1)
        return pick(log_probs, action), -(log_probs.exp() * log_probs).sum(1)
    choices = [categorical(part, action[:, index], ()) for index, part in enumerate(logits.split(list(counts), 1))]
    log_prob, entropy = (sum(terms[1:], terms[0]) for terms in zip(*choices, strict=True))
    return log_prob, entropy


def gaussian(mean: Tensor, log_std: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
    """log π(a) and the entropy, for a Gaussian with independent dimensions."""
    log_normalizer = (log_std + _LOG_SQRT_2PI).sum(-1)
    log_prob = -0.5 * ((action - mean) / log_std.exp()).square().sum(-1) - log_normalizer
    return log_prob, (log_normalizer + 0.5 * mean.shape[-1]).expand_as(log_prob)
