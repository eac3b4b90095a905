"""Random numbers inside the switch: their distributions, and what their values may depend on."""

import math

import mpmath
import pytest
import torch
import torch.nn.functional as F
from axfold.torch import reproducible
from axfold.torch._aten.kernels.seeds import host_generator
from torch.utils.checkpoint import checkpoint

N = 20_000
D = torch.distributions


def full(value, dtype=torch.float64):
    return torch.full((N,), value, dtype=dtype)


def seeded(function, *arguments, seed=1):
    with reproducible():
        torch.manual_seed(seed)
        return function(*arguments)


def binomial_cdf(n, p):
    masses = D.Binomial(n, torch.tensor(p, dtype=torch.float64)).log_prob(torch.arange(n + 1.0)).exp()
    return lambda k: torch.cat([torch.zeros(1), masses.cumsum(0)])[k.long() + 1]


def poisson_cdf(rate):
    return lambda k: torch.where(k < 0, 0, torch.special.gammaincc(k + 1, torch.tensor(rate)))


CONTINUOUS = {
    "uniform": (lambda: torch.empty(N).uniform_(-2, 3), D.Uniform(-2, 3).cdf),
    "rand": (lambda: torch.rand(N, dtype=torch.float64), D.Uniform(0, 1).cdf),
    "normal": (lambda: torch.empty(N).normal_(1, 3), D.Normal(1, 3).cdf),
    "normal of tensors": (lambda: torch.normal(full(1.0), torch.tensor(2.0).double()), D.Normal(1, 2).cdf),
    "complex normal": (lambda: torch.randn(N, dtype=torch.complex64).imag, D.Normal(0, 0.5**0.5).cdf),
    "log normal": (lambda: torch.empty(N).log_normal_(1, 0.5), D.LogNormal(1, 0.5).cdf),
    "exponential": (lambda: torch.empty(N).exponential_(3), D.Exponential(3).cdf),
    "cauchy": (lambda: torch.empty(N).cauchy_(1, 2), D.Cauchy(1, 2).cdf),
    "rrelu": (lambda: F.rrelu(full(-1.0), 0.1, 0.4, training=True), D.Uniform(-0.4, -0.1).cdf),
    "small gamma": (lambda: torch._standard_gamma(full(0.05)), D.Gamma(0.05, 1).cdf),
    "gamma": (lambda: torch._standard_gamma(full(1.0)), D.Gamma(1, 1).cdf),
    "large gamma": (lambda: torch._standard_gamma(full(900.0)), D.Gamma(900, 1).cdf),
    "dirichlet": (lambda: D.Dirichlet(torch.tensor([2, 0.5, 0.5])).sample((N,))[:, 0], torch.square),
}
DISCRETE = {
    "bernoulli": (lambda: torch.empty(N, dtype=torch.bool).bernoulli_(0.3), binomial_cdf(1, 0.3)),
    "bernoulli of a tensor": (lambda: torch.bernoulli(full(0.8, torch.float32)), binomial_cdf(1, 0.8)),
    "dropout": (lambda: F.dropout(full(0.75), 0.25), binomial_cdf(1, 0.75)),
    "geometric": (lambda: torch.empty(N, dtype=torch.int32).geometric_(0.2), lambda k: 1 - 0.8**k),
    "small poisson": (lambda: torch.poisson(full(3.5)), poisson_cdf(3.5)),
    "poisson": (lambda: torch.poisson(full(10.0)), poisson_cdf(10.0)),
    "large poisson": (lambda: torch.poisson(full(4000.0)), poisson_cdf(4000.0)),
    "binomial": (lambda: torch.binomial(full(37.0), full(0.3)), binomial_cdf(37, 0.3)),
    "multinomial": (lambda: torch.tensor([1.0, 3, 3, 1]).multinomial(N, True), binomial_cdf(3, 0.5)),
    "multinomial with no replacement": (
        lambda: torch.tensor([1.0, 3, 3, 1]).expand(N, 4).multinomial(3)[:, 0],
        binomial_cdf(3, 0.5),
    ),
}


@pytest.mark.parametrize("name", [*CONTINUOUS, *DISCRETE])
def test_draws_follow_their_distribution(name):
    """Kolmogorov and Smirnov's test, at the level 0.001."""
    sample, cdf = (CONTINUOUS | DISCRETE)[name]
    values, counts = seeded(sample).double().unique(return_counts=True)
    up_to = counts.cumsum(0) / N
    assert (cdf(values) - up_to).abs().max() < 1.95 / math.sqrt(N)
    assert (cdf(values - int(name in DISCRETE)) - (up_to - counts / N)).abs().max() < 1.95 / math.sqrt(N)


