"""Gradients of what reads an element several times: reflected and replicated borders, windows."""

from typing import Any

import torch

from .... import _core
from ..arrays import WORKING, dense, empty, lend
from ..casting import cast
from ..promotion import is_inexact
from ..table import EXACT, Unsupported, computed
from .reductions import parts


def _add_border(inside: Any, border: Any, axis: int, start: int, reflects: bool) -> None:
    """To the places from `start`: the border flipped, or else its sum."""
    if reflects:
        edge = lend(inside.narrow(axis, start, border.shape[axis]))
        _core.add(edge, _core.flip(lend(border), axis), out=edge)
    else:
        _core.sum(lend(border), axis, True, accumulate=True, out=lend(inside.narrow(axis, start, 1)))


def _unpadded(g: Any, x: Any, padding: list[int], reflects: bool) -> Any:
    """From the last axis: the inside, plus the border before it, plus the one after."""
    axes = range(x.ndim - 1, x.ndim - 1 - len(padding) // 2, -1)
    borders = list(zip(axes, padding[::2], padding[1::2], strict=True))
    shape = list(x.shape)
    for axis, before, after in borders:
        shape[axis] += before + after
    if list(g.shape) != shape or g.dtype is not x.dtype or axes[-1] not in (1, 2):
        raise Unsupported(f"a gradient of shape {list(g.shape)} does not fit {list(x.shape)} and {padding}")
    if min(padding) < 0:  # what was cut off gets 0
        g = torch.constant_pad_nd(g, [max(-width, 0) for width in padding])
    found = parts(g).to(WORKING[g.dtype.to_real()], copy=True)
    for axis, before, after in borders:
        length, before, after = x.shape[axis], max(before, 0), max(after, 0)
        first, found, last = found.split([before, length, after], axis)
        if before:
            _add_border(found, first, axis, int(reflects), reflects)
        if after:
            _add_border(found, last, axis, length - 1 - after * reflects, reflects)
    found = torch.view_as_complex(found) if g.is_complex() else cast(found, g.dtype)
    return found.contiguous(memory_format=_format_of(x, len(borders)))


def _format_of(x: Any, rank: int) -> Any:
    last = {2: torch.channels_last, 3: torch.channels_last_3d}.get(rank)
    is_last = last and x.ndim == rank + 2 and x.is_contiguous(memory_format=last) and not x.is_contiguous()
    return last if is_last else torch.contiguous_format


@computed("reflection_pad1d_backward reflection_pad2d_backward reflection_pad3d_backward")
def reflection_pad_backward(g: Any, x: Any, padding: list[int]) -> Any:
    return _unpadded(g, x, padding, reflects=True) if is_inexact(g.dtype) else EXACT


@computed("replication_pad1d_backward replication_pad2d_backward replication_pad3d_backward")
def replication_pad_backward(g: Any, x: Any, padding: list[int]) -> Any:
    return _unpadded(g, x, padding, reflects=False) if is_inexact(g.dtype) else EXACT


def _summed_at(g: Any, places: Any, axis: int, length: int) -> Any:
    """With the axis outermost, each place takes a whole vector."""
    rows = dense(parts(g).movedim(axis, 0))
    sums = empty((length, *rows.shape[1:]), rows)
    _core.scatter(lend(rows), lend(places), length, out=lend(sums))
    found = dense(sums.movedim(0, axis))
    return torch.view_as_complex(found) if g.is_complex() else found


@computed("unfold_backward")
def unfold_backward(g: Any, shape: list[int], dim: int, size: int, step: int) -> Any:
    """An element gets the tree of the windows that hold it, in their order."""
    if step >= size or not shape or not g.numel() or not is_inexact(g.dtype):
        return EXACT  # nothing overlaps, or integers
    dim = range(len(shape))[dim]
    places = torch.arange(shape[dim], device=g.device).unfold(0, size, step).flatten()
    return _summed_at(g.movedim(-1, dim + 1).flatten(dim, dim + 1), places, dim, shape[dim]).view(shape)


@computed("col2im")
def col2im(
    x: Any,
    size: list[int],
    kernel_size: list[int],
    dilation: list[int],
    padding: list[int],
    stride: list[int],
) -> Any:
    """An element gets the tree of the taps that fall on it, row-major."""
    if not is_inexact(x.dtype):
        return EXACT
    lines, padded = [], []
    for length, taps, gap, border, step in zip(size, kernel_size, dilation, padding, stride, strict=True):
        if min(taps, gap, step, border + 1) < 1:
            raise Unsupported("a window's size, dilation and stride are positive, and padding not negative")
        padded.append(length + 2 * border)
        windows = torch.arange(padded[-1], device=x.device).unfold(0, (taps - 1) * gap + 1, step)
        lines.append(windows[:, ::gap].t())
    rows, columns = lines
    places = rows[:, None, :, None] * padded[1] + columns[:, None]
    taps = len(rows) * len(columns)
    if x.ndim not in (2, 3) or not x.shape[-2] or x.shape[-2] % taps or x.shape[-1] * taps != places.numel():
        raise Unsupported(f"shape {list(x.shape)} does not hold the windows of an image of {size}")
    planes = x.reshape(*x.shape[:-2], x.shape[-2] // taps, places.numel())
    image = _summed_at(planes, places.flatten(), x.ndim - 1, padded[0] * padded[1]).unflatten(-1, padded)
    return image.narrow(-2, padding[0], size[0]).narrow(-1, padding[1], size[1]).contiguous()
