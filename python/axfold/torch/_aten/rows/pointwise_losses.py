"""Losses that are a formula of each element. Their sum or mean is the tree over the elements, row-major."""

from math import prod
from typing import Any

import torch

from .... import _core
from ..arrays import WORKING, empty, lend
from ..formula import Formula
from ..promotion import promoted
from ..table import Unsupported, computed

NONE, MEAN, SUM = range(3)

SQUARED_ERROR = Formula(lambda x, y: (x - y).square())
SQUARED_ERROR_BACKWARD = Formula(lambda x, y, g, share: (x - y) * share * g)
SMOOTH_L1 = Formula(
    lambda x, y, beta, half: ((z := (x - y).abs()) < beta).select(z * 0.5 * z / beta, z - half)
)
SMOOTH_L1_BACKWARD = Formula(
    lambda x, y, g, share, beta: ((d := x - y).abs() < beta).select(d / beta, d.sign()) * share * g
)
HUBER = Formula(
    lambda x, y, delta, half: ((z := (x - y).abs()) < delta).select(z * 0.5 * z, (z - half) * delta)
)
HUBER_BACKWARD = Formula(lambda x, y, g, share, low, high: (x - y).max(low).min(high) * share * g)
SOFT_MARGIN = Formula(lambda x, y: (-(x * y)).softplus())
SOFT_MARGIN_BACKWARD = Formula(lambda x, y, g, share: -(-(x * y)).sigmoid() * y * share * g)
IS_NO_PROBABILITY = Formula(lambda p: ((p >= 0) & (p <= 1)).logical_not())
# PyTorch holds each logarithm above -100, and the gradient's divisor above 1e-12.
ENTROPY_OF_ONES = Formula(lambda p, y: p.log().max(-100) * y)
BINARY_ENTROPY = Formula(lambda p, y, weight, ones: ((-p).log1p().max(-100) * (y - 1) - ones) * weight)
BINARY_ENTROPY_BACKWARD = Formula(
    lambda p, y, g, share, weight: (p - y) * g / ((1 - p) * p).max(1e-12) * weight * share
)
# Both terms are positive, so nothing cancels at either end.
BINARY_ENTROPY_OF_LOGITS = Formula(
    lambda y, x, weight, boost: ((-x).softplus() * y).fma(boost, x.softplus() * (1 - y)) * weight
)


def _loss(formula: Formula, dtype: Any, reduction: int, *arguments: Any) -> Any:
    if reduction == NONE:
        return formula.run(dtype, *arguments)
    losses = formula.run(WORKING.get(dtype, dtype), *arguments)
    total = empty((), losses, dtype)
    (_core.mean if reduction == MEAN else _core.sum)(lend(losses), out=lend(total))
    return total


def _share(x: Any, y: Any, reduction: int) -> float:
    """What each element counts for."""
    shape = x.shape if x.shape == y.shape else torch.broadcast_shapes(x.shape, y.shape)
    return 1 / max(prod(shape), 1) if reduction == MEAN else 1


def _factor(weight: Any, x: Any) -> Any:
    if weight is not None and torch.broadcast_shapes(weight.shape, x.shape) != x.shape:
        raise Unsupported(f"a weight of shape {list(weight.shape)} does not fit {list(x.shape)}")
    return 1 if weight is None else weight


@computed("mse_loss")
def mse(x: Any, y: Any, reduction: int = MEAN) -> Any:
    return _loss(SQUARED_ERROR, promoted(x, y), reduction, x, y)


@computed("mse_loss_backward")
def mse_backward(g: Any, x: Any, y: Any, reduction: int) -> Any:
    return SQUARED_ERROR_BACKWARD.run(x.dtype, x, y, g, 2 * _share(x, y, reduction), out=empty(x.shape, x))


@computed("smooth_l1_loss")
def smooth_l1(x: Any, y: Any, reduction: int = MEAN, beta: float = 1.0) -> Any:
    if beta < 0:
        raise Unsupported(f"beta={beta} is negative")
    return _loss(SMOOTH_L1, promoted(x, y), reduction, x, y, beta, beta / 2)


@computed("smooth_l1_loss_backward")
def smooth_l1_backward(g: Any, x: Any, y: Any, reduction: int, beta: float) -> Any:
    return SMOOTH_L1_BACKWARD.run(x.dtype, x, y, g, _share(x, y, reduction), beta, out=empty(x.shape, x))


@computed("huber_loss")
def huber(x: Any, y: Any, reduction: int = MEAN, delta: float = 1.0) -> Any:
    if delta <= 0:
        raise Unsupported(f"delta={delta} is not positive")
    return _loss(HUBER, x.dtype, reduction, x, y, delta, delta / 2)


@computed("huber_loss_backward")
def huber_backward(g: Any, x: Any, y: Any, reduction: int, delta: float) -> Any:
    return HUBER_BACKWARD.run(x.dtype, x, y, g, _share(x, y, reduction), -delta, delta, out=empty(x.shape, x))


@computed("soft_margin_loss")
def soft_margin(x: Any, y: Any, reduction: int = MEAN) -> Any:
    return _loss(SOFT_MARGIN, x.dtype, reduction, x, _factor(y, x))


@computed("soft_margin_loss_backward")
def soft_margin_backward(g: Any, x: Any, y: Any, reduction: int) -> Any:
    return SOFT_MARGIN_BACKWARD.run(x.dtype, x, y, g, _share(x, y, reduction))


def _targets_like(p: Any, y: Any) -> Any:
    """Axes of length 1 do not count."""
    if y.dtype is not p.dtype or y.squeeze().shape != p.squeeze().shape:
        raise Unsupported(f"the targets must be {p.dtype} of shape {list(p.shape)}")
    return y.reshape(p.shape)


@computed("binary_cross_entropy")
def binary_cross_entropy(p: Any, y: Any, weight: Any = None, reduction: int = MEAN) -> Any:
    y = _targets_like(p, y)
    if any(IS_NO_PROBABILITY.run(p.dtype, each).any() for each in (p, y)):
        raise Unsupported("its inputs and targets must lie between 0 and 1")
    ones = ENTROPY_OF_ONES.run(WORKING[p.dtype], p, y)
    return _loss(BINARY_ENTROPY, p.dtype, reduction, p, y, _factor(weight, p), ones)


@computed("binary_cross_entropy_backward")
def binary_cross_entropy_backward(g: Any, p: Any, y: Any, weight: Any = None, reduction: int = MEAN) -> Any:
    y = _targets_like(p, y)
    return BINARY_ENTROPY_BACKWARD.run(p.dtype, p, y, g, _share(p, y, reduction), _factor(weight, p))


@computed("binary_cross_entropy_with_logits")
def binary_cross_entropy_with_logits(
    x: Any, y: Any, weight: Any = None, pos_weight: Any = None, reduction: int = MEAN
) -> Any:
    if not x.is_floating_point():
        raise Unsupported(f"it does not take logits of {x.dtype}. Use a real float")
    factors = _factor(x, y), _factor(weight, y), _factor(pos_weight, y)
    return _loss(BINARY_ENTROPY_OF_LOGITS, y.dtype, reduction, y, *factors)
