"""The four norms: against PyTorch, their formulas in bits, and what must change no bit."""

import axfold as af
import numpy as np
import pytest
from arrays import FLOATS, assert_same_bits, relaid, with_gradients

KINDS = ["layer", "rms", "group", "batch", "frozen batch"]
HOSTS = ["cpu_ref", "cpu_omp"]


def drawn(kind, seed, dtype=np.float64, shape=None):
    """A norm as functions of its arrays, in axfold and in torch.nn.functional, and such arrays."""
    random = np.random.default_rng(seed)
    if shape is None:
        shape = tuple(int(random.choice([2, 3, 4, 6, 17])) for _ in range(random.integers(2, 5)))
    eps = float(random.choice([1e-5, 0.1]))
    own = shape[-random.integers(1, len(shape)) :] if kind in ("layer", "rms") else shape[1:2]
    groups = int(random.choice([count for count in range(1, shape[1] + 1) if shape[1] % count == 0]))
    arrays = {"x": 3 * random.standard_normal(shape) + 1}
    for name in ["weight"] if kind == "rms" else ["weight", "bias"]:
        if random.random() < 0.8:
            arrays[name] = random.standard_normal(own)
    axes = tuple(range(-len(own), 0))
    given = [random.standard_normal(own).astype(dtype), (random.random(own) + 0.5).astype(dtype)]
    ours, theirs = {
        "layer": (
            lambda **a: af.layer_norm(**a, eps=eps, axis=axes),
            lambda torch, x, **a: torch.nn.functional.layer_norm(x, own, **a, eps=eps),
        ),
        "rms": (
            lambda **a: af.rms_norm(**a, eps=eps, axis=axes),
            lambda torch, x, **a: torch.nn.functional.rms_norm(x, own, **a, eps=eps),
        ),
        "group": (
            lambda **a: af.group_norm(**a, groups=groups, eps=eps),
            lambda torch, x, weight=None, bias=None: torch.nn.functional.group_norm(
                x, groups, torch.ones(own, dtype=x.dtype) if weight is None else weight, bias, eps
            ),
        ),
        "batch": (
            lambda **a: af.batch_norm(**a, eps=eps),
            lambda torch, x, **a: torch.nn.functional.batch_norm(x, None, None, **a, training=True, eps=eps),
        ),
        "frozen batch": (
            lambda **a: af.batch_norm(**a, mean=given[0], var=given[1], eps=eps),
            lambda torch, x, **a: torch.nn.functional.batch_norm(x, *map(torch.tensor, given), **a, eps=eps),
        ),
    }[kind]
    return ours, theirs, {name: each.astype(dtype) for name, each in arrays.items()}


def seed_for(x):
    return np.random.default_rng(7).standard_normal(x.shape).astype(x.dtype)


@pytest.mark.parametrize("kind", KINDS)
def test_values_and_gradients_agree_with_pytorch(torch, kind):
    for seed in range(40):
        ours, theirs, arrays = drawn(kind, seed)
        leaves = {name: torch.tensor(each, requires_grad=True) for name, each in arrays.items()}
        result = theirs(torch, **leaves)
        result.backward(torch.tensor(seed_for(arrays["x"])))
        want = [result.detach(), *(each.grad for each in leaves.values())]
        for got, expected in zip(with_gradients(ours, arrays, seed_for(arrays["x"])), want, strict=True):
            np.testing.assert_allclose(got, expected, rtol=1e-9, atol=1e-10)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_layout_and_device_change_no_bit(kind, dtype):
    random = np.random.default_rng(1)
    for seed in range(6):
        ours, _, arrays = drawn(kind, seed, dtype)
        gradient = seed_for(arrays["x"])
        want = with_gradients(ours, arrays, gradient, "cpu_ref")
        moved = {name: relaid(each, random) for name, each in arrays.items()}
        for got, expected in zip(with_gradients(ours, moved, relaid(gradient, random)), want, strict=True):
            assert_same_bits(got, expected)


