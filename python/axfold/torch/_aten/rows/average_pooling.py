"""Average pooling. A volume is pooled plane by plane, and then along its depth."""

from functools import partial
from math import prod
from typing import Any

import torch

from .... import _core
from ..kernels import volumes
from ..kernels.gradients import gradients
from ..kernels.images import Layer, in_steps, on_volume
from ..kernels.windows import Window, batched, format_in, in_both_ranks, place, run
from ..promotion import is_inexact
from ..table import EXACT, Unsupported


def _means_in_planes(x: Any, window: Window, count_padding: bool, out: Any) -> Any:
    return _core.avg_pool(x, *window[:3], window.ceil_mode, count_padding, out=out)


@in_steps
def _means_in_volume(x: Any, window: Window, **options: Any) -> Any:
    steps = (
        partial(_means_in_planes, window=each, **options)
        for each in (window.on_planes(), window.along_depth())
    )
    return on_volume(x, *steps)


@in_steps
def _sums_over(x: Any, window: Window, places: list[int], divisor: int, out: Any) -> Any:
    """A convolution with ones, and a division."""
    taps, stride, padding, dilation, _ = window
    widths = [
        (pad, max((count - 1) * step + size - length - pad, 0))
        for length, count, size, step, pad in zip(x.shape[2:], places, taps, stride, padding, strict=True)
    ]
    padded = _core.pad(_core.reshape(x, (prod(x.shape[:2]), 1, *x.shape[2:])), [(0, 0), (0, 0), *widths])
    ones = _core.ones((1, 1, *taps), dtype=x._dtype_name, device=x.device)
    conv: Layer = volumes.conv if len(taps) == 3 else _core.conv
    sums = conv(
        padded, ones, None, stride=stride, padding=[0] * len(taps), dilation=dilation, groups=1, out=out
    )
    return _core.reshape(_core.divide(sums, divisor), (*x.shape[:2], *places))


def _averaging(
    rank: int,
    x: Any,
    kernel: Any,
    stride: Any = (),
    padding: Any = 0,
    ceil_mode: bool = False,
    count_padding: bool = True,
    divisor: int | None = None,
) -> tuple[Layer, list[int]]:
    window, shape = place(rank, x, kernel, stride, padding, 1, ceil_mode)
    if divisor == 0 or (rank == 3 and any(n < k for n, k in zip(x.shape[-3:], window[0], strict=True))):
        raise Unsupported("the divisor is 0, or the window is larger than the volume")
    if divisor is not None:
        return partial(_sums_over, window=window, places=shape[-rank:], divisor=divisor), shape
    means: Layer = _means_in_planes if rank == 2 else _means_in_volume
    return partial(means, window=window, count_padding=count_padding), shape


@in_both_ranks("avg_pool{}d")
def avg_pool(rank: int, x: Any, *settings: Any) -> Any:
    if not is_inexact(x.dtype):
        return EXACT
    layer, shape = _averaging(rank, x, *settings)
    return run(rank, layer, x, shape) if rank == 2 else run(rank, layer, x, shape).contiguous()


@in_both_ranks("avg_pool{}d_backward")
def avg_pool_backward(rank: int, g: Any, x: Any, *settings: Any) -> Any:
    if not is_inexact(x.dtype):
        return EXACT
    (found,) = gradients(_averaging(rank, x, *settings)[0], batched(rank, g), [batched(rank, x)], [True])
    return found.view(x.shape).contiguous(
        memory_format=format_in(2, x) if rank == 2 else torch.contiguous_format
    )
