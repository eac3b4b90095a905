"""Rounding, tests, logic, bits, joining and maps that fork, beside NumPy."""

import operator

import axfold as af
import numpy as np
import pytest
from arrays import INTEGERS, NUMPY_DTYPES, NUMPY_FLOATS, assert_close, assert_equal, assert_same_bits

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
BITS = [np.dtype(bool), *INTEGERS]


def samples(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return np.array([0, 1, 2, 5, limits.bits - 1, limits.bits, 100, limits.max, limits.min], dtype)
    limits = np.finfo(dtype)
    positive = [
        0,
        limits.smallest_subnormal,
        0.3,
        0.5,
        1,
        1.5,
        2.5,
        7.75,
        1 / limits.eps - 0.5,
        limits.max,
        np.inf,
    ]
    return np.array([*positive, *(-np.array(positive, dtype)), np.nan], dtype)


def assert_same_with_signs(got, want):
    assert_equal(got, want)
    assert_equal(np.signbit(got)[got == got], np.signbit(want)[want == want])


@pytest.mark.parametrize(
    "name", ["floor", "ceil", "round", "trunc", "square", "isnan", "isinf", "isfinite", "logical_not"]
)
def test_exact_functions_of_one_array(name):
    for dtype in INTEGERS + NUMPY_FLOATS:
        assert_same_with_signs(getattr(af, name)(samples(dtype)), getattr(np, name)(samples(dtype)))


def test_clip():
    for dtype in INTEGERS + NUMPY_FLOATS:
        x = samples(dtype)
        for bounds in ((1, 5), (None, 2), (2, None), (5, 1), (x[:, None], x[:, None, None])):
            assert_equal(af.clip(x, *bounds), np.clip(x, *bounds))
        assert_same_bits(af.clip(x), x)
        assert not np.shares_memory(af.clip(x), x)
    assert_equal(af.clip(np.arange(4), max=1.5), np.array([0, 1, 1.5, 1.5]))


def test_sign():
    for dtype in INTEGERS + NUMPY_FLOATS:
        assert_equal(af.sign(samples(dtype)), np.sign(samples(dtype)))


@pytest.mark.parametrize("dtype", INTEGERS + NUMPY_FLOATS, ids=str)
def test_reciprocals_are_floats(dtype):
    x, result = samples(dtype), np.sqrt(samples(dtype)).dtype
    assert_close(af.reciprocal(x), 1 / x.astype("float64"), result, units=1)
    assert_close(af.rsqrt(x), 1 / np.sqrt(x.astype("float64")), result, units=2)


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 7, -1, -2])
def test_whole_powers(exponent):
    for dtype in NUMPY_FLOATS:
        x = np.array([0, -0.0, 0.3, -1.5, 2.5, np.inf, -np.inf, np.nan], dtype)
        assert_close(af.powi(x, exponent), x.astype("float64") ** exponent, dtype)
    for dtype in INTEGERS if exponent >= 0 else ():
        assert_equal(af.powi(samples(dtype), exponent), samples(dtype) ** exponent)


@pytest.mark.parametrize("name", ["logical_and", "logical_or", "logical_xor"])
def test_logic_on_any_two_dtypes(name):
    for first in NUMPY_DTYPES:
        for second in NUMPY_DTYPES:
            x, y = samples(first)[:, None], samples(second)
            assert_equal(getattr(af, name)(x, y), getattr(np, name)(x, y))


@pytest.mark.parametrize(
    ("name", "symbol", "in_place", "dtypes"),
    [
        ("bitwise_and", operator.and_, operator.iand, BITS),
        ("bitwise_or", operator.or_, operator.ior, BITS),
        ("bitwise_xor", operator.xor, operator.ixor, BITS),
        ("bitwise_left_shift", operator.lshift, operator.ilshift, INTEGERS),
        ("bitwise_right_shift", operator.rshift, operator.irshift, INTEGERS),
    ],
)
def test_bitwise_functions_and_their_operators(name, symbol, in_place, dtypes):
    for dtype in dtypes:
        x, y = samples(dtype)[:, None], samples(dtype)
        assert_equal(getattr(af, name)(x, y), symbol(x, y))
        assert_equal(symbol(af.tensor(x), y), symbol(x, y))
        assert_equal(symbol(True if dtype.kind == "b" else 3, af.tensor(y)), symbol(dtype.type(3), y))
        assert_equal(in_place(af.tensor(y.copy()), y[::-1].copy()), symbol(y, y[::-1]))
    assert_equal(symbol(af.tensor(np.uint8([200])), np.int8([3])), symbol(np.uint8([200]), np.int8([3])))
    with pytest.raises(TypeError, match="float64"):
        symbol(af.tensor([1.0]), 1)


