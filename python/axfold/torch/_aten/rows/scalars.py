"""Fills, selections and comparisons. They are exact, once their scalars have been rounded.

PyTorch takes a float64 scalar to float16 in one rounding on Arm, and by way of float32 elsewhere.
"""

from ctypes import c_float
from typing import Any

import torch
from torch import Tensor, float16

from ..casting import cast, cast_into, is_exact_cast
from ..promotion import promoted
from ..table import EXACT, computed

_OVERFLOWS_FLOAT16 = 65520


def _in_float32(operand: Any) -> Any:
    """The same object, if it needs no rounding."""
    if isinstance(operand, Tensor):
        return (
            cast(operand, torch.float32) if operand.dtype is torch.float64 and not operand.ndim else operand
        )
    if isinstance(operand, float) and abs(operand) < _OVERFLOWS_FLOAT16:
        rounded = c_float(operand).value
        return operand if rounded == operand else rounded
    return operand


def _add(names: str, gives_float16: Any) -> None:
    def add(op: Any) -> None:
        @computed(op.__name__)
        def kernel(*args: Any, **kwargs: Any) -> Any:
            if not gives_float16(args, kwargs):
                return EXACT
            rounded = [_in_float32(each) for each in args]
            return (
                EXACT if all(a is b for a, b in zip(args, rounded, strict=True)) else op(*rounded, **kwargs)
            )

    for name in names.split():
        packet, _, overload = name.partition(".")
        add(getattr(getattr(torch.ops.aten, packet), overload or "default"))


def _promote_to_float16(args: Any, kwargs: Any) -> bool:
    a, b = args[:2]
    has_one = getattr(a, "dtype", None) is float16 or getattr(b, "dtype", None) is float16
    return has_one and promoted(a, b) is float16


_add("full scalar_tensor", lambda args, kwargs: (kwargs.get("dtype") or torch.get_default_dtype()) is float16)
_add(
    """fill.Scalar full_like new_full masked_fill.Scalar masked_fill.Tensor index_fill.int_Scalar
    index_fill.int_Tensor constant_pad_nd""",
    lambda args, kwargs: (kwargs.get("dtype") or args[0].dtype) is float16,
)
_add(
    " ".join(f"{name}.Scalar {name}.Tensor" for name in ("eq", "ne", "lt", "le", "gt", "ge")),
    _promote_to_float16,
)


@computed("fill_.Tensor")
def fill_(target: Any, value: Any) -> Any:
    if is_exact_cast(value.dtype, target.dtype):
        return EXACT
    return target.fill_(cast_into(torch.empty_like(value, dtype=target.dtype), value))


@computed("where.self")
def where(condition: Any, a: Any, b: Any) -> Any:
    if a.dtype is b.dtype:
        return EXACT
    dtype = promoted(a, b)
    if is_exact_cast(a.dtype, dtype) and is_exact_cast(b.dtype, dtype):
        return EXACT
    return torch.where(condition, cast(a, dtype), cast(b, dtype))
