"""Special functions, from series whose coefficients are worked out in exact fractions.

All but erfinv work in float64, and are rounded once. Both sides of a branch are computed for every element.
"""

from collections.abc import Callable, Collection, Sequence
from fractions import Fraction
from functools import cache, partial
from math import comb, factorial, inf, nan, pi, prod, sqrt
from typing import Any

import torch
from torch import Tensor, where

from ..arrays import WORKING, write
from ..formula import Formula, Value
from ..promotion import floating_dtype
from ..table import Kernel, Unsupported, computed, decomposed, refused

LOG_PI = 1.1447298858494002
HALF_LOG_TWO_PI = 0.9189385332046728
EULER_GAMMA = 0.5772156649015329
# From here on, ten terms of an asymptotic series of the gamma family reach the last bit.
LARGE, TERMS = 12, 10
LOWEST_OFFSET = -1000  # zeta adds a term for each unit below LARGE


def _horner(total: Value, x: Value, *coefficients: Value) -> Value:
    for each in coefficients:
        total = total.fma(x, each)
    return total


def _erfinv_guess(logarithm: Value) -> Value:
    """Winitzki's, from the logarithm of 1 - y²."""
    u, v = logarithm.fma(0.5, 2 / (pi * 0.147)), logarithm * (-1 / 0.147)
    return (v / (u.fma(u, v).sqrt() + u)).sqrt()


def _halley(x: Value, residual: Value) -> Value:
    root = (x.square() * 0.5).exp()  # its square overflows where the residual is subnormal
    newton = root * residual * root * (sqrt(pi) / 2)
    return x - newton / newton.fma(x, 1)


HORNER = Formula(lambda total, x, a, b, c, d, e, f, g, h: _horner(total, x, a, b, c, d, e, f, g, h))
LOG_OF_REST = Formula(lambda y, rest: (rest > 0.5).select((-y.square()).log1p(), ((2 - rest) * rest).log()))
ERFINV_GUESS = Formula(_erfinv_guess)
ERF_RESIDUAL = Formula(lambda x, y, rest: (rest > 0.5).select(x.erf() - y.abs(), rest - x.erfc()))
HALLEY = Formula(_halley)
RISE = Formula(lambda product, t, n, k: ((t + k) * product).keep(n > k, product))
REST = Formula(lambda y: 1 - y.abs())
WITH_SIGN = Formula(lambda x, y, rest: (y.sign() * x.keep(rest, inf)).keep(y, y))
EXP_OF_SQUARE = Formula(
    lambda x: x.fma(x, -(square := x.square())).fma(e := square.exp(), e).keep(e < inf, e)
)


def polynomial(x: Tensor, coefficients: Sequence[Any]) -> Any:
    """The lowest power first. Each pass takes eight."""
    descending = [0.0] * (-len(coefficients) % 8) + [float(each) for each in reversed(coefficients)]
    found = 0.0
    for start in range(0, len(descending), 8):
        found = HORNER.run(x.dtype, found, x, *descending[start : start + 8])
    return found


def in_float64(function: Callable[..., Any], floats: Collection[Any] = WORKING) -> Kernel:
    def kernel(*operands: Any) -> Any:
        dtype = floating_dtype(*operands)
        if dtype not in floats:
            raise Unsupported(f"it does not take {dtype}. Use float32 or float64")
        like = next(each for each in operands if isinstance(each, Tensor))
        wide = (x if isinstance(x, Tensor) else like.new_full((), x, dtype=torch.float64) for x in operands)
        return function(*(x.double() for x in wide)).to(dtype)

    return kernel


without_16_bits = partial(in_float64, floats=(torch.float32, torch.float64))  # as in PyTorch


