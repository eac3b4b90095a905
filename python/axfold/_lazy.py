"""The gate's way to axfold._dask, which is imported only once a call has a Dask array."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from . import _errors, _labels
from ._gate import Call, loaded


def dask_array_of(value: Any) -> Any:
    """The Dask array that `value` is or wraps, or None."""
    if isinstance(value, (loaded("xarray", "DataArray"), loaded("xarray", "Variable"))):
        value = value.data if value.chunks is not None else None
    return value if isinstance(value, loaded("dask.array", "Array")) else None


def handler_of(call: Call) -> Callable[..., Any] | None:
    """The function that builds a graph for `call`, if it has a Dask array. A Partial computes its pieces."""
    if call.function.startswith("_") and call.function != "_slice":
        return None
    if all(ready or role == "out" or dask_array_of(value) is None for role, value, ready in call.operands):
        return None
    from . import _dask

    _labels.check(call, [each if hasattr(each, "ndim") else np.asarray(each) for _, each, _ in call.operands])
    return partial(_dask.run, call.function)


def refusal(function: str) -> TypeError:
    return TypeError(
        f"axfold.{function} has no lazy form: pass x.compute(), or call it on whole examples with map_blocks"
    )


def refuse_dask(function: str, *arrays: Any) -> None:
    """For a function that wraps a private one, whose calls `handler_of` lets pass."""
    if any(dask_array_of(each) is not None for each in arrays):
        raise refusal(function)


def warn_of_loading(function: str, reason: str) -> None:
    message = f"axfold.{function} loads a Dask array whole: {reason}. To say so yourself, pass x.compute()"
    warnings.warn(message, RuntimeWarning, stacklevel=_errors.level_of_caller())
