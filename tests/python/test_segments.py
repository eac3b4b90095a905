"""Reductions by segment have the bits of the plain call on each segment's members, whole and in pieces."""

import copy
import math
import pickle
import sys
from pathlib import Path

import axfold as af
import numpy as np
import pytest
from axfold._operations import OPERATIONS

WEIGHED = ("sum", "mean", "var", "std")
IN_PIECES = [name for name, row in OPERATIONS.items() if row.family == "reduction" and name != "fold"]
DEVICES = [
    name for name in ("cpu_omp", "cpu_ref", "cuda_emu") if any(each.startswith(name) for each in af.devices())
]


def assert_same(got, want):
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    assert got.tobytes() == want.tobytes()


def draw_ids(rng, rows, segments):
    ids = rng.integers(0, segments, rows)
    kinds = (
        ids,
        np.sort(ids),
        np.arange(rows) % segments,
        ids * ids // segments,
        np.arange(rows) * segments // max(rows, 1),
    )
    return kinds[rng.integers(len(kinds))].astype(rng.choice(["int64", "uint32", "int16"]))


def draw_call(rng, reduction, shape, axis):
    """An input, the settings, and the options that line up with the input."""
    dtype = rng.choice(["float32", "float32", "float64", "float16", "int32", "uint8"])
    x = (rng.standard_normal(shape) * 3 + 20).astype(dtype)
    x = np.asfortranarray(x) if rng.random() < 0.2 else x
    settings, lined_up = {}, {}

    def narrowed():
        return [length if rng.random() < 0.6 else 1 for length in shape][rng.integers(len(shape)) :]

    if x.dtype.kind == "f" and rng.random() < 0.5:
        x[rng.random(shape) < 0.2] = np.nan
        settings["skip_nan"] = rng.random() < 0.9
    if rng.random() < 0.3:
        lined_up["where"] = rng.random(narrowed()) < 0.7
    if reduction in WEIGHED and rng.random() < 0.4:
        lined_up["weights"] = rng.random(narrowed(), np.float32)
    if reduction != "median" and rng.random() < 0.3:
        lined_up["operand"] = rng.random(narrowed(), np.float32)
    if reduction in ("sum", "mean") and rng.random() < 0.4:
        settings["order"] = "exact"
    if reduction in ("var", "std"):
        settings["correction"] = int(rng.integers(2))
    if reduction.startswith("arg"):
        settings["last_index"] = rng.random() < 0.5
    if reduction == "vector_norm":
        settings["ord"] = rng.choice([0, 1, 2, 2, 3, 0.5, -2, np.inf, -np.inf]).item()
    return x, settings, lined_up


def options_for(lined_up, rank, axis, rows):
    """The options for some rows of the input."""
    made = {}
    for name, array in lined_up.items():
        varies = array.ndim >= rank - axis and array.shape[axis - rank] != 1
        made[name] = array.take(rows, axis - rank) if varies else array
    if "operand" in made:
        made["map"] = [("mul", made.pop("operand")), af.Step("add", position=True)]
    return made


def by_plain_calls(x, ids, segments, reduction, axis, settings, lined_up):
    results = []
    for segment in range(segments):
        rows = np.flatnonzero(ids == segment)
        if reduction.startswith("arg") and len(rows) == 0:
            results.append(np.full(np.delete(x.shape, axis), -1))
        else:
            options = options_for(lined_up, x.ndim, axis, rows)
            results.append(getattr(af, reduction)(x.take(rows, axis), axis=axis, **settings, **options))
    return np.stack(results, axis)


def draw_shape(rng):
    shape = [int(rng.choice([1, 2, 3, 5, 17])) for _ in range(rng.integers(1, 4))]
    axis = int(rng.integers(len(shape)))
    shape[axis] = int(rng.choice([0, 1, 2, 9, 40, 150]))
    return shape, axis, int(rng.choice([1, 2, 5, 30]))


