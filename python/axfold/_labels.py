"""Arrays whose axes have names or labels. axfold lines axes up by position, so two such arrays must agree."""

from collections.abc import Hashable, Sequence
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._gate import Call, loaded

_LAYERS = {name for name, family, *_ in _core._operations if family == "layer"}
# Their operands pick from each other, or have lengths of their own.
_UNPAIRED = {
    "_index",
    "_assign",
    "_tensordot",
    *(name for name, family, *_ in _core._operations if family == "array"),
} - {"vecdot"}


class Axis(NamedTuple):
    name: Hashable  # or None
    labels: Any  # a pandas Index, or None


class _Seam:
    """The place of the axis that concat joins: its names must agree, but its labels follow each other."""


def _labels_of(index: Any) -> Any:
    """None for pandas' default numbering, and for an axis of length 1, which broadcasts."""
    is_numbering = isinstance(index, loaded("pandas", "RangeIndex")) and index.name is None
    return None if index is None or is_numbering or len(index) == 1 else index


def axes_of(value: Any, depth: int = 0) -> list[Axis]:
    """The last axes of `value`, or none if it does not name them."""
    if isinstance(value, list | tuple):
        has_arrays = depth < _core.max_rank and not set(map(type, value)) <= {bool, int, float}
        frame: dict[Hashable, Axis] = {}
        for item in value if has_arrays else ():
            axes = axes_of(item, depth + 1)
            _enter(frame, range(-len(axes), 0), axes, "an item of the list")
        return [frame[place] for place in range(-len(frame), 0)]
    if isinstance(value, loaded("torch", "Tensor")):
        names = value.names if hasattr(type(value), "names") else ()
        return [Axis(name, None) for name in names] if any(names) else []
    if isinstance(value, (loaded("pandas", "Series"), loaded("pandas", "DataFrame"))):
        return [Axis(index.name, _labels_of(index)) for index in value.axes]
    if isinstance(value, loaded("xarray", "DataArray")):
        return [Axis(name, _labels_of(value.indexes.get(name))) for name in value.dims]
    for attribute in ("dimensions", "dims"):  # as netCDF's and xarray's variables have them
        if isinstance(names := getattr(value, attribute, None), tuple):
            return [Axis(name, None) for name in names]
    return []


def check(call: Call, arrays: list[Any]) -> None:
    """Refuses a call in which differing axes would meet. `arrays` stand for its operands."""
    named = [
        (role, axes, array.ndim)
        for (role, value, ready), array in zip(call.operands, arrays, strict=True)
        if not ready and (axes := axes_of(value))
    ]
    if len(named) < 2:
        return
    # The first operand is x, or in accumulate `out`.
    rank = len(call.shape) if call.function == "broadcast" else np.ndim(arrays[0])
    frame: dict[Hashable, Axis] = {}
    for role, axes, own_rank in named:
        what = "a step's operand" if role in ("operand", "per_group") else role
        _enter(frame, _places(call, role, own_rank, rank)[-len(axes) :], axes, what)


def _places(call: Call, role: str, own_rank: int, rank: int) -> Sequence[Hashable]:
    """Where each axis of an operand lies among the call's, counted from the end. None meets no other."""
    trailing = range(-own_rank, 0)
    if call.function in _LAYERS:
        return _places_in_layer(call, role, own_rank, rank)
    if call.function in _UNPAIRED:
        return [None] * own_rank
    if call.function == "matmul" and role != "out":
        own = [None, "inner"] if role == "x1" else ["inner", None]
        return [*trailing[:-2], *own] if own_rank > 1 else ["inner"]
    if call.function == "concat":
        joined = (call.axes or [0])[0] % max(own_rank, 1) - own_rank
        return [_Seam if place == joined else place for place in trailing]
    is_indexed = call.function in ("gather", "scatter", "segment_sum", "segment_reduce")
    group = [axis - rank if axis >= 0 else axis for axis in call.axes or ((0,) if is_indexed else ())]
    if role in ("indices", "ids") and call.function == "gather":
        return [None if own_rank == 1 or place in group else place for place in trailing]
    if role in ("indices", "ids"):
        return group if own_rank == 1 else trailing
    if role == "out" and call.function != "accumulate" and (is_indexed or own_rank != rank):
        return [None] * own_rank
    is_per_group = role == "per_group" or (role == "x" and call.function in ("accumulate", "broadcast"))
    if is_per_group and own_rank != rank:
        return [*islice((place for place in count(-1, -1) if place not in group), own_rank)][::-1]
    return trailing


def _places_in_layer(call: Call, role: str, own_rank: int, rank: int) -> Sequence[Hashable]:
    trailing = range(-own_rank, 0)
    group = sorted(axis - rank if axis >= 0 else axis for axis in call.axes)
    if call.function == "linear":
        last = "outer" if role in ("bias", "out") else "inner"
        return ["outer", last] if role == "weight" else [*trailing[:-1], last]
    if call.function == "attention":
        matrices = {"q": ("query", "width"), "k": ("key", "width"), "v": ("key", "value")}
        return [*trailing[:-3], None, *matrices.get(role, ("query", "key" if role == "mask" else "value"))]
    if call.function == "cross_entropy" and own_rank != rank:
        classes = group or [-1]
        return classes if role == "weight" else [place for place in range(-rank, 0) if place not in classes]
    if own_rank == rank and call.function.endswith(("_norm", "_entropy")):
        return trailing
    if call.function in ("layer_norm", "rms_norm"):
        return group or trailing
    if call.function in ("group_norm", "batch_norm"):
        return [1 - rank]
    return [None] * own_rank


def _enter(frame: dict[Hashable, Axis], places: Sequence[Hashable], axes: list[Axis], what: str) -> None:
    for place, axis in zip(places, axes, strict=False):
        if place is None:
            continue
        met = frame.get(place, axis)
        if None not in (met.name, axis.name) and met.name != axis.name:
            raise ValueError(
                f"axis {axis.name!r} of {what} would meet axis {met.name!r}, as axfold lines axes up by "
                "position: put them in one order, as xarray.broadcast does, or pass bare arrays"
            )
        are_paired = place is not _Seam and met.labels is not None and axis.labels is not None
        if are_paired and not met.labels.equals(axis.labels):
            raise ValueError(
                f"the labels {_first(axis.labels)} of {what} would meet {_first(met.labels)}, as axfold "
                "lines elements up by position: align them, as xarray.align does, or pass bare arrays"
            )
        frame[place] = Axis(*(new if old is None else old for old, new in zip(met, axis, strict=True)))


def _first(labels: Any) -> str:
    return f"[{', '.join(map(str, labels[:4]))}{', ...' * (len(labels) > 4)}]"
