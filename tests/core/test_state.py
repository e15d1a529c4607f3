import io
from collections import deque

import numpy as np
import pytest
import torch
from torch import nn

from rlrun.core.seeds import Seeds
from rlrun.core.state import StateMismatch, restore, sha256, snapshot
from rlrun.core.stateful import Stateful


class Owner(Stateful):
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.module, self.tensor = nn.Linear(2, 2), torch.full((2,), float(seed))
        self.nested = {"array": self.rng.random(3), "queue": deque([seed, 2.5], maxlen=2), "pair": (seed, None)}
        self._constant = seed


def test_declared_state_comes_back_in_place_through_a_file_with_no_pickled_code():
    saved, loaded, file = Owner(1), Owner(2), io.BytesIO()
    tensor, array = loaded.tensor, loaded.nested["array"]
    torch.save(snapshot(saved), file)
    restore(loaded, torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    assert sha256(snapshot(loaded)) == sha256(snapshot(saved)) != sha256(snapshot(Owner(2)))
    assert loaded.rng.random() == saved.rng.random()
    assert loaded.tensor is tensor and loaded.nested["array"] is array
    assert (loaded.nested["queue"], loaded.nested["queue"].maxlen) == (saved.nested["queue"], 2)
    assert (loaded.nested["pair"], loaded._constant) == ((1, None), 2)


def test_state_that_cannot_be_saved_is_named_rather_than_dropped():
    owner = Owner(1)
    owner.seen = {1, 2}
    with pytest.raises(TypeError, match=r"Owner\.seen is a set"):
        snapshot(owner)


def test_state_that_was_not_saved_is_named():
    newer = Owner(1)
    newer.added = 0
    with pytest.raises(StateMismatch, match=r"Owner\.added"):
        restore(newer, snapshot(Owner(1)))


def test_no_two_seeds_names_or_copies_share_a_stream():
    firsts = [Seeds(seed).rng(name, index).random() for seed in range(4) for name in ("a", "b") for index in range(4)]
    assert len(set(firsts)) == 32
