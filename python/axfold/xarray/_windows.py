"""rolling and coarsen."""

from typing import Any

import numpy as np
import xarray as xr

import axfold as af

from ._data import Array, Labelled, is_time, masked, numbers, plain, ticks_of, unnamed
from ._methods import keeps_attrs
from ._statistic import SEARCHES, Statistic

NATIVE = {"sum", "mean", "min", "max", "count", "var", "std"}  # those that af.rolling has
SEPARABLE = NATIVE - {"var", "std"}


def _method(name: str) -> Any:
    def method(self: Any, keep_attrs: bool | None = None, **options: Any) -> Labelled:
        return self._statistic(Statistic(name, **options), keep_attrs)

    method.__name__, method.__doc__ = name, f"The {name} of each window."
    return method


class _Windows:
    __slots__ = ()

    count, sum, prod, mean = map(_method, ["count", "sum", "prod", "mean"])
    min, max, var, std, median = map(_method, ["min", "max", "var", "std", "median"])


class Coarsen(_Windows):
    """The methods that replace those of xarray's Coarsen."""

    __slots__ = ()

    all, any = map(_method, ["all", "any"])

    def _statistic(self: Any, statistic: Statistic, keep_attrs: bool | None) -> Labelled:
        return self.reduce(statistic, keep_attrs)


class Rolling(_Windows):
    """The methods that replace those of xarray's Rolling."""

    __slots__ = ()

    argmin, argmax = map(_method, ["argmin", "argmax"])

    def _statistic(self: Any, statistic: Statistic, keep_attrs: bool | None) -> Labelled:
        if statistic.min_count is not None:
            raise TypeError(f"rolling does not honour min_count={statistic.min_count!r}: give it min_periods")
        keep, obj = keeps_attrs(keep_attrs), self.obj
        if isinstance(obj, xr.DataArray):
            rolled = xr.DataArray(
                _roll(self, statistic), obj.coords, obj.dims, attrs=obj.attrs if keep else {}
            )
            rolled.name = obj.name  # given None, the constructor takes the name of a Dask array
            return rolled
        variables = {}
        for name, array in obj.data_vars.items():
            data = _roll(self.rollings[name], statistic) if name in self.rollings else array.copy().data
            variables[name] = xr.Variable(array.dims, data, array.attrs if keep else None)
        return xr.Dataset(variables, obj.coords, obj.attrs if keep else None)


def _roll(rolling: Any, statistic: Statistic) -> Array:
    """The statistic of one DataArray's windows."""
    data, name, least = plain(rolling.obj.data), statistic.name, rolling.min_periods
    windows = sorted(zip(rolling.obj.get_axis_num(rolling.dim), rolling.window, rolling.center, strict=True))
    skips = statistic.skipna is None or bool(statistic.skipna)
    if data.dtype.kind in "biuf" and name in NATIVE and len(windows) == 1 and least <= windows[0][1]:
        ((axis, window, center),) = windows
        return af.rolling(
            data,
            window,
            name,
            axis=axis,
            center=bool(center),
            min_count=least,
            skip_nan=skips,
            **statistic.options,
        )

    known = unnamed(data).notnull().data
    counts = _separably("sum", known, windows)
    enough = counts >= least
    if not skips:
        enough = enough & (_separably("sum", ~known, windows) == 0)
    if name == "count":
        return masked(counts, enough)
    if not is_time(data):
        data = numbers(data, f"rolling {name}")
        data = data if data.dtype.kind == "f" else data.astype(np.float64)
    if data.dtype.kind != "f" or name not in SEPARABLE:
        return masked(_over_views(statistic, data, windows), enough)
    result = _separably("sum" if name == "mean" else name, data, windows, **statistic.options)
    if name == "mean":
        result = af.divide(result, counts).astype(result.dtype)
    return masked(result, enough)


def _separably(name: Any, data: Array, windows: list[Any], **options: Any) -> Array:
    """One axis after another, the last first."""
    dtype = options.get("dtype", data.dtype if data.dtype.kind == "f" else np.float64)
    work = np.promote_types(dtype, np.float32)
    for axis, window, center in reversed(windows):
        data = af.rolling(
            data, window, name, axis=axis, center=bool(center), min_count=0, skip_nan=True, dtype=work
        )
    return data.astype(dtype, copy=False)


def _over_views(statistic: Statistic, data: Array, windows: list[Any]) -> Array:
    """Reduces a view of every window, so the time grows with the window's size."""
    if statistic.name in SEARCHES and len(windows) > 1:
        raise ValueError(f"a rolling {statistic.name} takes one dimension, not {len(windows)}")
    if data.size == 0:
        return data.astype(np.int64) if statistic.name in SEARCHES else data
    if data.dtype == object:  # cftime dates, which are not known as such once NaN pads them
        statistic.check_times(data)
        ticks, restore = ticks_of(data)
        result = _over_views(statistic, ticks.astype("M8[us]"), windows)
        return result if statistic.name in SEARCHES else restore(result.astype(np.int64))
    variable = unnamed(data)
    axes, sizes, centers = zip(*windows, strict=True)
    dims, inner = [variable.dims[axis] for axis in axes], [f"window_{axis}" for axis in axes]
    views = variable.rolling_window(dims, list(sizes), inner, center=list(centers))
    return statistic.skipping().along(views.data, views.get_axis_num(inner))
