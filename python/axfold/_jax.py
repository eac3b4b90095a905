"""JAX's arrays at the gate."""

import sys
from functools import partial
from typing import Any

import numpy as np

from . import _core, _dlpack
from ._gate import Reading, loaded


def share(value: Any, may_copy: bool = True, may_move: bool = False) -> Any:
    if isinstance(value, loaded("jax.core", "Tracer")):
        raise TypeError("JAX cannot trace axfold: call it outside jit, grad and vmap")
    if not hasattr(value, "__dlpack_device__"):
        raise TypeError(f"axfold has no dtype {value.dtype}: pass jax.random.key_data(x)")
    if value.is_deleted():
        raise ValueError("this JAX array was deleted or donated, and has no memory")
    if len(value.devices()) == 1:
        return _dlpack.read_only(_dlpack.take(value, may_copy, may_move))
    if not may_copy:
        raise _dlpack.CopyForbiddenError("a JAX array on several devices cannot be used with no copy")
    _core.own_dtype(value.dtype.name)
    return _dlpack.read_only(_core.wrap(np.asarray(value)))


def read(value: Any, writing: bool) -> Reading:
    tensor = share(value)
    return tensor, None if writing else partial(_result, value.devices())


def _result(devices: set[Any], tensor: Any) -> Any:
    jax = sys.modules["jax"]
    name = tensor._dtype_name
    if name.endswith(("64", "128")) and jax.dtypes.canonicalize_dtype(name) != name:
        return tensor.numpy()[()]  # JAX would cut it to 32 bits in silence
    if len(devices) > 1:
        return jax.numpy.array(tensor.numpy())  # on no one device, so that it may meet its input again
    # Only a view of the input is read-only, and JAX takes few of the strides that one can have.
    result = jax.numpy.from_dlpack(_core.copy(tensor) if tensor.read_only else tensor)
    # DLPack has one number for all of JAX's CPU devices.
    return result if result.devices() == devices else jax.device_put(result, *devices)
