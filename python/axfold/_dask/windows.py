"""Rolling windows: each chunk gets a halo from its two neighbours."""

from typing import Any

import numpy as np

from .. import _core
from . import tasks
from .blocks import Blocks, Chunks
from .call import Call
from .graph import Graph


def _at_least(chunks: Chunks, length: int) -> Chunks:
    """Neighbours joined until each but the last has that length, so that a halo comes from one chunk."""
    joined = [0]
    for chunk in chunks:
        if joined[-1] >= max(1, length):
            joined.append(0)
        joined[-1] += chunk
    return tuple(joined)


def _edge(chunk: Any, axis: int, part: slice) -> Any:
    """A copy, which lets the chunk go."""
    return chunk[(slice(None),) * axis + (part,)].copy()


def _with_halo(kernel: tasks.Kernel, axis: int, before: Any, chunk: Any, after: Any) -> Any:
    parts = [part for part in (before, chunk, after) if part is not None]
    concatenate = np.ma.concatenate if any(map(np.ma.isMaskedArray, parts)) else np.concatenate
    halo = [0 if part is None else part.shape[axis] for part in (before, after)]
    return kernel(halo, concatenate(parts, axis) if len(parts) > 1 else chunk)


def _rolling(halo: list[int], **options: Any) -> Any:
    return _core.rolling(halo=halo, **options)


def rolling(call: Call) -> Any:
    options, rank = dict(call.options), call.x.ndim
    halo = np.atleast_1d(options.pop("halo", 0)).tolist() or [0]
    plain = Call(call.name, options, call.operands)
    dtype, axes = plain.probe(), call.axes(rank)
    blocks = Blocks(call.name, call.layout(rank))
    if not blocks.are_cut(axes) and not any(halo):
        return blocks.map(plain.kernel(), range(rank), dtype)
    if not axes or len(halo) > 2 or min(halo) < 0 or halo[0] + halo[-1] > call.x.shape[axes[0]]:
        call.refuse()

    (axis,) = axes
    window = int(options["window"])
    before, after = (window // 2, (window - 1) // 2) if options.get("center") else (window - 1, 0)
    blocks.recut({axis: _at_least(blocks.chunks[axis], before)}, may_refuse=True)
    arrays, kernel = blocks.arrays(), plain.kernel(_rolling)
    graph = Graph(call.name, arrays, kernel)

    def edge(index: tuple[int, ...], step: int, length: int) -> Any:
        place = index[axis] + step
        if not length or not 0 <= place < len(blocks.chunks[axis]):
            return None
        (chunk,) = blocks.references(arrays, (*index[:axis], place, *index[axis + 1 :]))
        part = slice(-length, None) if step < 0 else slice(length)
        return graph.add("halo", (*index, step + 1), _edge, chunk, axis, part)

    for index in blocks.indices(range(rank)):
        (chunk,) = blocks.references(arrays, index)
        graph.add("", index, _with_halo, kernel, axis, edge(index, -1, before), chunk, edge(index, 1, after))
    result = graph.array(blocks.of(range(rank)), dtype)
    return result[(slice(None),) * axis + (slice(halo[0], call.x.shape[axis] - halo[-1]),)]
