"""PyTorch tensors in axfold's functions, and axfold.torch."""

import weakref

import axfold as af
import numpy as np
import pytest

torch = pytest.importorskip("torch")
aft = pytest.importorskip("axfold.torch")


def normal(*shape, dtype=torch.float64):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randn(shape, generator=generator, dtype=dtype).requires_grad_()


def test_pytorch_in_gives_pytorch_out():
    x = torch.arange(6, dtype=torch.bfloat16).reshape(2, 3)
    for got, want in [
        (af.sum(x, 0), x.sum(0)),
        (af.sum(x, dtype=torch.float64), x.double().sum()),
        (af.sum(x[:0], 1), x[:0].sum(1)),
        (af.flip(x, 1), x.flip(1)),
        (af.sum(np.ones((2, 3)), where=x > 2), torch.tensor(3.0).double()),
        (af.cumulative_sum(x[0], include_initial=True), torch.tensor([0, 0, 1, 3]).bfloat16()),
        (af.copy(torch.tensor([1 + 2j]).conj().imag), torch.tensor([-2.0])),
    ]:
        torch.testing.assert_close(got, want, rtol=0, atol=0)
    assert af.reshape(x, 6).data_ptr() == x.data_ptr()


@pytest.mark.parametrize("call", [af.sum, af.tensor, af.from_dlpack, lambda x: af.sum(x.detach(), weights=x)])
def test_a_tensor_that_needs_a_gradient_is_refused(call):
    x = normal(3)
    with pytest.raises(TypeError, match=r"axfold\.torch"):
        call(x)
    with torch.autograd.forward_ad.dual_level(), pytest.raises(TypeError, match="gradient"):
        call(torch.autograd.forward_ad.make_dual(x.detach(), x.detach()))
    with torch.no_grad():
        call(x)


def test_pytorch_sees_a_write_to_a_tensor_that_it_saved():
    factor = torch.ones(3)
    loss = (normal(3) * factor).sum()
    assert af.accumulate(factor, 1) is factor
    assert factor.tolist() == [2, 2, 2]
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_memory_outlives_either_side():
    x = np.arange(4.0)
    alive, y = weakref.ref(x), af.reshape(torch.from_dlpack(af.tensor(x)), (2, 2))
    del x
    assert y.tolist() == [[0, 1], [2, 3]]
    del y
    assert alive() is None


ALONG_AN_AXIS = "sum mean prod min max var std vector_norm logsumexp softmax log_softmax cumsum cumprod"


@pytest.mark.parametrize("name", ALONG_AN_AXIS.split())
def test_gradients_match_finite_differences(name):
    mask = torch.tensor([True, True, name == "log_softmax", True])
    assert torch.autograd.gradcheck(
        lambda x, y: getattr(aft, name)(x.T, dim=1, where=mask, map=[af.Step("mul", y)]),
        (normal(4, 3), normal(4)),
    )


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: aft.mean(x, 0, keepdim=True, weights=y.exp()),
        lambda x, y: aft.sum(x, map=[("mul", y), ("mul", y)]),
        lambda x, y: aft.matmul(x, y),
        lambda x, y: aft.segment_reduce(x, torch.tensor([1, 1, 0]), 2, "mean") * y.sum(),
        lambda x, y: aft.segment_sum(x, torch.tensor([1, 1, 0]), 2) * aft.gather(y, [3, 3, 0, 1]),
        lambda x, y: aft.scatter(x, [0, 0, 0], 1, "max") * aft.cumulative_prod(y, include_initial=True)[:4],
        lambda x, y: x * aft.argmax(y) * aft.any(y),
    ],
)
def test_gradients_reach_every_argument(function):
    assert torch.autograd.gradcheck(function, (normal(3, 4), normal(4)))


def test_ties_split_as_in_pytorch():
    x = torch.tensor([4.0, 4.0, 1.0], requires_grad=True)
    assert torch.autograd.grad(aft.max(x), x)[0].tolist() == [0.5, 0.5, 0]
    assert torch.autograd.grad(aft.max(x, ties="first"), x)[0].tolist() == [1, 0, 0]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_row_has_the_same_bits_in_any_batch(dtype):
    batch, weights = normal(65, 1000, dtype=dtype), normal(1000, 37, dtype=dtype)

    def model(x):
        scores = aft.log_softmax(aft.matmul(aft.softmax(x, dim=-1), weights), dim=-1)
        loss = aft.var(scores, dim=-1)
        return loss, torch.autograd.grad(aft.sum(loss), x)[0]

    for part in (slice(0, 1), slice(7, 10), slice(30, 65)):
        for alone, together in zip(model(batch[part]), model(batch), strict=True):
            assert torch.equal(alone, together[part])


def test_the_backward_pass_follows_pytorchs_rules():
    x = normal(5)
    y = x * 2
    loss, alive = aft.logsumexp(y), weakref.ref(y)
    first = torch.autograd.grad(loss, x, retain_graph=True)[0]
    del y
    assert torch.equal(torch.autograd.grad(loss, x)[0], first)
    assert alive() is None
    y = x * 2
    loss = aft.prod(y)
    y += 1
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()
    with pytest.raises(RuntimeError, match="gradients of gradients"):
        torch.autograd.grad(aft.var(x), x, create_graph=True)[0].sum().backward()
    with pytest.raises(TypeError, match="out"):
        aft.sum(x, out=torch.zeros(()))


