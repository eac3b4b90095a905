"""Cross entropy: against PyTorch, in bits, and at its edges."""

from functools import partial

import axfold as af
import numpy as np
import pytest
from arrays import FLOATS, INTEGERS, assert_same_bits, relaid, with_gradients


def drawn(seed, dtype=np.float64):
    """The arrays of a call with classes on axis 1, its other arguments, and a gradient for its result."""
    random = np.random.default_rng(seed)
    shape = tuple(int(random.choice([1, 2, 5, 19])) for _ in range(random.integers(2, 4)))
    rows = shape[:1] + shape[2:]
    arrays = {"logits": 4 * random.standard_normal(shape)}
    rest = {"reduction": ["mean", "sum", "none"][seed % 3], "label_smoothing": [0, 0.2][seed // 3 % 2]}
    if random.random() < 0.3:
        arrays["targets"] = random.random(shape)
    else:
        rest["ignore_index"] = int(random.choice([-100, shape[1]]))
        ignored = (random.random(rows) < 0.3) & (np.arange(np.prod(rows)).reshape(rows) > 0)
        rest["targets"] = np.where(ignored, rest["ignore_index"], random.integers(0, shape[1], rows))
    if random.random() < 0.5:
        arrays["weight"] = random.random(shape[1]) + 0.1
    gradient = np.asarray(random.standard_normal(rows if rest["reduction"] == "none" else ()))
    return {name: each.astype(dtype) for name, each in arrays.items()}, rest, gradient.astype(dtype)


def test_values_and_gradients_agree_with_pytorch(torch):
    for seed in range(150):
        arrays, rest, gradient = drawn(seed)
        got = with_gradients(partial(af.cross_entropy, axis=1, **rest), arrays, gradient)
        # PyTorch has no gradient for the weight.
        leaves = {name: torch.tensor(each, requires_grad=name != "weight") for name, each in arrays.items()}
        targets = leaves["targets"] if "targets" in leaves else torch.tensor(rest.pop("targets"))
        result = torch.nn.functional.cross_entropy(leaves["logits"], targets, leaves.get("weight"), **rest)
        result.backward(torch.tensor(gradient))
        want = [result.detach(), *(each.grad for each in leaves.values() if each.requires_grad)]
        for own, expected in zip(got, want, strict=False):
            np.testing.assert_allclose(own, expected, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_layout_and_device_change_no_bit(dtype):
    random = np.random.default_rng(1)
    for seed in range(24):
        arrays, rest, gradient = drawn(seed, dtype)
        loss = partial(af.cross_entropy, axis=1, **rest)
        moved = {name: relaid(each, random) for name, each in arrays.items()}
        want = with_gradients(loss, arrays, gradient, "cpu_ref")
        for got, expected in zip(with_gradients(loss, moved, gradient), want, strict=True):
            assert_same_bits(got, expected)


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_a_row_and_its_gradient_depend_on_neither_the_batch_nor_slabs(smoothing):
    random = np.random.default_rng(2)
    logits, targets = random.standard_normal((37, 5003), np.float32), random.integers(0, 5003, 37)

    def of(rows):
        loss = partial(af.cross_entropy, targets=targets[rows], label_smoothing=smoothing, reduction="none")
        return with_gradients(loss, {"logits": logits[rows]}, np.ones_like(logits[rows, 0]))

    for alone, together in zip(of(30), of(slice(None)), strict=True):
        assert_same_bits(alone, together[30])


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_it_has_the_bits_of_log_softmax_and_mean(dtype):
    random = np.random.default_rng(3)
    logits, targets = random.standard_normal((50, 70), np.float32), random.integers(0, 70, 50).astype(dtype)
    each = -af.log_softmax(logits, 1)[range(50), targets]
    assert_same_bits(af.cross_entropy(logits, targets, reduction="none"), each)
    assert_same_bits(af.cross_entropy(logits, targets), af.mean(each))


def test_a_sure_answer_keeps_its_small_loss():
    assert af.cross_entropy([[-50.0, 0]], [1]) == pytest.approx(np.exp(-50), rel=1e-15, abs=0)
    assert af.cross_entropy(np.float32([[1e4, -1e4]]), [1]) == 2e4


def test_classes_of_minus_infinity_count_only_where_they_are_wanted():
    logits = np.array([[0, -np.inf, 0]])
    for targets in ([0], [[1.0, 0, 0]]):
        loss, gradient = with_gradients(
            partial(af.cross_entropy, targets=targets), {"logits": logits}, np.ones(())
        )
        assert loss == pytest.approx(np.log(2))
        np.testing.assert_allclose(gradient, [[-0.5, 0, 0.5]])
    assert af.cross_entropy(logits, [1]) == np.inf


def test_an_ignored_row_reaches_nothing():
    arrays = {"logits": np.array([[1.0, 2], [np.nan, np.inf]]), "weight": np.array([2.0, 3])}
    both = with_gradients(
        partial(af.cross_entropy, targets=[0, -100], label_smoothing=0.1), arrays, np.ones(())
    )
    arrays["logits"] = arrays["logits"][:1]
    first = with_gradients(partial(af.cross_entropy, targets=[0], label_smoothing=0.1), arrays, np.ones(()))
    first[1] = np.pad(first[1], [(0, 1), (0, 0)])
    for got, expected in zip(both, first, strict=True):
        assert_same_bits(got, expected)


@pytest.mark.parametrize("rows", [0, 2])
@pytest.mark.parametrize(("reduction", "want"), [("mean", np.nan), ("sum", 0.0)])
def test_with_no_target_that_counts_the_gradient_is_zero(rows, reduction, want):
    loss = partial(af.cross_entropy, targets=[-100] * rows, reduction=reduction)
    got, gradient = with_gradients(loss, {"logits": np.ones((rows, 3))}, np.ones(()))
    assert_same_bits(got, want)
    assert_same_bits(gradient, np.zeros((rows, 3)))


def test_the_gradient_finds_a_class_whose_number_float32_does_not_hold():
    target = 2**24 + 1
    logits = af.tensor(np.broadcast_to(np.float32(0), target + 1), "cpu_omp", requires_grad=True)
    af.cross_entropy(logits, target).backward()
    assert np.flatnonzero(logits.grad.numpy() < 0).tolist() == [target]


def test_the_gradient_is_for_the_targets_as_they_were():
    logits, targets = af.tensor(np.zeros((1, 2)), requires_grad=True), np.array([0])
    loss = af.cross_entropy(logits, targets)
    targets[0] = 10**9
    loss.backward()
    np.testing.assert_allclose(np.asarray(logits.grad.numpy()), [[-0.5, 0.5]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"targets": [0, 3]}, "target 3 is out of range for 3 classes"),
        ({"targets": [0, -1]}, "target -1 is out of range .* ignore_index is -100"),
        ({"targets": np.uint64([0, 2**64 - 100])}, "target 18446744073709551516"),
        ({"targets": [0, 1, 2]}, r"class numbers of shape \(2,\), not \(3,\)"),
        ({"targets": [0.0, 1.0]}, r"probabilities of shape \(2, 3\), not \(2,\)"),
        ({"targets": [True, False]}, "not float64 and bool"),
        ({"logits": [[1, 2, 3]] * 2}, "not int64 and int64"),
        ({"logits": np.ones((2, 0))}, "no classes"),
        ({"logits": 1.0}, "no axis"),
        ({"weight": [1.0, 2.0]}, r"shape \(2,\), and there are 3 classes"),
        ({"label_smoothing": 1.5}, "not 1.5"),
        ({"reduction": "max"}, "'max' is not one of mean, sum, none"),
        ({"axis": (0, 1)}, r"one axis, not \(0, 1\)"),
    ],
)
def test_bad_arguments_are_shown_and_nothing_is_written(arguments, message):
    out = np.full((), 7.0)
    with pytest.raises((ValueError, TypeError, IndexError), match=message):
        af.cross_entropy(**{"logits": np.ones((2, 3)), "targets": [0, 1]} | arguments, out=out)
    assert out == 7
