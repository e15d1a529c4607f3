import statistics

import pytest

from benchmarks.cases import cases
from benchmarks.scores import SEEDS, run

pytestmark = pytest.mark.long


@pytest.mark.parametrize("case", cases().values(), ids=lambda case: case.name)
def test_a_preset_or_recipe_reaches_its_goal_on_seeds_that_it_was_not_tuned_on(case, tmp_path):
    assert case.is_reached_by(statistics.median(run(case, seed, tmp_path).score for seed in SEEDS))
