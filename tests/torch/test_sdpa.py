"""scaled_dot_product_attention, and the modules of torch.nn that attend."""

import pytest
import torch
from axfold.torch import reproducible
from sameness import MODES, noise, same_bits
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import pad
from torch.nn.functional import scaled_dot_product_attention as attention

Q = (2, 4, 5, 8)


@pytest.mark.parametrize(
    ("shapes", "options"),
    [
        ([Q, Q, Q], {}),
        ([Q, Q, Q], {"is_causal": True, "scale": 0.3}),
        ([Q, (2, 4, 9, 8), (2, 4, 9, 3)], {"is_causal": True}),
        ([Q, (2, 4, 3, 8), (2, 4, 3, 8)], {"is_causal": True}),
        ([Q, (2, 2, 7, 8), (2, 2, 7, 8)], {"enable_gqa": True}),
        ([Q, (2, 2, 7, 8), (2, 1, 7, 8)], {"enable_gqa": True}),
        ([(5, 8), (7, 8), (7, 2)], {}),
        ([(3, 1, 1, 5, 8), (2, 4, 7, 8), (1, 7, 8)], {}),
        ([Q, Q, Q, (4, 1, 5)], {}),
        ([Q, Q, Q], {"attn_mask": torch.arange(25).view(5, 5) % 7 > 4}),
        ([Q, (2, 4, 0, 8), (2, 4, 0, 8)], {}),
    ],
)
def test_results_and_two_orders_of_gradients_are_pytorchs(shapes, options):
    inputs = [each.requires_grad_() for each in noise(*shapes, dtype=torch.float64)]

    def derivatives():
        out = attention(*inputs, **options)
        loss = (out * out).sum()
        first = torch.autograd.grad(loss, inputs, retain_graph=True)
        again = torch.autograd.grad(loss, inputs, create_graph=True)
        second = torch.autograd.grad(sum((g * g).sum() for g in again), inputs, materialize_grads=True)
        return out, first, second

    with reproducible():
        found = derivatives()
    with sdpa_kernel(SDPBackend.MATH):
        torch.testing.assert_close(found, derivatives())


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_a_token_keeps_its_bits(mode, dtype):
    q, k, v = (each.requires_grad_() for each in noise(*[(2, 2, 140, 8)] * 3, dtype=dtype))
    places = torch.arange(-7, 143)
    seen = (places <= places[:, None]) & (places >= 0)
    with reproducible():
        wanted = attention(q, k, v, is_causal=True)
        with mode():
            assert same_bits(attention(q[1], k[1], v[1], is_causal=True), wanted[1])
            padded = [pad(each, (0, 0, 7, 3), value=torch.nan) for each in (q, k, v)]
            for mask in seen, torch.where(seen, 0, torch.finfo(dtype).min).to(dtype):
                assert same_bits(attention(*padded, mask)[:, :, 7:-3], wanted)
            token = wanted[:, :, 130:131]
            assert same_bits(attention(q[:, :, 130:131], k[:, :, :131], v[:, :, :131]), token)
            assert same_bits(attention(q[:, :, 130:131], k, v, torch.arange(140)[None] <= 130), token)
            assert same_bits(attention(q[:, :, :9], k, v, is_causal=True), wanted[:, :, :9])


def test_dropout_follows_the_seed_in_every_mode():
    q, k = (each.requires_grad_() for each in noise((2, 30, 8), (2, 30, 8)))
    with reproducible():
        weights, found = attention(q, k, torch.eye(30), is_causal=True), []
        for mode in MODES:
            torch.manual_seed(1)
            with mode():
                found.append(attention(q, k, torch.eye(30), dropout_p=0.5, is_causal=True))
    kept = found[0] != 0
    assert 0.4 < kept.sum() / (weights != 0).sum() < 0.6
    assert all(same_bits(each, weights * 2 * kept) for each in found)


