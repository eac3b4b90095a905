"""The layers' way in from Python: each kind of input, each kind of array, and axfold.torch."""

import axfold as af
import numpy as np
import pytest
from arrays import assert_same_bits, with_gradients
from axfold._operations import OPERATIONS

IMAGES = (2, 4, 6, 5)
# The shapes of a call's float arrays, and its other arguments.
CALLS = {
    "linear": ({"x": (3, 5), "weight": (4, 5), "bias": (4,)}, {}),
    "layer_norm": ({"x": (3, 5), "weight": (3,), "bias": (3,)}, {"axis": 0, "eps": 0.1}),
    "rms_norm": ({"x": (3, 5), "weight": (5,)}, {}),
    "group_norm": ({"x": IMAGES, "bias": (4,)}, {"groups": 2}),
    "batch_norm": ({"x": IMAGES, "mean": (4,), "var": (4,), "weight": (4,), "bias": (4,)}, {}),
    "attention": (
        {"q": IMAGES, "k": IMAGES, "v": IMAGES},
        {"mask": [True] * 5 + [False], "causal": True, "scale": 2},
    ),
    "conv": (
        {"x": IMAGES, "weight": (2, 2, 3, 3), "bias": (2,)},
        {"stride": 2, "padding": (1, 0), "groups": 2},
    ),
    "conv_transpose": ({"x": IMAGES, "weight": (4, 1, 2, 2)}, {"stride": [2, 3], "output_padding": 1}),
    "max_pool": ({"x": IMAGES}, {"kernel_size": 2, "ceil_mode": True}),
    "avg_pool": ({"x": IMAGES}, {"kernel_size": (3, 2), "padding": 1, "count_padding": False}),
    "resample": ({"x": IMAGES}, {"size": range(7, 9), "method": "cubic"}),
    "cross_entropy": ({"logits": (3, 5), "weight": (5,)}, {"targets": [4, -100, 0], "reduction": "sum"}),
}


def arrays_of(name):
    random = np.random.default_rng(0)
    return {key: random.random(shape, np.float32) + 0.5 for key, shape in CALLS[name][0].items()}


def test_each_layer_with_a_gradient_is_called():
    assert set(CALLS) == {
        name for name, row in OPERATIONS.items() if row.family == "layer" and row.has_gradient
    }


@pytest.mark.parametrize("name", CALLS)
def test_each_kind_of_array_comes_back_with_the_same_bits(torch, name):
    arrays, rest = arrays_of(name), CALLS[name][1]
    want = getattr(af, name)(**arrays, **rest)
    assert isinstance(want, np.ndarray | np.generic)
    for kind, make in ((torch.Tensor, torch.from_numpy), (af.Tensor, af.tensor)):
        got = getattr(af, name)(**{key: make(each) for key, each in arrays.items()}, **rest)
        assert isinstance(got, kind)
        assert_same_bits(got.numpy(), want)


@pytest.mark.parametrize("name", CALLS)
def test_pytorch_gets_the_gradients_of_the_tape_together_and_one_by_one(torch, name):
    import axfold.torch as aft

    arrays, rest = arrays_of(name), CALLS[name][1]
    seed = np.asarray(np.cos(getattr(af, name)(**arrays, **rest)))
    _, *gradients = with_gradients(lambda **given: getattr(af, name)(**given, **rest), arrays, seed)
    want = dict(zip(arrays, gradients, strict=True))
    for wanted in (list(arrays), *([key] for key in arrays)):
        leaves = {key: torch.tensor(each, requires_grad=key in wanted) for key, each in arrays.items()}
        getattr(aft, name)(**leaves, **rest).backward(torch.from_numpy(seed))
        for key in wanted:
            assert_same_bits(leaves[key].grad, want[key])


def test_pytorchs_order_and_a_lost_gradient_are_refused(torch):
    import axfold.torch as aft

    x, weight = torch.ones(2, 3), torch.ones(3, requires_grad=True)
    with pytest.raises(TypeError, match="no normalized_shape"):
        aft.layer_norm(x, (3,), weight, weight)
    with pytest.raises(TypeError, match="eps would lose its gradient"):
        aft.batch_norm(x, eps=weight.sum())


X = np.ones(IMAGES)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: af.max_pool(X), TypeError, "needs a value for 'kernel_size'"),
        (lambda: af.max_pool(X, (2, 1.5)), TypeError, "kernel_size needs an integer, not 1.5"),
        (lambda: af.max_pool(X, [1] * 33), ValueError, "more than 32 items"),
        (lambda: af.conv(X, X, padding="same"), TypeError, "padding needs an integer, not 'same'"),
        (lambda: af.max_pool(X, 2, ceil_mode="no"), TypeError, "True or False, not 'no'"),
        (
            lambda: af.resample(X, 2, "bilinear"),
            ValueError,
            "'bilinear' is not one of nearest, linear, cubic",
        ),
        (lambda: af.resample(X, 2, 1), TypeError, "method 1 is not one of"),
        (lambda: af.attention(X, X, X, is_causal=True), TypeError, "use 'causal'"),
    ],
)
def test_a_bad_argument_is_shown(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


def test_named_axes_must_meet_as_the_layer_pairs_them():
    class Named:
        def __init__(self, *dims):
            self.dims = dims

        def __array__(self, dtype=None, copy=None):
            return np.ones((2,) * len(self.dims))

    af.linear(Named("row", "in"), Named("out", "in"), Named("out"))
    af.batch_norm(Named("row", "channel", "time"), weight=Named("channel"))
    af.layer_norm(Named("row", "channel", "time"), Named("channel"), axis=1)
    af.attention(Named("query", "width"), Named("key", "width"), Named("key", "value"), Named("query", "key"))
    for call in (
        lambda: af.linear(Named("row", "in"), Named("in", "out")),
        lambda: af.layer_norm(Named("row", "channel", "time"), Named("channel")),
        lambda: af.cross_entropy(Named("row", "class"), Named("class", "row")),
    ):
        with pytest.raises(ValueError, match="would meet axis"):
            call()
