"""Ranges and window functions: worked out in float64, and rounded once."""

from collections.abc import Callable
from typing import Any

import torch

from .... import _core
from ..arrays import NAMES, WORKING, lend
from ..casting import cast_into
from ..formula import Formula
from ..kernels.fourier import cos_and_sin
from ..promotion import is_inexact
from ..table import EXACT, Unsupported, computed, decomposed, decomposed_by_pytorch

decomposed_by_pytorch("fft_fftfreq fft_rfftfreq")


def _counting(count: int, dtype: Any, options: dict[str, Any]) -> tuple[Any, Any]:
    """The result's memory, and 0, 1, .. beside it."""
    out = torch.empty(count, dtype=dtype, **options)
    return out, torch.arange(count, device=out.device)


def _stepping(start: Any, step: Any, count: int, dtype: Any, options: dict[str, Any]) -> Any:
    if dtype.is_complex:
        return _stepping(start, step, count, dtype.to_real(), options).to(dtype)
    out, counting = _counting(count, dtype, options)
    _core.apply(lend(counting), [("mul", float(step)), ("add", float(start))], dtype="float64", out=lend(out))
    return out


def _steps_between(start: Any, end: Any, step: Any) -> float:
    steps = (float(end) - float(start)) / float(step)
    if steps < 0:
        raise Unsupported(f"steps of {step} do not lead from {start} to {end}")
    return steps


@computed("arange.start arange.start_step")
def arange(start: Any, end: Any, step: Any = 1, *, dtype: Any = None, **options: Any) -> Any:
    if dtype is None and float in (type(start), type(end), type(step)):
        dtype = torch.get_default_dtype()
    if dtype is None or not is_inexact(dtype):
        return EXACT
    return _stepping(start, step, -int(-_steps_between(start, end, step) // 1), dtype, options)


@computed("arange")
def arange_from_zero(end: Any, **options: Any) -> Any:
    return arange(0, end, **options)


@computed("range range.step")
def range_with_end(start: Any, end: Any, step: Any = 1, *, dtype: Any = None, **options: Any) -> Any:
    dtype = dtype or torch.get_default_dtype()
    if not is_inexact(dtype):
        return EXACT
    return _stepping(start, step, int(_steps_between(start, end, step) + 1), dtype, options)


def _spaced(start: float, end: float, counting: Any) -> Any:
    """Each half counts from its own end, so both ends are exact."""
    count = len(counting)
    found, half = torch.full_like(counting, start, dtype=torch.float64), count // 2
    if count > 1:
        step = ("mul", (end - start) / (count - 1))
        _core.apply(lend(counting[:half]), [step, ("add", start)], dtype="float64", out=lend(found[:half]))
        steps = [("sub", count - 1.0), step, ("add", end)]
        _core.apply(lend(counting[half:]), steps, dtype="float64", out=lend(found[half:]))
    return found


def _number(bound: Any) -> Any:
    if isinstance(bound, torch.Tensor) and bound.ndim:
        raise Unsupported(f"a bound must have rank 0, not shape {list(bound.shape)}")
    return bound.item() if isinstance(bound, torch.Tensor) else bound


def _overloads(name: str) -> str:
    return f"{name} {name}.Tensor_Tensor {name}.Tensor_Scalar {name}.Scalar_Tensor"


def _spaced_for(out: Any, start: Any, end: Any, counting: Any) -> Any:
    if out.dtype is torch.bool or out.dtype not in NAMES:
        raise Unsupported(f"it does not make {out.dtype}. Use a real dtype, and convert")
    start, end = _number(start), _number(end)
    if complex in (type(start), type(end)):
        raise Unsupported(f"it takes real bounds, not {start} and {end}")
    kind = float if is_inexact(out.dtype) else int
    return lend(_spaced(float(kind(start)), float(kind(end)), counting))


@computed(_overloads("linspace"))
def linspace(start: Any, end: Any, steps: int, *, dtype: Any = None, **options: Any) -> Any:
    start, end, default = _number(start), _number(end), torch.get_default_dtype()
    dtype = dtype or (default.to_complex() if complex in (type(start), type(end)) else default)
    if dtype.is_complex:
        ends = (start.real, end.real), (start.imag, end.imag)
        return torch.complex(*(linspace(*each, steps, dtype=dtype.to_real(), **options) for each in ends))
    out, counting = _counting(steps, dtype, options)
    _core.astype(_spaced_for(out, start, end, counting), NAMES[dtype], out=lend(out))
    return out


@computed(_overloads("logspace"))
def logspace(
    start: Any, end: Any, steps: int, base: float = 10.0, *, dtype: Any = None, **options: Any
) -> Any:
    out, counting = _counting(steps, dtype, options)
    exponents = _spaced_for(out, start, end, counting)
    _core.astype(_core.pow(base, exponents), NAMES[out.dtype], out=lend(out))
    return out


def _window(
    shape: Callable[[Any, int], Any], length: int, periodic: bool, dtype: Any = None, **options: Any
) -> Any:
    """`shape` gives the float64 values at the places i of a period n."""
    out, counting = _counting(length, dtype, options)
    if out.dtype not in WORKING:
        raise Unsupported(f"a window is of real floats, not {out.dtype}")
    return out.fill_(1) if length < 2 else cast_into(out, shape(counting, length - (not periodic)))


RAISED_COSINE = Formula(lambda cos, alpha, beta: alpha - cos * beta)
BLACKMAN = Formula(lambda cos: (1.0 - cos) * (0.34 - cos * 0.16))  # 0.42 − cos x / 2 + 0.08 cos 2x
TRIANGLE = Formula(lambda twice, n: twice / n)


@computed(
    "hamming_window hamming_window.periodic hamming_window.periodic_alpha hamming_window.periodic_alpha_beta"
)
def hamming(
    length: int, periodic: bool = True, alpha: float = 0.54, beta: float = 0.46, **options: Any
) -> Any:
    return _window(lambda i, n: RAISED_COSINE(cos_and_sin(i, n)[0], alpha, beta), length, periodic, **options)


@computed("hann_window hann_window.periodic")
def hann(length: int, periodic: bool = True, **options: Any) -> Any:
    return hamming(length, periodic, 0.5, 0.5, **options)


@computed("blackman_window blackman_window.periodic")
def blackman(length: int, periodic: bool = True, **options: Any) -> Any:
    return _window(lambda i, n: BLACKMAN(cos_and_sin(i, n)[0]), length, periodic, **options)


@computed("bartlett_window bartlett_window.periodic")
def bartlett(length: int, periodic: bool = True, **options: Any) -> Any:
    def shape(i: Any, n: int) -> Any:
        return TRIANGLE.run(torch.float64, 2 * torch.minimum(i, n - i), float(n))

    return _window(shape, length, periodic, **options)


@decomposed("kaiser_window kaiser_window.periodic kaiser_window.beta")
def kaiser(length: int, periodic: bool = True, beta: float = 12.0, **options: Any) -> Any:
    out, i = _counting(length, options.pop("dtype", None), options)
    if out.dtype not in WORKING:
        raise Unsupported(f"a window is of real floats, not {out.dtype}")
    if length < 2:
        return out.fill_(1)
    n = length - (not periodic)
    height = (4 * i * (n - i)).double().sqrt() / n
    return out.copy_(torch.i0(height * beta) / torch.i0(height.new_full((), beta)))
