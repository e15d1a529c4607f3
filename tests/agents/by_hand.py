"""For working an update by hand, on copies of its networks."""

import torch

PLAIN_SGD = ["optimizer=sgd", "optimizer.momentum=0", "optimizer.lr=0.1", "algo.max_grad_norm=null"]


def shake(network):
    for parameter in network.parameters():
        parameter.detach().add_(0.2 * torch.randn_like(parameter))


def descend(loss, parameters, rate, decay=0.0):
    parameters = list(parameters)
    for parameter, gradient in zip(parameters, torch.autograd.grad(loss, parameters), strict=True):
        parameter.data -= rate * (gradient + decay * parameter.data)


def assert_alike(network, expected):
    torch.testing.assert_close(network.state_dict(), expected.state_dict(), rtol=1e-4, atol=1e-5)
