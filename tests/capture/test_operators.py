"""Compiled code against PyTorch."""

import itertools
import random
from types import SimpleNamespace

import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional as f

from rlrun.capture.cpu import formulas, lanes, steps
from rlrun.capture.cpu.placing import place
from rlrun.capture.cpu.rewrites import REWRITES
from rlrun.capture.graph import Buffer
from rlrun.capture.trace import trace

DIFFERENTIABLE = [
    lambda x, y: (x + y, x - 2 * y, x.sub(y, alpha=3), 1 - x, -x * y, x / (y.abs() + 1), 1 / (x * x + 1)),
    lambda x, y: (x.exp(), x.tanh(), x.sigmoid(), x.relu(), f.leaky_relu(x, 0.2), x.sign() * y),
    lambda x, y: ((x.abs() + 1).log(), (x.square() + 1).sqrt(), (y.abs() + 1).rsqrt(), x**3, 2**x),
    lambda x, y: (x.clamp(-0.5, 0.5), x.clamp(min=0), x.clamp(max=0), x.clamp_min(0.1), x.clamp_max(0.1)),
    lambda x, y: (x.minimum(y), x.maximum(y[0]), torch.where(x > y, x, -1e30), x.masked_fill(y <= 0, 2)),
    lambda x, y: (x.lerp(y, 0.2), x.lerp(y, 0.9), x.addcmul(x, y, value=2), x.addcdiv(x, y.exp(), value=3)),
    lambda x, y: (x.sum(), x.sum(0), x.sum(1, True), x.mean(), x.mean(-1), x.t().sum(0), x[:, ::2].sum()),
    lambda x, y: (x.amax(1), x.amin(0, True), x.amax(), x.view(9, 4, 10).sum((0, 2)), x.view(9, 4, 10).sum(1)),
    lambda x, y: (x.log_softmax(1), x.softmax(0), f.mse_loss(x, y), f.huber_loss(x, y, delta=0.7)),
    lambda x, y: (f.mse_loss(x, y, reduction="none"), f.huber_loss(x, y, reduction="sum"), torch.linalg.vector_norm(x)),
    lambda x, y: (torch.cat([x, y[:, :3]], 1), torch.stack([x, y], 2), x[2], x[1:5:2], x.t().reshape(-1)),
    lambda x, y: (
        x.gather(1, y.argmax(1, True).expand(9, 2)),
        x.gather(0, (y[:2] > 0).long()),
        x.double().tanh().exp(),
    ),
    lambda x, y: (f.linear(x, y, y[:, 0]).relu() @ x, x[:, :1] * y[:1]),
    lambda x, y: (f.layer_norm(x * y, (40,)),),
    lambda x, y: (f.layer_norm(x, (40,), y[0], y[1]), x * (60 * y.detach()).cos()),
    lambda x, y: (f.silu(x), f.elu(x, 0.7), f.elu_(y * 2), f.gelu(x), f.softplus(x, 2, 3), f.hardtanh(y), f.selu(y)),
    lambda x, y: (x.sin(), x.expm1(), x.abs().log1p(), x.logaddexp(y), f.logsigmoid(y), x.max(1).values, y.min()),
    lambda x, y: (
        f.cross_entropy(x, y.argmax(1), ignore_index=3),
        f.cross_entropy(x.view(9, 5, 2, 4), (y[:, :8] > 0).long().view(9, 2, 4), reduction="none"),
        f.binary_cross_entropy_with_logits(x, y.sigmoid()),
        f.smooth_l1_loss(x, y, beta=0.3),
    ),
    lambda x, y: (x.roll((2, -3), (0, 1)), x.flip(0, 1), y[:2].repeat(2, 1, 3), f.pad(x, (2, -1, 0, 1), value=3)),
    lambda x, y: (x.tril(1), y.triu(-2), x @ y[0], x[0] @ y[1], x.std(1), x.abs() ** -0.5, y.nan_to_num()),
]


