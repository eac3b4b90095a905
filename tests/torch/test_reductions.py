"""Reductions, scans, softmax, sorts and ranges under the switch."""

import math
from fractions import Fraction

import pytest
import torch
from axfold.torch import NotReproducibleError, reproducible
from sameness import noise, same_bits

aten = torch.ops.aten
INF, NAN = float("inf"), float("nan")

ALONG_ROWS = {
    "sum": lambda x: x.sum(1),
    "nansum": lambda x: x.nansum(1),
    "mean": lambda x: x.mean(1),
    "prod": lambda x: x[:, :40].prod(1),
    "var": lambda x: x.var(1),
    "std_mean": lambda x: torch.stack(torch.std_mean(x, 1), 1),
    "norm": lambda x: x.norm(dim=1),
    "3-norm": lambda x: torch.linalg.vector_norm(x, 3, 1),
    "logsumexp": lambda x: x.logsumexp(1),
    "cumsum": lambda x: x.cumsum(1),
    "cumprod": lambda x: x[:, :40].cumprod(1),
    "logcumsumexp": lambda x: x.logcumsumexp(1),
    "softmax": lambda x: x.softmax(1),
    "log_softmax": lambda x: x.log_softmax(1),
    "softmax backward": lambda x: aten._softmax_backward_data(x, x.softmax(1), 1, x.dtype),
    "log_softmax backward": lambda x: aten._log_softmax_backward_data(x, x.log_softmax(1), 1, x.dtype),
    "renorm": lambda x: x.renorm(2, 0, 1.0),
    "cdist": lambda x: torch.cdist(x, torch.eye(3, x.shape[1], dtype=x.dtype)),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("name", ALONG_ROWS)
def test_a_row_is_accurate_and_the_same_in_any_batch_and_layout(name, dtype):
    function, (x,) = ALONG_ROWS[name], noise((30, 1001), dtype=dtype)
    with reproducible():
        found = function(x)
        assert same_bits(found, function(x.t().contiguous().t()))
        assert same_bits(found[7:8], function(x[7:8]))
    wanted = function(x.double())
    assert (found - wanted).abs().max() <= 6 * torch.finfo(dtype).eps * wanted.abs().max()


def test_long_float32_sums_stay_within_a_few_roundings_of_float64():
    x = noise((300_000,))[0].abs() + 100
    for function in (lambda x: x.cumsum(0), torch.var, torch.linalg.vector_norm, torch.mean):
        with reproducible():
            found = function(x)
        torch.testing.assert_close(found.double(), function(x.double()), rtol=4e-7, atol=0)


def test_a_scan_does_not_depend_on_what_follows():
    (x,) = noise((300,))
    with reproducible():
        for scan in (torch.cumsum, torch.logcumsumexp):
            assert all(same_bits(scan(x, 0)[:n], scan(x[:n], 0)) for n in (1, 2, 7, 64, 129))


def test_a_sum_reads_its_terms_in_the_dtype_that_it_is_given():
    x = torch.tensor([2.0**24, 1, 1.5])
    with reproducible():
        assert x.sum(dtype=torch.float64).item() == 2**24 + 2.5
        assert torch.sum(x, 0, out=torch.empty((), dtype=torch.float64)).item() == 2**24 + 2.5
        assert x.sum(dtype=torch.int64).item() == 2**24 + 2
        assert torch.tensor([257.0, -256]).sum(dtype=torch.bfloat16).item() == 0


def test_a_variance_with_no_degrees_of_freedom_is_pytorchs():
    with reproducible(), pytest.warns(UserWarning, match="degrees of freedom"):
        assert torch.tensor([1.0, 2]).var(correction=2).item() == INF
    with reproducible(), pytest.warns(UserWarning, match="degrees of freedom"):
        assert torch.tensor([1.0]).std().isnan()


def test_masked_softmaxes_agree_with_softmax():
    x, g = noise((2, 2, 5, 5), (2, 2, 5, 5))
    mask = torch.tensor([[False, True, False, False, True], [True] * 5])
    whole = mask[:, None, None].expand(x.shape)
    filled = x.masked_fill(whole, -INF)
    with reproducible():
        wanted, found = filled.softmax(-1), aten._masked_softmax(x, mask, 3, 1)
        assert same_bits(found[0], wanted[0])
        assert found[1].isnan().all()
        assert same_bits(aten._safe_softmax(filled, -1), torch.stack([wanted[0], torch.zeros(2, 5, 5)]))
        assert aten._safe_softmax(torch.tensor([-INF, NAN]), 0).isnan().all()
        backward = aten._masked_softmax_backward(g, found, whole, 3)
        assert torch.equal(backward[0], aten._softmax_backward_data(g, wanted, 3, g.dtype)[0])
        assert not backward[1].any()


def with_ties(shape, dtype, spread):
    """Few distinct values, with both zeros."""
    return (noise(shape)[0] * spread).round().to(dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64, torch.int32])
