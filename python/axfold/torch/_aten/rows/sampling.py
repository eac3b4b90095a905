"""Distributions that take a search or several tries. They work in float64, each element on its own."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import torch

from .... import _core, _pytorch
from ..arrays import WORKING, lend
from ..kernels.seeds import next_seed
from ..table import EXACT, Unsupported, decomposed

_TINIEST = 5e-324
# Hörmann's method holds from here on.
_LARGE_RATE = 10
# From here on the cube root of a gamma draw is normal to a float32's precision, or nearly.
_LARGE_SHAPE = 1000
_MOST_TERMS = 10_000


class Draws:
    """Rounds of values for a flat tensor. However many are taken, the generator gives one seed."""

    def __init__(self, like: Any, generator: Any) -> None:
        self._size, self._device = like.numel(), lend(like).device
        self._seeds: Iterator[int] = count(next_seed(generator, like.device))

    def _next(self, distribution: Any) -> Any:
        seed = next(self._seeds) % 2**64
        return _pytorch.to_torch(distribution((self._size,), seed, dtype="float64", device=self._device))

    def uniform(self) -> Any:
        """In (0, 1]."""
        return 1 - self._next(_core.uniform)

    def normal(self) -> Any:
        return self._next(_core.normal)

    def fork(self) -> "Draws":
        """For a loop whose length depends on the data, so that the draws after it do not."""
        other = object.__new__(Draws)
        other._size, other._device = self._size, self._device
        other._seeds = count(next(self._seeds) * 0x9E3779B97F4A7C15)
        return other


def _flat(x: Any) -> Any:
    if x.dtype not in WORKING:
        raise Unsupported(f"it needs floats of 16 bits or more, not {x.dtype}")
    return x.reshape(-1).double()


def _places(condition: Any) -> Any:
    return condition.nonzero()[:, 0]


@decomposed("multinomial")
def multinomial(
    weights: Any, samples: int, replacement: bool = False, *, generator: Any = None, out: Any = None
) -> Any:
    if weights.is_meta:
        return EXACT
    if out is not None and out.dtype is not torch.int64:
        raise Unsupported(f"it needs an out of int64, not {out.dtype}")
    if weights.dtype not in WORKING or weights.ndim not in (1, 2) or samples < 1:
        raise Unsupported("it needs one or two axes of floats, and a positive number of samples")
    if weights.shape[-1] < (1 if replacement else samples):
        raise Unsupported(f"{weights.shape[-1]} categories are too few for {samples} samples")
    sums = weights.cumsum(-1, dtype=torch.float64)
    total = sums[..., -1:]
    if weights.numel() and not (weights.min() >= 0 and ((total > 0) & (total < torch.inf)).all()):
        raise Unsupported("it needs weights that are not negative, and whose sum is positive and finite")
    if samples > 1 and not replacement:
        # Each category arrives after an exponential time at its own rate, and the first ones are the sample.
        waits = torch.empty_like(sums).exponential_(generator=generator).clamp_min(_TINIEST)
        return (weights.double().log() - waits.log()).topk(samples).indices.contiguous()
    # A tree's prefix sums never fall, and a weight of 0 leaves them as they are, so it is never found.
    fractions = 1 - sums.new_empty((*weights.shape[:-1], samples)).uniform_(generator=generator)
    return torch.searchsorted(sums.contiguous(), (fractions * total).clamp_min(_TINIEST))


def _log_of_gamma_draw(shape: Any, draws: Draws) -> Any:
    """Marsaglia and Tsang (2000). The logarithm, as a small shape's draw underflows."""
    boost = torch.where(shape < 1, draws.uniform().log() / shape, 0)
    d = torch.where(shape < 1, shape + 1, shape) - 1 / 3
    found, tries = d.log(), draws.fork()
    pending = _places((shape >= 0) & (shape < torch.inf))
    while len(pending):
        z, u, own = tries.normal()[pending], tries.uniform()[pending], d[pending]
        log_v = 3 * (z / (9 * own).sqrt()).log1p()
        is_taken = u.log() < z * z / 2 + own * (log_v - log_v.expm1())
        found[pending[is_taken]] += log_v[is_taken]
        pending = pending[~is_taken]
    return torch.where(shape < 0, torch.nan, found + boost)


