"""Norms within an example. Where no gradient is wanted each is one call, which gives no statistics."""

from math import inf
from typing import Any

import torch

from .... import _core
from ..arrays import WORKING, empty, lend
from ..casting import cast
from ..kernels.images import format_of, in_format, new_image
from ..kernels.normalizing import Passes, dtype_of_parameters, lend_as, of_parameters, statistics, widened
from ..promotion import is_inexact
from ..table import Unsupported, composite, computed, decomposed


def _last_axes(x: Any, shape: Any) -> tuple[int, ...]:
    first = x.ndim - len(shape)
    if not shape or x.shape[first:] != tuple(shape):
        raise Unsupported(f"x of shape {list(x.shape)} does not end in {shape}")
    return tuple(range(first, x.ndim))


def _per_row(x: Any, axes: tuple[int, ...]) -> tuple[int, ...]:
    return (*x.shape[: axes[0]], *(1,) * len(axes))


@computed("layer_norm")
def layer_norm(
    x: Any, shape: Any, weight: Any = None, bias: Any = None, eps: float = 1e-5, cudnn: bool = True
) -> Any:
    if not 0 <= eps < inf:
        return native_layer_norm(x, shape, weight, bias, eps)[0]
    dtype_of_parameters(x, tuple(shape), weight, bias)
    out = empty(x.shape, x)
    _core.layer_norm(lend(x), lend(weight), lend(bias), eps, _last_axes(x, shape), out=lend(out))
    return out


@composite("layer_norm")
def layer_norm_for_autograd(
    x: Any, shape: Any, weight: Any = None, bias: Any = None, eps: float = 1e-5, cudnn: bool = True
) -> Any:
    wide, weight, bias = widened(x, weight, bias)
    return torch.native_layer_norm(wide, shape, weight, bias, eps)[0].to(x.dtype)


@computed("native_layer_norm")
def native_layer_norm(x: Any, shape: Any, weight: Any, bias: Any, eps: float) -> Any:
    dtype, axes = dtype_of_parameters(x, tuple(shape), weight, bias), _last_axes(x, shape)
    out = empty(x.shape, x)
    mean, _, rstd = Passes(lend(x), axes).normalize(lend(out), lend(weight), lend(bias), eps)
    mean, rstd = statistics(x, dtype, mean.shape, mean, rstd)
    return out, mean if x.numel() else mean.zero_(), rstd


@computed("native_layer_norm_backward")
def native_layer_norm_backward(
    g: Any, x: Any, shape: Any, mean: Any, rstd: Any, weight: Any, bias: Any, wanted: Any
) -> Any:
    dtype, axes = dtype_of_parameters(x, tuple(shape), weight, bias), _last_axes(x, shape)
    mean, rstd = (lend_as(_per_row(x, axes), each) for each in (mean, rstd))
    of_x = empty(x.shape, x) if wanted[0] else None
    found = Passes(lend(x), axes).gradients_of_layer(
        lend(of_x), lend_as(x.shape, g), mean, rstd, lend(weight), wanted
    )
    return of_x, *of_parameters(x, dtype, shape, found, wanted)


def _rms_eps(x: Any, eps: float | None) -> float:
    return torch.finfo(WORKING.get(x.dtype, x.dtype)).eps if eps is None else eps


@computed("rms_norm")
def rms_norm(x: Any, shape: Any, weight: Any = None, eps: float | None = None) -> Any:
    if x.dtype not in WORKING:
        raise Unsupported(f"it does not take {x.dtype}. Use a real float of 16 bits or more")
    weight = weight if weight is None or weight.dtype is x.dtype else cast(weight, WORKING[x.dtype])
    out = new_image(x.shape, x)
    eps, axes = _rms_eps(x, eps), _last_axes(x, shape)
    if 0 <= eps < inf:
        _core.rms_norm(lend(x), lend(weight), eps, axes, out=lend(out))
    else:
        Passes(lend(x), axes).scale(lend(out), lend(weight), eps)
    return out


@composite("_fused_rms_norm")
def fused_rms_norm(x: Any, shape: Any, weight: Any, eps: float | None) -> Any:
    """PyTorch has a kernel for GPUs, and a formula for the rest."""
    if not shape or x.shape[-len(shape) :] != tuple(shape) or not is_inexact(x.dtype):
        raise RuntimeError(f"rms_norm needs floats that end in {shape}, not {x.dtype} of {list(x.shape)}")
    if weight is not None and weight.shape != tuple(shape):
        raise RuntimeError(f"rms_norm needs a weight of shape {shape}, not {list(weight.shape)}")
    wide = x.to(WORKING.get(x.dtype, x.dtype))
    rstd = (wide.square().mean(_last_axes(x, shape), keepdim=True) + _rms_eps(x, eps)).rsqrt()
    found = wide * rstd if weight is None else wide * rstd * weight.to(wide.dtype)
    return found.to(x.dtype).contiguous(memory_format=format_of(x)), rstd


