"""Batch norm under each of its names, with the same bits in all. Instance norm is PyTorch's formula on it."""

from math import inf, nan
from typing import Any

import torch

from .... import _core
from ..arrays import lend
from ..kernels.images import new_image
from ..kernels.normalizing import (
    Passes,
    dtype_of_parameters,
    lend_as,
    of_parameters,
    returned,
    statistics,
    widened,
)
from ..table import Unsupported, composite, computed, refused

_COLUMN = -1, 1, 1


def _as_groups(x: Any) -> Any:
    """Each channel is a group of its own. It is a view in both memory formats."""
    return x if x is None else lend_as((*x.shape[:2], 1, x.shape[2:].numel()), x)


def _passes(x: Any) -> Passes:
    return Passes(_as_groups(x), (0, 3))


def _update(passes: Passes, running: Any, found: Any, momentum: float) -> None:
    shares = momentum, momentum * passes.count / (passes.count - 1) if passes.count > 1 else nan
    for old, new, share in zip(running, found, shares, strict=True):
        if old is not None:
            kept = passes.apply(lend_as(new.shape, old), mul=1 - momentum)
            old.copy_(returned(passes.apply(new, mul=share, add=kept), old.shape, old, old.dtype))


def _by_running_statistics(x: Any, weight: Any, bias: Any, mean: Any, var: Any, eps: float) -> Any:
    if mean is None or var is None:
        raise Unsupported("outside training it needs a running mean and variance")
    out = new_image(x.shape, x)
    if not 0 <= eps < inf:
        var, eps = _passes(x).apply(lend(var), add=eps), 0
    _core.batch_norm(lend(x), lend(mean), lend(var), lend(weight), lend(bias), eps, out=lend(out))
    return out


@computed("native_batch_norm _native_batch_norm_legit")
def native_batch_norm(
    x: Any, weight: Any, bias: Any, mean: Any, var: Any, training: bool, momentum: float, eps: float
) -> Any:
    dtype = dtype_of_parameters(x, x.shape[1:2], weight, bias, mean, var)
    if (mean is None) != (var is None) or (training and not x.numel()):
        raise Unsupported("it needs both running statistics or neither, and in training some elements")
    if training:
        out = new_image(x.shape, x)
        passes, weight, bias = _passes(x), lend_as(_COLUMN, weight), lend_as(_COLUMN, bias)
        found = passes.normalize(_as_groups(out), weight, bias, eps, joins_weight=True)
        _update(passes, (mean, var), found[:2], momentum)
        return out, *statistics(x, dtype, x.shape[1:2], *found[::2])
    out = _by_running_statistics(x, weight, bias, mean, var, eps)
    if x.is_cpu:
        return out, mean.new_empty(0), mean.new_empty(0)
    return out, *statistics(x, dtype, mean.shape, lend(mean), _passes(x).rstd(lend(var), eps))


@computed("batch_norm")
def batch_norm(
    x: Any,
    weight: Any,
    bias: Any,
    mean: Any,
    var: Any,
    training: bool,
    momentum: float,
    eps: float,
    cudnn: bool,
) -> Any:
    if not x.numel():
        return x.clone()
    dtype_of_parameters(x, x.shape[1:2], weight, bias, mean, var)
    if training:
        return native_batch_norm(x, weight, bias, mean, var, True, momentum, eps)[0]
    return _by_running_statistics(x, weight, bias, mean, var, eps)


@composite("batch_norm")
def batch_norm_for_autograd(
    x: Any, weight: Any, bias: Any, mean: Any, var: Any, training: bool, *rest: Any
) -> Any:
    wide = widened(x, weight, bias, mean, var)
    found = torch._batch_norm_impl_index(*wide, training, *rest)[0]
    for running, updated in zip((mean, var), wide[3:], strict=True):
        if training and updated is not running:
            running.copy_(updated)
    return found.to(x.dtype)


@computed("native_batch_norm_backward")
def native_batch_norm_backward(
    g: Any, x: Any, weight: Any, running_mean: Any, running_var: Any, mean: Any, rstd: Any, *rest: Any
) -> Any:
    training, eps, wanted = rest[:3]
    dtype = dtype_of_parameters(x, x.shape[1:2], weight, running_mean, running_var)
    if training and weight is None and x.is_cpu:
        dtype = mean.dtype
    passes = _passes(x)
    mean = lend_as(_COLUMN, mean if training else running_mean)
    rstd = lend_as(_COLUMN, rstd) if training else passes.rstd(lend_as(_COLUMN, running_var), eps)
    of_x = new_image(x.shape, x) if wanted[0] else None
    found = passes.gradients_of_batch(
        _as_groups(of_x), _as_groups(g), mean, rstd, lend_as(_COLUMN, weight), training
    )
    return of_x, *of_parameters(x, dtype, x.shape[1:2], found, wanted)


@computed("batch_norm_update_stats")
def batch_norm_update_stats(x: Any, running_mean: Any, running_var: Any, momentum: float) -> Any:
    dtype = dtype_of_parameters(x, x.shape[1:2], running_mean, running_var)
    passes = _passes(x)
    pivot, centre, var = passes.moments()
    found = passes.apply(centre, add=pivot), var
    _update(passes, (running_mean, running_var), found, momentum)
    return tuple(statistics(x, dtype, x.shape[1:2], *found))


# ---- The other names --------------------------------------------------------------------------------------


def _with_reserve(found: Any) -> Any:
    return *found, found[0].new_empty(0, dtype=torch.uint8)


@computed("_native_batch_norm_legit.no_stats")
def without_statistics(x: Any, weight: Any, bias: Any, *rest: Any) -> Any:
    return native_batch_norm(x, weight, bias, None, None, *rest)


@computed("_native_batch_norm_legit_no_training")
def no_training(x: Any, weight: Any, bias: Any, mean: Any, var: Any, *rest: Any) -> Any:
    return native_batch_norm(x, weight, bias, mean, var, False, *rest)


@computed("_native_batch_norm_legit_functional")
def functional(x: Any, weight: Any, bias: Any, mean: Any, var: Any, *rest: Any) -> Any:
    running = mean.clone(), var.clone()
    return *native_batch_norm(x, weight, bias, *running, *rest), *running


@computed("_batch_norm_no_update")
def no_update(*arguments: Any) -> Any:
    return _with_reserve(no_training(*arguments))


@computed("_batch_norm_with_update")
def with_update(x: Any, weight: Any, bias: Any, mean: Any, var: Any, *rest: Any) -> Any:
    return _with_reserve(native_batch_norm(x, weight, bias, mean, var, True, *rest))


@computed("_batch_norm_with_update_functional")
def with_update_functional(x: Any, weight: Any, bias: Any, mean: Any, var: Any, *rest: Any) -> Any:
    running = mean.clone(), var.clone()
    return *with_update(x, weight, bias, *running, *rest), *running


@computed("cudnn_batch_norm")
def cudnn_batch_norm(*arguments: Any) -> Any:
    return _with_reserve(native_batch_norm(*arguments))


computed("batch_norm_backward")(native_batch_norm_backward)


@computed("cudnn_batch_norm_backward")
def cudnn_batch_norm_backward(x: Any, g: Any, *rest: Any) -> Any:
    *tensors, eps, _ = rest
    return native_batch_norm_backward(g, x, *tensors, True, eps, (True,) * 3)


refused(
    "it is a part of SyncBatchNorm, whose sums depend on the number of processes. Use BatchNorm or GroupNorm",
    """batch_norm_stats batch_norm_elemt batch_norm_gather_stats batch_norm_gather_stats_with_counts
    batch_norm_backward_reduce batch_norm_backward_elemt""",
)
