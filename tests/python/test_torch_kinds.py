"""PyTorch tensors that are more or less than plain memory, and PyTorch's tracers and transforms."""

import contextlib
import inspect
import pydoc

import axfold as af
import numpy as np
import pytest
from arrays import FLOATS, INTEGERS

torch = pytest.importorskip("torch")
aft = pytest.importorskip("axfold.torch")
pytestmark = pytest.mark.filterwarnings("ignore:.*(prototype|deprecated|beta state)")


def ramp(*shape):
    return torch.arange(1.0, np.prod(shape) + 1).reshape(shape)


@pytest.fixture(autouse=True)
def after_the_first_tensor():
    """From then on the extension reads plain tensors by itself, and must leave all others to the gate."""
    af.sum(ramp(1))


def cut_to(size, view=lambda x: x):
    x = view(ramp(4))
    x.untyped_storage().resize_(size)
    return x


class Hollow(torch.Tensor):
    @classmethod
    def __torch_dispatch__(cls, function, types, arguments=(), keywords=None):
        return torch.Tensor._make_wrapper_subclass(cls, (4,))


UNREADABLE = {
    "meta": (lambda: torch.ones(4, device="meta"), "meta device"),
    "fake": (lambda: torch._subclasses.FakeTensorMode().from_tensor(ramp(4)), "no elements"),
    "functional": (lambda: torch._to_functional_tensor(ramp(4)), "cannot trace"),
    "coo": (lambda: ramp(4).to_sparse(), "to_dense"),
    "csr": (lambda: ramp(2, 2).to_sparse_csr(), "to_dense"),
    "mkldnn": (
        lambda: ramp(4).to_mkldnn() if torch.backends.mkldnn.is_available() else pytest.skip(),
        "to_dense",
    ),
    "nested": (lambda: torch.nested.nested_tensor([ramp(2), ramp(3)]), "unbind"),
    "jagged": (lambda: torch.nested.nested_tensor([ramp(2), ramp(3)], layout=torch.jagged), "unbind"),
    "quantized": (lambda: torch.quantize_per_tensor(ramp(4), 0.5, 0, torch.qint8), "dequantize"),
    "masked": (lambda: torch.masked.masked_tensor(ramp(4), ramp(4) > 2), "get_mask"),
    "wrapper": (lambda: torch.Tensor._make_wrapper_subclass(Hollow, (4,)), "Hollow is not plain"),
    "complex32": (lambda: torch.ones(8, dtype=torch.half).view(torch.chalf), "complex32"),
    "freed": (lambda: cut_to(0), "needs 16 bytes.*cut to 0"),
    "freed, at an offset": (lambda: cut_to(0, lambda x: x[2:]), "needs 16 bytes.*cut to 0"),
    "cut": (lambda: cut_to(12, lambda x: x[1::2]), "needs 16 bytes.*cut to 12"),
}


