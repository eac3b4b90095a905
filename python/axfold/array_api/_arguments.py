"""What the namespace's functions take. Each call gets a Tensor, so that each result is one."""

from typing import Any, TypeAlias

from numpy.exceptions import AxisError

from .._tensor import Tensor, beside, tensor

Axes: TypeAlias = int | tuple[int, ...] | None
Device: TypeAlias = str
DType: TypeAlias = Any  # NumPy's, as Tensor.dtype is
Scalar: TypeAlias = bool | int | float | complex
Shape: TypeAlias = int | tuple[int, ...]

SCALARS = (bool, int, float, complex)


def array(x: Any) -> Tensor:
    return x if isinstance(x, Tensor) else tensor(x)


def along(x: Any, axis: Axes) -> Tensor:
    """x, for a call with `axis`. axfold's own functions take axis 0 at rank 0, but the standard does not."""
    checked = array(x)
    if axis is not None and not checked.shape and axis != ():
        raise AxisError(f"axis {axis} is out of range for shape ()")
    return checked


def pair(x1: Any, x2: Any) -> tuple[Any, Any]:
    """Two operands, of which one is now a Tensor. A Python scalar stays one, to take the other's dtype."""
    if isinstance(x1, Tensor):
        return x1, beside(x1, x2)
    if isinstance(x2, Tensor):
        return beside(x2, x1), x2
    return pair(x1, tensor(x2)) if type(x1) in SCALARS else pair(tensor(x1), x2)
