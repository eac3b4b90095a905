"""top_k, which gives two arrays where each row of the library's table gives one."""

from typing import Any, NamedTuple

from . import _core, _lazy


class TopK(NamedTuple):
    values: Any
    indices: Any


def top_k(
    x: Any,
    k: int,
    axis: int = -1,
    *,
    largest: bool = True,
    skip_nan: bool = False,
    device: str | None = None,
) -> TopK:
    """The k largest or smallest elements along one axis, in order, and their indices.

    Of equal elements the first comes first. NaN is above every number, or with `skip_nan` picked last.
    """
    indices = _core.top_k_indices(x, k, axis, largest=largest, skip_nan=skip_nan, device=device)
    if _lazy.dask_array_of(x) is not None:  # a gather would need the whole axis in one chunk
        return TopK(
            _core.top_k_values(x, k, axis, largest=largest, skip_nan=skip_nan, device=device), indices
        )
    return TopK(_core.gather(x, indices, axis, device=device), indices)