@pytest.mark.parametrize(("shape", "dim"), [((3, 40), 1), ((9000, 2), 0), ((2, 700, 3), 1)])
@pytest.mark.parametrize("descending", [False, True])
def test_sort_and_topk_are_the_stable_sort(shape, dim, dtype, descending):
    for spread, odd_ones in ((0.2, []), (3, []), (60, [INF, -INF]), (1e5, []), (3, [NAN, -NAN, NAN])):
        x = with_ties(shape, dtype, spread)
        if dtype.is_floating_point:
            x.view(-1)[5 : 5 + len(odd_ones)] = torch.tensor(odd_ones)
        wanted = x.sort(stable=True, dim=dim, descending=descending)
        with reproducible():
            assert all(map(same_bits, x.sort(dim, descending), wanted))
            for k in (1, 9):
                found = x.topk(k, dim, descending, sorted=False)
                assert torch.equal(found.indices, wanted.indices.narrow(dim, 0, k))
                assert same_bits(found.values, wanted.values.narrow(dim, 0, k))


def test_order_statistics_settle_their_ties():
    x = torch.tensor([2.0, 0.0, 1, -0.0, 2, 1, 1, 2])
    with reproducible():
        assert [x.kthvalue(k).indices.item() for k in range(1, 9)] == [1, 3, 2, 5, 6, 0, 4, 7]
        assert x.median(0).indices.item() == 5
        assert [each.item() for each in x.mode()] == [1, 6]
        assert (x.max(0).indices.item(), x.min(0).indices.item()) == (0, 1)
        assert x.amin().signbit()
        assert not x.unique()[0].signbit()
        assert x.flip(0).unique()[0].signbit()
        assert torch.tensor([0.0, -0.0, 1]).median().signbit()
        gapped = torch.tensor([3.0, NAN, 1, NAN, 2])
        assert (gapped.median(0).indices.item(), gapped.nanmedian(0).indices.item()) == (1, 4)
        assert gapped.unique(return_inverse=True)[1].tolist() == [2, 3, 0, 4, 1]


def test_ranges_are_rounded_once():
    with reproducible():
        stepped, spaced = torch.arange(0.1, 100, 0.3), torch.linspace(-1, 2, 1000)
        assert torch.logspace(0, 3, 4, dtype=torch.int64).tolist() == [1, 10, 100, 1000]
        assert torch.arange(0, 1, 0.25, out=torch.empty(0, dtype=torch.float16)).tolist() == [
            0,
            0.25,
            0.5,
            0.75,
        ]
        assert torch.arange(3.0, device="meta").shape == (3,)
    assert same_bits(stepped, torch.tensor([i * 0.3 + 0.1 for i in range(334)]))
    assert same_bits(spaced, torch.tensor([float(Fraction(3 * i, 999) - 1) for i in range(1000)]))


@pytest.mark.parametrize("name", ["hann", "hamming", "blackman", "bartlett", "kaiser"])
@pytest.mark.parametrize("periodic", [False, True])
def test_windows(name, periodic):
    window = getattr(torch, f"{name}_window")
    for length in (0, 1, 2, 7, 400):
        with reproducible():
            found = window(length, periodic)
        wanted = window(length, periodic, dtype=torch.float64)
        torch.testing.assert_close(found.double(), wanted, rtol=2**-24, atol=1e-15)
        assert torch.equal(found[int(periodic) :], found[int(periodic) :].flip(0))


def test_wrong_calls_get_pytorchs_errors_and_uncovered_ones_a_refusal():
    x = torch.ones(2, 0)
    with reproducible():
        assert math.isnan(x.mean().item())
        assert x.sum(1).tolist() == [0, 0]
        with pytest.raises(IndexError, match="non-zero size"):
            x.amax(1)
        with pytest.raises(RuntimeError, match="multiple times"):
            x.sum((0, -2))
        with pytest.raises(NotReproducibleError, match="complex64"):
            torch.ones(2, dtype=torch.complex64).logcumsumexp(0)
