"""Softmax, its logarithm, and their gradients."""

from collections.abc import Callable
from typing import Any

import torch

from .... import _core
from ..arrays import WORKING, empty, lend, result
from ..casting import cast
from ..formula import Formula
from ..table import Unsupported, computed, decomposed_by_pytorch
from .reductions import amax, axes_of, reduce

decomposed_by_pytorch("softmax.int_out log_softmax.int_out")

SOFTMAX_BACKWARD = Formula(lambda g, y, total: (g - total) * y)
LOG_SOFTMAX_BACKWARD = Formula(lambda g, y, total: g - y.exp() * total)


def _normalize(
    function: Callable[..., Any], x: Any, dim: int, half_to_float: bool, out: Any, **options: Any
) -> Any:
    if x.dtype not in WORKING or (half_to_float and x.is_cpu):
        raise Unsupported(f"it does not take {x.dtype} with half_to_float={half_to_float}")
    out = result(x.shape, x, torch.float32 if half_to_float else x.dtype, out)
    function(lend(x), dim, out=lend(out), **options)
    return out


@computed("_softmax")
def softmax(x: Any, dim: int, half_to_float: bool, *, out: Any = None) -> Any:
    return _normalize(_core.softmax, x, dim, half_to_float, out)


@computed("_log_softmax")
def log_softmax(x: Any, dim: int, half_to_float: bool, *, out: Any = None) -> Any:
    return _normalize(_core.log_softmax, x, dim, half_to_float, out)


@computed("_safe_softmax")
def safe_softmax(x: Any, dim: int, dtype: Any = None) -> Any:
    """A group of -inf gives 0. Such a group comes out all NaN, so its first element tells."""
    x = cast(x, dtype or x.dtype)
    found = softmax(x, dim, False)
    if found.numel() and (found.select(dim, 0) if x.ndim else found).isnan().any():
        found.masked_fill_(amax(x, dim, True).isneginf(), 0)
    return found


def _kept(x: Any, mask: Any, mask_type: int | None) -> Any:
    """A mask of rank 2 on attention's scores is (queries, keys) if its type is 0, and (batch, keys) if 1."""
    if mask.dtype is not torch.bool or mask_type not in (0, 1, 2):
        raise Unsupported(f"it takes a bool mask of type 0, 1 or 2, not {mask.dtype} of type {mask_type}")
    if mask.ndim == 2 and x.ndim == 4 and mask_type != 2:
        mask = mask[:, None, None] if mask_type else mask
    elif mask.shape != x.shape:
        raise Unsupported(f"a mask of shape {list(mask.shape)} does not fit {list(x.shape)}")
    return ~mask


@computed("_masked_softmax")
def masked_softmax(x: Any, mask: Any, dim: int | None = None, mask_type: int | None = None) -> Any:
    """As in PyTorch, a group that is all masked is NaN."""
    dim, kept = -1 if dim is None else dim, _kept(x, mask, mask_type)
    found = _normalize(_core.softmax, x, dim, False, None, where=lend(kept))
    is_void = ~kept[(None,) * (x.ndim - kept.ndim)].any(dim, keepdim=True)
    return found.masked_fill_(is_void, float("nan")) if is_void.any() else found


def _backward(formula: Formula, g: Any, y: Any, dim: int, dtype: Any, **options: Any) -> Any:
    if g.shape != y.shape or g.dtype is not y.dtype or g.dtype not in WORKING:
        raise Unsupported("it needs a gradient and a result of one shape and one float dtype")
    dtype = dtype if g.dtype is torch.float32 and dtype is torch.float16 else g.dtype
    total = reduce(_core.sum, g, axes_of(g, dim), True, WORKING[g.dtype], None, **options)
    return formula.run(dtype, g, y, total, out=empty(g.shape, g, dtype))


@computed("_softmax_backward_data")
def softmax_backward(g: Any, y: Any, dim: int, input_dtype: Any) -> Any:
    return _backward(SOFTMAX_BACKWARD, g, y, dim, input_dtype, map=[("mul", lend(y))])


@computed("_log_softmax_backward_data")
def log_softmax_backward(g: Any, y: Any, dim: int, input_dtype: Any) -> Any:
    return _backward(LOG_SOFTMAX_BACKWARD, g, y, dim, input_dtype)


@computed("_masked_softmax_backward")
def masked_softmax_backward(g: Any, y: Any, mask: Any, dim: int | None = None) -> Any:
    options = {"map": [("mul", lend(y))], "where": lend(_kept(g, mask, 2))}
    found = _backward(SOFTMAX_BACKWARD, g, y, -1 if dim is None else dim, g.dtype, **options)
    return found.masked_fill_(mask, 0)
