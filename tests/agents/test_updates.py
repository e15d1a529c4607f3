"""Each update against its paper's equations, worked sample by sample on copies of the networks."""

import copy

import numpy as np
import pytest
import torch

import rlrun
from rlrun.agents.on_policy import Samples
from rlrun.buffers.uniform import Batch
from tests.agents.by_hand import PLAIN_SGD, assert_alike, descend, shake
from tests.helpers import training_of, world


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("algo", "loss_name"), [("dqn", "huber"), ("double_dqn", "squared"), ("dueling_dqn", "huber")])
def test_dqn(algo, loss_name, weighted):
    double, weights = algo != "dqn", torch.rand(12) if weighted else torch.ones(12)
    with training_of(f"algo={algo}", *world("Masked"), *PLAIN_SGD, f"algo.loss={loss_name}") as run:
        agent = run.agent
        shake(agent.target.network)
        q, target = copy.deepcopy(agent.policy.q), agent.target.network
        mask = torch.arange(3) != torch.randint(3, (12, 1))
        discount = torch.tensor([0.9, 0.0] * 6)
        batch = Batch(
            torch.randn(12, 3), torch.randint(3, (12,)), 2 * torch.randn(12), discount, torch.randn(12, 3), mask
        )
        loss, errors = 0, []
        for obs, action, reward, discount, next_obs, legal, weight in zip(*batch[:6], weights, strict=True):
            chooser = (q if double else target)(next_obs[None])[0].tolist()
            best = max((a for a in range(3) if legal[a]), key=chooser.__getitem__)
            error = q(obs[None])[0, action] - (reward + discount * target(next_obs[None])[0, best].item())
            huber = error**2 / 2 if abs(error) < 1 else abs(error) - 0.5
            loss += weight * (huber if loss_name == "huber" else error**2) / 12
            errors.append(abs(error.item()))
        descend(loss, q.parameters(), 0.1)
        metrics = agent.update(batch._replace(weight=weights) if weighted else batch)
        assert metrics["loss/q"].item() == pytest.approx(loss.item(), rel=1e-5)
        assert not weighted or metrics["train/td_error"].tolist() == pytest.approx(errors, abs=1e-5)
        assert_alike(agent.policy.q, q)


def test_a_dueling_networks_mean_over_actions_is_its_value_stream():
    with training_of("algo=dueling_dqn", "env=acrobot", "algo.stream_width=5") as run:
        q, obs = run.agent.policy.q, torch.randn(7, 6)
        streams = q.head(q.body(obs)).relu()
        torch.testing.assert_close(q(obs).mean(1), q.value(streams[:, :5])[:, 0])
        torch.testing.assert_close(q(obs).diff(), q.advantage(streams[:, 5:]).diff())


def test_dqn_classic_keeps_the_timetable_of_its_script():
    with training_of("recipe=dqn_classic") as run:
        agent = run.agent
        assert not agent.policy.q(torch.randn(3, 4)).any()
        for step in range(10, 1031, 10):
            agent.learn(run.collector.collect(agent.policy, agent.horizon), step)
        assert (agent.updates, agent.policy.epsilon) == (30, pytest.approx(0.985))
        assert [agent.epsilon(step) for step in (1000, 2000, 3000)] == [1, 0.5, 0]


def test_ddpg_ou_has_the_networks_of_its_script(train):
    policy = rlrun.load_policy(train("recipe=ddpg_ou", "steps=1").dir)._policy
    widths = [[layer.out_features for layer in network.body.layers] for network in (policy.actor, policy.critic)]
    assert widths == [[256, 256, 256], [256, 512]]


