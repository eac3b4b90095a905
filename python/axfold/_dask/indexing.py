"""Segment reductions, scatter and gather."""

from functools import partial
from itertools import pairwise
from typing import Any

import dask.array as da
import numpy as np
from dask.task_spec import TaskRef

from .. import _core
from .._partial import SegmentPartial
from . import tasks
from .blocks import Blocks, block_limit, cut, starts_of, without_empty_chunks
from .call import Call
from .graph import Graph, Index
from .reductions import block_shape, maker_of

# A sorted segment of up to this many chunks is put in one piece.
_CHUNKS_IN_A_SEGMENT = 4
# Up to this many counts, or as many as a chunk has ids, are written into each task.
_COUNTS_IN_A_TASK = 1024


def _check_range(call: Call, key: str, length: int) -> None:
    """Lazy indices can be checked only as they are made."""
    indices = call.operands[key]
    if isinstance(indices, np.ndarray) and indices.size and not 0 <= indices.min() <= indices.max() < length:
        call.refuse(**{key: indices})


def gather(call: Call) -> Any:
    dtype, x, indices = call.probe(), call.x, call.operands["indices"]
    (axis,) = call.axes(x.ndim, usual=[0])
    _check_range(call, "indices", x.shape[axis])
    labels = range(x.ndim)
    source = ["source" if each == axis else each for each in labels]
    blocks = Blocks(
        call.name, {"x": (x, source), "indices": (indices, [axis] if indices.ndim == 1 else labels)}
    )
    if isinstance(indices, np.ndarray) and indices.ndim == 1 and indices.size and blocks.are_cut(["source"]):
        return _core.copy(
            da.take(without_empty_chunks(x), indices.astype(np.intp), axis), **call.chosen("device")
        )
    blocks.join(["source"])
    row = dtype.itemsize * int(np.prod([max(blocks.chunks[each]) for each in labels if each != axis]))
    most = max(1, x.shape[axis], block_limit() // max(1, row))
    blocks.chunks[axis] = tuple(part for length in blocks.chunks[axis] for part in cut(length, most))
    return blocks.map(call.kernel(), labels, dtype)


def segments(call: Call) -> Any:
    call = call.with_option("ord")
    key, count_key = ("indices", "length") if call.name == "scatter" else ("ids", "num_segments")
    count, ids, rank = int(call.options[count_key]), call.operands[key], call.x.ndim
    dtype = call.probe(**{count_key: min(count, 1)})
    _check_range(call, key, count)
    (axis,) = call.axes(rank, usual=[0])
    call = call.per_element(rank, [axis])
    blocks = Blocks(call.name, call.layout(rank) | {key: (ids, [axis] if ids.ndim == 1 else range(rank))})
    reduction = call.options.get("reduction") or {"add": "sum"}.get(call.options.get("op", "add"))
    may_refuse = call.name == "segment_reduce"
    if blocks.are_cut([axis]) and call.x.size and ids.ndim == 1 and not call.has_position:
        has_partial = reduction not in (None, "median")
        if isinstance(ids, np.ndarray) and (ids[1:] >= ids[:-1]).all():
            edges = np.flatnonzero(ids[1:] != ids[:-1]) + 1
            longest = np.diff(edges, prepend=0, append=len(ids)).max()
            if not (has_partial and count <= _CHUNKS_IN_A_SEGMENT * max(blocks.chunks[axis]) < longest):
                return _sorted_segments(call, blocks, axis, (key, count_key), dtype, may_refuse)
        if has_partial:
            return _in_pieces(call, blocks, axis, (key, count_key), dtype, reduction)
    blocks.join([axis], may_refuse)
    labels = ["segment" if each == axis else each for each in range(rank)]
    return blocks.map(call.kernel(), labels, dtype, segment=count)


def _some_segments(first: int, count: int, call_of: str, keys: tuple[str, str], **options: Any) -> Any:
    ids = options[keys[0]]
    return getattr(_core, call_of)(**options | {keys[0]: ids - ids.dtype.type(first), keys[1]: count})


def _sorted_segments(
    call: Call, blocks: Blocks, axis: int, keys: tuple[str, str], dtype: Any, may_refuse: bool
) -> Any:
    """Each chunk's start moves back to that of its segment, and the result is cut there too."""
    ids, labels = call.operands[keys[0]], range(call.x.ndim)
    firsts = np.unique(ids[starts_of(blocks.chunks[axis])[:-1]])
    blocks.recut({axis: tuple(np.diff(np.searchsorted(ids, firsts), append=len(ids)).tolist())}, may_refuse)
    bounds = [0, *firsts[1:].tolist(), int(call.options[keys[1]])]
    counts = tuple(np.diff(bounds).tolist())
    arrays, kernel = blocks.arrays(), call.kernel(_some_segments, call_of=call.name, keys=keys)
    graph = Graph(call.name, arrays, kernel)
    for index in blocks.indices(labels):
        graph.add(
            "", index, kernel, bounds[index[axis]], counts[index[axis]], *blocks.references(arrays, index)
        )
    return graph.array([counts if each == axis else blocks.chunks[each] for each in labels], dtype)


def _members(ids: Any, count: int) -> Any:
    return _core.segment_sum(np.broadcast_to(np.int8(1), np.shape(ids)), ids, count)


def _in_pieces(
    call: Call, blocks: Blocks, axis: int, keys: tuple[str, str], dtype: Any, reduction: Any
) -> Any:
    """A piece's place in each segment's tree is the number of members before it."""
    count, labels = int(call.options[keys[1]]), range(call.x.ndim)
    arrays = blocks.arrays()
    graph = Graph(call.name, arrays, call.kernel())
    ids, starts = call.operands[keys[0]], starts_of(blocks.chunks[axis])
    before: list[Any] = [np.zeros(count, np.int64)]
    # Counts that are in the graph leave Dask free to feed neighbours together, so few states wait.
    if isinstance(ids, np.ndarray) and count <= max(_COUNTS_IN_A_TASK, *blocks.chunks[axis]):
        for start, stop in pairwise(starts[:-1]):
            before.append(before[-1] + _members(ids[start:stop], count))
    else:
        name = arrays[list(call.operands).index(keys[0])].name
        tally = tasks.Kernel(_members, {"count": count}, ("ids",))
        tallies = [graph.add("count", (at,), tally, TaskRef((name, at))) for at in range(len(starts) - 2)]
        before += graph.prefixes("before", (), tallies, tasks.add_counts)

    new = maker_of(SegmentPartial, reduction, call, num_segments=count, axis=axis)
    groups: dict[Index, tuple[Any, list[Any]]] = {}
    for index in blocks.indices(labels):
        place = (*index[:axis], 0, *index[axis + 1 :])
        if place not in groups:
            groups[place] = partial(new, block_shape(blocks, index, [axis])), []
        groups[place][1].append((before[index[axis]], *blocks.references(arrays, index)))
    feed = tasks.Kernel(
        tasks.feed_segments,
        call.chosen("map", "weights"),
        tuple("ids" if key == keys[0] else key for key in call.operands),
    )
    graph.reduce(feed, new([1] * len(labels)).passes_left + 1, groups, gated=True)
    return graph.array([(count,) if each == axis else blocks.chunks[each] for each in labels], dtype)
