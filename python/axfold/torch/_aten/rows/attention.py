"""scaled_dot_product_attention. PyTorch would pick a kernel by device, strides and grad mode."""

from collections.abc import Sequence
from functools import partial
from math import inf, sqrt
from typing import Any

import torch
from numpy import broadcast_shapes

from .... import _core
from ..arrays import WORKING, empty, lend
from ..composing import (
    are_plain,
    below_the_mode,
    differentiate_again,
    is_transformed,
    needs_autograd,
    pytorch_own,
)
from ..kernels.gradients import gradients
from ..table import Unsupported, composite, computed, decomposed, exact, refused

_NAME = "scaled_dot_product_attention"
_attention, _pytorch_attention = getattr(torch.ops.aten, _NAME).default, pytorch_own(_NAME)


def _batch_of(q: Any, k: Any, v: Any, mask: Any, enable_gqa: bool) -> tuple[int, ...]:
    """The result's axes before the last two, heads included."""
    dtype = q.dtype
    if k.dtype is not dtype or v.dtype is not dtype or dtype not in WORKING:
        raise Unsupported("q, k and v need one real float dtype")
    if mask is not None and mask.dtype not in (torch.bool, dtype, torch.float32):
        raise Unsupported(f"a mask of {mask.dtype} does not go with {dtype}")
    batches = [q.shape[:-2], k.shape[:-2], v.shape[:-2]]
    if enable_gqa:
        if not all(batches):
            raise Unsupported("enable_gqa needs an axis of heads")
        batches = [(*each[:-1], batches[0][-1]) for each in batches]
    return tuple(batches[0]) if batches[0] == batches[1] == batches[2] else broadcast_shapes(*batches)


