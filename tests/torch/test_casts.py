"""Casts and scalars, where PyTorch's own answer changes with the CPU or with the place in the tensor."""

import pytest
import torch
from axfold.torch import reproducible
from axfold.torch._aten.forms import row_of
from axfold.torch._aten.table import EXACT
from sameness import MODES, same_bits

aten = torch.ops.aten
NAN, INF = float("nan"), float("inf")
# In one rounding it goes up to float16's 1 + 2^-10. By way of float32 it is a tie, and goes down to 1.
ABOVE_A_TIE = 1 + 2**-11 + 2**-40


def add_in_place(x, dtype):
    return torch.zeros_like(x, dtype=dtype).add_(x)


WAYS = {
    "to": lambda x, dtype: x.to(dtype),
    "to a device": lambda x, dtype: x.to("cpu", dtype),
    "type_as": lambda x, dtype: x.type_as(torch.empty(0, dtype=dtype)),
    "copy_": lambda x, dtype: torch.empty(len(x), 2, dtype=dtype)[:, 0].copy_(x),
    "broadcast": lambda x, dtype: torch.empty(2, len(x), dtype=dtype).copy_(x)[1],
    "slice_scatter": lambda x, dtype: torch.zeros_like(x, dtype=dtype).slice_scatter(x),
    "cat": lambda x, dtype: torch.cat([x], out=torch.empty(0, dtype=dtype)),
    "in place": add_in_place,
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("dtype", "bits"), [(torch.float16, 0x7E00), (torch.bfloat16, 0x7FC0)])
def test_every_nan_narrows_to_the_same_one(dtype, bits, way, mode):
    nans = torch.tensor([0x7FC00000, -1, 0x7F800001, 0x7FD12345] * 17, dtype=torch.int32).view(torch.float32)
    with reproducible(), mode():
        found = WAYS[way](nans, dtype)
    assert found.view(torch.int16).tolist() == [bits] * len(nans)


@pytest.mark.parametrize(
    ("dtype", "wanted"),
    [
        (torch.int64, [0, 2**63 - 1, -(2**63), 3 * 10**9, -1, 300]),
        (torch.int32, [0, 2**31 - 1, -(2**31), 2**31 - 1, -1, 300]),
        (torch.int16, [0, -1, 0, 24064, -1, 300]),
        (torch.uint8, [0, 255, 0, 0, 255, 44]),
    ],
)
def test_a_float_saturates_in_wide_integers_and_wraps_in_narrow_ones(dtype, wanted):
    x = torch.tensor([NAN, INF, -INF, 3e9, -1.9, 300.5] * 11)
    with reproducible():
        assert x.to(dtype).tolist() == wanted * 11


def test_float64_goes_to_float16_by_way_of_float32():
    x = torch.full((35,), ABOVE_A_TIE, dtype=torch.float64)
    with reproducible():
        assert x.half().tolist() == [1] * 35
        assert torch.zeros(3).half().fill_(x[0]).tolist() == [1] * 3
        assert torch.where(torch.tensor([True]), x[0], torch.zeros(1).half()).tolist() == [1]


@pytest.mark.parametrize(
    ("op", "args", "kwargs"),
    [
        (aten.full.default, [[2]], {"dtype": torch.float16}),
        (aten.scalar_tensor.default, [], {"dtype": torch.float16}),
        (aten.fill_.Scalar, [torch.ones(2).half()], {}),
        (aten.new_full.default, [torch.ones(2), [2]], {"dtype": torch.float16}),
        (aten.masked_fill.Scalar, [torch.zeros(2).half(), torch.tensor(True)], {}),
        (aten.constant_pad_nd.default, [torch.ones(2).half(), [1, 1]], {}),
        (aten.eq.Scalar, [torch.ones(2).half()], {}),
    ],
)
def test_pytorch_is_left_only_a_scalar_that_it_rounds_to_float16_in_one_way(op, args, kwargs):
    """x86 would give the same answers without the kernels, so they are asked themselves."""
    kernel = row_of(op).kernel
    assert kernel(*args, 1.5, **kwargs) is EXACT
    found = kernel(*args, ABOVE_A_TIE, **kwargs)
    assert found is not EXACT
    assert (found == 1).all()


def test_a_cast_keeps_the_strides_and_the_gradient():
    x = torch.rand(2, 3, 4, 5).to(memory_format=torch.channels_last).requires_grad_()
    with reproducible():
        found = x.bfloat16()
        found.backward(torch.ones_like(found))
    assert found.stride() == x.stride()
    assert same_bits(found, x.bfloat16())
    assert (x.grad == 1).all()
