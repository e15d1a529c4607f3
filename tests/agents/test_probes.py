"""Every algorithm, with its default settings, on problems whose answers are known."""

import numpy as np
import pytest

import rlrun
from tests.helpers import LEARNERS, is_continuous_only, takes, world
from tests.worlds import OffCentre

STEPS = {"ddpg": 4000, "dqn": 10_000, "ppo": 30_000}


@pytest.fixture
def learned(train):
    def run(algo, env, *overrides):
        return rlrun.load_policy(train(f"algo={algo}", f"steps={STEPS[algo]}", "compile=true", *env, *overrides).dir)

    return run


def two_choices(name, algo):
    return world(name, continuous=is_continuous_only(algo))


@pytest.mark.parametrize("algo", LEARNERS)
def test_values_are_discounted_and_stop_at_a_terminal_state(learned, algo):
    policy = learned(algo, two_choices("TwoSteps", algo), "algo.gamma=0.7")
    assert [policy.value([time]) for time in (0, 1)] == pytest.approx([0.7, 1], abs=0.06)


@pytest.mark.parametrize("algo", LEARNERS)
def test_the_action_depends_on_the_observation(learned, algo):
    policy = learned(algo, two_choices("MatchSign", algo))
    assert [np.ravel(policy([sign]))[0] > 0 for sign in (-1, 1)] == [False, True]


@pytest.mark.parametrize("algo", LEARNERS)
def test_a_truncation_is_bootstrapped_and_a_termination_is_not(learned, algo):
    # Staying is worth 10 only to a policy that already stays, so DDPG has to keep trying both.
    wide_noise = ["algo.noise_scale=1", "algo.tau=0.05"] if algo == "ddpg" else []
    policy = learned(algo, two_choices("StayOrQuit", algo), "algo.gamma=0.9", *wide_noise)
    assert np.ravel(policy([0]))[0] > 0
    assert policy.value([0]) == pytest.approx(10, abs=1.5)


@pytest.mark.parametrize("algo", sorted(set(takes("continuous")) & set(LEARNERS)))
def test_an_optimum_off_centre_is_found(learned, algo):
    error = learned(algo, world("OffCentre"))([0]) - OffCentre.best
    assert np.abs(error / [1, 8]).max() < 0.07
