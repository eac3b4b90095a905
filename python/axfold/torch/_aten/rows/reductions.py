"""Sums, products, moments, norms and extremes. PyTorch's depend on vector width, threads and strides."""

import warnings
from collections.abc import Callable
from typing import Any

import torch

from .... import _core
from ..arrays import WORKING, lend, result
from ..casting import cast
from ..kernels.sending import gathered
from ..promotion import is_inexact
from ..table import EXACT, Unsupported, computed, exact
from .complex_numbers import magnitude, mul

exact("Truths and counts are the same in any order.", "all any count_nonzero hash_tensor")

_INFINITY = float("inf")


def axes_of(x: Any, dim: Any) -> list[int]:
    """In ascending order. None and an empty list stand for all, and a tensor of rank 0 has none."""
    dims = [dim] if isinstance(dim, int) else dim
    if not dims:
        return list(range(x.ndim))
    rank = x.ndim or 1
    axes = sorted({each % rank for each in dims if -rank <= each < rank})
    if len(axes) != len(dims):
        raise Unsupported(f"dim {dim} does not name distinct axes of shape {list(x.shape)}")
    return axes if x.ndim else []


def reduce(
    function: Callable[..., Any], x: Any, axes: list[int], keepdim: bool, dtype: Any, out: Any, **options: Any
) -> Any:
    """One of axfold's reductions, into a row-major result of `dtype`."""
    shape = list(x.shape)
    for axis in reversed(axes):
        shape[axis : axis + 1] = [1] if keepdim else []
    out = result(shape, x, dtype, out)
    function(lend(x), axes, keepdim, out=lend(out), **options)
    return out


def parts(x: Any) -> Any:
    """A complex tensor with its real and imaginary parts on a last axis. Any other is left as it is."""
    return torch.view_as_real(x.resolve_conj()) if x.is_complex() else x


def terms(x: Any, dtype: Any, out: Any) -> tuple[Any, Any]:
    """x as a sum or product reads it, and the result's dtype. axfold widens 16-bit floats as it goes."""
    if out is not None and dtype not in (None, out.dtype):
        raise Unsupported(f"dtype {dtype} is not that of out, {out.dtype}")
    dtype = dtype or (x.dtype if out is None else out.dtype)
    if x.dtype is dtype or WORKING.get(x.dtype) is dtype or not (is_inexact(x.dtype) or is_inexact(dtype)):
        return x, dtype
    return cast(x, dtype), dtype


def _linear(
    function: Callable[..., Any], x: Any, dim: Any, keepdim: bool, dtype: Any, out: Any, **options: Any
) -> Any:
    axes = axes_of(x, dim)
    if dtype.is_complex:
        return torch.view_as_complex(reduce(function, parts(x), axes, keepdim, dtype.to_real(), None))
    return reduce(function, x, axes, keepdim, dtype, out, **options)


@computed("sum sum.dim_IntList")
def sum_(x: Any, dim: Any = None, keepdim: bool = False, *, dtype: Any = None, out: Any = None) -> Any:
    given, (x, dtype) = x, terms(x, dtype, out)
    if is_inexact(dtype):
        return _linear(_core.sum, x, dim, keepdim, dtype, out)
    return EXACT if x is given else x.sum(dim, keepdim, dtype=dtype)


@computed("nansum")
def nansum(x: Any, dim: Any = None, keepdim: bool = False, *, dtype: Any = None, out: Any = None) -> Any:
    if x.is_complex() or (dtype or x.dtype) not in WORKING:
        x = x.masked_fill(x.isnan(), 0) if is_inexact(x.dtype) else x
        return sum_(x, dim, keepdim, dtype=dtype, out=out)
    x, dtype = terms(x, dtype, out)
    return _linear(_core.sum, x, dim, keepdim, dtype, out, skip_nan=True)


@computed("mean mean.dim")
def mean(x: Any, dim: Any = None, keepdim: bool = False, *, dtype: Any = None, out: Any = None) -> Any:
    if not is_inexact(dtype or x.dtype):
        raise Unsupported(f"it takes floats, not {dtype or x.dtype}")
    x, dtype = terms(x, dtype, out)
    return _linear(_core.mean, x, dim, keepdim, dtype, out)


def _complex_product(x: Any, dim: int | None, keepdim: bool) -> Any:
    """The tree, a level at a time."""
    level = x.reshape(-1) if dim is None else torch.atleast_1d(x).movedim(dim, -1)
    found = level.new_ones(level.shape[:-1])
    while (length := level.shape[-1]) > 1:
        pairs = mul(level[..., : length - 1 : 2], level[..., 1::2])
        level = torch.cat([pairs, level[..., length - length % 2 :]], -1)
    if length:
        found.copy_(level[..., 0])
    return found.unsqueeze_(dim) if keepdim and x.ndim else found


@computed("prod prod.dim_int")
def prod(x: Any, dim: Any = None, keepdim: bool = False, *, dtype: Any = None, out: Any = None) -> Any:
    given, (x, dtype) = x, terms(x, dtype, out)
    if dtype.is_complex:
        return _complex_product(x, dim, keepdim)
    if is_inexact(dtype):
        return reduce(_core.prod, x, axes_of(x, dim), keepdim, dtype, out)
    if x is given:
        return EXACT
    return x.prod(dtype=dtype) if dim is None else x.prod(dim, keepdim, dtype=dtype)


@computed("trace")
def trace(x: Any) -> Any:
    if x.ndim != 2:
        raise Unsupported(f"it takes a matrix, not shape {list(x.shape)}")
    return sum_(x.diagonal())


