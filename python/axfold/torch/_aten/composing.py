"""What a `composite` may need to know of PyTorch, above autograd."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import torch
from torch.autograd import forward_ad

from .table import Kernel

# Inside it a decomposition is as a computed kernel, and may ask PyTorch only for what is exact.
below_the_mode = torch._C._DisableTorchDispatch


def pytorch_own(name: str, overload: str = "default") -> Kernel:
    """The C++ decomposition that a composite replaces. It raises PyTorch's errors for wrong arguments."""
    op = getattr(getattr(torch.ops.aten, name), overload)
    return partial(op._op_dk, torch._C.DispatchKey.CompositeImplicitAutograd)


def is_transformed() -> bool:
    """Whether forward mode or one of torch.func's transforms is following the operations."""
    return forward_ad._current_level >= 0 or bool(torch._C._are_functorch_transforms_active())


def are_plain(tensors: Iterable[Any]) -> bool:
    """Whether each is None, or has elements in memory that mean only themselves."""
    return all(
        each is None
        or (type(each).__torch_dispatch__ is torch.Tensor.__torch_dispatch__ and not each.is_meta)
        for each in tensors
    )


def needs_autograd(given: Sequence[Any]) -> bool:
    """Whether a backward pass with these gradients is itself recorded or batched, so no kernel will do."""
    is_batched = any(map(torch._C._functorch.is_legacy_batchedtensor, given))
    return is_batched or torch.is_grad_enabled() or is_transformed()


def differentiate_again(
    written_out: Kernel, inputs: Sequence[Any], wanted: Sequence[bool], given: Sequence[Any]
) -> list[Any]:
    """The gradients for such a pass, from a function of PyTorch's own operations that gives a list."""
    is_recorded = torch.is_grad_enabled()
    with torch.enable_grad():
        # One tensor may be given twice, and each place has its own gradient.
        inputs = [each.view_as(each) if flag else each for each, flag in zip(inputs, wanted, strict=True)]
        results = written_out(*inputs)
    leaves = [each for each, flag in zip(inputs, wanted, strict=True) if flag]
    found = iter(torch.autograd.grad(results, leaves, given, create_graph=is_recorded))
    return [next(found) if flag else None for flag in wanted]
