"""Acting by drawing from a learned distribution."""

from __future__ import annotations

import math

import numpy as np
import torch
from torch import Tensor, nn

from rlrun.core.actions import DiscreteActions
from rlrun.core.protocols import Decision
from rlrun.core.rollout import Array
from rlrun.ops.distributions import categorical, gaussian
from rlrun.ops.losses import only_legal
from rlrun.policies.policy import Blueprint, Policy


class StochasticPolicy(Policy):
    """π(a | s) and V(s): a softmax over discrete actions, or a Gaussian whose deviation is the same in every state.

    A Gaussian draw is clipped to the bounds only on its way to the environment, so its probability stays right.
    """

    def __init__(self, blueprint: Blueprint, initial_std: float) -> None:
        super().__init__(blueprint)
        actions = self.spec.actions
        self.actor = self.make_network(actions.size, gain=0.01)
        self.critic = self.make_network(1)
        self._actor = self.make_forward(self.actor)
        self._discrete = actions if isinstance(actions, DiscreteActions) else None
        if self._discrete is None:
            log_std = torch.full((actions.size,), math.log(initial_std), device=blueprint.runtime.device)
            self.log_std = nn.Parameter(log_std)

    @property
    def learned(self) -> list[nn.Module | Tensor]:
        return [self.actor, self.critic] if self._discrete else [self.actor, self.critic, self.log_std]

    def act(
        self, obs: Array, mask: Array | None, memory: Array | None, rng: np.random.Generator, explore: bool
    ) -> Decision:
        output = self._actor(self.normalize(obs))
        if self._discrete is not None:
            # The largest of the logits plus Gumbel noise is a draw from their softmax.
            return self._discrete.best(output + rng.gumbel(size=output.shape) if explore else output, mask), None, None
        if explore:
            std = np.exp(self.log_std.numpy(force=True))
            return output + std * rng.standard_normal(output.shape, np.float32), None, None
        return output.copy(), None, None

    def judge(self, obs: Tensor, action: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
        """log π(a | s) and the entropy of π(· | s), for normalised observations."""
        if self._discrete is not None:
            return categorical(only_legal(self.actor(obs), mask), action, self._discrete.counts)
        return gaussian(self.actor(obs), self.log_std, action)

    def value(self, obs: Tensor, mask: Tensor | None = None) -> Tensor:
        return self.critic(obs).squeeze(1)
