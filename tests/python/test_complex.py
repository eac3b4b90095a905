"""Complex arrays: how they are held and moved, and the operations that are lowered to real ones."""

import pickle
import re
from pathlib import Path

import axfold as af
import numpy as np
import pytest
from arrays import NUMPY_DTYPES, axes, broadcastable, masks, one_axis, relaid, shapes, views
from axfold._operations import OPERATIONS
from hypothesis import given
from hypothesis import strategies as st

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
COMPLEX = [np.dtype("complex64"), np.dtype("complex128")]


def joined(real, imag):
    z = np.empty(np.broadcast(real, imag).shape, np.result_type(real, imag, np.complex64))
    z.real, z.imag = real, imag
    return z


def drawn(shape, dtype="complex64", seed=0):
    return joined(*np.random.default_rng(seed).standard_normal((2, *shape))).astype(dtype)


@st.composite
def complexes(draw, shape=None, dtypes=COMPLEX):
    shape = shape if isinstance(shape, tuple) else draw(shapes() if shape is None else shape)
    seed = draw(st.integers(0, 2**32))
    z = drawn(shape, draw(st.sampled_from(dtypes)), seed)
    return relaid(z, np.random.default_rng(seed)) if draw(st.booleans()) else z


def assert_same(got, want):
    got, want = np.asarray(got), np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    assert got.tobytes() == want.tobytes()


def product(z, w):
    """NumPy's own may fuse a multiply with an add."""
    return joined(z.real * w.real - z.imag * w.imag, z.real * w.imag + z.imag * w.real)


def tree(join, items):
    if len(items) == 1:
        return items[0]
    half = 1 << (len(items) - 1).bit_length() - 1
    return join(tree(join, items[:half]), tree(join, items[half:]))


def by_parts(function, z, *arguments, **options):
    return joined(function(z.real, *arguments, **options), function(z.imag, *arguments, **options))


@given(st.data(), complexes())
def test_arithmetic_has_the_bits_of_its_formulas(data, z):
    w = data.draw(complexes(broadcastable(z.shape), [z.dtype]))
    assert_same(af.add(z, w), z + w)
    assert_same(af.subtract(w, z), w - z)
    assert_same(af.multiply(z, w), product(z, w))
    assert_same(af.multiply(w.real, z), joined(z.real * w.real, z.imag * w.real))
    assert_same(af.multiply(0.1, z), by_parts(np.multiply, z, 0.1))
    assert_same(af.divide(z, 3), by_parts(np.divide, z, 3))
    assert_same(af.multiply(z, 0.1 - 2j), product(z, z.dtype.type(0.1 - 2j)))
    assert_same(af.square(z), product(z, z))
    assert_same(af.pow(z, 2), product(z, z))
    assert_same(af.negative(z), -z)
    assert_same(af.conj(z), np.conj(z))
    assert_same(af.abs(z), np.asarray(af.abs(z.copy())))
    assert_same(af.make_complex(z.imag, w.real), joined(z.imag, w.real))
    assert_same(af.where(z.real > 0, z, w.real), np.where(z.real > 0, z, w.real))


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("shape", [(70001,), (3, 9000), (300, 301), (2, 5000, 3)])
def test_slabs_threads_layouts_and_devices_change_no_bit(shape, dtype):
    z, w = drawn(shape, dtype), drawn(shape[-1:], dtype, 1)
    other = relaid(z, np.random.default_rng(0))
    assert_same(af.multiply(other, w), product(z, w))
    for function in (af.log, af.sum, af.prod, af.var, af.vector_norm, lambda x, **on: af.divide(x, w, **on)):
        assert_same(function(other), function(z, device="cpu_ref"))


def test_a_device_with_memory_of_its_own_has_the_same_bits(gpu):
    z = drawn((9, 20))
    for function in (
        af.exp,
        af.sum,
        af.prod,
        af.std,
        af.conj,
        lambda x: af.matmul(x, x.T),
        lambda x: af.copy(x.T),
    ):
        assert_same(function(af.tensor(z, gpu)).numpy(), function(z))


def test_an_out_that_overlaps_is_written_as_if_the_inputs_were_read_first():
    z = drawn((20000,))
    for function in (af.square, af.exp, af.copy, af.negative, af.cumsum, af.cumprod):
        for part, out in [(np.s_[:], np.s_[:]), (np.s_[:-1], np.s_[1:]), (np.s_[::-1], np.s_[:])]:
            x = z.copy()
            assert_same(function(x[part], out=x[out]), function(z[part]))
    x = z.copy()
    af.abs(x[::-1], out=x.imag)
    assert_same(x, joined(z.real, af.abs(z[::-1])))
    af.copy(x.imag, out=x)
    assert_same(x, af.abs(z[::-1]).astype(z.dtype))


