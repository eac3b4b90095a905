"""The gate for other libraries' arrays: each is read with all that it means, or refused with the way out.

The extension sends here every call that has more than Tensors, plain NumPy arrays and numbers. `admit` sees
the whole call, and `_read` one argument. No library is imported: one that is not loaded has made no array.
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core, _dlpack, _jax, _labels, _lazy, _masks, _overflow, _pytorch
from ._gate import Call, Operand, Reading, loaded
from ._pytorch import caller as caller  # the extension calls the gate through it

_NUMBERS = (int, float, complex, np.generic)
# An empty list has no dtype of its own.
_DTYPES_OF_NOTHING = {
    **dict.fromkeys(("indices", "ids", "targets"), "int64"),
    **dict.fromkeys(("where", "condition", "mask"), "bool"),
}


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name != "bfloat16":
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise TypeError("NumPy holds bfloat16 only with the ml_dtypes package: install it") from None
    dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return dtype


def dtype_name(dtype: Any) -> str:
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    if isinstance(dtype, str) and dtype == "bfloat16":
        return dtype
    return str(np.dtype(dtype).name)


def device_name(device: Any) -> str:
    if not isinstance(device, loaded("torch", "device")):
        raise TypeError(f"device must be a name from axfold.devices(), not {device!r}")
    if device.type == "cuda" and device.index is None:
        return f"cuda:{sys.modules['torch'].cuda.current_device()}"
    return "cpu" if device.type == "cpu" else str(device)


def constant(number: Any) -> Any:
    """`number`, or None if what is computed from it should be recorded."""
    is_recorded = getattr(number, "requires_grad", False) is True
    if is_recorded and isinstance(number, loaded("torch", "Tensor")):
        is_recorded = sys.modules["torch"].is_grad_enabled()
    return None if is_recorded else number


def admit(operands: list[Operand], details: tuple[Any, ...]) -> list[Reading] | Callable[..., Any]:
    """What stands for each operand, or a function that takes the call over. `details` ends a Call."""
    call = Call(operands, *details)
    if "dask.array" in sys.modules and (instead := _lazy.handler_of(call)):
        return instead
    readings = [(value, None) if ready else _read(value, role, call) for role, value, ready in operands]
    if len(operands) > 1:
        _labels.check(call, [array for array, _ in readings])
    return readings


def adapt(value: Any, writing: bool) -> Reading:
    """For code that passes `value` on to a function, and needs the way back to its library beforehand.

    What comes back as NumPy's stays as it is, so that the function still sees its mask and its names.
    """
    if not hasattr(value, "__dlpack__"):
        return value, None
    reading: Reading = caller()(_read, value, "out" if writing else "x")
    return reading


def share(value: Any, may_copy: bool = True, may_move: bool = False) -> Any:
    """A Tensor that outlives the call. With `may_move`, memory that no device can use is asked for a copy."""
    return caller()(_share, value, may_copy, may_move)


def _share(value: Any, may_copy: bool, may_move: bool) -> Any:
    if _core.is_plain(value):
        return _core.wrap(value)
    if isinstance(value, loaded("torch", "Tensor")):
        return _pytorch.share(value, may_copy, may_move)
    if isinstance(value, loaded("jax", "Array")):
        return _jax.share(value, may_copy, may_move)
    if _is_producer(value):
        _refuse_gradient(value)
        return _dlpack.take(value, may_copy, may_move)
    array, _ = _read(value, "x")
    if not may_copy and array.size and not np.may_share_memory(array, value):
        raise _dlpack.CopyForbiddenError("a misaligned or big-endian array cannot be used with no copy")
    return _core.wrap(array)


def _read(value: Any, role: str, call: Call | None = None) -> Reading:
    writing = role == "out"
    if isinstance(value, np.ndarray):
        _masks.refuse_masked_array(value)
        return _read_numpy(np.asarray(value), writing)
    if type(value) in (list, tuple) and not writing:
        return _read_items(value, role, call)
    if isinstance(value, loaded("torch", "Tensor")):
        return _pytorch.read(value, writing)
    if isinstance(value, loaded("jax", "Array")):
        return _jax.read(value, writing)
    if _is_producer(value):
        return _read_producer(value, writing)
    if (buffer := _buffer_of(value)) is not None:
        return _read_numpy(buffer, writing)
    if writing:
        raise TypeError(f"out must be an array or a buffer, not {type(value).__name__}")
    if hasattr(value, "__array__"):
        return _read_numpy(_masks.unmasked(_computed(value, call), value, role, call), False)
    return _read_items(value, role, call)


def _read_items(value: Any, role: str, call: Call | None) -> Reading:
    if hasattr(type(value), "todense"):
        raise TypeError(f"a {type(value).__name__} is sparse, and has no strided memory: pass x.todense()")
    # `where` lines up with the whole, so it says nothing about one item.
    array = np.asarray(_items_read(value, role, call and call._replace(operands=[], takes_where=False)))
    if array.dtype == object and array.ndim == 0:
        raise TypeError(f"axfold cannot read {value!r:.80} as an array of numbers")
    return _read_numpy(
        array if array.size else array.astype(_DTYPES_OF_NOTHING.get(role, array.dtype)), False
    )


def _is_producer(value: Any) -> bool:
    _pytorch.refuse_proxy(value)  # it has every attribute
    return hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)


def _buffer_of(value: Any) -> NDArray[Any] | None:
    if isinstance(value, np.generic):
        return None
    try:
        buffer = memoryview(value)
    except TypeError:
        return None
    return np.asarray(buffer)


def _computed(value: Any, call: Call | None) -> NDArray[Any]:
    """The elements of an object with `__array__`, as a masked array if it has a mask.

    Dask and xarray would drop one in that method.
    """
    _refuse_gradient(value)
    if isinstance(value, loaded("xarray", "Dataset")):
        raise TypeError(
            f"a Dataset is not an array: pass one of its variables, {list(value.data_vars)}, "
            "or import axfold.xarray and use its .axf"
        )
    if isinstance(value, (loaded("xarray", "DataArray"), loaded("xarray", "Variable"))):
        value = value.data
    if hasattr(type(value), "__dask_graph__"):
        if call and not call.function.startswith("_"):
            _lazy.warn_of_loading(call.function, "only a Dask array that is an argument by itself stays lazy")
        value = value.compute()
    return _masks.with_mask(value, call)


def _items_read(value: Any, role: str = "x", call: Call | None = None, depth: int = 0) -> Any:
    """Nested sequences, with each array in them through the gate: NumPy would take its bare elements."""
    if not isinstance(value, Sequence) or isinstance(value, str | range | memoryview):
        return value
    if all(issubclass(kind, _NUMBERS) for kind in set(map(type, value))):
        return value
    if depth == _core.max_rank:
        raise ValueError(f"these lists have more than {_core.max_rank} dimensions")
    items = [_item_read(item, role, call, depth + 1) for item in value]
    if depth == 0:
        _labels.axes_of(value)  # refuses items whose axes differ
    return items


def _item_read(item: Any, role: str, call: Call | None, depth: int) -> Any:
    if isinstance(item, _core.Handle):
        return np.asarray(item)
    if isinstance(item, _NUMBERS) or not (hasattr(item, "__array__") or hasattr(item, "__dlpack__")):
        return _items_read(item, role, call, depth)
    array, _ = _read(item, role, call)
    return array if isinstance(array, np.ndarray) else array.numpy()


def read_numbers(numbers: Any, name: str) -> NDArray[Any]:
    """Python's numbers straight to a dtype, so that an integer is exact or refused."""
    if "complex" in name or isinstance(numbers, complex):
        return np.asarray(caller()(_items_read, numbers), np.complex128)
    if "float" not in name:
        return np.asarray(caller()(_items_read, numbers), np.float64 if isinstance(numbers, float) else name)
    array = np.asarray(caller()(_items_read, numbers), np.float64)
    if array.size and not -_overflow.LOWEST_LIMIT < array.min() <= array.max() < _overflow.LOWEST_LIMIT:
        finite = array[np.isfinite(array)]
        _overflow.check([finite.min(initial=0), finite.max(initial=0)], [name])
    return array


