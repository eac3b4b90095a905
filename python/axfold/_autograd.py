"""One of axfold's operations as a node of PyTorch's autograd."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from . import _core, _dlpack, _pytorch
from ._tensor import tensor


@dataclass(slots=True)
class Operation:
    # Of the inputs. With for_gradient=True, the elements of its result may be left unset.
    compute: Callable[..., Any]
    # Given which inputs want a gradient, whose values those gradients depend on.
    needed: Callable[[Sequence[bool]], Sequence[bool]]


def apply(operation: Operation, inputs: Sequence[Any]) -> Any:
    if torch._C._are_functorch_transforms_active():
        return _Transformable.apply(operation, *inputs)
    if torch._C._is_tracing() or is_recorded(inputs):
        return _Function.apply(operation, *inputs)
    return operation.compute(inputs)


def is_recorded(inputs: Sequence[Any]) -> bool:
    return torch.is_grad_enabled() and any(each.requires_grad for each in inputs)


def _save(context: Any, operation: Operation, inputs: Sequence[Any]) -> None:
    """As in PyTorch, an input whose values no gradient needs is not kept, and may be changed in place."""
    needed = operation.needed(context.needs_input_grad[1:])
    context.operation = operation
    context.outlines = [(each.shape, each.dtype, each.device) for each in inputs]
    context.save_for_backward(*(each if keep else None for each, keep in zip(inputs, needed, strict=True)))


def _gradients(operation: Operation, wanted: Sequence[bool], gradient: Any, *inputs: Any) -> tuple[Any, ...]:
    """Puts the operation on our tape. A layer skips its work there, and any other runs again."""
    taken = [_pytorch.read(each.detach(), False)[0] for each in inputs]
    device = next((each.device for each in taken if not _dlpack.is_on_host(each)), _core.name_of(None))
    leaves = [tensor(each, device, flag) for each, flag in zip(taken, wanted, strict=True)]
    result = operation.compute(leaves, for_gradient=True)
    if result.requires_grad:
        result.backward(_pytorch.read(gradient.detach().to_dense(), False)[0])
    return tuple(
        None if (found := leaf.grad) is None else _pytorch.to_torch(found.to(each.device))
        for each, leaf in zip(taken, leaves, strict=True)
    )


def _backward(context: Any, gradient: Any) -> Any:
    if torch._C._functorch.is_legacy_batchedtensor(gradient):
        raise RuntimeError("axfold.torch takes no vectorize=True or is_grads_batched: use torch.func.jacrev")
    inputs = [
        torch.zeros((), dtype=dtype, device=device).expand(shape) if saved is None else saved
        for saved, (shape, dtype, device) in zip(context.saved_tensors, context.outlines, strict=True)
    ]
    compute = partial(_gradients, context.operation, context.needs_input_grad[1:])
    if (
        torch.is_grad_enabled()
        or any(map(torch._C._functorch.is_functorch_wrapped_tensor, [gradient, *inputs]))
        or torch._C._are_functorch_transforms_active()
    ):
        return _Gradients.apply(compute, gradient, *inputs)
    return compute(gradient, *inputs)


def _each_of_batch(function: Any, size: int, axes: Sequence[int | None], *arguments: Any) -> Any:
    """vmap's rule. An operation has the same bits in any batch, so a loop gives those of a batched call."""
    if size == 0:
        raise RuntimeError("axfold.torch cannot vmap over an empty batch")
    results = [
        function.apply(
            *(
                each if axis is None else each.select(axis, row)
                for each, axis in zip(arguments, axes, strict=True)
            )
        )
        for row in range(size)
    ]
    if not isinstance(results[0], tuple):
        return torch.stack(results), 0
    stacked = tuple(None if rows[0] is None else torch.stack(rows) for rows in zip(*results, strict=True))
    return stacked, tuple(None if each is None else 0 for each in stacked)


class _Function(torch.autograd.Function):  # type: ignore[misc]
    """Only PyTorch holds memory between the passes.

    So its checks for changes in place, its checkpoints and `retain_graph` all apply.
    """

    @staticmethod
    def forward(context: Any, operation: Operation, *inputs: Any) -> Any:
        # torch.jit.trace records this node as a whole, and runs it again each time.
        if tracing := torch._C._get_tracing_state():
            torch._C._set_tracing_state(None)
        try:
            _save(context, operation, inputs)
            return operation.compute(inputs)
        finally:
            if tracing:
                torch._C._set_tracing_state(tracing)

    @staticmethod
    def backward(context: Any, gradient: Any) -> tuple[Any, ...]:
        return None, *_pytorch.caller()(_backward, context, gradient)

    @staticmethod
    def jvp(context: Any, *tangents: Any) -> Any:
        raise RuntimeError("axfold.torch has no forward mode: use backward, torch.func.grad or jacrev")


class _Transformable(_Function):
    """The form that torch.func needs, which costs more in each call."""

    @staticmethod
    def forward(operation: Operation, *inputs: Any) -> Any:  # type: ignore[override]
        return operation.compute(inputs)

    @staticmethod
    def setup_context(context: Any, arguments: Sequence[Any], output: Any) -> None:
        _save(context, arguments[0], arguments[1:])

    @staticmethod
    def vmap(info: Any, axes: Sequence[int | None], *arguments: Any) -> Any:
        return _each_of_batch(_Transformable, info.batch_size, axes, *arguments)


class _Gradients(torch.autograd.Function):  # type: ignore[misc]
    """A backward pass that is recorded, as under torch.func.grad. It fails only if it is differentiated."""

    @staticmethod
    def forward(compute: Callable[..., Any], *tensors: Any) -> Any:
        return compute(*tensors)

    @staticmethod
    def setup_context(context: Any, arguments: Sequence[Any], output: Any) -> None:
        pass

    @staticmethod
    def backward(context: Any, *gradients: Any) -> Any:
        raise RuntimeError("axfold.torch has no gradients of gradients: use PyTorch's own function there")

    jvp = backward

    @staticmethod
    def vmap(info: Any, axes: Sequence[int | None], *arguments: Any) -> Any:
        return _each_of_batch(_Gradients, info.batch_size, axes, *arguments)
