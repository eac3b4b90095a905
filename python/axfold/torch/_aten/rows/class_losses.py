"""The negative log-likelihood of class numbers. Cross entropy is PyTorch's formula on it and log_softmax."""

from functools import partial
from typing import Any

import torch

from .... import _core
from ..arrays import WORKING, empty, lend
from ..casting import cast
from ..formula import Formula
from ..kernels.sending import bits
from ..table import Unsupported, computed

NONE, MEAN, SUM = range(3)

_LOSS = Formula(lambda picked, weight, counts: (-(picked * weight)).keep(counts, 0))
_GRADIENT = Formula(lambda g, total, weight, counts: (-(g / total) * weight).keep(counts, 0))
_QUOTIENT = Formula(lambda a, b: a / b)


def _targets(ranks: Any, x: Any, target: Any, weight: Any, ignored: int) -> tuple[int, Any, Any, Any]:
    """The axis of classes, and for each row whether it counts, its class (with that axis) and its weight."""
    axis = min(x.ndim - 1, 1)
    if x.ndim == 1 and target.shape == (1,):
        target = target[0]
    if x.ndim not in ranks or target.shape != x.shape[:axis] + x.shape[axis + 1 :]:
        raise Unsupported(f"x of shape {list(x.shape)} does not fit targets of shape {list(target.shape)}")
    if x.dtype not in WORKING or target.dtype not in (torch.int64, torch.uint8):
        raise Unsupported(f"it needs floats and targets of int64, not {x.dtype} and {target.dtype}")
    if weight is not None and (weight.dtype is not x.dtype or weight.shape != (x.shape[axis],)):
        raise Unsupported(f"the weight must have {x.shape[axis]} elements of {x.dtype}")
    target = target.long()
    counts = target != ignored
    classes = target * counts
    weights = 1 if weight is None else _gather(weight, classes.flatten(), 0).view(target.shape)
    return axis, counts, classes.unsqueeze(axis), weights


def _gather(x: Any, indices: Any, axis: int) -> Any:
    """axfold's, as on a GPU too it fails cleanly for a class that is out of range."""
    out = empty(indices.shape, x)
    _core.gather(lend(x), lend(indices), axis, out=lend(out))
    return out


def _forward(ranks: Any, x: Any, target: Any, weight: Any, reduction: int, ignored: int) -> Any:
    axis, counts, classes, weights = _targets(ranks, x, target, weight, ignored)
    picked = _gather(x, classes, axis).squeeze(axis)
    if reduction == NONE and x.ndim > 1:
        return _LOSS.run(x.dtype, picked, weights, counts), x.new_zeros(())
    loss, total = (empty((), x, WORKING[x.dtype]) for _ in range(2))
    first, steps = _LOSS.map(picked, weights, counts)
    _core.sum(first, map=steps, out=lend(loss))
    _core.sum(lend(counts), map=[("select", lend(weights), 0)], out=lend(total))
    return _QUOTIENT.run(x.dtype, loss, total if reduction == MEAN else 1), cast(total, x.dtype)


def _backward(
    ranks: Any, g: Any, x: Any, target: Any, weight: Any, reduction: int, ignored: int, total: Any
) -> Any:
    axis, counts, classes, weights = _targets(ranks, x, target, weight, ignored)
    g = g.reshape(counts.shape if reduction == NONE else ())
    rows = _GRADIENT.run(x.dtype, g, total.reshape(()) if reduction == MEAN else 1, weights, counts)
    out = x.new_zeros(x.shape)
    bits(out).scatter_(axis, classes, bits(rows).unsqueeze(axis))
    return out


for _name, _ranks in (("nll_loss", (1, 2)), ("nll_loss2d", (4,))):
    computed(f"{_name}_forward")(partial(_forward, _ranks))
    computed(f"{_name}_backward")(partial(_backward, _ranks))
