"""The gradient of an embedding, and bags of embeddings. A row of a table gets the tree of what it is sent."""

from typing import Any

import torch

from .... import _core
from ..arrays import WORKING, empty, lend
from ..casting import cast
from ..kernels.sending import within
from ..table import Unsupported, computed

_SUM, _MEAN, _MAX = range(3)


def _summed(rows: Any, places: Any, count: int, dtype: Any, steps: list[tuple[str, Any]]) -> Any:
    """Each step has a number for each row."""
    lent = [(step, lend(numbers[:, None].to(WORKING[dtype]))) for step, numbers in steps]
    out = empty((count, rows.shape[-1]), rows, dtype)
    _core.scatter(lend(rows), lend(places), count, map=lent or None, out=lend(out))
    return out


def _by_frequency(indices: Any) -> tuple[str, Any]:
    return "div", indices.bincount()[indices]


@computed("embedding_dense_backward")
def embedding_backward(g: Any, indices: Any, count: int, padding_idx: int, scale_grad_by_freq: bool) -> Any:
    indices = indices.reshape(-1)
    steps = [_by_frequency(indices)] if scale_grad_by_freq else []
    out = _summed(g.reshape(len(indices), g.shape[-1]), indices, count, g.dtype, steps)
    if 0 <= padding_idx < count:
        out[padding_idx].zero_()
    return out


def _bags_of(indices: Any, offsets: Any) -> Any:
    return offsets.bincount(minlength=len(indices))[: len(indices)].cumsum(0).sub_(1)


def _counted(indices: Any, bags: Any, bag_count: int, padding_idx: int) -> Any:
    """Where the indices that count stand. Padding is dropped, so it changes no bit wherever it is."""
    return ((indices != padding_idx) & (bags >= 0) & (bags < bag_count)).nonzero()[:, 0]


@computed("_embedding_bag _embedding_bag_forward_only")
def embedding_bag(
    weight: Any,
    indices: Any,
    offsets: Any,
    scale_grad_by_freq: bool = False,
    mode: int = _SUM,
    sparse: bool = False,
    per_sample_weights: Any = None,
    include_last_offset: bool = False,
    padding_idx: int = -1,
) -> Any:
    """The bags, each index's bag, the bags' sizes, and for a max the first row that reaches it."""
    if (weight.ndim, indices.ndim, offsets.ndim) != (2, 1, 1) or len(offsets) < include_last_offset:
        raise Unsupported("it takes a matrix, and indices and offsets of rank 1")
    if per_sample_weights is not None and (
        mode != _SUM
        or per_sample_weights.dtype is not weight.dtype
        or per_sample_weights.shape != indices.shape
    ):
        raise Unsupported("per_sample_weights are for a sum, with one of the table's dtype for each index")
    kind, count = torch.promote_types(indices.dtype, offsets.dtype), len(offsets) - include_last_offset
    if offsets[:1].any() or (within(offsets, len(indices) + 1).diff() < 0).any():
        raise Unsupported("the offsets must ascend from 0")
    all_bags = _bags_of(indices, offsets)
    counted = _counted(within(indices, len(weight)), all_bags, count, padding_idx)
    indices, bags = indices[counted], all_bags[counted]
    rows, sizes = weight.index_select(0, indices), bags.bincount(minlength=count)
    if mode == _MAX:
        found, winners = _largest(rows, indices, bags, sizes)
        return found, all_bags.to(kind), sizes.to(kind), winners.to(kind)
    steps = [] if per_sample_weights is None else [("mul", per_sample_weights[counted])]
    found = _summed(rows, bags, count, WORKING[weight.dtype], steps)
    if mode == _MEAN:
        _core.divide(lend(found), lend(sizes.clamp(min=1)[:, None].to(found.dtype)), out=lend(found))
    return cast(found, weight.dtype), all_bags.to(kind), sizes.to(kind), sizes.new_zeros(count, dtype=kind)


def _largest(rows: Any, indices: Any, bags: Any, sizes: Any) -> tuple[Any, Any]:
    found = empty((len(sizes), rows.shape[1]), rows)
    _core.scatter(lend(rows), lend(bags), len(sizes), "max", out=lend(found))
    places = torch.arange(len(rows), device=rows.device)[:, None]
    reaching = places.where((rows == found[bags]) | rows.isnan(), len(rows))
    first = empty(found.shape, reaching)
    _core.scatter(lend(reaching), lend(bags), len(sizes), "min", out=lend(first))
    winners = torch.constant_pad_nd(indices, (0, 1))[first.clamp_(max=len(rows))]
    return found.masked_fill_(sizes[:, None] == 0, 0), winners


@computed("_embedding_bag_dense_backward")
def embedding_bag_dense_backward(
    g: Any,
    indices: Any,
    bags: Any,
    sizes: Any,
    winners: Any,
    count: int,
    scale_grad_by_freq: bool,
    mode: int,
    per_sample_weights: Any,
    padding_idx: int = -1,
) -> Any:
    if mode == _MAX:
        filled = sizes[: len(g)].nonzero()[:, 0]
        return _summed(g[filled], winners[filled], count, g.dtype, [])
    counted = _counted(indices, bags, len(g), padding_idx)
    indices, bags = indices[counted], bags[counted]
    steps = [] if per_sample_weights is None else [("mul", per_sample_weights[counted])]
    if mode == _MEAN:
        steps.append(("div", sizes[bags]))
    if scale_grad_by_freq:
        steps.append(_by_frequency(indices))
    return _summed(g.index_select(0, bags), indices, count, g.dtype, steps)


@computed("_embedding_bag_backward")
def embedding_bag_backward(
    g: Any,
    indices: Any,
    offsets: Any,
    bags: Any,
    sizes: Any,
    winners: Any,
    count: int,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    *rest: Any,
) -> Any:
    if sparse:
        raise Unsupported("it makes no sparse gradient. Use sparse=False")
    bags = _bags_of(indices, offsets)  # PyTorch's own forward may have left them out
    return embedding_bag_dense_backward(
        g, indices, bags, sizes, winners, count, scale_grad_by_freq, mode, *rest
    )


@computed("_embedding_bag_per_sample_weights_backward")
def per_sample_weights_backward(
    g: Any, weight: Any, indices: Any, offsets: Any, bags: Any, mode: int, padding_idx: int = -1
) -> Any:
    bags = _bags_of(indices, offsets)
    counted = _counted(indices, bags, len(g), padding_idx)
    dots = empty(counted.shape, g)
    _core.sum(lend(g[bags[counted]]), 1, map=[("mul", lend(weight[indices[counted]]))], out=lend(dots))
    return g.new_zeros(len(indices)).index_put_((counted,), dots)
