"""Gradients of Tensors agree with PyTorch's, on random views."""

import axfold as af
import numpy as np
import pytest
from arrays import FLOAT64, assert_equal, axes, broadcastable, masks, one_axis, shapes, views
from hypothesis import given
from hypothesis import strategies as st

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:.*degrees of freedom")
SHAPES = shapes(1, 3, min_side=1, size=200)


def check(ours, theirs, *inputs):
    mine = [af.tensor(x, requires_grad=True) for x in inputs]
    peers = [torch.tensor(x.copy(), requires_grad=True) for x in inputs]
    got, want = ours(*mine), theirs(*peers)
    np.testing.assert_allclose(got.numpy(), want.detach().numpy(), rtol=1e-9, atol=1e-11, strict=True)
    seed = np.asarray(np.random.default_rng(0).standard_normal(got.shape))
    got.backward(seed)
    want.backward(torch.from_numpy(seed))
    for leaf, peer in zip(mine, peers, strict=True):
        np.testing.assert_allclose(leaf.grad.numpy(), peer.grad.numpy(), rtol=1e-7, atol=1e-9, strict=True)


def draw_axes(data, x):
    """PyTorch reads an empty list as every axis."""
    axis = data.draw(axes(x))
    return tuple(range(x.ndim)) if axis in (None, ()) else axis


def product(x, axis):
    for each in np.atleast_1d(axis).tolist():
        x = x.prod(each, keepdim=True)
    return x.squeeze(axis)


def norm(order):
    return {"ord": order, "ties": "split"}, lambda x, axis: torch.linalg.vector_norm(x, order, axis)


REDUCTIONS = [
    ("sum", {}, torch.sum),
    ("mean", {}, torch.mean),
    ("prod", {}, product),
    ("min", {"ties": "split"}, torch.amin),
    ("max", {"ties": "split"}, torch.amax),
    ("var", {}, lambda x, axis: x.var(axis, correction=0)),
    ("var", {"correction": 0.5}, lambda x, axis: x.var(axis, correction=0.5)),
    ("std", {}, lambda x, axis: x.std(axis, correction=0)),
    ("logsumexp", {}, torch.logsumexp),
    *(("vector_norm", *norm(order)) for order in (1, 2, 3, np.inf, -np.inf)),
]


@pytest.mark.parametrize(("name", "options", "theirs"), REDUCTIONS)
@given(x=views(FLOAT64, SHAPES) | views(FLOAT64, SHAPES, ties=True), data=st.data())
def test_reductions(name, options, theirs, x, data):
    axis = draw_axes(data, x)
    check(lambda x: getattr(af, name)(x, axis, **options), lambda x: theirs(x, axis), x)


@pytest.mark.parametrize("name", ["softmax", "log_softmax", "cumsum", "cumprod"])
@given(x=views(FLOAT64, SHAPES) | views(FLOAT64, shapes(1, 3, 1, 40), ties=True), data=st.data())
def test_along_one_axis(name, x, data):
    axis = data.draw(one_axis(x))
    check(lambda x: getattr(af, name)(x, axis), lambda x: getattr(torch, name)(x, axis), x)


@pytest.mark.parametrize(("name", "identity"), [("cumsum", 0), ("cumprod", 1)])
@given(x=views(FLOAT64, SHAPES), reverse=st.booleans(), exclusive=st.booleans(), data=st.data())
def test_scans_with_options(name, identity, x, reverse, exclusive, data):
    mask = data.draw(masks(x))

    def theirs(x):
        x = torch.where(torch.tensor(mask.copy()), x, identity).flip([0] * reverse)
        x = torch.cat([torch.full_like(x[:1], identity), x[:-1]]) if exclusive else x
        return getattr(torch, name)(x, 0).flip([0] * reverse)

    check(lambda x: getattr(af, name)(x, 0, where=mask, reverse=reverse, exclusive=exclusive), theirs, x)


@pytest.mark.parametrize("name", ["sum", "mean", "var"])
@given(x=views(FLOAT64, SHAPES), data=st.data())
def test_weights_and_map_operands(name, x, data):
    axis = draw_axes(data, x)
    weights, factor = (data.draw(views(FLOAT64, broadcastable(x.shape))) for _ in range(2))

    def ours(x, weights, factor):
        return getattr(af, name)(x, axis, True, weights=weights, map=[("mul", factor), "tanh"])

    def theirs(x, weights, factor):
        x, total = (x * factor).tanh(), weights.expand(x.shape).sum(axis, True)
        if name == "var":
            x = (x - (x * weights).sum(axis, True) / total) ** 2
        return (x * weights).sum(axis, True) / (1 if name == "sum" else total)

    check(ours, theirs, x, np.asarray(1 + abs(weights)), factor)


