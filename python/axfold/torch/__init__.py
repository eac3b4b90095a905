"""axfold for PyTorch: `reproducible`, which switches a whole program, and axfold's operations for autograd.

Each row of a result, and of the gradient that flows back into it, has the same bits in any batch:

    import axfold.torch as aft
    probabilities = aft.softmax(logits, dim=-1)

They take axfold's options, but for `out` and `accumulate`, and PyTorch's `dim` and `keepdim` too. Gradients
reach `weights`, the operands of a `map` and tensors in lists. Ties split the gradient, as PyTorch's do,
unless `ties` says otherwise. They work under torch.compile, between its graphs, and under torch.func's grad,
vjp, jacrev and vmap. There are no gradients of gradients, and no forward mode.

All else is axfold's: var and std have correction=0, min and max give no indices, and the positional
arguments are in axfold's order.
"""

from __future__ import annotations

import copy as copying
import inspect
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from .. import _autograd, _convert, _core, _errors, _order, _pytorch
from .._operations import OPERATIONS, Operation
from .._steps import After
from ._switch import NotReproducibleError as NotReproducibleError
from ._switch import reproducible as reproducible

_OUR_NAMES = {"dim": "axis", "keepdim": "keepdims"}
_ARRAYS = {"where", "weights"} | {
    name
    for operation in OPERATIONS.values()
    for name, kind in operation.inputs.items()
    if kind in ("tensor", "operand", "condition", "indices")
}
_LISTS = {name for each in OPERATIONS.values() for name, kind in each.inputs.items() if kind == "tensors"}
_NUMBERS = {"correction", "scale"} | {
    name for each in OPERATIONS.values() for name, kind in each.inputs.items() if kind == "number"
}
_NESTED = {"map", *_ARRAYS, *_LISTS}
# Calls in PyTorch's order, by the parameter that then gets a tensor of values.
_OTHER_ORDERS = {
    "gather": ("axis", "gather(x, indices, dim), where PyTorch has (x, dim, index)"),
    "scatter": ("length", "scatter(x, indices, length, op, dim), where PyTorch has (x, dim, index, src)"),
    "min": ("axis", "min(x, dim): the lower of two tensors is minimum(x, y)"),
    "max": ("axis", "max(x, dim): the higher of two tensors is maximum(x, y)"),
    "layer_norm": ("eps", "layer_norm(x, weight, bias, eps), with no normalized_shape"),
    "rms_norm": ("eps", "rms_norm(x, weight, eps), with no normalized_shape"),
}
_SIDES = {"x1": "x2", "x2": "x1"}
_FACTORS = {"x": "weight", "weight": "x"}
# With no map, the gradients of these do not depend on the values of x, x1 or x2.
_LINEAR = {
    *("sum", "mean", "cumsum", "cumulative_sum", "segment_sum", "scatter", "gather", "broadcast"),
    *("broadcast_to", "copy", "astype", "add", "subtract", "negative", "where", "concat", "stack", "pad"),
    *("floor", "ceil", "round", "trunc", "sign", "avg_pool", "resample"),
}
_LAYERS = {name for name, operation in OPERATIONS.items() if operation.family == "layer"}


class _Slot:
    """Marks a tensor's place in the arguments, so that they keep no tensor alive."""


def _tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, list | tuple) and not set(map(type, value)) <= {bool, int, float}:
        for item in value:
            yield from _tensors_in(item)


def _each_array(options: dict[str, Any], replace: Callable[[str, Any], Any]) -> dict[str, Any]:
    """The options, with replace(parameter, argument) in place of each that may be an array."""
    made = {name: replace(name, value) if name in _ARRAYS else value for name, value in options.items()}
    for name in _LISTS & made.keys():
        items = made[name].unbind() if isinstance(made[name], torch.Tensor) else made[name]
        if isinstance(items, list | tuple):
            made[name] = [replace(name, item) for item in items]
    if isinstance(steps := made.get("map"), list):
        made["map"] = [
            (step[0], *(replace("map", each) for each in step[1:3]), *step[3:])
            if isinstance(step, tuple) and step
            else step
            for step in steps
        ]
    return made


def _as_tensor(value: Any, device: Any) -> Any:
    """A list is stacked by PyTorch, so that its gradients follow."""
    if isinstance(value, torch.Tensor):
        return value
    if isinstance(value, list | tuple) and (first := next(_tensors_in(value), None)) is not None:
        return torch.stack([_as_tensor(item, first.device) for item in value])
    copied = _pytorch.to_torch(_core.copy(_convert.share(value)))
    return copied if device is None else copied.to(device)


