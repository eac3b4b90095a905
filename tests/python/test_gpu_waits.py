"""Calls on another library's GPU arrays, on the emulator. Its streams run as late as they may."""

import ctypes
import os
from pathlib import Path

import axfold as af
import numpy as np
import pytest

TO_DEVICE, TO_HOST = 1, 2


class Counts(ctypes.Structure):
    _fields_ = [("launches", ctypes.c_int64), ("waits", ctypes.c_int64), ("others", ctypes.c_int64 * 32)]


@pytest.fixture
def cuda(gpu):
    af.synchronize(gpu)
    (path,) = Path(os.environ["AXFOLD_BUILD_DIR"]).glob("lib/libaxfold_cuda_emulator.so")
    library = ctypes.CDLL(str(path))
    library.emulator_count.restype = Counts
    library.emulated_set_device(0)
    return library


class Array:
    """Of a library that works in one stream, and whose memory is axfold's only for the test's ease."""

    def __init__(self, cuda, gpu, values):
        self.cuda, self.memory = cuda, af.tensor(values, gpu)
        capsule = self.memory.__dlpack__(stream=-1)
        pointer_in = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_void_p), ctypes.py_object, ctypes.c_char_p)
        self.address = pointer_in(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")[0]
        af.synchronize(gpu)

    def __dlpack_device__(self):
        return self.memory.__dlpack_device__()

    def __dlpack__(self, stream, **options):
        return self.memory.__dlpack__(stream=-1, **options)

    def copy(self, host, direction):
        ends = [ctypes.c_void_p(self.address), ctypes.c_void_p(host.ctypes.data)]
        to, source = ends if direction == TO_DEVICE else ends[::-1]
        assert self.cuda.emulated_memcpy_async(to, source, ctypes.c_size_t(host.nbytes), direction, None) == 0
        assert self.cuda.emulated_stream_synchronize(None) == 0
        return host


def test_the_host_does_not_wait_and_the_owners_later_work_does(cuda, gpu):
    x, y, out = (Array(cuda, gpu, np.arange(4.0)) for _ in range(3))
    before = cuda.emulator_count()
    for _ in range(50):
        af.add(x, y, out=out)
        product = af.multiply(af.from_dlpack(x), y)
    after = cuda.emulator_count()
    assert (after.launches - before.launches, after.waits - before.waits) == (100, 0)
    assert out.copy(np.zeros(4), TO_HOST).tolist() == [0, 2, 4, 6]
    total = af.sum(x)
    x.copy(np.zeros(4), TO_DEVICE)
    assert (total.item(), product.tolist()) == (6, [0, 1, 4, 9])


def test_a_write_after_the_call_does_not_reach_an_operand_that_the_tape_holds(cuda, gpu):
    x = Array(cuda, gpu, np.full(4, 2.0))
    product = af.multiply(af.tensor(np.ones(4), gpu, requires_grad=True), x)
    x.copy(np.zeros(4), TO_DEVICE)
    assert product.tolist() == [2] * 4


def test_a_device_is_looked_for_once(cuda, gpu, monkeypatch):
    x = Array(cuda, gpu, np.arange(4.0))
    af.sum(x)
    monkeypatch.delattr(af._core, "device_at")
    assert af.sum(x).item() == 6


def test_tensors_that_pass_through_dlpacks_table_keep_their_streams_order(gpu, run_python):
    assert run_python(Path(__file__).with_name("gpu_exchange.py").read_text()) == "in order"