def others(x, y):
    made = [torch.full((2,), 3.0), torch.full_like(x, 2), x.new_full((2,), 4), torch.zeros(2), torch.zeros_like(x)]
    made += [torch.ones(2), x.new_ones(2), x.clone().zero_(), x.clone().fill_(2), x.clone().fill_(y[0, 0])]
    a, b, whole = x >= 0, y < 0, (x * 3).long()
    logic = [a & b, a | b, ~a, a.logical_or(b), a.logical_not(), x != y, whole == 1, whole < 0.5, a.sum(), a.float()]
    logic += [a ^ b, a.logical_xor(b), whole & 5 | ~whole, whole.clamp(-1, 2), whole**2, x.isnan(), x.isinf()]
    unit, made = x.tanh() / 2, [*made, torch.arange(3), torch.eye(2), x % 0.3, x.div(y, rounding_mode="floor")]
    made += [unit.tan(), unit.asin(), unit.acos(), x.atan(), x.atan2(y), x.erf(), x.abs().log2(), unit.erfinv()]
    made += [x.floor(), x.ceil(), x.round(), x.trunc(), torch.special.ndtri(unit + 0.5), whole // 3]
    return [*made, *logic, whole * 2 - 1, whole / 2, x.argmax(), x.bfloat16() * y.bfloat16()]


def with_gradients(function):
    def run(x, y):
        x, y = x.detach().requires_grad_(), y.detach().requires_grad_()
        outputs = function(x, y)
        loss = sum((output * output.detach().tanh()).sum() * (index + 1) for index, output in enumerate(outputs))
        return outputs, torch.autograd.grad(loss, (x, y), materialize_grads=True)

    return run


CASES = [*map(with_gradients, DIFFERENTIABLE), others]


@pytest.fixture
def pair():
    return tuple(torch.randn(2, 9, 40, generator=torch.Generator().manual_seed(0)))


@pytest.mark.parametrize("index", range(len(CASES)))
def test_operators_and_their_gradients(run_compiled, pair, index):
    results, foreign = run_compiled(CASES[index], *pair)
    torch.testing.assert_close(results, CASES[index](*pair), rtol=2e-4, atol=2e-4)
    assert foreign == []


def test_every_formula_has_a_case(pair):
    used = {call.name.removesuffix("_") for case in CASES for call in trace(case, pair, REWRITES).calls}
    known = {name for key, table in vars(formulas).items() if key.isupper() for name in table}
    assert known - used == {"elu_backward_from_result"}  # which elu_ has


def test_exp_and_tanh_are_accurate_everywhere_and_nan_is_never_lost(run_compiled):
    def function(x):
        both = torch.stack([x, torch.zeros_like(x)], 1)
        return x.exp(), x.tanh(), x.relu(), x.clamp(-1, 1), x.minimum(both[:, 1]), both.amax(1), both.flip(1).argmax(1)

    special = torch.tensor([0, torch.nan, torch.inf, -torch.inf, 1e30, -1e30, 88.7, 88.8])
    x = torch.cat([torch.linspace(-110, 110, 100_001), torch.logspace(-30, 0, 1000), special])
    torch.testing.assert_close(run_compiled(function, x)[0], function(x), rtol=5e-7, atol=2e-38, equal_nan=True)


def products(sizes, zeros=0.0):
    generator = torch.Generator().manual_seed(0)
    for (m, k, n), flip_a, flip_b in itertools.product(sizes, (False, True), (False, True)):
        a, b = torch.randn(m, k, generator=generator), torch.randn(k, n, generator=generator)
        a *= torch.rand(m, k, generator=generator) >= zeros
        a, b = a.t().contiguous().t() if flip_a else a, b.t().contiguous().t() if flip_b else b
        yield a, b, torch.randn(n, generator=generator), torch.randn(m, n, generator=generator)


def five_ways(a, b, bias, gate):
    slopes = torch.ops.aten.threshold_backward(a @ b, gate, 0), torch.ops.aten.tanh_backward(a @ b, gate)
    return a @ b, torch.addmm(bias, a, b).relu(), torch.addmm(gate, a, b).tanh(), *slopes


def test_matrix_products_of_every_shape_and_layout(run_compiled):
    lengths, rng = [1, 2, 3, 4, 5, 6, 7, 8, 13, 16, 17, 31, 32, 64, 70, 130, 257, 300], random.Random(0)
    sizes = [tuple(rng.choices(lengths, k=3)) for _ in range(30)]
    sizes += [(270, 300, 140), (130, 257, 300), (2, 1100, 3), (4, 256, 256), (256, 256, 4), (256, 1, 256)]
    sizes += [(8, 1030, 70), (5, 2100, 300), (300, 50, 7), (9, 20, 51), (1, 16, 1)]
    operands = [
        *products(sizes),
        *products([(64, 64, 128), (70, 192, 256), (300, 128, 128), (33, 96, 290), (70, 32, 300)], zeros=0.6),
    ]
    results, foreign = run_compiled(lambda: [five_ways(*each) for each in operands])
    exact = [[x.float() for x in five_ways(*(x.double() for x in each))] for each in operands]
    torch.testing.assert_close(results, exact, rtol=1e-4, atol=1e-3)
    assert foreign == []


def test_the_number_of_threads_does_not_change_a_product(backend, run_compiled, monkeypatch):
    operands = [
        *products([(256, 256, 256), (100, 300, 270), (3, 300, 400)]),
        *products([(200, 128, 128), (64, 128, 384)], zeros=0.6),
    ]
    results = []
    for threads in (1, 2, 3):
        monkeypatch.setattr(backend, "threads", threads)
        results.append(run_compiled(lambda: [five_ways(*each) for each in operands])[0])
    torch.testing.assert_close(results[1:], results[:1] * 2, rtol=0, atol=0)


@pytest.mark.parametrize("seed", range(10))
def test_generated_programs_with_views_and_writes_in_place(run_compiled, seed):
    """Joining loops, dropping steps and sharing memory must never show."""

    def function(state):
        rng, pool = random.Random(seed), [state[0], state[1], state[2].clone()]
        for _ in range(40):
            x, y = rng.choice(pool), rng.choice(pool)
            operations = [
                lambda x, y: x * 0.5 + y.t(),
                lambda x, y: (x @ y).relu().tanh(),
                lambda x, y: x.t(),
                lambda x, y: x - y[3],
                lambda x, y: x.mul_(0.9),
                lambda x, y: x.add_(y.tanh()),
                lambda x, y: x.copy_(y.t() * 0.5),
                lambda x, y: (x[2:5].sub_(y[:3].clone()), x)[1],
                lambda x, y: x - y.mean(0),
                lambda x, y: x.asinh(),  # not compiled
            ]
            pool.append(rng.choice(operations[: 9 + seed % 2])(x, y))
        return pool[-6:]

    theirs = torch.randn(3, 8, 8, generator=torch.Generator().manual_seed(seed))
    mine = theirs.clone()
    results = run_compiled(lambda: function(mine))[0]
    torch.testing.assert_close((results, mine), (function(theirs), theirs), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(1, 8))])
