"""The distributional heads, noisy layers and Rainbow."""

import copy

import numpy as np
import pytest
import torch

import rlrun
from rlrun.buffers.uniform import Batch
from rlrun.networks.noisy import NoisyLinear
from tests.agents.by_hand import PLAIN_SGD, assert_alike, descend, shake
from tests.helpers import config_of, long_unless, small, training_of, world

QUICKLY = ["steps=4000", "algo.learning_starts=200", "algo.train_every=8", "algo.batch_size=128", "optimizer.lr=1e-2"]
QUICKLY += ["optimizer.final_lr_fraction=0", "network.hidden=[16]", "env.normalize_reward=false", "algo.epsilon_end=1"]


def learned_returns(train, *overrides, taus=None):
    policy = rlrun.load_policy(train(*world("Lottery"), *QUICKLY, *overrides).dir)._policy
    return policy.q.z(torch.zeros(1, 1), None, taus)[0].detach()


def test_c51_recovers_the_chances_of_a_lottery(train):
    logits = learned_returns(train, "algo=c51", "algo.atoms=7", "algo.v_min=-2", "algo.v_max=4")
    np.testing.assert_allclose(logits.softmax(1), [[0, 0.25, 0.5, 0, 0, 0.25, 0]] * 2, atol=0.03)


@pytest.mark.parametrize("algo", long_unless(lambda algo: algo == "qr_dqn", ["qr_dqn", "iqn"]))
def test_quantiles_come_right_as_the_huber_threshold_goes_to_0(train, algo):
    def error(threshold):
        found = learned_returns(train, f"algo={algo}", "algo.atoms=4", f"algo.huber_threshold={threshold}")
        return (found - torch.tensor([-1.0, 0, 0, 3])).abs().max()

    assert error(0.01) < 0.08 and error(1) > 0.2


@pytest.mark.parametrize("algo", ["rainbow", "iqn"])
def test_an_update_is_the_papers(algo):
    """With double targets under a mask, and weights."""
    options = ["algo.atoms=5", "algo.v_min=-2", "algo.v_max=2", "algo.double=true", "env.normalize_reward=false"]
    with training_of(f"algo={algo}", *world("Masked"), *PLAIN_SGD, *options) as run:
        agent, support = run.agent, torch.linspace(-2, 2, 5)
        shake(agent.target.network)
        q, target = copy.deepcopy(agent.policy.q), agent.target.network
        mask, discount = torch.arange(3) != torch.randint(3, (6, 1)), torch.tensor([0.9, 0.0] * 3)
        batch = Batch(torch.randn(6, 3), torch.randint(3, (6,)), torch.randn(6), discount, torch.randn(6, 3), mask)
        batch = batch._replace(weight=torch.rand(6))
        noise, taus = (torch.randn(3, q.noise_size), None) if algo == "rainbow" else (None, torch.rand(3, 6, 4))
        loss = 0
        for row, (obs, action, reward, discount, next_obs, legal, weight) in enumerate(zip(*batch[:7], strict=True)):
            draws = [(noise[i], None) if taus is None else (None, taus[i, row, None]) for i in range(3)]
            chooser = q.z(next_obs[None], *draws[1])[0].detach()
            means = chooser.softmax(1) @ support if algo == "rainbow" else chooser.mean(1)
            after = target.z(next_obs[None], *draws[0])[0, max(np.flatnonzero(legal), key=means.__getitem__)]
            z = q.z(obs[None], *draws[2])[0, action]
            if algo == "rainbow":
                nearness = (1 - ((reward + discount * support).clamp(-2, 2)[:, None] - support).abs()).clamp(0, 1)
                loss -= weight * (after.softmax(0) @ nearness) @ z.log_softmax(0) / 6
                continue
            for quantile, tau in zip(z, taus[2, row], strict=True):
                for error in reward + discount * after - quantile:
                    huber = error**2 / 2 if abs(error) < 1 else abs(error) - 0.5
                    loss += weight * abs(tau - float(error < 0)) * huber / 4 / 6
        descend(loss, q.parameters(), 0.1)
        assert agent.update(batch, noise, taus)["loss/q"].item() == pytest.approx(loss.item(), rel=1e-4)
        assert_alike(agent.policy.q, q)


def test_a_noisy_layer_adds_factorised_noise_and_none_when_given_none():
    plain, inputs, normal = torch.nn.Linear(4, 3), torch.randn(2, 4), torch.randn(7)
    layer, scaled = NoisyLinear(plain, 0.5), normal.sign() * normal.abs().sqrt()
    expected = plain(inputs) + 0.25 * (inputs @ scaled[:4] + 1)[:, None] * scaled[4:]
    torch.testing.assert_close((layer(inputs, normal), layer(inputs, None)), (expected, plain(inputs)))


def test_noisy_layers_explore_in_place_of_epsilon_and_only_when_exploring():
    with training_of("algo=rainbow", "algo.learning_starts=0") as run:
        policy, rng, obs = run.agent.policy, np.random.default_rng(0), np.ones((1, 4), np.float32)
        taken = [{policy.act(obs, None, None, rng, explore)[0][0] for _ in range(60)} for explore in (True, False)]
        assert policy.epsilon == 0 and list(map(len, taken)) == [2, 1]


OFF = ["algo.double=false", "algo.dueling=false", "algo.n_step=1", "algo.head=scalar", "algo.noisy=false"]
OFF += ["buffer=uniform"]


@pytest.mark.parametrize("part", long_unless(lambda part: part in OFF[1::2], OFF))
def test_each_of_rainbows_parts_can_be_switched_off(train, part):
    whole = [*small("rainbow"), "steps=60"]
    assert train(*whole, part).weights_sha256 != train(*whole).weights_sha256


def test_rainbow_with_none_of_its_parts_is_dqn():
    bare, plain = config_of("algo=rainbow", "preset=none", *OFF), config_of("algo=dqn", "preset=none")
    assert (bare.algo.target, bare.algo.settings, bare.buffer) == (plain.algo.target, plain.algo.settings, plain.buffer)
