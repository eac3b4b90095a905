"""The norms a pass at a time, as ATen wants each group's statistics and hands them to the backward operation.

A result has the bits of axfold's own norms. Statistics keep their reduced axes, and are in the working type.
"""

from math import prod
from typing import Any

import torch

from ... import _core
from .arrays import WORKING, empty, lend
from .casting import cast
from .formula import Formula
from .table import Unsupported

Axes = tuple[int, ...]

_SHIFTED = Formula(lambda x, pivot: x - pivot)
_SQUARED = Formula(lambda x, pivot, centre: (x - pivot - centre).square())
SUM = Formula(lambda a, b: a + b)
_PRODUCT = Formula(lambda a, b: a * b)
RSTD = Formula(lambda var, eps: 1 / (var + eps).sqrt())

_BY_DEVIATION = Formula(lambda x, mean, g: (x - mean) * g)
_BY_DEVIATION_AND = Formula(lambda x, mean, g, factor: (x - mean) * g * factor)
_SLOPE = Formula(lambda total, rstd, count: total / count * rstd * rstd)
_OFFSET = Formula(lambda total, count: total / count)
_OF_X = Formula(lambda x, mean, slope, offset, h, factor: (h - ((x - mean) * slope + offset)) * factor)


def _reduced(shape: Any, axes: Axes) -> list[int]:
    return [1 if axis in axes else length for axis, length in enumerate(shape)]


def _count(x: Any, axes: Axes) -> int:
    return prod(x.shape[axis] for axis in axes)


def _reduce(reduction: Any, axes: Axes, formula: Formula | None, x: Any, *others: Any) -> Any:
    out = empty(_reduced(x.shape, axes), x, WORKING[x.dtype])
    first, steps = formula.map(x, *others) if formula else (lend(x), None)
    reduction(first, axes, True, map=steps, out=lend(out))
    return out


def moments(x: Any, axes: Axes) -> tuple[Any, Any, Any]:
    """Each group's first element, its mean less that, and its variance."""
    shape = _reduced(x.shape, axes)
    pivot = x.as_strided(shape, x.stride()) if x.numel() else x.new_zeros(shape)
    centre = _reduce(_core.mean, axes, _SHIFTED, x, pivot)
    return pivot, centre, _reduce(_core.mean, axes, _SQUARED, x, pivot, centre)


def mean_from(pivot: Any, centre: Any) -> Any:
    return SUM.run(centre.dtype, centre, pivot, out=centre)


def normalize(
    out: Any, x: Any, axes: Axes, weight: Any, bias: Any, *, eps: float, joins_weight: bool = False
) -> tuple[Any, Any, Any]:
    """Writes `out`, and gives the mean, the variance and 1 / √(variance + eps).

    With `joins_weight` the last is multiplied by the weight before it meets x, as in batch_norm.
    """
    pivot, centre, var = moments(x, axes)
    rstd = RSTD(var, eps)
    factors = (_PRODUCT(rstd, weight), None) if joins_weight and weight is not None else (rstd, weight)
    steps = zip(("sub", "sub", "mul", "mul", "add"), (pivot, centre, *factors, bias), strict=True)
    _core.apply(lend(x), [(step, lend(each)) for step, each in steps if each is not None], out=lend(out))
    return mean_from(pivot, centre), var, rstd


def scale(out: Any, x: Any, axes: Axes, weight: Any, eps: float) -> None:
    """rms_norm, for any eps."""
    rstd = RSTD(_reduce(_core.mean, axes, _SQUARED, x, 0, 0), eps)
    _BY_DEVIATION_AND.run(x.dtype, x, 0, rstd, 1 if weight is None else weight, out=out)


def _weighted(g: Any, weight: Any, of_x: Any) -> Any:
    """In the working type, and in x's gradient if that has it."""
    return g if weight is None else _PRODUCT.run(WORKING[g.dtype], g, weight, out=of_x)