@pytest.mark.parametrize(("name", "options", "theirs"), REDUCTIONS)
@given(x=views(FLOAT64, shapes(1, 1, 1, 40)), skips=st.booleans(), data=st.data())
def test_a_left_out_nan_reaches_no_gradient(name, options, theirs, x, skips, data):
    mask = np.broadcast_to(data.draw(masks(x)), x.shape) | (np.arange(len(x)) == len(x) // 2)
    selection = {"skip_nan": True} if skips else {"where": mask}
    check(
        lambda x, factor: getattr(af, name)(x, map=[("mul", factor)], **selection, **options),
        lambda x, factor: theirs(x[torch.from_numpy(mask)] * factor, 0),
        np.where(mask, x, np.nan),
        np.array(1.5),
    )


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide", "pow", "minimum", "maximum"])
@given(shape=SHAPES, data=st.data())
def test_pairs(name, shape, data):
    options = {"ties": "split"} if name.endswith("imum") else {}
    a, b = (data.draw(views(FLOAT64, broadcastable(shape), ties=bool(options))) for _ in range(2))
    a = np.asarray(abs(a)) if name == "pow" else a
    check(lambda a, b: getattr(af, name)(a, b, **options), getattr(torch, name), a, b)


@pytest.mark.parametrize("name", ["negative", "abs", "sqrt", "exp", "log", "log1p", "tanh"])
@given(x=views(FLOAT64, SHAPES))
def test_functions_of_one_element(name, x):
    check(getattr(af, name), getattr(torch, name), abs(x) if name in ("sqrt", "log", "log1p") else x)


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        (name, -12, 12)
        for name in ["expm1", "sin", "cos", "tan", "atan", "sinh", "cosh", "asinh", "erf", "erfc"]
    ]
    + [(name, -12, 12) for name in ["relu", "sigmoid", "silu", "softplus", "gelu", "gelu_tanh"]]
    + [(name, -0.999, 0.999) for name in ("asin", "acos", "atanh")]
    + [("log2", 0.01, 50), ("log10", 0.01, 50), ("acosh", 1.001, 50)],
)
def test_elementary_functions_and_activations(name, low, high):
    layers = torch.nn.functional
    theirs = getattr(torch, name, None) or getattr(layers, name, lambda x: layers.gelu(x, approximate="tanh"))
    check(getattr(af, name), theirs, np.linspace(low, high, 1001))


@pytest.mark.parametrize(("step", "form"), [("gelu_slope", "none"), ("gelu_tanh_slope", "tanh")])
def test_the_derivatives_of_gelu_have_gradients_too(step, form):
    def theirs(x):
        return torch.autograd.grad(torch.nn.functional.gelu(x, approximate=form).sum(), x, create_graph=True)[
            0
        ]

    check(lambda x: af.apply(x, [step]), theirs, np.linspace(-8, 8, 1001))


def test_atan2_and_fma():
    a, b, c = (np.random.default_rng(1).standard_normal(shape) for shape in [(9, 40), (40,), (9, 1)])
    check(af.atan2, torch.atan2, a, c)
    check(af.fma, lambda a, b, c: a * b + c, a, b, c)


@given(sides=shapes(3, 3, size=300), kind=st.integers(0, 3), data=st.data())
def test_matmul(sides, kind, data):
    m, k, n = sides
    left, right = [((m, k), (k, n)), ((k,), (2, k, n)), ((3, m, k), (k,)), ((2, 1, m, k), (3, k, n))][kind]
    check(af.matmul, torch.matmul, data.draw(views(FLOAT64, left)), data.draw(views(FLOAT64, right)))


@pytest.mark.parametrize(("op", "reduce"), [("add", "sum"), ("min", "amin"), ("max", "amax")])
@given(x=views(FLOAT64, SHAPES, ties=True), data=st.data())
def test_scatter_then_gather(op, reduce, x, data):
    axis, indices = data.draw(one_axis(x)), data.draw(views([np.dtype("int64")], x.shape, ties=True))
    options = {} if op == "add" else {"ties": "split"}

    def theirs(x):
        shape, places = list(x.shape), torch.tensor(indices.copy())
        shape[axis] = 3
        start = torch.full(shape, -1.0, dtype=x.dtype)
        return start.scatter_reduce(axis, places, x, reduce, include_self=False).gather(axis, places)

    check(lambda x: x.scatter(indices, 3, op, axis, **options).gather(indices, axis), theirs, x)


@given(x=views(FLOAT64, shapes(2, 2, min_side=1, size=200)))
def test_views_and_reuse(x):
    def formula(library, x):
        y = library.broadcast_to(x.T[::2, None], (len(x.T[::2]), 3, len(x))).reshape((-1,))
        z = library.where(x > 0, x * x, library.flip(x, (0,)))
        z *= 3
        z += x[-1]
        return y.sum() * z - x / 2

    check(lambda x: formula(af, x), lambda x: formula(torch, x), x)


@pytest.mark.parametrize(
    ("ties", "want"), [("each", [1, 1, 0]), ("split", [0.5, 0.5, 0]), ("first", [1, 0, 0])]
)
def test_each_rule_for_ties(ties, want):
    x = af.tensor([4.0, 4.0, 1.0], requires_grad=True)
    x.max(ties=ties).backward()
    assert_equal(x.grad, np.array(want, float))
