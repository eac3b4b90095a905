"""groupby and resample. xarray numbers the groups, and each variable is one segment reduction.

The labels are those that xarray gives without flox, whose order of dimensions differs in places.
"""

import math
from typing import Any

import numpy as np
import xarray as xr

from ._data import Labelled, plain
from ._groups import Segments
from ._methods import Dims, Reductions, listed
from ._quantile import quantile
from ._statistic import SCANS, Statistic

RESAMPLED = "__resample_dim__"  # xarray's name for the bins, until they replace their dimension


class GroupBy(Reductions):
    """The methods that replace those of xarray's GroupBy and Resample."""

    __slots__ = ()

    def _statistic(self: Any, name: str, dim: Dims, /, **options: Any) -> Labelled:
        keep_attrs = options.pop("keep_attrs", None)
        statistic, obj, codes = Statistic(name, **options), self.groupers[0].obj, self.encoded.codes
        theirs = {"keep_attrs": keep_attrs}
        if isinstance(obj, xr.Dataset):
            theirs["numeric_only"] = statistic.numeric_only
        dims = listed(dim, codes.dims if dim is None else obj.dims)
        if name not in SCANS and set(dims) == set(codes.dims):
            return _Segmented(self).reduce(obj, statistic, theirs)
        # Ids for further dimensions could be as large as the data, so xarray takes each group in turn.
        result = self.reduce(statistic, _stacked(self, dims), **theirs)
        return result.assign_coords(obj.coords) if name in SCANS else result

    def quantile(
        self: Any,
        q: Any,
        dim: Dims = None,
        *,
        method: str = "linear",
        keep_attrs: bool | None = None,
        skipna: bool | None = None,
    ) -> Labelled:
        """Quantiles of each group."""
        dims = _stacked(
            self, listed(dim, self.encoded.codes.dims if dim is None else self.groupers[0].obj.dims)
        )
        return self.map(
            quantile, (q, dims), shortcut=False, method=method, keep_attrs=keep_attrs, skipna=skipna
        )


def _stacked(grouped: Any, dims: list[Any]) -> list[Any]:
    """The names that `dims` have within a group, where those of its labels have become one."""
    labelled = set(grouped.encoded.codes.dims)
    if grouped.group1d is None or not labelled <= set(dims):
        return dims
    return [*grouped.group1d.dims, *(name for name in dims if name not in labelled)]


class _Segmented:
    """Reduces over just the dimensions that the labels have."""

    def __init__(self, grouped: Any) -> None:
        self.groupers = grouped.groupers
        self.transposes_coords = grouped._restore_coord_dims
        self.codes = grouped.encoded.codes.variable.to_base_variable().compute().astype(np.int64)
        self.sizes = {grouper.name: grouper.size for grouper in self.groupers}
        members = np.bincount(self.codes.values.ravel() + 1, minlength=math.prod(self.sizes.values()) + 1)
        self.occupied = xr.Variable(list(self.sizes), members[1:].reshape(list(self.sizes.values())) > 0)

    def reduce(self, obj: Labelled, statistic: Statistic, theirs: dict[str, Any]) -> Labelled:
        # xarray decides which variables, coordinates and attributes remain.
        frame = obj.reduce(_placeholder, [name for name in self.codes.dims if name in obj.dims], **theirs)
        if isinstance(obj, xr.DataArray):
            variable = self._variable(obj.variable, statistic)
            coords = frame.drop_vars(self.sizes, errors="ignore").coords
            if self.sizes == dict(self.codes.sizes) and self.occupied.values.all() and self.codes.ndim == 1:
                # Each element is a group, so the coordinates along its dimension still hold.
                coords = obj.isel({self.codes.dims[0]: np.argsort(self.codes.values)}).coords
            result = xr.DataArray(variable, coords, name=obj.name, attrs=frame.attrs)
            result = result.transpose(*self._order(obj), transpose_coords=self.transposes_coords)
        else:
            frame = frame.drop_vars(self.sizes, errors="ignore")
            order = (*self.sizes, ...) if len(self.sizes) == 1 else (..., *self.sizes)
            variables = {name: self._variable(obj.variables[name], statistic) for name in frame.data_vars}
            for name, variable in variables.items():
                variables[name] = variable.transpose(*order)
                variables[name].attrs = frame.variables[name].attrs
            result = xr.Dataset(variables, frame.coords, frame.attrs)
        for grouper in self.groupers:
            result = result.assign_coords(_labels(grouper))
        return result.rename({RESAMPLED: self.codes.dims[0]}) if RESAMPLED in self.sizes else result

    def _order(self, array: Any) -> list[Any]:
        """One grouper takes the place of its one dimension. Others come last."""
        if len(self.sizes) == 1 and self.codes.ndim == 1:
            return [self.groupers[0].name if name in self.codes.dims else name for name in array.dims]
        return [..., *self.sizes]

    def _variable(self, variable: Any, statistic: Statistic) -> Any:
        variable = xr.Variable(variable.dims, plain(variable.data))
        if set(self.codes.dims).isdisjoint(variable.dims):
            alone = statistic(variable.data, () if variable.ndim else None)
            result = xr.Variable(variable.dims, alone).set_dims(self.sizes | dict(variable.sizes))
            result = result.copy()  # a broadcast is read-only
        else:
            result = self._segments(variable, statistic)
        return result if self.occupied.values.all() else result.where(self.occupied)

    def _segments(self, variable: Any, statistic: Statistic) -> Any:
        variable = variable.set_dims(dict(variable.sizes) | dict(self.codes.sizes))
        # Members are numbered in the variable's own order, however the groupers were listed.
        within = [name for name in variable.dims if name in self.codes.dims]
        axis = variable.get_axis_num(within[0])
        before, after = variable.dims[:axis], [name for name in variable.dims[axis:] if name not in within]
        data = variable.transpose(*before, *within, *after).data
        outer, inner = data.shape[:axis], data.shape[axis + len(within) :]
        ids = self.codes.transpose(*within).values.ravel()
        result = statistic.of(
            data.reshape((*outer, ids.size, *inner)), Segments(axis, ids, self.occupied.size)
        )
        return xr.Variable(
            (*before, *self.sizes, *after), result.reshape((*outer, *self.occupied.shape, *inner))
        )


def _labels(grouper: Any) -> Any:
    """The coordinates of all its groups, empty ones too."""
    coords = grouper.encoded.coords
    if grouper.unique_coord.size == grouper.size:
        return coords
    return coords.to_dataset().reindex({grouper.name: grouper.full_index}).coords


def _placeholder(data: Any, axis: Any = None) -> Any:
    axes = range(data.ndim) if axis is None else np.atleast_1d(axis)
    return np.broadcast_to(0, [size for one, size in enumerate(data.shape) if one not in axes])
