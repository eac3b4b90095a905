"""Compiled code runs eagerly through the table, or is refused."""

import pytest
import torch
from axfold.torch import NotReproducibleError, reproducible
from probes import is_inside
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.jit._freeze import optimize_for_inference
from torch.jit._script import script
from torch.jit._trace import trace
from torch.nn.attention.flex_attention import flex_attention

pytestmark = pytest.mark.filterwarnings("ignore:.*(torch.jit|flex_attention)")

X = torch.linspace(-3, 3, 900).reshape(3, 300)


def formula(x):
    return (x.sin() * x + x.exp()).tanh() @ x.t()


@pytest.fixture(scope="module")
def expected():
    with reproducible():
        found = formula(X)
    assert not torch.equal(found, formula(X))
    return found


@pytest.mark.parametrize("fullgraph", [False, True])
def test_a_compiled_function_is_eager_inside_and_compiled_outside(expected, fullgraph):
    runs = []

    def backend(graph, inputs):
        return lambda *args: runs.append(1) or graph(*args)

    torch.compiler.reset()
    with reproducible():
        compiled = torch.compile(formula, backend=backend, fullgraph=fullgraph)
    for earlier_runs in range(2):
        with reproducible():
            assert torch.equal(compiled(X), expected)
        assert len(runs) == earlier_runs
        compiled(X)
        assert len(runs) == earlier_runs + 1


def test_a_block_cannot_begin_within_a_compiled_function():
    def with_a_block(x):
        with reproducible():
            return formula(x)

    with pytest.raises(NotReproducibleError, match="within a compiled"):
        torch.compile(with_a_block, backend="eager")(X)
    assert not is_inside()


class Formula(nn.Module):
    def forward(self, x):
        return formula(x)


@pytest.mark.parametrize("inside", [False, True])
@pytest.mark.parametrize(
    "capture",
    [
        lambda: script(Formula()),
        lambda: trace(formula, X),
        lambda: make_fx(formula)(X),
        lambda: torch.export.export(Formula(), (X,)).module(),
    ],
    ids=["script", "trace", "make_fx", "export"],
)
def test_a_captured_graph_goes_through_the_table(expected, capture, inside):
    graph = reproducible()(capture)() if inside else capture()
    for _ in range(3):
        graph(X)
    with reproducible():
        assert torch.equal(graph(X), expected)


def test_torchscripts_optimized_plan_is_dropped():
    def chain(x):
        return x * torch.arange(300.0).sin()

    scripted = script(chain)
    for _ in range(3):
        scripted(X)
    assert "aten::sin" not in str(torch.jit.last_executed_optimized_graph())
    with reproducible():
        assert torch.equal(scripted(X), chain(X))


def test_a_frozen_onednn_graph_is_refused():
    frozen = optimize_for_inference(script(nn.Conv2d(3, 4, 3).eval()))
    with reproducible(), pytest.raises(NotReproducibleError, match="mkldnn"):
        frozen(torch.ones(1, 3, 5, 5))


class Branching(nn.Module):
    def forward(self, x):
        return torch.cond(x[0, 0] < 0, formula, lambda x: x[:, :3].clone(), (x,))


def test_control_flow_goes_through_the_table(expected):
    with reproducible():
        x = X.clone().requires_grad_()
        chosen = Branching()(x)
        assert torch.equal(chosen, expected)
        assert torch.equal(*(torch.autograd.grad(y.sum(), x)[0] for y in (chosen, formula(x))))
        assert torch.equal(torch.export.export(Branching(), (-X,)).module()(X), expected)
        start = (torch.tensor(0), X)
        _, found = torch.while_loop(lambda i, x: i < 2, lambda i, x: (i + 1, x.exp()), start)
        assert torch.equal(found, X.exp().exp())
    compiled = torch.compile(Branching(), backend="eager", fullgraph=True)
    assert torch.equal(compiled(X), formula(X))


def test_flex_attention_is_refused():
    q = torch.ones(1, 1, 4, 16)
    with reproducible(), pytest.raises(NotReproducibleError, match="scaled_dot_product_attention"):
        flex_attention(q, q, q)


def test_machine_code_from_outside_is_refused():
    from torch._inductor.output_code import CompiledFxGraph

    with reproducible():
        for run in (CompiledFxGraph.__call__, torch._C._aoti.AOTIModelPackageLoader.boxed_run):
            with pytest.raises(NotReproducibleError, match="Inductor"):
                run(None, [X])
