import statistics

import pytest

from benchmarks.scores import SEEDS, goal, score
from rlrun.config import catalog

pytestmark = pytest.mark.long


@pytest.mark.parametrize("preset", catalog.preset_names())
def test_a_preset_reaches_its_goal_on_seeds_that_it_was_not_tuned_on(preset):
    assert statistics.median(score(preset, seed)[0] for seed in SEEDS) >= goal(preset)
