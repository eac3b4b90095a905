"""Indexing and assignment beside NumPy."""

import os
import re

import axfold as af
import hypothesis.extra.numpy as hnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

# The sample plugin lacks the slots `nonzero` and `put`.
SAMPLE = os.path.join(os.environ["AXFOLD_BUILD_DIR"], "tests/plugins/sample.so")
DEVICES = ["cpu_omp", "cpu_ref", pytest.param(SAMPLE, id="sample")]
DTYPES = ["bool", "int8", "uint16", "float16", "float32", "float64", "complex64", "complex128"]
MANY = settings(max_examples=10 * settings().max_examples)


def random_bits(rng, shape, dtype):
    """Any bytes, so NaNs have payloads."""
    if dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    size = np.dtype(dtype).itemsize * int(np.prod(shape))
    return rng.integers(0, 256, size, np.uint8).view(dtype).reshape(shape)


def assert_same_bits(got, want):
    got, want = np.asarray(got), np.asarray(want)
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    assert got.tobytes() == want.tobytes()


def draw_view(rng, shape):
    """A shape to store, and what makes `shape` of it: transposed, reversed and with gaps."""
    order, steps = rng.permutation(len(shape)), rng.choice([1, 1, -1, 2], len(shape))
    if rng.random() < 0.4:
        order, steps = np.arange(len(shape)), np.ones(len(shape), int)
    key = (*(slice(None, None, step) for step in steps), ...)
    stored = [shape[axis] * abs(steps[axis]) for axis in order]
    return stored, lambda whole: whole.transpose(np.argsort(order))[key]


def draw_key(rng, shape):
    """Mostly valid. The arrays tend to broadcast, and to repeat their indices."""
    key, axis, picks = [], 0, tuple(rng.integers(0 if rng.random() < 0.1 else 1, 5, rng.integers(1, 3)))
    while axis < len(shape) and rng.random() < 0.9:
        length, kind = shape[axis], rng.integers(10)
        reach = length + (rng.random() < 0.03 or length == 0)
        if kind == 0:
            key.append([None, None, True, False][rng.integers(4)])
        elif kind == 1:
            key.append(...)
            axis += rng.integers(3)
        elif kind == 2:
            covered = shape[axis : axis + rng.integers(1, 4)]
            key.append(rng.random(covered) < rng.random())
            axis += len(covered)
        else:
            own = [each if rng.random() < 0.7 else 1 for each in picks[rng.integers(len(picks)) :]]
            indices = rng.integers(-reach, reach, own).astype(rng.choice(["int8", "int32", "int64"]))
            bounds = [None if rng.random() < 0.5 else int(rng.integers(-6, 6)) for _ in range(2)]
            ranged = slice(*bounds, int(rng.choice([1, 1, 2, -1])))
            key.append([int(rng.integers(-reach, reach)), ranged, ranged, *[indices] * 4][kind - 3])
            axis += 1
    return tuple(key)


def numpys(x, key):
    """None for a bad key. NumPy lets a bad index pass if nothing is picked, and axfold does not."""
    try:
        return np.asarray(x[key])
    except IndexError:
        return None


def ours(x, key, want):
    try:
        return x[key]
    except IndexError as error:
        if want is not None and (want.size or "out of range" not in str(error)):
            raise
        return None


CASES = {
    "shape": hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5)
    | hnp.array_shapes(min_dims=2, max_dims=4, min_side=2, max_side=6),
    "dtype": st.sampled_from(DTYPES),
    "seed": st.integers(0, 2**32),
}


@pytest.mark.filterwarnings("ignore:Out of bound index")
@pytest.mark.parametrize("device", DEVICES)
@MANY
@given(**CASES)
def test_reads_and_writes_are_numpys(device, shape, dtype, seed):
    rng = np.random.default_rng(seed)
    stored, view = draw_view(rng, shape)
    whole, key = random_bits(rng, stored, dtype), draw_key(rng, shape)
    before = whole.copy()
    x, want = af.tensor(view(whole), device), numpys(view(whole), key)
    got = ours(x, key, want)
    if got is None:
        with pytest.raises(IndexError):
            x[key] = np.zeros((), dtype)
        assert_same_bits(whole, before)
        return
    assert want is not None
    assert_same_bits(got, want)

    narrowed = [each if rng.random() < 0.7 else 1 for each in want.shape[rng.integers(want.ndim + 1) :]]
    value = random_bits(rng, narrowed if rng.random() < 0.5 else want.shape, dtype)
    x[key] = value
    # One element at a time, as NumPy does not promise that the last of repeated indices wins.
    places = view(np.arange(before.size).reshape(before.shape))[key]
    flat = before.reshape(-1, 1).view(np.uint8)
    elements = np.broadcast_to(value, want.shape).copy().reshape(-1, 1).view(np.uint8)
    for place, element in zip(np.ravel(places), elements, strict=True):
        flat[place] = element
    assert_same_bits(whole, before)


@pytest.mark.filterwarnings("ignore:Out of bound index")
@MANY
@given(shape=CASES["shape"], seed=CASES["seed"])
def test_the_gradient_of_a_read_adds_up_where_indices_repeat(shape, seed):
    rng = np.random.default_rng(seed)
    stored, view = draw_view(rng, shape)
    x, key = af.tensor(view(np.zeros(stored)), requires_grad=True), draw_key(rng, shape)
    if (picked := ours(x, key, numpys(np.zeros(shape), key))) is None:
        return
    weights = rng.integers(-9, 9, picked.shape).astype(float)
    picked.backward(weights)
    places = np.arange(x.size).reshape(shape)[key]
    assert np.array_equal(x.grad, np.bincount(np.ravel(places), weights.ravel(), x.size).reshape(shape))


