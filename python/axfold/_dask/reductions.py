"""Reductions, scans and softmax."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._partial import Partial
from . import tasks
from .blocks import Blocks, starts_of
from .call import Call
from .graph import Graph, Index, made_after, with_rereading

_SETTINGS = ("order", "skip_nan", "correction", "last_index", "ord", "device")


def maker_of(kind: Any, reduction: str, call: Call, **more: Any) -> Callable[..., Any]:
    """The function from a shape to a new partial of that kind, with the call's options."""
    dtypes = {"dtype": call.x.dtype, "result_dtype": call.options.get("dtype")}
    return partial(kind, reduction, **dtypes, **call.chosen(*_SETTINGS), **more)


def block_shape(blocks: Blocks, index: Index, whole: Sequence[int]) -> list[int]:
    """That of the block at `index`, with the full lengths of the axes in `whole`."""
    return [
        sum(blocks.chunks[axis]) if axis in whole else blocks.chunks[axis][i] for axis, i in enumerate(index)
    ]


def map_groups(call: Call, blocks: Blocks, axes: Sequence[int], dtype: Any, **first_axes: int) -> Any:
    """The plain call, for blocks that hold whole groups."""
    ones = {f"one {axis}": 1 for axis in axes if call.options.get("keepdims")}
    labels = [f"one {axis}" if axis in axes else axis for axis in range(call.x.ndim)]
    kept = [label for label in labels if isinstance(label, int) or label in ones]
    return blocks.map(call.kernel(), [*first_axes, *kept], dtype, **ones, **first_axes)


def reduce(call: Call) -> Any:
    is_fold = call.name == "fold"
    dtype = call.probe(**({"function": max} if is_fold else {}))
    rank = call.x.ndim
    axes = call.axes(rank)
    call = with_rereading(call.per_element(rank, axes))
    blocks = Blocks(call.name, call.layout(rank))
    has_partials = not call.is_complex or (call.name in ("sum", "mean") and call.x.dtype.kind == "c")
    if is_fold or not has_partials or not blocks.are_cut(axes) or not call.x.size:
        blocks.join(axes)
        return map_groups(call, blocks, axes, dtype)

    keepdims = bool(call.options.get("keepdims"))
    result_axes = [axis for axis in range(rank) if keepdims or axis not in axes]
    starts = [starts_of(chunks) for chunks in blocks.of(range(rank))]
    arrays = blocks.arrays()
    new = maker_of(Partial, call.name, call, axis=axes, keepdims=keepdims)
    groups: dict[Index, tuple[Any, list[Any]]] = {}
    for index in blocks.indices(range(rank)):
        place = tuple(0 if axis in axes else index[axis] for axis in result_axes)
        if place not in groups:
            groups[place] = partial(new, block_shape(blocks, index, axes)), []
        offset = tuple(starts[axis][i] if axis in axes else 0 for axis, i in enumerate(index))
        groups[place][1].append((offset, *blocks.references(arrays, index)))
    graph = Graph(call.name, arrays, call.kernel())
    graph.reduce(call.piece_kernel(tasks.feed_box), new([1] * rank).passes_left + 1, groups)
    return graph.array([(1,) if axis in axes else blocks.chunks[axis] for axis in result_axes], dtype)


def scan(call: Call) -> Any:
    """Each chunk is read twice: for its total, and once those before it are merged, for its result."""
    dtype, rank = call.probe(), call.x.ndim
    axes = call.axes(rank)
    call = call.per_element(rank, axes)
    blocks = Blocks(call.name, call.layout(rank))
    if call.is_complex or not blocks.are_cut(axes) or not call.x.size:
        blocks.join(axes)
        return blocks.map(call.kernel(), range(rank), dtype)

    (axis,) = axes
    reverse = bool(call.options.get("reverse"))
    starts = starts_of(blocks.chunks[axis])
    places = range(len(starts) - 1)[:: -1 if reverse else 1]
    arrays = blocks.arrays()
    fold = call.name.removeprefix("cum")
    new = maker_of(Partial, fold, call, axis=axis, reverse=reverse)
    feed = call.piece_kernel(tasks.feed_box)
    finish = call.piece_kernel(tasks.scan, **call.chosen("exclusive"))
    graph = Graph(call.name, arrays, call.kernel())
    gates = []
    for line in blocks.indices([other for other in range(rank) if other != axis]):
        indices = [(*line[:axis], place, *line[axis:]) for place in places]
        start = partial(new, block_shape(blocks, indices[0], axes))
        pieces = [(starts[index[axis]], *blocks.references(arrays, index)) for index in indices]
        totals = [graph.add("feed", (*line, at), feed, start, *piece) for at, piece in enumerate(pieces[:-1])]
        graph.add("", indices[0], finish, start, *pieces[0])
        carries = graph.prefixes("merge", line, totals, tasks.merge)
        for index, carry, piece in zip(indices[1:], carries, pieces[1:], strict=True):
            gates.append((graph.add("", index, finish, carry, *piece), carry))
    graph.read_again("read", gates)
    return graph.array(blocks.of(range(rank)), dtype)


def normalize(call: Call) -> Any:
    """Where groups are cut, softmax and log_softmax follow their formulas, with a pass for each finding."""
    dtype, rank = call.probe(), call.x.ndim
    axes = call.axes(rank)
    call = call.per_element(rank, axes)
    blocks = Blocks(call.name, call.layout(rank))
    work = np.dtype(np.float64 if dtype == np.float64 else np.float32)
    steps = call.options.get("map")
    # A map that is applied by itself must count positions, and round its scalars and result, as it does here.
    map_stays = steps and (call.has_position or not call.x.dtype == dtype == work)
    if map_stays or not blocks.are_cut(axes) or not call.x.size:
        blocks.join(axes)
        return blocks.map(call.kernel(), range(rank), dtype)

    given = tasks.keywords_of(call.options, dict(zip(call.operands, blocks.arrays(), strict=True)))
    device, skip_nan = call.chosen("device"), call.options.get("skip_nan")
    x = given["x"]
    if "where" in given:  # what it leaves out may be masked, which the calls below would refuse
        x = _core.where(given["where"], x, np.zeros((), x.dtype), **device)
    values = _core.apply(x, given["map"], dtype=work, **device) if steps else _core.astype(x, work, **device)

    def read(finding: Any = None) -> tuple[Any, Any]:
        """The values, and which of them take part."""
        made = values if finding is None else made_after(values, finding)
        where = given.get("where")
        if where is not None and finding is not None and where.shape == x.shape:
            where = made_after(where, finding)
        if skip_nan:
            present = _core.equal(made, made, **device)
            where = present if where is None else _core.logical_and(where, present, **device)
        return made, where

    made, where = read()
    peak = _core.max(made, axes, True, where=where, **device)
    made, where = read(peak)
    if call.name == "softmax":
        shifted = [("sub", peak), "exp"]
        total = _core.sum(made, axes, True, where=where, map=shifted, **device)
        last, left_out = [*shifted, ("div", total)], 0.0
    else:
        total = _core.logsumexp(made, axes, True, where=where, map=[("sub", peak)], **device)
        last, left_out = [("sub", peak), ("sub", total)], -math.inf
    made, where = read(total)
    result = _core.apply(made, last if where is None else [*last, ("keep", where, left_out)], **device)
    return result if dtype == work else _core.astype(result, dtype, **device)
