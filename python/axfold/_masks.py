"""Arrays with missing elements. What lies under a mask is never taken for a value.

A missing element may pass where the call leaves it out, or where it reads as NaN and stays one.
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._gate import Call, loaded

_TERM_ROLES = ("x", "weights", "operand")  # those that `where` applies to
_TESTS_FOR_NAN = ("isnan", "isfinite")
_EXACT_IN_FLOAT64 = 2**53


def _is_masked(array: Any) -> bool:
    return isinstance(array, np.ndarray) and hasattr(type(array), "mask")  # NumPy's, and Astropy's too


def _is_pandas(value: Any) -> bool:
    kinds = (loaded("pandas", name) for name in ("Series", "DataFrame", "Index"))
    return isinstance(value, (*kinds, loaded("pandas.api.extensions", "ExtensionArray")))


def refuse_masked_array(array: NDArray[Any]) -> None:
    if _is_masked(array):
        raise TypeError(
            "a masked array would lose its mask: pass x.filled(value), "
            "or to a reduction x.data with where=~np.ma.getmaskarray(x)"
        )


def with_mask(value: Any, call: Call | None) -> NDArray[Any]:
    """The elements of an object with `__array__`, as a masked array if some may be missing."""
    if not _is_pandas(value):
        array: NDArray[Any] = np.asanyarray(value)
        return array
    pandas = sys.modules["pandas"]
    dtypes = list(value.dtypes) if value.ndim == 2 else [value.dtype]
    stored = [getattr(dtype, "numpy_dtype", dtype) for dtype in dtypes]
    are_numbers = [isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in stored]
    if not dtypes or not all(are_numbers):
        array = np.asarray(value)
        if array.dtype == object and value.ndim == 2 and dtypes:
            place = are_numbers.index(False)
            raise TypeError(
                f"column {value.columns[place]!r} has dtype {dtypes[place]}, which is not one of numbers: "
                "pass x.astype(float) or x.select_dtypes(['number', 'bool'])"
            )
        return array
    common = np.result_type(*set(stored))
    is_nullable = any(getattr(dtype, "na_value", None) is pandas.NA for dtype in dtypes)
    if not is_nullable or not (missing := np.asarray(pandas.isna(value))).any():
        return np.asarray(value.to_numpy(common))
    if common.kind in "iu" and not (call and call.result == "float"):
        integers = value.to_numpy(common, na_value=0)
        if max(int(integers.max()), -int(integers.min())) > _EXACT_IN_FLOAT64:
            return np.ma.array(integers, mask=missing)
    floats = value.to_numpy(common if common.kind == "f" else np.float64, na_value=np.nan)
    return np.ma.array(floats, mask=missing)


def _loses_nan(call: Call) -> bool:
    """Whether a NaN would become a number that counts in the result."""
    may_be_nan = True
    for place, (step, gives_truth, forks) in enumerate(call.steps, 1):
        may_be_nan |= forks
        if gives_truth and may_be_nan:
            adds_nothing = (
                step in ("eq", "lt", "le", "gt", "ge")
                and place == len(call.steps)
                and call.function in ("sum", "count_nonzero", "any")
            )
            if not adds_nothing and step not in _TESTS_FOR_NAN:
                return True
            may_be_nan = False
    return (
        may_be_nan and call.result == "integer" and not call.skip_nan and call.function not in _TESTS_FOR_NAN
    )


def _used(array: Any, role: str, call: Call | None) -> Any:
    """Which of the missing elements the call would take for values."""
    used, elements = np.asarray(array.mask), np.asarray(array)
    if role not in ("where", "condition", "indices", "ids", "mask", "targets") and not (
        call and _loses_nan(call)
    ):
        used = used & (elements == elements)
    for other_role, chosen, _ in call.operands if call and used.any() else ():
        if (other_role == "where" and role in _TERM_ROLES) or (other_role, role) == ("condition", "x1"):
            used = used & np.asarray(chosen, bool)
        elif (other_role, role) == ("condition", "x2"):
            used = used & ~np.asarray(chosen, bool)
    return used


def unmasked(array: Any, source: Any, role: str, call: Call | None) -> NDArray[Any]:
    """The elements that `source` gave, unless the call would use one that is missing."""
    elements = np.asarray(array)
    if not _is_masked(array) or elements.dtype.names or not _used(array, role, call).any():
        return elements
    if _is_pandas(source):
        filled, present = "x.fillna(value)", "pandas.notna(x)"
    else:
        read = "x.compute()" if hasattr(type(source), "compute") else "np.asanyarray(x)"
        filled, present = f"{read}.filled(value)", f"~np.ma.getmaskarray({read})"
    way_out = f"pass {filled}"
    if call and call.takes_where and role in _TERM_ROLES:
        way_out += f", or leave them out with where={present}"
    kind, missing = type(source).__name__, np.count_nonzero(array.mask)
    raise TypeError(f"this {kind} would lose its mask, as {missing} of its elements are missing: {way_out}")