@pytest.mark.parametrize("shape", [0.1, 1.0, 7.5, 60.0, 5000.0])
def test_a_gamma_draw_keeps_its_quantile_as_its_shape_moves(shape):
    a = torch.full((50,), shape, dtype=torch.float64, requires_grad=True)
    x = seeded(torch._standard_gamma, a)
    (slope,) = seeded(torch.autograd.grad, x, a, torch.ones_like(x))
    with torch.no_grad():
        step = 1e-4 * min(shape, shape**0.5)
        rise = torch.special.gammainc(a + step, x) - torch.special.gammainc(a - step, x)
        torch.testing.assert_close(
            slope, -rise / (2 * step) / D.Gamma(a, 1).log_prob(x).exp(), rtol=1e-5, atol=0
        )


# Each takes positive values, and a generator.
DRAWS = {
    "uniform": lambda x, g: x.uniform_(generator=g),
    "normal": lambda x, g: x.normal_(generator=g),
    "normal of a tensor": lambda x, g: torch.normal(x, 2.0, generator=g),
    "rand_like": lambda x, g: torch.rand_like(x, generator=g),
    "randint_like": lambda x, g: torch.randint_like(x, 100, generator=g),
    "exponential": lambda x, g: x.exponential_(generator=g),
    "bernoulli": lambda x, g: torch.bernoulli(x / 100, generator=g),
    "multinomial": lambda x, g: x.multinomial(1, generator=g),
    "multinomial with no replacement": lambda x, g: x.multinomial(4, generator=g),
    "gamma": lambda x, g: torch._standard_gamma(x, g),
    "poisson": lambda x, g: torch.poisson(x, g),
    "binomial": lambda x, g: torch.binomial(x, x / 100, g),
    "rrelu": lambda x, g: torch.rrelu(-x, training=True, generator=g),
}


def grid():
    return torch.arange(1.0, 61).reshape(6, 10)


@pytest.mark.parametrize("name", DRAWS)
def test_a_draw_depends_on_the_generator_and_its_own_place(name):
    draw = DRAWS[name]
    expected = seeded(draw, grid(), None)
    after = torch.get_rng_state()
    assert not torch.equal(seeded(draw, grid(), None, seed=2), expected)
    assert torch.equal(seeded(draw, grid().T.contiguous().T, None), expected)
    assert torch.equal(seeded(draw, grid()[:2], None), expected[:2])

    other_rows = grid()
    other_rows[:3] = 99
    assert torch.equal(seeded(draw, other_rows, None)[3:], expected[3:])
    assert torch.equal(torch.get_rng_state(), after)

    assert torch.equal(seeded(draw, grid(), torch.Generator().manual_seed(1), seed=2), expected)
    assert torch.equal(torch.get_rng_state(), torch.Generator().manual_seed(2).get_state())


@pytest.mark.parametrize("name", [name for name in DRAWS if name not in ("binomial", "poisson", "gamma")])
def test_a_meta_tensor_consumes_nothing(name):
    assert seeded(DRAWS[name], grid().to("meta"), None).is_meta
    assert torch.equal(torch.get_rng_state(), torch.Generator().manual_seed(1).get_state())


def test_the_values_are_axfolds_for_the_generators_next_64_bits():
    import axfold

    torch.manual_seed(1)
    seed = torch.empty((), dtype=torch.int64).random_(-(2**63), None).item() % 2**64
    assert seeded(torch.randn, 5).tolist() == axfold.normal(5, seed, dtype="float32").tolist()
    assert seeded(torch.rand, 5).tolist() == axfold.uniform(5, seed, dtype="float32").tolist()


def test_shuffles_are_those_of_plain_pytorch():
    def shuffles():
        return torch.randperm(50).tolist(), torch.randint(5, 1000, (50,)).tolist()

    torch.manual_seed(1)
    assert shuffles() == seeded(shuffles)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
def test_uniform_stays_below_its_upper_bound(dtype):
    high = 1 + 4 * torch.finfo(dtype).eps
    values = seeded(lambda: torch.empty(1000, dtype=dtype).uniform_(1, high))
    assert values.min() == 1
    assert values.max() == high - torch.finfo(dtype).eps


def test_multinomial_never_picks_a_weight_of_zero():
    weights = torch.tensor([0, 5e-324, 0, 5e-324, 0], dtype=torch.float64)
    assert set(seeded(weights.multinomial, 500, True).tolist()) == {1, 3}
    assert seeded(weights.expand(50, 5).multinomial, 2).sort().values.tolist() == [[1, 3]] * 50


