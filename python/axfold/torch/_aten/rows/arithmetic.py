"""Arithmetic. PyTorch's own is not exact: a scaled sum fuses on some CPUs, and a GPU divides by multiplying.

Even a sum, or a minimum, gives a NaN or a zero whose sign depends on the instructions.
"""

from typing import Any

import torch
from torch import Tensor

from ..arrays import empty
from ..formula import Formula
from ..promotion import is_inexact, promoted
from ..table import EXACT, Unsupported, computed
from . import complex_numbers
from .complex_numbers import or_complex

ADD = Formula(lambda a, b: a + b)
ADD_SCALED = Formula(lambda a, b, alpha: b.fma(alpha, a))
SUB = Formula(lambda a, b: a - b)
MUL = Formula(lambda a, b: a * b)
DIV = Formula(lambda a, b: a / b)
NEG = Formula(lambda x: -x)
ABS = Formula(lambda x: x.abs())
SIGN = Formula(lambda x: x.sign().keep(x.eq(x), 0))
RECIPROCAL = Formula(lambda x: x.reciprocal())
SQRT = Formula(lambda x: x.sqrt())
RSQRT = Formula(lambda x: x.rsqrt())
POW = Formula(lambda a, b: a.pow(b))
# PyTorch has these cases too, so -0 and -inf to the power 0.5 are what sqrt gives.
POWERS = {
    1: Formula(lambda x: x * 1),
    2: Formula(lambda x: x.square()),
    3: Formula(lambda x: x.square() * x),
    0.5: SQRT,
    -0.5: RSQRT,
    -1: RECIPROCAL,
    -2: Formula(lambda x: x.square().reciprocal()),
}
ADDCMUL = Formula(lambda a, b, c, value: (b * value).fma(c, a))
ADDCDIV = Formula(lambda a, b, c, value: b * value / c + a)
# From the nearer end, so that the weights 0 and 1 give the ends themselves.
LERP = Formula(lambda a, b, w: (b - a).fma(w - (far := w.abs() >= 0.5), far.select(b, a)))
LERP_FROM_START = Formula(lambda a, b, w: (b - a).fma(w, a))
MINIMUM = Formula(lambda a, b: a.min(b))
MAXIMUM = Formula(lambda a, b: a.max(b))
FMIN = Formula(lambda a, b: a.isnan().select(b, a).min(b.isnan().select(a, b)))
FMAX = Formula(lambda a, b: a.isnan().select(b, a).max(b.isnan().select(a, b)))
CLAMP = Formula(lambda x, low, high: x.max(low).min(high))


def _add(a: Any, b: Any, alpha: Any = 1, *, out: Any = None) -> Any:
    if alpha == 1 and alpha is not True:
        return ADD(a, b, out=out)
    if not is_inexact(promoted(a, b)):
        return EXACT
    if isinstance(alpha, bool | complex):
        raise Unsupported(f"alpha={alpha} is not a real number")
    return ADD_SCALED(a, b, alpha, out=out)


def _sub(a: Any, b: Any, alpha: Any = 1, *, out: Any = None) -> Any:
    if _is_bool(a) or _is_bool(b) or isinstance(alpha, bool):
        raise TypeError("a subtraction takes no bool")
    return SUB(a, b, out=out) if alpha == 1 else _add(a, b, -alpha, out=out)


def _is_bool(operand: Any) -> bool:
    return getattr(operand, "dtype", None) is torch.bool or isinstance(operand, bool)


def _pow(base: Any, exponent: Any, *, out: Any = None) -> Any:
    dtype = promoted(base, exponent)
    if not is_inexact(dtype):
        return EXACT
    if isinstance(base, Tensor) and not getattr(exponent, "ndim", 0) and not dtype.is_complex:
        quick = POWERS.get(exponent.item() if isinstance(exponent, Tensor) else exponent)
        if quick:
            return quick.run(dtype, base, out=out)
    if out is None and not isinstance(base, Tensor):
        out = empty(exponent.shape, exponent, dtype)  # PyTorch's is row-major
    return POW(base, exponent, out=out)


add = computed("add.Tensor add.Scalar")(or_complex(_add, complex_numbers.add))
sub = computed("sub.Tensor sub.Scalar")(or_complex(_sub, complex_numbers.sub))
div = computed("div.Tensor div.Scalar")(or_complex(DIV.floating, complex_numbers.div))
computed("mul.Tensor mul.Scalar")(or_complex(MUL, complex_numbers.mul))
computed("neg")(or_complex(NEG, complex_numbers.neg))
computed("abs")(or_complex(ABS, complex_numbers.magnitude))
computed("sign")(SIGN)
computed("sgn")(or_complex(SIGN, complex_numbers.sgn))
computed("reciprocal")(or_complex(RECIPROCAL.floating, complex_numbers.reciprocal))
computed("sqrt")(or_complex(SQRT.floating, complex_numbers.sqrt))
computed("rsqrt")(or_complex(RSQRT.floating, lambda z: complex_numbers.reciprocal(complex_numbers.sqrt(z))))
computed("pow.Tensor_Scalar pow.Tensor_Tensor pow.Scalar")(or_complex(_pow, complex_numbers.power))
computed("minimum clamp_max clamp_max.Tensor")(MINIMUM)
computed("maximum clamp_min clamp_min.Tensor")(MAXIMUM)
computed("fmin")(FMIN)
computed("fmax")(FMAX)


@computed("rsub.Tensor rsub.Scalar")
def rsub(a: Any, b: Any, alpha: Any = 1, *, out: Any = None) -> Any:
    return sub(b, a, alpha, out=out)


def _addcmul(a: Any, b: Any, c: Any, *, value: Any = 1, out: Any = None) -> Any:
    if not is_inexact(a.dtype) and not is_inexact(promoted(a, b, c)):
        return EXACT
    return ADDCMUL(a, b, c, value, out=out)


def _addcdiv(a: Any, b: Any, c: Any, *, value: Any = 1, out: Any = None) -> Any:
    if not is_inexact(b.dtype) and not is_inexact(c.dtype):
        raise Unsupported("it does not divide integers. Cast one to a float")
    return ADDCDIV(a, b, c, value, out=out)


computed("addcmul")(or_complex(_addcmul, complex_numbers.addcmul))
computed("addcdiv")(or_complex(_addcdiv, complex_numbers.addcdiv))


def lerp_formula(weight: Any) -> Formula:
    """The short one has the same bits, for a weight that cannot round to a half."""
    return LERP_FROM_START if isinstance(weight, float | int) and abs(weight) < 0.499 else LERP


@computed("lerp.Scalar lerp.Tensor")
def lerp(start: Any, end: Any, weight: Any, *, out: Any = None) -> Any:
    dtype = start.dtype
    if end.dtype is not dtype or (isinstance(weight, Tensor) and weight.ndim and weight.dtype is not dtype):
        raise Unsupported(f"its tensors must all be {dtype}")
    if dtype.is_complex:
        return complex_numbers.lerp(start, end, weight)
    if not dtype.is_floating_point:
        raise Unsupported(f"it does not take {dtype}. Use a float")
    return lerp_formula(weight)(start, end, weight, out=out)


@computed("clamp clamp.Tensor")
def clamp(x: Any, low: Any = None, high: Any = None, *, out: Any = None) -> Any:
    if low is None and high is None:
        raise Unsupported("it needs a bound")
    if low is None or high is None:
        return MINIMUM(x, high, out=out) if low is None else MAXIMUM(x, low, out=out)
    return CLAMP(x, low, high, out=out)
