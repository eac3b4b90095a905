"""The switch itself: its scope, its report, and the rest of PyTorch around it."""

import asyncio
import copy
import io
import pickle
import sys
import threading

import axfold.torch as aft
import pytest
import torch
import torch.nn.functional as F
from axfold.torch import NotReproducibleError, reproducible
from axfold.torch._hooks import hook
from axfold.torch._versions import needing_private_interfaces
from probes import is_inside, unknown
from torch.autograd import forward_ad
from torch.nn.attention.bias import causal_lower_right
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils.checkpoint import checkpoint, create_selective_checkpoint_contexts
from torch.utils.flop_counter import FlopCounterMode


def test_blocks_nest_under_one_mode_and_end_with_an_exception():
    with reproducible():
        with reproducible(unknown="raise"):
            assert torch._C._len_torch_dispatch_stack() == 1
        with pytest.raises(KeyError), reproducible(unknown="raise"):
            raise KeyError
        assert is_inside()
    assert not is_inside()
    unknown()


def test_a_refusal_names_the_operation_and_passes_the_usual_fallbacks():
    with pytest.raises(NotReproducibleError, match="probes::unknown") as caught, reproducible():
        unknown()
    assert not isinstance(caught.value, RuntimeError | TypeError | ValueError)
    assert pickle.loads(pickle.dumps(caught.value)).args == caught.value.args
    with pytest.raises(ValueError, match="'ignore'"):
        reproducible(unknown="ignore")


def test_one_report_gathers_inner_blocks_and_threads_and_says_where(recwarn):
    with reproducible(unknown="report") as calls:
        line = sys._getframe().f_lineno + 1
        torch.ops.probes.unknown(torch.ones(1))
        reproducible()(unknown)()
        with reproducible(unknown="report") as inner_calls:
            unknown()
        with pytest.raises(NotReproducibleError), reproducible(unknown="raise"):
            unknown()
        thread = threading.Thread(target=unknown)
        thread.start()
        thread.join()
    assert (calls, inner_calls) == ({"probes::unknown": 4}, {"probes::unknown": 1})
    assert [each.filename for each in recwarn] == [__file__]
    assert f"probes::unknown (4×), first at {__file__}:{line}: " in str(recwarn[0].message)


def test_a_decorated_generator_is_inside_only_while_it_runs():
    @reproducible()
    def steps():
        try:
            given = yield is_inside()
            yield given, is_inside()
        except KeyError:
            yield is_inside()
        return "done"

    running = steps()
    assert (next(running), is_inside()) == (True, False)
    assert running.send(3) == (3, True)
    assert running.throw(KeyError())
    with pytest.raises(StopIteration, match="done"):
        next(running)
    assert not is_inside()


def test_coroutines_may_end_their_blocks_in_any_order():
    async def helper():
        return is_inside()

    @reproducible()
    async def work(turns):
        for _ in range(turns):
            await asyncio.sleep(0)
        return is_inside() and await asyncio.create_task(helper()) and await asyncio.to_thread(is_inside)

    async def together():
        return await asyncio.gather(work(1), work(50))

    assert asyncio.run(together()) == [True, True]
    assert not is_inside()


def test_a_block_that_is_never_ended_stays_on():
    sides = []
    thread = threading.Thread(target=lambda: (reproducible().__enter__(), sides.append(is_inside())))
    thread.start()
    thread.join()
    assert sides == [True]


def layer(x, weight):
    return F.gelu(F.linear(x, weight)).softmax(-1)[..., 0].sum()


@pytest.fixture
def case():
    """The arguments of `layer`, and its result and gradient inside the switch."""
    with reproducible():
        torch.manual_seed(0)
        x, weight = torch.randn(6, 300), torch.randn(5, 300) / 16
        return x, weight, *with_gradient(layer, x, weight)


def with_gradient(function, x, weight):
    x = x.clone().requires_grad_()
    result = function(x, weight)
    return result, torch.autograd.grad(result, x)[0]


def test_the_case_differs_outside(case):
    assert not torch.equal(with_gradient(layer, *case[:2])[1], case[3])