@pytest.mark.parametrize(
    "call",
    [
        lambda: torch.tensor([1.0, -1, 2]).multinomial(1),
        lambda: torch.tensor([1.0, math.nan]).multinomial(1),
        lambda: torch.tensor([[1.0, 1], [0, 0]]).multinomial(1),
        lambda: torch.ones(2).multinomial(3),
        lambda: torch.empty(2).uniform_(1, 0),
        lambda: torch.empty(2).normal_(0, -1),
        lambda: torch.empty(1).expand(3).normal_(),
        lambda: torch.empty(2, dtype=torch.int64).normal_(),
        lambda: torch.normal(torch.ones(2), -torch.ones(2)),
        lambda: torch.bernoulli(torch.tensor([1.5])),
        lambda: torch.poisson(-torch.ones(1)),
        lambda: torch.dropout(torch.ones(2), 1.5, False),
        lambda: torch.dropout(torch.ones(2, dtype=torch.int64), 0.5, True),
    ],
)
def test_a_wrong_call_gets_pytorchs_error(call):
    with pytest.raises(RuntimeError) as plain:
        call()
    with pytest.raises(RuntimeError) as inside:
        seeded(call)
    assert str(inside.value) == str(plain.value)


@pytest.mark.parametrize("dropout", [F.dropout, F.alpha_dropout, F.feature_alpha_dropout, F.dropout1d])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_dropout_is_the_same_by_every_route(dropout, dtype):
    x = grid().to(dtype).reshape(3, 4, 5)
    expected = seeded(dropout, x, 0.3, True)
    assert not torch.equal(expected, x)
    assert torch.equal(seeded(dropout, x.clone(), 0.3, True, True), expected)
    assert torch.equal(seeded(dropout, x.mT.contiguous().mT.requires_grad_(), 0.3, True), expected)
    assert torch.equal(seeded(torch.inference_mode()(dropout), x, 0.3, True), expected)
    assert seeded(dropout, x, 0.3, False) is x
    assert not seeded(dropout, x, 1.0, True).any()


def test_alpha_dropout_keeps_the_mean_and_the_variance():
    variance, mean = torch.var_mean(seeded(lambda: F.alpha_dropout(torch.randn(N), 0.3, True)))
    assert abs(mean) < 0.03
    assert abs(variance - 1) < 0.04


@pytest.mark.parametrize("use_reentrant", [False, True])
def test_a_checkpoint_replays_dropout(use_reentrant):
    def block(x):
        return F.dropout(x, 0.3) * x

    def gradient(run):
        x = grid().requires_grad_()
        y = run(x)
        torch.rand(3)
        y.backward(torch.ones_like(y))
        return y, x.grad

    y, expected = seeded(gradient, block)
    torch.testing.assert_close(expected, 2 * y / grid())
    _, found = seeded(gradient, lambda x: checkpoint(block, x, use_reentrant=use_reentrant))
    assert torch.equal(found, expected)

    x = grid().requires_grad_()
    seeded(lambda: checkpoint(block, x, use_reentrant=use_reentrant)).sum().backward()  # outside
    torch.testing.assert_close(x.grad, expected)


def test_a_gpus_generator_is_followed_by_its_seed_and_offset():
    class Philox:
        device, offset = torch.device("cuda"), 0

        def initial_seed(self):
            return 7

        def get_offset(self):
            return self.offset

        def set_offset(self, offset):
            assert offset % 4 == 0
            self.offset = offset

    generator = Philox()
    first, second = (host_generator(generator, generator.device).get_state() for _ in range(2))
    assert not torch.equal(first, second)
    generator.set_offset(4)
    assert torch.equal(host_generator(generator, generator.device).get_state(), second)


def test_a_beta_draw_moves_with_its_concentration_at_a_fixed_quantile():
    def slope(x, a, b):
        moved = mpmath.diff(lambda a: mpmath.betainc(a, b, 0, x, regularized=True), a)
        return float(-moved * mpmath.beta(a, b) / (x ** (a - 1) * (1 - x) ** b))

    sizes = torch.tensor([0.3, 1, 7.5, 60], dtype=torch.float64)
    a, b, shift = torch.cartesian_prod(sizes, sizes, sizes.new_tensor([-0.7, 0.1, 0.7])).T
    x = ((a / b).log() + shift).sigmoid()
    with reproducible():
        found = torch._dirichlet_grad(x, a, a + b)
        assert torch.equal(torch._dirichlet_grad(x[31:32], a[31:32], (a + b)[31:32]), found[31:32])
    assert found.tolist() == pytest.approx(list(map(slope, x.tolist(), a.tolist(), b.tolist())), rel=1e-10)
