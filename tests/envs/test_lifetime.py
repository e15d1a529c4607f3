"""`env.lifetime`, and the bandits that RL² learns on."""

import numpy as np
import pytest

from benchmarks.families.returns import thompson_sampling
from rlrun.envs.lifetime import Lifetime
from rlrun.worlds.bandits import Bandits
from tests.worlds import Masked


def test_episodes_share_a_task_and_the_observation_shows_what_was_just_done():
    env = Lifetime(Bandits(arms=3, pulls=2), 3)
    assert not env.reset(seed=1)[0]["last"].any()
    chances = env.unwrapped.chances
    for time in range(6):
        obs, reward, terminated, truncated, _ = env.step(time % 3)
        assert obs["last"].tolist() == [*np.eye(3)[time % 3], reward, time % 2] and env.observation_space.contains(obs)
        assert (terminated, truncated) == (False, time == 5) and env.unwrapped.chances == chances
    env.reset(seed=2)
    assert env.unwrapped.chances != chances


def test_a_mask_in_the_observation_is_still_found():
    obs, info = Lifetime(Masked("obs"), 1).reset(seed=0)
    assert info["action_mask"] is obs["now"]["action_mask"]


def test_thompson_sampling_earns_what_duan_et_al_report():
    assert thompson_sampling(5, 10, 20_000) == pytest.approx(5.7, abs=0.1)
