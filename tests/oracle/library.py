"""Just enough of the C API, through ctypes, to run an operation on NumPy views where they lie."""

import ctypes
import os
from ctypes import POINTER, c_char_p, c_double, c_int32, c_int64, c_size_t, c_uint32, c_void_p

import numpy as np

DTYPES = {"float16": 10, "float32": 12, "float64": 13}
ORDERS = {"tree": 0, "exact": 1, "fused": 3}


class Ints(ctypes.Structure):
    _fields_ = (("items", POINTER(c_int64)), ("count", c_int64))

    @classmethod
    def of(cls, items):
        return cls() if items is None else cls((c_int64 * (len(items) + 1))(*items), len(items))


class Wrapping(ctypes.Structure):
    _fields_ = (("size", c_uint32), ("read_only", c_int32), ("strides", Ints), ("release", c_void_p * 2))


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32),
        ("dtype", c_int32),
        ("axes", Ints),
        ("out_where_weights_map", c_void_p * 5),
        ("correction", c_double),
        *((name, c_int32) for name in ("order", "ties", "keepdims", "accumulate", "skip_nan", "last_index")),
        ("exclusive", c_int32),
        ("reverse", c_int32),
    )


class Listing(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32),
        ("status", c_int32),
        *((name, c_char_p) for name in ("plugin", "path", "device", "description")),
    )


_library = ctypes.CDLL(os.path.join(os.environ["AXFOLD_BUILD_DIR"], "lib", "libaxfold.so"))


def _call(name, returns, *arguments):
    function = getattr(_library, f"axf_{name}")
    function.restype = returns
    result = function(*arguments)
    return c_void_p(result) if returns is c_void_p else result


_host = _call("device_open", c_void_p, b"cpu_ref")


def description_of(plugin):
    """What `axfold devices` says of a plugin: its device, or why it has none."""
    found = {}

    @ctypes.CFUNCTYPE(None, POINTER(Listing), c_void_p)
    def visit(listing, _):
        found[listing[0].plugin.decode()] = listing[0].description.decode()

    _call("list_devices", c_int32, visit, None)
    return found[plugin]


def _wrap(x):
    wrapping = Wrapping(ctypes.sizeof(Wrapping), 1, Ints.of([stride // x.itemsize for stride in x.strides]))
    layout = DTYPES[x.dtype.name], Ints.of(x.shape), c_void_p(x.ctypes.data)
    # The move copies nothing unless the default device has memory of its own.
    return _call("to_device", c_void_p, _call("wrap", c_void_p, _host, *layout, ctypes.byref(wrapping)), None)


def run(operation, *arrays, axes=None, dtype=None, order="tree", **flags):
    """Calls axf_<operation> on the default device. The result has `dtype`, or else that of the arrays."""
    options = Options(
        ctypes.sizeof(Options), DTYPES.get(dtype, 0), Ints.of(axes), order=ORDERS[order], **flags
    )
    scope = _call("scope_begin", c_void_p)
    try:
        tensor = _call(operation, c_void_p, *map(_wrap, arrays), ctypes.byref(options))
        shape = _call("shape_of", Ints, tensor)
        result = np.empty(shape.items[: shape.count] if shape.count else (), dtype or arrays[0].dtype)
        number = DTYPES[result.dtype.name]
        if _call("to_data", c_int32, tensor, number, c_void_p(result.ctypes.data), c_size_t(result.nbytes)):
            raise RuntimeError(_call("last_error", c_char_p).decode())
        assert _call("dtype_of", c_int32, tensor) == number
        return result
    finally:
        _call("scope_end", None, scope)
