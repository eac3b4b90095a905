"""Attention: its formula to the bit, what may not change a bit, and PyTorch's values."""

import itertools
import os

import axfold as af
import ml_dtypes
import numpy as np
import pytest
from arrays import FLOAT64, FLOATS, assert_equal, assert_same_bits, broadcastable, views
from hypothesis import given, settings
from hypothesis import strategies as st

F4 = np.float32
DEVICE = af.tensor([0.0]).device


def normal(seed, *shapes):
    random = np.random.default_rng(seed)
    return [random.standard_normal(shape, F4) for shape in shapes]


def pattern(kind, queries, keys):
    """The masks that models have."""
    query, key = np.ogrid[keys - queries : keys, :keys]
    documents = [keys // 7, keys // 7 + 1, keys // 2]
    random = np.random.default_rng(queries)
    return np.broadcast_to(
        {
            "all": True,
            "left padding": key >= keys // 9,
            "right padding": key < keys - keys // 5,
            "window": abs(query - key) <= keys // 4,
            "window with a sink": (abs(query - key) <= keys // 4) | (key == 0),
            "documents": np.searchsorted(documents, query) == np.searchsorted(documents, key),
            "holes": key % 3 != 0,
            "random": random.random((queries, keys)) < 0.6,
            "some empty rows": (random.random((queries, 1)) < 0.7) & (key > 0),
        }[kind],
        (queries, keys),
    )


PATTERNS = ["all", "left padding", "right padding", "window", "window with a sink", "documents", "holes"]
PATTERNS += ["random", "some empty rows"]


def with_gradients(inputs, seed, **options):
    """The result, and the gradient of each float input."""
    leaves = [x if x is None else af.tensor(x, requires_grad=x.dtype != bool) for x in inputs]
    result = af.attention(*leaves, **options)
    result.backward(seed)
    return [result.numpy(), *(x.grad.numpy() for x in leaves if x is not None and x.requires_grad)]


def assert_all_same_bits(got, want):
    for one, other in zip(got, want, strict=True):
        assert_same_bits(one, other)


# ---- The formula -------------------------------------------------------------------------------------------


def fused(a, b):
    return af.matmul(a, b, order="fused")


def by_the_formula(q, k, v, included, bias, scale, seed):
    """One head, a query at a time, as docs/numerics.md states it."""
    out, of_q = np.zeros_like(seed), np.zeros_like(q)
    weights, changes = np.zeros(included.shape, F4), np.zeros(included.shape, F4)
    scores, of_weights = fused(q, k.T) * scale + bias, fused(seed, v.T)
    for row in np.flatnonzero(included.any(1)):
        seen = slice(included[row].argmax(), None)
        p = weights[row, seen] = af.softmax(scores[row, seen], where=included[row, seen])
        dp = of_weights[row, seen]
        changes[row, seen] = (dp - af.sum(p * dp)) * p
        out[row], of_q[row] = fused(p, v[seen]), fused(changes[row, seen] * scale, k[seen])
    of_k, of_v = np.zeros_like(k), np.zeros_like(v)
    for start in range(included.any(1).argmax(), len(q), 128):
        chain = slice(start, start + 128)
        of_k += fused(changes[chain].T * scale, q[chain])
        of_v += fused(weights[chain].T, seed[chain])
    return out, of_q, of_k, of_v, changes + 0


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("kind", PATTERNS)
def test_the_bits_are_those_of_the_formula(kind, causal):
    queries, keys = 270, 290
    q, k, v, bias, seed = normal(1, (queries, 3), (keys, 3), (keys, 2), (queries, keys), (queries, 2))
    mask = pattern(kind, queries, keys)
    included = mask & (np.tri(queries, keys, keys - queries, bool) | (not causal))
    scale = F4(3**-0.5)
    assert_all_same_bits(
        with_gradients([q, k, v, mask], seed, causal=causal),
        by_the_formula(q, k, v, included, 0, scale, seed)[:4],
    )
    assert_all_same_bits(
        with_gradients([q, k, v, np.where(mask, bias, -np.inf)], seed, causal=causal),
        by_the_formula(q, k, v, included, bias, scale, seed),
    )


@pytest.mark.parametrize("left_out", [False, F4(-np.inf), *(ml_dtypes.finfo(each).min for each in FLOATS)])
def test_a_key_that_is_left_out_reaches_nothing(left_out):
    mask = np.array([left_out is False, left_out, left_out is False], np.asarray(left_out).dtype)
    assert_equal(
        af.attention(F4([[1]]), F4([[2], [np.nan], [2]]), F4([[10], [np.inf], [30]]), mask), F4([[20]])
    )


@pytest.mark.parametrize(
    ("keys", "options", "expected"),
    [
        ([1e4, -1e4], {}, 0.1),
        ([1e4, -1e4], {"scale": -1}, 7),
        ([1e4, -1e4], {"scale": 0, "mask": np.array([False, True])}, 7),
        ([1, 2], {"mask": np.array(False)}, 0),
        ([1, np.nan], {}, np.nan),
        ([1, np.inf], {}, np.nan),
        ([1, -np.inf], {}, 0.1),
        ([1, 2], {"mask": F4([0, np.nan])}, np.nan),
    ],
)
def test_worked_cases(keys, options, expected):
    assert_equal(af.attention(F4([[1]]), F4(keys)[:, None], F4([[0.1], [7]]), **options), F4([[expected]]))


def test_causal_queries_before_the_first_key_give_zero():
    q, k, v = normal(2, (5, 3), (2, 3), (2, 4))
    result = af.attention(q, k, v, causal=True)
    assert_same_bits(result[:3], np.zeros((3, 4), F4))
    assert_same_bits(result[3], v[0])


@pytest.mark.parametrize("empty", range(6))
def test_any_length_may_be_zero(empty):
    batch, heads, queries, keys, width, value_width = (
        n * (at != empty) for at, n in enumerate([2, 2, 3, 4, 5, 6])
    )
    shapes = (batch, heads, queries, width), (1, 1, keys, width), (1, 1, keys, value_width), (queries, keys)
    q, k, v, mask = normal(3, *shapes)
    seed = np.ones((batch, heads, queries, value_width), F4)
    result, *gradients = with_gradients([q, k, v, mask * 0], seed)
    assert [each.shape for each in gradients] == list(shapes)
    if width:
        assert not any(each.any() for each in [result, *gradients])
    else:
        np.testing.assert_allclose(result, seed * v.mean(2), atol=1e-6)


# ---- What changes no bit -----------------------------------------------------------------------------------


@settings(max_examples=settings.default.max_examples // (1 if DEVICE == "cpu_omp" else 5))
@given(st.integers(1, 270), st.integers(0, 140), st.integers(0, 140), st.booleans(), st.booleans())
def test_padding_and_the_batch_change_no_bit(length, before, after, causal, is_nan):
    whole, own = before + length + after, slice(before, before + length)
    *inputs, seed = normal(length, *[(2, 1, whole, 2)] * 4)
    alone = with_gradients([x[1, :, own] for x in inputs], seed[1, :, own], causal=causal)
    is_token = np.ones((2, 1, whole, 1), bool)
    is_token[1, :, :before] = is_token[1, :, before + length :] = False
    *inputs, seed = (np.where(is_token, x, F4(np.nan if is_nan else 9)) for x in (*inputs, seed))
    padded = with_gradients([*inputs, is_token & is_token.swapaxes(2, 3)], seed, causal=causal)
    assert_all_same_bits([each[1, :, own] for each in padded], alone)
    assert not any(each[~is_token[..., 0]].any() for each in padded)
    by_keys = af.attention(*inputs, is_token.swapaxes(2, 3), causal=causal)
    assert_same_bits(by_keys[1, :, own], alone[0])


@pytest.mark.parametrize("filler", [9, np.nan])
@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("kind", ["all", "left padding", "window", "some empty rows"])
def test_examples_of_different_lengths_have_the_bits_of_each_alone(kind, causal, filler):
    """An accelerator takes those whose keys start alike as one block."""
    length, ends = 140, np.array([[135, 140], [110, 129], [112, 112]])
    q, k, v, seed = normal(7, *[(*ends.shape, length, 2)] * 4)
    is_token = np.arange(length)[:, None] < ends[..., None, None]
    k, v = (np.where(is_token, x, F4(filler)) for x in (k, v))
    mask = pattern(kind, length, length) & is_token.swapaxes(2, 3)
    together = with_gradients([q, k, v, mask], seed, causal=causal)
    for at in np.ndindex(ends.shape):
        alone = with_gradients([q[at], k[at], v[at], mask[at]], seed[at], causal=causal)
        assert_all_same_bits([each[at] for each in together], alone)


@pytest.mark.parametrize("kind", ["all", "left padding", "window", "documents"])
def test_a_cache_changes_no_bit(kind):
    length = 300
    q, k, v = normal(4, (4, length, 3), (2, length, 3), (2, length, 3))
    mask = pattern(kind, length, length)
    whole = af.attention(q, k, v, mask, causal=True)
    ends = [0, 1, 2, 50, 51, 127, 128, 129, 130, 200, 258, 259, 299, 300]
    for start, end in itertools.pairwise(ends):
        part = af.attention(q[:, start:end], k[:, :end], v[:, :end], mask[start:end, :end], causal=True)
        assert_same_bits(part, whole[:, start:end])
    if kind == "window":
        kept = slice(mask[-1].argmax(), None)
        assert_same_bits(af.attention(q[:, -1:], k[:, kept], v[:, kept]), whole[:, -1:])


@pytest.mark.parametrize("special", [np.nan, np.inf])
@pytest.mark.parametrize("spoilt", ["q", "k", "v", "seed"])
@pytest.mark.parametrize("kind", ["all", "window", "documents", "random"])
def test_a_special_value_reaches_only_what_sees_it(kind, spoilt, special):
    length = 140
    arrays = dict(zip(["q", "k", "v", "seed"], normal(5, *[(length, 2)] * 4), strict=True))
    mask, place = pattern(kind, length, length), length // 3
    included = mask & np.tri(length, dtype=bool)
    *inputs, seed = arrays.values()
    inputs.append(np.where(mask, F4(0), F4(-np.inf)))
    clean = with_gradients(inputs, seed, causal=True)
    arrays[spoilt][place] = special
    got = with_gradients(inputs, seed, causal=True)
    queries = included[:, place] if spoilt in "kv" else np.arange(length) == place
    keys = included[queries].any(0)
    for one, other, reached in zip(
        got, clean, [queries, queries, keys, keys, included & queries[:, None]], strict=True
    ):
        assert_same_bits(one[~reached], other[~reached])
    assert not np.isfinite(got[1][queries]).all()


@st.composite
def calls(draw, dtypes):
    """q, k, v, a mask or None, and options: with grouped heads, broadcast batches and any strides."""
    batch = tuple(draw(st.lists(st.integers(1, 3), max_size=2)))
    key_heads, group, width, value_width = (draw(st.integers(1, 3)) for _ in range(4))
    lengths = st.integers(1, 9) | st.sampled_from([17] if len(batch) > 1 else [17, 70, 140])
    queries, keys = draw(lengths), draw(lengths)
    shapes = [(key_heads * group, queries, width), (key_heads, keys, width), (key_heads, keys, value_width)]
    inputs = [draw(views(dtypes, draw(broadcastable(batch)) + shape)) for shape in shapes]
    scores = (*np.broadcast_shapes(*(x.shape[:-3] for x in inputs)), key_heads * group, queries, keys)
    mask = draw(st.none() | views([np.dtype(bool), *dtypes], broadcastable(scores)))
    if mask is not None and mask.dtype != bool and draw(st.booleans()):
        mask = np.where(mask < -0.5, mask.dtype.type(-np.inf), mask)
    options = {"causal": draw(st.booleans()), "scale": draw(st.sampled_from([None, None, 1, 0.3, -0.7]))}
    (seed,) = normal(keys, (*scores[:-1], value_width))
    return [*inputs, mask], seed, options


@given(calls(FLOATS))
def test_strides_dtypes_and_the_device_change_no_bit(call):
    inputs, seed, options = call
    dtype = af.add(af.add(inputs[0].ravel()[:1], inputs[1].ravel()[:1]), inputs[2].ravel()[:1]).dtype
    working = np.float64 if dtype == np.float64 else F4
    seed = seed.astype(dtype)
    got = with_gradients(inputs, seed, **options)
    plain = [x if x is None else x.astype(bool if x.dtype == bool else working, order="C") for x in inputs]
    leaves = [x if x is None else af.tensor(x, "cpu_ref", x.dtype != bool) for x in plain]
    result = af.attention(*leaves, **options)
    result.backward(af.tensor(seed.astype(working), "cpu_ref"))
    want = [result, *(x.grad for x in leaves if x is not None and x.requires_grad)]
    assert got[0].dtype == dtype
    assert_all_same_bits(got, [af.astype(x, y.dtype).numpy() for x, y in zip(want, got, strict=True)])


@pytest.mark.skipif(DEVICE != "cpu_omp", reason="only cpu_omp has threads")
@pytest.mark.parametrize("queries", [1, 200])
def test_threads_change_no_bit(queries):
    q, k, v, bias, seed = normal(
        6, (3, 6, queries, 32), *[(3, 2, 300, 32)] * 2, (6, 1, 300), (3, 6, queries, 32)
    )
    results = []
    try:
        for threads in (1, 2, 5):
            af.set_num_threads(threads)
            results.append(with_gradients([q, k, v, bias], seed, causal=True))
    finally:
        af.set_num_threads(0)
    assert_all_same_bits(results[1] + results[2], results[0] * 2)


def test_out_may_be_an_input():
    q, k, v = normal(7, *[(2, 150, 2)] * 3)
    want = af.attention(q, k, v, causal=True)
    af.attention(q, k, v, causal=True, out=v)
    assert_same_bits(v, want)


# ---- PyTorch, memory and refusals --------------------------------------------------------------------------


@pytest.mark.skipif(DEVICE != "cpu_omp", reason="the others are held to the same bits")
@given(calls(FLOAT64))
def test_values_and_gradients_are_pytorchs(torch, call):
    inputs, seed, options = call
    seed = seed.astype(np.float64)
    leaves = [torch.tensor(x.copy(), requires_grad=x.dtype != bool) for x in inputs if x is not None]
    q, k, v = (x.expand(*seed.shape[:-3], *x.shape[-3:]) for x in leaves[:3])
    bias = torch.zeros(*seed.shape[:-1], k.shape[-2], dtype=torch.float64)
    for mask in leaves[3:]:
        bias = bias.masked_fill(~mask, -np.inf) if mask.dtype == torch.bool else bias + mask
    if options["causal"]:
        queries, keys = bias.shape[-2:]
        bias = bias.masked_fill(~torch.from_numpy(np.tri(queries, keys, keys - queries, bool)), -np.inf)
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        result = torch.nn.functional.scaled_dot_product_attention(
            q, k, v, bias, scale=options["scale"], enable_gqa=True
        )
    result.backward(torch.from_numpy(seed))
    want = [result.detach(), *(x.grad for x in leaves if x.requires_grad)]
    for one, other in zip(with_gradients(inputs, seed, **options), want, strict=True):
        np.testing.assert_allclose(one, other.numpy(), rtol=1e-9, atol=1e-11, strict=True)


@pytest.mark.skipif(DEVICE != "cpu_omp", reason="the others take too long")
@pytest.mark.skipif(
    "asan" in os.environ.get("LD_PRELOAD", ""), reason="the sanitizer holds on to freed memory"
)
def test_memory_is_linear_in_the_length(run_python):
    """The scores of 8,192 tokens alone would take 256 MiB, and a copy of the mask 64."""
    script = """
        import re, axfold as af, numpy as np
        from pathlib import Path

        def peak(length):
            x = af.tensor(np.ones((length, 1), np.float32), requires_grad=True)
            band = abs(np.arange(1 - length, length)) < 100
            window = np.lib.stride_tricks.sliding_window_view(band, length)[::-1]
            af.sum(af.attention(x, x, x, causal=True) + af.attention(x, x, x, window)).backward()
            return int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) / 1024

        before = peak(256)
        print(peak(8192) - before)
    """
    assert float(run_python(script, AXFOLD_THREADS="2")) < 48


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([(3,), (2, 3), (2, 3)], "two axes"),
        ([(2, 3), (2, 4), (2, 3)], r"\(2, 3\), k \(2, 4\).*width"),
        ([(2, 3), (5, 3), (4, 3)], "length"),
        ([(3, 2, 3), (2, 2, 3), (2, 2, 3)], "do not divide"),
        ([(6, 2, 3), (2, 2, 3), (3, 2, 3)], "k and v do not broadcast"),
        ([(2, 1, 2, 3), (3, 1, 2, 3), (3, 1, 2, 3)], "batches do not broadcast"),
        ([(2, 3), (4, 3), (4, 3), (4, 2)], r"mask's shape \(4, 2\).*\(2, 4\)"),
        ([(2**30, 1), (2**30, 1), (2**30, 1)], "too many products"),
    ],
)
def test_shapes_that_do_not_fit_are_refused(shapes, message):
    with pytest.raises(ValueError, match=message):
        af.attention(*(af.broadcast_to(af.tensor(F4(1)), shape) for shape in shapes))


def test_dtypes_and_scales_that_do_not_fit_are_refused():
    x = np.ones((2, 2), F4)
    with pytest.raises(TypeError, match="v must be a float, not int32"):
        af.attention(x, x, x.astype(np.int32))
    with pytest.raises(TypeError, match="mask must be bool or a float, not int64"):
        af.attention(x, x, x, x.astype(np.int64))
    with pytest.raises(ValueError, match=r"scale must be one number.*\(2, 2\)"):
        af.attention(x, x, x, scale=x)
