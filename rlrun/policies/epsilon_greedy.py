"""Acting on action values."""

from __future__ import annotations

import numpy as np
from torch import Tensor

from rlrun.core.protocols import Decision
from rlrun.core.rollout import Array
from rlrun.networks.dueling import Dueling
from rlrun.ops.losses import only_legal
from rlrun.policies.policy import Blueprint, Policy


class EpsilonGreedyPolicy(Policy):
    """argmaxₐ Q(s, a), or with probability ε a uniform action."""

    def __init__(self, blueprint: Blueprint, stream_width: int | None = None, output_gain: float = 1.0) -> None:
        """With a `stream_width`, Q is a dueling network."""
        super().__init__(blueprint)
        self._actions = actions = self.spec.discrete
        if stream_width is None:
            self.q = self.make_network(actions.size, gain=output_gain)
        else:
            body, observations = blueprint.network.build, self.spec.observations
            self.q = self.place(Dueling(body, observations, actions.size, stream_width, output_gain))
        self._q = self.make_forward(self.q)
        self.epsilon = 1.0

    def act(
        self, obs: Array, mask: Array | None, memory: Array | None, rng: np.random.Generator, explore: bool
    ) -> Decision:
        if explore and len(obs) == 1:  # the usual case, for which arrays of draws would cost as much as the network
            if rng.random() < self.epsilon:
                return self._actions.random(rng, 1, mask), None, None
            explore = False
        action = self._actions.best(self._q(self.normalize(obs)), mask)
        if explore and (exploring := rng.random(len(obs)) < self.epsilon).any():
            np.copyto(action, self._actions.random(rng, len(obs), mask), where=exploring)
        return action, None, None

    def value(self, obs: Tensor, mask: Tensor | None) -> Tensor:
        return only_legal(self.q(obs), mask).amax(1)

    def greedy(self, obs: Tensor, mask: Tensor | None) -> Tensor:
        return only_legal(self.q(obs), mask).argmax(1)
