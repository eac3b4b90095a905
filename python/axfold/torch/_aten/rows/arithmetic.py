"""Arithmetic. PyTorch's own is not exact: a scaled sum fuses on some CPUs, and a GPU divides by multiplying."""

from typing import Any

from ..formula import Formula, is_inexact, promoted
from ..table import EXACT, computed

ADD = Formula(lambda a, b: a + b)
ADD_SCALED = Formula(lambda a, b, alpha: a + b * alpha)
SUB = Formula(lambda a, b: a - b)
MUL = Formula(lambda a, b: a * b)
DIV = Formula(lambda a, b: a / b)


@computed("add.Tensor add.Scalar")
def add(a: Any, b: Any, alpha: Any = 1, *, out: Any = None) -> Any:
    if alpha == 1:
        return ADD(a, b, out=out)
    dtype = promoted(a, b)
    return ADD_SCALED.run(dtype, a, b, alpha, out=out) if is_inexact(dtype) else EXACT


@computed("sub.Tensor sub.Scalar")
def sub(a: Any, b: Any, alpha: Any = 1, *, out: Any = None) -> Any:
    return SUB(a, b, out=out) if alpha == 1 else add(a, b, -alpha, out=out)


computed("mul.Tensor mul.Scalar")(MUL)
computed("div.Tensor div.Scalar")(DIV.floating)
