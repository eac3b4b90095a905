"""Rounding, remainders, and the parts of a float: its sign, exponent and neighbours."""

from math import inf
from typing import Any

import torch
from torch import Tensor

from ..arrays import WORKING
from ..casting import cast
from ..formula import Formula, Value
from ..promotion import floating_dtype, is_inexact, promoted
from ..table import EXACT, Unsupported, computed
from .arithmetic import div


def _differs_in_sign(rest: Value, b: Value) -> Value:
    return rest.sign() * b.sign() < 0


def _within(x: Value, limit: Value) -> Value:
    return x.min(limit).max(-limit)


COPY = Formula(lambda x: x * 1)  # it rounds, and gives a NaN one pattern of bits
ROUND_TO_DECIMALS = Formula(lambda x, scale: (x * scale).round() / scale)
ROUND_TO_TENS = Formula(lambda x, scale: (x / scale).round() * scale)
TRUNC_DIVIDE = Formula(lambda a, b: (a / b).trunc())
# What a rounded quotient leaves is a float, so the fused step is exact.
REDUCE = Formula(lambda a, b: (a.abs() < b.abs()).select(a, (-(a / b).trunc()).fma(b, a)))
IS_UNREDUCED = Formula(lambda a, b: a.abs() >= b.abs())
OVERFLOWS = Formula(lambda a, b: (a / b).isinf() & a.isfinite() & b)
WIDENED = Formula(lambda b, overflows: (b * 2.0**100).keep(overflows, b))
# A quotient that was rounded up leaves a rest of the wrong sign. A zero takes the sign of a.
FMOD = Formula(
    lambda rest, a, b: ((r := (s := a.sign().keep(a, a)) * rest) + b.abs()).keep(r < 0, r).abs() * s
)
REMAINDER = Formula(lambda rest, b: (rest + b).keep(_differs_in_sign(rest, b), rest))
QUOTIENT = Formula(lambda rest, a, b: (a - rest) / b - _differs_in_sign(rest, b))
NEAREST_WHOLE = Formula(lambda q: (q - (below := q.floor()) > 0.5) + below)
FLOOR_DIVIDE = Formula(lambda whole, a, b: whole.keep(whole, (q := a / b) * 0).keep(b, q))
NAN_TO_NUM = Formula(
    lambda x, nan, high, low: x.isnan().select(nan, x.eq(-inf).select(low, x.replace(inf, high)))
)
HEAVISIDE = Formula(lambda x, at_zero: (x > 0).keep(x, at_zero))
SCALED = Formula(lambda x, n, rest, limit: _within(n - _within(n, rest), limit).rpow(2) * x)
OUTWARD = Formula(lambda x, toward: (toward - x).sign() * x.sign())
NEIGHBOUR = Formula(
    lambda x, toward, moved, outward, least: x.eq(toward).select(
        toward, (outward.abs() * moved).keep(x, toward.sign() * least)
    )
)
# The power of two that takes x to [0.5, 1). A logarithm that is rounded may miss it by one.
SHIFT_GUESS = Formula(lambda x: (-1 - (n := x.abs().log2().floor())).keep(n.isfinite(), 0))
SHIFT = Formula(lambda scaled, n: (((m := scaled.abs()) < 0.5) - (m >= 1) + n).keep(m.isfinite() & m, 0))
_LARGEST_EXPONENT = {torch.float32: 126, torch.float64: 1022}
_BITS = {2: torch.int16, 4: torch.int32, 8: torch.int64}

computed("floor")(Formula(lambda x: x.floor()))
computed("ceil")(Formula(lambda x: x.ceil()))
computed("round")(Formula(lambda x: x.round()))
computed("trunc")(Formula(lambda x: x.trunc()))
computed("frac")(Formula(lambda x: x - x.trunc()))


@computed("round.decimals")
def round_to(x: Any, *, decimals: int, out: Any = None) -> Any:
    if not is_inexact(x.dtype):
        return EXACT
    return (ROUND_TO_TENS if decimals < 0 else ROUND_TO_DECIMALS)(x, float(f"1e{abs(decimals)}"), out=out)


def _reduced(working: Any, a: Any, b: Any) -> Any:
    """Exactly a less a multiple of b, and smaller than b. A pass removes a significand's worth of bits."""
    overflows = OVERFLOWS.run(working, a, b)
    if overflows.any():
        a = _reduced(working, a, WIDENED.run(working, b, overflows))
    rest = REDUCE.run(working, a, b)
    while IS_UNREDUCED.run(working, rest, b, out=overflows).any():
        REDUCE.run(working, rest, b, out=rest)
    return rest


def _fmod(dtype: Any, a: Any, b: Any) -> tuple[Any, Any, Any]:
    """In the working type, with the operands as they are promoted. PyTorch's own fails on a huge quotient."""
    if dtype not in WORKING:
        raise Unsupported(f"it does not take {dtype}. Use a real float")
    working = WORKING[dtype]
    a, b = (COPY.run(dtype, x) if getattr(x, "ndim", 0) and x.dtype is not dtype else x for x in (a, b))
    return FMOD.run(working, _reduced(working, a, b), a, b), a, b


