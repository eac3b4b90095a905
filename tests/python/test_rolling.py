"""Rolling statistics against the plain call on each window, and their gradients against its."""

import itertools

import axfold as af
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

REDUCTIONS = ["sum", "mean", "min", "max", "count", "var", "std"]
NAN, INF = np.nan, np.inf


def reach(window, center):
    after = (window - 1) // 2 if center else 0
    return window - 1 - after, after


def windows_of(x, window, center, axis):
    """With one more axis, the last, and 0 in the places beyond the ends."""
    widths = [(0, 0)] * x.ndim
    widths[axis] = reach(window, center)
    return sliding_window_view(np.pad(x, widths), window, axis)


def merged(nodes):
    """The count, pivot, centre and squares of the tree of these nodes, by the manual's formula."""
    if len(nodes) == 1:
        return nodes[0]
    half = 1 << (len(nodes) - 1).bit_length() - 1
    (na, pa, ma, sa), (nb, pb, mb, sb) = merged(nodes[:half]), merged(nodes[half:])
    pivot = np.where(na > 0, pa, pb)
    gap = pb - pivot + mb - ma
    shift = nb / np.maximum(na + nb, 1) * gap
    return na + nb, pivot, shift + ma, shift * na * gap + sa + sb


def expected(x, window, reduction, axis, center=False, min_count=None, skip_nan=False, correction=0):
    values = windows_of(x, window, center, axis)
    included = windows_of(~np.isnan(x) if skip_nan else np.ones(x.shape, bool), window, center, axis)
    count = included.sum(-1)
    if reduction == "count":
        result = count.astype("f8")
    elif reduction in ("var", "std"):
        type = np.promote_types(x.dtype, "f4")
        values = np.where(included, values, 0).astype(type)
        with np.errstate(all="ignore"):
            leaves = [
                (included[..., i].astype(type), v := values[..., i], v - v, v - v) for i in range(window)
            ]
            result = merged(leaves)[3] / (count - correction).astype(type)
            result = np.where((count > correction) & np.isfinite(result), result, NAN)
            result = (np.sqrt(result) if reduction == "std" else result).astype(x.dtype)
    else:
        result = getattr(af, reduction)(values, axis=-1, where=included)
        result = result if reduction == "sum" else np.where(count > 0, result, NAN)
    return np.where(count < (window if min_count is None else min_count), NAN, result)


def same_bits(a, b):
    return a.dtype == b.dtype and a.shape == b.shape and a.tobytes() == b.tobytes()


def awkward(rng, shape, dtype="f4"):
    x = (rng.standard_normal(shape) * 10 ** rng.uniform(-2, 2, shape)).astype(dtype)
    for value, share in [
        (NAN, rng.choice([0, 0.02, 0.6])),
        (INF, 0.002),
        (-INF, 0.002),
        (0.0, 0.03),
        (-0.0, 0.03),
    ]:
        x[rng.random(shape) < share] = value
    return x


def draw_options(rng, window, reduction):
    options = {
        "center": bool(rng.integers(2)),
        "min_count": [None, 0, 1, int(rng.integers(window + 1))][rng.integers(4)],
        "skip_nan": bool(rng.integers(2)),
    }
    return options | ({"correction": rng.choice([0, 1, 1.5])} if reduction in ("var", "std") else {})


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_each_result_has_the_bits_of_its_window(reduction):
    rng = np.random.default_rng(REDUCTIONS.index(reduction))
    for _ in range(60):
        shape = tuple(rng.integers(1, 14, rng.integers(1, 4)))
        x = awkward(rng, shape, rng.choice(["f2", "f4", "f4", "f8"])).transpose(rng.permutation(len(shape)))
        x = x[tuple(slice(None, None, rng.choice([1, 1, -1, 2])) for _ in shape)]
        axis, window = int(rng.integers(-x.ndim, x.ndim)), int(rng.integers(1, rng.choice([9, 70])))
        options = draw_options(rng, window, reduction)
        result = af.rolling(x, window, reduction, axis=axis, **options)
        assert same_bits(result, expected(x, window, reduction, axis, **options)), (
            x.shape,
            axis,
            window,
            options,
        )


