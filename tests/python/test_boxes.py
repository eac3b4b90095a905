"""Boxes of any shape, and scans in pieces, have the bits of the one call."""

import copy
import itertools
import pickle

import axfold as af
import numpy as np
import pytest
from arrays import assert_same_bits

NAMES = "sum mean prod min max argmin argmax all any count_nonzero var std logsumexp vector_norm"
REDUCTIONS = [
    *((name, {}) for name in NAMES.split()),
    ("sum", {"order": "exact"}),
    ("mean", {"order": "exact", "skip_nan": True}),
    ("mean", {"skip_nan": True}),
    ("max", {"skip_nan": True}),
    ("std", {"correction": 1, "skip_nan": True, "keepdims": True}),
    ("vector_norm", {"ord": 3}),
    ("argmax", {"last_index": True}),
]
MAPS = [None, None, [af.Step("add", position=True)], ["tanh", ("mul", af.After(0))]]


def values(rng, shape, dtype=np.float32):
    x = rng.standard_normal(shape) * 10.0 ** rng.integers(-1, 2, shape)
    if np.dtype(dtype).kind == "f" and rng.random() < 0.3:
        x[rng.random(shape) < 0.03] = np.nan
    return np.asarray(x, dtype, order=rng.choice(["C", "C", "F"]))


def cuts(rng, start, stop, most):
    edges = [start, *sorted(rng.integers(start, stop + 1, rng.integers(most + 1)).tolist()), stop]
    return [slice(*pair) for pair in itertools.pairwise(edges)]


def grid(rng, shape):
    return list(itertools.product(*(cuts(rng, 0, length, 2) for length in shape)))


def bricks(rng, shape):
    """Each box is cut on its own, so few neighbours share a whole face."""
    boxes = [tuple(slice(0, length) for length in shape)]
    for _ in range(6):
        box, axis = boxes.pop(rng.integers(len(boxes))), rng.integers(len(shape))
        boxes += [
            (*box[:axis], cut, *box[axis + 1 :]) for cut in cuts(rng, box[axis].start, box[axis].stop, 3)
        ]
    return boxes


def feed(partial, x, box, map=None, **operands):
    lined_up = {
        name: operand[
            tuple(cut if n != 1 else slice(None) for cut, n in zip(box, operand.shape, strict=True))
        ]
        for name, operand in operands.items()
    }
    return partial.feed(x[box], [cut.start for cut in box], map=map, **lined_up)


def in_boxes(rng, whole, x, boxes, **operands):
    while True:
        workers = [copy.copy(whole) for _ in range(4)]
        for at in rng.permutation(len(boxes)):
            feed(workers[rng.integers(4)], x, boxes[at], **operands)
        while len(workers) > 1:
            sent = pickle.loads(pickle.dumps(workers.pop(rng.integers(len(workers)))))
            workers[rng.integers(len(workers))].merge(sent)
        whole = workers[0]
        if not whole.passes_left:
            return whole.finish()
        whole.next_pass()


@pytest.mark.parametrize("number", range(len(REDUCTIONS)), ids=lambda number: REDUCTIONS[number][0])
def test_any_boxes_in_any_order_give_the_bits_of_one_call(number):
    name, options = REDUCTIONS[number]
    for seed in range(20):
        rng = np.random.default_rng([number, seed])
        shape = rng.integers(1, 8, rng.integers(1, 5))
        shape[rng.integers(len(shape))] = rng.integers(1, 150)
        shape = tuple(shape.tolist())
        x = values(rng, shape, rng.choice(["float32", "float32", "float64", "float16", "int8"]))
        axes = tuple(axis for axis in range(x.ndim) if rng.random() < 0.7) or None
        operands = {"map": MAPS[rng.integers(len(MAPS))]}
        if rng.random() < 0.3:
            operands["where"] = rng.random([rng.choice([1, length]) for length in shape]) < 0.8
        if name in ("sum", "mean", "var", "std") and "order" not in options and rng.random() < 0.4:
            operands["weights"] = rng.random([rng.choice([1, length]) for length in shape], np.float32)
        known = list(shape)
        if rng.random() < 0.3:
            known[axes[0] if axes else 0] = None
        whole = af.Partial(name, known, x.dtype, axes, **options)
        got = in_boxes(rng, whole, x, (grid if seed % 2 else bricks)(rng, shape), **operands)
        assert_same_bits(got, getattr(af, name)(x, axes, **operands, **options))


@pytest.mark.parametrize("name", ["sum", "prod"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_many_long_runs_at_every_alignment(name, order):
    rng = np.random.default_rng(1)
    x = np.asarray(1 + rng.standard_normal((131, 37, 29), np.float32) / 100, order=order)
    boxes = [(slice(0, 131), rows, slice(0, 29)) for rows in (slice(0, 3), slice(3, 22), slice(22, 37))]
    assert_same_bits(in_boxes(rng, af.Partial(name, x.shape, x.dtype), x, boxes), getattr(af, name)(x))


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 0)])
@pytest.mark.parametrize("axis", [0, 1, None])
def test_an_empty_whole_takes_any_empty_boxes(shape, axis):
    rng, x = np.random.default_rng(2), np.zeros(shape, np.float32)
    for name in ("sum", "var", "max"):
        got = in_boxes(rng, af.Partial(name, shape, x.dtype, axis), x, grid(rng, shape))
        assert_same_bits(got, getattr(af, name)(x, axis))


