"""Max pooling and unpooling. An index is that of the first of equal elements, or of the last NaN."""

from functools import partial
from math import gcd, prod
from typing import Any

import torch

from .... import _core
from ..arrays import WORKING, empty, lend
from ..casting import cast
from ..formula import Formula
from ..kernels.images import in_format, new_image, on_volume
from ..kernels.sending import gathered
from ..kernels.windows import Window, format_in, in_both_ranks, place, run
from ..promotion import is_inexact
from ..table import EXACT, Unsupported, composite

aten = torch.ops.aten

_ROW_ELEMENTS = 4096
_STARTS = Formula(lambda room, gaps, u, i: ((i + u) * (step := room / gaps)).trunc() - (u * step).trunc())


def _maxima(x: Any, window: Window, out: Any = None) -> Any:
    if x.ndim == 4:
        return _core.max_pool(x, *window, out=out)
    steps = (partial(_maxima, window=each) for each in (window.on_planes(), window.along_depth()))
    return _core.copy(on_volume(x, *steps), out=out)


def _indices(x: Any, window: Window, out: Any = None) -> Any:
    if x.ndim == 4:
        return _core.argmax_pool(x, *window, out=out)
    *leading, depth, height, width = x.shape
    planes = _core.reshape(x, (leading[0], leading[1] * depth, height, width))
    highest, within = _maxima(planes, window.on_planes()), _indices(planes, window.on_planes())
    places = prod(highest.shape[2:])
    winners = _indices(_core.reshape(highest, (*leading, depth, places)), window.along_depth())
    starts = _core._arange(0, depth * height * width, height * width, dtype="int64", device=x.device)
    within = _core.add(_core.reshape(within, (*leading, depth, places)), _core.reshape(starts, (depth, 1)))
    within, winners = (_core.reshape(each, (*leading, prod(each.shape[2:]))) for each in (within, winners))
    return _core.copy(_core.reshape(_core.gather(within, winners, axis=2), out.shape), out=out)


@in_both_ranks("max_pool{}d")
def max_pool(rank: int, x: Any, *settings: Any) -> Any:
    if not is_inexact(x.dtype):
        return EXACT
    window, shape = place(rank, x, *settings)
    return run(rank, _maxima, x, shape, window=window)


@in_both_ranks("max_pool{}d_with_indices")
def max_pool_with_indices(rank: int, x: Any, *settings: Any) -> Any:
    if not is_inexact(x.dtype):
        return EXACT
    window, shape = place(rank, x, *settings)
    return run(rank, _maxima, x, shape, window=window), run(
        rank, _indices, x, shape, torch.int64, window=window
    )


# The indices are found only where a gradient is wanted.
composite("max_pool2d")(lambda *arguments: aten.max_pool2d_with_indices(*arguments)[0])
composite("max_pool3d")(lambda *arguments: aten.max_pool3d_with_indices(*arguments)[0])


@composite("max_pool1d")
def max_pool1d(x: Any, *settings: Any) -> Any:
    """On a CPU with no gradient, PyTorch has a kernel that the mode would not see."""
    lists = (*settings, *([], [0], [1])[len(settings) - 1 :])[:4]
    if x.ndim not in (2, 3) or any(len(each) > 1 for each in lists) or not x.is_floating_point():
        return aten.max_pool1d_with_indices(x, *settings)[0]
    lists = tuple([first, *each] if each else [] for first, each in zip((1, 1, 0, 1), lists, strict=True))
    return aten.max_pool2d(x.contiguous().unsqueeze(-2), *lists, *settings[4:]).squeeze(-2)


def _highest_of(rank: int, x: Any, windows: list[Any]) -> Any:
    """Lays windows side by side, and pools them. Each axis has a table (.., places, taps) of elements."""
    numbers = windows[0].flatten(-2)
    for axis in range(1, rank):
        own = windows[axis].flatten(-2)
        own = own.view(*own.shape[:-1], *(1,) * axis, own.shape[-1])
        numbers = numbers[..., None] * x.shape[axis - rank] + own
    shape = *x.shape[:-rank], *numbers.shape[-rank:]
    numbers = numbers.expand(shape).flatten(-rank)
    laid = gathered(x.flatten(-rank), -1, numbers).view(shape)
    values, winners = max_pool_with_indices(rank, laid, [each.shape[-1] for each in windows])
    return values, numbers.gather(-1, winners.flatten(-rank)).view(winners.shape)


