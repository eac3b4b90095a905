"""What ``.axf`` is."""

import functools
from typing import Any, NoReturn

import numpy as np
import xarray as xr

from ._data import Labelled, blockwise
from ._groupby import GroupBy
from ._methods import Dims, Reductions, listed, overridden
from ._quantile import quantile
from ._statistic import SCANS, Statistic
from ._weighted import Weighted
from ._windows import Coarsen, Rolling


class Accessor(Reductions):
    """xarray's statistics, with bits that do not depend on the chunks. See its methods of the same names."""

    def __init__(self, obj: Labelled) -> None:
        self._obj = obj

    def __getattr__(self, name: str) -> NoReturn:
        message = f".axf has no {name!r}"
        if name in ("dot", "integrate"):
            message += ": use .axf.weighted(weights).sum(dim)"
        elif not name.startswith("_") and hasattr(type(self._obj), name):
            message += ": it has only statistics. Use xarray's own, and put .axf just before the statistic"
        raise AttributeError(message, name=name, obj=self)

    def _statistic(self, name: str, dim: Dims, /, **options: Any) -> Labelled:
        theirs = {key: options.pop(key) for key in ("keep_attrs", "axis", "keepdims") if key in options}
        if name in SCANS and theirs.get("keepdims"):
            raise TypeError(f"{name} does not honour keepdims=True: it keeps every dimension as it is")
        statistic = Statistic(name, **options)
        if isinstance(self._obj, xr.DataArray):
            return self._obj.reduce(statistic, dim, **theirs)
        result = self._obj.reduce(statistic, dim, numeric_only=statistic.numeric_only, **theirs)
        return result.assign_coords(self._obj.coords) if name in SCANS else result

    def argmin(self, dim: Dims = None, *, skipna: bool | None = None, **options: Any) -> Any:
        """The index of the first lowest element. A list of dimensions, or `...`, gives a dict of indices."""
        return self._search("argmin", dim, skipna=skipna, **options)

    def argmax(self, dim: Dims = None, *, skipna: bool | None = None, **options: Any) -> Any:
        """The index of the first highest element. A list of dimensions, or `...`, gives a dict of indices."""
        return self._search("argmax", dim, skipna=skipna, **options)

    def _search(self, name: str, dim: Dims, **options: Any) -> Any:
        if dim is not ... and not isinstance(dim, list | tuple):
            return self._statistic(name, None if dim is None else [dim], **options)
        if isinstance(self._obj, xr.Dataset):
            raise ValueError(f"the {name} of a Dataset takes one dimension, not {dim!r}")
        dims = listed(dim, self._obj.dims)
        flat = self._statistic(name, dims, **options)
        rest, indices = flat.data, {}
        for one in sorted(dims, key=self._obj.get_axis_num, reverse=True):
            size = self._obj.sizes[one]
            rest, indices[one] = rest // size, rest % size
        return {one: flat.copy(deep=False, data=indices[one]) for one in dims}

    def idxmin(self, dim: Any = None, *, skipna: bool | None = None, **options: Any) -> Labelled:
        """The label of the first lowest element, or `fill_value` where all are missing."""
        return _label(self._obj, Statistic("argmin", skipna=skipna), dim, **options)

    def idxmax(self, dim: Any = None, *, skipna: bool | None = None, **options: Any) -> Labelled:
        """The label of the first highest element, or `fill_value` where all are missing."""
        return _label(self._obj, Statistic("argmax", skipna=skipna), dim, **options)

    def quantile(
        self,
        q: Any,
        dim: Dims = None,
        *,
        method: str = "linear",
        keep_attrs: bool | None = None,
        skipna: bool | None = None,
        numeric_only: bool = False,
    ) -> Labelled:
        """Quantiles. A list of `q` makes the first dimension."""
        if numeric_only and isinstance(self._obj, xr.DataArray):
            raise TypeError("only a Dataset's quantile honours numeric_only=True")
        return quantile(
            self._obj, q, dim, method=method, keep_attrs=keep_attrs, skipna=skipna, numeric_only=numeric_only
        )

    def weighted(self, weights: Any) -> Any:
        """xarray's Weighted, with axfold's statistics."""
        return overridden(self._obj.weighted(weights), Weighted)

    def rolling(self, *arguments: Any, **options: Any) -> Any:
        """xarray's Rolling, with axfold's statistics."""
        return overridden(self._obj.rolling(*arguments, **options), Rolling)

    def cumulative(self, *arguments: Any, **options: Any) -> Any:
        """xarray's Rolling of windows that grow from the start, with axfold's statistics."""
        return overridden(self._obj.cumulative(*arguments, **options), Rolling)

    def coarsen(self, *arguments: Any, **options: Any) -> Any:
        """xarray's Coarsen, with axfold's statistics. The new coordinates are xarray's own."""
        return overridden(self._obj.coarsen(*arguments, **options), Coarsen)

    def groupby(self, *arguments: Any, **options: Any) -> Any:
        """xarray's GroupBy, with axfold's statistics."""
        return overridden(self._obj.groupby(*arguments, **options), GroupBy)

    def groupby_bins(self, *arguments: Any, **options: Any) -> Any:
        """xarray's GroupBy of intervals, with axfold's statistics."""
        return overridden(self._obj.groupby_bins(*arguments, **options), GroupBy)

    def resample(self, *arguments: Any, **options: Any) -> Any:
        """xarray's Resample, with axfold's statistics."""
        if options.get("skipna") is not None:
            raise TypeError(
                f"resample does not honour skipna={options['skipna']!r}: give it to the statistic"
            )
        return overridden(self._obj.resample(*arguments, **options), GroupBy)


def _label(
    obj: Labelled, search: Statistic, dim: Any, *, fill_value: Any = ..., keep_attrs: bool | None = None
) -> Labelled:
    if isinstance(obj, xr.Dataset):
        return obj.map(lambda array: _label(array, search, dim, fill_value=fill_value, keep_attrs=keep_attrs))
    if dim is None:
        if obj.ndim != 1:
            raise ValueError(f"name one of the dimensions {obj.dims}")
        (dim,) = obj.dims
    if dim not in obj.dims or dim not in obj.coords:
        raise KeyError(f"{dim!r} is not a dimension with a coordinate, among {obj.dims}")
    index = obj.reduce(lambda data, axis: search.along(data, axis), [dim], keep_attrs=keep_attrs)
    labels = obj[dim].values
    look_up = functools.partial(_look_up, labels)
    found = index.copy(deep=False, data=blockwise(look_up, index.data, labels.dtype))
    if search.skips(obj):
        found = found.where(index >= 0, *([] if fill_value is ... else [fill_value]))
    found.attrs = index.attrs
    return found.rename(dim)


def _look_up(labels: Any, index: Any) -> Any:
    return labels[np.ravel(index)].reshape(index.shape)
