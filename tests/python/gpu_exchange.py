"""A script: GPU tensors that pass through DLPack's table of C functions keep the order of their library's stream.

The extension meets only one such library, so this needs a process of its own. The library is a stand-in on the
emulator, whose streams run as late as they may.
"""

import ctypes
import os
from ctypes import POINTER, c_int, c_int32, c_int64, c_size_t, c_uint8, c_uint32, c_void_p, py_object
from functools import partial
from types import SimpleNamespace

import axfold as af
import numpy as np
from axfold import _core

GPU, CUDA, TO_DEVICE, TO_HOST, LENGTH = "cuda_emu:0", 2, 1, 2, 4
cuda = ctypes.CDLL(f"{os.environ['AXFOLD_BUILD_DIR']}/lib/libaxfold_cuda_emulator.so")
python = ctypes.pythonapi


class Description(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("rank", c_int32),
        ("dtype", c_uint8 * 4),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_int64),
    ]


class Managed(ctypes.Structure):
    _fields_ = [("header", c_int64 * 4), ("tensor", Description)]


class Tensor:
    """Four float64s. Its library works in the default stream."""

    requires_grad = False
    shape, strides = (c_int64 * 1)(LENGTH), (c_int64 * 1)(1)

    def __init__(self, address=None):
        self.address, self.sources = c_void_p(address), []
        if not address:
            assert cuda.emulated_malloc(ctypes.byref(self.address), c_size_t(8 * LENGTH)) == 0

    def queue_fill(self, value):
        self.sources.append(np.full(LENGTH, float(value)))
        self.copy(self.address, c_void_p(self.sources[-1].ctypes.data), TO_DEVICE)

    def read(self):
        values = np.zeros(LENGTH)
        self.copy(c_void_p(values.ctypes.data), self.address, TO_HOST)
        assert cuda.emulated_stream_synchronize(None) == 0
        return set(values.tolist())

    def copy(self, to, source, direction):
        assert cuda.emulated_memcpy_async(to, source, c_size_t(8 * LENGTH), direction, None) == 0


@ctypes.PYFUNCTYPE(c_int, py_object, POINTER(Description))
def describe(tensor, seen):
    seen[0] = Description(tensor.address, (CUDA, 0), 1, (2, 64, 1, 0), tensor.shape, tensor.strides, 0)
    return 0


@ctypes.PYFUNCTYPE(c_int, POINTER(Managed), POINTER(py_object))
def take(managed, result):
    result[0] = made = Tensor(managed[0].tensor.data)
    python.Py_IncRef(py_object(made))
    return 0


class Table(ctypes.Structure):
    _fields_ = [
        ("version", c_uint32 * 2),
        ("unused", c_void_p * 3),
        ("take", type(take)),
        ("describe", type(describe)),
    ]


af.synchronize(GPU)
table, name = Table((1, 2), take=take, describe=describe), b"dlpack_exchange_api"
place = GPU, 0, partial(_core.signal_stream, GPU, 0)
python.PyCapsule_New.restype = py_object
_core.meet_pytorch(
    python.PyCapsule_New(ctypes.byref(table), name, None),
    *(Tensor, Tensor, (), (), SimpleNamespace(_current_level=-1), bool, len),
    *(lambda tensor: tensor, lambda tensor: tensor.address.value, lambda _: 8 * LENGTH),
    lambda *_: place,
)

x, out = Tensor(), Tensor()
for value in (1, 2, 3):  # later calls find the wraps of the first
    x.queue_fill(value)
    result = af.add(x, x)
    af.multiply(x, 10, out=out)
    beside_a_tensor = af.add(x, af.ones(LENGTH, device=GPU))
    x.queue_fill(-1)
    assert (out.read(), result.read()) == ({10 * value}, {2 * value})
    assert set(beside_a_tensor.tolist()) == {value + 1}

    x.queue_fill(value)
    af.multiply(x, 7, out=out)
    x.queue_fill(-1)
    assert out.read() == {7 * value}

    # The switch's kernels may call the library while they still hold what it lent.
    x.queue_fill(value)
    lent = _core.lend_from_pytorch(x)
    _core.add(lent, 5, out=lent)
    assert x.read() == {value + 5}
    doubled = af.multiply(lent, 2)
    del lent
    x.queue_fill(-1)
    assert (x.read(), set(doubled.tolist())) == ({-1}, {2 * value + 10})
print("in order")
