"""An elementwise formula, written as a Python expression and run as one of axfold's maps, in one pass.

    SILU_BACKWARD = Formula(lambda g, x: g * (s := x.sigmoid()) * x.fma(1 - s, 1))

Operators and the names of axfold's steps are the words. Each step rounds to the working type, and numbers
stay in that type.
"""

from __future__ import annotations

import inspect
import struct
from collections.abc import Callable
from typing import Any

from torch import Tensor

from ... import _core
from ..._steps import After
from .arrays import WORKING, is_ready, lend
from .promotion import Plan, floating_dtype, is_inexact, is_integral, new_plan, plans, promoted
from .table import EXACT, Unsupported

_STEPS = {name: number for number, (name, _, _) in enumerate(_core._steps, 1)}
# What a step becomes when its running value and its operand change places.
_MIRRORED = {"sub": "rsub", "div": "rdiv", "pow": "rpow", "lt": "gt", "le": "ge"}
_MIRRORED |= {right: left for left, right in _MIRRORED.items()}
_MIRRORED |= {
    name: name for name in ("add", "mul", "min", "max", "eq", "ne", "fma", "logical_and", "logical_or")
}
_MOST_STEPS = 12
_NO_PLACE = 127
_run_formula, _signature = _core.run_formula, _core.signature_of_operands


def _operator(step: str) -> Callable[..., Value]:
    return lambda value, *operands: Value(step, value, *operands)


class Value:
    """An input, or a step on other values and constants. `v.keep(c, b)` is v where c is true, else b."""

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
    """Its arguments are tensors, which broadcast, and numbers. A value used twice is computed once."""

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
        self._program, self._numbers = self._compile()

    def _compile(self) -> tuple[bytes, tuple[Any, ...]]:
        """As python/binding/formula.c reads it: a program, and the numbers that follow the arguments."""
        numbers: list[Any] = []
        places = list(range(len(self._inputs)))
        for constant in self._constants:
            if isinstance(constant, After):
                places.append(-constant.steps - 1)
            else:
                places.append(len(self._inputs) + len(numbers))
                numbers.append(constant)
        program = struct.pack("b", places[self._first])
        for step, operands in self._steps:
            program += struct.pack(
                "Bbb", _STEPS[step], *[*(places[i] for i in operands), _NO_PLACE, _NO_PLACE][:2]
            )
        return program, tuple(numbers)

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
        """The result in the float `dtype`, with PyTorch's strides: in `out`, if that is ready for it."""
        return self._run(plans.get(_signature(arguments)) or new_plan(arguments), dtype, arguments, out)

    def __call__(self, *arguments: Any, out: Any = None) -> Any:
        """In the dtype that the arguments promote to. Where that is no float, PyTorch's kernel is exact."""
        plan = plans.get(_signature(arguments)) or new_plan(arguments)
        dtype = plan.dtype or promoted(*arguments)
        if dtype not in WORKING and not is_inexact(dtype):
            return EXACT
        return self._run(plan, dtype, _cast(arguments, dtype) if plan.casts_integers else arguments, out)

    def floating(self, *arguments: Any, out: Any = None) -> Any:
        """For a function that takes integers to the default float."""
        plan = plans.get(_signature(arguments)) or new_plan(arguments)
        dtype = plan.dtype or floating_dtype(*arguments)
        return self._run(plan, dtype, _cast(arguments, dtype) if plan.casts_integers else arguments, out)

    def _run(self, plan: Plan, dtype: Any, arguments: tuple[Any, ...], out: Any) -> Any:
        if dtype not in WORKING:
            raise Unsupported(f"it does not take {dtype}. Use a real float of 16 bits or more")
        is_in_place = out is arguments[0] and plan.fits_first is dtype
        if not is_in_place and (out is None or not is_ready(out, plan.shape, plan, dtype)):
            out = plan.allocate(plan.shape, plan.strides, dtype)
        if not _run_formula(self._program, arguments + self._numbers, out):
            lent = tuple(_lend_beside(out, each) for each in arguments)
            if not _run_formula(self._program, lent + self._numbers, lend(out)):
                raise Unsupported("it takes only tensors and real numbers")
        return out


def _cast(arguments: tuple[Any, ...], dtype: Any) -> tuple[Any, ...]:
    return tuple(each.to(dtype) if is_integral(each) else each for each in arguments)


def _lend_beside(out: Any, argument: Any) -> Any:
    """Beside a GPU's tensors, one of rank 0 on the host is a number."""
    is_number = isinstance(argument, Tensor) and argument.is_cpu and not argument.ndim and not out.is_cpu
    return argument.item() if is_number else lend(argument)
