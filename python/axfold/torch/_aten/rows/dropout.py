"""Dropout. PyTorch would fuse it on a GPU and not on a CPU, and the two round their scales differently."""

import math
from functools import partial
from typing import Any

import torch
from torch._C import DispatchKey

from .... import _core
from ..arrays import WORKING, lend
from ..formula import Formula
from ..kernels.seeds import draw
from ..table import EXACT, Unsupported, composite, computed

aten = torch.ops.aten

MASKED = Formula(lambda x, mask, scale: x * mask * scale)
SELU_SATURATION = 1.7580993408473766


@computed("_fused_dropout")
def keep_some(x: Any, share: float, generator: Any = None) -> Any:
    """With its mask, in bytes."""
    found, mask = _dropped(x, share, generator)
    return found, mask.view(torch.uint8)


def _dropped(x: Any, share: float, generator: Any) -> Any:
    if x.dtype not in WORKING or not 0 <= share <= 1:
        raise Unsupported(f"it needs real floats and a probability, not {x.dtype} and {1 - share}")
    mask = torch.empty_like(x, dtype=torch.bool)
    _core.less(draw(_core.uniform, x, torch.float32, generator), share, out=lend(mask))
    return MASKED.run(x.dtype, x, mask, 1 / share if share else 0.0), mask


@computed("native_dropout")
def native_dropout(x: Any, p: float, train: bool | None) -> Any:
    return EXACT if train is False or x.is_meta else _dropped(x, 1 - p, None)


@computed("native_dropout_backward")
def native_dropout_backward(gradient: Any, mask: Any, scale: float) -> Any:
    return MASKED.floating(gradient, mask, scale)


def _dropout(x: Any, p: float) -> Any:
    return torch.native_dropout(x, p, True)[0]


def _alpha_dropout(x: Any, p: float, by_channel: bool = False) -> Any:
    """PyTorch's compiler may fuse the arithmetic of these constants."""
    shape = (*x.shape[:2], *[1] * (x.ndim - 2)) if by_channel else x.shape
    kept = x.new_empty(shape).bernoulli_(1 - p)
    scale = 1 / math.sqrt((SELU_SATURATION * SELU_SATURATION * p + 1) * (1 - p))
    return x * (kept * scale) + (kept + (p - 1)) * (SELU_SATURATION * scale)


def _add(name: str, function: Any, least_rank: int = 0) -> None:
    def run(op: Any, is_in_place: bool, x: Any, p: float, train: bool) -> Any:
        if p == 0 or (not train and 0 <= p <= 1):
            return x
        if not 0 < p < 1 or not x.is_floating_point() or x.ndim < least_rank or not x.numel():
            return op._op_dk(DispatchKey.CompositeImplicitAutograd, x, p, train)
        return x.copy_(function(x, p)) if is_in_place else function(x, p)

    for form in (name, f"{name}_"):
        composite(form)(partial(run, getattr(aten, form).default, form != name))


_add("dropout", _dropout)
_add("alpha_dropout", _alpha_dropout)
_add("feature_alpha_dropout", partial(_alpha_dropout, by_channel=True), least_rank=2)
