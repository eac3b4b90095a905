"""The default device has the oracle's bits on seeded random shapes, axis sets and layouts.

CTest runs this once for each plugin, instruction set and thread count.
"""

import math
import os
import zlib

import library
import numpy as np
import oracle
import pytest

pytestmark = pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])

# Around the widths of vectors, blocks and tiles, where kernels change their way.
LENGTHS = [
    1,
    2,
    3,
    4,
    5,
    7,
    8,
    9,
    15,
    16,
    17,
    31,
    33,
    50,
    63,
    64,
    65,
    127,
    129,
    255,
    256,
    257,
    1023,
    1025,
    4099,
]

# Large enough to be shared among threads: long rows, short rows, and leading, middle and split axes.
LARGE = [
    ((600_011,), (0,)),
    ((3, 200_003), (1,)),
    ((12_001, 50), (1,)),
    ((200_003, 3), (1,)),
    ((200_003, 3), (0,)),
    ((601, 1_030), (0,)),
    ((7, 1_701, 50), (1,)),
    ((9, 21, 57, 56), (0, 2, 3)),
]


@pytest.fixture(scope="module", autouse=True)
def _device_is_as_asked():
    """Guards against a run that passes on some other kernel than the one that it is named for."""
    description = library.description_of(os.environ["AXFOLD_DEVICE"])
    if "AXFOLD_ISA" not in os.environ:
        return
    if os.environ["AXFOLD_ISA"] not in instruction_sets_of_cpu():
        pytest.skip(f"this CPU lacks {os.environ['AXFOLD_ISA']}")
    assert description.startswith("{AXFOLD_ISA}, {AXFOLD_THREADS} thread".format_map(os.environ))


def instruction_sets_of_cpu():
    needs = {
        "baseline": set(),
        "portable16": set(),
        "avx2": {"avx2", "fma", "f16c"},
        "avx512": {"avx512f", "avx512bw", "avx512dq", "avx512vl"},
    }
    with open("/proc/cpuinfo") as file:
        flags = set(file.read().split())
    return [name for name, wanted in needs.items() if wanted <= flags]


@pytest.fixture
def random(request):
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


def random_shape(random, most, least_rank=0):
    while True:
        rank = random.integers(least_rank, 6)
        shape = [int(random.choice(LENGTHS[: random.integers(4, len(LENGTHS) + 1)])) for _ in range(rank)]
        if rank and random.random() < 0.03:
            shape[random.integers(rank)] = 0
        if math.prod(shape) <= most:
            return tuple(shape)


def random_axes(random, rank):
    """Absent, or any subset in any order, counted from either end."""
    if random.random() < 0.15:
        return None
    axes = random.permutation(rank)[: random.integers(rank + 1)]
    return [int(axis - rank * random.integers(2)) for axis in axes]


def random_view(random, values):
    """The values permuted, stepped, flipped or misaligned in a buffer of NaN, which shows any stray read."""
    if values.ndim == 0 or random.random() < 0.25:
        return values
    order = random.permutation(values.ndim) if random.random() < 0.6 else np.arange(values.ndim)
    steps = random.choice([1, 1, 1, 1, -1, 2, -3], values.ndim)
    margins = random.integers(0, 2, values.ndim)
    spans = np.array(values.shape) * abs(steps)
    buffer = np.full((spans + margins)[order], np.nan, values.dtype).transpose(np.argsort(order))
    view = buffer[tuple(slice(margin, None) for margin in margins)][
        tuple(slice(None, None, s) for s in steps)
    ]
    view[...] = values
    if values.size and random.random() < 0.15:
        first = (slice(None),) * random.integers(values.ndim) + (slice(1),)
        return np.broadcast_to(view[first], values.shape)
    return view


def random_values(random, shape, dtype, operation="sum"):
    """Sums get mixed magnitudes, so that a wrong order shows. Products get values near 1."""
    values = random.standard_normal(shape)
    if operation == "prod":
        return np.asarray(np.exp(values / 256) * random.choice([1, 1, 1, -1], shape), dtype)
    return np.asarray(values * 2.0 ** random.integers(-8, 4, shape), dtype)


def assert_same_bits(actual, expected, *inputs, **options):
    case = f"{[(x.shape, x.strides) for x in inputs]} with {options}"
    bits = f"u{actual.itemsize}"
    np.testing.assert_array_equal(actual.view(bits), np.asarray(expected).view(bits), case, strict=True)


