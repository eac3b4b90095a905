"""sort, argsort, top_k, quantile and median, against NumPy's stable sort and its quantiles."""

import warnings

import axfold as af
import numpy as np
import pytest

DTYPES = [
    "bool",
    "int8",
    "uint8",
    "int16",
    "uint16",
    "int32",
    "uint32",
    "int64",
    "uint64",
    "float16",
    "float32",
    "float64",
]
METHODS = [
    "linear",
    "lower",
    "higher",
    "nearest",
    "midpoint",
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "median_unbiased",
    "normal_unbiased",
]
nan, inf = np.nan, np.inf


def assert_bits(got, want):
    got, want = np.asarray(got), np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    np.testing.assert_array_equal(got.view(f"u{got.itemsize}"), want.view(f"u{want.itemsize}"))


def draw(rng, shape, dtype):
    """Any bits, a few values or a narrow range; among floats, both zeros and NaNs of many kinds."""
    dtype, kind = np.dtype(dtype), rng.integers(3)
    if dtype.kind == "b" or kind == 0:
        x = rng.integers(0, 2 if dtype.kind == "b" else rng.choice([3, 100, 10**6]), shape).astype("f8")
        x = (x % (np.iinfo(dtype).max if dtype.kind in "iu" else 60000)).astype(dtype)
    else:
        x = np.frombuffer(rng.bytes(np.prod(shape) * dtype.itemsize), dtype).reshape(shape).copy()
        x = rng.choice(x.ravel()[:5], shape) if kind == 1 else x
    if dtype.kind == "f" and rng.integers(2):
        x = np.where(
            rng.random(shape) < 0.2, rng.choice(np.array([0, -0.0, nan, -nan, inf], dtype), shape), x
        )
    return x


def stable_order(x, axis, descending, skip_nan):
    """Descending is the ascending order of the mirrored axis, mirrored."""
    order = np.argsort(np.flip(x, axis) if descending else x, axis, kind="stable")
    order = x.shape[axis] - 1 - np.flip(order, axis) if descending else order
    if skip_nan:
        is_nan = np.take_along_axis(x != x, order, axis)
        order = np.take_along_axis(order, np.argsort(is_nan, axis, kind="stable"), axis)
    return order


def check_sorts(x, axis, descending, skip_nan, k):
    order = stable_order(x, axis, descending, skip_nan)
    ordered = np.take_along_axis(x, order, axis)
    assert_bits(af.argsort(x, axis, descending=descending, skip_nan=skip_nan), order)
    assert_bits(af.sort(x, axis, descending=descending, skip_nan=skip_nan), ordered)
    values, indices = af.top_k(x, k, axis, largest=descending, skip_nan=skip_nan)
    assert_bits(indices, order.take(range(k), axis))
    assert_bits(values, ordered.take(range(k), axis))
    assert_bits(af.top_k_values(x, k, axis, largest=descending, skip_nan=skip_nan), values)


@pytest.mark.parametrize("dtype", DTYPES)
def test_sorts_are_stable_and_keep_every_bit(dtype):
    rng = np.random.default_rng(DTYPES.index(dtype))
    for shape in [(1,), (7,), (300,), (5, 1), (2, 37), (70, 19), (3, 17, 5)]:
        x = draw(rng, shape, dtype)
        x = x.T[::-1] if rng.integers(2) else x
        axis = int(rng.integers(-x.ndim, x.ndim))
        check_sorts(x, axis, rng.random() < 0.5, rng.random() < 0.5, int(rng.integers(x.shape[axis] + 1)))


