"""grid_sample and affine_grid. A sample is the tree sum of its taps times their weights, row-major."""

from math import prod
from typing import Any, NamedTuple

import torch

from ..arrays import WORKING
from ..table import Unsupported, composite, decomposed, decomposed_by_pytorch

LINEAR, NEAREST, CUBIC = range(3)
ZEROS, BORDER, REFLECTION = range(3)


class _Taps(NamedTuple):
    """Along one axis. Each is (batch, taps, points)."""

    elements: Any  # -1 for one outside
    weights: Any
    slopes: Any  # of the weights, by the grid's coordinate


def _padded(at: Any, length: int, padding: int, align_corners: bool) -> tuple[Any, Any]:
    """Where the padding takes a position, and the slope of that."""
    slope = torch.ones_like(at)
    if padding == ZEROS:
        return at, slope
    if padding == REFLECTION and (span := length - align_corners):
        low = 0 if align_corners else -0.5
        distance = (at - low).abs()
        rest, is_flipped = distance.fmod(span), (distance / span).floor().fmod(2) == 1
        slope = torch.where(is_flipped != (at < low), -slope, slope)
        at = torch.where(is_flipped, span - rest, rest) + low
    return at.clamp(0, length - 1).nan_to_num(0), torch.where((at > 0) & (at < length - 1), slope, 0)


def _cubic(t: Any) -> tuple[Any, Any]:
    """Keys' kernel with a = -0.75, and its slope."""
    distances = torch.cat([t + 1, t, 1 - t, 2 - t], 1)
    a, b, c, d, signs = t.new_tensor(
        [[-0.75, 1.25, 1.25, -0.75], [3.75, -2.25, -2.25, 3.75], [-6, 0, 0, -6], [3, 1, 1, 3], [1, 1, -1, -1]]
    )[..., None]
    weights = ((a * distances + b) * distances + c) * distances + d
    return weights, ((3 * a * distances + 2 * b) * distances + c) * signs


def _taps(coordinate: Any, length: int, method: int, padding: int, align_corners: bool) -> _Taps:
    half = (length - align_corners) / 2
    at = (coordinate + 1) * half - (0 if align_corners else 0.5)
    if method == CUBIC:
        below = at.floor()
        weights, slopes = _cubic(at - below)
        elements = _padded(below + at.new_tensor([[-1], [0], [1], [2]]), length, padding, align_corners)[0]
    else:
        at, slope = _padded(at, length, padding, align_corners)
        below = at.floor()
        if method == NEAREST:
            elements, weights, slopes = at.round(), torch.ones_like(at), torch.zeros_like(at)
        else:
            elements, weights = torch.cat([below, below + 1], 1), torch.cat([1 - (at - below), at - below], 1)
            slopes = torch.cat([-slope, slope], 1)
    return _Taps(
        torch.where((elements >= 0) & (elements < length), elements, -1).long(), weights, slopes * half
    )


def _outer(factors: list[Any]) -> Any:
    found = factors[0]
    for factor in factors[1:]:
        found = (found[:, :, None] * factor[:, None]).flatten(1, 2)
    return found


def _place(x: Any, grid: Any, *settings: Any) -> tuple[list[_Taps], Any]:
    """Each axis' taps, and for all taps (batch, channels, taps · points) their elements, counted from 1."""
    rank = x.ndim - 2
    if grid.ndim != x.ndim or grid.shape[-1] != rank or len(grid) != len(x) or 0 in x.shape[2:]:
        raise Unsupported(f"a grid of shape {list(grid.shape)} does not fit x of shape {list(x.shape)}")
    if x.dtype is not grid.dtype or x.dtype not in WORKING or not {*settings[:2]} <= {0, 1, 2}:
        raise Unsupported(f"it needs floats of one dtype, not {x.dtype} and {grid.dtype}, and known modes")
    points = grid.to(WORKING[x.dtype]).flatten(1, -2)[:, None]
    axes = [_taps(points[..., rank - 1 - axis], x.shape[2 + axis], *settings) for axis in range(rank)]
    numbers = axes[0].elements
    for length, (elements, _, _) in zip(x.shape[3:], axes[1:], strict=True):
        before, own = numbers[:, :, None], elements[:, None]
        numbers = torch.where((before < 0) | (own < 0), -1, before * length + own).flatten(1, 2)
    return axes, (numbers + 1).flatten(1)[:, None].expand(-1, x.shape[1], -1)


def _read(x: Any, numbers: Any, weights: Any) -> Any:
    """(batch, channels, taps, points). Element 0 is the zero outside."""
    rows = torch.nn.functional.pad(x.flatten(2), (1, 0))
    return rows.gather(2, numbers).view(*x.shape[:2], *weights.shape[1:])


@decomposed("grid_sampler_2d grid_sampler_3d")
def grid_sample(x: Any, grid: Any, *settings: Any) -> Any:
    axes, numbers = _place(x, grid, *settings)
    weights = _outer([each.weights for each in axes])
    found = (_read(x, numbers, weights) * weights[:, None]).sum(2)
    return found.to(x.dtype).contiguous().view(*x.shape[:2], *grid.shape[1:-1])


@decomposed("grid_sampler_2d_backward grid_sampler_3d_backward")
def grid_sample_backward(g: Any, x: Any, grid: Any, *rest: Any) -> Any:
    *settings, wanted = rest
    axes, numbers = _place(x, grid, *settings)
    weights = _outer([each.weights for each in axes])
    g = g.to(weights.dtype).flatten(2)[:, :, None]
    of_x = None
    if wanted[0]:
        sums = g.new_zeros(*x.shape[:2], 1 + prod(x.shape[2:]))
        sums.scatter_add_(2, numbers, (g * weights[:, None]).flatten(2))
        of_x = sums[..., 1:].to(x.dtype).contiguous().view(x.shape)
    of_taps = (_read(x, numbers, weights) * g).sum(1)
    of_axes = [
        (of_taps * _outer([each.slopes if each is moved else each.weights for each in axes])).sum(1)
        for moved in reversed(axes)
    ]
    return of_x, torch.stack(of_axes, -1).to(x.dtype).view(grid.shape)


@composite("grid_sampler")
def grid_sampler(x: Any, *rest: Any) -> Any:
    """PyTorch would give some calls to cuDNN."""
    return (torch.grid_sampler_2d if x.ndim == 4 else torch.grid_sampler_3d)(x, *rest)


decomposed_by_pytorch("affine_grid_generator")
