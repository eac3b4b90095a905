"""The two ways to say which elements make one result. Each runs axfold's reductions by name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import axfold as af

from ._data import Array


@dataclass(frozen=True)
class Axes:
    """All the elements along some axes."""

    axes: tuple[int, ...]

    def reduce(self, name: str, data: Array, **options: Any) -> Array:
        return getattr(af, name)(data, axis=self.axes, **options)

    def each(self, function: Callable[[Array, Any], Array], data: Array) -> Array:
        """Reduces by a function of an array and its axes, for data that axfold has no dtype for."""
        return function(data, self.axes[0] if len(self.axes) == 1 else self.axes)


@dataclass(frozen=True)
class Segments:
    """The elements along one axis that have the same id, below `count`. One whose id is -1 is in none."""

    axis: int
    ids: Array
    count: int

    def reduce(self, name: str, data: Array, **options: Any) -> Array:
        unlabelled = self.ids < 0
        if not unlabelled.any():
            return af.segment_reduce(data, self.ids, self.count, name, axis=self.axis, **options)
        spared = Segments(self.axis, np.where(unlabelled, self.count, self.ids), self.count + 1)
        return spared.reduce(name, data, **options)[self._at(slice(self.count))]

    def each(self, function: Callable[[Array, Any], Array], data: Array) -> Array:
        order = np.argsort(self.ids, kind="stable")
        _, *segments = np.split(order, np.searchsorted(self.ids[order], np.arange(self.count)))
        # An empty segment borrows an element, as the caller masks its result.
        results = [function(data[self._at(rows if len(rows) else [0])], self.axis) for rows in segments]
        return np.stack(results, self.axis)

    def _at(self, index: Any) -> tuple[Any, ...]:
        return (slice(None),) * self.axis + (index,)


Groups = Axes | Segments