@pytest.mark.parametrize("device", [*DEVICES, "gpu"])
@pytest.mark.parametrize("count", [3, 20_000])
def test_large_calls_on_every_way(request, device, count):
    """With threads, and on either side of the choice between single copies and one pass."""
    device = request.getfixturevalue("gpu") if device == "gpu" else device
    rng = np.random.default_rng(count)
    values = rng.standard_normal((40, 300), np.float32)
    rows, columns = rng.integers(-40, 40, count), rng.integers(-300, 300, count)
    mask = rng.random(values.shape) < count / 40_000
    for key in [rows[:200], (rows, columns), (slice(None, None, -3), columns[:900]), mask]:
        x, want = af.tensor(values.copy(), device), values.copy()
        assert_same_bits(x[key].numpy(), want[key])
        for value in (np.float32(7), rng.standard_normal(want[key].shape, np.float32)):
            x[key] = want[key] = value
            assert_same_bits(x.numpy(), want)


@pytest.mark.parametrize("device", DEVICES)
def test_the_value_and_the_indices_may_be_the_target(device):
    x = af.tensor(np.array([3, 0, 1, 2]), device)
    x[x] = x[::-1]
    assert x.tolist() == [1, 0, 3, 2]
    x[[0, 0, 2]] += 10
    assert x.tolist() == [11, 0, 13, 2]
    flags = af.tensor(np.array([True, False, True, True]), device)
    flags[flags[::-1]] = flags[1]
    assert flags.tolist() == [False, False, True, False]


@pytest.mark.parametrize("device", DEVICES)
def test_a_few_elements_of_a_huge_array_do_not_cost_its_size(device):
    """Anything as large as the view would not fit in memory."""
    x = af.tensor(np.arange(3.0), device)[:, None].broadcast_to((2**20, 3, 2**30))
    assert x[[5, -1], [2, 1], [0, 2**29]].tolist() == [2, 1]


@pytest.mark.parametrize("device", DEVICES)
def test_a_few_assignments_touch_no_other_page(run_python, device):
    grown = run_python(f"""
        import mmap, resource, numpy as np, axfold as af
        memory = mmap.mmap(-1, 2**30)
        memory.madvise(mmap.MADV_NOHUGEPAGE)
        x = af.tensor(np.frombuffer(memory, np.int8).reshape(2**15, -1), "{device}").T
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        x[[1, -1], [2, 3]] = [4, 5]
        assert x[[1, -1, 0], [2, 3, 0]].tolist() == [4, 5, 0]
        print((resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before) * mmap.PAGESIZE)
    """)
    assert int(grown) < 2**26


@pytest.mark.parametrize(
    ("key", "value", "kind", "message"),
    [
        ([0, -3], 1, IndexError, "index -3 is out of range for length 2"),
        ((0, [1, 3]), 1, IndexError, "index 3 is out of range for length 3"),
        (np.array([2**64 - 1], np.uint64), 1, IndexError, "index 18446744073709551615 "),
        ([-(2**63)], 1, IndexError, "index -9223372036854775808 "),
        (2**70, 1, IndexError, "int"),
        ([0.0], 1, IndexError, "not float64"),
        ("a", 1, IndexError, "not str"),
        ([True] * 3, 1, IndexError, "a mask of shape (3,) does not fit shape (2, 3)"),
        (([0, 1], [0, 1, 2]), 1, IndexError, "shapes (2,) and (3,) do not broadcast"),
        ((None,) * 31, 1, ValueError, "more than 32 axes"),
        ([0, 1], [1, 2], ValueError, "shape (2,) does not broadcast to (2, 3)"),
        ([0], 0.5, TypeError, "int8"),
        ([0], 300, TypeError, "300"),
        ([0], [[1, 300, 2]], OverflowError, "300"),
        ([0], [1, 0.5, 2], TypeError, "int8"),
    ],
)
def test_a_refused_assignment_writes_nothing(key, value, kind, message):
    x = af.zeros((2, 3), dtype="int8")
    with pytest.raises(kind, match=re.escape(message)):
        x[key] = value
    assert not x.any()


def test_pythons_integers_are_assigned_exactly():
    x, y = af.zeros(2, dtype="uint64"), af.zeros(2, dtype="float32")
    x[:], y[0] = [2**64 - 1, 1], 2**70
    assert (x.tolist(), y.tolist()) == ([2**64 - 1, 1], [2**70, 0])


def test_one_bool_of_pytorch_is_a_mask(torch):
    """It has an `__index__` too."""
    x = af.tensor([7])
    assert x[torch.tensor([True])].tolist() == [7]
    assert x[torch.tensor(True)].tolist() == [[7]]
    x[torch.tensor([False])] = 0
    assert x[torch.tensor(0)].tolist() == 7


def test_writes_and_the_tape():
    x, y = af.tensor([1.0, 2.0], requires_grad=True), af.ones(2)
    for target, value in [(x * 2, 0), (y, x[0])]:
        with pytest.raises(RuntimeError, match="not recorded: use axfold"):
            target[[0]] = value
    product = (x * y).sum()
    y[[0]] = 5
    with pytest.raises(RuntimeError, match="changed"):
        product.backward()


def test_keys_of_other_kinds(torch):
    x = af.arange(5)
    for key in ([1, 3], range(1, 4, 2), torch.tensor([1, 3]), af.tensor([1, 3], dtype="uint8"), x % 2 == 1):
        assert x[key].tolist() == [1, 3]
    assert x[[]].shape == (0,)
    assert np.shares_memory(x[af.tensor(2)].numpy(), x.numpy())
    with pytest.raises(ValueError, match="read-only"):
        af.tensor(np.broadcast_to(0, 3))[[0]] = 1
