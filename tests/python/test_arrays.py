"""The functions that make, arrange, contract and search arrays, beside NumPy."""

import re

import axfold as af
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

DEVICES = st.sampled_from(["cpu_omp", "cpu_ref"])
REALS = ["bool", "int8", "uint8", "int64", "uint64", "float16", "float32", "float64"]
ANY_DTYPE = st.sampled_from([*REALS, "complex64", "complex128"])
SEEDS = st.integers(0, 2**32)


def drawn(rng, shape, dtype, special=True):
    """Few distinct values, in a reversed and transposed view."""
    kind, stored = np.dtype(dtype).kind, tuple(shape)[::-1]
    pool = [0, 1, 2, 3, 7, *([-1, -5] if kind in "ifc" else [])]
    pool += [-0.0, 0.5, np.nan, np.inf, -np.inf] if kind in "fc" and special else []
    x = np.asarray(rng.choice(pool, stored)).astype(dtype)
    if kind == "c":
        x.imag = rng.choice(pool[:2] + pool[-3:-2], stored)
    return np.asarray(np.flip(x)).T


def shape_for(rng, lowest_rank=0):
    return tuple(rng.integers(0 if rng.random() < 0.15 else 1, 6, rng.integers(lowest_rank, 4)))


def assert_equal(got, want):
    if isinstance(want, tuple | list):
        for pair in zip(got, want, strict=True):
            assert_equal(*pair)
    else:
        np.testing.assert_array_equal(np.asarray(got), np.asarray(want), strict=True)


def check(device, name, x, *arguments, **options):
    with np.errstate(invalid="ignore"):
        want = getattr(np, name)(x, *arguments, **options)
    assert_equal(getattr(af, name)(af.tensor(x, device), *arguments, **options), want)


@given(DEVICES, ANY_DTYPE, SEEDS)
def test_arranging(device, dtype, seed):
    rng = np.random.default_rng(seed)
    x = drawn(rng, shape_for(rng, 1), dtype)
    axis, k = int(rng.integers(-x.ndim, x.ndim)), int(rng.integers(-7, 7))
    length = x.shape[axis]
    for repeats in (abs(k), [2], rng.integers(0, 4, length)):
        check(device, "repeat", x, repeats, axis=axis)
    check(device, "repeat", x, rng.integers(0, 3, x.size))
    check(device, "tile", x, tuple(rng.integers(0, 4, rng.integers(5))))
    check(device, "roll", x, k)
    check(device, "roll", x, (k, 2**40), axis=(axis, 0))
    check(device, "nonzero", x)
    check(device, "unstack", x, axis=axis)
    check(device, "moveaxis", x, axis, -1)
    check(device, "expand_dims", x, (0, -2))
    check(device, "squeeze", x[None, ..., None], (0, -1))
    check(device, "diff", x, n=abs(k), axis=axis)
    check(device, "diff", x, n=2, axis=axis, prepend=x, append=np.ones((), dtype))
    if x.ndim > 1:
        check(device, "tril", x, k=k)
        check(device, "triu", x, k=k)
    if x.size:
        check(device, "take", x, rng.integers(-length, length, shape_for(rng)), axis=axis)
        check(device, "take", x, rng.integers(-x.size, x.size, 4))
        lines = [3 if each == axis % x.ndim else rng.choice([1, own]) for each, own in enumerate(x.shape)]
        check(device, "take_along_axis", x, rng.integers(-length, length, lines), axis=axis)


@given(DEVICES, st.sampled_from(["int8", "int64", "float32", "complex128"]), SEEDS)
def test_contracting(device, dtype, seed):
    rng = np.random.default_rng(seed)
    inner = shape_for(rng)[:2]
    a, b = drawn(rng, (*shape_for(rng), *inner), dtype, False), drawn(rng, (*inner, 2), dtype, False)
    check(device, "tensordot", a, b, len(inner))
    check(device, "tensordot", a.T, b, (list(range(len(inner))), list(range(len(inner)))[::-1]))
    check(device, "vecdot", b, drawn(rng, (3, 1, 1, 2), dtype, False))
    check(device, "vecdot", b, b, axis=0)


