"""Complex arithmetic, as formulas on the real and imaginary parts."""

from typing import Any

import torch
from torch import Tensor

from ..arrays import WORKING, broadcast_layout, empty
from ..casting import cast
from ..formula import Formula
from ..promotion import promoted
from ..table import EXACT, Kernel, Unsupported, computed

INFINITY = float("inf")

SAME = Formula(lambda x: x * 1)
NEGATED = Formula(lambda x: -x)
PLUS_SCALED = Formula(lambda a, b, p: b.fma(p, a))
PLUS_DOT = Formula(lambda a, c, d, p, q: c * p + d * q + a)
# No fused step, so that z * conj(z) is real, and the factors commute.
DOT = Formula(lambda a, b, c, d: a * c + b * d)
CROSS = Formula(lambda a, b, c, d: a * c - b * d)
# Smith's division: the divisor's parts over the larger of them, so that no square overflows.
REAL_RATIO = Formula(lambda c, d: (c / d).keep(c.abs() < d.abs(), 1))
IMAG_RATIO = Formula(lambda c, d: (c.abs() < d.abs()).select(1, (d / c).keep(d, 0)))
REAL_QUOTIENT = Formula(lambda a, b, c, d, p, q: (a * p + b * q) / (c * p + d * q))
IMAG_QUOTIENT = Formula(lambda a, b, c, d, p, q: (b * p - a * q) / (c * p + d * q))
HYPOT_SCALE = Formula(
    lambda a, b, limit, scale: ((m := a.abs().max(b.abs())) > limit).select(
        scale.reciprocal(), (m * limit < 1).select(scale, 1)
    )
)
HYPOT = Formula(lambda a, b, s: (x := a * s).fma(x, (b * s).square()).sqrt() / s)
UNLESS_INFINITE = Formula(lambda x, a, b: (a.isinf() | b.isinf()).select(INFINITY, x))
ANGLE = Formula(lambda a, b: b.atan2(a))
COSINE_PART = Formula(lambda r, angle: angle.cos() * r)
SINE_PART = Formula(lambda r, angle: angle.sin() * r)
EXP_REAL = Formula(lambda a, b: b.cos() * a.exp())
EXP_IMAG = Formula(lambda a, b: (b.sin() * a.exp()).keep(b, b))
LOG = Formula(lambda r: r.log())
POWER_MODULUS = Formula(lambda r, angle, c, d: (-(angle * d)).exp() * r.pow(c))
POWER_ANGLE = Formula(lambda r, angle, c, d: angle.fma(c, (r.log() * d).keep(r & d, 0)))
DIRECTION = Formula(lambda part, r: (part / r).keep(r, 0))
LARGER_ROOT = Formula(lambda a, r: a.abs().fma(0.5, r * 0.5).sqrt())
ROOT_REAL = Formula(lambda a, b, t: (b.abs() / t * 0.5).keep(a < 0, t))
ROOT_IMAG = Formula(lambda a, b, t: (a < 0).select((b.reciprocal() + b).sign() * t, (b / t * 0.5).keep(t, b)))
# Beyond the limit or its reciprocal, a square is scaled by a power of two.
_HYPOT_RANGE = {torch.float32: (2.0**50, 2.0**90), torch.float64: (2.0**450, 2.0**600)}


def is_complex(operand: Any) -> bool:
    return bool(operand.is_complex() if isinstance(operand, Tensor) else isinstance(operand, complex))


def or_complex(real: Kernel, lowered: Kernel) -> Kernel:
    """A formula refuses complex operands before it writes, so real ones pay for no test."""

    def kernel(*operands: Any, out: Any = None, **options: Any) -> Any:
        try:
            return real(*operands, out=out, **options)
        except Unsupported:
            if not any(map(is_complex, operands)):
                raise
        return lowered(*operands, **options)

    return kernel


def _parts(z: Any) -> tuple[Any, Any]:
    if not isinstance(z, Tensor):
        return z.real, z.imag
    if z.is_complex():
        a, b = torch.view_as_real(z.resolve_conj()).unbind(-1)
        return a.clone(), b.clone()  # a formula is several times faster on dense parts
    return z, z.new_zeros(()).expand(z.shape)


def _working(*operands: Any) -> Any:
    return WORKING[promoted(*operands).to_real()]


def _assemble(dtype: Any, operands: Any, real: tuple[Any, ...], imag: tuple[Any, ...]) -> Any:
    """Each part is a formula and its arguments. `operands` decide the layout."""
    tensors = [each for each in operands if isinstance(each, Tensor)]
    device = next((each for each in tensors if not each.is_cpu), tensors[0]).device
    layout = broadcast_layout(*[(each.shape, each.stride()) for each in tensors])
    dtype = dtype.to_real()
    parts = (
        formula.run(dtype, *arguments, out=torch.empty_strided(*layout, dtype=dtype, device=device))
        for formula, *arguments in (real, imag)
    )
    return torch.complex(*parts)


