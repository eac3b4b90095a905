"""The fast paths of nn.TransformerEncoderLayer and nn.MultiheadAttention.

PyTorch takes them only where no gradient is wanted, so they follow the modules' own code, and have its bits.
"""

from typing import Any

import torch
from torch.nn import functional

from ..table import Unsupported, decomposed, exact

_BY_KEY = 1  # the mask_type of (batch, keys). 0 is (queries, keys), and 2 has all four axes.


def _padded(nested: Any) -> tuple[Any, Any]:
    """The sequences as (batch, length, width), and which of those places hold a token."""
    padded = nested.to_padded_tensor(0.0)
    lengths = nested._nested_tensor_size()[:, :1].to(padded.device)
    return padded, torch.arange(padded.shape[1], device=padded.device) < lengths


def _spread(tokens: Any, is_token: Any) -> Any:
    return tokens.new_zeros(*is_token.shape, tokens.shape[-1]).index_put_((is_token,), tokens)


def _self_attention(projected: Any, heads: int, mask: Any) -> Any:
    q, k, v = projected.unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4).unbind()
    return functional.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).flatten(2)


@decomposed("_transformer_encoder_layer_fwd")
def encoder_layer(
    x: Any,
    width: int,
    heads: int,
    qkv_weight: Any,
    qkv_bias: Any,
    out_weight: Any,
    out_bias: Any,
    use_gelu: bool,
    norm_first: bool,
    eps: float,
    norm1_weight: Any,
    norm1_bias: Any,
    norm2_weight: Any,
    norm2_bias: Any,
    up_weight: Any,
    up_bias: Any,
    down_weight: Any,
    down_bias: Any,
    mask: Any = None,
    mask_type: int | None = None,
) -> Any:
    is_token = None
    if x.is_nested:
        # Only attention sees the padding.
        x, is_token = _padded(x)
        x, mask = x[is_token], is_token[:, None, None]
    elif mask is not None:
        mask = mask[:, None, None] if mask_type == _BY_KEY else mask
        mask = ~mask if mask.dtype is torch.bool else mask

    def attend(x: Any) -> Any:
        projected = functional.linear(x, qkv_weight, qkv_bias)
        if is_token is None:
            mixed = _self_attention(projected, heads, mask)
        else:
            mixed = _self_attention(_spread(projected, is_token), heads, mask)[is_token]
        return functional.linear(mixed, out_weight, out_bias)

    def feed_forward(x: Any) -> Any:
        hidden = functional.linear(x, up_weight, up_bias)
        return functional.linear(
            functional.gelu(hidden) if use_gelu else hidden.relu_(), down_weight, down_bias
        )

    for block, weight, bias in (attend, norm1_weight, norm1_bias), (feed_forward, norm2_weight, norm2_bias):
        if norm_first:
            x = block(torch.layer_norm(x, (width,), weight, bias, eps)).add_(x)
        else:
            x = torch.layer_norm(block(x).add_(x), (width,), weight, bias, eps)
    return x if is_token is None else torch._nested_tensor_from_mask(_spread(x, is_token), is_token, False)


@decomposed("_native_multi_head_attention")
def multi_head_attention(
    query: Any,
    key: Any,
    value: Any,
    width: int,
    heads: int,
    qkv_weight: Any,
    qkv_bias: Any,
    out_weight: Any,
    out_bias: Any,
    mask: Any = None,
    need_weights: bool = True,
    average_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Any, Any]:
    is_token = None
    if query.is_nested:
        if key is not query or value is not query or mask is not None:
            raise Unsupported("it takes a nested tensor only in self-attention with no mask. Pad the tensors")
        query, is_token = _padded(query)
        key, value, mask, mask_type = query, query, ~is_token, _BY_KEY
    by_key, by_pair = (mask, None) if mask_type == _BY_KEY else (None, mask)
    # One tensor that is given three times is projected in one product.
    by_time = {id(each): each.transpose(0, 1) for each in (query, key, value)}
    out, weights = functional.multi_head_attention_forward(
        by_time[id(query)],
        by_time[id(key)],
        by_time[id(value)],
        embed_dim_to_check=width,
        num_heads=heads,
        in_proj_weight=qkv_weight,
        in_proj_bias=qkv_bias,
        bias_k=None,
        bias_v=None,
        add_zero_attn=False,
        dropout_p=0.0,
        out_proj_weight=out_weight,
        out_proj_bias=out_bias,
        training=False,
        key_padding_mask=by_key,
        need_weights=need_weights,
        attn_mask=by_pair.flatten(0, 1) if by_pair is not None and by_pair.ndim == 4 else by_pair,
        average_attn_weights=average_weights,
    )
    out = out.transpose(0, 1).contiguous()
    if is_token is None:
        return out, weights
    if need_weights:
        weights = torch.where(
            is_token[..., None] if average_weights else is_token[:, None, :, None], weights, 0
        )
    return torch._nested_tensor_from_mask(out, is_token, False), weights


exact(
    "It moves sequences into a nested tensor or out of one, or reads their lengths.",
    """_nested_tensor_from_mask _nested_tensor_from_mask_left_aligned _nested_tensor_from_tensor_list
    _nested_tensor_size _nested_tensor_strides _nested_tensor_storage_offsets to_padded_tensor""",
)