def check_reduction(operation, x, axes):
    # Rounding to float16 hides most wrong orders, so its float32 working value is checked too.
    for dtype in ["float16", "float32"] if x.dtype == np.float16 else [x.dtype.name]:
        options = {"axes": axes, "dtype": None if dtype == x.dtype else dtype}
        expected = getattr(oracle, operation)(x.astype(dtype), axes)
        assert_same_bits(library.run(operation, x, **options), expected, x, **options)


@pytest.mark.parametrize("operation", ["sum", "mean", "prod"])
def test_reductions(random, operation, dtype):
    for _ in range(150):
        x = random_view(random, random_values(random, random_shape(random, 20_000), dtype, operation))
        check_reduction(operation, x, random_axes(random, x.ndim))


@pytest.mark.parametrize("operation", ["sum", "mean", "prod"])
def test_reductions_shared_among_threads(random, operation, dtype):
    for shape, axes in LARGE:
        x = random_values(random, shape, dtype, operation)
        check_reduction(operation, x, axes)
        if operation == "sum":
            check_reduction(operation, random_view(random, x), axes)


def check_cumsum(x, axis, exclusive, reverse):
    flips = (axis,) if reverse else ()
    expected = oracle.cumsum(np.flip(x, flips), axis)
    if exclusive:
        expected = np.roll(expected, 1, axis)
        np.moveaxis(expected, axis, 0)[:1] = 0
    options = {"axes": [axis], "exclusive": exclusive, "reverse": reverse}
    assert_same_bits(library.run("cumsum", x, **options), np.flip(expected, flips), x, **options)


def test_cumsum(random, dtype):
    for _ in range(100):
        x = random_view(random, random_values(random, random_shape(random, 10_000, least_rank=1), dtype))
        check_cumsum(x, int(random.integers(-x.ndim, x.ndim)), random.random() < 0.3, random.random() < 0.3)
    for shape, axis in [((300_007,), 0), ((301, 1_001), 0), ((301, 1_001), 1)]:
        check_cumsum(random_values(random, shape, dtype), axis, False, False)


def test_matmul_in_tree_order(random, dtype):
    sizes = [(*random.choice(LENGTHS[:14], 2), random.choice(LENGTHS[:22])) for _ in range(40)]
    for rows, columns, inner in [*sizes, (70, 67, 130), (1, 3, 20_001), (3, 4, 0)]:
        batches = [[(), ()], [(2,), ()], [(2, 1), (3,)]][random.integers(3)]
        a = random_view(random, random_values(random, (*batches[0], rows, inner), dtype))
        b = random_view(random, random_values(random, (*batches[1], inner, columns), dtype))
        assert_same_bits(library.run("matmul", a, b), oracle.matmul(a, b), a, b)


def test_matmul_in_fused_order_and_linear(random, dtype):
    for rows, columns, inner in [(1, 1, 1), (1, 33, 129), (3, 2, 900), (17, 5, 128), (18, 9, 257), (3, 4, 0)]:
        a = random_view(random, random_values(random, (rows, inner), dtype))
        b = random_view(random, random_values(random, (inner, columns), dtype))
        bias = random_view(random, random_values(random, (columns,), dtype))
        assert_same_bits(library.run("matmul", a, b, order="fused"), oracle.fused_matmul(a, b), a, b)
        assert_same_bits(library.run("linear", a, b.T, bias), oracle.fused_matmul(a, b, bias), a, b)


@pytest.mark.parametrize("operation", ["sum", "mean"])
def test_exact_order(random, operation, dtype):
    info = np.finfo(dtype)
    for rows, length in [
        *zip(random.integers(1, 5, 20), random.choice(LENGTHS[:22], 20), strict=True),
        (1, 5_001),
    ]:
        # Large values that cancel, from the whole range of the dtype, hide the small ones from any plain sum.
        large = random.uniform(1, 2, (rows, length)) * 2.0 ** random.integers(
            info.minexp, info.maxexp - 1, (rows, length)
        )
        parts = [random_values(random, (rows, length), dtype), large.astype(dtype), -large.astype(dtype)]
        x = random.permuted(np.hstack(parts[: random.integers(1, 4)]), axis=1)
        x = random_view(random, x)
        expected = [oracle.exact_sum(row, len(row) if operation == "mean" else 1) for row in x]
        assert_same_bits(library.run(operation, x, axes=[1], order="exact"), np.array(expected), x)


def test_exact_sums_shared_among_threads(random, dtype):
    large = random_values(random, 300_001, dtype) * 64
    small = random_values(random, 100, dtype) / 64
    x = random.permutation(np.concatenate([large, -large, small]))
    assert_same_bits(library.run("sum", x, order="exact"), oracle.exact_sum(small), x)
