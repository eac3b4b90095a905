"""An elementwise formula, written as a Python expression and run as one of axfold's maps, in one pass.

    SILU_BACKWARD = Formula(lambda g, x: g * (s := x.sigmoid()) * x.fma(1 - s, 1))

Operators and the names of axfold's steps are the words. Each step rounds to the working type, and numbers stay in it.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ... import _core
from ..._steps import After
from .arrays import NAMES, WORKING, broadcast_layout, is_ready, lend
from .table import EXACT, Unsupported

_STEPS = {name for name, _, _ in _core._steps}
# What a step becomes when its running value and its operand change places.
_MIRRORED = {"sub": "rsub", "div": "rdiv", "pow": "rpow", "lt": "gt", "le": "ge"}
_MIRRORED |= {right: left for left, right in _MIRRORED.items()}
_MIRRORED |= {
    name: name for name in ("add", "mul", "min", "max", "eq", "ne", "fma", "logical_and", "logical_or")
}
_MOST_STEPS = 12
_WORKING_NAMES = {dtype: NAMES[working] for dtype, working in WORKING.items()}


def _operator(step: str) -> Callable[..., Value]:
    return lambda value, *operands: Value(step, value, *operands)


class Value:
    """An input, or a step on other values and on constants. `v.keep(c, b)` is v where c is true, and else b."""

    def __init__(self, step: str, *operands: Any) -> None:
        self.step, self.operands = step, operands

    def __getattr__(self, step: str) -> Callable[..., Value]:
        if step not in _STEPS:
            raise AttributeError(step)
        return lambda *operands: Value(step, self, *operands)

    __add__ = __radd__ = _operator("add")
    __mul__ = __rmul__ = _operator("mul")
    __sub__, __rsub__, __neg__ = _operator("sub"), _operator("rsub"), _operator("neg")
    __truediv__, __rtruediv__ = _operator("div"), _operator("rdiv")
    __lt__, __le__, __gt__, __ge__ = _operator("lt"), _operator("le"), _operator("gt"), _operator("ge")
    __and__, __or__ = _operator("logical_and"), _operator("logical_or")


class Formula:
    """Its arguments are tensors, which broadcast, and numbers. A value that is used twice is computed once."""

    def __init__(self, expression: Callable[..., Value]) -> None:
        self._inputs = [Value("input") for _ in inspect.signature(expression).parameters]
        self._constants: list[Any] = []  # they follow the inputs in the list of operands
        self._steps: list[tuple[str, list[int]]] = []
        self._after: dict[Value, int] = {}
        self._running: Value | None = None
        self._first = 0
        self._emit(expression(*self._inputs))
        if len(self._steps) > _MOST_STEPS:
            raise ValueError(
                f"a formula of {len(self._steps)} steps must be split, as a map holds {_MOST_STEPS}"
            )

    def _place_of(self, operand: Any) -> int:
        if isinstance(operand, Value) and operand.step == "input":
            return next(place for place, each in enumerate(self._inputs) if each is operand)
        self._constants.append(After(self._after[operand]) if isinstance(operand, Value) else operand)
        return len(self._inputs) + len(self._constants) - 1

    def _emit(self, value: Any) -> None:
        if not isinstance(value, Value) or value.step == "input" or value in self._after:
            return
        step, (running, *operands) = value.step, value.operands
        for operand in (*reversed(operands), running):
            self._emit(operand)
        if self._running is None:
            self._first = self._place_of(running)
        elif running is not self._running:
            if step in _MIRRORED and operands[0] is self._running:
                step, operands[0] = _MIRRORED[step], running
            else:
                self._steps.append(("copy", [self._place_of(running)]))
        self._steps.append((step, [self._place_of(operand) for operand in operands]))
        self._running, self._after[value] = value, len(self._steps)

    def map(self, *arguments: Any) -> tuple[Any, list[Any]]:
        """The x and the `map` of one of axfold's calls, such as a reduction."""
        operands = [*map(lend, arguments), *self._constants]
        pick = operands.__getitem__
        return operands[self._first], [(step, *map(pick, places)) for step, places in self._steps]

    def run(self, dtype: Any, *arguments: Any, out: Any = None) -> Any:
        """The result in the float `dtype`, with PyTorch's strides: in `out`, if that needs no resizing or cast."""
        tensors = [each for each in arguments if isinstance(each, Tensor)]
        like = tensors[0]
        if not all(each.is_cpu for each in tensors):
            # Beside a GPU's tensors, one of rank 0 on the host is a number.
            like = next(each for each in tensors if not each.is_cpu)
            arguments = tuple(
                a.item() if isinstance(a, Tensor) and a.is_cpu and not a.ndim else a for a in arguments
            )
        if dtype not in WORKING:
            raise Unsupported(f"it does not take {dtype}. Use a real float of 16 bits or more")
        first, steps = self.map(*arguments)
        shape, strides = broadcast_layout(*[(each.shape, each.stride()) for each in tensors])
        if not is_ready(out, shape, like, dtype):
            out = torch.empty_strided(shape, strides, dtype=dtype, device=like.device)
        _core.apply(first, steps, dtype=_WORKING_NAMES[dtype], out=lend(out))
        return out

    def __call__(self, *arguments: Any, out: Any = None) -> Any:
        """In the dtype that the arguments promote to. Where that is no float, PyTorch's own kernel is exact."""
        dtype = promoted(*arguments)
        return self.run(dtype, *arguments, out=out) if is_inexact(dtype) else EXACT

    def floating(self, *arguments: Any, out: Any = None) -> Any:
        """For a function that takes integers to the default float."""
        dtype = promoted(*arguments)
        return self.run(dtype if is_inexact(dtype) else torch.get_default_dtype(), *arguments, out=out)


def is_inexact(dtype: Any) -> bool:
    return dtype in WORKING or dtype.is_floating_point or dtype.is_complex


def promoted(*arguments: Any) -> Any:
    """PyTorch's result_type of any number of tensors and numbers."""
    dtype = getattr(arguments[0], "dtype", None)
    if dtype in WORKING and all(
        type(a) in (float, int) or getattr(a, "dtype", None) is dtype for a in arguments
    ):
        return dtype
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
