"""The Array API's names for scans, which can also give the value before the first element."""

from collections.abc import Callable
from typing import Any

from . import _core


def cumulative_sum(
    x: Any, /, axis: int | None = None, *, include_initial: bool = False, **options: Any
) -> Any:
    """`cumsum`, with its options. `include_initial` puts a 0 where the scan starts."""
    if include_initial:
        return _with_initial(_core.cumsum, _core.sum, x, axis, **options)
    return _core.cumsum(x, axis, **options)


def cumulative_prod(
    x: Any, /, axis: int | None = None, *, include_initial: bool = False, **options: Any
) -> Any:
    """`cumprod`, with its options. `include_initial` puts a 1 where the scan starts."""
    if include_initial:
        return _with_initial(_core.cumprod, _core.prod, x, axis, **options)
    return _core.cumprod(x, axis, **options)


def _with_initial(
    scan: Callable[..., Any],
    reduce: Callable[..., Any],
    x: Any,
    axis: int | None,
    *,
    out: Any = None,
    **options: Any,
) -> Any:
    """Made of operations that have gradients and keep the caller's kind of array."""
    scanned = scan(x, axis, **options)
    if not scanned.shape:
        scanned = _core.reshape(scanned, 1)
    axis = (axis or 0) % len(scanned.shape)
    initial = reduce(_core._slice(scanned, axis, 0, 0, 1), axis, keepdims=True, dtype=scanned.dtype)
    return _core.concat([scanned, initial] if options.get("reverse") else [initial, scanned], axis, out=out)