@decomposed("_standard_gamma")
def standard_gamma(shape: Any, generator: Any = None) -> Any:
    if shape.is_meta:
        return EXACT
    found = _log_of_gamma_draw(_flat(shape), Draws(shape, generator)).exp().view(shape.shape)
    return found.clamp_min(torch.finfo(shape.dtype).tiny).to(shape.dtype)


@decomposed("_standard_gamma_grad")
def standard_gamma_gradient(shapes: Any, draws: Any) -> Any:
    """How a draw moves with its shape a at a fixed quantile: -(dP/da) / (dP/dx), from the series of P(a, x).

    It cancels in the upper tail, to an error of about 1e-16 over the chance of a larger draw.
    """
    if shapes.is_meta:
        return EXACT
    shapes, draws = torch.broadcast_tensors(shapes, draws)
    a, x = _flat(shapes), _flat(draws)
    root = ((x / a).log() / 3).exp()
    by_cube_root = root * root * (1.5 - root / 2 + 1 / (6 * a))
    total, factor = torch.zeros_like(x), x.log() - (a + 1).digamma()
    term = torch.where(a < _LARGE_SHAPE, x / a, 0)
    least = term * 2**-60
    for k in count(1):
        total -= term * factor
        term, factor = term * x / (a + k), factor - 1 / (a + k)
        term = torch.where((term > least) & (term < torch.inf), term, 0)
        if not term.any():
            break
    return torch.where(a < _LARGE_SHAPE, total, by_cube_root).view(shapes.shape).to(shapes.dtype)


@decomposed("_sample_dirichlet")
def sample_dirichlet(concentration: Any, generator: Any = None) -> Any:
    if concentration.is_meta:
        return EXACT
    logs = _log_of_gamma_draw(_flat(concentration), Draws(concentration, generator))
    limits = torch.finfo(concentration.dtype)
    shares = logs.view(concentration.shape).softmax(-1)
    return shares.clamp(limits.tiny, 1 - limits.eps / 2).to(concentration.dtype)


def _beta_fraction(p: Any, q: Any, y: Any, dp: Any) -> tuple[Any, Any]:
    """The incomplete beta function's continued fraction, by Lentz's method, and its logarithm's slope.

    The slope is by p where dp is 1, and by q where it is 0. Each element stops on its own.
    """
    value, slope = torch.ones_like(y), torch.zeros_like(y)
    c, d, c_slope, d_slope = value, slope, slope, slope
    goes_on = torch.ones_like(y, dtype=torch.bool)
    for k in range(1, _MOST_TERMS):
        m = k // 2
        if k % 2:
            top, top_rate = -(p + m) * (p + q + m), -(p + m) - dp * (p + q + m)
        else:
            top, top_rate = m * (q - m), m * (1 - dp)
        low, high = p + (k - 1), p + k
        scale = y / (low * high)
        term, rate = top * scale, (top_rate - top * dp * (1 / low + 1 / high)) * scale
        next_c, next_d = 1 + term / c, 1 / (1 + term * d)
        c_slope, d_slope = (rate - term * c_slope) / (c * next_c), -(rate + term * d_slope) * d * next_d
        c, d = next_c, next_d
        value = torch.where(goes_on, value * c * d, value)
        slope = torch.where(goes_on, slope + c_slope + d_slope, slope)
        if k % 2:
            goes_on &= (c * d - 1).abs() + (c_slope + d_slope).abs() / (1 + slope.abs()) > 1e-13
            if not goes_on.any():
                return value, slope
    raise Unsupported("the concentrations are too large. Use a normal distribution")


