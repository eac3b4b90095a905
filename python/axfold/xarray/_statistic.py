"""xarray's rules for missing values and dtypes, on top of axfold's reductions."""

import copy
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

import axfold as af

from ._data import BOUNDS_ADVICE, NAT, Array, blockwise, is_time, masked, numbers, plain, ticks_of, unnamed
from ._groups import Axes, Groups

OPTIONS = {
    **dict.fromkeys(["count", "all", "any"], ()),
    **dict.fromkeys(["min", "max", "argmin", "argmax", "median"], ("skipna",)),
    **dict.fromkeys(["mean", "cumsum", "cumprod"], ("skipna", "dtype")),
    **dict.fromkeys(["sum", "prod"], ("skipna", "dtype", "min_count")),
    **dict.fromkeys(["var", "std"], ("skipna", "dtype", "ddof")),
    "quantile": ("skipna", "q", "method"),
}
SEARCHES = {"argmin", "argmax"}
EXTREMES = {"min", "max"} | SEARCHES
SCANS = {"cumsum", "cumprod"}
FOR_ANY_DTYPE = {"count", "all", "any"} | EXTREMES
IDENTITY_ON_NO_AXES = {"min", "max", "sum", "prod", "mean", "median"} | SCANS
FOR_DATES = {"mean", "median", "quantile"} | EXTREMES
FOR_DURATIONS = FOR_DATES | {"sum", "cumsum"}
# These quantiles are elements, so they keep their dtype. The others are float64.
PICKING_METHODS = {"lower", "higher", "nearest", "inverted_cdf", "closest_observation"}


