"""The arrays inside xarray's objects, which are NumPy's or Dask's, and how they become numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

Array = Any
Labelled = Any  # a DataArray or a Dataset

NAT = np.iinfo(np.int64).min
# A file's bounds of time are the usual way for times to meet a statistic that has none for them.
BOUNDS_ADVICE = "If they are a Dataset's time bounds, drop them, or open it with decode_coords='all'"


def is_lazy(data: Array) -> bool:
    return hasattr(data, "__dask_graph__") and hasattr(data, "map_blocks")


def plain(data: Array) -> Array:
    """A NumPy or Dask array, in this machine's byte order."""
    if isinstance(data, pd.api.extensions.ExtensionArray):
        numeric = pd.api.types.is_numeric_dtype(data.dtype)
        return (
            data.to_numpy(np.float64, na_value=np.nan) if numeric and data.isna().any() else data.to_numpy()
        )
    if isinstance(data, np.generic | pd.Index):
        return np.asarray(data)
    if not (isinstance(data, np.ndarray) or is_lazy(data)):
        raise TypeError(f".axf takes NumPy or Dask data, not {type(data).__name__}: call .as_numpy() first")
    if data.dtype.kind == "c":
        raise TypeError(f".axf takes no complex numbers, and was given {data.dtype}: take .real or .imag")
    return data if data.dtype.isnative else data.astype(data.dtype.newbyteorder("="))


def numbers(data: Array, name: str) -> Array:
    """Objects, such as bools with gaps, become floats. Text and times are refused."""
    if data.dtype.kind in "mM":
        raise TypeError(f"cannot take the {name} of times ({data.dtype}). {BOUNDS_ADVICE}")
    if data.dtype.kind in "STUV":
        raise TypeError(f"cannot take the {name} of {data.dtype} data")
    return blockwise(_floats, data, np.float64) if data.dtype == object else data


def _floats(objects: Array) -> Array:
    for item in objects.flat:
        if isinstance(item, str | bytes):  # a cast would parse it
            raise TypeError(f"expected numbers, but the data holds {item!r}")
        if _is_cftime(item):
            raise TypeError(f"expected numbers, but the data holds times, such as {item}. {BOUNDS_ADVICE}")
    return np.where(pd.isna(objects), np.nan, objects).astype(np.float64)


def blockwise(function: Callable[[Array], Array], data: Array, dtype: Any) -> Array:
    """An elementwise function of NumPy arrays, which waits for Dask data."""
    if is_lazy(data):
        return data.map_blocks(function, meta=np.empty((0,) * data.ndim, dtype))
    return function(np.asarray(data))


def unnamed(data: Array) -> Any:
    return xr.Variable([f"axis_{axis}" for axis in range(data.ndim)], data)


def masked(data: Array, keep: Array) -> Array:
    """Missing where `keep` is false, in the dtype that xarray would widen to."""
    return unnamed(data).where(unnamed(keep)).data


def is_time(data: Array) -> bool:
    return data.dtype.kind in "mM" or _cftime_epoch(data) is not None


def _is_cftime(item: Any) -> bool:
    return type(item).__module__.partition(".")[0] == "cftime"


def _cftime_epoch(data: Array) -> Any:
    if data.dtype != object or data.size == 0:
        return None
    first = np.asarray(data[(slice(1),) * data.ndim]).item()  # xarray too judges by the first
    if not _is_cftime(first):
        return None
    return first.replace(year=2000, month=1, day=1, hour=0, minute=0, second=0, microsecond=0)


def ticks_of(times: Array) -> tuple[Array, Callable[[Array], Array]]:
    """Times as int64, with NAT for those that are missing, and the way back."""
    epoch = _cftime_epoch(times)
    if epoch is None:
        return times.astype(np.int64), lambda ticks: ticks.astype(times.dtype)

    def encode(dates: Array) -> Array:
        ticks, known = np.full(dates.shape, NAT), ~np.asarray(pd.isna(dates))
        ticks[known] = (dates[known] - epoch).astype("m8[us]").astype(np.int64)
        return ticks

    def decode(ticks: Array) -> Array:
        dates, known = np.full(ticks.shape, np.nan, object), ticks != NAT
        dates[known] = ticks[known].astype("m8[us]").astype(object) + epoch
        return dates

    return blockwise(encode, times, np.int64), lambda ticks: blockwise(decode, ticks, object)
