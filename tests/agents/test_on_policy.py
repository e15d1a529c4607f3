"""TRPO's step, PQN's targets, and what PPO learns from with a shared trunk or a memory."""

import copy

import numpy as np
import pytest
import torch
from torch import distributions

import rlrun
from rlrun.networks.recurrent import Past
from rlrun.ops.returns import gae
from tests.agents.by_hand import shake
from tests.helpers import long_unless, small, training_of, world

RAW = ["env.normalize_obs=false", "env.normalize_reward=false"]


def distribution(policy, obs):
    if hasattr(policy, "log_std"):
        return distributions.Independent(distributions.Normal(policy.actor(obs), policy.log_std.exp()), 1)
    return distributions.Categorical(logits=policy.actor(obs))


@pytest.mark.parametrize("env", ["cartpole", "pendulum"])
@pytest.mark.parametrize("bound", [0.003, 0.5])
def test_trpos_step_gains_and_stays_within_its_bound(env, bound):
    with training_of(*small("trpo"), f"env={env}", f"algo.max_kl={bound}", "algo.cg_damping=1e-4", *RAW) as run:
        agent, divergences, shares = run.agent, [], []
        for _ in range(8):
            samples, _ = agent.prepare(run.collector.collect(agent.policy, 64))
            old = distribution(agent.policy, samples.obs)
            shares.append(agent.step_policy(samples)["train/step_share"])
            new = distribution(agent.policy, samples.obs)
            divergences.append(distributions.kl_divergence(old, new).mean().item())
            ratio = (new.log_prob(samples.action) - old.log_prob(samples.action)).exp()
            assert (ratio * (samples.advantage - samples.advantage.mean())).mean() > 0 or shares[-1] == 0
    assert 0.5 * bound < max(divergences) <= bound * 1.001 and min(shares) < 1


def test_trpo_steps_along_the_natural_gradient():
    options = ["network=linear", "algo.cg_iterations=30", "algo.max_kl=1e-4", *RAW]
    with training_of("algo=trpo", "env=pendulum", *options) as run:
        agent = run.agent
        samples, _ = agent.prepare(run.collector.collect(agent.policy, 32))
        before, old = agent._weights.clone(), distribution(agent.policy, samples.obs)

        def at(weights):
            mean = samples.obs @ weights[:3, None] + weights[3]
            return distributions.Independent(distributions.Normal(mean, weights[4].exp()), 1)

        def surrogate(weights):
            ratio = (at(weights).log_prob(samples.action) - samples.old_log_prob).exp()
            return (ratio * (samples.advantage - samples.advantage.mean())).mean()

        fisher = torch.autograd.functional.hessian(lambda x: distributions.kl_divergence(old, at(x)).mean(), before)
        natural = torch.linalg.solve(fisher + 0.1 * torch.eye(5), torch.autograd.functional.jacobian(surrogate, before))
        agent.step_policy(samples)
        assert torch.cosine_similarity(agent._weights - before, natural, 0) > 0.9999


def test_pqn_has_layer_norm_and_bootstraps_from_legal_actions_alone():
    with training_of("algo=pqn", *world("Masked"), "algo.lam=0", *RAW) as run:
        agent = run.agent
        agent.policy.q.head.bias.data[0] = 3
        rollout = run.collector.collect(agent.policy, 7)
        q = agent.policy.q(torch.tensor(rollout.next_obs).flatten(0, 1)).detach().numpy()
        best = np.where(rollout.next_mask.reshape(q.shape), q, -np.inf).max(1)
        np.testing.assert_allclose(agent.prepare(rollout).target, rollout.reward.ravel() + 0.99 * best, atol=1e-5)
        assert (best < q.max(1)).any() and len(agent.policy.q.body.norms) == 2