def test_contractions_have_the_bits_of_a_sum():
    a, b = np.random.default_rng(0).standard_normal((2, 3, 5, 77), np.float32)
    assert_equal(af.vecdot(a, b), af.sum(a * b, -1))
    assert_equal(af.tensordot(a, b, ([1, 2], [1, 2])), af.sum(a[:, None] * b, (2, 3)))
    assert_equal(af.vecdot(a, b, order="exact"), af.sum(a * b, -1, order="exact"))


@given(DEVICES, ANY_DTYPE, SEEDS)
def test_unique(device, dtype, seed):
    rng = np.random.default_rng(seed)
    x = drawn(rng, shape_for(rng), dtype)
    got, flat = af.unique_all(af.tensor(x, device)), x.ravel()
    values, indices, inverse, counts = map(np.asarray, got)
    # NumPy has another order for complex NaNs.
    if not np.isnan(x).any() or x.dtype.kind != "c":
        assert_equal(got, np.unique(x, True, True, True, equal_nan=False))
    assert values.tobytes() == flat[indices].tobytes()
    assert_equal(values[inverse], x)
    assert_equal(counts, np.maximum((values[:, None] == flat).sum(1), 1))
    assert counts.sum() == x.size
    assert af.unique_values(x, device=device).tobytes() == values.tobytes()
    assert_equal(af.unique_counts(x, device=device), (values, counts))
    assert_equal(af.unique_inverse(x), (values, inverse))


@given(DEVICES, st.sampled_from(REALS), st.sampled_from(REALS), SEEDS)
def test_searchsorted(device, dtype, other, seed):
    rng = np.random.default_rng(seed)
    x, values = drawn(rng, [rng.integers(40)], dtype), drawn(rng, shape_for(rng), other)
    for side in ("left", "right"):
        check(device, "searchsorted", np.sort(x), values, side=side)
        check(device, "searchsorted", x, values, side=side, sorter=np.argsort(x))
        check(device, "searchsorted", np.sort(x), 300, side=side)


@given(DEVICES, ANY_DTYPE, ANY_DTYPE, SEEDS)
def test_isin(device, dtype, other, seed):
    rng = np.random.default_rng(seed)
    x, members = drawn(rng, shape_for(rng), dtype), drawn(rng, [rng.integers(20)], other)
    if other == "int64" and rng.random() < 0.5:
        members[:1] = 2**40  # too far for a table
    want = (x[..., None] == members).any(-1)
    assert_equal(af.isin(af.tensor(x, device), members), want)
    assert_equal(af.isin(af.tensor(x, device), members, invert=True), ~want)
    assert_equal(af.isin(x, 1), x == 1)
    assert_equal(af.isin(1, x), (x == 1).any())


