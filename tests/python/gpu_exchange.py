"""A script: GPU tensors that pass through DLPack's table of C functions keep the order of their stream.

The extension meets only one such library, so this needs a process of its own. The library is a stand-in on
the emulator, whose streams run as late as they may.
"""

import ctypes
import os
import sys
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


class Counts(ctypes.Structure):
    _fields_ = [("launches", c_int64), ("waits", c_int64), ("others", c_int64 * 32)]


class Managed(ctypes.Structure):
    _fields_ = [("header", c_int64 * 4), ("tensor", Description)]


class Tensor:
    """Four float64s. Its library works in STREAM."""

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
        assert cuda.emulated_stream_synchronize(STREAM) == 0
        return set(values.tolist())

    def copy(self, to, source, direction):
        assert cuda.emulated_memcpy_async(to, source, c_size_t(8 * LENGTH), direction, STREAM) == 0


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
STREAM = c_void_p()
assert cuda.emulated_stream_create(ctypes.byref(STREAM), 1) == 0
cuda.emulator_count.restype = Counts
table, name = Table((1, 2), take=take, describe=describe), b"dlpack_exchange_api"
place = GPU, STREAM.value, partial(_core.signal_stream, GPU, STREAM.value)
python.PyCapsule_New.restype = py_object
_core.meet_pytorch(
    python.PyCapsule_New(ctypes.byref(table), name, None),
    *(Tensor, Tensor, (), (), SimpleNamespace(_current_level=-1), bool, len),
    *(lambda tensor: tensor, lambda tensor: tensor.address.value, lambda _: 8 * LENGTH),
    lambda *_: place,
)

x, out = Tensor(), Tensor()
ones, traced = af.ones(LENGTH, device=GPU), af.tensor(np.ones(LENGTH), GPU, requires_grad=True)
af.sum(np.ones(1))  # NumPy's first array would send its call to the gate
DOUBLE = bytes([0, 1 + [name for name, *_ in _core._steps].index("add"), 0, 127])


def into_out():
    af.add(x, x, out=out)
    return out


def by_formula():
    assert _core.run_formula(DOUBLE, (x,), out)
    return out


def values_of(result):
    return result.read() if isinstance(result, Tensor) else set(result.tolist())


# Each doubles x. It must see the write before it and not the one after, and the host must not wait.
calls = [
    lambda: af.add(x, x),
    into_out,
    by_formula,
    lambda: af.multiply(x, ones + 1),
    lambda: af.multiply(x, traced + 1),
    lambda: _core.lend_from_pytorch(x) * 2,
]
references = sys.getrefcount(x)
for value, call in enumerate(calls * 2, 1):
    x.queue_fill(value)
    waits = cuda.emulator_count().waits
    result = call()
    assert cuda.emulator_count().waits == waits, value
    x.queue_fill(-1)
    # Whichever stream is waited for first runs first.
    if value > len(calls):
        af.synchronize(GPU)
    assert (x.read(), values_of(result)) == ({-1}, {2 * value}), value
del result

# The switch's kernels may call the library while they still hold what it lent.
lent = _core.lend_from_pytorch(x)
_core.add(lent, 5, out=lent)
assert x.read() == {4}
del lent
assert sys.getrefcount(x) == references

# Operands on two devices are left to Python, and the plan for one device is not that for another.
assert not _core.run_formula(DOUBLE, (x,), af.ones(LENGTH, device="cpu"))
signature = _core.signature_of_operands((x,))
place = "cuda_emu:1", *place[1:]
assert _core.signature_of_operands((x,)) not in (signature, None)
print("in order")