@pytest.mark.parametrize("other", [*NUMPY_DTYPES, *COMPLEX])
@pytest.mark.parametrize("dtype", COMPLEX)
def test_promotion_and_casts_are_numpys(dtype, other):
    z, x = drawn((70,), dtype), np.arange(70).astype(other)
    assert_same(af.add(x, z), x + z)
    assert_same(af.add(x, 2j), x + 2j)
    assert_same(af.astype(x, dtype), x.astype(dtype))
    assert_same(af.concat([x, z]), np.concatenate([x, z]))
    assert_same(af.sum(x, dtype=dtype), x.sum(dtype=dtype))


def test_a_complex_dtype_converts_reals_first():
    assert af.sqrt(np.array([-4.0]), dtype=af.complex64).tolist() == [2j]
    assert af.abs(np.array([3 + 4j]), dtype=af.float32).dtype == af.float32
    assert af.astype(np.array([0, 1j, 1, np.nan]), bool).tolist() == [False, True, True, True]


@given(st.data(), complexes())
def test_sums_means_variances_and_norms_are_those_of_the_parts(data, z):
    options = {"axis": data.draw(axes(z)), "keepdims": data.draw(st.booleans())}
    options["where"] = data.draw(st.none() | masks(z))
    weights = data.draw(st.none() | views([z.real.dtype], broadcastable(z.shape)).map(np.abs))
    order = data.draw(st.sampled_from(["tree", "exact"]))
    for function in (af.sum, af.mean):
        more = {"weights": weights, "order": order, **options}
        assert_same(function(z, **more), by_parts(function, z, **more))
    variances = by_parts(af.var, z, weights=weights, **options)
    assert_same(af.var(z, weights=weights, **options), af.add(variances.real, variances.imag))
    assert_same(af.std(z, weights=weights, **options), af.sqrt(af.add(variances.real, variances.imag)))
    assert_same(af.vector_norm(z, **options), np.sqrt(af.sum(z.real * z.real + z.imag * z.imag, **options)))
    assert_same(af.vector_norm(z, ord=3, **options), af.vector_norm(af.abs(z), ord=3, **options))
    truths = np.round(z)
    for function in (af.all, af.any, af.count_nonzero):
        assert_same(function(truths, **options), function(truths != 0, **options))


def test_skip_nan_leaves_out_an_element_with_either_part_nan():
    z = np.array([1 + 2j, complex(5, np.nan), complex(np.nan, 7), 3 + 4j])
    assert [
        function(z, skip_nan=True) for function in (af.sum, af.mean, af.var, af.prod, af.count_nonzero)
    ] == [4 + 6j, 2 + 3j, 2, -5 + 10j, 2]
    assert af.cumsum(z, skip_nan=True, where=[False, True, True, True]).tolist() == [0, 0, 0, 3 + 4j]
    assert af.vector_norm(np.array([3e300 + 4e300j])) == 5e300


@given(st.data(), complexes(shapes(min_rank=1, min_side=1, size=200)))
def test_products_and_scans_follow_the_tree(data, z):
    axis = data.draw(one_axis(z))
    options = {"exclusive": data.draw(st.booleans()), "reverse": data.draw(st.booleans())}
    assert_same(af.cumsum(z, axis, **options), by_parts(af.cumsum, z, axis, **options))
    assert_same(af.prod(z), tree(product, z.reshape(-1)))
    way = -1 if options["reverse"] else 1
    items = np.moveaxis(z, axis, 0)[::way]
    running = [np.ones_like(items[0]), *(tree(product, items[: end + 1]) for end in range(len(items)))]
    want = np.stack((running[:-1] if options["exclusive"] else running[1:])[::way], axis)
    assert_same(af.cumprod(z, axis, **options), want)
    assert_same(af.prod(z, axis), tree(product, np.moveaxis(z, axis, 0)))
    if z.ndim > 2:
        rows = np.moveaxis(z, (0, 2), (0, 1))
        assert_same(af.prod(z, (2, 0)), tree(product, rows.reshape(-1, *rows.shape[2:])))


