"""What layers on (batch, channels, spatial axes..) share: memory formats, sizes, and a third dimension."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import torch

from .... import _core
from ..arrays import lend
from ..table import Unsupported

Layer = Callable[..., Any]
_ROW_MAJOR = torch.contiguous_format
_CHANNELS_LAST = {4: (torch.channels_last, (1, 3, 2, 0)), 5: (torch.channels_last_3d, (1, 4, 3, 2, 0))}


def format_of(*tensors: Any) -> Any:
    """The memory format that PyTorch gives a result: channels-last if the strides of any input suggest it."""
    for tensor in tensors:
        strides = tensor.stride()
        if len(strides) in _CHANNELS_LAST and 0 < strides[1] <= strides[-1]:
            found, order = _CHANNELS_LAST[len(strides)]
            reach = 0
            for axis in order:
                if not tensor.shape[axis] or strides[axis] < reach or (axis == 0 and reach == strides[1]):
                    break
                reach = strides[axis] * tensor.shape[axis]
            else:
                return found
    return _ROW_MAJOR


def new_image(shape: Sequence[int], like: Any, memory_format: Any = None, dtype: Any = None) -> Any:
    """By default in the memory format and dtype of `like`."""
    memory_format = memory_format or format_of(like)
    return torch.empty(shape, dtype=dtype or like.dtype, device=like.device, memory_format=memory_format)


def in_format(x: Any, memory_format: Any = _ROW_MAJOR) -> Any:
    """Tensor.contiguous, as axfold transposes faster. None stays."""
    if x is None or x.is_contiguous(memory_format=memory_format):
        return x
    out = new_image(x.shape, x, memory_format)
    _core.copy(lend(x), out=lend(out))
    return out


def each_axis(numbers: int | Sequence[int], rank: int) -> list[int]:
    """One number for each spatial axis, where there may be one for all."""
    listed = [numbers] if isinstance(numbers, int) else list(numbers)
    if len(listed) not in (1, rank):
        raise Unsupported(f"{listed} does not fit {rank} spatial axes")
    return listed * (rank // len(listed))


def in_steps(layer: Layer) -> Layer:
    """Makes one layer of several calls on axfold's Tensors, which works in float32 or wider and rounds once.

    Its own `out` is None or the mark for no result, for it to pass to each layer that it calls.
    """

    @wraps(layer)
    def run(*inputs: Any, out: Any, **options: Any) -> Any:
        dtype = "float64" if inputs[0]._dtype_name == "float64" else "float32"
        wide = [None if each is None else _core.astype(each, dtype, copy=False) for each in inputs]
        if out is _core._no_result:
            return layer(*wide, **options, out=out)
        return _core.copy(layer(*wide, **options, out=None), out=out)

    return run


def on_volume(x: Any, on_planes: Layer, along_depth: Layer) -> Any:
    """Applies a layer on images to each plane, and then another to images of (depth, a whole plane)."""
    batch, channels, depth, *plane = x.shape
    planes = on_planes(_core.reshape(x, (batch, channels * depth, *plane)))
    *_, height, width = planes.shape
    found = along_depth(_core.reshape(planes, (batch, channels, depth, height * width)))
    return _core.reshape(found, (*found.shape[:3], height, width))