@pytest.mark.parametrize(("make", "message"), UNREADABLE.values(), ids=UNREADABLE)
def test_a_tensor_without_plain_memory_is_refused_wherever_it_stands(make, message):
    x, plain = make(), np.ones(4, np.float32)
    for use in [
        af.sum,
        aft.sum,
        af.tensor,
        af.from_dlpack,
        lambda x: af.sum([x, x]),
        lambda x: af.sum(plain, weights=x),
        lambda x: af.sum(plain, where=x),
        lambda x: af.gather(plain, x),
        lambda x: af.apply(plain, [("mul", x)]),
        lambda x: af.copy(plain, out=x),
        lambda x: af.tensor(plain) * x,
        lambda x: af.Partial("sum", 4, "float32").feed(x, 0),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            use(x)


@pytest.mark.skipif(
    not hasattr(torch.Tensor, "__dlpack_c_exchange_api__"), reason="PyTorch has no exchange table"
)
@pytest.mark.parametrize("name", [str(dtype) for dtype in ("bool", *INTEGERS, *FLOATS)])
def test_plain_tensors_need_no_python(name, monkeypatch):
    af.sum(np.ones(1, "f4"), where=np.ones(1, bool))  # the gate sees each NumPy dtype once
    monkeypatch.delattr("axfold._convert.admit")
    x = (ramp(4, 6) % 5).to(getattr(torch, name))
    for view in [x, x.T, x[1:, ::2], x[2, 3], x[0].expand(3, 6)]:
        copy = af.copy(view)
        assert (type(copy), copy.dtype, copy.tolist()) == (torch.Tensor, x.dtype, view.tolist())
    out = torch.zeros(6, dtype=x.dtype)
    assert af.max(x, 0, out=out, where=np.arange(4)[:, None] == 1) is out
    assert (out.tolist(), out._version) == (x[1].tolist(), 1)
    with torch.no_grad():
        assert af.add(np.ones(2, "f4"), torch.nn.Parameter(ramp(2))).add_(1).tolist() == [3, 4]


def test_the_tape_keeps_a_plain_tensors_memory():
    leaf, factor = af.tensor(np.ones(1000, "f4"), requires_grad=True), ramp(1000)
    loss = af.sum(leaf, weights=factor)
    factor.set_(torch.zeros(1000))
    _reusing_freed_memory = [torch.zeros(1000) for _ in range(8)]
    loss.backward()
    assert leaf.grad.tolist() == ramp(1000).tolist()


def test_a_lazy_zero_is_zeros():
    x = ramp(3).requires_grad_()
    torch.cat([x, aft.cumsum(x, 0)]).sgn().sum().backward()
    assert x.grad.tolist() == [0, 0, 0]
    zeros = torch._efficientzerotensor(5)[2:]
    assert af.add(zeros, 1).tolist() == (af.tensor(zeros) + 1).tolist() == [1, 1, 1]
    with pytest.raises(ValueError, match="lazily zero"):
        af.accumulate(zeros, 1)
    with pytest.raises(BufferError, match="no copy"):
        af.from_dlpack(zeros, copy=False)


def test_a_lazy_negation_is_resolved_beside_a_plain_tensor():
    assert af.add(ramp(3), torch._neg_view(ramp(3) * 3)).tolist() == [-2, -4, -6]


def test_a_subclass_on_plain_memory_is_read_and_its_names_are_kept_apart():
    class Named(torch.Tensor):
        names = ("row", "column")

    a, b = ramp(2, 2).as_subclass(Named), ramp(2, 2).as_subclass(Named)
    assert af.sum(a, weights=b) == 30
    assert aft.sum(torch.nn.Parameter(ramp(4))).requires_grad
    b.names = ("column", "row")
    with pytest.raises(ValueError, match="by position"):
        af.sum(a, weights=b)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64])
def test_a_misaligned_tensor_is_read_written_and_differentiated(dtype):
    x = torch.frombuffer(bytearray(49), dtype=dtype, offset=1, count=6).reshape(2, 3).T
    assert x.data_ptr() % 2
    assert af.copy(ramp(3, 2).to(dtype), out=x) is x
    assert (x._version, x.tolist(), af.tensor(x).tolist()) == (1, *[ramp(3, 2).tolist()] * 2)
    aft.sum(aft.multiply(x.requires_grad_(), x)).backward()
    assert x.grad.tolist() == (2 * ramp(3, 2)).tolist()


