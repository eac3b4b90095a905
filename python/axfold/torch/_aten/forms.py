"""From an overload to its row, and from a functional kernel to its in-place and out= forms."""

import inspect
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

import torch
from torch._C import DispatchKey
from torch._ops import HigherOrderOperator

from . import rows  # noqa: F401 - it fills the table
from .arrays import write
from .table import COMPOSITES, EXACT, TABLE, Kernel, Row, Unsupported

_UNKNOWN = Row("refused", "axfold does not know it. Write it with other operations")
_FACTORY_OPTIONS = {"dtype", "layout", "device", "pin_memory"}


def name_of(op: Any) -> str:
    return op.__name__ if op.namespace == "aten" else f"{op.namespace}::{op.__name__}"


def _inputs(op: Any, left_out: set[str]) -> list[tuple[str, str]]:
    return [(a.name, str(a.type)) for a in op._schema.arguments if not a.is_out and a.name not in left_out]


def _functional_twins(op: Any) -> Iterator[Any]:
    """The overloads that take the same inputs, and return what this one writes."""
    packet = getattr(getattr(torch.ops, op.namespace), op.overloadpacket.__name__.removesuffix("_"), None)
    left_out = _FACTORY_OPTIONS - {argument.name for argument in op._schema.arguments}
    for overload in packet.overloads() if packet else ():
        twin = getattr(packet, overload)
        is_functional = twin is not op and not any(argument.is_out for argument in twin._schema.arguments)
        if is_functional and _inputs(twin, left_out) == _inputs(op, left_out):
            yield twin


def _in_place(kernel: Kernel) -> Kernel:
    takes_out = "out" in inspect.signature(kernel).parameters

    def run(*args: Any, **kwargs: Any) -> Any:
        target = args[0]
        found = kernel(*args, **kwargs, out=target) if takes_out else kernel(*args, **kwargs)
        if found is EXACT:
            return EXACT
        if isinstance(target, list):
            write(target, found, may_resize=False)
            return None
        return target if found is target else write(target, found, may_resize=False)

    return run


def _check_several(targets: list[Any], found: Any) -> None:
    """PyTorch casts none of several results, and gives each its own memory."""
    pairs = [pair for pair in zip(targets, found, strict=True) if all(map(torch.is_tensor, pair))]
    starts = [target.data_ptr() for target, _ in pairs if target.numel()]
    if len(set(starts)) < len(starts) or any(target.dtype is not value.dtype for target, value in pairs):
        raise Unsupported("each out= tensor must have its result's dtype, and memory of its own")


def _with_out(kernel: Kernel, names: list[str], is_factory: bool) -> Kernel:
    takes_out = names == ["out"] and "out" in inspect.signature(kernel).parameters

    def run(*args: Any, **kwargs: Any) -> Any:
        targets = [kwargs.pop(name) for name in names]
        if is_factory:
            kwargs.update(dtype=targets[0].dtype, device=targets[0].device)
        found = kernel(*args, **kwargs, out=targets[0]) if takes_out else kernel(*args, **kwargs)
        if found is EXACT:
            return EXACT
        if len(names) > 1:
            _check_several(targets, found)
            return tuple(write(targets, found, may_resize=True))
        written = found if found is targets[0] else write(targets[0], found, may_resize=True)
        return None if isinstance(written, list) else written

    return run


def _derived(op: Any) -> Row | None:
    outs = [argument.name for argument in op._schema.arguments if argument.is_out]
    if not outs and not op.overloadpacket.__name__.endswith("_"):
        return None
    for twin in _functional_twins(op):
        row = TABLE.get(name_of(twin))
        if row and row.kernel:
            is_factory = "pin_memory" in {argument.name for argument in twin._schema.arguments}
            return row._replace(
                kernel=_with_out(row.kernel, outs, is_factory) if outs else _in_place(row.kernel)
            )
        if row:
            return row
    return None


def _composite_kernel(op: Any, key: Any) -> Kernel | None:
    """That of C++. Those in Python come and go with the modules that a program imports."""
    if not torch._C._dispatch_has_kernel_for_dispatch_key(op.name(), key):
        return None
    return lambda *args, **kwargs: op._op_dk(key, *args, **kwargs)


def row_of(op: Any) -> Row:
    """Its kernel is None unless it is computed."""
    name = name_of(op)
    if isinstance(op, HigherOrderOperator):
        return TABLE.get(name, _UNKNOWN)
    whole = name.partition(".")[0]
    row = TABLE.get(name) or _derived(op) or TABLE.get(whole) or TABLE.get(whole.removesuffix("_"))
    if row and row.kind == "computed" and not row.kernel:
        kernel = _composite_kernel(op, DispatchKey.CompositeExplicitAutograd) or _composite_kernel(
            op, DispatchKey.CompositeExplicitAutogradNonFunctional
        )
        row = row._replace(kernel=kernel) if kernel else None
    if row:
        return row
    kernel = COMPOSITES.get(name) or _composite_kernel(op, DispatchKey.CompositeImplicitAutograd)
    if kernel:
        return Row("computed", "", kernel, is_decomposition=True)
    return next((row for key, row in TABLE.items() if "*" in key and fnmatchcase(whole, key)), _UNKNOWN)
