"""Making chunks again. Dask keeps a chunk until its last reader has run, so passes must not share any.

dask.graph_manipulation.bind does this for whole collections, but it copies only tasks that are tuples, and
would repeat every reduction that the chunks depend on.
"""

from collections import Counter
from typing import Any

from dask._task_spec import Alias, DataNode, Task, TaskRef, convert_legacy_graph
from dask.highlevelgraph import HighLevelGraph

from . import tasks

_FINDINGS = (tasks.add_counts, tasks.merge, tasks.next_pass, tasks.finish)

# A chunk that is made inside its reader never waits in memory. Past these, the work is worth sharing out.
_MOST_FUSED = 32
_MOST_FUSED_INPUTS = 8


class Sources:
    """The tasks that make some arrays."""

    def __init__(self, arrays: list[Any]) -> None:
        layers = HighLevelGraph.merge(*(array.dask for array in arrays)).layers
        self._layer_of = {key: name for name, layer in layers.items() for key in layer}
        self._nodes = convert_legacy_graph({k: v for layer in layers.values() for k, v in layer.items()})

    def _is_kept(self, key: Any) -> bool:
        """Data, futures and findings are, and what comes out of a shuffle, which can be read only once."""
        node = self._nodes.get(key)
        if (
            node is None
            or isinstance(node, DataNode)
            or any(getattr(node, "func", 0) is f for f in _FINDINGS)
        ):
            return True
        return any(each in self._nodes and self._nodes[each].block_fusion for each in node.dependencies)

    def remake(self, readers: list[tuple[Any, Any]], name: str) -> tuple[dict[Any, Any], set[str]]:
        """Each reader on copies of its sources, which start after its gate, and the layers that they read."""
        gates: dict[Any, Any] = {}
        kept = set()
        for reader, gate in readers:
            waiting = list(reader.dependencies)
            while waiting:
                if (key := waiting.pop()) in gates or key in kept:
                    continue
                if self._is_kept(key):
                    kept.add(key)
                else:
                    gates[key] = gate
                    waiting += self._nodes[key].dependencies
        renamed = {
            key: (f"{key[0]}-{name}", *key[1:]) if isinstance(key, tuple) else f"{key}-{name}"
            for key in gates
        }
        made = {new: _copy(self._nodes[key], new, renamed, gates[key]) for key, new in renamed.items()}
        roots = [reader.substitute(renamed) for reader, _ in readers]
        uses = Counter(key for node in (*made.values(), *roots) for key in node.dependencies)
        fused = {root.key: _fused(root, made, uses) for root in roots}
        return made | fused, {self._layer_of[key] for key in kept if key in self._layer_of}


def _copy(node: Any, key: Any, renamed: dict[Any, Any], gate: Any) -> Any:
    if isinstance(node, Alias):
        if node.target in renamed:
            return Alias(key, renamed[node.target])
        return Task(key, tasks.after, TaskRef(node.target), gate)
    if any(each in renamed for each in node.dependencies):
        return node.substitute(renamed, key=key)
    # A cluster queues producers, rather than start them all where the gate is.
    return Task(key, tasks.after, node, gate, _data_producer=node.data_producer or not node.dependencies)


def _fused(reader: Any, made: dict[Any, Any], uses: Counter[Any]) -> Any:
    """The reader with the copies that only it needs, which leave `made`."""
    group = [reader]
    for node in group:
        private = sorted((key for key in node.dependencies if key in made and uses[key] == 1), key=str)
        if len(private) <= _MOST_FUSED_INPUTS and len(group) + len(private) <= _MOST_FUSED:
            group += [made.pop(key) for key in private]
    return Task.fuse(*group, key=reader.key)
