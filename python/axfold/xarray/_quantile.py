"""Quantiles of a DataArray or Dataset, which gain a dimension or a coordinate named "quantile"."""

from typing import Any

import numpy as np
import xarray as xr

from ._data import Array, Labelled
from ._methods import Dims, keeps_attrs, listed
from ._statistic import Statistic


def levels(q: Any) -> Array:
    q = np.asarray(q, np.float64)
    if q.ndim > 1 or not ((q >= 0) & (q <= 1)).all():
        raise ValueError(f"q must be a number from 0 to 1, or a list of them, not {q.tolist()}")
    return q


def quantile(
    obj: Labelled,
    q: Any,
    dim: Dims,
    *,
    method: str,
    keep_attrs: bool | None,
    skipna: bool | None,
    numeric_only: bool = False,
) -> Labelled:
    q, dims, keep = levels(q), listed(dim, obj.dims), keeps_attrs(keep_attrs)
    if absent := [name for name in dims if name not in obj.dims]:
        raise ValueError(f"dimensions {absent} are not among the data's, {list(obj.dims)}")
    statistic = Statistic("quantile", q=q.tolist(), method=method, skipna=skipna)

    def of(variable: Any) -> Any:
        axes = [axis for axis, name in enumerate(variable.dims) if name in dims]
        if variable.ndim and not axes:
            return variable
        kept = ["quantile"] * q.ndim + [name for name in variable.dims if name not in dims]
        return xr.Variable(kept, statistic(variable.data, axes), variable.attrs if keep else None)

    def stays(variable: Any) -> bool:
        is_reduced = not variable.ndim or not set(dims).isdisjoint(variable.dims)
        return not (numeric_only and is_reduced) or variable.dtype.kind in "biufcm"

    # xarray drops the scalar coordinates too.
    dropped = [name for name, coord in obj.coords.items() if not coord.ndim or set(dims) & set(coord.dims)]
    coords = obj.coords.to_dataset().drop_vars(dropped).assign_coords(quantile=q).coords
    if isinstance(obj, xr.DataArray):
        result = of(obj.variable)
        return xr.DataArray(result, coords, name=obj.name, attrs=result.attrs)
    variables = {name: of(array.variable) for name, array in obj.data_vars.items() if stays(array)}
    return xr.Dataset(variables, coords, obj.attrs if keep else None)