@pytest.mark.parametrize("reduction", ["mean", "max", "std"])
@pytest.mark.parametrize(
    ("shape", "axis", "window"),
    [((90_001,), 0, 11), ((700, 333), 0, 6), ((5, 20_001), 1, 13), ((9001, 9), 1, 4), ((900, 19), 0, 259)],
)
def test_large_arrays_show_no_seam(reduction, shape, axis, window):
    x = awkward(np.random.default_rng(window), shape)
    for options in [{"skip_nan": True, "min_count": 3, "center": True}, {}]:
        result = af.rolling(x, window, reduction, axis=axis, **options)
        assert same_bits(result, expected(x, window, reduction, axis, **options))


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_pieces_with_a_halo_give_the_bits_of_the_whole(reduction):
    rng = np.random.default_rng(1)
    for _ in range(20):
        x, window = awkward(rng, (50, 3)), int(rng.integers(1, 80))
        options = draw_options(rng, window, reduction) | {"axis": 0}
        before, after = reach(window, options["center"])
        pieces = []
        for start, end in itertools.pairwise([0, *np.sort(rng.integers(0, 51, 4)), 50]):
            low, high = max(start - before, 0), min(end + after, 50)
            pieces.append(
                af.rolling(x[low:high], window, reduction, halo=(start - low, high - end), **options)
            )
        assert same_bits(np.concatenate(pieces), af.rolling(x, window, reduction, **options))


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("center", [False, True])
def test_an_absurd_window_keeps_its_places(reduction, center):
    x = np.random.default_rng(2).standard_normal(21).astype("f4")
    for window in [2**63 - 1, 10**15 + 7]:
        # Whole subtrees of 256 empty places in front change nothing.
        like = expected(x, 512 + window % 512, reduction, 0, center, 1)
        assert same_bits(af.rolling(x, window, reduction, center, 1), like)
        assert np.isnan(af.rolling(x, window, reduction, center)).all()


def test_what_has_left_the_window_is_forgotten():
    for dtype in ["f4", "f8"]:
        spread = af.rolling(np.array([2**40, 1, 2, 6, 6, 6], dtype), 3, "var", correction=1)
        assert same_bits(spread[3:], np.array([7, 16 / 3, 0], dtype))
    assert same_bits(af.rolling(np.array([1, INF, 1, 1, 1]), 2, "sum"), np.array([NAN, INF, INF, 2, 2]))


@pytest.mark.parametrize(("dtype", "offset"), [("f4", 2**23), ("f8", 2**52)])
def test_an_offset_costs_no_accuracy(dtype, offset):
    x = np.random.default_rng(3).integers(0, 9, 300).astype(dtype)
    x[::7] = NAN
    options = {"skip_nan": True, "min_count": 1}
    plain = af.rolling(x, 37, "var", **options)
    assert same_bits(af.rolling(x + offset, 37, "var", **options), plain)
    exact = np.nanvar(sliding_window_view(x.astype("f8"), 37), axis=1)
    np.testing.assert_allclose(plain[36:], exact, rtol=8 * np.finfo(dtype).eps)


def test_an_even_window_is_centred_as_in_pandas():
    assert af.rolling([1.0, 2, 4, 8, 16], 4, "sum", center=True, min_count=1).tolist() == [3, 7, 15, 30, 28]


def test_integers_give_floats_unless_asked():
    x = np.array([2**62, 1, -(2**62), 5])
    assert same_bits(af.rolling(x, 2, "max"), np.array([NAN, 2.0**62, 1, 5]))
    assert same_bits(
        af.rolling(x, 2, "sum", min_count=1, dtype="i8"), np.array([2**62, 2**62 + 1, 1 - 2**62, 5 - 2**62])
    )
    top = np.array([2**64 - 1, 2**64 - 2, 3], "u8")
    assert same_bits(af.rolling(top, 2, "min", min_count=1, dtype="u8"), top)
    assert same_bits(
        af.rolling([True, False, False], 2, "max", min_count=1, dtype=bool), np.array([True, True, False])
    )
    assert same_bits(
        af.rolling([1, NAN, 3], 2, "count", min_count=0, skip_nan=True, dtype="i8"), np.array([1, 1, 1])
    )


