"""A call that has a Dask array, taken apart into its arrays and the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .. import _convert, _core, _lazy
from .._operations import OPERATIONS
from .._steps import After, Step
from .tasks import Elements, Kernel, keywords_of

_ARRAY_KINDS = ("tensor", "operand", "condition")

# What each axis of an operand lines up with in the others and in the result.
Labels = Sequence[int | str]
Layout = dict[str, tuple[Any, Labels]]


class MustLoad(Exception):
    """Says why a call, which release 1 accepted, can run only in memory."""


def _is_array(value: Any) -> bool:
    return value is not None and type(value) not in (int, float, complex, After)


def stand_in(shape: Sequence[int], dtype: Any) -> Any:
    """Zeros that take no memory."""
    return np.broadcast_to(np.zeros((), dtype), shape)


def spread(array: Any, rank: int, axes: Sequence[int]) -> Any:
    """`array`, which broadcasts to a shape without `axes`, as it broadcasts to the shape with them."""
    if array.ndim in (0, rank):
        return array
    own = [axis for axis in range(rank) if axis not in axes][-array.ndim :]
    return array[tuple(slice(None) if axis in own else None for axis in range(rank))]


@dataclass(frozen=True)
class Call:
    name: str
    options: dict[str, Any]  # its map has None in place of each array
    operands: dict[str, Any]  # under the keys that tasks.keywords_of reads

    @classmethod
    def of(cls, name: str, arguments: dict[str, Any]) -> Call:
        kinds = OPERATIONS[name].inputs if name in OPERATIONS else {}
        options: dict[str, Any] = {}
        operands: dict[str, Any] = {}
        for key, value in arguments.items():
            may_be_array = key in ("where", "weights") or kinds.get(key) in _ARRAY_KINDS
            if key == "x" or kinds.get(key) == "indices" or (may_be_array and _is_array(value)):
                operands[key] = value
            elif key == "arrays":
                operands |= {f"arrays {place}": array for place, array in enumerate(value)}
            elif value is not None:
                options[key] = value
        if "map" in options:
            options["map"] = [Step(step) if isinstance(step, str) else Step(*step) for step in options["map"]]
        for place, step in enumerate(options.get("map", ())):
            arrays = {side: value for side, value in (("a", step.a), ("b", step.b)) if _is_array(value)}
            operands |= {f"map {place} {side}": array for side, array in arrays.items()}
            options["map"][place] = step._replace(**dict.fromkeys(arrays))
        return cls(name, options, operands)

    def admitted(self) -> Call:
        """With only Dask's and plain NumPy arrays."""
        operands = {}
        for key, value in self.operands.items():
            if (array := _lazy.dask_array_of(value)) is None:
                array, way_back = _convert._read(value, key)
                if way_back or not isinstance(array, np.ndarray):
                    raise MustLoad(f"the result is of the kind of the {type(value).__name__} beside it")
            elif np.isnan(array.shape).any():
                raise MustLoad("its chunk sizes are unknown, until x.compute_chunk_sizes() finds them")
            elif not isinstance(array._meta, np.ndarray | np.generic):
                raise MustLoad(f"its chunks are of type {type(array._meta).__name__}, and not NumPy's")
            operands[key] = array
        return Call(self.name, self.options, operands)

    def with_option(self, name: str) -> Call:
        """The same call, in which an operand of a few numbers is read now, as every block needs it whole."""
        operands = dict(self.operands)
        read = {name: np.array(operands.pop(name))} if name in operands else {}
        return Call(self.name, self.options | read, operands)

    def run_in_memory(self, out: Any) -> Any:
        operands = {
            key: value if (lazy := _lazy.dask_array_of(value)) is None else Elements(lazy.compute())
            for key, value in self.operands.items()
        }
        return self._run(operands, {} if out is None else {"out": out})

    def _run(self, operands: dict[str, Any], options: dict[str, Any]) -> Any:
        return getattr(_core, self.name)(**keywords_of(self.options | options, operands))

    def probe(self, **options: Any) -> np.dtype[Any]:
        """The result's dtype, or the error of the call in memory, from a call on small arrays.

        Their lengths are equal, 0 or 1 wherever the real ones are. `options` replace those that depend on
        the lengths, and a `shape` shrinks with them.
        """
        shapes = [array.shape for array in self.operands.values()] + [options.get("shape", ())]
        lengths = sorted({0, 1}.union(*shapes))
        small = {length: place for place, length in enumerate(lengths)}
        if "shape" in options:
            options["shape"] = [small[length] for length in options["shape"]]
        operands = {
            key: stand_in([small[length] for length in array.shape], array.dtype)
            for key, array in self.operands.items()
        }
        try:
            dtype: np.dtype[Any] = self._run(operands, options).dtype
        except (ValueError, IndexError):
            pass
        else:
            return dtype
        self.refuse()

    def refuse(self, **operands: Any) -> NoReturn:
        """Has the library refuse a bad call, so that its message shows the real shapes."""
        self._run({key: stand_in(a.shape, a.dtype) for key, a in self.operands.items()} | operands, {})
        raise AssertionError(f"axfold.{self.name} took arguments that it was to refuse")

    @property
    def x(self) -> Any:
        return self.operands["x"]

    @property
    def is_complex(self) -> bool:
        asked = _convert.dtype_name(self.options.get("dtype", bool))
        return "complex" in asked or any(array.dtype.kind == "c" for array in self.operands.values())

    @property
    def has_position(self) -> bool:
        return any(step.position for step in self.options.get("map", ()))

    def axes(self, rank: int, usual: Sequence[int] | None = None) -> tuple[int, ...]:
        axis = self.options.get("axis", range(rank) if usual is None else usual)
        return tuple(sorted(normalize_axis_tuple(axis, rank))) if rank else ()

    def chosen(self, *names: str) -> dict[str, Any]:
        return {name: self.options[name] for name in names if name in self.options}

    def per_element(self, rank: int, axes: Sequence[int]) -> Call:
        """The same call, in which the operands of every step broadcast to x."""
        operands, steps = dict(self.operands), self.options.get("map")
        if not steps:
            return self
        for place, step in enumerate(steps):
            for key in {f"map {place} a", f"map {place} b"} & operands.keys() if step.per_group else ():
                operands[key] = spread(operands[key], rank, axes)
        steps = [step._replace(per_group=False) for step in steps]
        return Call(self.name, self.options | {"map": steps}, operands)

    def layout(self, rank: int) -> Layout:
        """Each operand with its axes' numbers, as they broadcast to a shape of that rank."""
        return {key: (array, range(rank - array.ndim, rank)) for key, array in self.operands.items()}

    def kernel(self, function: Any = None, **options: Any) -> Kernel:
        """What makes this call, or gives its arguments to `function`, on a block of each operand."""
        return Kernel(function or getattr(_core, self.name), self.options | options, tuple(self.operands))

    def piece_kernel(self, function: Any, **options: Any) -> Kernel:
        """Likewise with only the arguments that go with a piece of a partial."""
        return Kernel(function, self.chosen("map", "weights", "where") | options, tuple(self.operands))
