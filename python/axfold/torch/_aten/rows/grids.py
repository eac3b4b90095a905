"""grid_sample and affine_grid. A sample is the tree sum of its taps times their weights, row-major."""

from collections.abc import Iterator
from math import nan, prod
from typing import Any, NamedTuple

import torch

from .... import _core
from ..arrays import WORKING, empty, lend
from ..formula import Formula
from ..table import Unsupported, composite, computed, decomposed_by_pytorch

LINEAR, NEAREST, CUBIC = range(3)
ZEROS, BORDER, REFLECTION = range(3)
_OFFSETS = {LINEAR: [0, 1], NEAREST: [0], CUBIC: [-1, 0, 1, 2]}
# Keys' kernel with a = -0.75: each power's coefficient for each tap.
_KEYS = [[-0.75, 1.25, 1.25, -0.75], [3.75, -2.25, -2.25, 3.75], [-6, 0, 0, -6], [3, 1, 1, 3]]
_TAPS_AT_ONCE = 1 << 20

_POSITION = Formula(lambda coordinate, half, shift: (coordinate + 1) * half - shift)
_CLIPPED = Formula(lambda at, last: (inside := at.max(0).min(last)).keep(inside >= 0, 0))
_WITHIN_PERIOD = Formula(lambda at, low, period: ((past := at - low) / period).round().fma(-period, past))
_MIRRORED = Formula(lambda past, low: past.abs() + low)
_CLIPPED_SLOPE = Formula(lambda at, last, turn, half: (turn.sign() * half).keep((at > 0) & (at < last), 0))
_ELEMENT = Formula(lambda at, offset: at.floor() + offset)
_NEAREST = Formula(lambda at: at.round())
_INSIDE = Formula(lambda element, length: element.keep((element >= 0) & (element < length), nan))
_LINEAR = Formula(lambda at, offset: 1 - (at - at.floor() - offset).abs())
_DISTANCE = Formula(lambda at, offset: (at - at.floor() - offset).abs())
_CUBIC = Formula(lambda t, a, b, c, d: ((t * a + b) * t + c) * t + d)
_CUBIC_SLOPE = Formula(lambda t, a, b, c, side, half: ((t * a * 1.5 + b) * t * 2 + c) * side * half)
_NUMBER = Formula(lambda before, length, element: before * length + element)
_PRODUCT = Formula(lambda a, b: a * b)
_KEPT_PRODUCT = Formula(lambda a, b, counts: (a * b).keep(counts, 0))


class _Axis:
    """The taps along one axis. Each tensor broadcasts to (batch, 1, taps, points)."""

    def __init__(self, coordinate: Any, length: int, method: int, padding: int, align_corners: bool) -> None:
        self.length, self.method, self.padding, self.align_corners = length, method, padding, align_corners
        self.half = (length - align_corners) / 2
        at = _POSITION.run(WORKING[coordinate.dtype], coordinate, self.half, 0 if align_corners else 0.5)
        offsets = at.new_tensor(_OFFSETS[method])[:, None]
        if method == CUBIC:
            elements = self._padded(_ELEMENT(at, offsets))[0]
            self.distances, self.keys = _DISTANCE(at, offsets), at.new_tensor(_KEYS)[..., None]
            self.weights = _CUBIC(self.distances, *self.keys)
        else:
            at, self.turn = self._padded(at)
            elements = _ELEMENT(at, offsets) if method == LINEAR else _NEAREST(at)
            self.weights = _LINEAR(at, offsets) if method == LINEAR else torch.ones_like(at)
        self.at, self.elements = at, _INSIDE(elements, length)  # NaN outside

    def _padded(self, at: Any) -> tuple[Any, Any]:
        """Where the padding takes a position, and a number that is negative where it is mirrored."""
        turn = 1
        if self.padding == REFLECTION and self.half:
            low = 0 if self.align_corners else -0.5
            turn = _WITHIN_PERIOD(at, low, 4 * self.half)
            at = _MIRRORED(turn, low)
        return at if self.padding == ZEROS else _CLIPPED(at, self.length - 1), turn

    def slopes(self) -> Any:
        """Of the weights, by the grid's coordinate."""
        if self.method == CUBIC:
            sides = self.at.new_tensor([[1], [1], [-1], [-1]])
            return _CUBIC_SLOPE(self.distances, *self.keys[:3], sides, self.half)
        sides = self.at.new_tensor([[-1], [1]] if self.method == LINEAR else [[0]])
        if self.padding == ZEROS:
            return _PRODUCT(sides, self.half).expand_as(self.weights)
        return _PRODUCT(sides, _CLIPPED_SLOPE(self.at, self.length - 1, self.turn, self.half))


def _outer(factors: list[Any]) -> Any:
    found = factors[0]
    for factor in factors[1:]:
        found = _PRODUCT(found[:, :, :, None], factor[:, :, None]).flatten(2, 3)
    return found


class _Taps(NamedTuple):
    axes: list[_Axis]
    values: Any  # (batch, channels, taps, points)
    weights: Any
    is_inside: Any
    numbers: Any  # (batch, channels, taps · points), row-major over x's spatial axes


