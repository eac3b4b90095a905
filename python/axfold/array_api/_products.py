"""The main namespace's linear algebra."""

from collections.abc import Sequence

import axfold as af

from .._tensor import Tensor
from ._arguments import array


def matmul(x1: Tensor, x2: Tensor, /) -> Tensor:
    """x1 @ x2."""
    return af.matmul(array(x1), x2)


def matrix_transpose(x: Tensor, /) -> Tensor:
    """A view with the last two axes swapped."""
    return af.matrix_transpose(array(x))


def tensordot(x1: Tensor, x2: Tensor, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2) -> Tensor:
    """The sum of products over pairs of axes."""
    return af.tensordot(array(x1), x2, axes=axes)


def vecdot(x1: Tensor, x2: Tensor, /, *, axis: int = -1) -> Tensor:
    """The sum of conj(x1) * x2 along an axis."""
    return af.vecdot(array(x1), x2, axis=axis)