@computed("logsumexp")
def logsumexp(x: Any, dim: Any, keepdim: bool = False, *, out: Any = None) -> Any:
    x = x if is_inexact(x.dtype) else cast(x, torch.get_default_dtype())
    return reduce(_core.logsumexp, x, axes_of(x, dim), keepdim, x.dtype, out)


def _spread(x: Any, dim: Any, correction: Any, keepdim: bool, is_root: bool) -> Any:
    if not is_inexact(x.dtype):
        raise Unsupported(f"it takes floats, not {x.dtype}")
    axes, dtype = axes_of(x, dim), x.dtype.to_real()
    correction = 1 if correction is None else correction
    is_defined = torch.Size([x.shape[axis] for axis in axes]).numel() > correction
    if is_defined and not x.is_complex():
        return reduce(
            _core.std if is_root else _core.var, x, axes, keepdim, dtype, None, correction=correction
        )
    found = reduce(_core.var, parts(x), axes, keepdim, dtype, None, correction=correction * is_defined)
    if x.is_complex():
        found = sum_(found, -1)
    if not is_defined:
        warnings.warn(f"{'std' if is_root else 'var'}(): degrees of freedom is <= 0.", stacklevel=2)
        _core.divide(lend(found), 0.0, out=lend(found))
    if is_root:
        _core.sqrt(lend(found), out=lend(found))
    return found


def _add_spread(name: str, is_root: bool) -> None:
    @computed(f"{name}.correction")
    def alone(x: Any, dim: Any = None, *, correction: Any = None, keepdim: bool = False) -> Any:
        return _spread(x, dim, correction, keepdim, is_root)

    @computed(f"{name}_mean.correction")
    def with_mean(x: Any, dim: Any = None, *, correction: Any = None, keepdim: bool = False) -> Any:
        return _spread(x, dim, correction, keepdim, is_root), mean(x, dim, keepdim)


_add_spread("var", is_root=False)
_add_spread("std", is_root=True)


def _magnitudes(x: Any, dtype: Any) -> tuple[Any, Any]:
    """What a norm reads, and the dtype of its result."""
    dtype = dtype or x.dtype
    if not is_inexact(x.dtype) or dtype.is_complex != x.is_complex():
        raise Unsupported(f"it cannot measure {x.dtype} in {dtype}")
    if dtype is not x.dtype and torch.promote_types(x.dtype, dtype) is not dtype:
        raise Unsupported(f"{dtype} is narrower than {x.dtype}")
    if x.is_complex():
        return magnitude(cast(x, dtype)), dtype.to_real()  # the gradient looks for the bits of abs
    return x, dtype


@computed("linalg_vector_norm")
def vector_norm(
    x: Any, ord: Any = 2, dim: Any = None, keepdim: bool = False, *, dtype: Any = None, out: Any = None
) -> Any:
    x, dtype = _magnitudes(x, dtype)
    axes = axes_of(x, dim)
    if ord < 0 or ord == _INFINITY:
        _need_elements(x, axes)
    if out is not None and out.dtype is not dtype:
        raise Unsupported(f"out must be {dtype}, not {out.dtype}")
    return reduce(_core.vector_norm, x, axes, keepdim, dtype, out, ord=ord)


@computed("norm.Scalar norm.ScalarOpt_dim norm.ScalarOpt_dtype norm.ScalarOpt_dim_dtype")
def norm(x: Any, p: Any = 2, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Any:
    x, dtype = _magnitudes(cast(x, dtype or x.dtype), None)
    return reduce(_core.vector_norm, x, axes_of(x, dim), keepdim, dtype, None, ord=2 if p is None else p)


@computed("linalg__powsum")
def powsum(x: Any, ord: Any = 2, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Any:
    x, dtype = _magnitudes(x, dtype)
    return reduce(_core.sum, x, axes_of(x, dim), keepdim, dtype, None, map=["abs", ("pow", float(ord))])


def _need_elements(x: Any, axes: list[int]) -> None:
    if not x.numel() and any(not x.shape[axis] for axis in axes):
        raise Unsupported(f"it has no answer for an empty axis of shape {list(x.shape)}")


def _add_extreme(name: str, extreme: Callable[..., Any], search: Callable[..., Any]) -> Callable[..., Any]:
    """Of floats, PyTorch's choice between -0 and +0, and among NaNs, follows its order of work."""

    @computed(f"{name} a{name}")
    def value(x: Any, dim: Any = None, keepdim: bool = False, *, out: Any = None) -> Any:
        if not is_inexact(x.dtype):
            return EXACT
        _need_elements(x, axes := axes_of(x, dim))
        if out is not None and out.dtype is not x.dtype:
            raise Unsupported(f"out must be {x.dtype}, not {out.dtype}")
        return reduce(extreme, x, axes, keepdim, x.dtype, out)

    @computed(f"arg{name}")
    def index(x: Any, dim: Any = None, keepdim: bool = False) -> Any:
        if x.dtype is torch.bool:
            raise Unsupported("it does not take bools")
        _need_elements(x, axes := axes_of(x, dim))
        return reduce(search, x, axes, keepdim, torch.int64, None)

    @computed(f"{name}.dim")
    def both(x: Any, dim: int, keepdim: bool = False) -> Any:
        _need_elements(x, axes := axes_of(x, dim))
        indices = reduce(search, x, axes, True, torch.int64, None)
        values = gathered(x, dim, indices)
        return (values, indices) if keepdim else (values.squeeze_(dim), indices.squeeze_(dim))

    return value


amin = _add_extreme("min", _core.min, _core.argmin)
amax = _add_extreme("max", _core.max, _core.argmax)


@computed("aminmax _aminmax _aminmax.dim")
def aminmax(x: Any, dim: Any = None, keepdim: bool = False) -> Any:
    return (amin(x, dim, keepdim), amax(x, dim, keepdim)) if is_inexact(x.dtype) else EXACT