def test_empty_axes_rank_0_and_an_out_that_is_the_input():
    assert (
        af.rolling(np.ones((0, 3)), 2, axis=0).shape == af.rolling(np.ones((0, 3)), 2, axis=1).shape == (0, 3)
    )
    assert af.rolling(np.array(3.0), 1) == 3
    x = np.arange(100_000.0)
    apart = af.rolling(x, 9, center=True)
    assert af.rolling(x, 9, center=True, out=x) is x
    assert same_bits(x, apart)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"window": 0}, ValueError, "window is 0"),
        ({"window": 2.5}, TypeError, "2.5"),
        ({"min_count": 4}, ValueError, "min_count 4"),
        ({"min_count": -2}, ValueError, "min_count -2"),
        ({"reduction": "median"}, ValueError, "'median' is not one of sum, mean"),
        ({"correction": 1}, ValueError, "mean takes no correction"),
        ({"ties": "split"}, ValueError, "mean takes no ties"),
        ({"halo": (3, 3)}, ValueError, r"halo \(3, 3\).* 5"),
        ({"halo": -1}, ValueError, "-1"),
        ({"axis": None}, ValueError, "needs an axis"),
        ({"reduction": "sum", "dtype": "i8"}, TypeError, "int64 has no NaN"),
    ],
)
def test_refusals(options, error, message):
    with pytest.raises(error, match=message):
        af.rolling(np.ones((5, 2), "i4"), **{"window": 3, "axis": 0} | options)


def gradient_of(x, sent, *arguments, **options):
    traced = af.tensor(x, requires_grad=True)
    af.rolling(traced, *arguments, **options).backward(af.tensor(sent))
    return np.asarray(traced.grad)


def gradient_by_window(x, sent, window, reduction, center, min_count, skip_nan, **options):
    """The plain call's gradient on each window that has a result, added up."""
    before, after = reach(window, center)
    total = np.zeros(len(x))
    least = max(window if min_count is None else min_count, int(options.get("correction", 0)) + 1)
    for i, weight in enumerate(sent):
        places = np.arange(max(i - before, 0), min(i + after + 1, len(x)))
        places = places[~np.isnan(x[places])] if skip_nan else places
        if len(places) >= least:
            traced = af.tensor(x[places].astype("f8"), requires_grad=True)
            (getattr(af, reduction)(traced, **options) * float(weight)).backward()
            total[places] += np.asarray(traced.grad)
    return total


@pytest.mark.parametrize("reduction", [name for name in REDUCTIONS if name != "count"])
def test_the_gradient_is_that_of_the_windows(reduction):
    rng = np.random.default_rng(4)
    for _ in range(40):
        x, window = (
            rng.integers(0, 5, rng.integers(1, 30)).astype("f8"),
            int(rng.integers(1, rng.choice([8, 90]))),
        )
        options = draw_options(rng, window, reduction)
        if reduction in ("min", "max"):
            options["ties"] = rng.choice(["each", "split", "first"]).item()
            x[x == 4] = INF if reduction == "min" else -INF
        if options["skip_nan"] or "ties" in options:
            x[rng.random(len(x)) < 0.2] = NAN
        sent = rng.standard_normal(len(x))
        first = int(rng.integers(len(x) + 1)) if rng.integers(2) else 0
        sent[:first] = 0
        np.testing.assert_allclose(
            gradient_of(x, sent[first:], window, reduction, halo=(first, 0), **options),
            gradient_by_window(x, sent, window, reduction, **options),
            atol=1e-12,
            err_msg=str((x, window, first, options)),
        )


def test_neither_a_spike_nor_an_offset_blurs_the_gradient_of_std():
    rng = np.random.default_rng(5)
    x, sent = (2**20 + rng.integers(0, 9, 60)).astype("f4"), rng.standard_normal(60).astype("f4")
    x[30] = 1e12
    options = {"center": False, "min_count": 2, "skip_nan": False}
    np.testing.assert_allclose(
        gradient_of(x, sent, 11, "std", **options),
        gradient_by_window(x, sent, 11, "std", **options),
        atol=1e-5,
    )