def _taps(x: Any, points: Any, *settings: Any) -> _Taps:
    lengths = x.shape[2:]
    axes = [
        _Axis(points[:, None, None, :, -1 - axis], length, *settings) for axis, length in enumerate(lengths)
    ]
    exact = torch.float32 if prod(lengths) <= 1 << 24 else torch.float64
    places = axes[0].elements
    for axis in axes[1:]:
        places = _NUMBER.run(exact, places[:, :, :, None], axis.length, axis.elements[:, :, None]).flatten(
            2, 3
        )
    is_inside, numbers = empty(places.shape, x, torch.bool), empty(places.shape, x, torch.int64)
    _core.isfinite(lend(places), out=lend(is_inside))
    _core.astype(lend(places), "int64", out=lend(numbers))
    numbers = numbers.flatten(2).expand(-1, x.shape[1], -1)
    values = empty((*x.shape[:2], *places.shape[2:]), x)
    _core.gather(lend(x.flatten(2)), lend(numbers), 2, out=lend(values.flatten(2)))
    return _Taps(axes, values, _outer([axis.weights for axis in axes]), is_inside, numbers)


def _sum_into(out: Any, axis: int, formula: Formula, *arguments: Any) -> None:
    first, steps = formula.map(*arguments)
    _core.sum(first, axis, map=steps, out=lend(out))


def _points_of(x: Any, grid: Any, method: int, padding: int) -> Any:
    if grid.ndim != x.ndim or grid.shape[-1] != x.ndim - 2 or len(grid) != len(x) or 0 in x.shape[2:]:
        raise Unsupported(f"a grid of shape {list(grid.shape)} does not fit x of shape {list(x.shape)}")
    if x.dtype is not grid.dtype or x.dtype not in WORKING or not {method, padding} <= {0, 1, 2}:
        raise Unsupported(f"it needs floats of one dtype, not {x.dtype} and {grid.dtype}, and known modes")
    return grid.flatten(1, -2)


def _pieces(count: int, taps_of_each: int) -> Iterator[slice]:
    """So that the taps of a piece stay in the cache."""
    step = max(_TAPS_AT_ONCE // max(taps_of_each, 1), 1)
    return (slice(start, start + step) for start in range(0, count, step))


def _taps_of_a_point(x: Any, method: int) -> int:
    return int(len(_OFFSETS[method]) ** (x.ndim - 2) * (x.shape[1] + 4))


@computed("grid_sampler_2d grid_sampler_3d")
def grid_sample(x: Any, grid: Any, method: int, padding: int, align_corners: bool) -> Any:
    points = _points_of(x, grid, method, padding)
    count, each = points.shape[1], _taps_of_a_point(x, method)
    out = empty((*x.shape[:2], count), x)
    for rows in _pieces(len(x), count * each):
        images = x[rows].flatten(2).unflatten(2, x.shape[2:])  # a copy, if one is needed, is made once
        for part in _pieces(count, each):
            taps = _taps(images, points[rows, part], method, padding, align_corners)
            _sum_into(out[rows, :, part], 2, _KEPT_PRODUCT, taps.values, taps.weights, taps.is_inside)
    return out.view(*x.shape[:2], *grid.shape[1:-1])


@computed("grid_sampler_2d_backward grid_sampler_3d_backward")
def grid_sample_backward(
    g: Any, x: Any, grid: Any, method: int, padding: int, align_corners: bool, wanted: Any
) -> Any:
    points, working = _points_of(x, grid, method, padding), WORKING[x.dtype]
    of_x, of_points = empty(x.shape, x) if wanted[0] else None, empty(points.shape, x)
    for rows in _pieces(len(x), points.shape[1] * _taps_of_a_point(x, method)):
        axes, values, weights, is_inside, numbers = _taps(
            x[rows], points[rows], method, padding, align_corners
        )
        own = g[rows].flatten(2)[:, :, None]
        if of_x is not None:
            sent, sums = _KEPT_PRODUCT.run(working, own, weights, is_inside).flatten(2), of_x[rows].flatten(2)
            _core.scatter(lend(sent), lend(numbers), sums.shape[2], axis=2, out=lend(sums))
        of_taps = empty(weights.shape, weights)
        _sum_into(of_taps[:, 0], 1, _KEPT_PRODUCT, values, own, is_inside)
        for place, moved in enumerate(reversed(axes)):
            slopes = _outer([axis.slopes() if axis is moved else axis.weights for axis in axes])
            _sum_into(of_points[rows, None, :, place], 2, _KEPT_PRODUCT, of_taps, slopes, is_inside)
    return of_x, of_points.view(grid.shape)


@composite("grid_sampler")
def grid_sampler(x: Any, *rest: Any) -> Any:
    """PyTorch would give some calls to cuDNN."""
    return (torch.grid_sampler_2d if x.ndim == 4 else torch.grid_sampler_3d)(x, *rest)


decomposed_by_pytorch("affine_grid_generator")