@pytest.mark.parametrize("smoothed", [False, True])
def test_ddpg(smoothed):
    settings = ["algo.actor_lr=0.3", "algo.critic_weight_decay=0.5", "algo.tau=0.25", "algo.target_noise=0.4"]
    with training_of("algo=ddpg", "env=pendulum", *PLAIN_SGD, *settings) as run:
        agent = run.agent
        networks = agent.policy.actor, agent.policy.critic, agent.target_actor.network, agent.target_critic.network
        for network in networks[2:]:
            shake(network)
        actor, critic, old_actor, old_critic = map(copy.deepcopy, networks)
        discount, noise = torch.tensor([0.9, 0.0] * 6), 2 * torch.randn(12, 1)
        batch = Batch(torch.randn(12, 3), torch.rand(12, 1), torch.randn(12), discount, torch.randn(12, 3))
        loss, weights = 0, torch.rand(12) if smoothed else torch.ones(12)
        for obs, action, reward, discount, next_obs, draw, weight in zip(*batch[:5], noise, weights, strict=True):
            smoothing = np.clip(0.4 * draw.item(), -0.5, 0.5) * smoothed
            next_action = np.clip(np.tanh(old_actor(next_obs[None]).item()) + smoothing, -1, 1)
            y = reward + discount * old_critic(next_obs[None], torch.tensor([[float(next_action)]])).item()
            loss += weight * (y - critic(obs[None], action[None])[0, 0]) ** 2 / 12
        descend(loss, critic.parameters(), 0.1, decay=0.5)
        descend(
            -sum(critic(obs[None], actor(obs[None]).tanh())[0, 0] for obs in batch.obs) / 12, actor.parameters(), 0.3
        )
        for old, new in ((old_actor, actor), (old_critic, critic)):
            for behind, ahead in zip(old.parameters(), new.parameters(), strict=True):
                behind.data = 0.75 * behind.data + 0.25 * ahead.data
        agent.update(*((batch._replace(weight=weights), noise) if smoothed else (batch, None)))
        for network, expected in zip(networks, (actor, critic, old_actor, old_critic), strict=True):
            assert_alike(network, expected)


def test_ppo():
    with training_of("algo=ppo", *PLAIN_SGD, "algo.entropy_weight=0.3", "env.normalize_obs=false") as run:
        agent = run.agent
        shake(agent.policy.actor)
        actor, critic = copy.deepcopy(agent.policy.actor), copy.deepcopy(agent.policy.critic)
        old_log_prob = (0.2 + 0.6 * torch.rand(24)).log()
        batch = Samples(torch.randn(24, 4), torch.randint(2, (24,)), None, old_log_prob, *torch.randn(2, 24))
        advantages = (batch.advantage - batch.advantage.mean()) / batch.advantage.std(correction=0)
        objective, clipped = 0, 0
        for index, advantage in enumerate(advantages):
            probabilities = actor(batch.obs[index, None])[0].softmax(0)
            ratio = probabilities[batch.action[index]] / old_log_prob[index].exp()
            clipped += not 0.8 <= ratio <= 1.2
            objective += (ratio.clamp(max=1.2) if advantage > 0 else ratio.clamp(min=0.8)) * advantage
            objective -= 0.5 * (critic(batch.obs[index, None])[0, 0] - batch.value_target[index]) ** 2
            objective -= 0.3 * (probabilities * probabilities.log()).sum()
        descend(-objective / 24, [*actor.parameters(), *critic.parameters()], 0.1)
        assert 0 < agent.update(batch)["train/clip_fraction"].sum() == clipped < 24
        assert_alike(agent.policy.actor, actor)
        assert_alike(agent.policy.critic, critic)


@pytest.mark.parametrize("copies", [1, 3, 8])
def test_the_ratio_of_updates_to_steps_does_not_depend_on_the_number_of_copies(train, copies):
    schedule = ["algo.learning_starts=48", "algo.train_every=6", "algo.gradient_steps=2", f"env.num_envs={copies}"]
    assert train("algo=dqn", "steps=120", *schedule).updates == (120 - 48) // 6 * 2


def test_dqn_copies_its_target_every_so_many_steps():
    with training_of("algo=dqn", "algo.learning_starts=0", "algo.target_every=4") as run:
        agent, alike = run.agent, []
        for step in range(1, 9):
            agent.learn(run.collector.collect(agent.policy, 1), step)
            alike.append(torch.equal(agent.target.network.head.weight, agent.policy.q.head.weight))
    assert alike == [False, False, False, True] * 2