@pytest.mark.parametrize("reduction", [*IN_PIECES, "median"])
def test_a_segment_has_the_bits_of_the_plain_call(reduction):
    rng = np.random.default_rng(list(reduction.encode()))
    for trial in range(45):
        shape, axis, segments = draw_shape(rng)
        x, settings, lined_up = draw_call(rng, reduction, shape, axis)
        ids = draw_ids(rng, shape[axis], segments)
        options = options_for(lined_up, x.ndim, axis, range(shape[axis]))
        got = af.segment_reduce(
            x,
            ids,
            segments,
            reduction,
            axis=axis,
            device=DEVICES[trial % len(DEVICES)],
            **settings,
            **options,
        )
        assert_same(got, by_plain_calls(x, ids, segments, reduction, axis, settings, lined_up))


@pytest.mark.parametrize(
    ("shape", "axis", "segments"),
    [
        ((300, 7, 700), 0, 3),
        ((300, 5000), 0, 90),
        ((700, 2000), 1, 40),
        ((5, 900, 300), 1, 7),
        ((2_400_000,), 0, 2),
        ((200_000, 3), 0, 300),
    ],
)
def test_windows_and_threads_change_no_bit(shape, axis, segments):
    rng = np.random.default_rng(segments)
    x = rng.random(shape, np.float32)
    x[x < 0.05] = np.nan
    lined_up = {"weights": rng.random(shape[1:], np.float32)}
    for reduction in ("mean", "std", "std"):
        ids = draw_ids(rng, shape[axis], segments)
        got = af.segment_reduce(x, ids, segments, reduction, axis=axis, skip_nan=True, **lined_up)
        assert_same(got, by_plain_calls(x, ids, segments, reduction, axis, {"skip_nan": True}, lined_up))


@pytest.mark.parametrize(
    ("reduction", "empty"),
    [
        ("sum", 0),
        ("mean", np.nan),
        ("prod", 1),
        ("min", np.inf),
        ("max", -np.inf),
        ("argmax", -1),
        ("all", True),
        ("any", False),
        ("std", np.nan),
        ("logsumexp", -np.inf),
        ("median", np.nan),
    ],
)
def test_an_empty_segment_gets_what_an_empty_group_gets(reduction, empty):
    np.testing.assert_equal(af.segment_reduce([1.0, 2.0], [0, 2], 3, reduction, skip_nan=True)[1], empty)


def test_an_operand_for_each_group_serves_every_segment():
    x, shift = np.arange(12.0).reshape(3, 4), np.array([1.0, 2.0, 3.0])
    got = af.segment_reduce(x, [1, 0, 0, 1], 2, "max", axis=1, map=[af.Step("sub", shift, per_group=True)])
    assert got.tolist() == [[1, 2], [4, 5], [7, 8]]


def test_out_may_be_the_input_and_widens_the_work():
    x = np.array([3.0, 1.0, 2.0])
    assert af.segment_reduce(x, [2, 0, 2], 3, "sum", out=x).tolist() == [1, 0, 5]
    wide = af.segment_reduce(np.float32([2**24, 1]), [0, 0], 1, "sum", out=np.empty(1))
    assert wide.tolist() == [2**24 + 1]


@pytest.mark.parametrize(
    "reduction", ["sum", "mean", "prod", "max", "std", "logsumexp", "vector_norm", "median"]
)
def test_the_gradient_is_that_of_the_plain_calls(reduction):
    rng = np.random.default_rng(3)
    values, ids, seed = rng.random((3, 30)), rng.integers(0, 6, 30), rng.random((3, 7))
    x, expected = af.tensor(values, requires_grad=True), np.empty_like(values)
    af.segment_reduce(x, ids, 7, reduction, axis=1).backward(seed)
    for segment in range(6):
        members = af.tensor(values[:, ids == segment], requires_grad=True)
        getattr(af, reduction)(members, axis=1).backward(seed[:, segment])
        expected[:, ids == segment] = members.grad.numpy()
    assert_same(x.grad.numpy(), expected)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"ids": [0, 3]}, IndexError, "id 3 is out of range for length 3"),
        ({"ids": [0, -1]}, IndexError, "id -1 is out of range"),
        ({"ids": [0]}, ValueError, r"ids of shape \(1,\)"),
        ({"ids": [0.0, 1.0]}, TypeError, "not float64"),
        ({"num_segments": -1}, ValueError, "-1"),
        ({"reduction": "mode"}, ValueError, "mode"),
        ({"reduction": "max", "weights": [1.0, 2.0]}, ValueError, "takes no weights"),
        ({"reduction": "var", "order": "exact"}, ValueError, "takes no exact order"),
        ({"ord": 1}, ValueError, "only vector_norm"),
        ({"axis": 1}, ValueError, "axis 1"),
        ({"out": np.empty(2)}, ValueError, r"out has shape \(2,\)"),
    ],
)
def test_bad_arguments_are_shown(change, error, message):
    with pytest.raises(error, match=message):
        af.segment_reduce([1.0, 2.0], **({"ids": [0, 1], "num_segments": 3} | change))


