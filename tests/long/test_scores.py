import statistics

import pytest

from benchmarks.cases import cases
from benchmarks.scores import run

pytestmark = pytest.mark.long


CASES = [case for case in cases().values() if not case.is_atari]  # those are left to `python -m benchmarks.scores`

SHORT = {"ppo/ant": pytest.mark.xfail(reason="short, as docs/scores.md says", strict=False)}


@pytest.mark.parametrize("case", [pytest.param(case, id=case.name, marks=SHORT.get(case.name, ())) for case in CASES])
def test_a_preset_or_recipe_reaches_its_goal_on_seeds_that_it_was_not_tuned_on(case, tmp_path):
    assert case.is_reached_by(statistics.median(run(case, seed, tmp_path).score for seed in case.seeds))