@pytest.mark.parametrize("shape", [(), (0,), (2, 0)])
def test_empty_arrays_and_rank_0_give_numpys_results(shape):
    z = drawn(shape)
    for name in ("sum", "prod", "mean", "var", "all", "exp", "real", "imag", "cumsum", "cumprod"):
        axis = (-1,) if shape and name.startswith("cum") else ()
        want = getattr(np, name)(z, *axis)
        np.testing.assert_allclose(
            getattr(af, name)(z, *axis), want.reshape(shape) if "cum" in name else want, 1e-6, strict=True
        )


@given(
    st.data(),
    st.sampled_from([(), (1,), (5,), (2, 33)]),
    st.integers(0, 40),
    st.sampled_from([(), (1,), (18,)]),
)
def test_matmul_is_the_tree_of_the_rounded_products(data, m, k, n):
    a = data.draw(complexes((*m, k)))
    b = data.draw(complexes((k, *n), [a.dtype]))
    left = a[..., None] if n else a
    assert_same(af.matmul(a, b), af.sum(product(left, b), -1 - len(n)))
    assert_same(af.matmul(a, b.real), by_parts(af.matmul, a, b.real))
    assert_same(af.matmul(a.real, b), joined(af.matmul(a.real, b.real), af.matmul(a.real, b.imag)))
    for order in ("fused", "exact", "any"):
        np.testing.assert_allclose(af.matmul(a, b, order=order), a @ b, atol=1e-4, strict=True)


@pytest.mark.parametrize("name", ["sum", "mean"])
@pytest.mark.parametrize("order", ["tree", "exact"])
def test_sums_and_means_come_in_pieces(name, order):
    z, weights, held = drawn((50, 7)), np.arange(7, dtype=np.float32), drawn((7,))
    z.imag[::9, 2] = np.nan
    settings, where = {"axis": 0, "order": order, "skip_nan": True}, z.real < 1
    first, second = (af.Partial(name, z.shape, z.dtype, **settings) for _ in range(2))
    first.feed(z[:13], 0, where=where[:13], weights=weights)
    for start, end in [(0, 3), (3, 7)]:
        box = np.s_[13:, start:end]
        second.feed(z[box], (13, start), where=where[box], weights=weights[start:end])
    first.merge(pickle.loads(pickle.dumps(second)))
    want = getattr(af, name)(z, where=where, weights=weights, **settings)
    assert_same(first.finish(), want)
    assert_same(first.finish(out=held.copy(), accumulate=True), held + want)
    with pytest.raises(TypeError, match="does not fit an out of float32"):
        first.finish(out=weights.copy())


def test_dask_arrays_have_the_bits_of_the_call_in_memory():
    z = drawn((20, 12))
    lazy = pytest.importorskip("dask.array").from_array(z, (7, 5))
    calls = [af.sum, af.var, af.prod, af.any, af.real, af.imag, af.exp, lambda x: af.imag(af.real(x))]
    calls += [
        lambda x: af.mean(x, 1),
        lambda x: af.cumsum(x, 0),
        lambda x: af.matmul(x, x.T),
        lambda x: af.pad(x, 1, 1j),
    ]
    calls += [
        lambda x: af.multiply(x.real, 2j),
        lambda x: af.sum(x.real, dtype=complex),
        lambda x: af.gather(x, [8, 1]),
    ]
    for call in calls:
        assert_same(call(lazy).compute(), call(z))


def test_safetensors_hold_complex64(tmp_path):
    af.save_safetensors(tmp_path / "z.safetensors", {"z": Z.T})
    assert b'"C64"' in (tmp_path / "z.safetensors").read_bytes()
    assert_same(af.load_safetensors(tmp_path / "z.safetensors")["z"], Z.T)
    with pytest.raises(TypeError, match="complex128"):
        af.save_safetensors(tmp_path / "z.safetensors", {"z": Z.astype(complex)})


def test_results_accumulate():
    z, held = drawn((4, 4)), drawn((4, 4), seed=1)
    assert_same(af.matmul(z, z, out=held.copy(), accumulate=True), held + af.matmul(z, z))
    assert_same(af.sum(z, 0, out=held[0].copy(), accumulate=True), held[0] + af.sum(z, 0))
    assert_same(af.prod(z, 0, out=held[0].copy(), accumulate=True), product(held[0], af.prod(z, 0)))
    assert_same(af.accumulate(held.copy(), z[0], "mul", axis=1), product(held, z[0][:, None]))
    x = af.tensor(z.copy())
    x -= 2
    x *= z.real
    x[0] = 1j
    want = joined((z.real - 2) * z.real, z.imag * z.real)
    want[0] = 1j
    assert_same(x, want)


