"""Writes by index. Where indices repeat the last wins, and a reduction is the tree in source order."""

from collections.abc import Sequence
from typing import Any

import torch

from ..arrays import WORKING
from ..formula import Formula
from ..kernels.sending import bits, gathered, meetings, send, send_along, within
from ..promotion import is_inexact
from ..table import EXACT, Unsupported, computed, decomposed_by_pytorch
from .reductions import parts

decomposed_by_pytorch("_unsafe_masked_index_put_accumulate")

SCALED = Formula(lambda x, alpha: x * alpha)
_REDUCTIONS = {name: name for name in ("sum", "prod", "mean", "amax", "amin")} | {
    "max": "amax",
    "min": "amin",
}
_OLD_REDUCTIONS = {"add": "sum", "multiply": "prod"}


def _target(x: Any, source: Any, out: Any, memory_format: Any = torch.contiguous_format) -> Any:
    """What to write into: x itself for an in-place form, and else a copy."""
    if source.dtype is not x.dtype and source.dtype is not WORKING.get(x.dtype):
        raise Unsupported(f"a source of {source.dtype} does not fit {x.dtype}")
    if out is not x:
        return x.clone(memory_format=memory_format)
    if source.data_ptr() == x.data_ptr() and x.numel() and source.numel():
        raise Unsupported("the source is the tensor that is written. Clone it first")
    if torch._debug_has_internal_overlap(x) == 1:
        raise Unsupported("the tensor that is written repeats its elements. Clone it first")
    return x


def _is_order_free(x: Any, source: Any, how: str) -> bool:
    if source.dtype is not x.dtype:
        raise Unsupported(f"a source of {source.dtype} does not fit {x.dtype}")
    return how != "last" and not is_inexact(x.dtype)


def _columns(x: Any, indices: Sequence[Any]) -> dict[int, Any]:
    """An int64 index for each axis that has one. A mask gives one for each of its own axes."""
    columns: dict[int, Any] = {}
    axis = 0
    for index in indices:
        if index is not None and index.dtype in (torch.bool, torch.uint8):
            if index.shape != x.shape[axis : axis + index.ndim]:
                raise Unsupported(f"a mask of shape {list(index.shape)} does not fit {list(x.shape)}")
            columns.update(enumerate(index.to(x.device).nonzero().unbind(1), axis))
            axis += index.ndim - 1
        elif index is not None:
            columns[axis] = within(index, x.shape[axis], may_be_negative=True).to(x.device)
        axis += 1
    return columns


@computed("index_put _unsafe_index_put _index_put_impl")
def index_put(
    x: Any, indices: Any, values: Any, accumulate: bool = False, unsafe: bool = False, *, out: Any = None
) -> Any:
    how = "sum" if accumulate else "last"
    if not accumulate and (
        values.numel() <= 1 or all(i is None or i.numel() == 1 or i.dtype is torch.bool for i in indices)
    ):
        return EXACT  # one value, or places that cannot repeat
    if _is_order_free(x, values, how):
        return EXACT
    columns = _columns(x, indices)
    axes, places, extent = list(columns), None, 1
    for axis, column in columns.items():
        places = column if places is None else places * x.shape[axis] + column
        extent *= x.shape[axis]
    if places is None:
        raise Unsupported("it needs an index")
    met = meetings(places.reshape(-1), extent)
    if not places.numel() or not (accumulate or met):
        return EXACT
    # The indices' axes stand in the place of those that they index if those are adjacent, and else in front.
    others = [axis for axis in range(x.ndim) if axis not in columns]
    lengths = [x.shape[axis] for axis in others]
    start = axes[0] if axes[-1] - axes[0] < len(axes) else 0
    rows = values.to(x.device).expand((*lengths[:start], *places.shape, *lengths[start:]))
    rows = rows.movedim(tuple(range(start, start + places.ndim)), tuple(range(places.ndim)))
    target = _target(x, values, out, torch.preserve_format)
    rows = rows.reshape(places.numel(), *lengths)
    send(target.permute(axes + others), len(axes), places.reshape(-1), rows, met, how)
    return target


def _by_slice(x: Any, dim: int, index: Any, source: Any, how: str, include_self: bool, out: Any) -> Any:
    rows, shape = torch.atleast_1d(source).movedim(dim, 0), torch.atleast_1d(x).movedim(dim, 0).shape
    if index.ndim > 1 or rows.shape != (index.numel(), *shape[1:]):
        raise Unsupported(f"a source of shape {list(source.shape)} does not fit {list(x.shape)}")
    places = within(index.reshape(-1), shape[0])
    met = meetings(places, shape[0])
    if how == "last" and not met:
        return EXACT
    target = _target(x, source, out)
    send(torch.atleast_1d(target).movedim(dim, 0), 1, places, rows, met, how, include_self)
    return target


@computed("index_copy")
def index_copy(x: Any, dim: int, index: Any, source: Any, *, out: Any = None) -> Any:
    if index.numel() <= 1 or index.dtype is not torch.int64 or source.dtype is not x.dtype:
        return EXACT  # no two places, or an error
    return _by_slice(x, dim, index, source, "last", True, out)


