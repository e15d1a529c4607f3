"""Train mode and eval mode, with `network.batch_norm` and `network.dropout`."""

import copy

import numpy as np
import pytest
import torch

import rlrun
from rlrun.networks.modes import Dropout, acting, has_modes
from rlrun.optim.target import Target
from tests.helpers import long_unless, result_in, signal_at, small
from tests.networks.built import cnn, compiling, mlp, observations, policy_of, recurrent, sgd

BOTH = ["network.batch_norm=true", "network.dropout=0.3"]
KEYS = [{"batch_norm": True}, {"dropout": 0.5}, {"batch_norm": True, "dropout": 0.5, "layer_norm": True}]


def test_a_training_pass_is_that_of_pytorchs_own_layers():
    policy = policy_of(mlp(**KEYS[-1]))
    body, obs = policy.make_encoder().body, observations(policy, 8)
    layers = []
    for linear in body.layers:
        width = linear.out_features
        layers += [
            linear,
            torch.nn.BatchNorm1d(width),
            Dropout(0.5),
            torch.nn.LayerNorm(width),
            torch.nn.Tanh(),
        ]
    plain = torch.nn.Sequential(*layers)
    for is_training in (True, False):
        outputs = [(torch.manual_seed(0), each.train(is_training)(obs))[1] for each in (body, plain)]
        torch.testing.assert_close((outputs[0], list(body.buffers())), (outputs[1], list(plain.buffers())))


@pytest.mark.parametrize("p", [0.0, 0.01, 0.5, 0.9])
def test_dropout_drops_each_unit_by_itself_with_its_probability_and_scales_the_rest(p):
    torch.manual_seed(0)
    inputs = torch.full((50_000, 7), 3.0, requires_grad=True)
    (outputs := Dropout(p)(inputs)).sum().backward()
    dropped = outputs == 0
    for found, expected in ((dropped.view(-1, 4), p), (dropped[:, 1:] & dropped[:, :-1], p**2)):
        assert (found.double().mean(0) - expected).abs().max() <= 4 * (expected * (1 - expected) / len(found)) ** 0.5
    torch.testing.assert_close((outputs, inputs.grad), (~dropped * 3 / (1 - p), ~dropped / (1 - p)))
    assert Dropout(p)(torch.ones(3, 3)).shape == (3, 3)


@pytest.mark.parametrize("keys", KEYS, ids="+".join)
@pytest.mark.parametrize(("kind", "network"), [("vector", mlp), ("sparse", mlp), ("image", cnn)])
def test_acting_and_targets_neither_move_statistics_nor_drop_units(kind, network, keys):
    policy = policy_of(network(**keys), kind)
    network, obs = policy.make_network(3), observations(policy, 8)
    optimizer, target = sgd(network), Target(network)
    optimizer.minimize((trained := network(obs)).sum() * 0)
    target.soft_update(0.1)
    expected, before = copy.deepcopy(network).eval()(obs).detach(), copy.deepcopy(network.state_dict())
    assert not torch.allclose(trained, expected)
    forward = policy.make_forward(network)
    with torch.no_grad():
        without_gradients = network(obs)
    with acting(network), torch.enable_grad():
        with_gradients = network(obs).detach()
    rows = np.concatenate([forward(row[None].numpy()) for row in obs])
    for found in (forward(obs.numpy()), rows, target(obs), without_gradients, with_gradients):
        np.testing.assert_allclose(found, expected, atol=1e-6)
    torch.testing.assert_close(network.state_dict(), before, rtol=0, atol=0)
    assert all(module.training for module in network.modules())


def test_a_batch_of_one_trains_on_the_running_statistics():
    policy = policy_of(mlp(batch_norm=True))
    network, obs = policy.make_network(3), observations(policy, 1)
    torch.testing.assert_close(network(obs), copy.deepcopy(network).eval()(obs))


def test_acting_leaves_a_network_in_eval_mode_if_it_was():
    target = Target(policy_of(mlp(dropout=0.5)).make_network(1))
    with acting(target.network):
        pass
    assert not any(module.training for module in target.network.modules())


def test_networks_without_such_layers_pay_for_no_switching():
    for network, kind in ((mlp(layer_norm=True), "sparse"), (cnn(), "image"), (recurrent(), "image")):
        assert not has_modes(policy_of(network, kind).make_network(1, extra=2, recurrent=True))
    assert all(has_modes(policy_of(mlp(**keys)).make_network(1)) for keys in KEYS)


def test_compiled_updates_and_acting_are_the_eager_ones():
    def run(runtime):
        policy = policy_of(mlp(**KEYS[-1]), runtime=runtime)
        network, runtime = policy.make_network(3), policy.blueprint.runtime
        optimizer, forward = sgd(network, runtime=runtime), policy.make_forward(network)
        update, acted = runtime.capture(lambda obs: optimizer.minimize(network(obs).square().mean())), []
        for seed in range(3):
            update(obs := observations(policy, 8, seed))
            acted.append(forward(obs.numpy()).copy())
        return network.state_dict(), acted, torch.rand(1)

    torch.testing.assert_close(run(compiling()), run(None), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("algo", long_unless(lambda algo: algo == "dqn", ["sac", "dqn", "ppo", "reinforce", "trpo"]))
def test_neither_evaluating_nor_resuming_changes_a_run(algo, train, cli):
    overrides = [*small(algo), "env=cartpole", "steps=96", *BOTH]
    whole = train(*overrides)
    assert train(*overrides[:-1]).weights_sha256 != whole.weights_sha256
    with pytest.raises(KeyboardInterrupt):
        train(*overrides, "eval.episodes=1", "eval.every=40", "hydra.run.dir=stopped", hooks=[signal_at(60)])
    assert cli("resume", "stopped")[0] == 0
    assert result_in("stopped")["weights_sha256"] == whole.weights_sha256
    policy, obs = rlrun.load_policy(whole.dir), np.ones(4, np.float32)
    assert policy.value(obs) == policy.value(obs)
