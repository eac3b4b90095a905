"""Elementwise functions."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

import axfold as af

from .._tensor import Tensor, beside
from ._arguments import Scalar, array, pair
from ._dtypes import astype, isdtype

_Function = TypeVar("_Function", bound=Callable[..., Tensor])


def _named_after(original: Callable[..., Any], function: _Function) -> _Function:
    """Not functools.wraps, with which the signature would be the original's too."""
    function.__name__ = function.__qualname__ = original.__name__
    function.__doc__ = (original.__doc__ or "").partition("\n\n")[0]
    return function


def _unary(original: Callable[[Any], Any]) -> Callable[[Tensor], Tensor]:
    def function(x: Tensor, /) -> Tensor:
        return original(array(x))

    return _named_after(original, function)


def _binary(original: Callable[[Any, Any], Any]) -> Callable[[Tensor | Scalar, Tensor | Scalar], Tensor]:
    def function(x1: Tensor | Scalar, x2: Tensor | Scalar, /) -> Tensor:
        return original(*pair(x1, x2))

    return _named_after(original, function)


def clip(
    x: Tensor, /, min: int | float | Tensor | None = None, max: int | float | Tensor | None = None
) -> Tensor:
    """x, held between two bounds. The result has x's dtype."""
    x = array(x)
    clipped = af.clip(x, beside(x, min), beside(x, max))
    if isdtype(clipped.dtype, "real floating") and not isdtype(x.dtype, "real floating"):
        raise TypeError(f"clip keeps x's {x.dtype}, and these bounds need {clipped.dtype}: convert x first")
    return astype(clipped, x.dtype, copy=False)


def copysign(x1: Tensor | int | float, x2: Tensor | int | float, /) -> Tensor:
    """The magnitude of x1 with the sign bit of x2. A NaN takes the sign too."""
    x1, x2 = pair(x1, x2)
    signed = af.copysign(x1, x2)
    if signed.dtype not in (af.float32, af.float64) or not (is_nan := signed.isnan()).any():
        return signed
    # Every NaN that axfold computes is positive. A gather keeps every bit, and unlike a write, the gradient.
    negative_nan = af.tensor(np.copysign(np.full(1, np.nan, signed.dtype), -1), signed.device)
    places = af.arange(signed.size, device=signed.device).reshape(signed.shape)
    places[is_nan & af.signbit(x2)] = signed.size
    return af.take(af.concat([signed.reshape(-1), negative_nan]), places)


def positive(x: Tensor, /) -> Tensor:
    """A copy of x."""
    return array(x).copy()


abs = _unary(af.abs)
acos = _unary(af.acos)
acosh = _unary(af.acosh)
asin = _unary(af.asin)
asinh = _unary(af.asinh)
atan = _unary(af.atan)
atanh = _unary(af.atanh)
bitwise_invert = _unary(af.bitwise_invert)
ceil = _unary(af.ceil)
conj = _unary(af.conj)
cos = _unary(af.cos)
cosh = _unary(af.cosh)
exp = _unary(af.exp)
expm1 = _unary(af.expm1)
floor = _unary(af.floor)
imag = _unary(af.imag)
isfinite = _unary(af.isfinite)
isinf = _unary(af.isinf)
isnan = _unary(af.isnan)
log = _unary(af.log)
log1p = _unary(af.log1p)
log2 = _unary(af.log2)
log10 = _unary(af.log10)
logical_not = _unary(af.logical_not)
negative = _unary(af.negative)
real = _unary(af.real)
reciprocal = _unary(af.reciprocal)
round = _unary(af.round)
sign = _unary(af.sign)
signbit = _unary(af.signbit)
sin = _unary(af.sin)
sinh = _unary(af.sinh)
sqrt = _unary(af.sqrt)
square = _unary(af.square)
tan = _unary(af.tan)
tanh = _unary(af.tanh)
trunc = _unary(af.trunc)

add = _binary(af.add)
atan2 = _binary(af.atan2)
bitwise_and = _binary(af.bitwise_and)
bitwise_left_shift = _binary(af.bitwise_left_shift)
bitwise_or = _binary(af.bitwise_or)
bitwise_right_shift = _binary(af.bitwise_right_shift)
bitwise_xor = _binary(af.bitwise_xor)
divide = _binary(af.divide)
equal = _binary(af.equal)
floor_divide = _binary(af.floor_divide)
greater = _binary(af.greater)
greater_equal = _binary(af.greater_equal)
hypot = _binary(af.hypot)
less = _binary(af.less)
less_equal = _binary(af.less_equal)
logaddexp = _binary(af.logaddexp)
logical_and = _binary(af.logical_and)
logical_or = _binary(af.logical_or)
logical_xor = _binary(af.logical_xor)
maximum = _binary(af.maximum)
minimum = _binary(af.minimum)
multiply = _binary(af.multiply)
nextafter = _binary(af.nextafter)
not_equal = _binary(af.not_equal)
pow = _binary(af.pow)
remainder = _binary(af.remainder)
subtract = _binary(af.subtract)
