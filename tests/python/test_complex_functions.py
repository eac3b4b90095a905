"""The complex functions of docs/complex.md: their error bounds, and their special values.

The reference is the C library's, in long double, which follows C99's Annex G.
"""

import itertools

import axfold as af
import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
DTYPES = ["complex64", "complex128"]
WIDE = np.clongdouble


def expm1(z):
    near = np.expm1(z.real) * np.cos(z.imag) - 2 * np.sin(z.imag / 2) ** 2
    return joined(np.where(abs(z.real) < 1, near, np.exp(z).real - 1), np.exp(z).imag)


def log1p(z):
    shifted = np.log(joined(z.real + 1, z.imag))
    near = np.log1p(z.real * (2 + z.real) + z.imag**2) / 2
    return joined(np.where(abs(z) < 0.5, near, shifted.real), shifted.imag)


def over(number):
    return lambda z: joined(np.log(z).real / np.log(number), np.log(z).imag / np.log(number))


# The reference, the bound for complex128 in units of the last place, and whether that holds for each part.
FUNCTIONS = {
    "sqrt": (np.sqrt, 3, True),
    "exp": (np.exp, 4, True),
    "log": (np.log, 4, False),
    "log2": (over(np.longdouble(2)), 5, False),
    "log10": (over(np.longdouble(10)), 5, False),
    "expm1": (expm1, 5, False),
    "log1p": (log1p, 6, False),
    **{name: (getattr(np, name), 4, True) for name in ("sin", "cos", "sinh", "cosh")},
    **{name: (getattr(np, name), 8, True) for name in ("tan", "tanh")},
    **{name: (getattr(np, name), 6, True) for name in ("asin", "acos", "asinh", "acosh", "atan", "atanh")},
}


def joined(real, imag, dtype=WIDE):
    z = np.empty(np.broadcast(real, imag).shape, dtype)
    z.real, z.imag = real, imag
    return z


def samples(dtype, count=3000, seed=0):
    """Parts of every size, and points near the unit circle, the branch points and the edge of overflow."""
    random, limits = np.random.default_rng(seed), np.finfo(dtype)

    def sized(low, high):
        return random.choice([-1, 1], count) * 2 ** random.uniform(low, high, count)

    def anything():
        return sized(limits.minexp - limits.nmant, limits.maxexp - 0.01)

    edge = np.log(float(limits.max))
    circle = np.exp(1j * random.uniform(-np.pi, np.pi, count))
    pairs = [
        (anything(), anything()),
        (sized(-4, 4), sized(-4, 4)),
        (sized(-40, 1), sized(-40, 1)),
        (circle.real, circle.imag),
        (circle.real - 1, circle.imag),
        (sized(0, 0) + sized(-60, -1), sized(-60, 0)),
        (sized(0, 0), anything()),
        (sized(0, 0) * random.uniform(0.9 * edge, 2.1 * edge, count), anything()),
        (sized(limits.maxexp - 2, limits.maxexp - 0.01), sized(limits.maxexp - 2, limits.maxexp - 0.01)),
        (sized(limits.minexp - 20, limits.minexp), sized(limits.minexp - 20, limits.minexp)),
    ]
    return np.concatenate([joined(*order, dtype) for pair in pairs for order in (pair, pair[::-1])])


def worst_error(got, want, each_part):
    """In units of the last place of each part, or of the larger. A part that overflows must do so in both."""
    limits, worst = np.finfo(got.dtype), 0
    for ours, exact in ((got.real, want.real), (got.imag, want.imag)):
        size = abs(exact) if each_part else np.maximum(abs(want.real), abs(want.imag))
        unit = np.ldexp(np.longdouble(limits.eps), np.frexp(np.clip(size, limits.tiny, limits.max))[1] - 1)
        clipped = [np.clip(each, -limits.max, limits.max).astype(np.longdouble) for each in (ours, exact)]
        counts = each_part | (size <= limits.max)
        worst = np.max([worst, (abs(clipped[0] - clipped[1]) / unit)[counts].max()])
    return worst


def bound(dtype, wide):
    return wide if dtype == "complex128" else 0.501


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_keeps_its_bound(name, dtype):
    reference, units, each_part = FUNCTIONS[name]
    z = samples(dtype)
    assert worst_error(getattr(af, name)(z), reference(z.astype(WIDE)), each_part) <= bound(dtype, units)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_real_part_of_a_logarithm_survives_on_the_unit_circle(dtype):
    z = np.exp(1j * np.linspace(-3, 3, 2001)).astype(dtype)
    got, want = af.log(z).real, np.log(z.astype(WIDE)).real
    assert (abs(got - want) <= 3 * np.spacing(abs(got))).all()


