"""What runs on the workers. No task changes its arguments, so Dask may run any of them again."""

import copy
import multiprocessing
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import dask
import numpy as np
from dask.system import CPU_COUNT

from .. import _core


class Elements:
    """A computed array, whose missing elements the gate refuses only where the call would use them."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asanyarray(self.array)

    def compute(self) -> Any:
        return self.array


def keywords_of(options: dict[str, Any], operands: dict[str, Any]) -> dict[str, Any]:
    """A call's arguments. An operand's key is its parameter, "arrays 2", or for a step "map 2 a"."""
    keywords = options | ({"map": list(options["map"])} if "map" in options else {})
    for key, array in operands.items():
        match key.split():
            case ["map", place, side]:
                keywords["map"][int(place)] = keywords["map"][int(place)]._replace(**{side: array})
            case ["arrays", _]:
                keywords.setdefault("arrays", []).append(array)
            case _:
                keywords[key] = array
    return keywords


def _is_on_cluster() -> bool:
    try:
        return "distributed" in sys.modules and sys.modules["distributed"].get_worker() is not None
    except ValueError:
        return False


@contextmanager
def share_of_machine() -> Iterator[None]:
    """Only the synchronous scheduler runs a task alone. The others start one for each core, or as told."""
    is_alone = threading.current_thread() is threading.main_thread() and not multiprocessing.parent_process()
    tasks = 1 if is_alone else dask.config.get("num_workers", None) or CPU_COUNT
    _core._set_local_num_threads(max(1, _core._get_num_threads() // tasks))
    try:
        yield
    finally:
        _core._set_local_num_threads(0)
        # Spare memory in the pool counts against a worker's limit, and Dask cannot free it.
        if _is_on_cluster():
            _core._trim("cpu")


def _operand(block: Any) -> Any:
    while isinstance(block, list):  # as blockwise passes the one block of an axis that the result lacks
        (block,) = block
    return Elements(block) if isinstance(block, np.ma.MaskedArray) else np.asarray(block)


@dataclass(frozen=True)
class Kernel:
    """Calls `function` with its first arguments, the options, and the last arguments as the operands."""

    function: Callable[..., Any]
    options: dict[str, Any]
    keys: tuple[str, ...]

    def __call__(self, *arguments: Any) -> Any:
        first = len(arguments) - len(self.keys)
        operands = dict(zip(self.keys, map(_operand, arguments[first:]), strict=True))
        with share_of_machine():
            return self.function(*arguments[:first], **keywords_of(self.options, operands))


def plain(x: Any) -> Any:
    """A kernel's operand for NumPy, which would drop its mask: the gate refuses missing elements."""
    return x if isinstance(x, np.ndarray) else np.asarray(_core.copy(x))


def after(value: Any, gate: Any) -> Any:
    return value


# A state is a Partial or a SegmentPartial, or before the first pass the function that makes one.


def _own(state: Any) -> Any:
    return state() if callable(state) else copy.copy(state)


def feed_box(state: Any, offset: Any, x: Any, **options: Any) -> Any:
    return _own(state).feed(x, offset, **options)


def feed_segments(state: Any, before: Any, x: Any, ids: Any, **options: Any) -> Any:
    return _own(state).feed(x, ids, before, **options)


def scan(state: Any, offset: int, x: Any, **options: Any) -> Any:
    return _own(state).scan(x, offset, **options)


def _merged(first: Any, *rest: Any) -> Any:
    merged = _own(first)
    for state in rest:
        merged.merge(state)
    return merged


def merge(*states: Any) -> Any:
    with share_of_machine():
        return _merged(*states)


def next_pass(*states: Any) -> Any:
    with share_of_machine():
        return _merged(*states).next_pass()


def finish(*states: Any) -> Any:
    with share_of_machine():
        return _merged(*states).finish()


def add_counts(*counts: Any) -> Any:
    return sum(counts[1:], counts[0])