def test_invert():
    for dtype in BITS:
        assert_equal(af.bitwise_invert(samples(dtype)), ~samples(dtype))
        assert_equal(~af.tensor(samples(dtype)), ~samples(dtype))


@pytest.mark.parametrize("name", ["concat", "stack"])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_joining(name, axis):
    x = np.arange(6).reshape(2, 3)
    for arrays in ([x], (x.astype("i1"), x[::-1].astype("f2"), x > 2), [x + place for place in range(70)]):
        want = getattr(np, name)(arrays, axis=axis)
        assert_equal(getattr(af, name)(arrays, axis), want)
        out = np.zeros_like(want)
        assert getattr(af, name)([af.tensor(arrays[0]), *arrays[1:]], axis=axis, out=out) is out
        assert_equal(out, want)


@pytest.mark.parametrize(
    "widths", [0, 2, (1, 2), [(1, 2)], [(0, 1), (3, 0)], np.array([[1, 0], [0, 2]])], ids=str
)
def test_pad(widths):
    for dtype in NUMPY_DTYPES:
        x = samples(dtype)[:, None].repeat(2, 1).T
        assert_equal(af.pad(x, widths), np.pad(x, widths))
        assert_equal(af.pad(x, widths, x[0, 1]), np.pad(x, widths, constant_values=x[0, 1]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: af.concat([]), ValueError, "concat"),
        (lambda x: af.concat(3), TypeError, "list of arrays, not 3"),
        (lambda x: af.concat([x, x], None), TypeError, "not None"),
        (lambda x: af.concat([x, x.T]), ValueError, r"\(3, 2\)"),
        (lambda x: af.stack([x, x], 3), IndexError, "axis 3"),
        (lambda x: af.stack([x, np.ma.array(x)]), TypeError, "mask"),
        (lambda x: af.pad(x, -1), ValueError, "-1"),
        (lambda x: af.pad(x, (1, 2, 3)), ValueError, r"\(1, 2, 3\)"),
        (lambda x: af.pad(x, 1, constant_values=2), TypeError, "use 'value'"),
        (lambda x: af.powi(x, 0.5), TypeError, "0.5"),
        (lambda x: af.apply(x, [("mul", af.After(1))]), ValueError, "after step 1"),
        (lambda x: af.apply(x, [("mul", af.After(-1))]), ValueError, "-1"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(np.ones((2, 3)))


def test_a_map_that_forks_has_the_bits_and_the_gradient_of_its_parts():
    x = af.tensor(np.random.default_rng(0).standard_normal((5, 40)), requires_grad=True)
    steps = ["tanh", "square", ("add", af.After(1)), af.Step("mul", af.After(0))]
    forked, apart = x.sum(1, map=steps), ((x.tanh().square() + x.tanh()) * x).sum(1)
    assert_same_bits(forked.numpy(), apart.numpy())
    forked.sum().backward()
    t = np.tanh(x.numpy())
    np.testing.assert_allclose(x.grad.numpy(), t * t + t + x.numpy() * (2 * t + 1) * (1 - t * t), atol=1e-14)


@pytest.mark.parametrize("name", ["floor", "ceil", "round", "trunc"])
def test_rounding_to_an_integer_dtype_rounds_first(name):
    x = np.array([-2.5, -0.75, 0.75, 1.5, 2.5], np.float32)
    assert_equal(getattr(af, name)(x, dtype="int16"), getattr(np, name)(x).astype(np.int16))


@pytest.mark.parametrize("step", ["floor", "ceil", "round", "isfinite", "isinf"])
def test_a_map_does_not_inspect_floats_after_converting_them(step):
    with pytest.raises(TypeError, match=f"{step} would come after floats are converted to int64"):
        af.sum(np.array([0.75, np.inf]), map=[step], dtype="int64")


@pytest.mark.parametrize("name", ["logical_and", "logical_or", "logical_xor"])
@pytest.mark.parametrize(("dtype", "scalar"), [("float16", 1e-10), ("int8", 1000), ("uint8", -256)])
def test_logic_takes_the_truth_of_any_scalar(name, dtype, scalar):
    x = np.array([0, 3], dtype)
    want = getattr(np, name)(x, True)
    assert_equal(getattr(af, name)(x, scalar), want)
    assert_equal(getattr(af, name)(scalar, x), want)
    assert af.count_nonzero(x, map=[(name, scalar)]) == want.sum()


def test_inverted_bools_stay_bools_in_wider_work():
    x = np.array([True, True, False])
    assert af.bitwise_invert(x, out=np.empty(3, np.int32)).tolist() == [0, 0, 1]
    assert af.sum(x, map=["bitwise_invert"]) == 1
    assert not af.any(x[:2], map=["bitwise_invert"])
    assert af.bitwise_invert(x, dtype="int32").tolist() == [-2, -2, -1]


def test_clip_takes_bounds_that_no_integer_could_pass():
    x = np.array([0, 7, 255], np.uint8)
    assert_equal(af.clip(x, -1, 300), x)
    assert af.clip(x, 5, 300).tolist() == [5, 7, 255]
    assert af.clip(x, 500, 300, dtype="int64").tolist() == [300] * 3
    with pytest.raises(TypeError, match="uint8 does not hold the scalar 300"):
        af.clip(x, 300)


def test_the_input_of_a_rounding_may_change_before_backward():
    x = af.tensor([0.5, 1.5], requires_grad=True)
    loss = af.floor(x).sum()
    af.accumulate(x.detach(), 1)
    loss.backward()
    assert x.grad.tolist() == [0, 0]


def test_axes_that_every_operand_has_reversed_are_merged(run_python):
    script = """
        import os, numpy as np, axfold as af
        os.dup2(1, 2)
        image = np.arange(60, dtype="f4").reshape(4, 5, 3)
        view = image[::-1, :, ::-1]
        af.add(view, 1, out=view)
        assert (image.ravel() == np.arange(1, 61)).all()
    """
    assert "shape (60,):" in run_python(script, AXFOLD_LOG="1")


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4"])
def test_division_by_a_scalar_is_exact_beside_its_multiples(dtype):
    limits = np.iinfo(dtype)
    rng = np.random.default_rng(0)
    for divisor in [*range(1, 128), limits.max - 1, limits.max, *rng.integers(1, limits.max, 50).tolist()]:
        quotients = rng.integers(limits.min // divisor, limits.max // divisor + 1, 500)
        near = np.append(quotients[:, None] * divisor + [-1, 0, 1], [limits.min, limits.max])
        x = near.clip(limits.min, limits.max).astype(dtype)
        np.testing.assert_array_equal(af.floor_divide(x, divisor), x // divisor, strict=True)
        np.testing.assert_array_equal(af.remainder(x, divisor), x % divisor, strict=True)


@pytest.mark.parametrize("dtype", ["bool", "i1", "i4"])
def test_a_search_that_stops_early_finds_an_element_anywhere(dtype):
    for place in (0, 2047, 2048, 6143, 6144, 20_000, 49_999, None):
        x = np.zeros((2, 50_000), dtype)
        if place is not None:
            x[1, place] = x[1, -1] = True if dtype == "bool" else np.iinfo(dtype).max
        for y in (x, (x == 0).astype(dtype), ~x):
            for name in ("any", "all", "argmax", "argmin", "max", "min"):
                np.testing.assert_array_equal(getattr(af, name)(y, axis=1), getattr(np, name)(y, axis=1))