def _inverse_erf(dtype: Any, y: Any, rest: Any, passes: int, out: Any = None) -> Any:
    """`rest` is 1 - |y|, which holds the digits of the tails."""
    working = rest.dtype
    scratch = LOG_OF_REST.run(working, y, rest)
    x = ERFINV_GUESS(scratch)
    for _ in range(passes):
        HALLEY(x, ERF_RESIDUAL.run(working, x, y, rest, out=scratch), out=x)
    return WITH_SIGN.run(dtype, x, y, rest, out=scratch if out is None else out)


@computed("erfinv")
def erfinv(y: Any, *, out: Any = None) -> Any:
    dtype = floating_dtype(y)
    return _inverse_erf(
        dtype, y, REST.run(WORKING.get(dtype, dtype), y), 3 if dtype.itemsize == 8 else 2, out
    )


@decomposed("special_ndtri")
@without_16_bits
def ndtri(p: Tensor) -> Any:
    return _inverse_erf(p.dtype, 2 * p - 1, 2 * torch.minimum(p, 1 - p), passes=5) * sqrt(2)


@decomposed("special_erfcx")
@without_16_bits
def erfcx(x: Tensor) -> Any:
    series = polynomial(-0.5 / x / x, [prod(range(1, 2 * k, 2)) for k in range(8)])
    return where(x < 26, EXP_OF_SQUARE(x) * x.erfc(), series / sqrt(pi) / x)


@decomposed("special_log_ndtr")
@without_16_bits
def log_ndtr(x: Tensor) -> Any:
    t = x * sqrt(0.5)
    return where(x < -1, (erfcx(-t) / 2).log() - x / 2 * x, (t.erfc() / -2).log1p())


@cache
def _bernoulli(n: int) -> Fraction:
    return (
        -sum((comb(n + 1, k) * _bernoulli(k) for k in range(n)), Fraction()) / (n + 1) if n else Fraction(1)
    )


def _bernoulli_series(divisor: Callable[[int], int]) -> list[Fraction]:
    return [_bernoulli(n) / divisor(n) for n in range(2, 2 * TERMS + 1, 2)]


@cache
def _lgamma_at_two() -> list[float]:
    """Its Taylor series, whose terms are ±(ζ(s) - 1) / s. Euler and Maclaurin's sum gives ζ."""
    coefficients, w = [0, 1 - EULER_GAMMA], Fraction(LARGE)
    for s in range(2, 32):
        tail = w / (s - 1) + Fraction(1, 2)
        for j, each in enumerate(_bernoulli_series(factorial)):
            tail += each * prod(range(s, s + 2 * j + 1)) / w ** (2 * j + 1)
        head = sum(Fraction(1, k**s) for k in range(2, LARGE))
        coefficients.append(float((-1) ** s * (head + tail / w**s) / s))
    return coefficients


@decomposed("lgamma")
@in_float64
def lgamma(x: Tensor) -> Any:
    z = x.abs()
    # A small argument moves by whole steps to 2 + t, so the zeros at 1 and 2 keep their digits.
    n = z.round()
    t, rising = z - n, torch.ones_like(z)
    for k in range(2, LARGE):
        RISE(rising, t, n, k, out=rising)
    shift = where(n > 1, rising.log(), -t.log1p() - where(n == 0, t.log(), 0))
    series = polynomial(1 / z / z, _bernoulli_series(lambda n: n * (n - 1))) / z
    stirling = (z - 0.5) * (z.log() - 1) + (series + (HALF_LOG_TWO_PI - 0.5))
    positive = where(z < LARGE, polynomial(t, _lgamma_at_two()) + shift, stirling)
    reflected = -(torch.sinc(t) * t.abs()).log() - z.log() - positive
    return where((z == inf) | (x < 0) & (t == 0), inf, where(x < 0, reflected, positive))


@decomposed("mvlgamma")
def mvlgamma(x: Any, p: int) -> Any:
    if p < 1 or x.dtype is torch.bool:
        raise Unsupported(f"it does not take p={p} with {x.dtype}")
    return in_float64(lambda z: sum(lgamma(z - k / 2) for k in range(p)) + p * (p - 1) / 4 * LOG_PI)(
        x.contiguous()
    )


