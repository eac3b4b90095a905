"""On random views of every dtype, values, shapes and dtypes agree with NumPy's."""

import axfold as af
import numpy as np
import pytest
from arrays import (
    FLOAT64,
    INTEGERS,
    NUMPY_DTYPES,
    NUMPY_FLOATS,
    assert_close,
    assert_equal,
    axes,
    broadcastable,
    masks,
    one_axis,
    shapes,
    views,
)
from hypothesis import given
from hypothesis import strategies as st

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
NOT_EMPTY = shapes(min_side=1)
WITH_AN_AXIS = shapes(min_rank=1)
NUMBERS = INTEGERS + NUMPY_FLOATS


def wide(x):
    return x.astype("float64") if x.dtype.kind == "f" else x


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "var", "std", "all", "any"])
@given(x=views(specials=True), keepdims=st.booleans(), data=st.data())
def test_reductions(name, x, keepdims, data):
    options = {"axis": data.draw(axes(x)), "keepdims": keepdims}
    if data.draw(st.booleans()):
        options["where"] = data.draw(masks(x))
    reference = getattr(np, name)
    scale = reference(abs(x.astype("float64")), **options) if name in ("sum", "mean") else 0
    if name in ("var", "std"):  # NumPy's own rounding, where the elements are all alike
        scale = np.mean(abs(x.astype("float64")) ** (1 + (name == "var")), **options) * 1e-3 * x.size
    want = reference(wide(x), **options)
    if name == "prod" and x.dtype.kind == "f":  # NumPy's underflows on the way
        want = reference(x.astype(np.longdouble), **options).astype("float64")
    dtype = reference(x, **options).dtype
    assert_close(getattr(af, name)(x, **options), want, dtype, scale, units=8 + x.size // 16)


@pytest.mark.parametrize("name", ["min", "max", "count_nonzero"])
@given(x=views(shape=NOT_EMPTY, specials=True), keepdims=st.booleans(), data=st.data())
def test_reductions_that_do_not_round(name, x, keepdims, data):
    axis = data.draw(axes(x))
    assert_equal(getattr(af, name)(x, axis, keepdims), getattr(np, name)(x, axis, keepdims=keepdims))


@pytest.mark.parametrize("name", ["argmin", "argmax"])
@given(x=views(shape=shapes(1, min_side=1), specials=True, ties=True), data=st.data())
def test_the_index_of_an_extreme(name, x, data):
    axis = data.draw(st.none() | one_axis(x))
    ours, theirs = getattr(af, name), getattr(np, name)
    assert_equal(ours(x, axis), theirs(x, axis))
    if not np.isnan(x).any():
        last = x.size if axis is None else x.shape[axis]
        assert_equal(ours(x, axis, last_index=True), last - 1 - theirs(np.flip(x, axis), axis))


@pytest.mark.parametrize("name", ["sum", "mean", "var", "std", "min", "max", "prod"])
@given(x=views(FLOAT64, shapes(min_side=1, size=300)), data=st.data())
def test_skip_nan(name, x, data):
    x, axis = np.where(data.draw(masks(x)), x, np.nan), data.draw(axes(x))
    want = getattr(np, f"nan{name}")(x, axis)
    assert_close(getattr(af, name)(x, axis, skip_nan=True), want, x.dtype, scale=x.size, units=64)


@given(x=views(FLOAT64, NOT_EMPTY), correction=st.sampled_from([0, 0.5]), data=st.data())
def test_weights(x, correction, data):
    weights, axis = 1 + abs(data.draw(views(FLOAT64, broadcastable(x.shape)))), data.draw(axes(x))
    total = np.broadcast_to(weights, x.shape).sum(axis, keepdims=True)
    mean = (x * weights).sum(axis, keepdims=True) / total
    variance = (weights * (x - mean) ** 2).sum(axis, keepdims=True) / (total - correction)
    options = {"axis": axis, "keepdims": True, "weights": weights}
    assert_close(af.sum(x, **options), mean * total, x.dtype, scale=total, units=64)
    assert_close(af.mean(x, **options), mean, x.dtype, scale=1, units=64)
    assert_close(af.var(x, correction=correction, **options), variance, x.dtype, scale=1, units=256)


@pytest.mark.parametrize("order", [0, 1, 2, 3, 0.5, -1, -2, np.inf, -np.inf])
@given(x=views(NUMPY_FLOATS, shapes(1, min_side=1), specials=True), data=st.data())
def test_vector_norm(order, x, data):
    axis = data.draw(st.none() | one_axis(x))
    want = np.linalg.vector_norm(wide(x), axis=axis, ord=order)
    assert_close(af.vector_norm(x, axis, ord=order), want, x.dtype, units=16 + x.size // 16)


@given(x=views(NUMPY_FLOATS, NOT_EMPTY), data=st.data())
def test_softmax_and_its_logarithms(x, data):
    axis, mask = data.draw(axes(x)), data.draw(masks(x))
    total = np.log(np.exp(wide(x)).sum(axis, keepdims=True, where=mask))
    logarithms = np.where(mask, wide(x) - total, -np.inf)
    assert_close(af.logsumexp(x, axis, keepdims=True, where=mask), total, x.dtype, scale=8)
    assert_close(af.log_softmax(x, axis, where=mask), logarithms, x.dtype, scale=8)
    assert_close(af.softmax(x, axis, where=mask), np.exp(logarithms), x.dtype, units=64)


@pytest.mark.parametrize("name", ["cumulative_sum", "cumulative_prod"])
@given(x=views(shape=shapes(1, size=200), specials=True), initial=st.booleans(), data=st.data())
def test_scans(name, x, initial, data):
    options = {"axis": data.draw(one_axis(x)), "include_initial": initial}
    reference = getattr(np, name)
    scale = reference(abs(x.astype("float64")), **options)
    dtype = reference(x, **options).dtype
    assert_close(getattr(af, name)(x, **options), reference(wide(x), **options), dtype, scale, units=32)


EXACT_PAIRS = "add multiply divide minimum maximum equal not_equal less less_equal greater greater_equal"


@pytest.mark.parametrize("name", [*EXACT_PAIRS.split(), "subtract"])
@given(shape=shapes(), ties=st.booleans(), data=st.data())
def test_pairs_promote_and_broadcast(name, shape, ties, data):
    a = data.draw(views(NUMBERS if name == "subtract" else NUMPY_DTYPES, broadcastable(shape), True, ties))
    b = data.draw(views(NUMPY_DTYPES, broadcastable(shape), True, ties) | st.sampled_from([2, 0, 1.5, True]))
    a, b = data.draw(st.permutations([a, b]))
    assert_equal(getattr(af, name)(a, b), getattr(np, name)(a, b))


@given(a=views(NUMBERS, specials=True), data=st.data())
def test_pow(a, data):
    b = data.draw(views([a.dtype], broadcastable(a.shape), specials=True, ties=a.dtype.kind != "f"))
    # np.power takes short cuts for some exponents, so that no broadcast one is given to it.
    want = np.power(wide(a), np.broadcast_to(wide(b), a.shape).copy())
    assert_close(af.pow(a, b), want, a.dtype, units=3)


@pytest.mark.parametrize("name", ["negative", "abs", "sqrt", "exp", "log", "log1p", "tanh"])
@given(x=views(NUMBERS, specials=True))
def test_functions_of_one_element(name, x):
    reference = getattr(np, name)
    dtype = reference(x).dtype
    assert_close(
        getattr(af, name)(x), reference(x.astype("float64") if dtype.kind == "f" else x), dtype, units=3
    )


CIRCULAR = ["sin", "cos", "tan", "asin", "acos", "atan"]


@pytest.mark.parametrize("name", [*CIRCULAR, *(f"{name}h" for name in CIRCULAR), "expm1", "log2", "log10"])
@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64", "float16", "float32", "float64"])
def test_elementary_functions(name, dtype):
    x = (np.arange(1200) / 40 - 15 * (dtype != "uint16")).astype(dtype).reshape(30, 40).T[::-1]
    reference = getattr(np, name)
    assert_close(getattr(af, name)(x), reference(x.astype("float64")), reference(x).dtype, units=3)


@given(shape=shapes(), data=st.data())
def test_where(shape, data):
    a, b = (data.draw(views(shape=broadcastable(shape), specials=True)) for _ in range(2))
    condition = data.draw(views([np.dtype(bool)], broadcastable(shape)))
    assert_equal(af.where(condition, a, b), np.where(condition, a, b))


@given(x=views(specials=True), dtype=st.sampled_from(NUMPY_DTYPES))
def test_astype(x, dtype):
    if x.dtype.kind == "f" and dtype.kind in "iu":  # NumPy's cast is undefined out of range
        x = abs(np.where(np.isfinite(x), x, 0))
    assert_equal(af.astype(x, dtype), x.astype(dtype))


@pytest.mark.parametrize(
    ("op", "reference"),
    {
        "add": np.add,
        "sub": np.subtract,
        "mul": np.multiply,
        "min": np.minimum,
        "max": np.maximum,
        "eq": np.equal,
    }.items(),
)
@given(out=views(NUMBERS, specials=True, repeats=False), overlaps=st.booleans(), data=st.data())
def test_accumulate(op, reference, out, overlaps, data):
    x = np.flip(out) if overlaps else data.draw(views([out.dtype], broadcastable(out.shape), specials=True))
    want = reference(out, x).astype(out.dtype)
    assert af.accumulate(out, x, op) is out
    assert_equal(out, want)


@given(x=views(INTEGERS), data=st.data())
def test_a_reduction_accumulates_into_a_view(x, data):
    axis = data.draw(axes(x))
    total = x.sum(axis)
    out = data.draw(views([total.dtype], total.shape, repeats=False))
    want = out + total
    assert af.sum(x, axis, out=out, accumulate=True) is out
    assert_equal(out, want)


@given(shape=shapes(), data=st.data())
def test_broadcast_mirrors_a_reduction(shape, data):
    whole = np.empty(shape)
    axis = data.draw(axes(whole).filter(lambda axis: axis is not None))
    x = data.draw(views(shape=whole.sum(axis).shape))
    assert_equal(af.broadcast(x, shape, axis), np.broadcast_to(np.expand_dims(x, axis), shape))


@pytest.mark.parametrize(("op", "reference"), {"add": np.add, "min": np.minimum, "max": np.maximum}.items())
@given(x=views([np.dtype("int64")], WITH_AN_AXIS), length=st.integers(1, 9), data=st.data())
def test_scatter_and_gather(op, reference, x, length, data):
    axis = data.draw(one_axis(x)) % x.ndim
    indices = data.draw(views(INTEGERS, x.shape)) % length
    identity = {"add": 0, "min": 2**63 - 1, "max": -(2**63)}[op]
    want = np.full((*x.shape[:axis], length, *x.shape[axis + 1 :]), identity)
    places = list(np.indices(x.shape))
    places[axis] = indices.astype(np.int64)
    reference.at(want, tuple(places), x)
    assert_equal(af.scatter(x, indices, length, op, axis), want)
    assert_equal(af.gather(want, indices, axis), np.take_along_axis(want, places[axis], axis))
    assert_equal(af.gather(want, [0, length - 1, 0], axis), np.take(want, [0, length - 1, 0], axis))


@pytest.mark.parametrize("order", ["tree", "any"])
@given(batch=shapes(0, 2, size=6), sides=shapes(3, 3, size=3000), vector=st.integers(0, 3), data=st.data())
def test_matmul(order, batch, sides, vector, data):
    m, k, n = sides
    a = data.draw(views(shape=(k,) if vector == 1 else (*data.draw(broadcastable(batch)), m, k)))
    b = data.draw(views([a.dtype], (k,) if vector == 2 else (*data.draw(broadcastable(batch)), k, n)))
    scale = abs(a.astype("float64")) @ abs(b.astype("float64"))
    assert_close(af.matmul(a, b, order=order), wide(a) @ wide(b), a.dtype, scale, units=8 + k)


@given(x=views(shape=shapes(min_side=1)), data=st.data())
def test_views(x, data):
    axis, order = data.draw(axes(x)), data.draw(st.permutations(range(x.ndim)))
    assert_equal(af.flip(x, axis), np.flip(x, axis))
    assert_equal(af.permute_dims(x, order), np.permute_dims(x, order))
    assert_equal(af.broadcast_to(x, (2, *x.shape)), np.broadcast_to(x, (2, *x.shape)))
    shape = data.draw(st.permutations([*x.shape[1:], 1, -1]))
    assert_equal(af.reshape(x, shape), x.reshape(shape))


@given(x=views(FLOAT64, shapes(2, 2, min_side=1)))
def test_a_map_has_the_bits_of_its_steps(x):
    centre = x[:, 0]
    steps = [af.Step("sub", centre, per_group=True), "square", af.Step("mul", position=True), ("add", 1)]
    assert_equal(af.sum(x, 1, map=steps), af.sum((x - centre[:, None]) ** 2 * np.arange(x.shape[1]) + 1, 1))
    assert_equal(af.apply(x, [("gt", 0), ("select", x, -1.0)]), np.where(x > 0, x, -1.0))
    assert_equal(
        af.fold(x, lambda total, each: total / 2 + each, 0),
        np.frompyfunc(lambda t, e: t / 2 + e, 2, 1).reduce(x).astype(float),
    )