def test_searches_of_several_blocks_and_of_large_integers():
    rng = np.random.default_rng(0)
    x, members = rng.integers(0, 5000, 70_000) << 40, np.sort(rng.integers(0, 5000, 1000) << 40)
    assert_equal(af.searchsorted(members, x), np.searchsorted(members, x))
    assert_equal(af.isin(x, members), np.isin(x, members))
    for length in (1, 31, 32, 33, 1023, 1024, 1025, 40_000):
        few = np.array([-1, 0, 30, 31, 32, length // 2, length - 2, length - 1, length])
        assert_equal(af.searchsorted(np.arange(length), few, "right"), np.clip(few + 1, 0, length))
    unsigned = np.array([2**64 - 1, 2**62, 2**62 + 1], np.uint64)
    assert af.isin(unsigned, np.array([-1, 2**62])).tolist() == [False, True, False]
    assert af.isin(np.float32([0.1, 0.2]), 0.1).tolist() == [True, False]


FINITE = st.floats(-1e300, 1e300)


@given(FINITE, FINITE, st.integers(0, 50), st.booleans())
def test_linspace_has_numpys_bits(start, stop, num, endpoint):
    assert_equal(af.linspace(start, stop, num, endpoint=endpoint), np.linspace(start, stop, num, endpoint))


def test_making():
    assert af.linspace(-1.5e308, 1.5e308, 5).tolist() == [-1.5e308, -7.5e307, 0, 7.5e307, 1.5e308]
    assert_equal(af.linspace(-3, 4, 5, dtype="int8"), np.linspace(-3, 4, 5, dtype="int8"))
    assert_equal(af.linspace(1j, 4 - 3j, 5), np.linspace(1j, 4 - 3j, 5))
    for k in (-(2**63), -3, -1, 0, 2, 4, 2**63 - 1):
        for dtype in ("bool", "float32", "complex64"):
            assert_equal(af.eye(3, 4, k=k, dtype=dtype), np.eye(3, 4, k, dtype))
    vectors = [np.arange(2), np.arange(3.0), np.arange(4)]
    for indexing in ("xy", "ij"):
        assert_equal(af.meshgrid(*vectors, indexing=indexing), np.meshgrid(*vectors, indexing=indexing))
    assert_equal(af.broadcast_arrays([[1], [2]], [3, 4]), np.broadcast_arrays([[1], [2]], [3, 4]))


def test_results_are_the_callers_own_kind(torch):
    x = torch.tensor([[2.0, 0.0], [2.0, 1.0]])
    results = [*af.unique_all(x), *af.nonzero(x), *af.unstack(x), af.tensordot(x, x), af.tril(x)]
    assert all(isinstance(each, torch.Tensor) for each in results)
    target = np.zeros((2, 3))
    assert af.put(target, [-1, 0, 0], [1, 2, 3], axis=1) is target
    assert target.tolist() == [[3, 0, 1]] * 2
    assert type(np.take(af.tensor(target), [0])) is np.ndarray


def test_autograd_follows(torch):
    import axfold.torch as aft

    x = torch.arange(4.0, requires_grad=True)
    aft.diff(aft.repeat(aft.roll(x, 1), 2)).square().sum().backward()
    assert x.grad.tolist() == [-8, 0, 2, 6]


X = np.zeros((2, 3))


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: af.take(X, [6]), IndexError, "axfold.take: index 6 is out of range for length 6"),
        (lambda: af.take(X, [0.5]), TypeError, "integers, not float64"),
        (lambda: af.take_along_axis(X, [0]), ValueError, "indices of shape (1,) do not fit axis 1"),
        (lambda: af.put(X, [0], 1), ValueError, "needs an axis"),
        (lambda: af.repeat(X, [1, -2], 0), ValueError, "repeated -2 times"),
        (lambda: af.repeat(X, [2**62] * 2, 0), ValueError, "overflows"),
        (lambda: af.repeat(X, [1, 2], 1), ValueError, "repeats of shape (2,) do not fit axis 1"),
        (lambda: af.tile(X, 2**62), ValueError, "cannot be repeated 4611686018427387904 times"),
        (lambda: af.roll(X, (1, 2)), ValueError, "the shifts (1, 2)"),
        (lambda: af.diff(X, -1), ValueError, "n is -1"),
        (lambda: af.diff(X, prepend=X.T), ValueError, "axfold.diff: "),
        (lambda: af.tril(X[0]), ValueError, "shape (3,) has no matrices"),
        (lambda: af.tensordot(X, X, 1), ValueError, "axes (-1,) of shape (2, 3) do not match axes (0,)"),
        (lambda: af.vecdot(X, X[:, :1]), ValueError, "shapes (2, 3) and (2, 1)"),
        (lambda: af.nonzero(af.ones(())), ValueError, "shape ()"),
        (lambda: af.searchsorted(X, 1), ValueError, "a vector, not shape (2, 3)"),
        (lambda: af.searchsorted(X[0], 1, sorter=[0, 1, 3]), IndexError, "index 3"),
        (lambda: af.searchsorted(X[0] + 1j, 1), TypeError, "complex128"),
        (
            lambda: af.linspace(0, 300, 3, dtype="int8"),
            TypeError,
            "int8 does not hold the range from 0 to 300",
        ),
        (lambda: af.linspace(0, 1, -3), ValueError, "-3"),
        (lambda: af.squeeze(X, 0), ValueError, "axis 0 of shape (2, 3)"),
        (lambda: af.expand_dims(X, 3), IndexError, "axis 3"),
    ],
)
def test_refusals(call, kind, message):
    with pytest.raises(kind, match=re.escape(message)):
        call()


def test_tensordot_takes_its_axes_as_an_array():
    x = np.arange(6).reshape(2, 3)
    assert af.tensordot(x, x.T, np.array([[1], [0]])).tolist() == (x @ x.T).tolist()
