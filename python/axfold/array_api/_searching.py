"""Indexing, searching, sorting and set functions."""

from typing import Any, Literal

import axfold as af

from .._tensor import Tensor, beside
from ._arguments import Axes, Scalar, along, array, pair


def take(x: Tensor, indices: Tensor, /, *, axis: int | None = None) -> Tensor:
    """The parts of x at these indices along an axis."""
    return af.take(along(x, axis), indices, axis=axis)


def take_along_axis(x: Tensor, indices: Tensor, /, *, axis: int = -1) -> Tensor:
    """The elements at these indices along an axis, where each line has indices of its own."""
    return af.take_along_axis(along(x, axis), indices, axis=axis)


def argmax(x: Tensor, /, *, axis: int | None = None, keepdims: bool = False) -> Tensor:
    """The index of the first largest element."""
    return af.argmax(along(x, axis), axis, keepdims)


def argmin(x: Tensor, /, *, axis: int | None = None, keepdims: bool = False) -> Tensor:
    """The index of the first smallest element."""
    return af.argmin(along(x, axis), axis, keepdims)


def count_nonzero(x: Tensor, /, *, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """How many elements are not zero."""
    return af.count_nonzero(along(x, axis), axis, keepdims)


def nonzero(x: Tensor, /) -> tuple[Tensor, ...]:
    """For each axis, the indices of the elements that are not zero."""
    return af.nonzero(array(x))


def searchsorted(
    x1: Tensor,
    x2: Tensor | int | float,
    /,
    *,
    side: Literal["left", "right"] = "left",
    sorter: Tensor | None = None,
) -> Tensor:
    """Where each element of x2 would go in the sorted x1."""
    x1 = array(x1)
    return af.searchsorted(x1, beside(x1, x2), side=side, sorter=sorter)


def where(condition: Tensor, x1: Tensor | Scalar, x2: Tensor | Scalar, /) -> Tensor:
    """x1 where the condition holds, and x2 elsewhere."""
    if isinstance(x1, Tensor) or isinstance(x2, Tensor):
        x1, x2 = pair(x1, x2)
    return af.where(array(condition), x1, x2)


def argsort(x: Tensor, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Tensor:
    """The indices that sort x. Every sort is stable."""
    return af.argsort(along(x, axis), axis, descending=descending, stable=stable)


def sort(x: Tensor, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Tensor:
    """x in order along an axis. NaN is above every number."""
    return af.sort(along(x, axis), axis, descending=descending, stable=stable)


def isin(x1: Tensor | Scalar, x2: Tensor | Scalar, /, *, invert: bool = False) -> Tensor:
    """Whether each element of x1 is among those of x2."""
    return af.isin(*pair(x1, x2), invert=invert)


def unique_all(x: Tensor, /) -> Any:
    """A named tuple of the distinct `values`, their first `indices`, `inverse_indices` and `counts`."""
    return af.unique_all(array(x))


def unique_counts(x: Tensor, /) -> Any:
    """A named tuple of the distinct `values` and their `counts`."""
    return af.unique_counts(array(x))


def unique_inverse(x: Tensor, /) -> Any:
    """A named tuple of the distinct `values`, and the `inverse_indices` that make x from them."""
    return af.unique_inverse(array(x))


def unique_values(x: Tensor, /) -> Tensor:
    """The distinct elements, in order. Each NaN is distinct."""
    return af.unique_values(array(x))