def selectively(x, weight):
    def contexts():
        return create_selective_checkpoint_contexts([torch.ops.aten.mm.default])

    return checkpoint(layer, x, weight, use_reentrant=False, context_fn=contexts)


def in_anomaly_mode(x, weight):
    with torch.autograd.set_detect_anomaly(True):
        return with_gradient(layer, x, weight)


def profiled(x, weight):
    with torch.autograd.profiler.profile(use_kineto=False), torch.profiler.record_function("step"):
        return with_gradient(layer, x, weight)


def by_rows(x, weight):
    return layer(x, weight), torch.vmap(torch.func.grad(layer), (0, None))(x, weight)


def as_subclass(x, weight):
    return (each.b for each in with_gradient(layer, TwoTensor(x + 1, x), weight))


@pytest.mark.parametrize(
    "route",
    [
        lambda x, weight: with_gradient(selectively, x, weight),
        lambda x, weight: reversed(torch.func.grad_and_value(layer)(x, weight)),
        in_anomaly_mode,
        profiled,
        by_rows,
        as_subclass,
    ],
)
def test_pytorchs_tools_keep_the_bits(case, route):
    with reproducible():
        result, gradient = route(*case[:2])
    assert torch.equal(result, case[2])
    assert torch.equal(gradient, case[3])


@pytest.mark.parametrize("is_outer", [False, True])
def test_another_mode_sees_the_programs_own_calls(case, is_outer):
    counter = FlopCounterMode(display=False)
    outer, inner = (counter, reproducible()) if is_outer else (reproducible(), counter)
    with outer, inner, torch.no_grad():
        assert torch.equal(layer(*case[:2]), case[2])
    assert counter.get_total_flops() == 2 * 6 * 300 * 5
    assert not torch._C._len_torch_dispatch_stack()


def test_forward_mode_double_backward_and_autocast(case):
    x, weight = case[:2]

    def results():
        with forward_ad.dual_level():
            yield forward_ad.unpack_dual(layer(forward_ad.make_dual(x, x), weight)).tangent
        yield torch.autograd.functional.vhp(lambda x: layer(x, weight), x, x)[1]
        with torch.autocast("cpu"), torch.no_grad():
            yield F.linear(x, weight)

    with reproducible():
        found = list(results())
    torch.testing.assert_close(found, list(results()))


def test_tensors_are_copied_saved_and_printed(case):
    x = case[0]
    with reproducible():
        file = io.BytesIO()
        torch.save(x, file)
        file.seek(0)
        copies = [torch.load(file), copy.deepcopy(x), pickle.loads(pickle.dumps(x))]
        text = repr(x)
        assert is_inside()
    assert all(torch.equal(each, x) for each in copies)
    assert text == repr(x)


def test_axfolds_own_functions_work_inside(case):
    def ours(x, weight):
        return aft.sum(aft.softmax(aft.linear(x, weight), dim=-1)[:, 0])

    expected = with_gradient(ours, *case[:2])
    with reproducible():
        torch.testing.assert_close(with_gradient(ours, *case[:2]), expected, rtol=0, atol=0)


def test_a_pytorch_that_lacks_an_interface_is_named():
    with pytest.raises(RuntimeError, match=rf"PyTorch {torch.__version__[:4]}.*_gone.*tested with"):  # noqa: SIM117
        with needing_private_interfaces():
            hook(torch._C, "_gone")(print)


class Tagged(torch.Tensor):
    def __new__(cls, *args, tag=None):
        return super().__new__(cls, *args)

    def __init__(self, *args, tag=None):
        self.tag = tag


def test_a_subclass_can_be_constructed():
    q, k = torch.randn(1, 1, 2, 4), torch.randn(1, 1, 5, 4)
    with reproducible():
        made = [Tagged(*args, tag=7) for args in ([[0.5, 2]], [2, 3], [q], [])]
        assert all(type(each) is Tagged and each.tag == 7 for each in made)
        assert made[0].tolist() == [0.5, 2]
        masks = causal_lower_right(2, 5), torch.ones(2, 5, dtype=torch.bool).tril(3)
        assert torch.equal(*(F.scaled_dot_product_attention(q, k, k, mask) for mask in masks))
        with pytest.raises(TypeError):
            Tagged("text")
        assert is_inside()