def in_runs(rng, x):
    """Sorted, and then disturbed in one of the ways that leave few runs."""
    x, kind = np.sort(x), rng.integers(6)
    cut = rng.integers(len(x))
    if kind == 0:
        places = rng.integers(len(x), size=(2, 1 + len(x) // 3000))
        x[places[0]] = x[places[1]]
    elif kind == 1:
        x = np.concatenate([x[start::3] for start in range(3)])
    elif kind == 2:
        x = np.concatenate([x[::2], x[1::2][::-1]])
    elif kind == 3:
        x = np.roll(x, cut)
    return x[::-1].copy() if rng.integers(2) else x


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "int64", "float32", "float64"])
def test_long_rows_in_any_disorder(dtype):
    rng = np.random.default_rng(DTYPES.index(dtype))
    is_quick = af.default_device() == "cpu_omp"
    for length in [700, 1500, 3000, 5000, 9000, 9001, 20_000, 70_000] if is_quick else [700]:
        x = draw(rng, (length,), dtype)
        if dtype.endswith("64") and length % 1000:  # neighbours that differ in their last bits alone
            x = (x.view("u8") >> 60 << 60 | x.view("u8") & 0xFFF).view(dtype)
        for each in (x, in_runs(rng, x)):
            check_sorts(
                each, 0, rng.random() < 0.5, rng.random() < 0.5, int(rng.choice([1, 40, length // 2]))
            )


def numpy_quantile(x, q, skip_nan=False, **options):
    with warnings.catch_warnings(action="ignore"):
        return (np.nanquantile if skip_nan else np.quantile)(x.astype("f8"), q, **options) + 0.0


@pytest.mark.parametrize("method", METHODS)
def test_quantiles_are_numpys_rounded_once(method):
    rng = np.random.default_rng(METHODS.index(method))
    q = [0, 1, 0.5, 0.25, 0.1, 0.75, *rng.random(3)]
    for dtype, shape, axis in [
        ("f8", (10, 7), 0),
        ("f4", (4, 5, 3), (0, 2)),
        ("i2", (9,), None),
        ("f2", (6, 2), 1),
    ]:
        x = (rng.standard_normal(shape) * 100).astype(dtype)
        if x.dtype.kind == "f":
            x[rng.random(shape) < 0.1] = nan
        for skip_nan in (False, True):
            options = {"axis": axis, "method": method, "keepdims": skip_nan, "skip_nan": skip_nan}
            want = np.nan_to_num(numpy_quantile(x, q, **options), nan=nan)
            assert_bits(af.quantile(x, q, **options), want.astype(dtype if x.dtype.kind == "f" else "f8"))


@pytest.mark.parametrize(
    ("dtype", "x", "q", "want"),
    [
        ("f8", [7, inf, -inf, 1, 3], [0.25, 0.75, 0.875, 0.1, 1], [1, 7, inf, -inf, inf]),
        ("f4", [3e38, 3e38], 0.5, 3e38),
        ("i8", [2**62, 2**62], 0.5, 2**62),
        ("f8", [-1.5 * 2.0**1023, 1.5 * 2.0**1023], [0.25, 0.5], [-0.75 * 2.0**1023, 0]),
        ("f8", [inf, inf], 0.3, inf),
        ("f8", [-inf, inf], [0, 0.5], [-inf, nan]),
        ("f4", [-0.0, -0.0], [0, 0.5], [0, 0]),
        ("f4", [-1e-45, 0], 0.9, 0),
        ("f4", [1, nan, 2], 0, nan),
        ("f4", [], [0.5], [nan]),
        ("f4", [1], [], []),
        ("f4", 3, 0.2, 3),
        ("?", [True, False], 0.5, 0.5),
    ],
)
def test_quantiles_at_the_edges(dtype, x, q, want):
    assert_bits(af.quantile(np.array(x, dtype), q), np.array(want, dtype if dtype[0] == "f" else "f8"))


@pytest.mark.parametrize("dtype", ["f4", "i1", "u8", "?"])
def test_a_median_leaves_out_what_where_does(dtype):
    rng = np.random.default_rng(0)
    x, where = rng.integers(0, 128, (9, 8)).astype(dtype), rng.random((9, 8)) < np.linspace(0, 1, 8)
    want = numpy_quantile(np.where(where, x, nan), 0.5, True, axis=0)
    np.testing.assert_array_equal(af.median(x, 0, where=where, dtype="float64"), want, strict=True)


def test_out_may_be_the_input():
    x = np.array([[3.0, 1, 2], [0, 5, 4]])
    assert af.sort(x, out=x) is x
    assert x.tolist() == [[1, 2, 3], [0, 4, 5]]
    af.quantile(x, [1, 0.5, 0], 1, out=x.T)
    assert x.tolist() == [[3, 2, 1], [5, 4, 0]]


def test_gradients_are_pytorchs():
    torch = pytest.importorskip("torch")
    x, q = np.random.default_rng(0).standard_normal((6, 1, 5)), np.array([0.3, 0.9, 0.5])
    x[2, 0, 1] = nan
    for ours, theirs in [
        (lambda x, q: af.sort(x, 0, descending=True), lambda x, q: x.sort(0, descending=True).values),
        (lambda x, q: x.top_k(2, largest=False).values, lambda x, q: x.topk(2, largest=False).values),
        (lambda x, q: af.top_k_values(x, 3), lambda x, q: x.topk(3).values),
        (lambda x, q: af.quantile(x, q, 0, skip_nan=True), lambda x, q: x.nanquantile(q, 0)),
        (
            lambda x, q: af.quantile(x, q, 2, method="midpoint"),
            lambda x, q: x.quantile(q, 2, interpolation="midpoint"),
        ),
        (lambda x, q: af.median(x, (0, 2), skip_nan=True), lambda x, q: x.nanquantile(0.5)[None]),
    ]:
        mine = [af.tensor(each, requires_grad=True) for each in (x, q)]
        peers = [torch.tensor(each, requires_grad=True) for each in (x, q)]
        got, want = ours(*mine), theirs(*peers)
        seed = np.arange(1.0, want.numel() + 1).reshape(want.shape)
        got.backward(seed)
        want.backward(torch.tensor(seed))
        for leaf, peer in zip(mine, peers, strict=True):
            if peer.grad is not None:
                np.testing.assert_allclose(leaf.grad.numpy(), peer.grad.numpy(), 1e-12, 1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: af.sort(x, None), "axis needs an integer"),
        (lambda x: af.sort(x, (0, 1)), "one axis"),
        (lambda x: af.argsort(x, out=x), "out has dtype float64, not int64"),
        (lambda x: af.top_k(x, 4), "k is 4, and the axis has 3"),
        (lambda x: af.top_k(x, -1), "k is -1"),
        (lambda x: af.quantile(x, [0.5, 50]), "from 0 to 1, not 50"),
        (lambda x: af.quantile(x, nan), "from 0 to 1, not nan"),
        (lambda x: af.quantile(x, x), r"shape \(2, 3\)"),
        (lambda x: af.quantile(x, 0.5, method="mean"), "not one of linear, lower.* normal_unbiased"),
        (lambda x: af.median(x, dtype="int32"), "float dtype"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(np.zeros((2, 3)))
