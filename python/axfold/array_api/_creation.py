"""Creation functions."""

import math
import numbers
from typing import Any, Literal

import numpy as np

import axfold as af

from .. import _convert, _core, _dlpack
from .._tensor import Tensor, tensor
from ._arguments import SCALARS, Device, DType, Scalar, Shape, array
from ._dtypes import astype, iinfo, isdtype

_EXACT_IN_FLOAT64 = 2**53


class CopyNeededError(BufferError, ValueError):
    """The standard names both errors for a `from_dlpack` that cannot do without a copy."""


def arange(
    start: int | float,
    /,
    stop: int | float | None = None,
    step: int | float = 1,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Tensor:
    """start + i * step, up to and without `stop`. Integers are exact over all 64 bits."""
    bounds: list[Any] = [0, start, step] if stop is None else [start, stop, step]
    bounds = [each.item() if isinstance(each, Tensor | np.generic) else each for each in bounds]
    if not all(isinstance(each, numbers.Integral) for each in bounds):
        return _float_range(bounds[0], bounds[1], float(bounds[2]), dtype, device)
    start, stop, step = bounds
    dtype = af.int64 if dtype is None else dtype
    if step == 0 or max(map(abs, bounds)) < _EXACT_IN_FLOAT64 // 2:
        return af.arange(start, stop, step, dtype=dtype, device=device)
    return _long_range(range(*bounds), dtype, device)


def _float_range(
    start: float, stop: float, step: float, dtype: DType | None, device: Device | None
) -> Tensor:
    """The length comes from the bounds as they are given: float64 would round two long integers together."""
    if float(stop) - float(start) == stop - start or not (step and math.isfinite((stop - start) / step)):
        return af.arange(float(start), float(stop), step, dtype=dtype, device=device)
    length = max(0, math.ceil((stop - start) / step))
    if dtype is None or not isdtype(dtype, "integral"):
        return _scaled_range(start, step, length, dtype, device)
    if start % 1 or step % 1:
        raise TypeError(f"{iinfo(dtype).dtype} does not hold a range from {start} in steps of {step}")
    return _long_range(range(int(start), int(start) + length * int(step), int(step)), dtype, device)


def _scaled_range(
    start: float, step: float, length: int, dtype: DType | None, device: Device | None
) -> Tensor:
    steps = [("mul", float(step)), ("add", float(start))]
    values = af.arange(length, dtype=af.float64, device=device).apply(steps)
    return values if dtype is None else astype(values, dtype, copy=False)


def _long_range(values: range, dtype: DType, device: Device | None) -> Tensor:
    """af.arange takes its bounds as float64, so this scales a range that starts at 0."""
    length = max(0, -((values.start - values.stop) // values.step))
    if not isdtype(dtype, "integral"):
        return _scaled_range(values.start, values.step, length, dtype, device)
    limits = iinfo(dtype)
    if length and not all(limits.min <= end <= limits.max for end in (values[0], values[-1])):
        raise TypeError(f"{limits.dtype} does not hold {values}")
    steps = [("mul", values.step % 2**64), ("add", values.start % 2**64)]
    return astype(af.arange(length, dtype=af.uint64, device=device).apply(steps), dtype, copy=False)


def asarray(
    obj: Any, /, *, dtype: DType | None = None, device: Device | None = None, copy: bool | None = None
) -> Tensor:
    """A Tensor of an array, a buffer, nested sequences or a scalar. `copy` forbids or forces a copy."""
    if copy is not None and not copy:
        return _shared(obj, dtype, device)
    if not isinstance(obj, Tensor):
        if type(obj) in (*SCALARS, list, tuple):
            return _of_numbers(obj, dtype, device)
        obj = tensor(obj, device)
    if dtype is None and device is None and not copy:
        return obj
    return astype(obj, obj.dtype if dtype is None else dtype, copy=bool(copy), device=device)


def _of_numbers(obj: Any, dtype: DType | None, device: Device | None) -> Tensor:
    try:
        return tensor(obj, device, dtype=dtype)
    except TypeError:  # NumPy reads an integer beyond 64 bits as an object
        kinds = _kinds_in(obj)
        if dtype is not None or not kinds.issubset(SCALARS):
            raise
    widest = af.complex128 if complex in kinds else af.float64 if float in kinds else af.int64
    return tensor(obj, device, dtype=widest)


def _kinds_in(obj: Any) -> set[type]:
    return set().union(*map(_kinds_in, obj)) if type(obj) in (list, tuple) else {type(obj)}


def _shared(obj: Any, dtype: DType | None, device: Device | None) -> Tensor:
    if isinstance(obj, (*SCALARS, list, tuple, range, np.generic)):
        raise ValueError(f"a {type(obj).__name__} cannot become an array with no copy")
    try:
        x = obj if isinstance(obj, Tensor) else _convert.share(obj, may_copy=False)
    except BufferError as error:
        raise ValueError(str(error)) from None
    if dtype is not None and _convert.dtype_name(dtype) != x._dtype_name:
        raise ValueError(f"{x._dtype_name} cannot become {_convert.dtype_name(dtype)} with no copy")
    if device is None or _core.name_of(device) == x.device:
        return x
    if not (_core.is_host(x.device) and _core.is_host(device)):
        raise ValueError(f"memory on {x.device} cannot reach {device} with no copy")
    return x.to(device)


def from_dlpack(x: Any, /, *, device: Device | None = None, copy: bool | None = None) -> Tensor:
    """A Tensor on the memory of an object with `__dlpack__`. `copy` forbids or forces a copy."""
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"{type(x).__name__} has no __dlpack__: use asarray")
    if isinstance(x, Tensor) and device is None:
        device = x.device  # DLPack has one name for all the host's devices
    try:
        return af.from_dlpack(x, device=device, copy=copy)
    except _dlpack.CopyForbiddenError as error:
        raise CopyNeededError(*error.args) from None


def empty(shape: Shape, *, dtype: DType | None = None, device: Device | None = None) -> Tensor:
    """An array whose elements are not set."""
    return af.empty(shape, dtype=dtype, device=device)


def zeros(shape: Shape, *, dtype: DType | None = None, device: Device | None = None) -> Tensor:
    """An array of zeros."""
    return af.zeros(shape, dtype=dtype, device=device)


def ones(shape: Shape, *, dtype: DType | None = None, device: Device | None = None) -> Tensor:
    """An array of ones."""
    return af.ones(shape, dtype=dtype, device=device)


def full(
    shape: Shape, fill_value: Scalar, *, dtype: DType | None = None, device: Device | None = None
) -> Tensor:
    """An array of one value, whose kind gives the dtype unless that is given."""
    return af.full(shape, tensor(fill_value, _core.name_of(device), dtype=dtype), device=device)


def _like(x: Tensor, dtype: DType | None, device: Device | None) -> dict[str, Any]:
    x = array(x)
    return {"shape": x.shape, "dtype": x.dtype if dtype is None else dtype, "device": device or x.device}


def empty_like(x: Tensor, /, *, dtype: DType | None = None, device: Device | None = None) -> Tensor:
    """`empty`, with x's shape, dtype and device."""
    return empty(**_like(x, dtype, device))


def zeros_like(x: Tensor, /, *, dtype: DType | None = None, device: Device | None = None) -> Tensor:
    """`zeros`, with x's shape, dtype and device."""
    return zeros(**_like(x, dtype, device))


def ones_like(x: Tensor, /, *, dtype: DType | None = None, device: Device | None = None) -> Tensor:
    """`ones`, with x's shape, dtype and device."""
    return ones(**_like(x, dtype, device))


def full_like(
    x: Tensor, /, fill_value: Scalar, *, dtype: DType | None = None, device: Device | None = None
) -> Tensor:
    """`full`, with x's shape, dtype and device."""
    return full(fill_value=fill_value, **_like(x, dtype, device))


def _diagonal(k: int) -> int:
    """Any diagonal that 64 bits cannot number is outside the matrix too."""
    return min(max(k, 1 - 2**63), 2**63 - 1)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DType | None = None,
    device: Device | None = None,
) -> Tensor:
    """A matrix with ones on diagonal k."""
    return af.eye(n_rows, n_cols, k=_diagonal(k), dtype=dtype, device=device)


def linspace(
    start: int | float | complex,
    stop: int | float | complex,
    /,
    num: int,
    *,
    dtype: DType | None = None,
    device: Device | None = None,
    endpoint: bool = True,
) -> Tensor:
    """`num` evenly spaced values from `start` to `stop`."""
    return af.linspace(start, stop, num, dtype=dtype, device=device, endpoint=endpoint)


def meshgrid(*arrays: Tensor, indexing: Literal["xy", "ij"] = "xy") -> tuple[Tensor, ...]:
    """The coordinates of a grid, from those along each axis. Each result has its own memory."""
    return tuple(grid.copy() for grid in af.meshgrid(*map(array, arrays), indexing=indexing))


def tril(x: Tensor, /, *, k: int = 0) -> Tensor:
    """Each matrix with zeros above diagonal k."""
    return af.tril(array(x), k=_diagonal(k))


def triu(x: Tensor, /, *, k: int = 0) -> Tensor:
    """Each matrix with zeros below diagonal k."""
    return af.triu(array(x), k=_diagonal(k))
