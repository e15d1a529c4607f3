"""Every random stream of a run, named, and drawn from one seed."""

import numpy as np


class Seeds:
    """Streams are keyed by name rather than by order, so adding one changes no other."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def rng(self, name: str, index: int = 0) -> np.random.Generator:
        return np.random.default_rng(self._sequence(name, index))

    def integer(self, name: str, index: int = 0) -> int:
        """A seed for someone else's generator. It has 31 bits, which is all that some simulators take."""
        return int(self._sequence(name, index).generate_state(1)[0]) >> 1

    def _sequence(self, name: str, index: int) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.seed, spawn_key=(index, *name.encode()))