@pytest.mark.parametrize("dtype", DTYPES)
def test_division_sign_and_abs_do_not_overflow_early(dtype):
    z, w = samples(dtype), samples(dtype, seed=1)
    for divisor in (w, w[::-1]):
        assert worst_error(af.divide(z, divisor), z.astype(WIDE) / divisor, False) <= bound(dtype, 4)
    assert worst_error(af.reciprocal(z), 1 / z.astype(WIDE), False) <= bound(dtype, 3)
    assert worst_error(af.sign(z), z / abs(z.astype(WIDE)), True) <= bound(dtype, 3)
    assert worst_error(af.abs(z), abs(z.astype(WIDE)), True) <= 1


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_power_is_within_the_error_of_its_exponent(dtype):
    random = np.random.default_rng(2)
    z, w = (joined(*random.uniform(-5, 5, (2, 5000)), dtype) for _ in range(2))
    exponent = w * np.log(z.astype(WIDE))
    allowed = np.finfo(dtype).eps * (1 if dtype == "complex64" else 3 + 3 * abs(exponent))
    assert (abs(af.pow(z, w) / np.exp(exponent) - 1) <= allowed).all()
    for whole in (-100, -3, -1, 1, 2, 7, 40):
        want = (z / abs(z)).astype(WIDE) ** whole
        assert abs(af.pow(z / abs(z), whole) - want).max() <= 2 * abs(whole) * np.finfo(dtype).eps


def is_sign_free(name, z, part):
    """Where the Array API standard leaves the sign of a zero or an infinity open, or Annex G has another."""
    growing, turning = (z.imag, z.real) if name in ("sin", "cos", "tan") else (z.real, z.imag)
    if name in ("tan", "tanh") and np.isinf(growing) and part == (name == "tanh"):
        return True
    return np.isnan(z) or (name in ("exp", "expm1", "sin", "cos", "sinh", "cosh") and np.isinf(turning))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_special_values_are_those_of_annex_g(name, dtype):
    parts = [sign * size for size in (0.0, 0.5, 1.0, 2.0, 4.0, 30.0, np.inf) for sign in (1, -1)] + [np.nan]
    z = joined(*np.array(list(itertools.product(parts, parts))).T, dtype)
    got, want = getattr(af, name)(z), FUNCTIONS[name][0](z.astype(WIDE)).astype(dtype)
    wrong = []
    for x, ours, theirs in zip(z, got, want, strict=True):
        for part, (a, b) in enumerate([(ours.real, theirs.real), (ours.imag, theirs.imag)]):
            if is_sign_free(name, x, part) or (name in ("expm1", "log1p") and part == 0 and b == 0):
                a, b = abs(a), abs(b)
            is_close = np.isclose(a, b, rtol=1e-6, atol=0) and np.signbit(a) == np.signbit(b)
            if not (is_close or (np.isnan(a) and np.isnan(b))):
                wrong.append(f"{name}({x}) is {ours}, not {theirs}")
    assert not wrong


INF, NAN = np.inf, np.nan


@pytest.mark.parametrize(
    ("name", "arguments", "want"),
    [
        ("tanh", [complex(INF, 2)], complex(1, 0)),
        ("tanh", [complex(-INF, -2)], complex(-1, -0.0)),
        ("expm1", [complex(-0.0, 0)], complex(0, 0)),
        ("expm1", [complex(-INF, INF)], complex(-1, 0)),
        ("sign", [complex(-0.0, 0)], 0j),
        ("sign", [complex(NAN, INF)], complex(NAN, NAN)),
        ("sign", [complex(-INF, 5)], complex(-1, 0)),
        ("abs", [complex(NAN, -INF)], INF),
        ("round", [complex(2.5, -0.5)], complex(2, -0.0)),
        ("divide", [1 + 2j, complex(INF, 1)], 0j),
        ("divide", [1 - 2j, 0j], complex(INF, -INF)),
        ("divide", [0j, 0j], complex(NAN, NAN)),
        ("divide", [complex(1e308, 1e308), complex(1e308, 1e308)], 1 + 0j),
        ("divide", [complex(INF, 2), 2.0], complex(INF, 1)),
        ("multiply", [complex(INF, 2), 2.0], complex(INF, 4)),
        ("multiply", [-2.0, complex(0, INF)], complex(-0.0, -INF)),
        ("add", [1.0, complex(1, -0.0)], complex(2, -0.0)),
        ("subtract", [1.0, 1 + 0j], complex(0, -0.0)),
        ("pow", [complex(NAN, INF), 0j], 1 + 0j),
        ("pow", [0j, 2.5], 0j),
        ("isinf", [complex(NAN, INF)], True),
        ("isnan", [complex(INF, NAN)], True),
        ("isfinite", [complex(1, INF)], False),
        ("equal", [complex(1, -0.0), 1.0], True),
        ("not_equal", [complex(1, NAN), complex(1, NAN)], True),
    ],
)
def test_a_special_case(name, arguments, want):
    for length in (1, 100):
        got = getattr(af, name)(*(np.full(length, each) for each in arguments))
        assert {repr(each) for each in got.tolist()} == {repr(want)}
