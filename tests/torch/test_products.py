"""Whichever product PyTorch reaches for a shape, a row has the same bits."""

from contextlib import nullcontext

import pytest
import torch
from axfold.torch import reproducible
from sameness import MODES, noise, same_bits
from torch.nn import functional

# Each is x·wᵀ, and then each is x·wᵀ + b, for x (rows, 300) and w (5, 300).
PRODUCTS = [
    lambda x, w: x.mm(w.t()),
    lambda x, w: (w @ x.t()).t(),
    lambda x, w: torch.stack([w.mv(row) for row in x]),
    lambda x, w: torch.stack([row.dot(each) for row in x for each in w]).view(-1, 5),
    lambda x, w: torch.bmm(x[:, None], w.t().expand(len(x), -1, -1))[:, 0],
    lambda x, w: (x[:, None] @ w.t())[:, 0],
    lambda x, w: torch.einsum("bi,oi->bo", x, w),
    lambda x, w: torch.cat(
        [torch.tensordot(x.t().contiguous().t(), each[None], ([1], [1])) for each in w], 1
    ),
    lambda x, w: torch.cat([torch.inner(x.repeat_interleave(2, 1)[:, ::2], each[None]) for each in w], 1),
    lambda x, w: functional.linear(x, w),
]
WITH_BIAS = [
    lambda x, w, b: functional.linear(x, w, b),
    lambda x, w, b: functional.linear(x.expand(2, -1, -1), w, b)[1],
    lambda x, w, b: functional.linear(x[None], w, b[None])[0],
    lambda x, w, b: torch.stack([functional.linear(row, w, b) for row in x]),
    lambda x, w, b: torch.addmm(b, x, w.t().contiguous()),
    lambda x, w, b: b.repeat(len(x), 1).addmm_(x, w.t()),
    lambda x, w, b: torch.stack([torch.addmv(b, w, row) for row in x]),
    lambda x, w, b: torch.baddbmm(b, x[None], w.t()[None])[0],
    lambda x, w, b: torch.addbmm(b, x.view(-1, 3, 100).transpose(0, 1), w.t().reshape(3, 100, 5)),
]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.complex64], ids=str)
def test_every_way_to_a_product_has_the_same_bits(mode, dtype):
    x, w, b = (each.requires_grad_() for each in noise((3, 300), (5, 300), (5,), dtype=dtype))
    for ways, factors in (PRODUCTS, [w]), (WITH_BIAS, [w, b]):
        with reproducible():
            wanted = ways[0](x, *factors)
            with mode():
                found = [(way(x, *factors), way(x[2:], *factors)) for way in ways]
        torch.testing.assert_close(wanted, ways[0](x, *factors), atol=1e-4, rtol=0.02)
        for number, (whole, alone) in enumerate(found):
            assert same_bits(whole, wanted), number
            assert same_bits(alone, wanted[2:]), number


def test_a_sum_of_one_product_is_that_of_a_padded_one():
    p, v = torch.tensor([[1.0, 0.0]]), torch.tensor([[-0.0], [3.0]])
    with reproducible():
        assert same_bits(torch.einsum("...k,kd", p[:, :1], v[:1]), torch.einsum("...k,kd", p, v))


def test_einsum_takes_no_path():
    a, b, c = noise((4, 9), (9, 8), (8, 2))
    with reproducible():
        assert same_bits(torch._VF.einsum("ij,jk,kl", (a, b, c), path=[1, 2, 0, 1]), a @ b @ c)


def test_a_factor_of_zero_hides_nan():
    ones, nans = torch.ones(2, 2), torch.full((2, 2), torch.nan)
    with reproducible():
        assert torch.addmm(nans, ones, ones, beta=0, alpha=3).tolist() == [[6, 6]] * 2
        assert torch.addmm(ones, nans, ones, beta=3, alpha=0).tolist() == [[3, 3]] * 2


def test_a_wider_result_is_not_rounded_first():
    a, b, bias = noise((3, 40), (40, 5), (5,), dtype=torch.float16)
    with reproducible():
        assert same_bits(torch.mm(a, b, torch.float32), a.float() @ b.float())
        assert same_bits(torch.addmm(bias, a, b, torch.float32), a.float() @ b.float() + bias)


def test_each_expert_has_the_bits_of_its_own_product():
    tokens, experts = (each.requires_grad_() for each in noise((12, 8), (3, 8, 4)))
    ends = torch.tensor([4, 4, 12], dtype=torch.int32)
    with reproducible():
        grouped = torch._grouped_mm(tokens, experts, ends)
        apart = torch.cat([tokens[:4] @ experts[0], tokens[4:] @ experts[2]])
        assert same_bits(grouped, apart)
        found, wanted = (torch.autograd.grad(y, (tokens, experts), y.detach()) for y in (grouped, apart))
        assert all(map(same_bits, found, wanted))
        assert not torch._grouped_mm(tokens, experts, ends // 2)[6:].any()


@pytest.mark.parametrize(
    "call",
    [
        lambda: torch.ones(2, 3).mm(torch.ones(4, 2)),
        lambda: torch.ones(2, 3).mm(torch.ones(3, 2).double()),
        lambda: torch.ones(1, 2, 3).bmm(torch.ones(2, 3, 2)),
        lambda: torch.mm(torch.ones(2, 3), torch.ones(3, 2), out=torch.ones(2, 2).double()),
        lambda: torch.addmm(torch.ones(3), torch.ones(2, 3), torch.ones(3, 2)),
        lambda: torch.ones(()) @ torch.ones(2),
        lambda: functional.linear(torch.ones(2, 3), torch.ones(4, 2)),
    ],
)
def test_a_wrong_call_gets_pytorchs_error(call):
    messages = set()
    for context in nullcontext(), reproducible():
        with context, pytest.raises(RuntimeError) as caught:
            call()
        messages.add(str(caught.value))
    assert len(messages) == 1


@pytest.mark.parametrize("write", [torch.matmul, torch.mm, torch.inner, torch.linalg.matmul])
def test_autograd_learns_of_a_write_to_out(write):
    saved, weight = torch.ones(2, 2), torch.ones(2, 2, requires_grad=True)
    with reproducible():
        loss = (saved * weight).sum()
        write(torch.ones(2, 2), torch.ones(2, 2), out=saved)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
