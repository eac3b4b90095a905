"""weighted."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

import axfold as af

from ._data import Array, Labelled, masked, numbers, plain
from ._methods import Dims, listed
from ._quantile import levels

# Of the data, the weights with as many axes, the reduced axes, and whether NaN is skipped.
Moment = Callable[[Array, Array, tuple[int, ...], bool], Array]


def _sum(x: Array, w: Array, axes: tuple[int, ...], skips: bool) -> Array:
    return af.sum(x, axes, weights=w, skip_nan=skips).astype(np.result_type(x.dtype, w.dtype))


def _sum_of_weights(x: Array, w: Array, axes: tuple[int, ...], skips: bool) -> Array:
    total = af.sum(~np.isnan(x), axes, weights=w)
    return masked(total, total != 0)


def _float(x: Array, w: Array) -> Any:
    return np.result_type(x.dtype, w.dtype if w.dtype.kind == "f" else np.float64)


def _sum_of_squares(x: Array, w: Array, axes: tuple[int, ...], skips: bool) -> Array:
    dtype = _float(x, w)
    mean = af.mean(x, axes, keepdims=True, weights=w, skip_nan=True, dtype=dtype)
    return af.sum(x, axes, map=[("sub", mean), "square"], weights=w, skip_nan=skips, dtype=dtype)


def _moment(function: Callable[..., Array]) -> Moment:
    return lambda x, w, axes, skips: function(x, axes, weights=w, skip_nan=skips, dtype=_float(x, w))


def _method(moment: Moment, name: str, doc: str) -> Any:
    def method(
        self: Any, dim: Dims = None, *, skipna: bool | None = None, keep_attrs: bool | None = None
    ) -> Labelled:
        return _each_variable(self, functools.partial(_reduce, moment=moment, skipna=skipna), dim, keep_attrs)

    method.__name__, method.__doc__ = name, doc
    return method


class Weighted:
    """The methods that replace those of xarray's Weighted."""

    __slots__ = ()

    sum = _method(_sum, "sum", "The sum of the data times the weights.")
    sum_of_squares = _method(
        _sum_of_squares, "sum_of_squares", "The weighted squares about the weighted mean."
    )
    mean = _method(_moment(af.mean), "mean", "The weighted mean, or NaN where the weights sum to 0.")
    var = _method(_moment(af.var), "var", "The weighted variance, or NaN unless the weights sum to above 0.")
    std = _method(_moment(af.std), "std", "The square root of `var`.")

    def sum_of_weights(self, dim: Dims = None, *, keep_attrs: bool | None = None) -> Labelled:
        """The sum of the weights of the elements that are not missing, or NaN where that is 0."""
        reduce = functools.partial(_reduce, moment=_sum_of_weights, skipna=True)
        return _each_variable(self, reduce, dim, keep_attrs)

    def quantile(
        self, q: Any, *, dim: Dims = None, keep_attrs: bool | None = None, skipna: bool | None = True
    ) -> Labelled:
        """Linear quantiles under sampling weights, with Kish's effective sample size."""
        reduce = functools.partial(_quantile, q=np.atleast_1d(levels(q)), skipna=skipna)
        return _each_variable(self, reduce, dim, keep_attrs)


def _each_variable(
    weighted: Any, function: Callable[..., Any], dim: Dims, keep_attrs: bool | None
) -> Labelled:
    obj, weights = weighted.obj, weighted.weights
    if absent := [name for name in listed(dim, ()) if name not in obj.dims and name not in weights.dims]:
        raise ValueError(f"neither the data, {list(obj.dims)}, nor the weights have the dimensions {absent}")
    if isinstance(obj, xr.Dataset):
        return obj.map(function, keep_attrs, (weights, dim))
    only = "<the data>"
    return obj.to_dataset(name=only).map(function, keep_attrs, (weights, dim))[only].rename(obj.name)


def _skips(x: Array, skipna: bool | None) -> bool:
    return bool(x.dtype.kind == "f" and (skipna is None or skipna))


def _numbers(array: Any) -> Any:
    return xr.Variable(array.dims, numbers(plain(array.data), "weighted statistics"))