def _read_numpy(array: NDArray[Any], writing: bool) -> Reading:
    if _core.is_plain(array):
        return array, None
    dtype = _core.own_dtype(array.dtype.name if array.dtype.kind in "biufc" else str(array.dtype))
    if array.dtype.isnative and _core.is_plain(view := array.view(dtype)):
        return view, None
    if not writing:
        return array.astype(dtype), None
    # The library refuses the array's first bytes as an `out` wherever it would refuse the array.
    first_bytes = array[..., None].view(np.uint8)[..., 0]
    _core.copy(first_bytes, out=first_bytes)
    return array.astype(dtype), partial(np.copyto, array)


def _refuse_gradient(value: Any) -> None:
    if hasattr(type(value), "requires_grad") and value.requires_grad is True:
        if isinstance(value, _core.Handle):
            return  # its __dlpack__ refuses
        raise TypeError(f"this {type(value).__name__} would lose its gradient: pass x.detach()")


def _read_producer(value: Any, writing: bool) -> Reading:
    _refuse_gradient(value)
    if writing:
        return _dlpack.take_for_writing(value)
    tensor = _dlpack.take(value)
    if hasattr(value, "__array_namespace__"):
        library = value.__array_namespace__()
    else:
        library = sys.modules.get(type(value).__module__.partition(".")[0])
    from_dlpack = getattr(library, "from_dlpack", None)
    return tensor, from_dlpack or (None if _dlpack.is_on_host(tensor) else lambda result: result)
