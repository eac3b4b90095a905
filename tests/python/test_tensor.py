"""af.Tensor: operators, indexing, conversions and the tape."""

import copy
import operator
import pickle
import re

import axfold as af
import numpy as np
import pytest
from arrays import FLOAT64, assert_equal, assert_same_bits, views
from hypothesis import given
from hypothesis import strategies as st

X = np.array([[1.0, 2.0], [4.0, 3.0]])
BOUNDS = st.none() | st.integers(-8, 8) | st.sampled_from([2**70, -(2**70)])
SLICES = st.builds(slice, BOUNDS, BOUNDS, BOUNDS.filter(lambda step: step != 0))
KEYS = st.lists(SLICES | st.integers(-4, 4) | st.sampled_from([None, ...]), max_size=5).map(tuple)


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "truediv", "pow", "matmul", "lt", "le", "gt", "ge", "eq", "ne"]
)
def test_operators_take_arrays_on_either_side(name):
    apply, y = getattr(operator, name), X.T
    for got in (apply(af.tensor(X), y), apply(X, af.tensor(y)), apply(X.tolist(), af.tensor(y))):
        assert isinstance(got, af.Tensor)
        np.testing.assert_allclose(got.numpy(), apply(X, y), rtol=1e-15, strict=True)


@pytest.mark.parametrize("name", ["iadd", "isub", "imul", "itruediv", "ipow", "imatmul"])
def test_operators_in_place(name):
    memory = X.copy()
    x = af.tensor(memory)
    assert getattr(operator, name)(x, x.T) is x
    np.testing.assert_allclose(memory, getattr(operator, name[1:])(X, X.T), rtol=1e-15)


def test_masks_combine():
    x = af.Tensor(X)
    assert_equal(~(x > 3) & (X > 1) | (x == 1) ^ True, ~(X > 3) & (X > 1) | (X == 1) ^ True)
    assert_equal((X > 1) & (x < 4), (X > 1) & (X < 4))
    assert (3 in x, 5 in x) == (True, False)


def test_other_operands_are_left_to_python():
    x = af.tensor(X)
    assert (x == None) is False  # noqa: E711
    assert_equal(abs(-x), X)
    assert isinstance(np.float64(2) * x, af.Tensor)
    with pytest.raises(TypeError, match="unsupported operand"):
        x + "a"


@given(x=views(FLOAT64), key=KEYS)
def test_indexing_is_numpys(x, key):
    try:
        want = x[key]
    except IndexError:
        with pytest.raises(IndexError):
            af.tensor(x)[key]
        return
    assert_equal(af.tensor(x)[key], want)
    ours, theirs = x.copy(), x.copy()
    af.tensor(ours)[key] = theirs[key] = -want
    assert_equal(ours, theirs)


@pytest.mark.parametrize(
    ("key", "kind", "message"),
    [
        ((0, 2), IndexError, "index 2 is out of range for axis 1 of shape (2, 2)"),
        ((0, 0, 0), IndexError, "3 indices"),
        (0.0, IndexError, "not float"),
        (slice(None, None, 0), ValueError, "step"),
    ],
)
def test_bad_keys(key, kind, message):
    with pytest.raises(kind, match=re.escape(message)):
        af.tensor(X)[key]


def test_conversions():
    x = af.tensor(X, "cpu_ref")
    assert (x.shape, x.ndim, x.size, len(x), x.dtype, x.T.strides) == ((2, 2), 2, 4, 2, af.float64, (1, 2))
    assert [row.tolist() for row in x] == X.tolist()
    assert (float(x[1, 0]), int(x[1, 1]), bool(x[0, 0]), f"{x.mean():.2f}") == (4.0, 3, True, "2.50")
    assert "abcd"[x.argmax()] == "c"
    assert x.reshape(1, -1).shape == x.reshape((1, 4)).shape == (1, 4)
    assert af.tensor([2**63 + 1, 1], dtype="uint64").tolist() == [2**63 + 1, 1]
    assert af.tensor(2**63 - 1).item() == 2**63 - 1
    assert np.shares_memory(np.asarray(x), X)
    assert not np.shares_memory(np.array(x), X)
    with pytest.raises(ValueError, match=r"one element.* use any\(\) or all\(\)"):
        bool(x)


def test_repr():
    x = af.tensor(X, "cpu_ref", True, dtype="float32")
    assert repr(x) == (
        "Tensor([[1., 2.],\n        [4., 3.]], dtype=float32, device='cpu_ref', requires_grad=True)"
    )
    assert (
        repr(af.zeros((0, 3), device="cpu_ref"))
        == "Tensor([], shape=(0, 3), dtype=float64, device='cpu_ref')"
    )
    assert repr(af.arange(2000)).startswith("Tensor([   0,    1,    2, ..., 1997, 1998, 1999], shape=(2000,)")
    assert len(repr(af.ones((), dtype=af.bfloat16).broadcast_to(10**12))) < 150


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_clone_has_its_own_memory(clone):
    x = af.tensor(X, "cpu_ref", True, dtype=af.bfloat16)
    twin = clone(x)
    assert repr(twin) == repr(x)
    assert not np.shares_memory(twin.numpy(), x.numpy())