WRITES = {
    "reshape": lambda x: af.reshape(x, (2, 2)).add_(5),
    "permute_dims": lambda x: af.permute_dims(x[1:], [0]).add_(5),
    "matrix_transpose": lambda x: af.matrix_transpose(x.view(2, 2)).add_(5),
    "broadcast_to": lambda x: af.broadcast_to(x, (1, 4)).add_(5),
    "astype": lambda x: af.astype(x, x.dtype, copy=False).add_(5),
    "flip": lambda x: af.flip(x[3:], ()).add_(5),
    "aft": lambda x: aft.reshape(x, 4).add_(5),
    "out in a view": lambda x: af.accumulate(af.reshape(x, 4), 5),
    "tensor": lambda x: af.tensor(x).__iadd__(5),
    "item": lambda x: af.from_dlpack(x).__setitem__(3, 9),
    "view of a tensor": lambda x: af.accumulate(af.tensor(x).detach().to("cpu_ref")[::-1], 5),
    "its array": lambda x: af.accumulate(af.tensor(x).numpy()[1:], 5),
    "Partial": lambda x: af.Partial("sum", 1, "f4").feed(np.full(1, 9, "f4"), 0).finish(out=af.tensor(x)[3]),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_pytorch_sees_each_write_to_its_memory(write):
    x = ramp(4)
    loss = (x * ramp(4).requires_grad_()).sum()
    write(x)
    assert x[3] == 9
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_a_write_changes_no_other_tensors_version():
    parts = [torch.from_numpy(part) for length in (1, 3, 700) for part in np.zeros((9, length))]
    shared = [af.tensor(part) for part in parts]
    for place, each in enumerate(shared):
        each[-1] = 1
        af.accumulate(each.copy(), 1), af.reshape(parts[place], -1, copy=True).add_(1)
        assert [part._version for part in parts] == [other <= place for other in range(len(parts))]


def test_a_tensor_keeps_its_memory_when_pytorch_points_elsewhere():
    x = ramp(4)
    shared = af.tensor(x)
    x.set_(torch.zeros(4))
    assert shared.tolist() == [1, 2, 3, 4]


def test_a_tensor_is_exported_with_its_own_gpu_current(gpu, monkeypatch):
    """The subclass stands in for a CUDA tensor, and refuses as PyTorch does."""
    memory, current = af.arange(4.0, device="cuda_emu:1"), [0]

    class OnSecondGpu(torch.Tensor):
        def __dlpack_device__(self):
            return memory.__dlpack_device__()

        def __dlpack__(self, **options):
            if current[-1] != 1:
                raise BufferError("Can't export tensors on a different CUDA device index")
            return memory.__dlpack__(**options)

    @contextlib.contextmanager
    def device(number):
        current.append(number)
        yield
        current.pop()

    results = []
    monkeypatch.setattr(torch.cuda, "device", device)
    monkeypatch.setattr(torch, "from_dlpack", lambda result: results.append(result) or torch.zeros(()))
    x = torch.zeros(4).as_subclass(OnSecondGpu)
    af.sum(x)
    assert (results[0].device, results[0].item(), current) == ("cuda_emu:1", 6, [0])
    af.tensor(x)[1:] = 0
    assert (memory.tolist(), x._version) == ([0, 0, 0, 0], 1)


def test_tensors_in_lists_keep_their_gradients():
    a, b = (torch.tensor(1.0, requires_grad=True) for _ in range(2))
    aft.mean([2 * a, 3 * b]).backward()
    assert (a.grad, b.grad) == (1, 1.5)
    assert torch.autograd.grad(aft.sum([[1.0, 2.0]], weights=[(a, 5.0)], map=[("mul", [b, b])]), (a, b)) == (
        1,
        11,
    )
    with pytest.raises(TypeError, match=r"axfold\.torch"):
        af.mean([2 * a, 3 * b])
    with pytest.raises(TypeError, match="ord would lose"):
        aft.vector_norm(ramp(2), ord=a)
    with pytest.raises(BufferError, match="detach"):
        aft.add(a, af.tensor(1.0, requires_grad=True))


def test_numpy_weights_may_change_before_the_backward_pass():
    x, weights = ramp(2).requires_grad_(), np.ones(2, np.float32)
    loss = aft.sum(x, weights=weights)
    weights += 5
    assert torch.autograd.grad(loss, x)[0].tolist() == [1, 1]


def test_a_sparse_gradient_is_taken():
    table = ramp(3, 2).requires_grad_()
    torch.nn.functional.embedding(torch.tensor([1]), aft.cumsum(table, 0), sparse=True).sum().backward()
    assert table.grad.tolist() == [[1, 1], [1, 1], [0, 0]]


@pytest.mark.parametrize(
    "function",
    [
        lambda h: aft.mean(h, 0),
        lambda h: aft.mean(h, 0, weights=ramp(2, 1), where=ramp(2, 2) > 1),
        lambda h: aft.sum(h),
        lambda h: aft.cumulative_sum(h, 0, include_initial=True)[1:],
        lambda h: aft.gather(h, [1, 1]),
        lambda h: aft.scatter(h, [1, 1], 2),
        lambda h: aft.matmul(h, ramp(2, 2)),
        lambda h: aft.divide(aft.multiply(3, h), h.detach().clone()),
        lambda h: aft.where(h > 1, h, aft.negative(h)),
    ],
)
def test_an_input_that_no_gradient_needs_may_change_in_place(function):
    def centred(x):
        h = x * 2
        h -= function(h)
        return h

    x = ramp(2, 2).double().requires_grad_()
    want = torch.autograd.grad((x * 2 - function(x * 2)).square().sum(), x)[0]
    torch.testing.assert_close(torch.autograd.grad(centred(x).square().sum(), x)[0], want)


@pytest.mark.parametrize(
    "function",
    [
        lambda h, w: aft.mean(h, weights=w),
        lambda h, w: aft.sum(h, skip_nan=True),
        lambda h, w: aft.sum(h, map=["square"]),
        lambda h, w: aft.scatter(h, [0, 0], 1, "max"),
        lambda h, w: aft.multiply(h, w),
        lambda h, w: aft.divide(h, w),
    ],
)
def test_an_input_that_a_gradient_needs_may_not(function):
    w = ramp(2).requires_grad_()
    h = w * 2
    result = function(h, w)
    h += 1
    with pytest.raises(RuntimeError, match="inplace"):
        result.sum().backward()


def ours(x):
    return aft.sum(aft.softmax(x * 2, dim=-1) * aft.mean(x, 0, weights=x))


def theirs(x):
    return torch.sum(torch.softmax(x * 2, dim=-1) * (x * x).sum(0) / x.sum(0))


def with_gradient(function):
    return lambda x: (y := function(x.requires_grad_()), torch.autograd.grad(y, x))


def jit_trace(*arguments, **options):
    """Newer releases keep it only under this name."""
    return pytest.importorskip("torch.jit._trace").trace(*arguments, **options)


TRANSFORMS = {
    "compile": lambda f: with_gradient(torch.compile(f, backend="aot_eager")),
    "jit.trace": lambda f: with_gradient(jit_trace(f, torch.ones(3, 2).double(), check_trace=False)),
    "grad": torch.func.grad,
    "vjp": lambda f: lambda x: torch.func.vjp(f, x)[1](torch.tensor(2.0).double()),
    "jacrev": torch.func.jacrev,
    "vmap": lambda f: torch.vmap(f, 1),
    "vmap of grad": lambda f: torch.vmap(torch.func.grad(f)),
    "backward of vmap": lambda f: with_gradient(lambda x: torch.vmap(f)(x).sum()),
}


@pytest.mark.filterwarnings("error::torch.jit.TracerWarning")
@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
def test_a_transform_gives_what_it_does_with_pytorchs_functions(transform):
    torch.testing.assert_close(transform(ours)(ramp(3, 2).double()), transform(theirs)(ramp(3, 2).double()))


@pytest.mark.filterwarnings("ignore:Dynamo does not know")
def test_plain_functions_run_between_compiled_graphs():
    compiled = torch.compile(lambda x: af.cumsum(x * 2) + af.tensor(x).sum().item(), backend="eager")
    assert [compiled(x).tolist() for x in (ramp(2), ramp(2) + 1)] == [[5, 9], [9, 15]]


class Summing(torch.nn.Module):
    def forward(self, x):
        return aft.sum(x)


def make_fx(function, **options):
    return pytest.importorskip("torch.fx.experimental.proxy_tensor").make_fx(function, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: jit_trace(lambda v: af.sum(v), x), "constant: use axfold.torch"),
        (lambda x: torch.vmap(af.sum)(x), "use axfold.torch"),
        (lambda x: torch.func.grad(lambda v: af.sum(v.detach()))(x), "use axfold.torch"),
        (lambda x: torch.func.functionalize(lambda v: af.sum(v))(x), "use axfold.torch"),
        (lambda x: torch.fx.symbolic_trace(lambda v: af.sum(v)), "torch.fx.wrap"),
        (lambda x: torch.fx.symbolic_trace(Summing()), "torch.fx.wrap"),
        (lambda x: make_fx(Summing())(x), "cannot trace"),
        (lambda x: make_fx(Summing(), pre_dispatch=True)(x), "cannot trace"),
        (lambda x: torch.export.export(Summing(), (x,), strict=False), "cannot trace"),
        (lambda x: torch.autograd.functional.jacobian(aft.exp, x, vectorize=True), "use torch.func.jacrev"),
        (lambda x: torch.func.jvp(aft.sum, (x,), (x,)), "no forward mode"),
        (
            lambda x: torch.func.grad(lambda v: torch.func.grad(aft.prod)(v).sum())(x),
            "gradients of gradients",
        ),
    ],
)
def test_what_cannot_follow_axfold_is_told_so(call, message):
    with pytest.raises((TypeError, RuntimeError), match=message):
        call(ramp(3))


