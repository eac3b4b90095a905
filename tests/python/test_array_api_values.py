"""Every function and operator of axfold.array_api gives what array-api-strict gives, special values too."""

import operator
from math import inf, nan

import array_api_strict as strict
import axfold as af
import axfold.array_api as xp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

BOOL = ["bool"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float32", "float64"]
COMPLEX = ["complex64", "complex128"]
REAL = INTEGERS + FLOATS
NUMERIC = REAL + COMPLEX
ALL = BOOL + NUMERIC

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
few = settings(max_examples=settings().max_examples // 2)


def call(namespace, function, arguments, keywords):
    """NumPy's arrays and dtypes stand for those of the namespace."""

    def own(value):
        if isinstance(value, np.ndarray):
            return namespace.asarray(value, copy=True)
        if isinstance(value, list | tuple):
            return type(value)(map(own, value))
        return getattr(namespace, value.name) if isinstance(value, np.dtype) else value

    function = getattr(namespace, function) if isinstance(function, str) else function
    return function(*own(arguments), **{name: own(value) for name, value in keywords.items()})


def compare(function, *arguments, units=0, scale=0.0, signed_zeros=True, **keywords):
    """Floats may differ by `units` in the last place, of the result or of `scale`."""
    got, wanted = (call(namespace, function, arguments, keywords) for namespace in (xp, strict))
    assert isinstance(got, tuple) == isinstance(wanted, tuple)
    assert getattr(got, "_fields", None) == getattr(wanted, "_fields", None)
    pairs = zip(got, wanted, strict=True) if isinstance(got, tuple) else [(got, wanted)]
    for ours, theirs in pairs:
        assert isinstance(ours, af.Tensor)
        assert_matches(ours.numpy(), np.from_dlpack(theirs), units, scale, signed_zeros)


def assert_matches(got, wanted, units=0, scale=0.0, signed_zeros=True):
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    if got.dtype.kind == "c":
        scale = scale + np.nan_to_num(np.maximum(abs(wanted.real), abs(wanted.imag)), posinf=0)
        for part in (np.real, np.imag):
            assert_matches(part(got), part(wanted), units, scale, signed_zeros)
        return
    same = got == wanted
    if got.dtype.kind == "f":
        limits = np.finfo(got.dtype)
        allowed = units * (limits.eps * abs(wanted) + limits.eps * scale + limits.smallest_subnormal)
        same |= np.isfinite(wanted) & (abs(got - wanted) <= allowed)
        if signed_zeros:
            same &= (got != 0) | (wanted != 0) | (np.signbit(got) == np.signbit(wanted))
        same |= np.isnan(got) & np.isnan(wanted)
    assert same.all(), f"{got[~same]} is not {wanted[~same]}"


def specials(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "c":
        parts = np.array([0.0, -0.0, 1, -2, np.inf, -np.inf, np.nan])
        return np.array([complex(real, imag) for real in parts for imag in parts], dtype)
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        sizes = np.array([0, limits.smallest_subnormal, 0.5, 1, 1.5, 2, 3, limits.max, np.inf], dtype)
        return np.array([*sizes, *-sizes, np.nan], dtype)
    limits = np.iinfo(dtype)
    values = (limits.min, -2, -1, 0, 1, 2, 7, limits.bits, limits.max)
    return np.array([value for value in values if value >= limits.min], dtype)


def shapes(min_dims=0, min_side=0):
    return hnp.array_shapes(min_dims=min_dims, max_dims=4, min_side=min_side, max_side=4)


@st.composite
def arrays(draw, dtypes=ALL, shape=None, tame=False):
    """Tame elements are small, so that no order of operations overflows."""
    dtype = np.dtype(draw(st.sampled_from(dtypes)))
    if not tame or dtype.kind in "biu":
        elements = hnp.from_dtype(dtype) | st.sampled_from(specials(dtype).tolist())
    else:
        parts = st.integers(-16, 16).map(lambda eighths: eighths / 8)
        rare = st.sampled_from([np.nan, np.inf, -np.inf, -0.0])
        elements = st.builds(complex, parts, parts) if dtype.kind == "c" else st.one_of(*[parts] * 9, rare)
    return draw(hnp.arrays(dtype, shapes() if shape is None else shape, elements=elements))


def partners(dtype, dtypes=ALL):
    """Those of `dtypes` that the standard promotes with `dtype`."""

    def promotes(other):
        try:
            return strict.result_type(getattr(strict, str(dtype)), getattr(strict, other))
        except TypeError:
            return False

    return list(filter(promotes, dtypes))


def one_axis(rank):
    return st.integers(-rank, rank - 1) if rank else st.nothing()


def axes(rank):
    return st.none() | one_axis(rank) | hnp.valid_tuple_axes(rank)


def dtypes_or_none(names=ALL):
    return st.none() | st.sampled_from(names).map(np.dtype)


def table(*rows):
    return {name: details for names, *details in rows for name in names.split()}


# The dtypes, and by how many units in the last place the two libraries may differ.
UNARY = table(
    ("negative positive conj real round isnan isinf isfinite", NUMERIC, 0),
    ("abs square sign", NUMERIC, 4),
    ("exp expm1 log log1p log2 log10 sqrt reciprocal", FLOATS + COMPLEX, 8),
    ("imag", COMPLEX, 0),
    ("ceil floor trunc", REAL, 0),
    ("signbit", FLOATS, 0),
    ("acos acosh asin asinh atan atanh cos cosh sin sinh tan tanh", FLOATS + COMPLEX, 8),
    ("bitwise_invert", BOOL + INTEGERS, 0),
    ("logical_not", BOOL, 0),
)
BINARY = table(
    ("add subtract multiply", NUMERIC, 0),
    ("divide", FLOATS + COMPLEX, 0),
    ("equal not_equal", ALL, 0),
    ("less less_equal greater greater_equal maximum minimum remainder", REAL, 0),
    ("floor_divide", REAL, 4),
    ("pow", NUMERIC, 4),
    ("copysign nextafter", FLOATS, 0),
    ("atan2 hypot logaddexp", FLOATS, 4),
    ("bitwise_and bitwise_or bitwise_xor", BOOL + INTEGERS, 0),
    ("bitwise_left_shift bitwise_right_shift", INTEGERS, 0),
    ("logical_and logical_or logical_xor", BOOL, 0),
)
OPERATORS = {
    **{"abs": "abs", "negative": "neg", "positive": "pos", "bitwise_invert": "invert"},
    **{"add": "add", "subtract": "sub", "multiply": "mul", "divide": "truediv", "pow": "pow"},
    **{"floor_divide": "floordiv", "remainder": "mod", "equal": "eq", "not_equal": "ne"},
    **{"less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge"},
    **{"bitwise_and": "and", "bitwise_or": "or", "bitwise_xor": "xor"},
    **{"bitwise_left_shift": "lshift", "bitwise_right_shift": "rshift"},
}


def forms(name, in_place=False):
    """The function, and its operators."""
    methods = [f"__{prefix}{OPERATORS.get(name)}__" for prefix in ("", "i")[: 1 + in_place]]
    return [name, *(getattr(operator, method) for method in methods if hasattr(operator, method))]


def replaced(x, condition, value):
    if isinstance(x, np.ndarray):
        return np.where(condition, value, x)
    return value if condition else x


def moderate(x, limit=1e12):
    """The standard leaves open what a complex product or quotient gives where a part overflows."""
    return replaced(x, ~((np.abs(x) > 1 / limit) & (np.abs(x) < limit)), 1)


def check_unary(name, x):
    options = {"units": UNARY[name][1]}
    if x.dtype.kind == "c":
        if name in ("square", "reciprocal", "expm1", "sign"):  # test_where_numpy_departs has the last two
            x, options["signed_zeros"] = moderate(x, 50 if name == "expm1" else 1e12), False
        if name in ("expm1", "log1p"):  # NumPy loses the digits of a small result
            options["scale"] = 1.0
        if name.removesuffix("h") in ("sin", "cos", "tan"):  # some signs are open beside an infinity or NaN
            compare(sizes_of_parts, name, x, **options)
            x = replaced(x, ~np.isfinite(x), 0)
    for form in forms(name):
        compare(form, x, **options)


def sizes_of_parts(name, x):
    namespace = x.__array_namespace__()
    result = getattr(namespace, name)(x)
    return abs(namespace.real(result)), abs(namespace.imag(result))


def check_binary(name, x1, x2):
    dtype = np.result_type(x1, x2)
    options = {"units": BINARY[name][1], "signed_zeros": name not in ("maximum", "minimum")}
    if dtype.kind in "iu" and (name == "pow" or "shift" in name):  # open for a negative x2
        x2 = replaced(x2, x2 < 0, 3)
    if np.iscomplexobj(x1) != np.iscomplexobj(x2):  # NumPy gives the real one an imaginary part of +0
        options["signed_zeros"] = False
    if dtype.kind == "c" and name in ("multiply", "divide"):
        x1, x2, options = moderate(x1), moderate(x2), {"units": 8, "signed_zeros": False}
    if dtype.kind == "c" and name == "pow":  # exp(x2 * log(x1)) magnifies the error of its argument
        x1, x2, options = moderate(x1), moderate(x2, 2.5), {"units": 512, "signed_zeros": False}
    if dtype.kind == "f" and name == "floor_divide":  # test_where_numpy_departs has the infinities
        x1, x2 = (replaced(x, np.isinf(x), 1.0) for x in (x1, x2))
    if dtype.kind == "f" and name == "pow" and np.size(x2) == 1:  # NumPy takes a root for one of 0.5
        x2 = replaced(x2, x2 == 0.5, 1.5)
    if name == "logaddexp":
        options["scale"] = 1.0
    fits = isinstance(x1, np.ndarray) and (dtype, np.broadcast(x1, x2).shape) == (x1.dtype, x1.shape)
    for form in forms(name, in_place=fits):
        compare(form, x1, x2, **options)


@pytest.mark.parametrize("name", UNARY)
def test_special_values_of_one_argument(name):
    for dtype in UNARY[name][0]:
        check_unary(name, specials(dtype))


@pytest.mark.parametrize("name", BINARY)
def test_special_values_of_two_arguments(name):
    for dtype in BINARY[name][0]:
        check_binary(name, *np.meshgrid(specials(dtype), specials(dtype)))


@pytest.mark.parametrize(
    ("name", "arguments", "wanted"),
    [
        ("floor_divide", (inf, 2.0), inf),
        ("floor_divide", (inf, -2.0), -inf),
        ("floor_divide", (inf, inf), nan),
        ("floor_divide", (1.0, inf), 0.0),
        ("floor_divide", (1.0, -inf), -0.0),
        ("floor_divide", (-1.0, inf), -0.0),
        ("pow", (-inf, 0.5), inf),
        ("pow", (-0.0, 0.5), 0.0),
        ("expm1", [complex(-0.0, 0)], 0j),
        ("expm1", [complex(inf, 0)], complex(inf, 0)),
        ("expm1", [complex(-inf, inf)], complex(-1, 0)),
        ("expm1", [complex(inf, nan)], complex(inf, nan)),
        ("expm1", [complex(nan, 0)], complex(nan, 0)),
        ("expm1", [complex(1, inf)], complex(nan, nan)),
        ("add", (complex(1, -0.0), 1.0), complex(2, -0.0)),
        ("sign", [0j], 0j),
        ("sign", [complex(inf, nan)], complex(nan, nan)),
    ],
)
def test_where_numpy_departs(name, arguments, wanted):
    """array-api-strict gives NumPy's values, so these come from the standard's lists of special cases."""
    got = getattr(xp, name)(xp.asarray(arguments[0]), *arguments[1:])
    assert_matches(got.numpy(), np.array(wanted))


@pytest.mark.parametrize("name", UNARY)
@few
@given(data=st.data())
def test_one_argument(name, data):
    check_unary(name, data.draw(arrays(UNARY[name][0])))


@pytest.mark.parametrize("name", BINARY)
@few
@given(data=st.data(), both=hnp.mutually_broadcastable_shapes(num_shapes=2, min_side=0, max_side=4))
def test_two_arguments(name, data, both):
    dtypes = BINARY[name][0]
    x1 = data.draw(arrays(dtypes, both.input_shapes[0]))
    check_binary(name, x1, data.draw(arrays(partners(x1.dtype, dtypes), both.input_shapes[1])))
    scalar = data.draw(
        arrays([x1.dtype], ()).map(np.ndarray.item) | st.sampled_from(small_scalars(x1, dtypes))
    )
    check_binary(name, x1, scalar)
    check_binary(name, scalar, x1)


def small_scalars(x, dtypes):
    if x.dtype.kind in "biu":
        return [True] if x.dtype == bool else [2]
    return [2, -1, 1.5, *([1j] if "complex64" in dtypes else [])]


@given(arrays(REAL), st.data())
def test_clip(x, data):
    shape = hnp.broadcastable_shapes(x.shape, min_side=0)
    bounds = arrays([x.dtype], data.draw(shape))
    low, high = data.draw(bounds), data.draw(bounds)
    low, high = (np.asarray(np.where(low > high, *pair)) for pair in ((high, low), (low, high)))
    if not low.ndim and data.draw(st.booleans()):
        low, high = low.item(), high.item()
    for limits in ({}, {"min": low}, {"max": high}, {"min": low, "max": high}):
        compare("clip", x, signed_zeros=False, **limits)


@given(st.data(), hnp.mutually_broadcastable_shapes(num_shapes=3, min_side=0, max_side=4))
def test_broadcasting_and_where(data, three):
    condition, x1 = (
        data.draw(arrays(BOOL, three.input_shapes[0])),
        data.draw(arrays(ALL, three.input_shapes[1])),
    )
    x2 = data.draw(arrays(partners(x1.dtype), three.input_shapes[2]))
    scalar = data.draw(st.sampled_from(small_scalars(x1, ALL)))
    for choices in ((x1, x2), (x1, scalar), (scalar, x1)):
        compare("where", condition, *choices)
    compare("broadcast_arrays", condition, x1, x2)
    compare("broadcast_to", x1, three.result_shape)
    assert xp.broadcast_shapes(*three.input_shapes) == three.result_shape


@given(arrays(), st.sampled_from(ALL).map(np.dtype))
def test_astype(x, dtype):
    if x.dtype.kind == "c" and dtype.kind != "c":  # array-api-strict refuses even the cast to bool
        assert_matches(xp.astype(xp.asarray(x), xp.bool).numpy(), x.astype(bool))
        x = x.real.copy()
    if x.dtype.kind == "f" and dtype.kind in "iu":  # open outside the dtype's range
        x = np.where((x > np.iinfo(dtype).min) & (x < np.iinfo(dtype).max), x, 0)
    compare("astype", x, dtype)


@given(arrays(), st.data())
def test_creation(x, data):
    dtype, fill = data.draw(dtypes_or_none()), data.draw(arrays([x.dtype], ())).item()
    compare("asarray", x.tolist(), dtype=x.dtype)
    compare("from_dlpack", x)
    if x.dtype != "uint64":
        compare("asarray", x.tolist())
        compare("full", x.shape, fill)
    compare("full", x.shape, fill, dtype=x.dtype)
    compare("full_like", x, fill)
    for name in ("zeros", "ones"):
        compare(name, x.shape, dtype=dtype)
        compare(f"{name}_like", x, dtype=dtype)
    for name, like in (("empty", x.shape), ("empty_like", x)):
        got, wanted = (np.from_dlpack(call(each, name, [like], {"dtype": dtype})) for each in (xp, strict))
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)


@given(arrays(shape=shapes(2)), st.integers(-5, 5) | st.integers(-(2**62), 2**62), dtypes_or_none())
def test_diagonals(x, k, dtype):
    compare("tril", x, k=k)
    compare("triu", x, k=k)
    compare("eye", *x.shape[-2:], k=k, dtype=dtype)
    compare("eye", x.shape[0], k=k)


@given(st.data(), st.integers(0, 20), st.booleans())
def test_ranges(data, count, endpoint):
    number = st.integers(-40, 40) | st.integers(-160, 160).map(lambda quarters: quarters / 4)
    start, stop, step = data.draw(number), data.draw(number), data.draw(number.filter(bool))
    is_whole = all(isinstance(each, int) for each in (start, stop, step))
    compare("arange", start)
    compare("arange", start, stop, step, dtype=data.draw(dtypes_or_none(FLOATS + ["int8"] * is_whole)))
    options = {"endpoint": endpoint, "units": 4, "scale": 40.0, "signed_zeros": False}
    compare("linspace", start, stop, count, dtype=data.draw(dtypes_or_none(FLOATS + COMPLEX)), **options)
    compare("linspace", start, complex(stop, step), count, **options)


@given(st.sampled_from(NUMERIC), st.sampled_from(["xy", "ij"]), st.data())
def test_meshgrid(dtype, indexing, data):
    vectors = data.draw(st.lists(arrays([dtype], st.integers(0, 3)), max_size=4))
    compare("meshgrid", *vectors, indexing=indexing)


@given(arrays(), st.data())
def test_views(x, data):
    rank = x.ndim
    order, other = (tuple(data.draw(st.permutations(range(rank)))) for _ in range(2))
    count = data.draw(st.integers(0, rank))
    compare("permute_dims", x, order)
    compare("moveaxis", x, order[:count], tuple(axis - rank for axis in other[:count]))
    compare("flip", x, axis=data.draw(axes(rank)))
    compare(
        "reshape", x, tuple(x.shape[axis] for axis in order), copy=data.draw(st.sampled_from([None, True]))
    )
    compare("reshape", x, (-1, 1))
    compare("expand_dims", x, data.draw(one_axis(rank + 1)))
    compare("expand_dims", x, data.draw(hnp.valid_tuple_axes(rank + 2, min_size=2, max_size=2)))
    compare("squeeze", x, tuple(axis for axis in order[:count] if x.shape[axis] == 1))
    if rank:
        compare("unstack", x, axis=data.draw(one_axis(rank)))
    if rank >= 2:
        compare("matrix_transpose", x)
        compare(operator.attrgetter("mT"), x)
    if rank == 2:
        compare(operator.attrgetter("T"), x)


@given(arrays(), st.data())
def test_joining_and_repeating(x, data):
    y = data.draw(arrays(partners(x.dtype), x.shape))
    axis, shift = data.draw(st.none() | one_axis(x.ndim)), st.integers(-100, 100)
    compare("concat", [x, y], axis=axis)
    compare("stack", (x, y), axis=data.draw(one_axis(x.ndim + 1)))
    compare("tile", x, tuple(data.draw(st.lists(st.integers(0, 2), max_size=5))))
    length = st.sampled_from([1, x.size if axis is None else x.shape[axis]])
    counts = st.integers(0, 3) | hnp.arrays(st.sampled_from(INTEGERS), length, elements=st.integers(0, 3))
    compare("repeat", x, data.draw(counts), axis=axis)
    compare("roll", x, data.draw(shift), axis=axis)
    if x.ndim:
        several = data.draw(hnp.valid_tuple_axes(x.ndim, min_size=1))
        compare("roll", x, tuple(data.draw(shift) for _ in several), axis=several)


def indices(length, shape):
    return hnp.arrays("int64", shape, elements=st.integers(-length, length - 1))


@given(arrays(shape=shapes(1, 1)), st.data())
def test_taking(x, data):
    axis, count = data.draw(one_axis(x.ndim)), data.draw(st.integers(0, 5))
    compare("take", x, data.draw(indices(x.shape[axis], count)), axis=axis)
    shape = list(x.shape)
    shape[axis] = count
    compare("take_along_axis", x, data.draw(indices(x.shape[axis], tuple(shape))), axis=axis)
    several = data.draw(hnp.mutually_broadcastable_shapes(num_shapes=x.ndim, max_dims=2)).input_shapes
    key = [data.draw(indices(n, each) | one_axis(n)) for n, each in zip(x.shape, several, strict=True)]
    compare(operator.getitem, x, tuple(key))


def assigned(x, key, value):
    x[key] = value
    return x


@given(arrays(), st.data())
def test_indexing_and_assignment(x, data):
    basic = data.draw(hnp.basic_indices(x.shape, allow_newaxis=False))
    basic = basic if isinstance(basic, tuple) else (basic,)
    basic = basic if Ellipsis in basic else (*basic, ...)
    mask = data.draw(arrays(BOOL, x.shape[: data.draw(st.integers(0, x.ndim))]))
    compare(operator.getitem, x, (None, *basic))
    for key in (basic, mask):
        compare(operator.getitem, x, key)
        compare(assigned, x, key, data.draw(arrays([x.dtype], ())).item())
        compare(assigned, x, key, data.draw(arrays([x.dtype], x[key].shape)))


@given(arrays(shape=()))
def test_python_scalars(x):
    kinds = {"c": (bool, complex), "f": (bool, complex, float)}.get(x.dtype.kind, (bool, complex, float, int))
    for kind in (*kinds, *[operator.index] * (x.dtype.kind in "iu")):
        assert repr(kind(xp.asarray(x))) == repr(kind(strict.asarray(x)))


REDUCTIONS = table(
    ("all any count_nonzero", ALL, 0),
    ("min max argmin argmax", REAL, 1),
    ("sum prod", NUMERIC, 0),
    ("mean", FLOATS + COMPLEX, 0),
    ("var std", FLOATS, 1),
)


@pytest.mark.parametrize("name", REDUCTIONS)
@few
@given(data=st.data(), keepdims=st.booleans())
def test_reductions(name, data, keepdims):
    dtypes, min_side = REDUCTIONS[name]
    rounds = name in ("sum", "prod", "mean", "var", "std")
    shape = hnp.array_shapes(min_dims=0, max_dims=3, min_side=min_side, max_side=3)
    x = data.draw(arrays(dtypes, shape, tame=rounds))
    axis = data.draw(st.none() | one_axis(x.ndim) if "arg" in name else axes(x.ndim))
    options = {"units": 32, "scale": 1.0} if rounds else {}
    if name in ("sum", "prod"):
        options["dtype"] = data.draw(wider(x))
        x = moderate(x) if name == "prod" and np.dtype(options["dtype"] or x.dtype).kind == "c" else x
    if name in ("var", "std"):
        options["correction"] = data.draw(st.sampled_from([0, 0.5]))
    compare(name, x, axis=axis, keepdims=keepdims, signed_zeros=False, **options)


def wider(x):
    return dtypes_or_none([name for name in partners(x.dtype) if np.can_cast(x.dtype, name)])


@given(arrays(NUMERIC, shapes(1), tame=True), st.data(), st.booleans())
def test_scans_and_differences(x, data, include_initial):
    axis = data.draw(one_axis(x.ndim))
    options = {"axis": axis, "dtype": data.draw(wider(x)), "include_initial": include_initial}
    compare("cumulative_sum", x, signed_zeros=False, **options)
    is_complex = np.dtype(options["dtype"] or x.dtype).kind == "c"
    compare("cumulative_prod", moderate(x) if is_complex else x, signed_zeros=not is_complex, **options)
    ends = {name: data.draw(st.none() | arrays([x.dtype], x.shape)) for name in ("prepend", "append")}
    compare("diff", x, axis=axis, n=data.draw(st.integers(1, 5)), **ends)


@given(arrays(REAL, shapes(1)), st.data(), st.booleans())
def test_sorting_and_searching(x, data, descending):
    axis = data.draw(one_axis(x.ndim))
    compare("sort", x, axis=axis, descending=descending, signed_zeros=False)
    compare("argsort", x, axis=axis, descending=descending)
    line, side = x.ravel(), data.draw(st.sampled_from(["left", "right"]))
    sought = data.draw(arrays(partners(x.dtype, REAL)) | st.just(x) | st.just(2))
    compare("searchsorted", np.sort(line), sought, side=side)
    compare("searchsorted", line, sought, side=side, sorter=np.argsort(line))


@given(arrays(), st.data(), st.booleans())
def test_sets(x, data, invert):
    if x.ndim:
        compare("nonzero", x)
    others = data.draw(arrays(partners(x.dtype)) | st.just(x) | st.sampled_from(small_scalars(x, ALL)))
    for both in ((x, others), (others, x)):  # array-api-strict takes only integers, and ignores `invert`
        assert_matches(call(xp, "isin", both, {"invert": invert}).numpy(), np.isin(*both, invert=invert))
    if x.dtype.kind == "c":  # the order among NaNs is open
        x = replaced(x, np.isnan(x), 0)
    compare("unique_counts", x, signed_zeros=False)
    for name in ("unique_all", "unique_inverse"):
        compare(name, replaced(x, np.isnan(x), False), signed_zeros=False)
    wanted = np.sort(np.from_dlpack(strict.unique_values(strict.asarray(x))))
    assert_matches(xp.unique_values(xp.asarray(x)).numpy(), wanted, signed_zeros=False)


@given(st.data(), hnp.mutually_broadcastable_shapes(signature=np.matmul.signature, min_side=0, max_side=3))
def test_products(data, both):
    def factor(dtypes, shape):  # finite, as NumPy's BLAS skips a product with 0
        x = data.draw(arrays(dtypes, shape, tame=True))
        return replaced(x, ~np.isfinite(x), 1)

    x1 = factor(NUMERIC, both.input_shapes[0])
    x2 = factor(partners(x1.dtype), both.input_shapes[1])
    for form in ("matmul", operator.matmul):
        compare(form, x1, x2, signed_zeros=False)
    if x1.ndim > 1:
        square = factor([x1.dtype], x1.shape[-1:] * 2)
        compare(operator.imatmul, x1, square, signed_zeros=False)
    compare("tensordot", x1, x2, axes=([-1], [max(x2.ndim - 2, 0)]), signed_zeros=False)
    compare("tensordot", x1, x1.T, axes=data.draw(st.integers(0, 1)), signed_zeros=False)
    y = factor([x2.dtype], x1.shape)
    compare("vecdot", x1, y, axis=data.draw(st.integers(-x1.ndim, -1)), signed_zeros=False)
