"""The dueling architecture (Wang et al. 2016)."""

from __future__ import annotations

from collections.abc import Callable

from torch import Tensor, nn

from rlrun.core.observations import Observations
from rlrun.networks.network import Network, output_layer


class Dueling(Network):
    """A body, and then two streams with a hidden layer each. `head` holds those two layers side by side."""

    def __init__(
        self,
        make_body: Callable[[tuple[int, ...]], nn.Module],
        observations: Observations,
        actions: int,
        stream_width: int,
        gain: float,
    ) -> None:
        super().__init__(make_body, observations, 2 * stream_width)
        self.value, self.advantage = output_layer(stream_width, 1, gain), output_layer(stream_width, actions, gain)

    def forward(self, obs: Tensor, extra: Tensor | None = None) -> Tensor:
        """Q(s, a) = V(s) + A(s, a) − meanₐ A(s, a) (equation 9)."""
        for_value, for_advantage = super().forward(obs, extra).relu().chunk(2, 1)
        advantage = self.advantage(for_advantage)
        return self.value(for_value) + advantage - advantage.mean(1, keepdim=True)
