"""The elementary functions, and short formulas of them. Most take integers to the default float."""

from math import inf, nan, pi
from operator import methodcaller
from typing import Any

from ..formula import Formula, Value
from ..promotion import promoted
from ..table import computed
from . import complex_numbers
from .complex_numbers import or_complex

LOG2_E = 1.4426950408889634


def _step(name: str) -> Formula:
    return Formula(lambda x: methodcaller(name)(x))


def _unless_zero(x: Value, y: Value, logarithm: Value) -> Value:
    """x times the logarithm of y, where a zero hides an infinity but not a NaN in y."""
    return (logarithm * x).keep(y.isnan() | x, 0)


def _gap(a: Value, b: Value) -> Value:
    """Minus their distance, which is 0 for equal infinities."""
    return -(a - b).abs().keep(a.ne(b), 0)


def _log_odds(p: Value) -> Value:
    return (p / (1 - p)).log()


LOGIT = Formula(_log_odds)
CLAMPED_LOGIT = Formula(lambda p, low, high: _log_odds(p.min(high).keep(p >= low, p.max(low))))
LOGIT_BACKWARD = Formula(
    lambda g, p, low, high, outside: ((p < low) | (p > high)).select(outside, g / ((1 - p) * p))
)
LOGADDEXP = Formula(lambda a, b: _gap(a, b).softplus() + a.max(b))
LOGADDEXP2 = Formula(lambda a, b: _gap(a, b).rpow(2).log1p().fma(LOG2_E, a.max(b)))

_PLAIN = """expm1 log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc
    sigmoid"""
for _name in _PLAIN.split():
    computed(_name)(_step(_name).floating)
computed("exp")(or_complex(_step("exp").floating, complex_numbers.exp))
computed("log")(or_complex(_step("log").floating, complex_numbers.log))
computed("exp2")(Formula(lambda x: x.rpow(2)).floating)
computed("atan2")(Formula(lambda y, x: y.atan2(x)).floating)
computed("angle")(or_complex(Formula(lambda x: x.isnan().atan2(x)).floating, complex_numbers.angle))
computed("deg2rad")(Formula(lambda x: x * (pi / 180)).floating)
computed("rad2deg")(Formula(lambda x: x * (180 / pi)).floating)
computed("sinc")(Formula(lambda x: ((angle := x * pi).sin() / angle).keep(x, 1)).floating)
computed("special_entr")(Formula(lambda x: (x < 0).select(-inf, (-x.log() * x).keep(x, 0))).floating)
computed("xlogy.Tensor xlogy.Scalar_Self xlogy.Scalar_Other")(
    Formula(lambda x, y: _unless_zero(x, y, y.log())).floating
)
computed("special_xlog1py special_xlog1py.self_scalar special_xlog1py.other_scalar")(
    Formula(lambda x, y: _unless_zero(x, y, y.log1p())).floating
)


@computed("logaddexp")
def logaddexp(a: Any, b: Any, *, out: Any = None) -> Any:
    return LOGADDEXP.run(promoted(a, b), a, b, out=out)


@computed("logaddexp2")
def logaddexp2(a: Any, b: Any, *, out: Any = None) -> Any:
    return LOGADDEXP2.run(promoted(a, b), a, b, out=out)


@computed("logit")
def logit(p: Any, eps: float | None = None, *, out: Any = None) -> Any:
    if eps is None or eps < 0:
        return LOGIT.floating(p, out=out)
    return CLAMPED_LOGIT.floating(p, eps, 1 - eps, out=out)


@computed("logit_backward")
def logit_backward(g: Any, p: Any, eps: float | None = None) -> Any:
    if eps is None or eps < 0:
        return LOGIT_BACKWARD(g, p, 0, 1, nan)
    return LOGIT_BACKWARD(g, p, eps, 1 - eps, 0)
