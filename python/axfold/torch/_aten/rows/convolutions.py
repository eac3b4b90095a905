"""Convolutions in one to three dimensions, in fused order. PyTorch chooses its backend below these rows."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import torch

from .... import _core
from ..arrays import lend
from ..kernels import volumes
from ..kernels.gradients import gradients, outline
from ..kernels.images import Layer, each_axis, format_of, in_format, new_image
from ..promotion import is_inexact
from ..table import EXACT, Unsupported, computed, decomposed, refused


class _Plan(NamedTuple):
    layer: Layer
    options: dict[str, Any]
    shape: tuple[int, ...]


@lru_cache(maxsize=4096)
def _plan(x: Sequence[int], weight: Sequence[int], transposed: bool, groups: int, *lists: Any) -> _Plan:
    """From shapes, as a model has few of them."""
    rank = len(weight) - 2
    if len(x) != len(weight) or rank not in (1, 2, 3):
        raise Unsupported(f"x of shape {list(x)} does not fit a weight of shape {list(weight)}")
    stride, padding, dilation, extra = (each_axis(each, rank) for each in lists)
    options = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    lengths = []
    for n, taps, step, pad, gap, more in zip(
        x[2:], weight[2:], stride, padding, dilation, extra, strict=True
    ):
        if min(taps, step, gap) < 1 or min(pad, more) < 0 or (transposed and more >= max(step, gap)):
            raise Unsupported(f"{options} and output_padding {extra} are not those of a convolution")
        span = (taps - 1) * gap + 1
        lengths.append(
            (n - 1) * step + span + more - 2 * pad if transposed else (n + 2 * pad - span) // step + 1
        )
    if min(lengths) < 1:
        raise Unsupported(f"a window of {list(weight[2:])} leaves nothing of {list(x[2:])}")
    layers: Any = volumes if rank == 3 else _core
    if transposed:
        shape = (x[0], weight[1] * groups, *lengths)
        return _Plan(layers.conv_transpose, options | {"output_padding": extra}, shape)
    return _Plan(layers.conv, options, (x[0], weight[0], *lengths))


def _plan_for(
    x: Any, weight: Any, stride: Any, padding: Any, dilation: Any, transposed: bool, extra: Any, groups: int
) -> _Plan:
    if x.dtype is not weight.dtype:
        raise Unsupported(f"x is {x.dtype} and the weight {weight.dtype}. Cast one of them")
    lists = tuple(stride), tuple(padding), tuple(dilation), tuple(extra)
    return _plan(x.shape, weight.shape, transposed, groups, *lists)


@computed("convolution _convolution")
def convolution(x: Any, weight: Any, bias: Any, *settings: Any) -> Any:
    if not is_inexact(x.dtype) or not x.numel():
        return EXACT
    layer, options, shape = _plan_for(x, weight, *settings[:6])
    if bias is not None and (bias.dtype is not x.dtype or bias.shape != shape[1:2]):
        raise Unsupported(
            f"the bias is {bias.dtype} of shape {list(bias.shape)}, for {shape[1]} of {x.dtype}"
        )
    out = new_image(shape, x, format_of(x, weight))
    layer(lend(x), lend(weight), lend(bias), **options, out=lend(out))
    return out


@computed("convolution_backward")
def convolution_backward(gradient: Any, x: Any, weight: Any, bias_sizes: Any, *settings: Any) -> Any:
    if not is_inexact(x.dtype) or not x.numel():
        return EXACT
    *settings_of_forward, wanted = settings
    layer, options, shape = _plan_for(x, weight, *settings_of_forward)
    if gradient.dtype is not x.dtype:
        raise Unsupported(f"x is {x.dtype} and the gradient {gradient.dtype}. Cast one of them")
    bias = outline(shape[1:2], x) if wanted[2] else None
    *factors, of_bias = gradients(layer, gradient, (x, weight, bias), wanted, **options)
    return *(in_format(each, format_of(x, weight)) for each in factors), of_bias


@decomposed("conv_tbc")
def conv_tbc(x: Any, weight: Any, bias: Any, pad: int = 0) -> Any:
    return (
        torch.conv1d(x.permute(1, 2, 0), weight.permute(2, 1, 0), bias, 1, pad).permute(2, 0, 1).contiguous()
    )


refused(
    "it is one backend's own convolution. Use torch.nn.functional.conv2d and its like",
    """_conv_depthwise2d conv_depthwise3d convolution_overrideable convolution_backward_overrideable
    cudnn_convolution cudnn_convolution_relu cudnn_convolution_add_relu cudnn_convolution_transpose
    _slow_conv2d_forward _slow_conv2d_backward slow_conv3d_forward slow_conv_dilated2d slow_conv_dilated3d
    slow_conv_transpose2d slow_conv_transpose3d _nnpack_spatial_convolution""",
)