def test_two_lanes_give_the_same_bits_as_one(backend, monkeypatch, seed):
    """Handing over is made to seem free, so that the lanes cross all the time."""

    def function(row):
        rng, pool = random.Random(seed), [*state.unbind(), row]
        for _ in range(40):
            operations = [
                lambda x, y: (x @ y).tanh(),
                lambda x, y: (x.t() @ y / 30).relu(),
                lambda x, y: x.mul(0.5).add_(y.mean(0)),
                lambda x, y: (state[rng.randrange(3), 5:9].copy_(y[:4] @ x / 30), x)[1],
            ]
            pool.append(rng.choice(operations)(rng.choice(pool), rng.choice(pool)))
        return state[0].lerp_(sum(pool[-12:]).tanh(), 0.5)

    for name, value in {"START": 0, "HAND_OVER": 0, "BYTES_A_NANOSECOND": 1e9, "WORTHWHILE": 2}.items():
        monkeypatch.setattr(lanes, name, value)
    rows, found = torch.randn(53, 40, 40, generator=torch.Generator().manual_seed(seed)) / 6, []
    for threads in (1, 2, 3):
        monkeypatch.setattr(backend, "threads", threads)
        state = rows[:3].clone()
        program = backend(function, (rows[3],))
        program.bind([rows[3:]], 50)()
        found.append((program.results, state))
        assert len(program.lanes) == min(threads, 2) and min(map(len, program.lanes)) > 5
    torch.testing.assert_close(found[1:], found[:1] * 2, rtol=0, atol=0)


