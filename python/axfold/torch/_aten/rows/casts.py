"""Copies that change the dtype."""

from typing import Any

import torch

from ..arrays import write
from ..casting import cast, cast_into, is_exact_cast
from ..table import EXACT, computed


def _converted(x: Any, dtype: Any, device: Any, memory_format: Any) -> Any:
    if dtype is None or is_exact_cast(x.dtype, dtype) or x.is_meta or getattr(device, "type", "") == "meta":
        return EXACT
    found = cast(x, dtype, memory_format)
    return found if device is None else found.to(device)


@computed("copy_")
def copy_(target: Any, source: Any, non_blocking: bool = False) -> Any:
    if isinstance(source, float):
        source = torch.scalar_tensor(source, dtype=torch.float64)
    if not isinstance(source, torch.Tensor) or is_exact_cast(source.dtype, target.dtype):
        return EXACT
    return EXACT if target.is_meta or source.is_meta else cast_into(target, source)


@computed("_to_copy to.dtype_layout")
def to_copy(x: Any, *, dtype: Any = None, device: Any = None, memory_format: Any = None, **_: Any) -> Any:
    return _converted(x, dtype, device, memory_format)


@computed("to.dtype")
def to_dtype(
    x: Any, dtype: Any, non_blocking: bool = False, copy: bool = False, memory_format: Any = None
) -> Any:
    return _converted(x, dtype, None, memory_format)


@computed("to.device")
def to_device(
    x: Any, device: Any, dtype: Any, non_blocking: bool = False, copy: bool = False, memory_format: Any = None
) -> Any:
    return _converted(x, dtype, device, memory_format)


@computed("to.other type_as")
def to_other(
    x: Any, other: Any, non_blocking: bool = False, copy: bool = False, memory_format: Any = None
) -> Any:
    return _converted(x, other.dtype, other.device, memory_format)


def _joining(join: Any) -> Any:
    def kernel(tensors: Any, dim: int = 0, *, out: Any) -> Any:
        if all(is_exact_cast(each.dtype, out.dtype) for each in tensors):
            return EXACT
        return write(out, join(tensors, dim), may_resize=True)

    return kernel


computed("cat.out")(_joining(torch.cat))
computed("stack.out")(_joining(torch.stack))