def in_pieces(rng, start, x, ids, segments, axis, lined_up):
    """Random pieces go to three partials in a random order, and those merge as bytes."""
    while True:
        cuts = [0, *np.sort(rng.integers(0, len(ids) + 1, rng.integers(9))), len(ids)]
        workers = [copy.copy(start) for _ in range(3)]
        for at in rng.permutation(len(cuts) - 1):
            rows, before = range(cuts[at], cuts[at + 1]), np.bincount(ids[: cuts[at]], minlength=segments)
            options = options_for(lined_up, x.ndim, axis, rows)
            workers[rng.integers(3)].feed(x.take(rows, axis), ids[rows], before, **options)
        for worker in workers:
            start.merge(pickle.loads(pickle.dumps(worker)))
        if start.passes_left == 0:
            return start.finish()
        start.next_pass()


@pytest.mark.parametrize("reduction", IN_PIECES)
def test_pieces_have_the_bits_of_the_one_call(reduction):
    rng = np.random.default_rng([1, *reduction.encode()])
    for trial in range(30):
        shape, axis, segments = draw_shape(rng) if trial else ([200, 3, 1500], 0, 4)
        x, settings, lined_up = draw_call(rng, reduction, shape, axis)
        ids = draw_ids(rng, shape[axis], segments)
        device = DEVICES[trial % len(DEVICES)] if trial else None
        start = af.SegmentPartial(reduction, shape, x.dtype, segments, axis, device=device, **settings)
        options = options_for(lined_up, x.ndim, axis, range(shape[axis]))
        whole = af.segment_reduce(x, ids, segments, reduction, axis, **settings, **options)
        assert_same(in_pieces(rng, start, x, ids, segments, axis, lined_up), whole)


def test_a_stream_of_unknown_length_keeps_a_small_state():
    x, ids = np.random.default_rng(0).random((64, 100), np.float32), np.arange(64) % 4
    means = af.SegmentPartial("mean", (None, 100), "float32", 4)
    for piece in range(100):
        means.feed(x, ids, np.full(4, 16 * piece))
        assert len(bytes(means)) < sys.getsizeof(means) < 1000 + 4 * 11 * (400 + 24)
    assert_same(means.finish(), af.segment_reduce(np.tile(x, (100, 1)), np.tile(ids, 100), 4, "mean"))


def test_partials_that_differ_do_not_merge():
    def fed(reduction="var", segments=2, value=1.0):
        return af.SegmentPartial(reduction, 1, "float64", segments).feed([value], [0])

    for other, message in [
        (fed("std"), "var and of axfold.std"),
        (fed(segments=3), "2 and 3 segments"),
        (fed().next_pass(), "pass: 1 and 2"),
    ]:
        with pytest.raises(ValueError, match=message):
            fed().merge(other)
    with pytest.raises(ValueError, match="earlier passes"):
        fed().next_pass().merge(fed(value=2.0).next_pass())
    with pytest.raises(TypeError, match="only a SegmentPartial"):
        fed().merge(af.Partial("var", 1, "float64"))