@pytest.mark.filterwarnings("ignore:There is a performance drop")
def test_transforms_reach_it():
    q, k, v = noise((3, *Q), (2, 4, 7, 8), (2, 4, 7, 8))

    def loss(q, k):
        return attention(q, k, v, is_causal=True).sum()

    def run():
        each = torch.vmap(torch.func.grad(loss, (0, 1)), (0, None))(q, k)
        with sdpa_kernel(SDPBackend.MATH):
            return each, torch.func.jvp(loss, (q[0], k), (q[1], v))

    with reproducible():
        found = run()
        batched = torch.vmap(lambda q: attention(q, k, v))(q)
        assert same_bits(batched, attention(q, k, v))
    torch.testing.assert_close(found, run(), atol=1e-4, rtol=1e-4)


def test_the_cpu_kernel_is_taken_by_name():
    inputs = [each.requires_grad_() for each in noise(Q, (2, 2, 7, 8), (2, 2, 7, 8))]

    def run():
        out, logsumexp = torch._scaled_dot_product_flash_attention_for_cpu(*inputs, is_causal=True)
        return out, logsumexp, torch.autograd.grad(out, inputs, out.detach())

    with reproducible():
        found = run()
    torch.testing.assert_close(found, run())


def test_heads_that_do_not_match_need_enable_gqa():
    q, k = noise(Q, (2, 2, 5, 8))
    for mode in MODES:
        with reproducible(), mode(), pytest.raises(RuntimeError, match="must match the size"):
            attention(q.requires_grad_(), k, k)


PADDING = torch.arange(6) >= torch.tensor([[5], [2], [4]])
LATER = torch.ones(6, 6, dtype=torch.bool).triu(1)


@pytest.mark.filterwarnings("ignore:.*(nested tensors|enable_nested_tensor)")
@pytest.mark.parametrize("settings", [{}, {"norm_first": True, "activation": "gelu"}])
@pytest.mark.parametrize("masks", [(None, None), (LATER, None), (None, PADDING), (LATER, PADDING)])
def test_the_encoders_fast_path_has_the_bits_of_its_slow_path(settings, masks):
    encoder = nn.TransformerEncoder(
        nn.TransformerEncoderLayer(8, 2, 16, batch_first=True, **settings), 2
    ).eval()
    (x,) = noise((3, 6, 8))
    with reproducible():
        slow = encoder(x, *masks)
    for mode in MODES[1:]:
        with mode():
            with reproducible():
                fast = encoder(x, *masks)
            torch.testing.assert_close(fast, encoder(x, *masks))
        assert same_bits(fast[~PADDING], slow[~PADDING])


@pytest.mark.filterwarnings("ignore:.*nested tensors")
@pytest.mark.parametrize("options", [{"need_weights": False}, {}, {"average_attn_weights": False}])
def test_multihead_attention_has_the_same_bits_in_every_mode(options):
    layer = nn.MultiheadAttention(8, 2, batch_first=True).eval()
    (x,) = noise((3, 6, 8))
    for masks in {}, {"key_padding_mask": PADDING}, {"key_padding_mask": PADDING, "attn_mask": LATER}:
        with reproducible():
            slow = layer(x, x, x, **masks, **options)
            with torch.no_grad():
                fast = layer(x, x, x, **masks, **options)
        assert all(a is b is None or same_bits(a, b) for a, b in zip(fast, slow, strict=True))
    nested = torch._nested_tensor_from_mask(x, ~PADDING)
    with torch.no_grad():
        wanted, its_weights = layer(nested, nested, nested, **options)
        with reproducible():
            found, weights = layer(nested, nested, nested, **options)
    torch.testing.assert_close((found.unbind(), weights), (wanted.unbind(), its_weights))


def test_a_lazily_negated_input_keeps_its_sign_in_the_gradients():
    q, real, imag = noise(Q, Q, Q)
    lazy = torch.complex(real, imag).conj().imag
    assert lazy.is_neg()
    with reproducible():
        results = [attention(q.requires_grad_(), x, x) for x in (lazy, lazy.resolve_neg())]
        assert same_bits(*(torch.autograd.grad(each, q, real)[0] for each in results))
