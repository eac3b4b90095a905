"""The resampling that axfold's own lacks: Lanczos' filter, and PyTorch's fixed-point arithmetic on bytes.

Weights come from single operations on Python's floats, which are IEEE's, and from axfold's sine.
"""

from functools import lru_cache
from math import floor, pi
from typing import Any, NamedTuple

import numpy as np

from .... import _core

_RADII = {"linear": 1, "cubic": 2, "lanczos": 3}


class Filter(NamedTuple):
    method: str
    antialias: bool
    align_corners: bool
    length: int
    new_length: int
    scale: float | None


def _cubic(distance: float, a: float) -> float:
    if distance < 1:
        return ((a + 2) * distance - (a + 3)) * distance * distance + 1
    return (((distance - 5) * distance + 8) * distance - 4) * a if distance < 2 else 0.0


def _lanczos(distances: list[float]) -> list[float]:
    angles = [(d * pi, d / 3 * pi) for d in distances]
    return [
        1.0 if not d else sine / angle * (wide_sine / wide_angle) if d < 3 else 0.0
        for d, (angle, wide_angle), (sine, wide_sine) in zip(
            distances, angles, _core.sin(angles).tolist(), strict=True
        )
    ]


def _weigh(how: Filter, distances: list[float]) -> list[float]:
    if how.method == "lanczos":
        return _lanczos(distances)
    if how.method == "cubic":
        return [_cubic(d, -0.5 if how.antialias else -0.75) for d in distances]
    return [max(1 - d, 0.0) for d in distances]


def _taps_of(how: Filter, result: int) -> dict[int, float]:
    """The weight of each element that a result reads, placed as docs/numerics.md has it for resample."""
    if how.align_corners:
        step = (how.length - 1) / (how.new_length - 1) if how.new_length > 1 else 0.0
    else:
        step = 1 / how.scale if how.scale else how.length / how.new_length
    radius, middle = _RADII[how.method], step * (result + 0.5)
    if how.antialias:
        stretch = max(step, 1.0)
        first = min(max(int(middle - radius * stretch + 0.5), 0), how.length - 1)
        elements = range(first, max(min(int(middle + radius * stretch + 0.5), how.length), first + 1))
        weights = _weigh(how, [abs((each - middle + 0.5) * (1 / stretch)) for each in elements])
        total = 0.0
        for weight in weights:  # sum() compensates from Python 3.12 on
            total += weight
        return {each: weight / (total or 1) for each, weight in zip(elements, weights, strict=True)}
    centre = step * result if how.align_corners else middle - 0.5
    centre = max(centre, 0.0) if how.method == "linear" else centre
    elements = range(floor(centre) + 1 - radius, floor(centre) + 1 + radius)
    taps: dict[int, float] = {}
    for each, weight in zip(elements, _weigh(how, [abs(each - centre) for each in elements]), strict=True):
        inside = min(max(each, 0), how.length - 1)
        taps[inside] = taps.get(inside, 0.0) + weight
    return taps


@lru_cache(maxsize=64)
def _table(how: Filter) -> tuple[Any, Any]:
    """The elements and the weights, by tap and then by result. A short row repeats its last with weight 0."""
    rows = [_taps_of(how, result) for result in range(how.new_length)]
    most = max(map(len, rows))
    padded = [[*row.items(), *[(max(row), 0.0)] * (most - len(row))] for row in rows]
    by_tap = list(zip(*padded, strict=True))
    elements = np.array([each for tap in by_tap for each, _ in tap])
    return elements, np.array([[weight for _, weight in tap] for tap in by_tap])


def _weighted_sums(x: Any, axis: int, elements: Any, weights: Any, dtype: str) -> Any:
    shape = weights.shape
    taps = _core.reshape(_core.gather(x, elements, axis), (*x.shape[:axis], *shape, *x.shape[axis + 1 :]))
    weights = _core.reshape(_core.astype(weights, dtype), shape + (1,) * (x.ndim - 1 - axis))
    return _core.sum(taps, axis, map=[("mul", weights)])


def on_floats(x: Any, axis: int, how: Filter) -> Any:
    return _weighted_sums(x, axis, *_table(how), x._dtype_name)


def on_bytes(x: Any, axis: int, how: Filter) -> Any:
    """The weights have as many bits of fraction, up to 22, as leave the largest in an int16."""
    elements, weights = _table(how)
    largest = float(_core.max(weights))
    bits = next((bits for bits in range(22) if int(0.5 + largest * (2 << bits)) >= 1 << 15), 22)
    whole = _core.fma(weights, float(1 << bits), _core.where(weights < 0, -0.5, 0.5))  # the cast truncates
    sums = _weighted_sums(x, axis, elements, whole, "int32")
    steps = [("add", 1 << bits >> 1), ("bitwise_right_shift", bits), ("max", 0), ("min", 255)]
    return _core.astype(_core.apply(sums, steps), "uint8")
