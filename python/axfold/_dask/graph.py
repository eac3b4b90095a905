"""The tasks of one call whose groups are cut: trees of merges, prefixes, and passes."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import dask.array as da
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.task_spec import Task, TaskRef

from . import tasks
from .blocks import Blocks, Chunks, array_of
from .call import Call
from .sources import Sources

# More would hold more states at once, and fewer would make more tasks.
_FAN_IN = 4

Index = tuple[int, ...]


class _Reduction(MaterializedLayer):  # type: ignore[misc]
    """The layer of a reduction whose groups are cut."""


class Graph:
    """A task has a stage, which names it with the others of its kind, and an index. The result's is ""."""

    def __init__(self, name: str, arrays: list[Any], *details: Any) -> None:
        self._prefix, self._token = name, tokenize(name, *arrays, *details)
        self._arrays = arrays
        self._tasks: dict[Any, Any] = {}
        self._layer = MaterializedLayer
        self._layers_read = {array.name for array in arrays}

    def _name(self, stage: str) -> str:
        return "-".join(filter(None, (self._prefix, stage, self._token)))

    def add(self, stage: str, index: Index, function: Callable[..., Any], *arguments: Any) -> Any:
        key = (self._name(stage), *index)
        self._tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    @cached_property
    def _sources(self) -> Sources:
        return Sources(self._arrays)

    def read_again(self, stage: str, gates: list[tuple[Any, Any]]) -> None:
        """In each pair, the first task gets chunks that are made anew, and only once the second is done."""
        readers = [(self._tasks[task.key], gate) for task, gate in gates]
        remade, layers = self._sources.remake(readers, self._name(stage))
        self._tasks |= remade
        self._layers_read |= layers

    def narrow(self, stage: str, index: Index, states: list[Any], merge: Callable[..., Any]) -> list[Any]:
        """Merges neighbours, level by level, until one task can take all that are left."""
        level = 0
        while len(states) > _FAN_IN:
            states = [
                self.add(stage, (*index, level, at), merge, *states[at : at + _FAN_IN])
                for at in range(0, len(states), _FAN_IN)
            ]
            level += 1
        return states

    def prefixes(self, stage: str, index: Index, states: list[Any], merge: Callable[..., Any]) -> list[Any]:
        """The merge of the first one, of the first two, and so on: 2n tasks, 2 log n deep."""

        def from_level(items: list[Any], level: int) -> list[Any]:
            if len(items) < 2:
                return [self.add(stage, (*index, level, 0, 0), merge, item) for item in items]
            pairs = [
                self.add(stage, (*index, level, 0, at), merge, *items[at - 1 : at + 1])
                for at in range(1, len(items), 2)
            ]
            even = from_level(pairs, level + 1)
            return [
                even[at // 2]
                if at % 2
                else self.add(stage, (*index, level, 1, at), merge, *even[at // 2 - 1 : at // 2], items[at])
                for at in range(len(items))
            ]

        return from_level(states, 0)

    def reduce(
        self, feed: tasks.Kernel, passes: int, groups: dict[Index, tuple[Any, list[Any]]], gated: bool = False
    ) -> None:
        """`groups` has, for each block of the result, what makes its partial and the arguments of each piece.

        With `gated`, a piece waits in the first pass too, for its first argument if that is a task.
        """
        self._layer = _Reduction
        states = {index: start for index, (start, _) in groups.items()}
        for number in range(passes):
            gates = []
            for index, (_, pieces) in groups.items():
                fed = []
                for place, piece in enumerate(pieces):
                    fed.append(
                        self.add("feed" + "-again" * number, (*index, place), feed, states[index], *piece)
                    )
                    if number or (gated and isinstance(piece[0], TaskRef)):
                        gates.append((fed[-1], states[index] if number else piece[0]))
                last = self.narrow("merge", (number, *index), fed, tasks.merge)
                if number == passes - 1:
                    self.add("", index, tasks.finish, *last)
                else:
                    states[index] = self.add("pass", (number, *index), tasks.next_pass, *last)
            if gates:
                self.read_again("read" + "-again" * number, gates)

    def array(self, chunks: Sequence[Chunks], dtype: Any) -> Any:
        name = self._name("")
        graph = HighLevelGraph.from_collections(name, self._layer(self._tasks), dependencies=self._arrays)
        graph.dependencies[name] = self._layers_read
        return array_of(graph, name, chunks, dtype)


def made_after(array: Any, finding: Any) -> Any:
    """`array` again, with each chunk made anew once its part of `finding` is there. That broadcasts."""
    labels = range(array.ndim)
    blocks = Blocks(
        "again", {"finding": (finding, labels[array.ndim - finding.ndim :]), "x": (array, labels)}
    )
    arrays = blocks.arrays()
    graph = Graph("again", arrays)
    gates = []
    for index in blocks.indices(labels):
        gate, chunk = blocks.references(arrays, index)
        gates.append((graph.add("", index, tasks.after, chunk, gate), gate))
    graph.read_again("read", gates)
    return graph.array(blocks.of(labels), array.dtype)


def _summarizes(finding: Any, array: Any) -> bool:
    """Whether a chunk of `finding` needs many of `array`, as in a mean, or a gathered climatology."""
    if not isinstance(finding, da.Array) or array.name not in finding.dask.layers or not finding.size:
        return False
    if finding.ndim > array.ndim or any(
        n not in (1, m) for n, m in zip(finding.shape[::-1], array.shape[::-1], strict=False)
    ):
        return False
    if finding.size < array.size and finding.npartitions < array.npartitions:
        return True
    layers = finding.dask.layers.items()
    return any(isinstance(layer, _Reduction) and name not in array.dask.layers for name, layer in layers)


def with_rereading(call: Call) -> Call:
    """In x - mean(x), Dask would keep all of x until the mean is there. Its operands must broadcast."""
    operands = dict(call.operands)
    for key, array in call.operands.items():
        if isinstance(array, da.Array):
            for finding in (each for each in call.operands.values() if _summarizes(each, array)):
                operands[key] = made_after(operands[key], finding)
    return Call(call.name, call.options, operands)
