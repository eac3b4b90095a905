"""The layers' way in from Python: each kind of input, each kind of array, and axfold.torch."""

import inspect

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
        (lambda: af.conv(X, X, padding="same"), TypeError, "not 'same': .*'same' is dilation"),
        (lambda: af.max_pool(X, 2, ceil_mode="no"), TypeError, "True or False, not 'no'"),
        (
            lambda: af.resample(X, 2, "bilinear"),
            ValueError,
            "'bilinear' is not one of nearest, linear, cubic",
        ),
        (lambda: af.resample(X, 2, 1), TypeError, "method 1 is not one of"),
        (lambda: af.attention(X, X, X, is_causal=True), TypeError, "use 'causal'"),
        (lambda: af.layer_norm(X, 5), ValueError, r"weight is int64 of shape \(\).*axis= and eps="),
        (lambda: af.layer_norm(X, None, 0), ValueError, r"bias is int64 of shape \(\).*axis= and eps="),
        (lambda: af.rms_norm(X, 1e-5), ValueError, r"weight is float64 of shape \(\).*axis= and eps="),
        (lambda: af.batch_norm(X, bias=1e-5), ValueError, "give eps= by name"),
        (lambda: af.layer_norm(X, (5,)), TypeError, "no normalized_shape"),
        (lambda: af.layer_norm(X[..., :2], (6, 2)), TypeError, "no normalized_shape"),
        (lambda: af.rms_norm(X, (5,), np.ones(5)), TypeError, "no normalized_shape"),
        (lambda: af.batch_norm(X, None, None, None, None, True), TypeError, "eps needs a number, not True"),
        (lambda: af.group_norm(X, 2, eps=np.True_), TypeError, "eps needs a number"),
        (lambda: af.attention(X, X, X, None, 0.1), TypeError, "causal needs True or False, not 0.1"),
        (lambda: af.max_pool(X, 2, ceil_mode=2), TypeError, "ceil_mode needs True or False, not 2"),
        (lambda: af.attention(X, X, X, True), TypeError, "mask needs an array, not True"),
        (lambda: af.attention(X, X, X, 0.5), TypeError, "mask needs an array, not 0.5"),
        (lambda: af.attention(X, X, X, None, 0, True), ValueError, "scale must be one number, not bool"),
        (
            lambda: af.attention(X, X, X, scale=af.tensor(0.5, requires_grad=True)),
            ValueError,
            "would lose its gradient",
        ),
        (lambda: af.resample(X, scale_factor=True), TypeError, "scale_factor must be a number, not bool"),
        (lambda: af.resample(X, 2, None), TypeError, "method None is not one of"),
        (lambda: af.cross_entropy(X, X, reduction=None), TypeError, "None is not one of mean, sum, none"),
        (lambda: af.cross_entropy(X, np.zeros((2, 6, 5), int)), ValueError, "would fit with axis=1"),
        (lambda: af.cross_entropy(X[0, 0], np.zeros(6)), ValueError, "must be integers, not float64"),
        (lambda: af.conv(X[0], X), ValueError, "one image needs a batch axis"),
        (lambda: af.conv(X.transpose(0, 2, 3, 1), X), ValueError, "channels are 6.* takes 4 .*permute"),
        (lambda: af.conv_transpose(X, X), ValueError, "channels are 4.* takes 2 with groups 1$"),
        (lambda: af.gather(X[0, 0], [[0, 1]] * 2), ValueError, "flatten the indices"),
        (lambda: af.gather(X[0, 0], [[[0]]]), ValueError, "flatten the indices"),
        (lambda: af.gelu(X, approximate="tanh"), TypeError, "gelu_tanh"),
        (lambda: af.batch_norm(X, training=True), TypeError, "with no mean and var"),
        (lambda: af.max_pool(X, 2, return_indices=True), TypeError, "argmax_pool"),
        (lambda: af.conv2d, AttributeError, "use axfold.conv$"),
    ],
)
def test_a_bad_argument_is_shown(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


@pytest.mark.parametrize("flag", [1, np.True_, np.array(True), af.tensor(True)], ids=repr)
def test_a_flag_is_any_kind_of_truth(flag):
    assert af.max_pool(X, 2, ceil_mode=flag).shape == (2, 4, 3, 3)


@pytest.mark.parametrize("scale", [1 / np.sqrt(8), np.float32(0.3), np.array(2), af.tensor(0.3)], ids=repr)
def test_a_scale_is_any_kind_of_number(scale):
    arrays = arrays_of("attention")
    assert_same_bits(
        np.asarray(af.attention(**arrays, scale=scale)), af.attention(**arrays, scale=float(scale))
    )


def test_pytorchs_habits_work_or_are_shown_the_way(torch):
    import axfold.torch as aft

    q = torch.tensor(arrays_of("attention")["q"], requires_grad=True)
    results = [aft.attention(q, q, q, scale=scale) for scale in (0.5, torch.tensor(0.5))]
    assert torch.equal(*results)
    assert torch.equal(*(torch.autograd.grad(each.sum(), q)[0] for each in results))
    with pytest.raises(TypeError, match="scale would lose its gradient"):
        aft.attention(q, q, q, scale=q.sum())
    with pytest.raises(TypeError, match="causal needs True or False"):
        aft.attention(q, q, q, None, 0.1)
    with pytest.raises(TypeError, match="eps needs a number"):
        aft.batch_norm(q, None, None, None, None, True)
    with pytest.raises(TypeError, match="no normalized_shape"):
        aft.layer_norm(q, q.shape[-1:])
    with pytest.raises(AttributeError, match=r"use axfold\.torch\.attention"):
        aft.scaled_dot_product_attention(q, q, q)
    assert "default: 1 / sqrt(width)" in aft.attention.__doc__


@pytest.mark.parametrize("name", [*CALLS, "argmax_pool"])
def test_help_explains_each_argument_with_its_default(name):
    function = getattr(af, name)
    lines = dict(line.split(maxsplit=1) for line in function.__doc__.split("\n\n")[1].splitlines())
    parameters = inspect.signature(function).parameters
    assert [*lines, "out", "device"] == list(parameters)
    for key, line in lines.items():
        assert ("default: " in line) == (parameters[key].default is not inspect.Parameter.empty)
        assert not line.endswith("default: none") or key in ("weight", "bias", "mask")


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
