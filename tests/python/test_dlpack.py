"""DLPack against NumPy and PyTorch, both ways, and on the emulated GPU."""

import axfold as af
import numpy as np
import pytest
from arrays import NUMPY_DTYPES, assert_equal, views
from hypothesis import given


class Legacy:
    """A producer or a go-between from before DLPack 1."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        self.stream = stream
        return self.array.__dlpack__(stream=stream)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@given(x=views())
def test_a_round_trip_through_numpy_keeps_the_memory(x):
    for through in (lambda x: x, Legacy) if x.flags.writeable else (lambda x: x,):
        tensor = af.from_dlpack(through(x))
        back = np.from_dlpack(through(tensor))
        assert_equal(back, x)
        assert tensor.read_only == (not x.flags.writeable)
        assert not x.size or back.ctypes.data == x.ctypes.data
    assert (
        np.from_dlpack(tensor if not x.flags.writeable else af.tensor(x)).flags.writeable == x.flags.writeable
    )


@pytest.mark.parametrize("dtype", [*(each.name for each in NUMPY_DTYPES), "bfloat16"])
def test_a_round_trip_through_pytorch_keeps_the_memory(torch, dtype):
    x = torch.arange(24).to(getattr(torch, dtype)).reshape(4, 6).T[1::2, 1:]
    for through in (lambda x: x, Legacy):
        tensor = af.from_dlpack(through(x))
        back = torch.from_dlpack(through(tensor))
        assert (tensor.dtype, tensor.tolist()) == (dtype, x.tolist())
        assert (back.dtype, back.stride(), back.data_ptr()) == (x.dtype, x.stride(), x.data_ptr())


def test_an_unknown_producer_gets_its_own_kind_back():
    class Namespace:
        from_dlpack = Legacy

    class Own(Legacy):
        def __array_namespace__(self):
            return Namespace

    assert isinstance(af.cumsum(Legacy(np.ones(2))), np.ndarray)
    assert af.cumsum(Own(np.ones(2))).array.tolist() == [1, 2]


def test_copies():
    x = np.arange(3.0)
    assert not np.shares_memory(np.from_dlpack(af.tensor(x), copy=True), x)
    assert not np.shares_memory(af.from_dlpack(x, copy=True).numpy(), x)
    assert np.shares_memory(af.from_dlpack(x, device="cpu_ref", copy=False).numpy(), x)


def test_refusals():
    x = af.tensor(np.broadcast_to(1.0, 3))
    with pytest.raises(BufferError, match="read-only"):
        x.__dlpack__()
    with pytest.raises(BufferError, match="detach"):
        np.from_dlpack(af.tensor([1.0], requires_grad=True))
    with pytest.raises(BufferError, match=r"\(10, 0\)"):
        x.__dlpack__(dl_device=(10, 0))
    with pytest.raises(ValueError, match="stream"):
        x.__dlpack__(stream=5)
    assert af.from_dlpack(Legacy(np.full(2, 1j))).tolist() == [1j, 1j]


def test_gpu_memory_is_shared_with_its_stream(gpu):
    x = af.arange(6.0, device="cuda_emu:1")
    producer = Legacy(x[::2])
    assert producer.__dlpack_device__() == (2, 1)
    shared = af.from_dlpack(producer)
    assert producer.stream > 2
    shared += 10
    assert (shared.device, x.tolist()) == ("cuda_emu:1", [10, 1, 12, 3, 14, 5])
    assert af.sum(producer, where=[True, False, True]).device == "cuda_emu:1"


def test_gpu_memory_reaches_the_host_only_by_a_copy(gpu):
    x = af.arange(3.0, device=gpu)
    assert_equal(np.from_dlpack(x, device="cpu"), np.arange(3.0))
    with pytest.raises(BufferError, match="no copy"):
        np.from_dlpack(x, device="cpu", copy=False)
    with pytest.raises(BufferError, match="no copy"):
        af.from_dlpack(np.ones(2), device=gpu, copy=False)


@pytest.mark.parametrize("dtype", ["int16", "float32", "uint64"])
@pytest.mark.parametrize(
    "view", [lambda x: x, lambda x: x.T[::-1, 1:], lambda x: x[1, 1, ...], lambda x: x[:0]]
)
def test_a_producers_misaligned_elements_are_read_and_written(dtype, view):
    whole = np.zeros(12 * np.dtype(dtype).itemsize + 1, np.uint8)[1:].view(dtype).reshape(3, 4)
    whole[...] = want = np.arange(12, dtype=dtype).reshape(3, 4)
    x = Legacy(view(whole))
    assert_equal(af.from_dlpack(x).numpy(), view(want))
    assert af.sum(x) == view(want).sum()
    assert af.accumulate(x, 7) is x
    view(want)[...] += 7
    assert whole.tolist() == want.tolist()
    for producer in (x, x.array) if x.array.size else ():
        with pytest.raises(BufferError, match="misaligned"):
            af.from_dlpack(producer, copy=False)


class OnMetal:
    """On a device that no plugin has."""

    def __dlpack_device__(self):
        return 8, 0

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        assert (stream, dl_device, copy) == (None, (1, 0), True)
        return np.arange(3.0).__dlpack__(max_version=max_version)


def test_a_producer_on_a_device_that_we_lack_is_asked_for_a_copy():
    for copy in (True, None):
        assert af.from_dlpack(OnMetal(), device="cpu", copy=copy).tolist() == [0, 1, 2]
    assert af.tensor(OnMetal(), "cpu_ref").device == "cpu_ref"
    with pytest.raises(BufferError, match="no copy"):
        af.from_dlpack(OnMetal(), device="cpu", copy=False)
    with pytest.raises(RuntimeError, match=r"\(8, 0\).*device='cpu'"):
        af.sum(OnMetal())


def test_a_jax_result_is_where_its_input_is(run_python):
    pytest.importorskip("jax")
    script = """
        import axfold as af, jax, numpy as np, pytest
        second = jax.devices()[1]
        x = jax.device_put(np.arange(4, dtype="f4"), second)
        for got in (af.cumsum(x), af.flip(x), af.Partial("sum", 4, "f4").feed(x, 0).finish()):
            assert got.devices() == {second}
        mesh = jax.sharding.Mesh(jax.devices(), "i")
        spread = jax.device_put(x, jax.NamedSharding(mesh, jax.sharding.PartitionSpec("i")))
        print(af.cumsum(x), af.cumsum(spread) + spread)
        x.delete()
        with pytest.raises(ValueError, match="deleted"):
            af.sum(x)
    """
    variables = {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": "--xla_force_host_platform_device_count=2"}
    assert run_python(script, **variables) == "[0. 1. 3. 6.] [0. 2. 5. 9.]"