@given(st.data(), complexes(shapes(min_rank=1, min_side=1)))
def test_elements_move_as_numpy_moves_them(data, z):
    axis = data.draw(one_axis(z))
    indices = np.random.default_rng(0).integers(z.shape[axis], size=9)
    assert_same(af.copy(z), z)
    assert_same(af.gather(z, indices, axis), np.take(z, indices, axis))
    assert_same(af.stack([z, z.real], axis), np.stack([z, z.real], axis))
    assert_same(af.pad(z, 1, 2 - 1j), np.pad(z, 1, constant_values=2 - 1j))
    assert_same(af.broadcast(z, (2, *z.shape)), np.broadcast_to(z, (2, *z.shape)))
    assert_same(pickle.loads(pickle.dumps(af.tensor(z))), z)
    assert_same(np.from_dlpack(af.from_dlpack(z).to("cpu")), z)


@pytest.mark.parametrize("dtype", COMPLEX)
def test_copies_keep_every_bit_at_any_alignment(dtype):
    raw = np.random.default_rng(0).integers(0xF0, 0x100, 200 * dtype.itemsize, np.uint8)
    raw[::2] = 0xFF
    for offset in (0, 1, dtype.itemsize // 2):
        z = raw[offset:][: 99 * dtype.itemsize].view(dtype)
        assert np.isnan(z).any()
        assert_same(af.copy(z[::-1]), z[::-1])
        assert np.shares_memory(af.flip(z), z) == (offset != 1)


def test_the_parts_are_views():
    z = np.zeros((2, 3), np.complex64)
    af.real(z)[...] = 1
    af.imag(af.tensor(z, "cpu").T)[0] = 2
    assert z.tolist() == [[1 + 2j, 1, 1]] * 2
    x = af.tensor([1.0, 2.0], requires_grad=True)
    af.sum(af.conj(af.real(x)) + af.imag(x)).backward()
    assert x.grad.tolist() == [1, 1]
    assert af.imag(x).read_only


def test_tensors_are_made():
    assert af.tensor([1, 2j]).dtype == af.complex128
    assert af.tensor(1j, dtype=af.complex64).item() == 1j
    assert af.full(2, 1 - 2j).tolist() == af.full(2, 1 - 2j, dtype=af.complex64).tolist() == [1 - 2j] * 2
    assert_same(af.zeros(3, dtype=af.complex64), np.zeros(3, np.complex64))
    assert_same(af.ones(3, dtype=complex), np.ones(3, complex))
    assert_same(af.arange(3, dtype=complex), np.arange(3, dtype=complex))
    assert repr(af.tensor([1j], "cpu_ref")) == "Tensor([0.+1.j], dtype=complex128, device='cpu_ref')"
    deep = drawn((2,) + (1,) * 31)
    assert_same(af.square(af.copy(deep[::-1])), product(deep, deep)[::-1])


@pytest.mark.parametrize("code", ["<c8", ">c8", "<c16", ">c16"])
@pytest.mark.parametrize("order", "CF")
def test_npy_files_are_read_and_written(tmp_path, code, order):
    z = drawn((3, 5), code[1:])
    np.save(tmp_path / "theirs.npy", z.astype(code, order=order))
    for mmap in (False, True):
        af.save(tmp_path / "ours.npy", af.load(tmp_path / "theirs.npy", mmap=mmap))
        assert_same(np.load(tmp_path / "ours.npy"), z)
    assert_same(af.copy(z.astype(code, order=order)), z)


def test_pytorchs_lazy_conjugates_and_negatives_are_resolved(torch):
    z = torch.tensor(drawn((3, 4)))
    for lazy in (z, z.conj(), z.conj().imag, torch._neg_view(z)):
        assert_same(af.copy(lazy), lazy.resolve_conj().resolve_neg())
    assert_same(af.imag(z.conj()), -z.imag)
    af.imag(z[1:])[...] = 0
    assert z.imag.count_nonzero(1).tolist() == [4, 0, 0]
    with pytest.raises(ValueError, match="conjugated"):
        af.copy(z, out=z.conj())


def test_the_manual_lists_the_functions_that_take_them():
    page = (Path(__file__).parents[2] / "docs" / "complex.md").read_text()
    listed = " ".join(re.findall("`(.*?)`", page.partition("| kind | functions |")[2].partition("\n\n")[0]))
    assert sorted(listed.split()) == sorted(name for name, row in OPERATIONS.items() if row.takes_complex)


Z = drawn((4, 4))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: af.astype(Z, "float32"), TypeError, "complex64 would lose its imaginary part as float32"),
        (lambda: af.astype(Z[:0], "int8"), TypeError, "imaginary part as int8"),
        (lambda: af.sum(Z, dtype="float32"), TypeError, "complex64 does not fit dtype float32"),
        (lambda: af.concat([Z.real, Z], dtype="float64"), TypeError, "does not fit dtype float64"),
        (lambda: af.add(Z, 1, out=np.empty((4, 4))), TypeError, "does not fit an out of float64"),
        (lambda: af.accumulate(np.zeros(2), 1j, "copy"), TypeError, "does not fit an out of float64"),
        (lambda: af.accumulate(Z.copy(), Z, "max"), TypeError, "operator max takes no complex"),
        (lambda: af.pad(Z.real, 1, 1j), TypeError, "float32 does not hold a complex value"),
        (lambda: af.sum(Z, map=["abs"]), TypeError, "a map takes no complex"),
        (lambda: af.sum(Z.real, map=[("mul", 1j)]), TypeError, "a map takes no complex"),
        (lambda: af.mean(Z.real, weights=Z), TypeError, "weights must be real, not complex64"),
        (lambda: af.sum(Z, where=Z), TypeError, "where must be bool, not complex64"),
        (lambda: af.var(Z, dtype="int32"), TypeError, "float dtype, not int32"),
        (lambda: af.gather(Z, Z), TypeError, "indices must be integers, not complex64"),
        (lambda: af.make_complex(Z.real, 1j), TypeError, "parts must be real, not complex128"),
        (lambda: af.max(Z.real, dtype=complex), TypeError, "max: it takes no complex numbers"),
        (lambda: af.floor(Z.real, out=Z.copy()), TypeError, "floor: it takes no complex numbers"),
        (lambda: af.sum(Z, 0, out=Z.copy()), ValueError, r"out has shape \(4, 4\)"),
        (lambda: af.sum(drawn((1,) * 32)), ValueError, "up to 31 axes"),
        (lambda: af.Partial("var", 4, complex), TypeError, "only a sum or mean takes complex"),
        (
            lambda: af.Partial("sum", 4, complex).feed(Z[0], 0),
            TypeError,
            "complex64, and the whole complex128",
        ),
        (
            lambda: af.Partial("sum", 4, float, result_dtype=complex),
            TypeError,
            "cannot have a complex result",
        ),
        (lambda: af.SegmentPartial("sum", 4, complex, num_segments=1), TypeError, "takes no complex"),
        (lambda: af.tensor(Z, requires_grad=True), TypeError, "only floats have gradients, not complex64"),
        (lambda: af.multiply(traced(), 1j), RuntimeError, "no gradient passes through complex"),
        (lambda: af.astype(traced(), complex), RuntimeError, "no gradient passes through complex"),
        (lambda: af.make_complex(traced(), 0), RuntimeError, "no gradient passes through complex"),
        (lambda: af.matmul(Z, traced()), RuntimeError, "no gradient passes through complex"),
        (lambda: af.sum(Z, weights=traced()), RuntimeError, "no gradient passes through complex"),
        (lambda: af.concat([Z[0], traced()]), RuntimeError, "no gradient passes through complex"),
    ],
)
def test_a_refusal_names_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


def traced():
    return af.tensor(np.ones(4, np.float32), requires_grad=True)


def test_the_parts_are_attributes_of_a_complex_tensor():
    z = af.tensor([3 + 4j, -1 + 2j])
    z.imag[z.real > 0] = 0
    assert (z.real.tolist(), z.imag.tolist()) == ([3, -1], [0, 2])
    with pytest.raises(AttributeError, match=r"only a complex Tensor .* float64"):
        _ = z.real.imag


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_a_reversed_result_of_reversed_operands(dtype):
    z = (np.arange(35).reshape(5, 7) * (0.1 - 0.2j)).astype(dtype)
    out = np.zeros_like(z)
    af.exp(z[::-1, ::-1], out=out[::-1, ::-1])
    np.testing.assert_array_equal(out, af.exp(z))