def add(z: Any, w: Any, alpha: Any = 1) -> Any:
    (a, b), (c, d), (p, q) = _parts(z), _parts(w), _parts(alpha)
    if q:
        return _assemble(promoted(z, w), (z, w), (PLUS_DOT, a, c, d, p, -q), (PLUS_DOT, b, c, d, q, p))
    return _assemble(promoted(z, w), (z, w), (PLUS_SCALED, a, c, p), (PLUS_SCALED, b, d, p))


def sub(z: Any, w: Any, alpha: Any = 1) -> Any:
    return add(z, w, -alpha)


def mul(z: Any, w: Any) -> Any:
    (a, b), (c, d) = _parts(z), _parts(w)
    return _assemble(promoted(z, w), (z, w), (CROSS, a, b, c, d), (DOT, a, b, d, c))


def div(z: Any, w: Any) -> Any:
    working = _working(z, w)
    (a, b), (c, d) = _parts(z), _parts(w)
    parts = (a, b, c, d, REAL_RATIO.run(working, c, d), IMAG_RATIO.run(working, c, d))
    return _assemble(promoted(z, w), (z, w), (REAL_QUOTIENT, *parts), (IMAG_QUOTIENT, *parts))


def addcmul(z: Any, v: Any, w: Any, *, value: Any = 1) -> Any:
    return add(z, mul(_widened(v, z, w), w), value)


def addcdiv(z: Any, v: Any, w: Any, *, value: Any = 1) -> Any:
    return add(z, div(_widened(v, z, w), w), value)


def lerp(start: Any, end: Any, weight: Any) -> Any:
    return add(start, mul(sub(end, start), weight))


def _widened(z: Any, *others: Any) -> Any:
    return cast(z, promoted(z, *others))


def reciprocal(z: Any) -> Any:
    return div(1, z)


def neg(z: Any) -> Any:
    a, b = _parts(z)
    return _assemble(z.dtype, [z], (NEGATED, a), (NEGATED, b))


@computed("_conj_physical conj_physical")
def conj(z: Any) -> Any:
    if not z.is_complex():
        return EXACT
    a, b = _parts(z)
    return _assemble(z.dtype, [z], (SAME, a), (NEGATED, b))


def _hypot(dtype: Any, a: Any, b: Any, out: Any = None) -> Any:
    working = WORKING[dtype]
    length = HYPOT_SCALE.run(working, a, b, *_HYPOT_RANGE[working])
    return UNLESS_INFINITE.run(dtype, HYPOT.run(working, a, b, length, out=length), a, b, out=out)


@computed("hypot")
def hypot(a: Any, b: Any, *, out: Any = None) -> Any:
    dtype = promoted(a, b)
    if dtype not in WORKING:
        raise Unsupported(f"it does not take {dtype}. Use a real float")
    return _hypot(dtype, a, b, out)


def magnitude(z: Any) -> Any:
    return _hypot(z.dtype.to_real(), *_parts(z))


def _modulus(z: Any) -> Any:
    return _hypot(_working(z), *_parts(z))


def angle(z: Any) -> Any:
    dtype = z.dtype.to_real()
    return ANGLE.run(dtype, *_parts(z), out=empty(z.shape, z, dtype))


def sgn(z: Any) -> Any:
    (a, b), r = _parts(z), _modulus(z)
    return _assemble(z.dtype, [z], (DIRECTION, a, r), (DIRECTION, b, r))


def exp(z: Any) -> Any:
    return _assemble(z.dtype, [z], (EXP_REAL, *_parts(z)), (EXP_IMAG, *_parts(z)))


def log(z: Any) -> Any:
    return _assemble(z.dtype, [z], (LOG, _modulus(z)), (ANGLE, *_parts(z)))


def sqrt(z: Any) -> Any:
    a, b = _parts(z)
    larger = LARGER_ROOT.run(_working(z), a, _modulus(z))
    return _assemble(z.dtype, [z], (ROOT_REAL, a, b, larger), (ROOT_IMAG, a, b, larger))


def power(z: Any, w: Any) -> Any:
    if isinstance(w, Tensor) and not w.ndim and isinstance(z, Tensor):
        z, w = _widened(z, w), w.item()
    if not isinstance(w, Tensor) and w in (1, 2):
        z = _widened(z, w)
        return z.clone() if w == 1 else mul(z, z)
    working, base = _working(z, w), _parts(z)
    in_polar = _hypot(working, *base), ANGLE.run(working, *base), *_parts(w)
    r, turned = POWER_MODULUS.run(working, *in_polar), POWER_ANGLE.run(working, *in_polar)
    return _assemble(promoted(z, w), (z, w), (COSINE_PART, r, turned), (SINE_PART, r, turned))


@computed("polar")
def polar(r: Any, angle: Any) -> Any:
    if r.dtype is not angle.dtype or r.dtype not in (torch.float16, torch.float32, torch.float64):
        raise Unsupported(f"it does not take {r.dtype} with {angle.dtype}. Use float32 or float64 for both")
    return _assemble(r.dtype.to_complex(), (r, angle), (COSINE_PART, r, angle), (SINE_PART, r, angle))
