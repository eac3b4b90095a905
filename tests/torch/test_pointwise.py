"""Elementwise operations under the switch: what op_db's samples do not reach."""

import math
from math import inf, nan

import mpmath
import pytest
import torch
from axfold.torch import NotReproducibleError, reproducible
from torch import special, tensor
from torch.nn import functional

FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
BITS = {2: torch.int16, 4: torch.int32, 8: torch.int64}


def bits(x):
    return x.view(BITS[x.itemsize]).tolist()


def uniform(count):
    return torch.rand(count, dtype=torch.float64, generator=torch.Generator().manual_seed(0))


def any_finite(dtype, seed):
    """Random patterns of bits, so every exponent is as likely."""
    draws = torch.randint(256, (2400,), dtype=torch.uint8, generator=torch.Generator().manual_seed(seed))
    return draws.view(dtype).nan_to_num(1.5, 2.5, -3.5)


WITH_A_NUMBER = {
    "add": lambda x, c: x.add(c, alpha=0.3),
    "rsub": lambda x, c: torch.rsub(x, c),
    "mul": torch.mul,
    "div": torch.div,
    "floor_divide": torch.floor_divide,
    "remainder": torch.remainder,
    "pow": lambda x, c: x.abs().pow(c),
    "rpow": lambda x, c: torch.pow(c, x),
    "lerp": lambda x, c: x.lerp(x.flip(0), c),
    "clamp": lambda x, c: x.clamp(-c, c),
    "xlogy": torch.xlogy,
    "_foreach_mul": lambda x, c: torch._foreach_mul([x], c)[0],
}


@pytest.mark.parametrize("name", WITH_A_NUMBER)
def test_a_number_and_a_tensor_of_rank_0_give_the_same_bits(name):
    function, values = WITH_A_NUMBER[name], uniform(70) * 8 - 4
    with reproducible():
        for x in (values.to(dtype) for dtype in FLOATS):
            for number in (0.1, 0.49999999999, 0.5, 3):
                assert bits(function(x, number)) == bits(function(x, tensor(number, dtype=torch.float64)))


def test_16_bits_keep_a_number_in_float32_but_round_a_tensor_of_integers():
    half = tensor([2048.0], dtype=torch.float16)
    with reproducible():
        assert (half - 2049).item() == -1
        assert (half - tensor([2049])).item() == 0
        assert (half * 1e-8).item() == tensor(2048e-8).half().item()


@pytest.mark.parametrize("dtype", FLOATS)
def test_zeros_and_nans_have_one_answer_in_every_lane(dtype):
    plus, minus, other_nan = (torch.full((67,), each, dtype=dtype) for each in (0.0, -0.0, -nan))
    the_nan = {torch.float16: 0x7E00, torch.bfloat16: 0x7FC0, torch.float32: 0x7FC0 << 16}.get(
        dtype, 0x7FF8 << 48
    )
    with reproducible():
        for a, b in ((plus, minus), (minus, plus)):
            assert bits(a.maximum(b)) == bits(a.fmax(b)) == bits(a.clamp(min=b)) == bits(plus)
            assert bits(a.minimum(b)) == bits(a.fmin(b)) == bits(a.clamp(max=b)) == bits(minus)
        assert bits(minus.relu()) == bits(other_nan.sign()) == bits(other_nan.fmin(plus)) == bits(plus)
        made = (
            plus / plus,
            (plus - 1).sqrt(),
            other_nan + 1,
            other_nan.nextafter(plus),
            other_nan.frexp()[0],
        )
        assert [bits(each) for each in made] == [[the_nan] * 67] * len(made)
        assert made[0].copysign(minus).signbit().all()
        assert (plus + 1).copysign(made[0].copysign(-1)).tolist() == [-1] * 67


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_remainders_are_exact_for_any_quotient(dtype):
    a, b = any_finite(dtype, 0), any_finite(dtype, 1)
    pairs = list(zip(a.tolist(), b.tolist(), strict=True))
    with reproducible():
        truncated, floored = a.fmod(b), a % b
    assert bits(truncated) == bits(tensor([math.fmod(x, y) for x, y in pairs], dtype=dtype))
    assert torch.equal(floored, tensor([x % y for x, y in pairs], dtype=dtype))