def test_a_pinwheel_in_which_no_two_boxes_make_one():
    rng = np.random.default_rng(3)
    x, s = values(rng, (9, 9)), np.s_
    boxes = [s[0:3, 0:6], s[0:6, 6:9], s[6:9, 3:9], s[3:9, 0:3], s[3:6, 3:6]]
    for name, axis in itertools.product(["std", "argmin"], [0, 1, None]):
        assert_same_bits(
            in_boxes(rng, af.Partial(name, x.shape, x.dtype, axis), x, boxes), getattr(af, name)(x, axis)
        )


def size_with(name, *boxes, **options):
    """Of the states and their boxes alone."""
    x = np.ones((100, 1000), np.float32)
    partial = af.Partial(name, x.shape, x.dtype, **options).feed(x[:0], 0)
    blank = len(bytes(partial))
    for box in boxes:
        feed(partial, x, box)
    return len(bytes(partial)) - blank


def test_the_state_is_small_and_shrinks_as_neighbours_meet():
    s = np.s_
    left, right, both = s[0:100, 3:400], s[0:100, 400:900], s[0:100, 3:900]
    assert size_with("sum", both) < 100 * 2 * 10 * 4
    assert size_with("sum", left, right) == size_with("sum", both)
    assert size_with("sum", left, s[0:30, 400:900], s[30:100, 400:900]) == size_with("sum", both)
    assert size_with("sum", s[0:100, 0:3], s[0:100, 900:1000], both) == size_with("sum", s[0:100, 0:1000])
    for name, options, state in [("max", {}, 4), ("count_nonzero", {}, 8), ("sum", {"order": "exact"}, 56)]:
        assert size_with(name, s[0:30, 3:400], s[30:100, 3:400], right, **options) == 8 + 32 + state


X = np.arange(48, dtype=np.float32).reshape(6, 8)


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda p: p.feed(X[2:5, 4:7], (2, 4)), IndexError, r"overlap in the box \[2:4, 4:5\]"),
        (lambda p: p.feed(X[3:5], 3), IndexError, r"overlap in the box \[3:4, 0:5\]"),
        (lambda p: p.merge(copy.copy(p)), IndexError, r"overlap in the box \[0:4, 0:5\]"),
        (lambda p: p.finish(), IndexError, r"no piece holds the box \[0:6, 5:8\]"),
        (
            lambda p: p.feed(X[:, 5:], (0, 6)),
            IndexError,
            r"\(6, 3\) at \(0, 6\) is out of range, along axis 1",
        ),
        (lambda p: p.feed(X[:, 5:], (0, -3)), IndexError, r"at \(0, -3\) is out of range"),
        (lambda p: p.feed(X[:, 5:], (0,)), ValueError, r"at \(0,\) is not a box of shape \(6, 8\)"),
        (lambda p: p.feed(X[:, 5:], (0, 5.0)), TypeError, "5.0"),
        (lambda p: p.scan(X[4:], 4), ValueError, "over one axis"),
    ],
)
def test_a_refusal_names_the_box_and_changes_nothing(call, kind, words):
    partial = af.Partial("sum", X.shape, X.dtype).feed(X[:4, :5], (0, 0))
    with pytest.raises(kind, match=words):
        call(partial)
    assert partial.feed(X[4:, :5], np.array([4, 0])).feed(X[:, 5:], (0, 5)).finish() == X.sum()


@pytest.mark.parametrize("name", ["sum", "prod"])
@pytest.mark.parametrize("reverse", [False, True])
def test_a_scan_in_pieces_gives_the_bits_of_one_call(name, reverse):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        shape, axis = [2, 3, 2], int(rng.integers(3))
        shape[axis] = int(rng.integers(200))
        x = values(rng, shape, rng.choice(["float32", "float64", "float16", "int8"]))
        mask, steps = rng.random(shape) < 0.9, MAPS[rng.integers(len(MAPS))]
        settings = {"skip_nan": seed % 2 == 0, "reverse": reverse}
        want = getattr(af, "cum" + name)(x, axis, where=mask, map=steps, exclusive=seed % 3 == 0, **settings)
        blank = af.Partial(name, shape, x.dtype, axis, **settings)
        before = copy.copy(blank)
        for cut in cuts(rng, 0, shape[axis], 5)[:: -1 if reverse else 1]:
            rows = (slice(None),) * axis + (cut,)
            got = before.scan(x[rows], cut.start, where=mask[rows], map=steps, exclusive=seed % 3 == 0)
            assert_same_bits(got, want[rows])
            own = copy.copy(blank).feed(x[rows], cut.start, where=mask[rows], map=steps)
            before = pickle.loads(pickle.dumps(own.merge(before)))


def test_a_scan_needs_just_the_rows_before_its_piece():
    before = af.Partial("sum", X.shape, X.dtype, 0).feed(X[:2], 0)
    with pytest.raises(IndexError, match="no piece holds rows 2 to 2"):
        before.scan(X[3:], 3)
    with pytest.raises(IndexError, match="reaches into rows 1 to 1"):
        before.scan(X[1:], 1)
    with pytest.raises(ValueError, match="steps of their map"):
        before.scan(X[2:], 2, map=["abs"])
    with pytest.raises(ValueError, match="differ in their reverse"):
        before.merge(af.Partial("sum", X.shape, X.dtype, 0, reverse=True))
    for name, shape, options in [("mean", 3, {}), ("sum", None, {}), ("sum", 3, {"order": "exact"})]:
        with pytest.raises(ValueError, match="no reverse but for a scan"):
            af.Partial(name, shape, float, reverse=True, **options)
