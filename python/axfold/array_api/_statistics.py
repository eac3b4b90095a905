"""Statistical and utility functions."""

import builtins
from collections.abc import Callable

import axfold as af

from .._tensor import Tensor
from ._arguments import Axes, DType, along, array


def _float_parts(x: Tensor) -> list[Tensor]:
    if "complex" in x._dtype_name:
        return [x.real, x.imag]
    return [x] if "float" in x._dtype_name else []


def _sign_zeros(result: Tensor, x: Tensor, find: Callable[[Tensor, Tensor], Tensor | None]) -> Tensor:
    """A sum of axfold's that is zero is +0. The standard's is that of repeated `add`: -0 if every term is.

    `find` takes real sums and their terms, and gives a mask of the sums that must be -0, or None if none is.
    """
    parts = zip(_float_parts(result.detach()), _float_parts(x.detach()), strict=False)
    masks = [find(sums, terms) for sums, terms in parts] if x.size else []
    if builtins.all(mask is None for mask in masks):
        return result
    # A write to the result would spoil its gradient. -(-0 - v) is v, and -(+0 - +0) is -0.
    zeros = -af.zeros(result.shape, dtype=result.dtype, device=result.device)
    for part, mask in zip(_float_parts(zeros), masks, strict=False):
        if mask is not None:
            part[mask] = 0
    return -(zeros - result)


def cumulative_prod(
    x: Tensor, /, *, axis: int | None = None, dtype: DType | None = None, include_initial: bool = False
) -> Tensor:
    """The running product. `include_initial` puts a 1 in front."""
    return af.cumulative_prod(along(x, axis), axis, dtype=dtype, include_initial=include_initial)


def cumulative_sum(
    x: Tensor, /, *, axis: int | None = None, dtype: DType | None = None, include_initial: bool = False
) -> Tensor:
    """The running sum. `include_initial` puts a 0 in front."""
    x = along(x, axis)

    def count(mask: Tensor) -> Tensor:
        return af.cumulative_sum(mask, axis, include_initial=include_initial)

    def find(sums: Tensor, terms: Tensor) -> Tensor | None:
        first = af.take(terms, [0], axis=axis).astype(sums.dtype)
        if not ((first == 0) & first.signbit()).any():
            return None
        is_negative = terms.signbit()
        return (sums == 0) & (count(is_negative) > 0) & (count(~is_negative) == 0)

    return _sign_zeros(af.cumulative_sum(x, axis, dtype=dtype, include_initial=include_initial), x, find)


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
    x = along(x, axis)

    def find(sums: Tensor, terms: Tensor) -> Tensor | None:
        is_zero = sums == 0
        return is_zero & af.all(terms.signbit(), axis, keepdims) if is_zero.any() else None

    return _sign_zeros(af.sum(x, axis, keepdims, dtype=dtype), x, find)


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
