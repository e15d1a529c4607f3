"""The option-critic against the paper's theorems."""

import copy

import numpy as np
import pytest
import torch

from benchmarks.families.behaviours import fewest_steps
from rlrun.agents.steps import Steps
from rlrun.optim.target import trainable
from rlrun.worlds import four_rooms
from tests.agents.by_hand import PLAIN_SGD, assert_alike, descend, shake
from tests.helpers import training_of

PLAIN = "algo=option_critic", "env.normalize_obs=false", "env.normalize_reward=false", "algo.options=3"


def test_one_step_follows_the_three_gradients():
    options = "algo.lam=0", "algo.gamma=0.9", "algo.switch_cost=0.2", "algo.entropy_weight=0"
    with training_of(*PLAIN, *PLAIN_SGD, *options) as run:
        policy, rows = run.agent.policy, torch.arange(6)
        actor, critic = (shake(each) or copy.deepcopy(each) for each in (policy.actor, policy.critic))
        (obs, next_obs), reward, option, action, ends = (
            torch.randn(2, 6, 4),
            torch.randn(6),
            rows % 3,
            rows % 2,
            rows > 3,
        )
        fields = obs, action, None, reward, ends, ends & False, next_obs, None, None, None, torch.eye(3)[option]
        run.agent.update(Steps(*(None if field is None else field[None] for field in fields)))
    next_q, beta = critic(next_obs).detach(), actor(next_obs)[rows, option].sigmoid()
    value = 0.9 * next_q.amax(1) + 0.1 * next_q.mean(1)
    target = reward + 0.9 * ~ends * ((1 - beta) * next_q[rows, option] + beta * value).detach()
    q, log_prob = critic(obs)[rows, option], actor(obs)[:, 3:].view(6, 3, 2).log_softmax(2)[rows, option, action]
    stopping = beta * (next_q[rows, option] - value + 0.2) * ~ends
    descend((stopping - (target - q).detach() * log_prob).mean(), trainable(actor), 0.1)
    descend(0.5 * (q - target).square().mean(), trainable(critic), 0.1)
    assert_alike(policy.actor, actor)
    assert_alike(policy.critic, critic)


def test_an_option_stops_with_probability_beta_and_the_next_is_epsilon_greedy():
    with training_of(*PLAIN, "algo.epsilon=0.3") as run:
        policy, count = run.agent.policy, 20_000
        policy.actor.head.bias.data[:3], policy.critic.head.bias.data[:] = -1.0, torch.tensor([0, 0, 9])
        obs, rng, first = np.zeros((count, 4), np.float32), np.random.default_rng(0), np.eye(3)[[0] * count]
        beta = 1 / (1 + np.e)
        expected = np.array([1 - beta, 0, 0]) + beta * np.array([0.1, 0.1, 0.8])
        assert policy.act(obs, None, first, rng, True)[1].mean(0) == pytest.approx(expected, abs=0.01)
        assert policy.act(obs, None, first, rng, False)[1].mean(0).tolist() == [1, 0, 0]
        assert policy.act(obs, None, 0 * first, rng, False)[1].mean(0).tolist() == [0, 0, 1]


def test_the_four_rooms_have_104_cells_from_all_of_which_the_goal_can_be_reached():
    assert len(four_rooms.CELLS) == 104 and 10 < fewest_steps() < 20
