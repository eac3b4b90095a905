"""Statistical and utility functions."""

import axfold as af

from .._tensor import Tensor
from ._arguments import Axes, DType, along, array


def cumulative_prod(
    x: Tensor, /, *, axis: int | None = None, dtype: DType | None = None, include_initial: bool = False
) -> Tensor:
    """The running product. `include_initial` puts a 1 in front."""
    return af.cumulative_prod(along(x, axis), axis, dtype=dtype, include_initial=include_initial)


def cumulative_sum(
    x: Tensor, /, *, axis: int | None = None, dtype: DType | None = None, include_initial: bool = False
) -> Tensor:
    """The running sum. `include_initial` puts a 0 in front."""
    return af.cumulative_sum(along(x, axis), axis, dtype=dtype, include_initial=include_initial)


def max(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """The largest element. That of nothing is the dtype's lowest value."""
    return af.max(along(x, axis), axis, keepdims)


def min(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """The smallest element. That of nothing is the dtype's highest value."""
    return af.min(along(x, axis), axis, keepdims)


def mean(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """The arithmetic mean."""
    return af.mean(along(x, axis), axis, keepdims)


def prod(x: Tensor, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False) -> Tensor:
    """The product. Integers give int64 or uint64."""
    return af.prod(along(x, axis), axis, keepdims, dtype=dtype)


def sum(x: Tensor, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False) -> Tensor:
    """The sum. Integers give int64 or uint64."""
    return af.sum(along(x, axis), axis, keepdims, dtype=dtype)


def std(x: Tensor, /, *, axis: Axes = None, correction: int | float = 0.0, keepdims: bool = False) -> Tensor:
    """The standard deviation. `correction` is taken from the count."""
    return af.std(along(x, axis), axis, keepdims, correction=correction)


def var(x: Tensor, /, *, axis: Axes = None, correction: int | float = 0.0, keepdims: bool = False) -> Tensor:
    """The variance. `correction` is taken from the count."""
    return af.var(along(x, axis), axis, keepdims, correction=correction)


def all(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Whether no element is zero."""
    return af.all(along(x, axis), axis, keepdims)


def any(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Whether some element is not zero."""
    return af.any(along(x, axis), axis, keepdims)


def diff(
    x: Tensor, /, *, axis: int = -1, n: int = 1, prepend: Tensor | None = None, append: Tensor | None = None
) -> Tensor:
    """The differences of neighbours along an axis, taken n times."""
    return af.diff(array(x), axis=axis, n=n, prepend=prepend, append=append)
