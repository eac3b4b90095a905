"""Strategies that draw arrays and views, and the comparisons that the tests share."""

import axfold as af
import ml_dtypes
import numpy as np
from hypothesis import strategies as st

INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMPY_FLOATS = [np.dtype(f"float{bits}") for bits in (16, 32, 64)]
FLOATS = [*NUMPY_FLOATS, np.dtype(ml_dtypes.bfloat16)]
NUMPY_DTYPES = [np.dtype(bool), *INTEGERS, *NUMPY_FLOATS]
FLOAT64 = [np.dtype("float64")]
SPECIALS = [np.nan, np.inf, -np.inf, 0.0, -0.0]


@st.composite
def shapes(draw, min_rank=0, max_rank=4, min_side=0, size=1500):
    shape = []
    for _ in range(draw(st.integers(min_rank, max_rank))):
        side = draw(st.integers(max(min_side, 1), 6) | st.sampled_from([2, 3, 17, 33, 70, 257, min_side]))
        shape.append(side if side <= size else 1)
        size //= max(shape[-1], 1)
    return tuple(shape)


@st.composite
def views(draw, dtypes=NUMPY_DTYPES, shape=None, specials=False, ties=False, repeats=True):
    """Random values behind random strides: stepped, reversed, permuted and repeated."""
    dtype = draw(st.sampled_from(dtypes))
    shape = shape if isinstance(shape, tuple) else draw(shapes() if shape is None else shape)
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    steps = [draw(st.sampled_from([1, 1, 1, -1, 2, -3] + [0] * repeats)) for _ in shape]
    order = draw(st.permutations(range(len(shape))))
    whole = [shape[axis] * abs(steps[axis]) if steps[axis] else 1 for axis in order]
    if ties or dtype.kind == "b":
        values = random.integers(0, 3, whole).astype(dtype)
    elif dtype.kind in "iu":
        values = random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, whole, dtype, endpoint=True)
    else:
        values = random.standard_normal(whole).astype(dtype)
    values = np.asarray(values)
    if specials and dtype in FLOATS and values.size:
        for special in draw(st.lists(st.sampled_from(SPECIALS), max_size=3)):
            values.flat[random.integers(values.size)] = special
    view = values.transpose(np.argsort(order).tolist())[(*(slice(None, None, s or 1) for s in steps), ...)]
    return np.broadcast_to(view, shape) if 0 in steps else view


@st.composite
def broadcastable(draw, shape):
    kept = shape[draw(st.integers(0, len(shape))) :] if draw(st.booleans()) else shape
    return tuple(side if draw(st.integers(0, 3)) else 1 for side in kept)


def one_axis(x):
    return st.integers(-x.ndim, x.ndim - 1)


def axes(x):
    if not x.ndim:
        return st.sampled_from([None, ()])
    return st.none() | one_axis(x) | st.lists(one_axis(x), unique_by=lambda a: a % x.ndim).map(tuple)


def masks(x):
    return views([np.dtype(bool)], broadcastable(x.shape))


def relaid(array, random):
    """The same values in other memory: permuted, and some axes stepped or reversed."""
    order, steps = random.permutation(array.ndim), random.choice([1, 1, -1, 2], array.ndim)
    whole = np.empty([array.shape[axis] * abs(steps[axis]) for axis in order], array.dtype)
    view = whole.transpose(np.argsort(order))[(*(slice(None, None, step) for step in steps), ...)]
    view[...] = array
    return view


def with_gradients(function, arrays, gradient, device=None):
    """The result of function(**arrays), and then the gradient of each array, all as NumPy's."""
    leaves = {name: af.tensor(each, device, requires_grad=True) for name, each in arrays.items()}
    result = function(**leaves)
    result.backward(af.tensor(gradient, result.device))
    return [each.detach().numpy() for each in (result, *(leaf.grad for leaf in leaves.values()))]


def assert_same_bits(got, want):
    got, want = np.asarray(got), np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    np.testing.assert_array_equal(got.view(f"u{got.itemsize}"), want.view(f"u{got.itemsize}"))


def assert_equal(got, want):
    np.testing.assert_array_equal(np.asarray(got), np.asarray(want), strict=True)


def assert_close(got, want, dtype, scale=0.0, units=8):
    """`want` is a float64 reference, and `scale` the size of the terms that may have cancelled in it."""
    got, want = np.asarray(got), np.asarray(want)
    assert (got.dtype, got.shape) == (dtype, want.shape)
    if got.dtype not in FLOATS:
        return assert_equal(got, want)
    limits = ml_dtypes.finfo(dtype)
    with np.errstate(all="ignore"):
        got, rounded = got.astype("float64"), want.astype(dtype).astype("float64")
        allowed = units * (float(limits.eps) * (abs(want) + scale) + float(limits.smallest_subnormal))
        close = (np.isfinite(rounded) & (abs(got - want) <= allowed)) | (got == rounded)
        close |= np.isnan(got) & np.isnan(want)
    assert close.all(), f"{got[~close][:5]} is not {want[~close][:5]}"
