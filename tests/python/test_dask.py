"""A call on Dask arrays is lazy, and has the bits and the errors of the call in memory, for any chunks.

AXFOLD_DASK_DRAWS=400 draws that many calls of each function.
"""

import os
import warnings

import axfold as af
import numpy as np
import pytest
from axfold._operations import OPERATIONS

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")

DRAWS = int(os.environ.get("AXFOLD_DASK_DRAWS", "16"))
DTYPES = ["float32"] * 4 + ["float64", "float64", "float16", "int8", "uint16", "int64", "bool"]


def names_of(*families):
    return [name for name, row in OPERATIONS.items() if row.family in families]


SEGMENT_REDUCTIONS = [name for name in names_of("reduction") if name != "fold"] + ["median", "var", "mean"]


class Draw:
    """Random arguments."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, odds=0.3):
        return bool(self.rng.random() < odds)

    def shape(self, least_rank=1):
        rank = max(least_rank, self.pick(0, 1, 1, 2, 2, 2, 3, 3, 3))
        lengths = (1, 2, 3, 5, 7, 8, 13, 21, 40)
        return tuple(0 if self.chance(0.02) else self.pick(*lengths) for _ in range(rank))

    def array(self, shape, dtype=None):
        values = np.asarray(self.rng.standard_normal(shape) * 3)
        dtype = np.dtype(dtype or self.pick(*DTYPES))
        if dtype.kind != "f":
            return np.asarray(values > -1) if dtype.kind == "b" else values.astype("int64").astype(dtype)
        if self.chance():
            special = self.rng.random(shape) < 0.05
            values[special] = self.rng.choice([np.nan, np.nan, np.inf, -np.inf, -0.0], special.sum())
        return values.astype(dtype)

    def beside(self, shape, dtype=None):
        """An array that broadcasts to `shape`."""
        own = shape[self.rng.integers(len(shape) + 1) :] if self.chance() else shape
        return self.array([1 if self.chance() else length for length in own], dtype)

    def axis(self, shape):
        return int(self.rng.integers(-len(shape), len(shape))) if shape else 0

    def axes(self, shape):
        some = tuple(axis for axis in range(len(shape)) if self.chance(0.6))
        return self.pick(None, self.axis(shape), some[::-1])

    def steps(self, shape, axis=None):
        reduced = range(len(shape)) if axis is None else np.atleast_1d(axis) % max(1, len(shape))
        kept = [length for each, length in enumerate(shape) if each not in reduced]
        steps = [
            "abs",
            ("add", 0.1),
            ("mul", af.After(0)),
            ("sub", self.beside(shape, "float32")),
            af.Step("mul", self.beside(kept, "float32"), per_group=True),
            af.Step("add", position=True),
        ]
        return [self.pick(*steps) for _ in range(self.pick(1, 2))]

    def options(self, function, shape, axis):
        offers = {
            "keepdims": True,
            "skip_nan": True,
            "last_index": True,
            "exclusive": True,
            "reverse": True,
            "descending": True,
            "largest": False,
            "correction": 1,
            "ord": self.pick(0, 1, 3, -1.5, np.inf),
            "dtype": self.pick("float32", "float64", "float16"),
            "where": self.beside(shape, "bool"),
            "weights": self.pick(2.5, *[self.beside(shape, "float32")] * 3),
            "map": self.steps(shape, axis),
        }
        taken = function.__text_signature__
        chosen = {key: value for key, value in offers.items() if f" {key}=" in taken and self.chance()}
        return chosen | ({"order": "exact"} if function in (af.sum, af.mean) and self.chance() else {})

    def chunks(self, length):
        """Ragged, and some are empty."""
        cuts = np.sort(self.rng.integers(length + 1, size=self.pick(0, 1, 2, 3, 6)))
        return tuple(np.diff(cuts, prepend=0, append=length).tolist())

    def lazy(self, value, odds):
        if isinstance(value, np.ndarray):
            if not self.chance(odds):
                return value
            chunks = [self.chunks(length) for length in value.shape]
            while np.prod([len(lengths) for lengths in chunks]) > 24:
                chunks[self.rng.integers(value.ndim)] = None
                chunks = [own or (length,) for own, length in zip(chunks, value.shape, strict=True)]
            array = da.from_array(value, tuple(chunks))
            return array.map_blocks(np.copy, meta=array._meta) if self.chance(0.5) else array
        if isinstance(value, dict):
            return {key: self.lazy(item, odds) for key, item in value.items()}
        if isinstance(value, af.Step):
            return value._replace(a=self.lazy(value.a, odds))
        if isinstance(value, list | tuple):
            return type(value)(self.lazy(item, odds) for item in value)
        return value


def over_axes(draw, function):
    axis = draw.axes(shape := draw.shape(0))
    return [draw.array(shape)], {"axis": axis, **draw.options(function, shape, axis)}


def along_an_axis(draw, function):
    axis = draw.axis(shape := draw.shape())
    return [draw.array(shape)], {"axis": axis, **draw.options(function, shape, axis)}


def fold(draw, function):
    (x,), options = along_an_axis(draw, function)
    return [x, max], options


def top_k(draw, function):
    (x,), options = along_an_axis(draw, af.top_k_values)
    return [x, draw.pick(0, 1, 2, 3, 7)], options


def quantile(draw, function):
    (x,), options = over_axes(draw, function)
    return [x, draw.pick(0.3, [0.1, 0.9], [1.0])], options | {"method": draw.pick("linear", "nearest")}


def rolling(draw, function):
    (x,), options = along_an_axis(draw, function)
    window, reduction = draw.pick(1, 2, 3, 6, 11, 50), draw.pick("sum", "mean", "max", "count", "var", "std")
    options |= {"center": draw.chance(0.5), "min_count": draw.pick(None, 0, 1)}
    options |= {"correction": draw.pick(0, 1) * (reduction == "var"), "halo": draw.pick(None, None, (1, 2))}
    return [x, window, reduction], options


def segments(draw, function):
    (x,), options = along_an_axis(draw, function)
    count = draw.pick(1, 2, 5, 30)
    is_full = function is af.scatter and draw.chance()
    ids = draw.rng.integers(count, size=x.shape if is_full else x.shape[options["axis"]])
    if function is af.scatter:
        options["op"] = draw.pick("add", "add", "min", "max")
    elif function is not af.segment_sum:
        reduction = draw.pick(*SEGMENT_REDUCTIONS)
        options = {"axis": options["axis"], "reduction": reduction}
        options |= draw.options(getattr(af, reduction), x.shape, options["axis"])
        options.pop("keepdims", None)
    return [x, np.sort(ids) if draw.chance() else ids.astype("uint8"), count], options


def gather(draw, function):
    (x,), options = along_an_axis(draw, function)
    shape = [1 if draw.chance() else length for length in x.shape]
    shape[options["axis"]] = draw.pick(0, 1, 4, 30)
    size = draw.pick(shape, shape[options["axis"]])
    return [x, draw.rng.integers(max(1, x.shape[options["axis"]]), size=size)], options


def matmul(draw, function):
    rows, inner, columns = draw.shape(3)
    left = draw.pick([inner], [rows, inner], [rows, inner], [2, 1, rows, inner])
    right = draw.pick([inner], [inner, columns], [inner, columns], [3, inner, columns])
    options = {"order": draw.pick("tree", "tree", "exact", "fused"), **draw.options(function, (), None)}
    return [draw.array(left), draw.array(right)], options


def join(draw, function):
    axis = draw.axis(shape := list(draw.shape()))
    arrays = []
    for _ in range(draw.pick(1, 2, 3)):
        shape[axis] = draw.pick(0, 1, 4, 9) if function is af.concat else shape[axis]
        arrays.append(draw.array(shape))
    return [arrays], {"axis": axis, **draw.options(function, (), None)}


def pad(draw, function):
    x = draw.array(draw.shape(0))
    widths = draw.pick(2, (0, 3), [(draw.pick(0, 1, 5), draw.pick(0, 2)) for _ in x.shape])
    return [x, widths, draw.pick(None, 1, 0.1, draw.beside(af.pad(x, widths).shape, x.dtype))], {}


def broadcast(draw, function):
    shape = draw.shape()
    axis = tuple(axis for axis in range(len(shape)) if draw.chance())
    options = draw.options(function, shape, axis)
    x = af.sum(draw.array(shape), axis, options.get("keepdims", False))
    return [np.asarray(x), shape], {"axis": axis or None, **options}


def one_array(second):
    def arguments(draw, function):
        x = draw.array(draw.shape(2 if function is af.matrix_transpose else 0))
        return [x, *second(draw, x.shape)], {}

    return arguments


def elementwise(draw, function):
    shape = draw.shape(0)
    kinds = list(OPERATIONS[function.__name__].inputs.values())
    dtype = "int16" if "bitwise" in function.__name__ else None
    others = [
        3 if kind == "integer" else draw.pick(2, *[draw.beside(shape, dtype)] * 3) for kind in kinds[1:]
    ]
    return [draw.beside(shape, "bool" if kinds[0] == "condition" else dtype), *others], {}


ARGUMENTS = {
    **dict.fromkeys(names_of("elementwise"), elementwise),
    **dict.fromkeys([*names_of("reduction", "normalization"), "median"], over_axes),
    **dict.fromkeys(["cumsum", "cumprod", "sort", "argsort"], along_an_axis),
    **dict.fromkeys(["top_k_values", "top_k_indices"], top_k),
    **dict.fromkeys(names_of("indexing"), segments),
    **dict.fromkeys(["concat", "stack"], join),
    **{each.__name__: each for each in (fold, quantile, rolling, gather, matmul, pad, broadcast)},
    **dict.fromkeys(["copy", "matrix_transpose", "real", "imag"], one_array(lambda draw, shape: [])),
    "apply": one_array(lambda draw, shape: [draw.steps(shape)]),
    "astype": one_array(lambda draw, shape: [draw.pick(*DTYPES)]),
    "reshape": one_array(lambda draw, shape: [draw.pick(-1, shape[::-1], (1, *shape))]),
    "permute_dims": one_array(lambda draw, shape: [draw.rng.permutation(len(shape)).tolist()]),
    "flip": one_array(lambda draw, shape: [draw.axes(shape)]),
    "broadcast_to": one_array(lambda draw, shape: [(3, *(4 if n == 1 else n for n in shape))]),
}


def refuse_to_compute(*arguments, **keywords):
    raise AssertionError("a graph was computed while another was built")


def computed(lazy):
    """Its elements, after a check of each chunk against what the array says of it."""
    (blocks,) = dask.persist(lazy, scheduler="sync")
    for index in np.ndindex(lazy.numblocks):
        block = blocks.dask[(blocks.name, *index)]
        assert (block.dtype, block.shape) == (
            lazy.dtype,
            tuple(c[i] for c, i in zip(lazy.chunks, index, strict=True)),
        )
    return blocks.compute(scheduler="sync")


def assert_same(got, want):
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    assert got.tobytes() == want.tobytes(), f"{got} is not {want}"


def check(name, seed):
    """Whether the call was valid."""
    draw, function = Draw([seed, *name.encode()]), getattr(af, name)
    arguments, options = ARGUMENTS[name](draw, function)
    chunked = [draw.lazy(arguments[0], 1), *draw.lazy(arguments[1:], 0.5)]
    limit = draw.pick("128MiB", "128MiB", "2kiB")
    with (
        dask.config.set({"scheduler": refuse_to_compute, "array.chunk-size": limit}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", ".* in one piece")
        try:
            want = function(*arguments, **options)
        except (TypeError, ValueError, IndexError) as error:
            if type(error) is not IndexError:  # lazy indices are checked as they are made
                with pytest.raises(type(error)):
                    function(*chunked, **draw.lazy(options, 0.5))
            return False
        try:
            lazy = function(*chunked, **draw.lazy(options, 0.5))
        except ValueError as error:
            if limit == "2kiB" and "in one piece" in str(error):
                return False
            raise
    assert isinstance(lazy, da.Array)
    assert_same(computed(lazy), want)
    return True


@pytest.mark.parametrize("name", ARGUMENTS)
def test_any_chunks_give_the_bits_of_the_call_in_memory(name):
    valid = 0
    for seed in range(DRAWS // 8 if ARGUMENTS[name] is elementwise else DRAWS):
        try:
            valid += check(name, seed)
        except BaseException as error:
            error.add_note(f"in check({name!r}, {seed})")
            raise
    assert valid


def test_scans_take_an_initial_value_and_top_k_gives_both():
    x = Draw(0).array((40, 3), "float32")
    lazy = da.from_array(x, (7, 2))
    for reverse in (False, True):
        options = {"include_initial": True, "reverse": reverse}
        assert_same(computed(af.cumulative_sum(lazy, 0, **options)), af.cumulative_sum(x, 0, **options))
    for got, want in zip(af.top_k(lazy, 5, 0), af.top_k(x, 5, 0), strict=True):
        assert_same(computed(got), want)


def test_every_function_of_arrays_is_tried_or_refused():
    rest = {*names_of("layer", "creation", "array"), "accumulate", "cumulative_sum", "cumulative_prod"}
    assert set(OPERATIONS) - set(ARGUMENTS) == rest
    with pytest.raises(TypeError, match="layer_norm has no lazy form"):
        af.layer_norm(da.ones((4, 4)))


@pytest.mark.parametrize(
    "name", ["nonzero", "tensordot", "unique_all", "unique_counts", "unique_inverse", "unique_values"]
)
def test_a_function_with_no_lazy_form_does_not_load(name):
    with pytest.raises(TypeError, match=f"{name} has no lazy form"):
        getattr(af, name)(*[np.ones((4, 4))] * (name == "tensordot"), da.ones((4, 4)))