@pytest.mark.parametrize("order", ["torch, axfold", "axfold, torch"])
def test_either_may_be_imported_and_run_first(run_python, order):
    first, second = order.split(", ")
    script = f"""
        import multiprocessing, numpy as np
        x = np.ones(4_000_000, np.float32)
        total = {{"torch": lambda: torch.from_numpy(x).sum().item(), "axfold": lambda: axfold.sum(x).item()}}
        import {first}
        print(total["{first}"]())
        import {second}
        print(total["{second}"](), total["{first}"]())
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply_async(axfold.sum, [x]).get(120).item())
    """
    assert run_python(script, OMP_NUM_THREADS="2").split() == ["4000000.0"] * 4


def test_a_first_call_in_a_fork_after_pytorchs_threads(run_python):
    """As in a DataLoader's worker: PyTorch has started the OpenMP runtime that our plugin shares."""
    script = """
        import multiprocessing, numpy as np, torch, axfold
        x = np.ones(4_000_000, np.float32)
        torch.from_numpy(x).sum()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply_async(axfold.sum, [x]).get(120).item())
    """
    assert run_python(script, OMP_NUM_THREADS="2") == "4000000.0"


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        *(
            (getattr(aft, name), getattr(torch, name))
            for name in ("floor", "ceil", "round", "trunc", "sign", "square", "reciprocal")
        ),
        (lambda x: aft.rsqrt(x.abs()), lambda x: x.abs().rsqrt()),
        (lambda x: aft.clip(x, -0.5, 0.5), lambda x: x.clip(-0.5, 0.5)),
        (
            lambda x: aft.clip(x.round() + (x - x.detach()), 0, 1),
            lambda x: (x.round() + (x - x.detach())).clip(torch.tensor(0.0), torch.tensor(1.0)),
        ),
        (lambda x: aft.clip(x[0], max=x[1]), lambda x: x[0].clip(max=x[1])),
        (lambda x: aft.powi(x, 3), lambda x: x**3),
        (lambda x: aft.powi(x, -2), lambda x: x**-2),
        (lambda x: aft.apply(x, ["tanh", ("mul", af.After(0))]), lambda x: x.tanh() * x),
        (
            lambda x: aft.concat([x, x[1:].float(), x.detach()]),
            lambda x: torch.cat([x, x[1:].float(), x.detach()]),
        ),
        (
            lambda x: aft.concat((x, np.ones((3, 1)), x), dim=1),
            lambda x: torch.cat([x, torch.ones(3, 1), x], 1),
        ),
        (lambda x: aft.stack([x, 2 * x], -1), lambda x: torch.stack([x, 2 * x], -1)),
        (lambda x: aft.stack(x, 1), lambda x: x.T),
        (
            lambda x: aft.pad(x, [(0, 1), (2, 0)], 7),
            lambda x: torch.nn.functional.pad(x, (2, 0, 0, 1), value=7),
        ),
        (lambda x: aft.pad(x[0], 1, x[1, 1]), lambda x: torch.cat([x[1, 1:2], x[0], x[1, 1:2]])),
        (lambda x: aft.where(aft.logical_not(aft.isinf(x)), x, 0), lambda x: x),
    ],
)
def test_a_value_and_its_gradient_are_pytorchs(ours, theirs):
    x = normal(3, 4)
    got, want = ours(x), theirs(x)
    seed = normal(*want.shape).detach() + 2
    torch.testing.assert_close(got, want)
    torch.testing.assert_close(torch.autograd.grad(got, x, seed), torch.autograd.grad(want, x, seed))


@pytest.mark.parametrize("library", ["pandas", "xarray", "memoryview", "list"])
def test_another_librarys_operand_may_change_before_the_backward_pass(library):
    x, values = normal(2), np.array([2.0, 3.0])
    weights = {
        "pandas": lambda: pytest.importorskip("pandas").Series(values),
        "xarray": lambda: pytest.importorskip("xarray").DataArray(values),
        "memoryview": lambda: memoryview(values),
        "list": values.tolist,
    }[library]()
    loss = aft.sum(x, weights=weights) + aft.sum(x, map=[("mul", weights)])
    weights[0] = 50.0
    assert torch.autograd.grad(loss, x)[0].tolist() == [4, 6]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: aft.gather(x, 0, torch.tensor([1, 0])), TypeError, r"gather\(x, indices, dim\)"),
        (lambda x: aft.max(x, x), TypeError, r"maximum\(x, y\)"),
        (lambda x: aft.vector_norm(x, ord=x[0]), TypeError, "ord would lose its gradient"),
        (lambda x: af.vector_norm(x.detach(), ord=x[0]), TypeError, "ord would lose its gradient"),
        (
            lambda x: af.var([1.0], correction=af.tensor(0.0, requires_grad=True)),
            TypeError,
            "correction would",
        ),
    ],
)
def test_a_call_that_would_go_wrong_says_how(call, error, message):
    with pytest.raises(error, match=message):
        call(normal(2))


@pytest.mark.parametrize("reduction", ["mean", "max", "std"])
def test_rolling_agrees_with_unfold(reduction):
    x = torch.tensor(np.random.default_rng(6).integers(0, 9, (2, 20)).astype("f8"), requires_grad=True)
    windows = x.unfold(1, 5, 1)
    theirs = {"mean": windows.mean(2), "max": windows.amax(2), "std": windows.std(2, correction=0)}[reduction]
    ours = aft.rolling(x, 5, reduction, dim=1)[:, 4:]
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(each.square().sum(), x)[0] for each in (ours, theirs)))
    assert not aft.rolling(x, 5, "count", dim=1).isnan()[:, 4:].any()