def replayed(policy, rollout, memory):
    """log π(a | s), V(s) and V(s′), one step and one copy at a time, with torch.nn's own cell for any memory."""

    def through(network, obs, state):
        if state is None:
            return network(obs), None
        cell, body = torch.nn.LSTMCell(network.body.from_input.in_features, network.body.units), network.body
        cell.weight_ih, cell.bias_ih, cell.weight_hh = (
            body.from_input.weight,
            body.from_input.bias,
            body.from_memory.weight,
        )
        cell.bias_hh.data.zero_()
        after = cell(body.encoder(obs), state.chunk(2, 1))
        return network.head(after[0]), torch.cat(after, 1)

    networks, found = [x for x in (policy.actor, policy.critic) if x], np.zeros((3, *rollout.reward.shape))
    for index in range(rollout.reward.shape[1]):
        states = [None] * len(networks) if memory is None else torch.tensor(memory[index, None]).chunk(len(networks), 1)
        for time in range(len(rollout.reward)):
            obs, next_obs = (torch.tensor(x[time, index, None]) for x in (rollout.obs, rollout.next_obs))
            outputs, states = zip(*map(through, networks, [obs] * 2, states), strict=True)
            log_prob = outputs[0][0, :2].log_softmax(0)[rollout.action[time, index]]
            next_value = through(networks[-1], next_obs, states[-1])[0][0, -1]
            found[:, time, index] = [x.item() for x in (log_prob, outputs[-1][0, -1], next_value)]
            states = [x if x is None else x * (not rollout.ended[time, index]) for x in states]
    return found


@pytest.mark.parametrize(("network", "shared"), [("mlp", True), ("lstm", True), ("lstm", False)])
def test_ppo_learns_from_what_the_policy_saw_in_rollouts_and_in_minibatches(network, shared):
    options = [f"network={network}", f"algo.shared_trunk={shared}", "env.num_envs=3", "algo.batch_size=8", *RAW]
    with training_of("algo=ppo", *world("Ragged"), *options, *["network.unroll=5"] * (network == "lstm")) as run:
        agent, policy = run.agent, run.agent.policy
        shake(policy.actor)
        run.collector.collect(policy, 5)
        rollout = copy.deepcopy(run.collector.collect(policy, 12))
        log_prob, value, next_value = replayed(policy, rollout, rollout.memory)
        samples, _ = agent.prepare(rollout)
        advantage = gae(rollout.reward, value, next_value, rollout.terminated, rollout.truncated, 0.99, 0.95)
        assert rollout.truncated[:-1].any() and rollout.terminated.any()
        np.testing.assert_allclose(samples.old_log_prob, log_prob.ravel(), atol=1e-5)
        np.testing.assert_allclose(samples.advantage, advantage.ravel(), atol=1e-4)
        batches = agent.minibatches(samples, agent.rng)
        for index, obs in enumerate(batches.obs):
            past = batches.past and Past(*(x[index] for x in batches.past))
            again, _, valued = policy.assess(obs, batches.action[index], None, past)
            torch.testing.assert_close(again, batches.old_log_prob[index])
            torch.testing.assert_close(valued, (batches.value_target - batches.advantage)[index], rtol=0, atol=1e-5)
        assert len(batches.obs.flatten(0, 1).unique(dim=0)) == 32 and (network == "mlp" or len(past.ended) == 4)


@pytest.mark.parametrize("algo", long_unless(lambda algo: algo == "a2c", ["ppo", "a2c", "reinforce"]))
def test_with_memory_a_cue_is_recalled_in_evaluation_and_by_the_loaded_policy(train, algo):
    steps = {"ppo": 30_000, "a2c": 12_000, "reinforce": 8000}[algo]
    result = train(f"algo={algo}", "network=lstm", "env=recall", f"steps={steps}", "eval.episodes=20")
    policy, answers = rlrun.load_policy(result.dir), []
    for cue in (1, -1, -1, 1):
        policy.reset()
        for obs in ([cue, 0], [0, 0], [0, 0]):
            policy(obs)
        assert policy.value([0, 1]) == pytest.approx(1, abs=0.3)
        answers.append(policy([0, 1]))
    assert result.eval_return == 1 and answers == [1, 0, 0, 1]


@pytest.mark.parametrize("algo", ["dqn", "trpo", "off_policy_actor_critic"])
def test_an_algorithm_without_sequences_refuses_memory(cli, algo):
    status, printed = cli(f"algo={algo}", "network=lstm")
    assert status == 2 and "Use algo=ppo or algo=a2c" in printed