def _with_heads(x: Any, heads: int) -> Any:
    own = x.shape[-3]
    return x if own == heads else x.unsqueeze(-3).expand(*x.shape[:-2], heads // own, -1, -1).flatten(-4, -3)


def _triangle(q: Any, k: Any) -> Any:
    return torch.ones(q.shape[-2], k.shape[-2], dtype=torch.bool, device=q.device).tril_()


def _canonical(q: Any, k: Any, v: Any, mask: Any, is_causal: bool, enable_gqa: bool) -> tuple[Any, ...]:
    """k, v, the mask and `causal` for axfold, which lines queries up with the last keys, not the first."""
    if enable_gqa and k.shape[-3] != v.shape[-3]:
        k, v = _with_heads(k, q.shape[-3]), _with_heads(v, q.shape[-3])
    if not is_causal or (queries := q.shape[-2]) == k.shape[-2]:
        return k, v, mask, is_causal
    if queries < k.shape[-2] == v.shape[-2] and mask is None:
        return k[..., :queries, :], v[..., :queries, :], None, True
    seen = _triangle(q, k)
    if mask is not None:
        seen = torch.where(seen, mask, -inf if mask.is_floating_point() else False)
    return k, v, seen, False


@decomposed(_NAME)
def attend(
    q: Any,
    k: Any,
    v: Any,
    mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    shape = (*_batch_of(q, k, v, mask, enable_gqa), q.shape[-2], v.shape[-1])
    if dropout_p > 0:
        return written_out(q, k, v, mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa)[0]
    with below_the_mode():
        k, v, mask, causal = _canonical(q, k, v, mask, is_causal, enable_gqa)
        # As in PyTorch's fused kernels, the result lies as q does, so joining the heads needs no copy.
        is_fused = len(shape) == 4 and q.shape == shape and q.stride(-1) == 1
        out = torch.empty_like(q) if is_fused else empty(shape, q)
        _core.attention(lend(q), lend(k), lend(v), lend(mask), causal, scale, out=lend(out))
    return out


def _scores(q: Any, k: Any, mask: Any, is_causal: bool, scale: float | None) -> Any:
    """In the working type, with -inf for the keys that are left out."""
    dtype = WORKING[q.dtype]
    scale = 1 / sqrt(q.shape[-1] or 1) if scale is None else scale
    products = q.to(dtype) @ k.to(dtype).mT
    if mask is None and not is_causal:
        return products * scale
    if mask is None or mask.dtype is torch.bool:
        zero = products.new_zeros(())
        mask = zero if mask is None else torch.where(mask, zero, -inf)
    else:
        mask = mask.to(dtype).masked_fill(mask == torch.finfo(mask.dtype).min, -inf)
    if is_causal:
        mask = torch.where(_triangle(q, k), mask, -inf)
    return torch.add(mask.expand_as(products), products, alpha=scale)


@composite("_scaled_dot_product_attention_math")
def written_out(
    q: Any,
    k: Any,
    v: Any,
    mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    dropout_mask: Any = None,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> tuple[Any, Any]:
    """The result and the weights, from operations that autograd can follow any number of times."""
    if enable_gqa:
        k, v = _with_heads(k, q.shape[-3]), _with_heads(v, q.shape[-3])
    scores = _scores(q, k, mask, is_causal, scale)
    weights = scores.softmax(-1) if mask is None else torch._safe_softmax(scores, -1)
    if dropout_mask is not None and dropout_p > 0:
        weights = torch.where(dropout_mask.bool(), weights / (1 - dropout_p), 0)
    elif dropout_p > 0:
        weights = torch.dropout(weights, dropout_p, True)
    return (weights @ v.to(weights.dtype)).to(q.dtype), weights.to(q.dtype)


class _Attention(torch.autograd.Function):  # type: ignore[misc]
    """On canonical arguments. It keeps only those, so memory is linear in the length."""

    @staticmethod
    def forward(
        context: Any, q: Any, k: Any, v: Any, mask: Any, causal: bool, options: dict[str, Any]
    ) -> Any:
        context.save_for_backward(q, k, v, mask)
        context.causal, context.options = causal, options
        return _attention(q, k, v, mask, 0.0, causal, **options)

    @staticmethod
    def backward(context: Any, gradient: Any) -> tuple[Any, ...]:
        inputs, wanted = context.saved_tensors, context.needs_input_grad[:4]
        causal, options = context.causal, context.options
        if needs_autograd([gradient]):
            both = partial(written_out, is_causal=causal, **options)
            found = differentiate_again(lambda *own: both(*own)[:1], inputs, wanted, [gradient])
            return *found, None, None
        given = gradient.resolve_neg()
        with below_the_mode():
            found = gradients(_core.attention, given, inputs, wanted, causal=causal, scale=options["scale"])
        return *found, None, None


@composite(_NAME)
def attention_for_autograd(
    q: Any,
    k: Any,
    v: Any,
    mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    options: dict[str, Any] = {"scale": scale, "enable_gqa": enable_gqa}
    if not are_plain((q, k, v, mask)) or not _is_valid(q, k, v, mask, enable_gqa):
        return _pytorch_attention(q, k, v, mask, dropout_p, is_causal, **options)
    if dropout_p > 0 or is_transformed():
        return written_out(q, k, v, mask, dropout_p, is_causal, **options)[0]
    return _Attention.apply(q, *_canonical(q, k, v, mask, is_causal, enable_gqa), options)


def _is_valid(q: Any, k: Any, v: Any, mask: Any, enable_gqa: bool) -> bool:
    try:
        _batch_of(q, k, v, mask, enable_gqa)
    except (Unsupported, ValueError):
        return False
    if enable_gqa and not all(each.shape[-3] and not q.shape[-3] % each.shape[-3] for each in (k, v)):
        return False
    return bool(min(q.ndim, k.ndim, v.ndim) > 1)


# vmap, and subclasses of Tensor, reach the kernels below without the composite.


@decomposed("_scaled_dot_product_flash_attention_for_cpu")
def flash_attention(
    q: Any,
    k: Any,
    v: Any,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    attn_mask: Any = None,
    scale: float | None = None,
) -> tuple[Any, Any]:
    if dropout_p or q.ndim != 4 or q.shape[-1] != v.shape[-1]:
        raise Unsupported("it takes four axes, one width and no dropout")
    out = _attention(q, k, v, attn_mask, 0.0, is_causal, scale=scale, enable_gqa=True)
    if q.stride(-1) != 1:
        out = torch.empty_like(q).copy_(out)
    logsumexp = _scores(q, _with_heads(k, q.shape[1]), attn_mask, is_causal, scale).logsumexp(-1)
    return out, logsumexp.masked_fill_(logsumexp == -inf, 0).mT.contiguous().mT


@computed("_scaled_dot_product_flash_attention_for_cpu_backward")
def flash_attention_backward(
    gradient: Any,
    q: Any,
    k: Any,
    v: Any,
    out: Any,
    logsumexp: Any,
    dropout_p: float,
    is_causal: bool,
    *,
    attn_mask: Any = None,
    scale: float | None = None,
) -> Sequence[Any]:
    *inputs, causal = q, *_canonical(q, k, v, attn_mask, is_causal, False)
    found = gradients(_core.attention, gradient, inputs, [True] * 3 + [False], causal=causal, scale=scale)
    return tuple(
        torch.constant_pad_nd(each, (0, 0, 0, whole.shape[-2] - each.shape[-2]))
        for each, whole in zip(found, (q, k, v), strict=False)
    )


exact("It only names a kernel.", "_fused_sdp_choice")
refused(
    "it is one vendor's kernel. Call torch.nn.functional.scaled_dot_product_attention, with a mask of bools",
    """_scaled_dot_product_flash_attention _scaled_dot_product_flash_attention_backward
    _scaled_dot_product_efficient_attention _scaled_dot_product_efficient_attention_backward
    _scaled_dot_product_cudnn_attention _scaled_dot_product_cudnn_attention_backward
    _scaled_dot_product_fused_attention_overrideable _scaled_dot_product_fused_attention_overrideable_backward
    _flash_attention_forward _flash_attention_backward _flash_attention_forward_no_dropout_inplace
    _efficient_attention_forward _efficient_attention_backward _cudnn_attention_forward
    _cudnn_attention_backward _cudnn_attention_forward_no_dropout_inplace _triton_scaled_dot_attention
    _triton_multi_head_attention""",
)
