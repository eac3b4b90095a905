"""Views that only rename axes. Each is one of the library's own views."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from . import _core

Axes = int | Sequence[int]


def _resolved(axes: Axes, rank: int, name: str = "axis") -> tuple[int, ...]:
    return tuple(normalize_axis_tuple(tuple(axes) if isinstance(axes, Sequence) else axes, rank, name))


def moveaxis(x: Any, source: Axes, destination: Axes) -> Any:
    """A view with the axes `source` at the places `destination`. The others keep their order."""
    rank = np.ndim(x)
    sources, places = _resolved(source, rank, "source"), _resolved(destination, rank, "destination")
    if len(sources) != len(places):
        raise ValueError(f"axfold.moveaxis: the axes {source} cannot go to the places {destination}")
    moved = dict(zip(places, sources, strict=True))
    others = (axis for axis in range(rank) if axis not in sources)
    return _core.permute_dims(x, [moved[place] if place in moved else next(others) for place in range(rank)])


def squeeze(x: Any, axis: Axes) -> Any:
    """A view without these axes, which have length 1."""
    shape = tuple(np.shape(x))
    dropped = _resolved(axis, len(shape))
    if any(shape[each] != 1 for each in dropped):
        raise ValueError(f"axfold.squeeze: axis {axis} of shape {shape} does not have length 1")
    return _core.reshape(x, [length for each, length in enumerate(shape) if each not in dropped])


def expand_dims(x: Any, axis: Axes = 0) -> Any:
    """A view with new axes of length 1, which `axis` names in the result."""
    rank = np.ndim(x) + (len(axis) if isinstance(axis, Sequence) else 1)
    added, lengths = _resolved(axis, rank), iter(np.shape(x))
    return _core.reshape(x, [1 if each in added else next(lengths) for each in range(rank)])


def unstack(x: Any, axis: int = 0) -> tuple[Any, ...]:
    """A view of each place on one axis, without that axis."""
    shape = list(np.shape(x))
    length = shape.pop(normalize_axis_index(axis, len(shape)))
    return tuple(_core.reshape(_core._slice(x, axis, place, place + 1), shape) for place in range(length))


def broadcast_shapes(*shapes: Sequence[int]) -> tuple[int, ...]:
    """The shape that arrays of these shapes broadcast to."""
    return tuple(np.broadcast_shapes(*shapes))


def broadcast_arrays(*arrays: Any) -> tuple[Any, ...]:
    """Views of the arrays, all in the shape that they broadcast to."""
    shape = broadcast_shapes(*map(np.shape, arrays))
    return tuple(_core.broadcast_to(each, shape) for each in arrays)


def meshgrid(*arrays: Any, indexing: Literal["xy", "ij"] = "xy") -> tuple[Any, ...]:
    """Views of vectors as the coordinates of a grid, with an axis for each. 'xy' swaps the first two axes."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"axfold.meshgrid: indexing {indexing!r} is not one of xy, ij")
    rank = len(arrays)
    axes = [1, 0, *range(2, rank)] if indexing == "xy" and rank > 1 else range(rank)
    lines = (
        _core.reshape(vector, [math.prod(np.shape(vector)) if each == axis else 1 for each in range(rank)])
        for vector, axis in zip(arrays, axes, strict=True)
    )
    return broadcast_arrays(*lines)
