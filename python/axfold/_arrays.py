"""The Array API's functions whose arguments or results have another form in C."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _axes, _convert, _core, _dlpack, _lazy
from ._tensor import Tensor


class UniqueAll(NamedTuple):
    values: Any
    indices: Any
    inverse_indices: Any
    counts: Any


class UniqueCounts(NamedTuple):
    values: Any
    counts: Any


class UniqueInverse(NamedTuple):
    values: Any
    inverse_indices: Any


def eye(
    n_rows: int, n_cols: int | None = None, *, k: int = 0, dtype: Any = None, device: str | None = None
) -> Tensor:
    """A matrix of zeros, with ones where column - row is k. It is square unless `n_cols` is given."""
    return _core._eye(n_rows, n_rows if n_cols is None else n_cols, k, dtype=dtype, device=device)


def linspace(
    start: complex,
    stop: complex,
    num: int,
    *,
    dtype: Any = None,
    device: str | None = None,
    endpoint: bool = True,
) -> Tensor:
    """`num` evenly spaced values from `start`. The last is `stop`, or without `endpoint` the next."""
    if not np.iscomplexobj(start) and not np.iscomplexobj(stop):
        return _core._linspace(start, stop, num, endpoint, dtype=dtype, device=device)
    first, last = complex(start), complex(stop)
    real = _core._linspace(first.real, last.real, num, endpoint, device=device)
    imag = _core._linspace(first.imag, last.imag, num, endpoint, device=device)
    line: Tensor = _core.make_complex(real, imag)
    return line if dtype is None else line.astype(dtype, copy=False)


def tensordot(x1: Any, x2: Any, axes: int | Sequence[int | Sequence[int]] = 2, **options: Any) -> Any:
    """Sums products over the last `axes` axes of x1 and the first of x2, or over a pair of lists of axes.

    It has matmul's `dtype`, `order` and `device`.
    """
    if isinstance(axes, np.ndarray):
        axes = axes.tolist()
    if not isinstance(axes, Sequence):
        if not 0 <= operator.index(axes) <= _core.max_rank:
            raise ValueError(f"axfold.tensordot: no array has {axes} axes")
        axes = (range(-axes, 0), range(axes))
    if len(axes) != 2:
        raise ValueError(f"axfold.tensordot: axes needs a count or a pair of lists, not {axes!r}")
    _lazy.refuse_dask("tensordot", x1, x2)
    return _core._tensordot(x1, x2, axes[0], axes[1], **options)


def nonzero(x: Any, *, device: str | None = None) -> tuple[Any, ...]:
    """The indices of the elements that are not zero, in row-major order: an int64 vector for each axis."""
    _lazy.refuse_dask("nonzero", x)
    return _axes.unstack(_core._nonzero(x, device=device))


def _unique(name: str, x: Any, device: str | None, indices: bool, inverse: bool, counts: bool) -> list[Any]:
    if isinstance(x, Tensor):
        return _core._unique_all(x.to(device) if device else x, indices, inverse, counts)
    _lazy.refuse_dask(name, x)
    shared = _convert.share(x)
    device = device or (_core.name_of(None) if _dlpack.is_on_host(shared) else shared.device)
    finish = _convert.adapt(x, False)[1] or np.asarray
    results = _core._unique_all(shared.to(device), indices, inverse, counts)
    return [finish(each.to(shared.device)) for each in results]


def unique_all(x: Any, *, device: str | None = None) -> UniqueAll:
    """`unique_values`, where each first occurs in the flattened x, the inverse indices and the counts."""
    return UniqueAll(*_unique("unique_all", x, device, indices=True, inverse=True, counts=True))


def unique_counts(x: Any, *, device: str | None = None) -> UniqueCounts:
    """`unique_values`, and how often each occurs."""
    return UniqueCounts(*_unique("unique_counts", x, device, indices=False, inverse=False, counts=True))


def unique_inverse(x: Any, *, device: str | None = None) -> UniqueInverse:
    """`unique_values`, and the number of each element's value, in x's shape."""
    return UniqueInverse(*_unique("unique_inverse", x, device, indices=False, inverse=True, counts=False))