@decomposed("_dirichlet_grad")
def dirichlet_gradient(draws: Any, shapes: Any, totals: Any) -> Any:
    """How a draw x of Beta(a, total − a) moves with a at a fixed quantile, over 1 − x."""
    if draws.is_meta:
        return EXACT
    draws, shapes, totals = torch.broadcast_tensors(draws, shapes, totals)
    x, a, total = _flat(draws), _flat(shapes), _flat(totals)
    # Rounding may have lost the other concentrations from the total.
    b = (total - a).clamp_min(total * (torch.finfo(totals.dtype).eps / 4))
    # The fraction is quick below the mean, so above it the other tail is taken.
    is_low = x < (a + 1) / (total + 2)
    p, q = torch.where(is_low, a, b), torch.where(is_low, b, a)
    fraction, slope = _beta_fraction(p, q, torch.where(is_low, x, 1 - x), is_low.double())
    rate = x.log() + (a + b).digamma() - (a + is_low).digamma() - slope
    return (torch.where(is_low, -x, x) * rate / (p * fraction)).view(draws.shape).to(draws.dtype)


def _poisson_by_inversion(rate: Any, u: Any) -> Any:
    found, mass = torch.zeros_like(rate), (-rate).exp()
    for k in count(1):
        u = u - mass
        # Rounding may leave the masses' sum just short of u.
        goes_on = (u > 0) & (mass > 2**-60)
        if not goes_on.any():
            break
        found += goes_on
        mass = mass * rate / k
    return found


@decomposed("poisson")
def poisson(rates: Any, generator: Any = None) -> Any:
    """A large rate goes by Hörmann's transformed rejection (1993)."""
    if rates.is_meta:
        return EXACT
    flat = _flat(rates)
    if not ((flat >= 0) & (flat < torch.inf)).all():
        raise Unsupported("it needs rates that are finite and not negative")
    draws = Draws(rates, generator)
    found = _poisson_by_inversion(torch.where(flat < _LARGE_RATE, flat, 0), draws.uniform())
    pending = _places(flat >= _LARGE_RATE)
    while len(pending):
        u, v, rate = draws.uniform()[pending] - 0.5, draws.uniform()[pending], flat[pending]
        b = 0.931 + 2.53 * rate.sqrt()
        a, margin = 0.02483 * b - 0.059, 0.5 - u.abs()
        k = ((2 * a / margin + b) * u + rate + 0.43).floor()
        height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b)
        is_taken = (margin >= 0.07) & (v <= 0.9277 - 3.6224 / (b - 2))
        is_taken |= (k >= 0) & (height.log() <= k * rate.log() - rate - (k + 1).lgamma())
        found[pending[is_taken]] = k[is_taken]
        pending = pending[~is_taken]
    return found.view(rates.shape).to(rates.dtype)


@decomposed("binomial")
def binomial(counts: Any, probabilities: Any, generator: Any = None) -> Any:
    """The median of n uniform values has a beta distribution, and settles half of the trials."""
    if counts.is_meta:
        return EXACT
    if counts.dtype is not probabilities.dtype or not counts.isfinite().all():
        raise Unsupported("it needs finite counts, and probabilities of their dtype")
    counts, probabilities = torch.broadcast_tensors(counts, probabilities)
    n, p, draws = _flat(counts).floor(), _flat(probabilities), Draws(counts, generator)
    found = torch.zeros_like(n).masked_fill(p.isnan(), torch.nan)
    while (n > 0).any():
        rank = ((n + 1) / 2).floor()
        median = (_log_of_gamma_draw(rank, draws) - _log_of_gamma_draw(n + 1 - rank, draws)).sigmoid()
        is_below = (n > 0) & (median < p)
        found += torch.where(is_below, rank, 0)
        n = torch.where(is_below, n - rank, rank - 1)
        p = torch.where(is_below, (p - median) / (1 - median), p / median)
    return found.view(counts.shape).to(counts.dtype)