def test_each_function_of_arrays_is_in_axfold_torch():
    built_in = {name: each for name, each in vars(af).items() if inspect.isbuiltin(each)}
    of_arrays = {
        name for name, each in built_in.items() if {"x", "x1"} & {*inspect.signature(each).parameters}
    }
    assert of_arrays - set(vars(aft)) == {"accumulate", "fold"}


@pytest.mark.parametrize(
    ("name", "arguments"),
    [(name, ()) for name in ("negative", "abs", "sqrt", "exp", "log", "log1p", "tanh", "copy", "flip")]
    + [(name, (ramp(3),)) for name in ("add", "subtract", "multiply", "divide", "pow", "minimum", "maximum")]
    + [
        ("reshape", (6,)),
        ("permute_dims", ([1, 0],)),
        ("matrix_transpose", ()),
        ("broadcast_to", ((2, 2, 3),)),
    ]
    + [("broadcast", ((2, 2, 3), 1)), ("apply", (["square"],)), ("astype", (torch.float64,))],
)
def test_elementwise_functions_and_views_have_gradients(name, arguments):
    x = ramp(2, 3).double() / 2.7
    assert torch.equal(getattr(aft, name)(x, *arguments), getattr(af, name)(x, *arguments))
    assert torch.autograd.gradcheck(lambda x: getattr(aft, name)(x, *arguments), x.requires_grad_())


def test_help_shows_the_arguments():
    shown = " ".join(pydoc.render_doc(aft.sum, renderer=pydoc.plaintext).split()).replace("( ", "(")
    assert "sum(x, axis=None, keepdims=False, dtype=None, *, where=None" in shown
    assert "dim=None" in shown
    assert "out=" not in shown


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("function", [aft.softmax, aft.log_softmax])
def test_softmax_with_no_dim_warns(function):
    with pytest.warns(UserWarning, match="no dim") as caught:
        assert torch.equal(function(ramp(2, 2)), function(ramp(2, 2), dim=None))
    assert [each.filename for each in caught] == [__file__]
    function(ramp(2, 2), 1)