def test_floor_division_agrees_with_python():
    values = [0.0, -0.0, 1.0, -1.0, 0.1, -0.1, 6.0, 1e18, -7.5, inf]
    pairs = [(x, y) for x in values[:-1] for y in values[2:]]
    a, b = tensor(pairs, dtype=torch.float64).unbind(1)
    with reproducible():
        found = a // b
        assert (tensor([1.0, -1.0]) // 0).tolist() == [inf, -inf]
    assert bits(found) == bits(tensor([x // y for x, y in pairs], dtype=torch.float64))


@pytest.mark.parametrize("dtype", FLOATS)
def test_frexp_and_nextafter_are_those_of_c(dtype):
    limits = torch.finfo(dtype)
    edges = tensor([0.0, -0.0, 1, -4, limits.tiny, limits.tiny * limits.eps, limits.max, -inf], dtype=dtype)
    x = torch.cat([any_finite(dtype, 3), edges, edges.nextafter(edges * 2), edges.nextafter(-edges)])[:, None]
    with reproducible():
        found = [*x.frexp(), x.nextafter(edges)]
    assert list(map(bits, found)) == list(map(bits, [*x.frexp(), x.nextafter(edges)]))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_ldexp_rounds_once_and_undoes_frexp(dtype):
    x = any_finite(dtype, 2)
    lowest = math.frexp(torch.finfo(dtype).tiny)[1]
    n = lowest - x.frexp().exponent - torch.arange(len(x)) % 60
    with reproducible():
        assert bits(torch.ldexp(*x.frexp())) == bits(x)
        subnormal = x.ldexp(n)
    assert bits(subnormal) == bits(tensor(list(map(math.ldexp, x.tolist(), n.tolist())), dtype=dtype))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_hypot_and_complex_division_square_nothing_out_of_range(dtype):
    limits = torch.finfo(dtype)
    scales = tensor([limits.tiny / 1024, limits.tiny**0.5, 1, 1 / limits.tiny / 4], dtype=dtype)
    with reproducible():
        z = torch.complex(3 * scales, 4 * scales)
        assert torch.equal(z.abs(), 5 * scales)
        assert (z / z.conj()).tolist() == pytest.approx([-0.28 + 0.96j] * 4, rel=1e-3)
        assert tensor(inf).hypot(tensor(nan)) == inf


POSITIVE = torch.cat([uniform(20) * 3, uniform(20) * 40, 10 ** (uniform(10) * 40 - 20)])
# Each has its reference, its arguments, and a bound on the relative error in units of 2^-52.
SPECIAL = {
    "lgamma": (torch.lgamma, mpmath.loggamma, torch.cat([POSITIVE, 1 + uniform(3) * 1e-9]), 8),
    "digamma": (torch.digamma, mpmath.digamma, POSITIVE[(POSITIVE - 1.5).abs() > 0.7], 8),
    "trigamma": (lambda x: x.polygamma(1), lambda x: mpmath.psi(1, x), uniform(20) * 60 - 30, 8),
    "erfinv": (torch.erfinv, mpmath.erfinv, torch.cat([1 - 10 ** (uniform(9) * -15), -POSITIVE[:9] / 3]), 2),
    "erfcx": (special.erfcx, lambda x: mpmath.erfc(x) * mpmath.exp(x * x), uniform(30) * 60 - 20, 4),
    "i0": (torch.i0, lambda x: mpmath.besseli(0, x), torch.cat([POSITIVE[:40], uniform(9) * -700]), 8),
    "i1e": (special.i1e, lambda x: mpmath.besseli(1, x) * mpmath.exp(-abs(x)), -POSITIVE[:40], 8),
}


@pytest.mark.parametrize("name", SPECIAL)
def test_a_special_function_is_accurate_and_ignores_its_neighbours(name):
    function, reference, x, bound = SPECIAL[name]
    with reproducible():
        found = function(x)
        assert bits(function(x[:1])) == bits(found[:1])
    with mpmath.workdps(40):
        errors = [
            abs(y / reference(mpmath.mpf(v)) - 1) for v, y in zip(x.tolist(), found.tolist(), strict=True)
        ]
    assert max(errors) < bound * 2**-52


def test_the_inverse_error_functions_reach_their_tails():
    y, p = 1 - torch.arange(1, 4000) * 2.0**-24, 10 ** (uniform(99) * -307)
    with reproducible():
        inverse, quantile = y.erfinv(), special.ndtri(p)
        assert bits(tensor([-0.0, 1, -1]).erfinv()) == bits(tensor([-0.0, inf, -inf]))
    torch.testing.assert_close(inverse.double(), y.double().erfinv(), rtol=2**-23, atol=0)
    torch.testing.assert_close(quantile, special.ndtri(p), rtol=1e-15, atol=0)


def test_a_rotary_embedding_in_complex_numbers_has_its_gradient():
    values = uniform(48).float().reshape(2, 3, 4, 2)

    def rotate():
        x, angles = values.clone().requires_grad_(), (values[0, ..., 0] * 6).requires_grad_()
        turned = torch.view_as_complex(x) * torch.polar(torch.ones(3, 4), angles)
        (torch.view_as_real(turned)[..., 0].sum() + (turned + 1j).abs().sum()).backward()
        return turned, x.grad, angles.grad

    with reproducible():
        found = rotate()
    torch.testing.assert_close(found, rotate())


def test_a_confident_logit_keeps_its_small_loss():
    with reproducible():
        loss = functional.binary_cross_entropy_with_logits(tensor([-40.0, 40.0]), tensor([0.0, 1.0]))
    assert loss.item() == pytest.approx(math.exp(-40), rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: 1.0 - (x > 0), "bool"),
        (lambda x: x.add(x, alpha=True), "Boolean alpha"),
        (lambda x: x.lerp(x.double(), 0.5), "expected dtype"),
        (lambda x: x.long().add_(0.5), "can't be cast"),
        (lambda x: functional.binary_cross_entropy(x + 1, x), "between 0 and 1"),
        (lambda x: torch._foreach_add([x, x], [x]), "same number"),
    ],
)
def test_a_wrong_call_gets_pytorchs_own_error(call, message):
    with reproducible(), pytest.raises(RuntimeError, match=message) as caught:
        call(torch.ones(3))
    assert not isinstance(caught.value, NotReproducibleError)


@pytest.mark.parametrize(
    "call",
    [lambda x: (x * 1j).tan(), lambda x: x.igamma(x), lambda x: special.zeta(2, x / -3e-4)],
)
def test_what_is_not_covered_is_refused(call):
    with reproducible(), pytest.raises(NotReproducibleError):
        call(torch.ones(3))


def test_an_operand_that_overlaps_the_target_is_read_first():
    x = torch.arange(1.0, 40001).view(400, 100)
    y, centred, summed = x.clone(), x - x[0], x[1:] + x[:-1]
    with reproducible():
        assert torch.equal(x.sub_(x[0]), centred)
        assert torch.equal(y[1:].add_(y[:-1]), summed)