@decomposed("digamma")
@in_float64
def digamma(x: Tensor) -> Any:
    z = where(x < 0, 1 - x, x)
    w = z + LARGE
    series = polynomial(w.pow(-2), [0, *_bernoulli_series(lambda n: n)])
    positive = w.log() - (series + 0.5 / w) - sum(1 / (z + k) for k in reversed(range(LARGE)))
    t = x - x.round()
    reflected = where(t == 0, nan, positive - pi / (pi * t).tan())
    return where(x < 0, reflected, where(x == 0, -1 / x, positive))


@decomposed("special_zeta special_zeta.self_scalar special_zeta.other_scalar")
@without_16_bits
def zeta(s: Tensor, q: Tensor) -> Any:
    """Hurwitz's, by Euler and Maclaurin's sum."""
    is_pole, is_undefined = (q <= 0) & (q == q.floor()), (q < 0) & (s != s.floor())
    count = LARGE - where(is_pole | is_undefined | q.isnan(), 0, q.clamp(max=0).floor())
    most = int(count.max()) if count.numel() else 0
    if most > LARGE - LOWEST_OFFSET:
        raise Unsupported(f"its argument must be above {LOWEST_OFFSET}. Use the reflection formula")
    w = q + count
    power = w.pow(-s)
    tail, term = power / 2, power * s / w
    for j, each in enumerate(_bernoulli_series(factorial)):
        tail, term = tail + term * float(each), term * (s + 2 * j + 1) / w * (s + 2 * j + 2) / w
    total = where(power == 0, 0, tail) + w.pow(1 - s) / (s - 1)
    for k in reversed(range(most)):
        total = where(count > k, total + (q + k).pow(-s), total)
    return where(s < 1, nan, where((s == 1) | is_pole, inf, where(is_undefined, nan, total)))


@decomposed("polygamma")
def polygamma(n: int, x: Any) -> Any:
    if n < 0:
        raise Unsupported(f"n={n} is negative")
    scale = float(factorial(n)) if n <= 170 else inf
    return in_float64(lambda q: zeta(n + 1, q) * (scale if n % 2 else -scale))(x) if n else digamma(x)


@decomposed("polygamma_")
def polygamma_in_place(x: Any, n: int) -> Any:
    """Its arguments come in the other order."""
    return write(x, polygamma(n, x), may_resize=False)


def _bessel_i(order: int, is_scaled: bool) -> Kernel:
    """The power series has positive terms. At 20 the asymptotic one takes over."""

    @cache
    def series() -> tuple[list[float], list[float]]:
        near = [1 / (factorial(k) * factorial(k + order)) for k in range(40)]
        far = [prod(j * j - 4 * order for j in range(1, 2 * k, 2)) / (factorial(k) * 8**k) for k in range(32)]
        return near, far

    def function(x: Tensor) -> Any:
        z = x.abs()
        near = polynomial(z * z / 4, series()[0]) * (z / 2 if order else 1)
        far = polynomial(1 / z, series()[1]) / sqrt(2 * pi) / z.sqrt()
        if is_scaled:
            found = where(z < 20, near * (-z).exp(), far)
        else:
            found = where(z < 20, near, where(z == inf, inf, far * (root := (z / 2).exp()) * root))
        return found.copysign(x) if order else found

    return in_float64(function)


decomposed("i0 special_modified_bessel_i0")(_bessel_i(0, is_scaled=False))
decomposed("special_i1 special_modified_bessel_i1")(_bessel_i(1, is_scaled=False))
decomposed("special_i0e")(_bessel_i(0, is_scaled=True))
decomposed("special_i1e")(_bessel_i(1, is_scaled=True))
refused(
    "axfold has no incomplete gamma function. Compute it once outside the switch, and load it",
    "igamma igammac",
)