def _needed(function: str, options: dict[str, Any], names: list[str], wanted: Sequence[bool]) -> list[bool]:
    """For each tensor, whether the wanted gradients depend on its values."""
    differentiated = {name for name, flag in zip(names, wanted, strict=True) if flag}
    idle: set[str] = set()
    if function in ("multiply", "matmul"):
        idle = {side for side, other in _SIDES.items() if other not in differentiated}
    elif function in ("linear", "conv", "conv_transpose"):
        idle = {"bias", *(side for side, other in _FACTORS.items() if other not in differentiated)}
    elif function == "divide":
        idle = set() if "x2" in differentiated else {"x1"}
    elif function in _LINEAR and options.get("op") in (None, "add"):
        is_plain = not options.get("map") and not options.get("skip_nan") and "weights" not in differentiated
        idle = {"x", "value", *_SIDES, *_LISTS} if is_plain else set()
    return [name not in idle for name in names]


def _run(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    inputs: list[Any] = []
    names: list[str] = []
    others: list[Any] = []

    def set_aside(name: str, value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            _pytorch.refuse_proxy(value)
            if not isinstance(value, _core.Handle) and next(_tensors_in(value), None) is None:
                others.append(value)
                return value
        inputs.append(_as_tensor(value, None))
        names.append(name)
        return _Slot

    outline = _each_array(options, set_aside)
    if not inputs:
        raise TypeError(f"axfold.torch.{function.__name__} needs a PyTorch tensor")
    for name in options.keys() & _NUMBERS:
        if isinstance(options[name], torch.Tensor) and _autograd.is_recorded([options[name]]):
            raise TypeError(f"{name} would lose its gradient: pass {name}.detach()")
    kept = outline
    if _autograd.is_recorded(inputs):
        kept = _each_array(outline, _frozen) if others else outline
        kept = {
            name: _frozen(name, value)
            if name not in _NESTED and isinstance(value, list | np.ndarray)
            else value
            for name, value in kept.items()
        }
    # The first run shows the gate the arguments themselves, with their masks and labels.
    first = [outline]

    def compute(stand_ins: Sequence[Any], for_gradient: bool = False) -> Any:
        rest = iter(stand_ins)
        given = first.pop() if first else kept
        filled = _each_array(given, lambda _, value: next(rest) if value is _Slot else value)
        if for_gradient and function.__name__ in _LAYERS:
            filled["out"] = _core._no_result
        return function(*([filled.pop("x")] if "x" in filled else []), **filled)

    operation = _autograd.Operation(compute, partial(_needed, function.__name__, kept, names))
    return _autograd.apply(operation, inputs)


def _frozen(name: str, value: Any) -> Any:
    """A copy for the backward pass, as no version tells of a write to another library's array."""
    if value is None or value is _Slot or isinstance(value, int | float | np.generic | str | range | After):
        return value
    if isinstance(value, np.ndarray):
        return copying.deepcopy(value)
    if isinstance(value, list | tuple):
        is_flat = set(map(type, value)) <= {bool, int, float}
        return list(value) if is_flat else [_frozen(name, item) for item in value]
    if hasattr(value, "__array__") and not hasattr(value, "__dlpack__"):
        return np.array(_convert._computed(value, None))
    return _core.copy(value)


def _signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """axfold's, without `out` and `accumulate`, and with PyTorch's names too."""
    parameters, others = [], []
    is_past_out = False
    for each in inspect.signature(function).parameters.values():
        each = each.replace(annotation=each.empty, default="split" if each.name == "ties" else each.default)
        is_past_out |= each.name == "out"
        if each.kind is each.VAR_KEYWORD:
            others.append(each)
        elif each.name not in ("out", "accumulate"):
            parameters.append(each.replace(kind=each.KEYWORD_ONLY) if is_past_out else each)
    aliases = [
        each.replace(name=theirs, kind=each.KEYWORD_ONLY)
        for theirs, ours in _OUR_NAMES.items()
        for each in parameters
        if each.name == ours
    ]
    return inspect.Signature([*parameters, *aliases, *others])


def _differentiable(function: Callable[..., Any]) -> Callable[..., Any]:
    name = function.__name__
    signature = _signature_of(function)
    mistaken, order = _OTHER_ORDERS.get(name, ("", ""))
    positional = [each.name for each in signature.parameters.values() if each.kind < each.VAR_POSITIONAL]

    def call(arguments: Sequence[Any], given: dict[str, Any]) -> Any:
        if len(arguments) > len(positional) or given.get("out") is not None:
            raise TypeError(
                f"axfold.torch.{name} takes at most {len(positional)} positional arguments, and writes to no "
                "`out`, which autograd could not follow"
            )
        options = dict(zip(positional, arguments, strict=False))
        options.update((_OUR_NAMES.get(keyword, keyword), value) for keyword, value in given.items())
        if len(options) < len(arguments) + len(given):
            raise TypeError("give each argument once: only one of dim and axis, and of keepdim and keepdims")
        if isinstance(value := options.get(mistaken), torch.Tensor) and (
            value.ndim or value.is_floating_point()
        ):
            raise TypeError(f"{mistaken} got a tensor. The order is axfold.torch.{order}")
        if name.endswith("softmax") and "axis" not in options:
            message = f"axfold.torch.{name} with no dim works over all axes: pass dim=-1, or dim=None for all"
            warnings.warn(message, stacklevel=_errors.level_of_caller())
        chooser = {"scatter": "op", "rolling": "reduction", "segment_reduce": "reduction"}.get(name)
        may_tie = not chooser or options.get(chooser) in ("min", "max", "vector_norm")
        if "ties" in signature.parameters and may_tie:
            options.setdefault("ties", "split")
        return _run(function, options)

    def uncompiled(*arguments: Any, **given: Any) -> Any:
        return _pytorch.caller()(call, arguments, given)

    uncompiled.__name__ = uncompiled.__qualname__ = name
    summary = function.__doc__ or ""
    is_layer = name in OPERATIONS and OPERATIONS[name].family == "layer"
    summary = summary.rpartition("\n\n")[0] if is_layer else summary.partition("\n")[0]
    uncompiled.__doc__ = f"{summary}\n\nThis is axfold.{name} for PyTorch's autograd: see help(axfold.torch)."
    uncompiled.__signature__ = signature  # type: ignore[attr-defined]
    return uncompiled


# These do no arithmetic either way, so PyTorch's own views serve, and may be written to as any of its views.


def reshape(x: Any, shape: _core.Shape, *, copy: bool | None = None) -> Any:
    """The same elements in `shape`: a view where the strides allow one. `copy` forbids or forces a copy."""
    lengths = tuple(shape) if isinstance(shape, Iterable) else (shape,)
    if copy is None:
        return x.reshape(lengths)
    return (x.clone(memory_format=torch.contiguous_format) if copy else x).view(lengths)


def permute_dims(x: Any, axes: Sequence[int]) -> Any:
    """A view whose axis i is axis axes[i] of x."""
    return x.permute(tuple(axes))


def matrix_transpose(x: Any) -> Any:
    """A view with the last two axes swapped."""
    return x.transpose(-2, -1)


def flip(x: Any, axis: _core.Axes = None, *, dim: _core.Axes = None) -> Any:
    """A copy with the given axes, or all, reversed: PyTorch has no negative strides."""
    if axis is not None and dim is not None:
        raise TypeError("give only one of dim and axis")
    axes = axis if dim is None else dim
    return x.flip(tuple(range(x.ndim) if axes is None else axes if isinstance(axes, Iterable) else [axes]))


def top_k(x: Any, k: int, axis: int = -1, **options: Any) -> _order.TopK:
    """The k largest or smallest elements along one axis, in order, and their indices: see axfold.top_k."""
    along = {"axis": options.pop("dim", axis)}
    indices = _run(_core.top_k_indices, {"x": x, "k": k, **along, **options})
    return _order.TopK(_run(_core.gather, {"x": x, "indices": indices, **along}), indices)


def _is_offered(operation: Operation) -> bool:
    """Autograd follows neither a write in place nor a Python function, and a new Tensor has no input."""
    return operation.family != "creation" and not {"target", "function"} & {*operation.inputs.values()}


# From here on, `sum`, `any`, `round` and the like are axfold's and not Python's.
globals().update(
    {
        name: _differentiable(operation.function)
        for name, operation in OPERATIONS.items()
        if _is_offered(operation) and name not in globals()
    }
)


def __getattr__(name: str) -> Callable[..., Any]:
    """Its type is that of the functions above, which a type checker cannot see."""
    raise _errors.no_attribute(__name__, name)
