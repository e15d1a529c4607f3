"""What PPO and TRPO share: turning a rollout into samples with advantages, and those into minibatches."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rlrun.core.rollout import Array, Rollout
from rlrun.networks.recurrent import Past
from rlrun.ops.returns import explained_variance, gae
from rlrun.parts import Parts
from rlrun.policies.normalizers import Statistics
from rlrun.policies.recurrent import one_step
from rlrun.policies.stochastic import StochasticPolicy


class Samples(NamedTuple):
    obs: Tensor
    action: Tensor
    mask: Tensor | None
    old_log_prob: Tensor
    advantage: Tensor
    value_target: Tensor
    past: Past | None = None


class Preparer:
    """π_old and the advantages, each from one pass over the whole rollout rather than a pass at every step."""

    def __init__(
        self, parts: Parts, policy: StochasticPolicy, statistics: Statistics, gamma: float, lam: float
    ) -> None:
        self._parts, self._policy, self._statistics, self._gamma, self._lam = parts, policy, statistics, gamma, lam
        self._log_prob, self._value = parts.capture(self.log_prob), parts.capture(self.value)

    def __call__(self, rollout: Rollout) -> tuple[Samples, float]:
        """The samples, with time changing slowest, and the share of the targets' variance that V explains."""

        def flat(array: Array | None) -> Any:
            return None if array is None else self._parts.view(array.reshape(rollout.size, *array.shape[2:]))

        policy, extras = self._policy, rollout.extras
        obs, action, mask, memory = map(flat, (rollout.obs, rollout.action, rollout.mask, extras.get("memory")))
        # Before the statistics move: this is the policy that acted.
        old_log_prob = self._log_prob(None if "output" in extras else obs, flat(extras.get("output")), action, mask)
        self._statistics.update(rollout)
        if policy.critic is None:
            value = extras["output"][..., -1]
            next_value = self._following(rollout, value)
        else:
            value = self._values(obs, memory).reshape(rollout.reward.shape)
            next_value = self._values(flat(rollout.next_obs), flat(extras.get("after"))).reshape(value.shape)
        reward, ends = policy.normalize_reward(rollout.reward), (rollout.terminated, rollout.truncated)
        advantage = gae(reward, value, next_value, *ends, self._gamma, self._lam).astype("float32")
        past = None if memory is None else Past(memory, flat(rollout.ended))
        samples = Samples(obs, action, mask, old_log_prob, flat(advantage), flat(advantage + value), past)
        return samples, explained_variance(value, advantage + value)

    @torch.no_grad()
    def log_prob(self, obs: Tensor, output: Tensor | None, action: Tensor, mask: Tensor | None) -> Tensor:
        policy = self._policy
        output = policy.actor_output(policy.normalize(obs), None) if output is None else output
        return policy.judge_output(output, action, mask)[0]

    @torch.no_grad()
    def value(self, obs: Tensor, memory: Tensor | None) -> Tensor:
        return self._policy.value(self._policy.normalize(obs), None, one_step(memory))

    def _values(self, obs: Tensor, memory: Tensor | None) -> Array:
        return self._value(obs, memory).numpy(force=True).copy()

    def _following(self, rollout: Rollout, value: Array) -> Array:
        """V(sₜ₊₁) is the next step's V(sₜ), except at the rollout's end and where a time limit cut in."""
        next_value, after, view = np.roll(value, -1, 0), rollout.extras.get("after"), self._parts.view
        for time in {*rollout.truncated.any(1).nonzero()[0].tolist(), len(value) - 1}:
            next_value[time] = self._values(view(rollout.next_obs[time]), None if after is None else view(after[time]))
        return next_value


def minibatches(
    parts: Parts, samples: Samples, rng: np.random.Generator, batch_size: int, rooms: dict[Any, Tensor]
) -> Samples:
    """One epoch's, stacked. They keep one shape, so each epoch leaves out a different remainder, if there is one.

    With memory, each is a few whole sequences. `rooms` keeps the tensors, which the next call fills again.
    """
    total, copies = len(samples.action), parts.copies
    longest = min(parts.unroll or 1, batch_size)
    span = max(length for length in range(1, longest + 1) if total // copies % length == 0)
    width = min(batch_size, total) // span
    count = total // span // width
    chunk, copy = np.divmod(rng.permutation(total // span)[: count * width].reshape(count, 1, width), copies)
    rows = (chunk * span + np.arange(span)[:, None]) * copies + copy  # [count, span, width]

    def taken(name: str, values: Tensor, which: Array) -> Tensor:
        shape = (*which.shape, *values.shape[1:])
        if (name, shape) not in rooms:
            rooms[name, shape] = values.new_empty(shape)
        room = rooms[name, shape]
        torch.index_select(values, 0, parts.view(which.ravel()), out=room.view(-1, *values.shape[1:]))
        return room

    steps = rows.reshape(count, -1)
    fields = {name: x if x is None else taken(name, x, steps) for name, x in samples._asdict().items() if name != "past"}
    if (past := samples.past) is not None:
        past = Past(taken("memory", past.memory, rows[:, 0]), taken("ended", past.ended, rows))
    return Samples(**fields, past=past)
