"""The dtype, shape and strides that PyTorch gives an elementwise result, kept for each kind of arguments."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ... import _core
from .arrays import ONLY_DENSE, WORKING, broadcast_layout
from .table import Unsupported

_signature = _core.signature_of_operands
# A third of the time of torch.empty_strided.
_allocate_on_host = torch._C._dynamo.guards._empty_strided_cpu


def is_integral(argument: Any) -> bool:
    """One of rank 0 counts as a number."""
    return bool(getattr(argument, "ndim", 0)) and not is_inexact(argument.dtype)


@dataclass(slots=True)
class Plan:
    """The result that some arguments give."""

    dtype: Any  # None unless a float tensor settles it, whatever the default dtype is
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    device: Any
    allocate: Callable[[tuple[int, ...], tuple[int, ...], Any], Any]
    fits_first: Any  # the first argument's dtype, if it could hold the result
    casts_integers: bool  # PyTorch first rounds them to a dtype of 16 bits


_MOST_PLANS = 4096
plans: dict[bytes | None, Plan] = {}


def _allocate_on(device: Any, shape: tuple[int, ...], strides: tuple[int, ...], dtype: Any) -> Any:
    return torch.empty_strided(shape, strides, dtype=dtype, device=device)


def new_plan(arguments: tuple[Any, ...]) -> Plan:
    tensors = [each for each in arguments if isinstance(each, Tensor)]
    if any(each.layout is not torch.strided or each.is_nested for each in tensors):
        raise Unsupported(ONLY_DENSE)
    dtype = _promoted(arguments) if any(each.dtype in WORKING for each in tensors) else None
    shape, strides = (
        broadcast_layout(*[(each.shape, each.stride()) for each in tensors]) if tensors else ((), ())
    )
    device = next((each.device for each in tensors if not each.is_cpu), torch.device("cpu"))
    signature, first = _signature(arguments), arguments[0]
    plan = Plan(
        dtype,
        shape,
        strides,
        device,
        _allocate_on_host if signature and device.type == "cpu" else partial(_allocate_on, device),
        first.dtype if signature and isinstance(first, Tensor) and first.shape == shape else None,
        dtype in (torch.float16, torch.bfloat16) and any(map(is_integral, tensors)),
    )
    if signature:
        if len(plans) >= _MOST_PLANS:
            plans.clear()
        plans[signature] = plan
    return plan


def is_inexact(dtype: Any) -> bool:
    return dtype in WORKING or dtype.is_floating_point or dtype.is_complex


def promoted(*arguments: Any) -> Any:
    """PyTorch's result_type of any number of tensors and numbers."""
    plan = plans.get(_signature(arguments))
    return (plan and plan.dtype) or _promoted(arguments)


def floating_dtype(*arguments: Any) -> Any:
    """That of a function that takes integers to the default float."""
    dtype = promoted(*arguments)
    return dtype if is_inexact(dtype) else torch.get_default_dtype()


def _promoted(arguments: tuple[Any, ...]) -> Any:
    # A later class counts only where it is of a higher kind: bool, integer, float, complex.
    classes: list[list[Any]] = [[], [], []]
    for each in arguments:
        if isinstance(each, Tensor):
            classes[0 if each.ndim else 1].append(each.dtype)
        else:
            classes[2].append(torch.result_type(each, each))
    found = None
    for dtypes in filter(None, classes):
        common = dtypes[0]
        for each in dtypes[1:]:
            common = torch.promote_types(common, each)
        if found is None:
            found = common
        elif not torch.can_cast(common, found):
            found = found.to_complex() if found.is_floating_point else torch.promote_types(found, common)
    return found
