"""Sorts and quantiles, which need whole groups, and top_k, which does not."""

from functools import partial
from typing import Any

import numpy as np

from .. import _core
from . import tasks
from .blocks import Blocks, starts_of
from .call import Call
from .graph import Graph
from .reductions import map_groups


def sort(call: Call) -> Any:
    dtype, rank = call.probe(), call.x.ndim
    blocks = Blocks(call.name, call.layout(rank))
    blocks.join(call.axes(rank), may_refuse=True)
    return blocks.map(call.kernel(), range(rank), dtype)


def quantile(call: Call) -> Any:
    call = call.with_option("q")
    dtype, rank = call.probe(), call.x.ndim
    axes = call.axes(rank)
    blocks = Blocks(call.name, call.layout(rank))
    blocks.join(axes, may_refuse=True)
    q = call.options.get("q", 0)
    return map_groups(call, blocks, axes, dtype, **({"q": len(q)} if np.ndim(q) else {}))


def _best(values: Any, indices: Any, k: int, axis: int, **options: Any) -> tuple[Any, Any]:
    picked = _core.top_k_indices(values, min(k, values.shape[axis]), axis, **options)
    return _core.gather(values, picked, axis), picked if indices is None else _core.gather(
        indices, picked, axis
    )


def _best_of_chunk(start: int, x: Any, **options: Any) -> tuple[Any, Any]:
    values, indices = _best(tasks.plain(x), None, **options)
    return values, indices + start


def _best_of_neighbours(options: dict[str, Any], part: Any, *found: tuple[Any, Any]) -> Any:
    """Equal elements stay in the order of the array, so the first still wins."""
    values, indices = (np.concatenate(parts, options["axis"]) for parts in zip(*found, strict=True))
    with tasks.share_of_machine():
        return _best(values, indices, **options)[part]


def top_k(call: Call) -> Any:
    k, rank = int(call.options["k"]), call.x.ndim
    axes = call.axes(rank)
    dtype = call.probe(k=min(k, 1) if not axes or k <= call.x.shape[axes[0]] else k)
    blocks = Blocks(call.name, call.layout(rank))
    if not axes:
        return blocks.map(call.kernel(), [], dtype)
    (axis,) = axes
    if not blocks.are_cut(axes) or k > max(blocks.chunks[axis]):
        blocks.join(axes, may_refuse=True)
        return blocks.map(call.kernel(), ["k" if each == axis else each for each in range(rank)], dtype, k=k)

    arrays, starts = blocks.arrays(), starts_of(blocks.chunks[axis])[:-1]
    kernel = call.kernel(_best_of_chunk, axis=axis)
    graph = Graph(call.name, arrays, kernel)
    merge = partial(_best_of_neighbours, kernel.options)
    for line in blocks.indices([other for other in range(rank) if other != axis]):
        indices = [(*line[:axis], place, *line[axis:]) for place in range(len(starts))]
        found = [
            graph.add("pick", i, kernel, starts[i[axis]], *blocks.references(arrays, i)) for i in indices
        ]
        last = graph.narrow("merge", line, found, partial(merge, slice(None)))
        graph.add("", indices[0], merge, int(call.name == "top_k_indices"), *last)
    return graph.array([(k,) if each == axis else blocks.chunks[each] for each in range(rank)], dtype)
