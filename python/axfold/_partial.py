"""axfold.Partial and SegmentPartial: reductions that are fed their input in pieces."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from . import _convert, _core
from ._tensor import Tensor

_UNKNOWN_LENGTH = -1


def _as_numpy(result: Tensor) -> Any:
    return result.numpy()[()]


class _Box:
    """The library's partial, and the lock that keeps threads apart while it works without the GIL."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.is_torn = False
        self._capsule = _core.new_box()
        _boxes.add(self)

    @property
    def capsule(self) -> object:
        if self.is_torn:
            raise RuntimeError(
                "another thread was using this Partial when the process forked: fork between its calls"
            )
        return self._capsule


def _find_torn_boxes() -> None:
    """In a forked child, a thread that held a lock will neither finish its change nor let go."""
    for box in _boxes:
        if box.lock.acquire(blocking=False):
            box.lock.release()
        else:
            box.lock, box.is_torn = threading.RLock(), True


_boxes: weakref.WeakSet[_Box] = weakref.WeakSet()
os.register_at_fork(after_in_child=_find_torn_boxes)


class _InPieces:
    """What both kinds of partial do."""

    def _begin(self, box: _Box, device: str) -> None:
        self._box, self._device = box, device
        self._to_kind: Callable[[Tensor], Any] = _as_numpy

    def merge(self, other: Self) -> Self:
        """Adds the pieces of another partial of the same reduction, which stays as it is."""
        kind = SegmentPartial if isinstance(self, SegmentPartial) else Partial
        if not isinstance(other, kind):
            raise TypeError(f"only a {kind.__name__} can be merged, not {type(other).__name__}")
        box, other_box = self._box, other._box
        first, second = sorted((box, other_box), key=id)
        with first.lock, second.lock:
            _core._partial_merge(box.capsule, other_box.capsule)
            if self._to_kind is _as_numpy:
                self._to_kind = other._to_kind
        return self

    @property
    def passes_left(self) -> int:
        """How many more times every piece must be fed after this time: it starts at 2 for var and std."""
        with (box := self._box).lock:
            return _core.passes_left(box.capsule)

    def next_pass(self) -> Self:
        """Ends a pass. The partial keeps what the pass found, and has no pieces again."""
        with (box := self._box).lock:
            _core._partial_next_pass(box.capsule)
        return self

    def finish(self, *, out: Any = None, accumulate: bool = False) -> Any:
        """The result, as the kind of array that was fed; NumPy's if the pieces came as bytes."""
        with (box := self._box).lock:
            result = _core._partial_finish(box.capsule, out, accumulate, self._device)
        return self._to_kind(result) if out is None else out

    def __bytes__(self) -> bytes:
        """What `from_bytes`, or its like in C, reads on any machine."""
        with (box := self._box).lock:
            return _core.write_partial(box.capsule)

    def __sizeof__(self) -> int:
        """With the states, which Dask weighs when it moves or spills a partial."""
        with (box := self._box).lock:
            return super().__sizeof__() + _core.partial_size(box.capsule)

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview, device: str | None = None) -> Self:
        """The partial whose bytes() these are. Damaged or newer ones raise ValueError."""
        box, device = _Box(), _core.name_of(device)
        _core.read_partial(box.capsule, data, device, issubclass(cls, SegmentPartial))
        partial = cls.__new__(cls)
        partial._begin(box, device)
        return partial

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_bytes, (bytes(self),)

    def __copy__(self) -> Self:
        twin, fresh = type(self).__new__(type(self)), _Box()
        with (box := self._box).lock:
            _core._partial_copy(fresh.capsule, box.capsule)
        twin._begin(fresh, self._device)
        twin._to_kind = self._to_kind
        return twin


