"""Casts from one dtype to another, with the same bits everywhere."""

import warnings
from functools import cache
from typing import Any

import torch

from ... import _core
from . import arrays
from .table import Unsupported


@cache
def is_exact_cast(source: Any, target: Any) -> bool:
    """Whether PyTorch's own cast has one answer.

    One that narrows a float has not: its NaNs differ between vector code and scalar code, and float64 goes to
    float16 in one rounding or two. Nor has one to integers, which C leaves undefined out of range.
    """
    source, target = source.to_real(), target.to_real()
    if source is torch.float32 and target.is_floating_point and target.itemsize == 1:
        return True  # by integer arithmetic
    if source is target or not source.is_floating_point or target is torch.bool:
        return True
    return bool(target.is_floating_point and target.itemsize > source.itemsize)


def cast_into(target: Any, source: Any) -> Any:
    """copy_. A float saturates in int32 and in 64 bits, and wraps from int64 to the rest. NaN gives 0."""
    dtype = target.dtype
    if is_exact_cast(source.dtype, dtype):
        return target.copy_(source)
    if source.layout is not torch.strided or source.is_nested:
        raise Unsupported("only a dense tensor can be narrowed. Cast the values, and then pack them")
    if source.is_complex():
        if not dtype.is_complex:
            warnings.warn("Casting complex values to real discards the imaginary part", stacklevel=2)
            return cast_into(target, source.real)
        parts = cast(torch.view_as_real(source.resolve_conj()).contiguous(), dtype.to_real())
        return target.copy_(torch.view_as_complex(parts))
    if source.itemsize == 1 or (source.itemsize == 2 and dtype.is_floating_point and dtype.itemsize == 1):
        return cast_into(target, source.float())  # axfold has no floats of 8 bits
    if not dtype.is_floating_point and not dtype.is_complex:
        step = dtype if dtype.itemsize == 8 or dtype is torch.int32 else torch.int64
    elif source.dtype is torch.float64:
        step = torch.float32  # as PyTorch does on x86 and on GPUs
    else:
        step = dtype.to_real()
    is_direct = arrays.is_ready(target, source.shape, source, step) and not target.is_neg()
    out = target if is_direct else torch.empty_like(source, dtype=step)
    _core.astype(arrays.lend(source.resolve_neg()), arrays.NAMES[step], out=arrays.lend(out))
    return target if is_direct else cast_into(target, out)


def cast(x: Any, dtype: Any, memory_format: Any = None) -> Any:
    """Tensor.to, for a kernel."""
    if x.dtype is dtype:
        return x
    return cast_into(torch.empty_like(x, dtype=dtype, memory_format=memory_format), x)
