"""Scans. An element of a result depends on those up to it, and not on how many follow."""

from collections.abc import Callable
from typing import Any

import torch

from .... import _core
from ..arrays import WORKING, lend, result
from ..promotion import is_inexact
from ..table import EXACT, Unsupported, computed, decomposed, exact
from .complex_numbers import mul
from .reductions import axes_of, parts, terms

exact(
    "It picks the last of the equal extremes so far, or the last NaN.",
    "cummax cummin _cummax_helper _cummin_helper",
)


def _scan(
    function: Callable[..., Any], own: Callable[..., Any], x: Any, dim: int, dtype: Any, out: Any
) -> Any:
    given, (x, dtype) = x, terms(x, dtype, out)
    if not is_inexact(dtype):
        return EXACT if x is given else own(x, dim, dtype=dtype)
    out = result(x.shape, x, dtype, out)
    axes = axes_of(x, dim)
    if not axes:
        return out.copy_(x)
    if dtype.is_complex and function is _core.cumprod:
        _scan_in_place(mul, out.copy_(x).movedim(dim, -1))
    else:
        function(lend(parts(x)), axes[0], out=lend(parts(out)))
    return out


@computed("cumsum")
def cumsum(x: Any, dim: int, *, dtype: Any = None, out: Any = None) -> Any:
    return _scan(_core.cumsum, torch.cumsum, x, dim, dtype, out)


@computed("cumprod")
def cumprod(x: Any, dim: int, *, dtype: Any = None, out: Any = None) -> Any:
    return _scan(_core.cumprod, torch.cumprod, x, dim, dtype, out)


def _scan_in_place(combine: Callable[[Any, Any], Any], x: Any) -> None:
    """Brent and Kung's scan on the last axis: that of the pairs gives the odd places, and they the even."""
    length = x.shape[-1]
    if length > 1:
        odd = x[..., 1::2]
        odd.copy_(combine(x[..., : length - 1 : 2], odd))
        _scan_in_place(combine, odd)
        x[..., 2::2] = combine(x[..., 1 : length - 1 : 2], x[..., 2::2])


@decomposed("logcumsumexp _logcumsumexp")
def logcumsumexp(x: Any, dim: int) -> Any:
    if x.dtype not in WORKING:
        raise Unsupported(f"it takes real floats, not {x.dtype}")
    wide = x.to(torch.float64, memory_format=torch.contiguous_format, copy=True)
    for axis in axes_of(x, dim):
        _scan_in_place(torch.logaddexp, wide.movedim(axis, -1))
    return wide.to(x.dtype)