@in_both_ranks("adaptive_max_pool{}d")
def adaptive_max_pool(rank: int, x: Any, size: Any) -> Any:
    place(rank, x, 1)
    if len(size) != rank or min(size) < 0 or x.dtype not in WORKING:
        raise Unsupported(f"it needs floats and {rank} lengths, not {x.dtype} and {size}")
    if not min(size):
        return EXACT
    pairs = list(zip(x.shape[-rank:], size, strict=True))
    if rank == 2 and not any(length % count for length, count in pairs):
        return max_pool_with_indices(rank, x, [length // count for length, count in pairs])
    windows = []
    for length, count in pairs:
        bounds = torch.arange(count + 1, device=x.device)[:, None] * length
        taps = torch.arange(length // count + 2, device=x.device)
        windows.append(torch.minimum(bounds[:-1] // count + taps, (bounds[1:] - 1) // count))
    found = _highest_of(rank, x, windows)
    return tuple(each.contiguous(memory_format=format_in(2, x)) for each in found) if rank == 2 else found


@in_both_ranks("fractional_max_pool{}d")
def fractional_max_pool(rank: int, x: Any, kernel: Any, size: Any, samples: Any) -> Any:
    taps = place(rank, x, kernel)[0].kernel_size
    if samples.dtype is not x.dtype or samples.shape[1:] != (x.shape[-rank - 1], rank):
        raise Unsupported(f"the samples must be {x.dtype} of shape (batch, channels, {rank})")
    samples = samples[: len(x)] if x.ndim == rank + 2 else samples[0]
    samples = samples.flip(-1) if rank == 2 else samples
    windows = []
    for axis, (length, count) in enumerate(zip(x.shape[-rank:], size, strict=True)):
        room = length - taps[axis]
        if not 0 < count <= room + (rank == 2):
            raise Unsupported(f"{count} windows of {taps[axis]} do not fit a length of {length}")
        places = torch.arange(count, device=x.device)
        starts = _STARTS.run(WORKING[x.dtype], room, max(count - 1, 1), samples[..., axis, None], places)
        starts = cast(starts, torch.int64)
        starts[..., -1] = room
        if starts.numel() and not 0 <= starts.min() <= starts.max() <= room:
            raise Unsupported("the samples must be from 0 to 1")
        windows.append(starts[..., None] + torch.arange(taps[axis], device=x.device))
    return _highest_of(rank, x, windows)


@in_both_ranks(
    "max_pool{}d_with_indices_backward adaptive_max_pool{}d_backward fractional_max_pool{}d_backward"
)
def max_pool_backward(rank: int, g: Any, x: Any, *rest: Any) -> Any:
    indices = rest[-1]
    if g.dtype is not x.dtype or g.shape != indices.shape or g.shape[:-rank] != x.shape[:-rank]:
        raise Unsupported(f"a gradient of {g.dtype} {list(g.shape)} does not fit x and the indices")
    out = empty(x.shape, x)
    if out.numel():
        # Each row of a scatter has a cost of its own, so small images share one.
        size, places = x.shape[-rank:].numel(), g.shape[-rank:].numel()
        together = gcd(x.numel() // size, 1 << (_ROW_ELEMENTS // size).bit_length() >> 1 or 1)
        targets = in_format(indices).view(-1, together, places)
        if together > 1:
            targets = targets + torch.arange(0, together * size, size, device=x.device)[:, None]
        sent, targets, sums = (lend(each.view(len(targets), -1)) for each in (in_format(g), targets, out))
        _core.scatter(sent, targets, together * size, axis=1, out=sums)
    return in_format(out, format_in(rank, x))


@in_both_ranks("max_unpool{}d")
def max_unpool(rank: int, x: Any, indices: Any, size: Any, *window: Any) -> Any:
    """Where an index repeats the last wins, which in PyTorch is left to a race."""
    if (
        x.shape != indices.shape
        or len(size) != rank
        or indices.dtype is not torch.int64
        or x.dtype not in WORKING
    ):
        raise Unsupported("it needs floats, int64 indices of their shape, and a size for each spatial axis")
    place(rank, x, 1, *window[:1])
    rows = torch.nn.functional.pad(x.flatten(-rank), (1, 0))
    numbers = torch.arange(1, rows.shape[-1], device=x.device).expand(*rows.shape[:-1], -1)
    winners = indices.new_zeros(*rows.shape[:-1], prod(size))
    _core.scatter(
        lend(numbers), lend(indices.flatten(-rank)), prod(size), "max", -1, accumulate=True, out=lend(winners)
    )
    out = new_image((*x.shape[:-rank], *size), x, format_in(2, x) if rank == 2 else torch.contiguous_format)
    return out.copy_(gathered(rows, -1, winners).view(out.shape))