def test_new_tensors():
    assert_equal(af.arange(5), np.arange(5))
    assert_equal(af.arange(1, 0, -0.25), np.arange(1, 0, -0.25))
    assert_equal(af.full((2, 1), 2**62 + 1), np.full((2, 1), 2**62 + 1))
    assert_equal(af.full(2, 3, dtype="float16"), np.full(2, 3, "float16"))
    assert_equal(af.ones((), dtype=bool), np.ones((), bool))
    assert_same_bits(af.normal(50, 7, device="cpu_ref"), af.normal(50, seed=7))
    assert 0.4 < af.uniform(1000, 1).mean() < 0.6


def test_files(tmp_path):
    af.save(tmp_path / "x.npy", X.T)
    assert_equal(np.load(tmp_path / "x.npy"), X.T)
    assert_equal(af.load(tmp_path / "x.npy"), X.T)
    assert af.load(tmp_path / "x.npy").read_only


def test_a_loaded_tensor_does_not_depend_on_its_file(tmp_path):
    path, values = tmp_path / "x.npy", np.arange(10_000.0)
    np.save(path, values)
    np.save(path, af.load(path))
    loaded = af.load(path)
    path.write_bytes(b"")
    assert_equal(loaded, values)


def test_a_mapped_tensor_shows_its_file(tmp_path):
    np.save(tmp_path / "x.npy", np.zeros(3))
    mapped, loaded = af.load(tmp_path / "x.npy", mmap=True), af.load(tmp_path / "x.npy")
    np.load(tmp_path / "x.npy", mmap_mode="r+")[1] = 5
    assert (mapped.tolist(), loaded.tolist()) == ([0, 5, 0], [0, 0, 0])
    with pytest.raises(FileNotFoundError, match=r"axfold\.load: "):
        af.load(tmp_path / "y.npy", mmap=True)


def test_gradients_add_up_until_they_are_cleared():
    x = af.tensor(X, requires_grad=True)
    assert x.grad is None
    for times in (1, 2):
        (x * x).sum().backward()
        assert_equal(x.grad, 2 * times * X)
    x.grad = None
    assert x.grad is None
    assert not x.detach().requires_grad


def test_a_gradient_crosses_devices(gpu):
    x = af.tensor(X, requires_grad=True)
    y = x.to(gpu)
    assert (y.device, y.tolist()) == (gpu, X.tolist())
    (y * y).backward([[1, 0], [0, 1]])
    assert (x.grad.device, x.grad.tolist()) == (x.device, [[2, 0], [0, 6]])


def test_what_would_give_a_wrong_gradient_is_refused():
    x, y = af.tensor(X.copy(), requires_grad=True), af.tensor(X.copy())
    with pytest.raises(RuntimeError, match="detach"):
        x += 1
    with pytest.raises(RuntimeError, match="not recorded"):
        y[0] = x[0]
    with pytest.raises(TypeError, match="gradient"):
        af.sum(x, 0, out=np.zeros(2))
    with pytest.raises(TypeError, match="gradient"):
        af.sum([x[0], x[1]])
    loss = (x * y).sum()
    y.T[0] = 5
    with pytest.raises(RuntimeError, match=r"axfold\.multiply"):
        loss.backward()
    assert x.grad is None


def test_a_plugin_opened_by_its_path(run_python, tmp_path):
    path = next(each.path for each in af.listings() if each.device == "cpu_ref")
    script = f"""
        import shutil, axfold as af
        x = af.tensor([1.0, 2.0], shutil.copy({path!r}, {str(tmp_path / "mine.so")!r}), True)
        x.sum().backward(2)
        print(x.device, x.grad.tolist())
    """
    assert run_python(script) == "mine [2.0, 2.0]"


@pytest.mark.parametrize("key", [(0, 0), 0, [0], np.ones((2, 2), bool)])
def test_a_refused_write_shows_the_shape_of_the_read_only_target(key):
    frozen = X.copy()
    frozen.flags.writeable = False
    with pytest.raises(ValueError, match=r"the target, of shape \(2, 2\), is read-only: assign to a copy"):
        af.tensor(frozen)[key] = 1


def test_divmod_is_pythons():
    x = af.tensor([7, -7])
    assert [part.tolist() for part in divmod(x, 2)] == [[3, -4], [1, 1]]
    assert [part.tolist() for part in divmod(9, x)] == [[1, -2], [2, -5]]


def test_an_element_cannot_be_none_or_deleted():
    x = af.tensor([1.0, 2.0])
    with pytest.raises(TypeError, match="cannot be None"):
        x[0] = None
    with pytest.raises(TypeError, match="fixed shape"):
        del x[0]
    assert x.tolist() == [1, 2]