@computed("index_add")
def index_add(x: Any, dim: int, index: Any, source: Any, *, alpha: Any = 1, out: Any = None) -> Any:
    if _is_order_free(x, source, "sum"):
        return EXACT
    if alpha != 1:
        scaled = SCALED.run(WORKING[x.dtype.to_real()], parts(source), float(alpha))
        source = torch.view_as_complex(scaled.contiguous()) if x.is_complex() else scaled
    return _by_slice(x, dim, index, source, "sum", True, out)


@computed("index_reduce")
def index_reduce(
    x: Any, dim: int, index: Any, source: Any, reduce: str, *, include_self: bool = True, out: Any = None
) -> Any:
    if reduce not in ("prod", "mean", "amax", "amin") or _is_order_free(x, source, reduce):
        return EXACT  # an error, or integers
    return _by_slice(x, dim, index, source, reduce, include_self, out)


def _by_element(x: Any, dim: int, index: Any, source: Any, how: str, include_self: bool, out: Any) -> Any:
    if not index.numel() or _is_order_free(x, source, how):
        return EXACT
    shape, (index, source) = x.shape or (1,), torch.atleast_1d(index, source)
    dim = range(len(shape))[dim]
    for axis, (wanted, length, given) in enumerate(zip(index.shape, shape, source.shape, strict=True)):
        if wanted > given or (wanted > length and axis != dim):
            raise Unsupported(
                f"an index of shape {list(index.shape)} is larger than the tensor or the source"
            )
    if how == "last" and index.shape[dim] == 1:
        return EXACT
    source = source[tuple(map(slice, index.shape))]
    others = [axis for axis in range(len(shape)) if axis != dim]
    if all(index.shape[a] == shape[a] and (shape[a] == 1 or not index.stride(a)) for a in others):
        line = index.as_strided([index.shape[dim]], [index.stride(dim)])
        return _by_slice(x, dim, line, source, how, include_self, out)
    index = within(index, shape[dim])
    if shape[dim] <= 4 * index.shape[dim] and how not in ("last", "prod") and not x.is_complex():
        reach = tuple(slice(None if axis == dim else length) for axis, length in enumerate(index.shape))
        target = _target(x, source, out)
        send_along(target[reach], dim, index, source, how, include_self)
        return target
    places, extent = index * torch.Size(shape[dim + 1 :]).numel(), 1
    for axis in reversed(range(len(shape))):
        if axis != dim and index.shape[axis] > 1:
            steps = torch.arange(0, index.shape[axis] * extent, extent, device=x.device)
            places += steps.view(-1, *[1] * (len(shape) - axis - 1))
        extent *= shape[axis]
    return _by_place(x, places, source, how, include_self, out)


def _by_place(x: Any, places: Any, source: Any, how: str, include_self: bool, out: Any) -> Any:
    places = places.reshape(-1)
    met = meetings(places, x.numel())
    if how == "last" and not met:
        return EXACT
    target = _target(x, source, out)
    send(torch.atleast_1d(target), x.ndim or 1, places, source.reshape(-1), met, how, include_self)
    return target


@computed("gather")
def gather(x: Any, dim: int, index: Any, *, sparse_grad: bool = False) -> Any:
    return EXACT if bits(x) is x else gathered(x, dim, index)


@computed("scatter.src scatter.reduce")
def scatter(x: Any, dim: int, index: Any, src: Any, *, reduce: str | None = None, out: Any = None) -> Any:
    found = _by_element(x, dim, index, src, "last" if reduce is None else _OLD_REDUCTIONS[reduce], True, out)
    return _scatter_bits(x, dim, index, src, out) if found is EXACT and bits(x) is not x else found


def _scatter_bits(x: Any, dim: int, index: Any, source: Any, out: Any) -> Any:
    target = _target(x, source, out)
    bits(target).scatter_(dim, index, bits(source))
    return target


@computed("scatter.value scatter.value_reduce")
def scatter_value(
    x: Any, dim: int, index: Any, value: Any, *, reduce: str | None = None, out: Any = None
) -> Any:
    if reduce is None and bits(x) is x:
        return EXACT  # indices that repeat write the same value
    source = x.new_full((), value).expand(index.shape)
    if reduce is None:
        return _scatter_bits(x, dim, index, source, out)
    return scatter(x, dim, index, source, reduce=reduce, out=out)


@computed("scatter_add")
def scatter_add(x: Any, dim: int, index: Any, src: Any, *, out: Any = None) -> Any:
    return _by_element(x, dim, index, src, "sum", True, out)


@computed("scatter_reduce.two")
def scatter_reduce(
    x: Any, dim: int, index: Any, src: Any, reduce: str, *, include_self: bool = True, out: Any = None
) -> Any:
    return _by_element(x, dim, index, src, _REDUCTIONS[reduce], include_self, out)


@computed("put")
def put(x: Any, index: Any, source: Any, accumulate: bool = False, *, out: Any = None) -> Any:
    how = "sum" if accumulate else "last"
    if index.dtype is not torch.int64 or index.numel() != source.numel() or _is_order_free(x, source, how):
        return EXACT  # an error, or integers
    return _by_place(x, within(index, x.numel(), may_be_negative=True), source, how, True, out)