class Statistic:
    """A statistic with its options. It is a function of an array and axes, as xarray's `reduce` wants."""

    def __init__(self, name: str, **options: Any) -> None:
        for option, value in options.items():
            if option not in OPTIONS[name]:
                takes = f": it takes {', '.join(OPTIONS[name])}" if OPTIONS[name] else ""
                raise TypeError(f"{name} does not honour {option}={value!r} here{takes}")
        self.name: Any = name
        self.skipna = options.pop("skipna", None)
        self.min_count = options.pop("min_count", None)
        if "ddof" in options:
            options["correction"] = options.pop("ddof")
        self.options = {option: value for option, value in options.items() if value is not None}

    @property
    def numeric_only(self) -> bool:
        """Whether a Dataset loses the variables that are neither numbers nor times."""
        return self.name not in FOR_ANY_DTYPE

    def skips(self, data: Array) -> bool:
        return bool(data.dtype.kind in "cfO" if self.skipna is None else self.skipna)

    def skipping(self) -> "Statistic":
        """The same statistic, of the elements that are not missing."""
        other = copy.copy(self)
        other.skipna = True
        return other

    def __call__(self, data: Array, axis: Any = None) -> Array:
        result = self.along(data, axis)
        return blockwise(_found, result, np.int64) if self.name in SEARCHES else result

    def along(self, data: Array, axis: Any) -> Array:
        """As a call, but a search gives -1 where all is missing."""
        data = plain(data)
        axes = sorted(normalize_axis_tuple(range(data.ndim) if axis is None else axis, data.ndim))
        if not axes and self.name != "quantile":
            is_number = data.dtype.kind in "biufc"
            if (axis is not None and self.name in IDENTITY_ON_NO_AXES) or (
                self.numeric_only and not is_number
            ):
                return data
        if self.name in SCANS:
            for one in axes:
                data = self._scan(data, one)
            return data
        if self.name in EXTREMES and any(data.shape[one] == 0 for one in axes):
            raise ValueError(f"cannot take the {self.name} of no elements: the shape is {data.shape}")
        if (
            self.options.get("method") in PICKING_METHODS
            and data.dtype in (np.int64, np.uint64)
            and data.size
        ):
            return _picked(data, axes, **self.options)
        return self.of(data, Axes(tuple(axes)))

    def of(self, data: Array, groups: Groups) -> Array:
        """One result for each group."""
        if self.name == "count":
            return count(data, groups)
        if self.name not in ("all", "any") and is_time(data):
            return self._of_times(data, groups)
        if self.name in FOR_ANY_DTYPE and data.dtype.kind not in "biufc":
            return groups.each(self._by_xarray, data)
        skips, data = self.skips(data), numbers(data, self.name)
        result = groups.reduce(self.name, data, **self._options_for(data, skips))
        if self.options.get("method") in PICKING_METHODS:
            return result.astype(data.dtype, copy=False)
        if skips and self.min_count is not None:
            return masked(result, count(data, groups) >= self.min_count)
        return result

    def _options_for(self, data: Array, skips: bool) -> dict[str, Any]:
        options = dict(self.options)
        if skips and data.dtype.kind == "f" and self.name not in ("all", "any"):
            options["skip_nan"] = True
        if self.name == "quantile" and options["method"] not in PICKING_METHODS:
            options["dtype"] = np.float64
        return options

    def _by_xarray(self, data: Array, axis: Any) -> Array:
        """Text and objects are only compared, so no order can change a result."""
        options = {"skipna": self.skipna} if self.name in EXTREMES else {}
        return getattr(unnamed(data), self.name)(axis=axis, **options).data

    def _scan(self, data: Array, axis: int) -> Array:
        if not is_time(data):
            skips, data = self.skips(data), numbers(data, self.name)
            return getattr(af, self.name)(data, axis, **self._options_for(data, skips))
        self.check_times(data)
        ticks, restore = ticks_of(data)
        totals = af.cumsum(ticks, axis, where=ticks != NAT)
        return restore(totals if self.skipna else np.where(af.cumsum(ticks == NAT, axis) > 0, NAT, totals))

    def check_times(self, data: Array) -> None:
        if self.name not in (FOR_DURATIONS if data.dtype.kind == "m" else FOR_DATES):
            raise TypeError(f"cannot take the {self.name} of times ({data.dtype}). {BOUNDS_ADVICE}")
        if "dtype" in self.options:
            raise TypeError(f"the {self.name} of times does not honour dtype={self.options['dtype']!r}")

    def _of_times(self, data: Array, groups: Groups) -> Array:
        self.check_times(data)
        skips = self.skips(data) or (self.skipna is None and self.name == "mean")
        ticks, restore = ticks_of(data)
        known = ticks != NAT
        if self.name in SEARCHES:
            if skips:
                return groups.reduce(self.name, ticks, where=known)
            winner = NAT if self.name == "argmin" else ~NAT
            return groups.reduce(self.name, np.where(known, ticks, winner))

        counts = groups.reduce("count_nonzero", known)
        if self.name == "mean":
            result = _floor_mean(np.where(known, ticks, 0), np.maximum(counts, 1), groups)
        elif self.name in ("median", "quantile"):
            # float64 cannot hold a date's nanoseconds, but holds those of 104 days since the earliest.
            origin = af.min(ticks, where=known)
            elapsed = np.where(known, np.where(known, ticks, origin) - origin, np.nan)
            found = groups.reduce(self.name, elapsed, skip_nan=True, **self.options)
            result = np.rint(np.where(counts > 0, found, 0)).astype(np.int64) + origin
        else:
            result = groups.reduce(self.name, ticks, where=known)
        valid = counts >= (1 if self.name != "sum" else (self.min_count or 0) if skips else 0)
        if not skips:
            valid = valid & ~groups.reduce("any", ~known)
        return restore(np.where(valid, result, NAT))


def count(data: Array, groups: Groups) -> Array:
    """The elements that are not missing."""
    if data.dtype.kind in "biuf":
        return groups.reduce("count_nonzero", data, map=["isnan", "logical_not"])
    return groups.reduce("count_nonzero", unnamed(data).notnull().data)


def _picked(data: Array, axes: list[int], q: Any, method: str) -> Array:
    """Quantiles of integers that would lose bits on their way through float64."""
    moved = np.moveaxis(data, axes, range(len(axes)))
    rows = moved.reshape((-1, *moved.shape[len(axes) :]))
    return af.sort(rows, axis=0)[af.quantile(np.arange(len(rows)), q, method=method).astype(np.int64)]


def _floor_mean(ticks: Array, counts: Array, groups: Groups) -> Array:
    """Exact, by long division. Digits of 21 bits let no sum overflow below 2^41 elements."""
    mean = remainder = 0
    for shift in (42, 21, 0):
        digit: list[Any] = [("bitwise_right_shift", shift), ("bitwise_and", -1 if shift == 42 else 2**21 - 1)]
        total = remainder * 2**21 + groups.reduce("sum", ticks, map=digit)
        mean, remainder = mean * 2**21 + total // counts, total % counts
    return mean


def _found(indices: Array) -> Array:
    if (indices < 0).any():
        raise ValueError("All-NaN slice encountered")
    return indices
