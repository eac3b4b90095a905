"""The operands of a call, cut into blocks that line up."""

import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, product
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.blockwise import blockwise
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import TaskRef
from dask.utils import format_bytes, parse_bytes

from .. import _errors
from .call import Labels, Layout
from .tasks import Kernel, plain

Chunks = tuple[int, ...]

# A group that must be in one piece may be this many times the size of a block.
_BLOCKS_IN_A_GROUP = 8


def block_limit() -> int:
    """The bytes of a block that is put together from several chunks."""
    return int(parse_bytes(dask.config.get("array.chunk-size")))


def cut(length: int, most: int) -> Chunks:
    """As few parts as can be, of nearly equal lengths."""
    count = max(1, -(-length // most))
    return tuple(length // count + (part < length % count) for part in range(count))


def starts_of(chunks: Chunks) -> list[int]:
    return [0, *accumulate(chunks)]


def without_empty_chunks(array: Any) -> Any:
    if not array.size:
        chunks = [tuple(filter(None, lengths)) or (0,) for lengths in array.chunks]
        return da.empty(array.shape, dtype=array.dtype, chunks=tuple(chunks))
    for axis, lengths in enumerate(array.chunks):
        if 0 in lengths:
            array = array.blocks[(slice(None),) * axis + (np.flatnonzero(lengths).tolist(),)]
    return array


def chunked(array: Any, chunks: Sequence[Chunks]) -> Any:
    if not array.size:
        return da.empty(array.shape, dtype=array.dtype, chunks=tuple(chunks))
    if isinstance(array, da.Array):
        return without_empty_chunks(array).rechunk(tuple(chunks))
    return da.from_array(np.asarray(array), tuple(chunks))


def _precedence(array: Any) -> tuple[int, ...]:
    return (array.size, array.npartitions) if isinstance(array, da.Array) else ()


class Blocks:
    """An axis is cut as in the largest Dask array that has it, or the finest of those, less empty chunks."""

    def __init__(self, name: str, layout: Layout) -> None:
        self.name, self.layout = name, layout
        self.chunks: dict[int | str, Chunks] = {}
        for array, labels in sorted(layout.values(), key=lambda laid: _precedence(laid[0])):
            own = array.chunks if isinstance(array, da.Array) else [(length,) for length in array.shape]
            for label, lengths in zip(labels, own, strict=True):
                if sum(lengths) != 1 or label not in self.chunks:
                    self.chunks[label] = tuple(filter(None, lengths)) or (0,)

    def are_cut(self, labels: Iterable[int | str]) -> bool:
        return any(len(self.chunks[label]) > 1 for label in labels)

    def of(self, labels: Iterable[int | str]) -> list[Chunks]:
        return [self.chunks[label] for label in labels]

    def _chunks_of(self, array: Any, labels: Labels) -> list[Chunks]:
        return [(1,) if n == 1 else self.chunks[label] for label, n in zip(labels, array.shape, strict=True)]

    def _block_bytes(self, array: Any, labels: Labels) -> int:
        return int(array.itemsize * math.prod(map(max, self._chunks_of(array, labels))))

    def join(self, labels: Iterable[int | str], may_refuse: bool = False) -> None:
        """Puts those axes in one chunk."""
        self.recut({label: (sum(self.chunks[label]),) for label in labels}, may_refuse)

    def recut(self, wanted: Mapping[Any, Chunks], may_refuse: bool = False) -> None:
        """Gives some axes other chunks, and cuts the rest finer until a block is within the limit again."""
        lazy = [laid for laid in self.layout.values() if isinstance(laid[0], da.Array)]
        limits = [max(block_limit(), self._block_bytes(*laid)) for laid in lazy]
        self.chunks.update(wanted)
        for (array, labels), limit in zip(lazy, limits, strict=True):
            for label, length in zip(labels, array.shape, strict=True):
                if label not in wanted and length > 1 and (size := self._block_bytes(array, labels)) > limit:
                    most = max(1, max(self.chunks[label]) * limit // size)
                    self.chunks[label] = tuple(part for n in self.chunks[label] for part in cut(n, most))
            if (size := self._block_bytes(array, labels)) > _BLOCKS_IN_A_GROUP * limit:
                message = (
                    f"axfold.{self.name} needs {format_bytes(size)} of an array of shape {array.shape} in "
                    f"one piece, over {_BLOCKS_IN_A_GROUP} times Dask's array.chunk-size. If a worker can "
                    "hold that, raise the setting, or rechunk the array so yourself"
                )
                if may_refuse:
                    raise ValueError(message)
                warnings.warn(message, RuntimeWarning, stacklevel=_errors.level_of_caller())

    def arrays(self) -> list[Any]:
        return [chunked(array, self._chunks_of(array, labels)) for array, labels in self.layout.values()]

    def indices(self, labels: Labels) -> Iterator[tuple[int, ...]]:
        return product(*(range(len(self.chunks[label])) for label in labels))

    def references(self, arrays: list[Any], index: Sequence[int]) -> list[Any]:
        """The block of each of `arrays()` at an index of x, where labels are the numbers of x's axes."""
        return [
            TaskRef((array.name, *(index[int(i)] % n for i, n in zip(labels, array.numblocks, strict=True))))
            for array, (_, labels) in zip(arrays, self.layout.values(), strict=True)
        ]

    def map(self, kernel: Kernel, labels: Labels, dtype: Any, **new_axes: int) -> Any:
        """The kernel's result for each block. An axis that is not among `labels` must be in one chunk."""
        arrays = self.arrays()
        name = f"{self.name}-{tokenize(kernel, labels, *arrays)}"
        chunks = self.chunks | {label: (length,) for label, length in new_axes.items()}
        pairs = zip(arrays, self.layout.values(), strict=True)
        inputs = [part for array, (_, own) in pairs for part in (array.name, tuple(map(str, own)))]
        numblocks = {array.name: array.numblocks for array in arrays}
        layer = blockwise(
            kernel, name, tuple(map(str, labels)), *inputs, numblocks=numblocks, new_axes=new_axes
        )
        graph = HighLevelGraph.from_collections(name, layer, dependencies=arrays)
        return array_of(graph, name, [chunks[label] for label in labels], dtype)


def array_of(graph: Any, name: str, chunks: Sequence[Chunks], dtype: Any) -> Any:
    return da.Array(graph, name, tuple(chunks), meta=np.empty((0,) * len(chunks), dtype))


def each_block(kernel: Kernel, array: Any, dtype: Any, name: str) -> Any:
    return Blocks(name, {"x": (array, range(array.ndim))}).map(kernel, range(array.ndim), dtype)


def broadcast_chunks(array: Any, chunks: Sequence[Chunks]) -> Any:
    """Dask's broadcast_to would drop a mask."""
    checked = each_block(Kernel(plain, {}, ("x",)), array, array.dtype, "plain")
    return da.broadcast_to(checked, tuple(map(sum, chunks)), tuple(chunks))