def _lined_up(array: Any, weights: Any, dim: Dims) -> tuple[Any, Any, list[Any], Any]:
    """Data and weights with the same axes, the dimensions to reduce, and the coordinates that remain."""
    join = "exact" if xr.get_options()["arithmetic_join"] == "exact" else "inner"
    array, weights = xr.align(array, weights, join=join, copy=False)
    sizes = dict(array.sizes) | dict(weights.sizes)
    dims = [name for name in sizes if name in listed(dim, sizes)]
    own, other = (one.coords.to_dataset().drop_dims(dims, errors="ignore").coords for one in (array, weights))
    return (
        _numbers(array).set_dims(sizes),
        _numbers(weights).set_dims(list(sizes)),
        dims,
        own.merge(other).coords,
    )


def _reduce(array: Any, weights: Any, dim: Dims, *, moment: Moment, skipna: bool | None) -> Any:
    x, w, dims, coords = _lined_up(array, weights, dim)
    result = moment(x.data, w.data, x.get_axis_num(dims), _skips(x, skipna))
    return xr.DataArray(result, coords, [name for name in x.dims if name not in dims])


def _quantile(array: Any, weights: Any, dim: Dims, *, q: Array, skipna: bool | None) -> Any:
    x, w, dims, coords = _lined_up(array, weights, array.dims if dim is None else dim)
    w = w.squeeze([name for name in w.dims if name not in weights.dims])
    if x.chunks is not None or w.chunks is not None:
        x = x.chunk({name: "auto" for name in x.dims if array.chunks is None or name not in array.dims})
        x = x.copy(data=_with_whole_groups(x.data, x.get_axis_num(dims)))
        w = w.chunk({name: x.chunksizes[name] for name in w.dims})
    result = xr.apply_ufunc(
        functools.partial(_quantiles_of_block, q=q, rank=len(dims), skips=_skips(x, skipna)),
        x,
        w.set_dims({name: x.sizes[name] for name in (*w.dims, *dims)}),
        input_core_dims=[dims, dims],
        output_core_dims=[["quantile"]],
        dask="parallelized",
        dask_gufunc_kwargs={"output_sizes": {"quantile": len(q)}, "meta": np.empty(0)},
    )
    return xr.DataArray(result.transpose("quantile", ...), coords).assign_coords(quantile=q).squeeze()


def _with_whole_groups(lazy: Array, axes: tuple[int, ...]) -> Array:
    """Rechunked as for axfold.quantile, which refuses a group that is too large."""
    from .._dask.blocks import Blocks

    blocks = Blocks("xarray's weighted quantile", {"x": (lazy, range(lazy.ndim))})
    blocks.join(axes, may_refuse=True)
    return blocks.arrays()[0]


def _quantiles_of_block(x: Array, w: Array, *, q: Array, rank: int, skips: bool) -> Array:
    """In sorted order the weights divide 0 to the effective size. A quantile averages a span of 1."""
    x, w = np.broadcast_arrays(x, w)
    shape = (*x.shape[: x.ndim - rank], math.prod(x.shape[x.ndim - rank :]))
    x, w = x.reshape(shape), w.reshape(shape)
    order = af.argsort(x)
    x, w = (np.take_along_axis(one, order, -1).astype(np.float64) for one in (x, w))
    missing = np.isnan(x)
    w = np.where(missing, 0.0, w)
    total = af.sum(w, -1, keepdims=True)
    size = af.divide(af.square(total), af.sum(w, -1, keepdims=True, map=["square"]))
    edges = af.apply(af.concat([np.zeros_like(total), af.cumsum(w, -1)], -1), [("div", total), ("mul", size)])
    result = np.empty((*shape[:-1], len(q)))
    for at, level in enumerate(q):
        start = af.apply(size, [("sub", 1.0), ("mul", float(level))])
        covered = af.apply(edges, [("sub", start), ("max", 0.0), ("min", 1.0)])
        shares = af.subtract(covered[..., 1:], covered[..., :-1])
        result[..., at] = af.mean(x, -1, weights=shares, where=shares != 0)
    return result if skips else np.where(missing.any(-1, keepdims=True), np.nan, result)