@pytest.mark.parametrize("length", [9090, pytest.param(4099, marks=pytest.mark.long)])
def test_each_of_two_networks_gets_a_lane_and_a_long_line_is_halved_to_the_same_bits(backend, monkeypatch, length):
    def function(x):
        outputs = [((x @ own[0]).relu() @ own[1]).relu() @ own[2] for own in weights]
        return line.lerp_((line.flip(0) * torch.minimum(*outputs).mean()).exp().sqrt() / 3, 0.3)

    torch.manual_seed(0)
    found = []
    weights, x, start = torch.randn(2, 3, 64, 64) / 8, torch.randn(100, 64), torch.randn(length)
    monkeypatch.setattr(lanes, "HAND_OVER", 0)
    for threads in (1, 2):
        monkeypatch.setattr(backend, "threads", threads)
        found.append(line := start.clone())
        (program := backend(function, (x,))).bind([x], None)()
    assert torch.equal(*found) and not torch.equal(line, start)
    taken = [[turn.step for turn in lane] for lane in program.lanes]
    assert [sum(isinstance(step, steps.Product) for step in lane) for lane in taken] == [3, 3]
    halves = [step.maps[0].out.size for lane in taken for step in lane if "lerp" in str(step)]
    assert len(halves) == 2 and sum(halves) == length


def test_unknown_operators_run_in_pytorch_between_the_compiled_parts(run_compiled):
    def network():
        torch.manual_seed(0)
        layers = (
            nn.Conv2d(2, 3, 2, dilation=2),
            nn.BatchNorm2d(3),
            nn.Mish(),
            nn.Flatten(),
            nn.Dropout(),
            nn.LayerNorm(27),
        )
        return nn.Sequential(*layers, nn.Linear(27, 1))

    def gradients(module, x):
        return torch.autograd.grad(module(x).square().mean(), list(module.parameters()))

    x, theirs = torch.randn(4, 2, 5, 5), network()
    expected, mine = gradients(theirs, x), network()
    results, foreign = run_compiled(lambda x: gradients(mine, x), x)
    torch.testing.assert_close((results, mine.state_dict()), (expected, theirs.state_dict()))
    assert "convolution" in foreign


def test_an_index_out_of_range_gives_nan_rather_than_other_memory(backend):
    table, index = torch.ones(2, 3), torch.tensor([[0], [1]])
    program = backend(lambda table, index: table.gather(1, index), (table, index))
    index[1] = 10**12
    program.bind([table, index], None)()
    assert program.results.isnan().ravel().tolist() == [False, True]


@given(st.lists(st.tuples(st.sampled_from([0, 4, 64, 100]), st.integers(0, 6)), max_size=12))
@example([(64, 2), (0, 2), (64, 0)])
def test_temporaries_in_use_at_once_never_overlap_even_beside_empty_ones(sizes_and_lives):
    lives = {
        Buffer("temporary", at, size, None): range(at, at + 1 + life) for at, (size, life) in enumerate(sizes_and_lives)
    }
    in_use = [[buffer for buffer, life in lives.items() if at in life] for at in range(20)]
    steps = [SimpleNamespace(reads=[SimpleNamespace(buffer=each) for each in now], writes=[]) for now in in_use]
    offsets, size = place([steps], [])
    for now in in_use:
        taken = [byte for buffer in now for byte in range(offsets[buffer], offsets[buffer] + buffer.size)]
        assert len(set(taken)) == len(taken) and all(byte < size for byte in taken)


def test_a_product_leaves_out_the_columns_that_nothing_reads(backend):
    def function(x):
        def product():
            return torch.addmm(bias, x, weight)

        twice, changed = product(), product()
        changed[:, 5:9] += 1
        return [
            product()[:, 30:].relu(),
            product()[2:, 7] * 2,
            twice[:, 3:5] + twice[:, 10:12],
            product().t()[4:20:5].sum(1),
            torch.bmm(x.view(3, 3, 40), weight.expand(3, 40, 37))[1:, :, 20:25].exp(),
            product().view(-1)[30:45] + 1,  # which runs on into the next row
            changed[:, :7] * 2,
            product()[:, :3],
        ]

    torch.manual_seed(0)
    x, weight, bias = torch.randn(9, 40), torch.randn(40, 37) / 6, torch.randn(37)
    (program := backend(function, (x,))).bind([x], None)()
    torch.testing.assert_close(program.results, function(x))
    widths = [step.out.shape[-1] for step in program.steps if isinstance(step, steps.Product)]
    assert sorted(widths) == [1, 3, 5, 7, 9, 16, 37, 37]