@computed("fmod.Tensor fmod.Scalar")
def fmod(a: Any, b: Any, *, out: Any = None) -> Any:
    dtype = promoted(a, b)
    return COPY.run(dtype, _fmod(dtype, a, b)[0], out=out) if is_inexact(dtype) else EXACT


@computed("remainder.Tensor remainder.Scalar remainder.Scalar_Tensor")
def remainder(a: Any, b: Any, *, out: Any = None) -> Any:
    dtype = promoted(a, b)
    if not is_inexact(dtype):
        return EXACT
    rest, _, b = _fmod(dtype, a, b)
    return REMAINDER.run(dtype, rest, b, out=out)


@computed("floor_divide floor_divide.Scalar")
def floor_divide(a: Any, b: Any, *, out: Any = None) -> Any:
    """As in Python, it agrees with the remainder, where the floor of a rounded quotient might not."""
    dtype = promoted(a, b)
    if not is_inexact(dtype):
        return EXACT
    rest, a, b = _fmod(dtype, a, b)
    whole = NEAREST_WHOLE(QUOTIENT.run(rest.dtype, rest, a, b, out=rest), out=rest)
    return FLOOR_DIVIDE.run(dtype, whole, a, b, out=out)


@computed("div.Tensor_mode div.Scalar_mode")
def div_rounding(a: Any, b: Any, *, rounding_mode: str | None = None, out: Any = None) -> Any:
    kernels: dict[str | None, Any] = {None: div, "trunc": TRUNC_DIVIDE, "floor": floor_divide}
    return kernels[rounding_mode](a, b, out=out)


@computed("nan_to_num")
def nan_to_num(x: Any, nan: Any = None, high: Any = None, low: Any = None, *, out: Any = None) -> Any:
    if not is_inexact(x.dtype):
        return EXACT
    if x.is_complex():
        found = torch.empty_like(x)
        nan_to_num(torch.view_as_real(x.resolve_conj()), nan, high, low, out=torch.view_as_real(found))
        return found
    most = torch.finfo(x.dtype).max
    fills = (0 if nan is None else nan, most if high is None else high, -most if low is None else low)
    return NAN_TO_NUM(x, *fills, out=out)


@computed("heaviside")
def heaviside(x: Any, at_zero: Any, *, out: Any = None) -> Any:
    if x.dtype is not at_zero.dtype:
        raise Unsupported(f"its values must be {x.dtype}, not {at_zero.dtype}")
    return HEAVISIDE(x, at_zero, out=out)


@computed("copysign.Tensor copysign.Scalar")
def copysign(x: Any, sign: Any) -> Any:
    """On the bits, as a NaN has a sign too."""
    dtype = floating_dtype(x, sign)
    x, sign = (
        each if isinstance(each, Tensor) else torch.tensor(each, dtype=torch.float64, device="cpu")
        for each in (x, sign)
    )
    integer = _BITS[dtype.itemsize]
    bits, limits = (x if x.dtype is dtype else COPY.run(dtype, x)).view(integer), torch.iinfo(integer)
    is_negative = sign.view(_BITS[sign.itemsize]) < 0 if sign.is_floating_point() else sign < 0
    return ((bits & limits.max) | is_negative.to(integer) * limits.min).view(dtype)


@computed("nextafter")
def nextafter(x: Any, toward: Any, *, out: Any = None) -> Any:
    """The bits of a float count up with its magnitude."""
    dtype = promoted(x, toward)
    x, toward = (each if each.dtype is dtype else COPY.run(dtype, each) for each in (x, toward))
    outward, integer = OUTWARD.run(dtype, x, toward), _BITS[dtype.itemsize]
    moved = (x.view(integer) + (outward > 0).to(integer) - (outward < 0).to(integer)).view(dtype)
    limits = torch.finfo(dtype)
    return NEIGHBOUR.run(dtype, x, toward, moved, outward, limits.tiny * limits.eps, out=out)


@computed("frexp.Tensor")
def frexp(x: Any) -> Any:
    wide = COPY.run(WORKING.get(x.dtype, x.dtype), x)
    guess = SHIFT_GUESS(wide)
    shift = SHIFT(ldexp(wide, guess), guess)
    return cast(ldexp(wide, shift), x.dtype), -cast(shift, torch.int32)


@computed("ldexp.Tensor")
def ldexp(x: Any, n: Any, *, out: Any = None) -> Any:
    """By three factors that cannot overflow. The largest is last, so that a subnormal result rounds once."""
    dtype = floating_dtype(x, n)
    if dtype not in WORKING:
        raise Unsupported(f"it does not take {dtype}. Use a real float")
    limit = _LARGEST_EXPONENT[WORKING[dtype]]
    for rest in (2 * limit, limit):
        x = SCALED.run(WORKING[dtype], x, n, rest, limit)
    return SCALED.run(dtype, x, n, 0, limit, out=out)