@composite("rms_norm")
def rms_norm_for_autograd(x: Any, shape: Any, weight: Any = None, eps: float | None = None) -> Any:
    return fused_rms_norm(x, shape, weight, eps)[0]


@computed("_fused_rms_norm_backward")
def fused_rms_norm_backward(g: Any, x: Any, shape: Any, rstd: Any, weight: Any, wanted: Any) -> Any:
    return native_layer_norm_backward(g, x, shape, None, rstd, weight, None, (*wanted, False))[:2]


# ---- Groups of channels -----------------------------------------------------------------------------------
# A group's tree runs along each channel in turn, so channels-last images are faster transposed.


@computed("group_norm")
def group_norm(
    x: Any, groups: int, weight: Any = None, bias: Any = None, eps: float = 1e-5, cudnn: bool = True
) -> Any:
    if not 0 <= eps < inf:
        return native_group_norm(x, weight, bias, len(x), x.shape[1], x.shape[2:].numel(), groups, eps)[0]
    if 0 in x.shape[1:]:
        raise Unsupported(f"x of shape {list(x.shape)} has empty groups")
    dtype_of_parameters(x, x.shape[1:2], weight, bias)
    out = empty(x.shape, x)
    _core.group_norm(lend(in_format(x)), groups, lend(weight), lend(bias), eps, out=lend(out))
    return in_format(out, format_of(x)) if x.is_cpu else out


@composite("group_norm")
def group_norm_for_autograd(
    x: Any, groups: int, weight: Any = None, bias: Any = None, eps: float = 1e-5, cudnn: bool = True
) -> Any:
    wide, weight, bias = widened(x, weight, bias)
    own = torch._C.DispatchKey.CompositeImplicitAutograd
    return torch.ops.aten.group_norm.default._op_dk(own, wide, groups, weight, bias, eps, cudnn).to(x.dtype)


@computed("native_group_norm")
def native_group_norm(
    x: Any, weight: Any, bias: Any, batch: int, channels: int, places: int, groups: int, eps: float
) -> Any:
    dtype = dtype_of_parameters(x, (channels,), weight, bias)
    shape = batch, groups, channels // groups, places
    out = empty(x.shape, x)
    weight, bias = (lend_as((*shape[1:3], 1), each) for each in (weight, bias))
    mean, _, rstd = Passes(lend_as(shape, in_format(x)), (2, 3)).normalize(
        lend_as(shape, out), weight, bias, eps
    )
    return in_format(out, format_of(x)), *statistics(x, dtype, shape[:2], mean, rstd)


@computed("native_group_norm_backward")
def native_group_norm_backward(
    g: Any, x: Any, mean: Any, rstd: Any, weight: Any, batch: int, channels: int, places: int, *rest: Any
) -> Any:
    groups, wanted = rest
    dtype = mean.dtype if weight is None and x.is_cpu else dtype_of_parameters(x, (channels,), weight)
    shape = batch, groups, channels // groups, places
    of_x = empty(x.shape, x) if wanted[0] else None
    mean, rstd = (lend_as((batch, groups, 1, 1), each) for each in (mean, rstd))
    found = Passes(lend_as(shape, in_format(x)), (2, 3)).gradients_of_groups(
        lend_as(shape, of_x), lend_as(shape, in_format(g)), mean, rstd, lend_as((*shape[1:3], 1), weight)
    )
    return in_format(of_x, format_of(x)), *of_parameters(x, dtype, (channels,), found, wanted)


# ---- Weights ----------------------------------------------------------------------------------------------


def _sum_but_along(x: Any, dim: int) -> Any:
    others = [axis for axis in range(x.ndim) if axis != dim]
    return x.sum(others, keepdim=True) if others else x


@decomposed("_weight_norm_interface")
def weight_norm(v: Any, g: Any, dim: int = 0) -> Any:
    if dim not in (0, v.ndim - 1) or v.dtype is not g.dtype:
        raise Unsupported(f"it takes the first or last axis and one dtype, not {dim}, {v.dtype}, {g.dtype}")
    wide = v.to(WORKING[v.dtype])
    norms = _sum_but_along(wide * wide, dim).sqrt()
    return (wide * (g.reshape(norms.shape) / norms)).to(v.dtype).contiguous(), norms.reshape(g.shape)


@decomposed("_weight_norm_interface_backward")
def weight_norm_backward(gradient: Any, v: Any, g: Any, norms: Any, dim: int) -> Any:
    wide, gradient = v.to(norms.dtype), gradient.to(norms.dtype)
    along = _sum_but_along(gradient * wide, dim)
    norms = norms.reshape(along.shape)
    of_g = along / norms
    of_v = (gradient - wide * (of_g / norms)) * (g.reshape(norms.shape) / norms)
    return of_v.to(v.dtype), of_g.to(g.dtype).reshape(g.shape)