class Partial(_InPieces):
    """A reduction whose input comes in pieces, anywhere and in any order, with the bits of the one call.

        total = af.Partial("sum", shape=(1000, 3), dtype="float32", axis=0)
        total.feed(x[400:], offset=400).feed(x[:400], offset=0).finish()

    `reduction` is sum, mean, prod, min, max, argmin, argmax, all, any, count_nonzero, var, std, logsumexp or
    vector_norm. `shape` and `dtype` are those of the whole input. Its first reduced axis is that of the rows,
    whose number may be None. `result_dtype` is the function's `dtype`, `reverse` is for `scan`, and the other
    options are the function's.

    A call that fails leaves the partial as it was. Partials can be pickled and copied.
    """

    __module__ = "axfold"

    def __init__(
        self,
        reduction: str,
        shape: int | Sequence[int | None] | None,
        dtype: Any,
        axis: _core.Axes = None,
        *,
        keepdims: bool = False,
        result_dtype: Any = None,
        order: _core.Order = "tree",
        skip_nan: bool = False,
        correction: float = 0,
        last_index: bool = False,
        ord: float | None = None,
        reverse: bool = False,
        device: str | None = None,
    ) -> None:
        box, device = _Box(), _core.name_of(device)
        options = (axis, keepdims, result_dtype, order, skip_nan, correction, last_index, ord, reverse)
        _core._partial_new(box.capsule, reduction, _lengths_of(shape), dtype, *options, device)
        self._begin(box, device)

    def feed(
        self,
        piece: Any,
        offset: int | Sequence[int],
        *,
        where: Any = None,
        weights: Any = None,
        map: _core.Steps | None = None,
    ) -> Self:
        """Adds a box whose first element has the index `offset` in the whole, or for one number, whole rows.

        The options line up with the piece.
        """
        piece, convert = _with_way_back(piece)
        feed: Callable[..., None] = _core._partial_feed_box if np.iterable(offset) else _core._partial_feed
        with (box := self._box).lock:
            feed(box.capsule, piece, offset, where, weights, map, self._device)
            self._to_kind = convert
        return self

    def scan(
        self,
        piece: Any,
        offset: int,
        *,
        where: Any = None,
        map: _core.Steps | None = None,
        exclusive: bool = False,
    ) -> Any:
        """The piece's rows of the whole's cumsum or cumprod, from a sum or prod over that one axis.

        The partial holds just the rows before the piece, or with `reverse` those after it. It is unchanged.
        """
        with (box := self._box).lock:
            return _core._partial_scan(box.capsule, piece, offset, where, map, exclusive, self._device)


class SegmentPartial(_InPieces):
    """`segment_reduce` of rows that come in pieces, anywhere and in any order, with the bits of the one call.

        means = af.SegmentPartial("mean", shape=(1000, 3), dtype="float32", num_segments=12)
        means.feed(x[400:], ids[400:], before=np.bincount(ids[:400], minlength=12))
        means.feed(x[:400], ids[:400]).finish()

    The pieces are cut along `axis`. The reductions, the other arguments and the other methods are those of
    Partial.
    """

    __module__ = "axfold"

    def __init__(
        self,
        reduction: str,
        shape: int | Sequence[int | None] | None,
        dtype: Any,
        num_segments: int,
        axis: int = 0,
        *,
        result_dtype: Any = None,
        order: _core.Order = "tree",
        skip_nan: bool = False,
        correction: float = 0,
        last_index: bool = False,
        ord: float | None = None,
        device: str | None = None,
    ) -> None:
        box, device = _Box(), _core.name_of(device)
        options = (num_segments, axis, result_dtype, order, skip_nan, correction, last_index, ord)
        _core._segment_partial_new(box.capsule, reduction, _lengths_of(shape), dtype, *options, device)
        self._begin(box, device)

    def feed(
        self,
        piece: Any,
        ids: Any,
        before: Any = None,
        *,
        where: Any = None,
        weights: Any = None,
        map: _core.Steps | None = None,
    ) -> Self:
        """Adds rows, with an id for each. The options line up with the piece.

        `before` counts each segment's members in the earlier rows of the whole. The first rows need none.
        """
        piece, convert = _with_way_back(piece)
        with (box := self._box).lock:
            _core._segment_partial_feed(box.capsule, piece, ids, before, where, weights, map, self._device)
            self._to_kind = convert
        return self


def _lengths_of(shape: int | Sequence[int | None] | None) -> list[int]:
    lengths = shape if isinstance(shape, Sequence) else [shape]
    return [_UNKNOWN_LENGTH if length is None else length for length in lengths]


def _with_way_back(piece: Any) -> tuple[Any, Callable[[Tensor], Any]]:
    if isinstance(piece, Tensor):
        return piece, lambda result: result
    adapted, finish = _convert.adapt(piece, False)
    if finish is None:
        return adapted, _as_numpy
    home = adapted.device
    return adapted, lambda result: finish(result.to(home))
