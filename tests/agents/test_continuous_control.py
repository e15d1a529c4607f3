"""TD3, D4PG and SAC against their papers' equations."""

import copy

import pytest
import torch
from torch import distributions

from rlrun.buffers.uniform import Batch
from tests.agents.by_hand import PLAIN_SGD, assert_alike, descend, shake
from tests.helpers import small, training_of, world


def pendulum_batch():
    discount = torch.tensor([0.9, 0.0] * 6)
    return Batch(torch.randn(12, 3), torch.rand(12, 1), torch.randn(12), discount, torch.randn(12, 3))


def shaken_copies(*networks):
    for network in networks:
        shake(network)
    return map(copy.deepcopy, networks)


def test_td3s_critics_learn_from_the_lesser_target_at_a_smoothed_action():
    with training_of("algo=td3", "env=pendulum", *PLAIN_SGD) as run:
        agent, batch, noise = run.agent, pendulum_batch(), 3 * torch.randn(12, 1)
        targets = agent.target_actor, agent.target_critic, agent.target_twin
        old_actor, *old = shaken_copies(*(target.network for target in targets))
        critics = list(shaken_copies(*agent.policy.critics))
        action = (old_actor(batch.next_obs).tanh() + (0.2 * noise).clamp(-0.5, 0.5)).clamp(-1, 1)
        values = torch.cat([critic(batch.next_obs, action) for critic in old], 1)
        agent.update(batch, noise)
        for critic, found in zip(critics, agent.policy.critics, strict=True):
            error = critic(batch.obs, batch.action)[:, 0] - batch.reward - batch.discount * values.amin(1)
            descend(error.square().mean(), critic.parameters(), 0.1)
            assert_alike(found, critic)


@pytest.mark.parametrize("at_once", [1, 2])
def test_td3s_actor_and_targets_move_at_every_third_update(at_once):
    options = ["algo.policy_delay=3", "algo.learning_starts=0", f"algo.gradient_steps={at_once}"]
    with training_of("algo=td3", "env=pendulum", *options) as run:
        agent, moved = run.agent, []
        watched = agent.policy.actor, agent.target_actor.network, agent.target_critic.network, agent.target_twin.network
        for step in range(1, 7):
            before = [network.head.weight.clone() for network in watched]
            agent.learn(run.collector.collect(agent.policy, 1), step)
            moved.append(
                sum(not torch.equal(x, network.head.weight) for x, network in zip(before, watched, strict=True))
            )
    assert moved == ([0, 0, 4] if at_once == 1 else [0, 4, 4]) * 2


def test_d4pg():
    options = ["algo.atoms=5", "algo.v_min=-2", "algo.v_max=2", "env.normalize_reward=false"]
    with training_of("algo=d4pg", "env=pendulum", *PLAIN_SGD, *options) as run:
        agent, batch, support = run.agent, pendulum_batch()._replace(weight=torch.rand(12)), torch.linspace(-2, 2, 5)
        networks = agent.policy.actor, agent.policy.critic, agent.target_actor.network, agent.target_critic.network
        actor, critic, old_actor, old_critic = shaken_copies(*networks)
        mass = old_critic(batch.next_obs, old_actor(batch.next_obs).tanh()).softmax(1)
        places = (batch.reward[:, None] + batch.discount[:, None] * support).clamp(-2, 2)
        target = (mass[:, :, None] * (1 - (places[:, :, None] - support).abs()).clamp(0, 1)).sum(1)
        log_probs = critic(batch.obs, batch.action).log_softmax(1)
        descend(-(batch.weight * (target * log_probs).sum(1)).mean(), critic.parameters(), 0.1)
        descend(-(critic(batch.obs, actor(batch.obs).tanh()).softmax(1) @ support).mean(), actor.parameters(), 0.1)
        errors = agent.update(batch, None)["train/td_error"]
        torch.testing.assert_close(errors, torch.nn.functional.kl_div(log_probs, target, reduction="none").sum(1))
        assert_alike(agent.policy.critic, critic)
        assert_alike(agent.policy.actor, actor)


@pytest.mark.parametrize("is_discrete", [False, True])
def test_sac(is_discrete):
    env = world("Masked") if is_discrete else ["env=pendulum"]
    with training_of("algo=sac", *env, *PLAIN_SGD, "algo.temperature=0.7", "algo.tau=0.25") as run:
        agent, batch, noise = run.agent, pendulum_batch(), torch.randn(2, 12, 1)
        if is_discrete:
            masks = torch.arange(3) != torch.randint(3, (2, 12, 1))
            batch = batch._replace(action=torch.randint(3, (12,)), mask=masks[0], next_mask=masks[1])
        networks = agent.policy.actor, agent.policy.critic, agent.policy.twin, *(x.network for x in agent.targets)
        actor, *critics = shaken_copies(*networks)

        def soft_value(pair, obs, mask, draw):
            """And the entropy."""
            if is_discrete:
                policy = distributions.Categorical(logits=actor(obs).masked_fill(~mask, -torch.inf))
                q, entropy = (policy.probs * torch.min(pair[0](obs), pair[1](obs))).sum(1), policy.entropy()
            else:
                mean, std = actor(obs)[:, :1], actor(obs)[:, 1:].clamp(max=2).exp()
                raw = mean + std * draw
                slope = distributions.TanhTransform().log_abs_det_jacobian(raw, raw.tanh())
                entropy = (slope - distributions.Normal(mean, std).log_prob(raw))[:, 0]
                q = torch.min(pair[0](obs, raw.tanh()), pair[1](obs, raw.tanh()))[:, 0]
            return q + 0.7 * entropy, entropy

        ahead = soft_value(critics[2:], batch.next_obs, batch.next_mask, noise[0])[0].detach()
        for critic in critics[:2]:
            q = critic(batch.obs)[range(12), batch.action] if is_discrete else critic(batch.obs, batch.action)[:, 0]
            descend(0.5 * (q - batch.reward - batch.discount * ahead).square().mean(), critic.parameters(), 0.1)
        value, entropy = soft_value(critics[:2], batch.obs, batch.mask, noise[1])
        descend(-value.mean(), actor.parameters(), 0.1)
        for new, old in zip(critics[:2], critics[2:], strict=True):
            for leading, behind in zip(new.parameters(), old.parameters(), strict=True):
                behind.data = 0.75 * behind.data + 0.25 * leading.data

        agent.update(batch, None if is_discrete else noise)
        for network, expected in zip(networks, (actor, *critics), strict=True):
            assert_alike(network, expected)
        wanted = 0.5 * torch.tensor(2.0).log() if is_discrete else -1
        assert agent.log_temperature.exp().item() == pytest.approx(0.7 * (0.1 * (wanted - entropy.mean())).exp().item())


def test_a_fixed_temperature_stays():
    with training_of(*small("sac"), "algo.tune_temperature=false", "algo.learning_starts=0") as run:
        for step in (2, 4, 6):
            metrics = run.agent.learn(run.collector.collect(run.agent.policy, 1), step)
    assert metrics["train/temperature"].item() == pytest.approx(0.2)
