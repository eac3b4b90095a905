"""Statistical and utility functions."""

import axfold as af

from .._tensor import Tensor
from ._arguments import Axes, DType, along, array


def _is_floating(x: Tensor) -> bool:
    return "float" in x._dtype_name or "complex" in x._dtype_name


def _float_parts(sums: Tensor, x: Tensor) -> list[tuple[Tensor, Tensor]]:
    """Writable views of the sums' real and imaginary parts, each with its terms, if these can be -0.

    A sum of axfold's that is zero is +0. The standard's is that of repeated `add`: -0 if every term is.
    """
    if not x.size or not (_is_floating(sums) and _is_floating(x)):
        return []
    sums, x = sums.detach(), x.detach()
    if "complex" in x._dtype_name:
        return [(sums.real, x.real), (sums.imag, x.imag)]
    return [(sums.real if "complex" in sums._dtype_name else sums, x)]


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
    result = af.cumulative_sum(x, axis, dtype=dtype, include_initial=include_initial)
    for pair in _float_parts(result, x):
        sums, terms = (af.moveaxis(each if each.shape else each[None], axis or 0, 0) for each in pair)
        sums = sums[-len(terms) :]
        if ((sums[0] == 0) & terms[0].signbit()).any():
            sums[(sums == 0) & (af.cumulative_sum(~terms.signbit(), 0) == 0)] = -0.0
    return result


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
    result = af.sum(x, axis, keepdims, dtype=dtype)
    for sums, terms in _float_parts(result, x):
        if (is_zero := sums == 0).any():
            sums[is_zero & af.all(terms.signbit(), axis, keepdims)] = -0.0
    return result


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