@pytest.mark.parametrize("shape", [(3, 67, 771), (5, 24, 23, 57), (9, 320, 7, 7), (1100, 130)], ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_slabs_change_no_bit(kind, shape):
    ours, _, arrays = drawn(kind, 2, np.float32, shape)
    whole, in_slabs = (with_gradients(ours, arrays, seed_for(arrays["x"]), host) for host in HOSTS)
    for got, expected in zip(in_slabs, whole, strict=True):
        assert_same_bits(got, expected)


@pytest.mark.parametrize("shape", [(7, 197, 96), (128, 768), (129, 768)], ids=str)
def test_blocks_of_rows_give_the_parameters_the_tree_of_all_rows(shape):
    x, gradient = (np.random.default_rng(seed).standard_normal(shape, np.float32) for seed in (1, 2))
    arrays = {"x": x, "weight": x.reshape(-1, shape[-1])[0], "bias": x.reshape(-1, shape[-1])[1]}
    in_blocks, whole = (with_gradients(af.layer_norm, arrays, gradient, host) for host in HOSTS[::-1])
    for got, expected in zip(in_blocks, whole, strict=True):
        assert_same_bits(got, expected)
    assert_same_bits(in_blocks[-1], af.sum(gradient, tuple(range(x.ndim - 1))))


@pytest.mark.parametrize("kind", ["layer", "rms", "group", "frozen batch"])
def test_an_example_and_its_gradient_do_not_depend_on_the_batch(kind):
    for seed in range(10):
        ours, _, arrays = drawn(kind, seed, np.float32)
        gradient = seed_for(arrays["x"])
        together = with_gradients(ours, arrays, gradient)
        alone = with_gradients(ours, arrays | {"x": arrays["x"][1:2]}, gradient[1:2])
        for got, expected in zip(alone[:2], together[:2], strict=True):
            assert_same_bits(got, expected[1:2])


@pytest.mark.parametrize("kind", KINDS)
def test_the_callers_gradient_is_only_read_and_gives_the_bits_of_one_from_the_tape(kind):
    ours, _, arrays = drawn(kind, 3, np.float32, (70, 10, 130))
    gradient = seed_for(arrays["x"])
    last, inner = (with_gradients(f, arrays, gradient) for f in (ours, lambda **a: ours(**a).copy()))
    assert_same_bits(gradient, seed_for(arrays["x"]))
    for got, expected in zip(last, inner, strict=True):
        assert_same_bits(got, expected)


def test_the_formulas_of_the_manual_give_the_bits():
    random = np.random.default_rng(3)
    x, weight, bias = (random.standard_normal(shape, np.float32) for shape in [(5, 300), 300, 300])
    eps = np.float32(1e-5)

    def deviation_and_scale(axis):
        shifted = x - x.take([0], axis)
        return shifted - af.mean(shifted, axis, True), 1 / np.sqrt(af.var(x, axis, True) + eps)

    deviation, scale = deviation_and_scale(1)
    assert_same_bits(af.layer_norm(x, weight, bias), deviation * scale * weight + bias)
    assert_same_bits(af.group_norm(x, 1, weight, bias), deviation * scale * weight + bias)
    assert_same_bits(af.rms_norm(x, weight, 1e-5), x * (1 / np.sqrt(af.mean(x * x, 1, True) + eps)) * weight)
    deviation, scale = deviation_and_scale(0)
    assert_same_bits(af.batch_norm(x, None, None, weight, bias), deviation * (scale * weight) + bias)
    factor = 1 / np.sqrt(x[1] * x[1] + eps) * weight
    assert_same_bits(af.batch_norm(x, x[0], x[1] * x[1], weight, bias), (x - x[0]) * factor + bias)


@pytest.mark.parametrize("dtype", [each for each in FLOATS if each.itemsize == 2], ids=str)
@pytest.mark.parametrize("kind", KINDS[:4])
def test_narrow_floats_are_rounded_once(kind, dtype):
    ours, _, arrays = drawn(kind, 4, dtype)
    wide = {name: each.astype(np.float32) for name, each in arrays.items()}
    assert_same_bits(ours(**arrays), ours(**wide).astype(dtype))


@pytest.mark.parametrize("value", [0.1, -7e30, 3e-42])
def test_constant_groups_give_exactly_the_bias(value):
    x, weight, bias = (
        np.full((3, 6, 11), value, np.float32),
        np.float32(range(6)),
        np.float32(range(1, 7)) / 7,
    )
    want = np.broadcast_to(bias[:, None], x.shape)
    assert_same_bits(af.layer_norm(x, weight, bias, axis=1), want)
    assert_same_bits(af.group_norm(x, 2, weight, bias), want)
    assert_same_bits(af.batch_norm(x, None, None, weight, bias), want)


@pytest.mark.parametrize("kind", ["layer", "group", "batch"])
def test_an_offset_costs_nothing(kind):
    ours, _, arrays = drawn(kind, 5, np.float32)
    arrays["x"] = np.round(arrays["x"])
    near, far = (
        with_gradients(ours, arrays | {"x": arrays["x"] + by}, seed_for(arrays["x"])) for by in (0, 2**23)
    )
    for got, expected in zip(far, near, strict=True):
        assert_same_bits(got, expected)


def test_what_is_not_finite_stays_in_its_group():
    x = np.float32([[1, np.inf, 2], [1, 2, 4], [np.nan, 0, 0]])
    assert np.isnan(af.layer_norm(x)).tolist() == [[True] * 3, [False] * 3, [True] * 3]


@pytest.mark.parametrize("shape", [(0, 4, 3), (2, 4, 0)])
@pytest.mark.parametrize("kind", KINDS)
def test_empty_input_gives_the_parameters_zeros(kind, shape):
    for seed in range(4):
        ours, _, arrays = drawn(kind, seed, shape=shape)
        result, *gradients = with_gradients(ours, arrays, arrays["x"])
        assert result.shape == shape
        for got, each in zip(gradients, arrays.values(), strict=True):
            assert_same_bits(got, np.zeros_like(each))


@pytest.mark.parametrize("kind", KINDS)
def test_out_may_be_x(kind):
    ours, _, arrays = drawn(kind, 6, np.float32, (40, 16, 300))
    want = ours(**arrays)
    ours(**arrays, out=arrays["x"])
    assert_same_bits(arrays["x"], want)


def test_the_axes_are_those_of_the_weight_or_the_last():
    x = np.random.default_rng(8).standard_normal((2, 3, 4))
    assert_same_bits(af.layer_norm(x), af.layer_norm(x, axis=2))
    assert_same_bits(af.layer_norm(x, bias=np.zeros((3, 4))), af.layer_norm(x, axis=(1, 2)))
    assert_same_bits(af.rms_norm(x, x[0, :, 0], axis=1), af.rms_norm(x.mT, x[0, :, 0]).mT)


def test_given_statistics_get_gradients_that_add_up_to_training():
    _, _, arrays = drawn("batch", 2, shape=(4, 3, 5))

    def by_hand(x, **rest):
        return af.batch_norm(x, af.mean(x, (0, 2)), af.var(x, (0, 2)), **rest)

    both = (with_gradients(each, arrays, seed_for(arrays["x"])) for each in (by_hand, af.batch_norm))
    for got, expected in zip(*both, strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-12)


def test_a_changed_input_fails_only_the_gradients_that_read_it():
    def change_and_go_back(norm):
        x = af.tensor(np.arange(6.0).reshape(3, 2), requires_grad=True) * 1
        result = norm(x)
        af.multiply(x.detach(), 2, out=x.detach())
        result.sum().backward()

    change_and_go_back(lambda x: af.batch_norm(x, [0.0, 1.0], [1.0, 2.0], [3.0, 4.0]))
    with pytest.raises(RuntimeError, match="changed in place"):
        change_and_go_back(af.layer_norm)


X = np.ones((2, 6, 3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: af.layer_norm(X, np.ones(6)),
            r"weight has shape \(6,\), where x of shape \(2, 6, 3\) needs \(3,\)",
        ),
        (lambda: af.layer_norm(X, np.ones(3), np.ones((6, 3))), r"bias has shape \(6, 3\)"),
        (lambda: af.rms_norm(X, np.ones((1, 2, 6, 3))), r"weight has shape \(1, 2, 6, 3\)"),
        (lambda: af.rms_norm(X, axis=3), "axis 3 is out of range"),
        (lambda: af.layer_norm(X, eps=-1), "not -1"),
        (lambda: af.layer_norm(X, eps=np.nan), "not nan"),
        (lambda: af.layer_norm([1, 2]), "floats, not int64"),
        (lambda: af.group_norm(X, 4), "6 channels .* 4 equal groups"),
        (lambda: af.group_norm(X, 0), "0 equal groups"),
        (lambda: af.group_norm(np.ones(3), 1), r"shape \(3,\), not \(batch, channels"),
        (lambda: af.batch_norm(X, np.ones(6)), "a mean and no var"),
        (lambda: af.batch_norm(X, np.ones(6), np.ones(3)), r"var has shape \(3,\)"),
    ],
)
def test_bad_arguments_are_shown(call, message):
    with pytest.raises((ValueError, TypeError, IndexError), match=message):
        call()