def test_a_weighted_exact_mean_is_the_same_in_any_order_and_in_pieces():
    rng = np.random.default_rng(0)
    x, weights = rng.standard_normal((2, 500), np.float32) * np.float32(2) ** rng.integers(
        -20, 20, 500
    ).astype("f4")
    expected = np.float32(math.fsum(x * weights) / math.fsum(weights))
    assert af.mean(x[::-1], weights=weights[::-1], order="exact") == expected
    first, second = (af.Partial("mean", 500, "float32", order="exact") for _ in range(2))
    first.feed(x[:77], 0, weights=weights[:77])
    second.feed(x[77:], 77, weights=weights[77:])
    assert first.merge(pickle.loads(pickle.dumps(second))).finish() == expected


@pytest.mark.parametrize("reduction", ["sum", "mean", "min", "max"])
def test_many_narrow_rows_have_the_same_bits(reduction):
    rng = np.random.default_rng(list(reduction.encode()))
    for trial in range(24):
        shape, axis = [((1100,), 0), ((1100, 3), 0), ((2, 1100), 1)][trial % 3]
        x, settings, lined_up = draw_call(rng, reduction, shape, axis)
        lined_up = {name: array for name, array in lined_up.items() if name == "where"}
        ids = np.where(rng.random(1100) < 0.02, rng.integers(0, 30, 1100), draw_ids(rng, 1100, 4))
        got = af.segment_reduce(x, ids, 30, reduction, axis, **settings, **lined_up)
        assert_same(got, by_plain_calls(x, ids, 30, reduction, axis, settings, lined_up))


def test_a_stored_partial_of_format_1_goes_on():
    """The file has the first five rows, in the last pass."""
    x, ids, weights = (
        np.float32([[1, 2], [3, 5], [8, 13], [21, 34], [55, 89], [144, 233]]),
        [0, 2, 0, 0, 2, 0],
        np.float32([1, 3]),
    )
    stored = af.SegmentPartial.from_bytes((Path(__file__).parents[1] / "partial/segments_1.bin").read_bytes())
    stored.feed(x[5:], ids[5:], [3, 0, 2], weights=weights)
    assert_same(stored.finish(), af.segment_reduce(x, ids, 3, "std", weights=weights, correction=1))


@pytest.mark.parametrize("reduction", ["var", "logsumexp", "vector_norm"])
def test_a_new_partial_adds_nothing_to_a_stored_one_in_any_pass(reduction):
    x, ids = np.random.default_rng(0).standard_normal((300, 2)), np.arange(300) % 50
    new = af.SegmentPartial(reduction, x.shape, x.dtype, 50)
    partial = copy.copy(new)
    for number in range(new.passes_left + 1):
        if number:
            partial.next_pass()
        # The last row is too little to be joined before the bytes are read.
        partial.feed(x[:299], ids[:299]).feed(x[299:], ids[299:], np.bincount(ids[:299]))
        partial = pickle.loads(pickle.dumps(partial)).merge(new)
    assert_same(partial.finish(), af.segment_reduce(x, ids, 50, reduction))


def with_number(data, place, number):
    """The bytes of a partial with another int64 at that place, and the hash that fits."""
    body = bytearray(data[:-8])
    body[place : place + 8 or None] = number.to_bytes(8, "little", signed=True)
    digest, words = 0xCBF29CE484222325, len(body) // 8 * 8
    for at in range(0, words, 8):
        digest = (digest ^ int.from_bytes(body[at : at + 8], "little")) * 0x100000001B3 % 2**64
        digest ^= digest >> 32
    for byte in body[words:]:
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return bytes(body) + digest.to_bytes(8, "little")


@pytest.mark.parametrize("reduction", ["prod", "argmax"])
def test_stored_numbers_that_no_piece_could_give_are_refused(reduction):
    data = bytes(af.SegmentPartial(reduction, 2, "float64", 1).feed([1.0, 3.0], [0, 0]))
    number_in_state, count_of_subtrees = -8, -16 - 24 - 8
    af.SegmentPartial.from_bytes(with_number(data, count_of_subtrees, 1))
    for number in (2**62, -(2**62)):
        with pytest.raises(ValueError, match=f"holds the number {number}"):
            af.SegmentPartial.from_bytes(with_number(data, number_in_state, number))
        with pytest.raises(ValueError, match="bad size"):
            af.SegmentPartial.from_bytes(with_number(data, count_of_subtrees, number))