def gradients_by_element(
    of_x: Any, g: Any, x: Any, axes: Axes, mean: Any, rstd: Any, weight: Any, wanted: Any
) -> tuple[Any, Any]:
    """For a weight with an element for each of a group's. Writes `of_x`, and gives the other two.

    With no mean it is rms_norm.
    """
    rows = tuple(axis for axis in range(x.ndim) if axis not in axes)
    is_centred = mean is not None
    mean = mean if is_centred else 0
    if of_x is not None:
        h = _weighted(g, weight, of_x)
        slope = _SLOPE(_reduce(_core.sum, axes, _BY_DEVIATION, x, mean, h), rstd, _count(x, axes))
        offset = _reduce(_core.mean, axes, None, h) if is_centred else 0
        _OF_X.run(x.dtype, x, mean, slope, offset, h, rstd, out=of_x)
    return (
        _reduce(_core.sum, rows, _BY_DEVIATION_AND, x, mean, g, rstd) if wanted[1] else None,
        _reduce(_core.sum, rows, None, g) if wanted[2] else None,
    )


def _sums_over_places(g: Any, x: Any, mean: Any) -> tuple[Any, Any]:
    """With a mean for each row, the rows are one run."""
    means = mean.expand(*x.shape[:3], 1).contiguous()
    return _reduce(_core.sum, (3,), None, g), _reduce(_core.sum, (3,), _BY_DEVIATION, x, means, g)


def gradients_of_groups(of_x: Any, g: Any, x: Any, mean: Any, rstd: Any, weight: Any) -> tuple[Any, Any]:
    """Likewise for (batch, groups, channels of a group, places)."""
    totals, products = _sums_over_places(g, x, mean)
    if of_x is not None:
        count, factor = _count(x, (2, 3)), 1 if weight is None else weight
        slope = _SLOPE(_reduce(_core.sum, (2,), _PRODUCT, products, factor), rstd, count)
        offset = _OFFSET(_reduce(_core.sum, (2,), _PRODUCT, totals, factor), count)
        _OF_X.run(x.dtype, x, mean, slope, offset, _weighted(g, weight, of_x), rstd, out=of_x)
    return _reduce(_core.sum, (0,), _PRODUCT, products, rstd), _reduce(_core.sum, (0,), None, totals)


def gradients_of_batch(
    of_x: Any, g: Any, x: Any, mean: Any, rstd: Any, weight: Any, training: bool
) -> tuple[Any, Any]:
    """Likewise for (batch, channels, 1, places). Outside training the statistics are constants."""
    total, product = (_reduce(_core.sum, (0,), None, each) for each in _sums_over_places(g, x, mean))
    if of_x is not None:
        count, factor = _count(x, (0, 3)), rstd if weight is None else _PRODUCT(rstd, weight)
        if training:
            slope, offset = _SLOPE(product, rstd, count), _OFFSET(total, count)
            _OF_X.run(x.dtype, x, mean, slope, offset, g, factor, out=of_x)
        else:
            _PRODUCT.run(x.dtype, g, factor, out=of_x)
    return _PRODUCT(product, rstd), total


# ---- Arguments --------------------------------------------------------------------------------------------


def dtype_of_parameters(x: Any, shape: Any, *parameters: Any) -> Any:
    """It is x's, or float32 beside 16 bits. This checks their shapes too."""
    dtypes = {each.dtype for each in parameters if each is not None} or {x.dtype}
    if x.dtype not in WORKING or dtypes not in ({x.dtype}, {WORKING[x.dtype]}):
        raise Unsupported(f"it does not take x of {x.dtype} with parameters of {dtypes}. Cast them")
    for each in parameters:
        if each is not None and each.shape != shape:
            raise Unsupported(f"a parameter has shape {list(each.shape)}, and must have {list(shape)}")
    return dtypes.pop()


def statistics(x: Any, dtype: Any, shape: Any, *found: Any) -> list[Any]:
    """As PyTorch returns them: on a CPU in the parameters' dtype, and on a GPU in the working type."""
    return [(cast(each, dtype) if x.is_cpu else each).reshape(shape) for each in found]


def of_parameters(dtype: Any, shape: Any, found: Any, wanted: Any) -> list[Any]:
    pairs = zip(found, wanted[1:], strict=True)
    return [cast(each, dtype).view(shape) if flag else None for each, flag in pairs]


def widened(x: Any, *parameters: Any) -> list[Any]:
    """Arguments with which the statistics stay in float32 on a CPU too, for the backward pass."""
    dtypes = {each.dtype for each in parameters if each is not None}
    if x.dtype not in (torch.float16, torch.bfloat16) or dtypes - {x.dtype}:
        return [x, *parameters]
    return [x if dtypes else x.float(), *(each if each is None else each.float() for each in parameters)]
