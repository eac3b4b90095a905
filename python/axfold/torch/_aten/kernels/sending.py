"""Sends rows to numbered places of a tensor, and settles what happens where several meet.

Only the places that are named are read or written. They are settled in a compact copy, and PyTorch then
writes each once, which is exact.
"""

from typing import Any, NamedTuple

import torch

from .... import _core
from ..arrays import NAMES, WORKING, lend
from ..casting import cast
from ..table import Unsupported

_FOLDS: dict[str, Any] = {"sum": "add", "mean": "add", "amin": "min", "amax": "max"}


def bits(x: Any) -> Any:
    """A 16-bit float as int16. PyTorch's gather and scatter would take it through float32, and alter NaNs."""
    return x.view(torch.int16) if x.dtype in (torch.float16, torch.bfloat16) else x


def gathered(x: Any, dim: int, index: Any) -> Any:
    return bits(x).gather(dim, index).view(x.dtype)


class Meetings(NamedTuple):
    last: Any  # for each place that is named, the last row that goes there
    groups: Any  # for each row, the number of its place in `last`


def meetings(places: Any, extent: int) -> Meetings | None:
    """None if no two of the int64 `places` are equal. The work grows with their number alone."""
    count = places.numel()
    if count < 2 or (len(set(places.tolist())) == count if count <= 256 else _ascend(places)):
        return None
    if extent <= 64 * count:
        named = places.new_zeros(extent, dtype=torch.bool).index_fill_(0, places, True)
        if named.count_nonzero() == count:
            return None
    elif extent > 1 << 20:
        extent, places = count, places.unique(return_inverse=True)[1]
    rows = torch.arange(count, device=places.device)
    table = places.new_empty(extent).scatter_reduce_(0, places, rows, "amax", include_self=False)
    winners = table.index_select(0, places)
    if torch.equal(winners, rows):
        return None
    wins = winners == rows
    return Meetings(wins.nonzero()[:, 0], wins.cumsum(0).sub_(1).index_select(0, winners))


def _ascend(places: Any) -> bool:
    return bool((places[1:] > places[:-1]).all())


def within(index: Any, length: int, may_be_negative: bool = False) -> Any:
    """The index as int64 from 0, once it is known to be in range."""
    if index.dtype not in (torch.int64, torch.int32):
        raise Unsupported(f"an index must be int64 or int32, not {index.dtype}")
    index = index.long()
    low, high = map(int, index.aminmax()) if index.numel() else (0, -1)
    if low < -length * may_be_negative or high >= length:
        raise Unsupported(f"index {high if high >= length else low} is out of range for length {length}")
    return index % length if low < 0 else index


def send(
    target: Any, rank: int, places: Any, rows: Any, met: Meetings | None, how: str, include_self: bool = True
) -> None:
    """`places` counts row-major over the first `rank` axes of `target`, and `rows` has a row for each.

    `how` is "last", or one of the reductions of scatter_reduce, which must be on floats.
    """
    if met:
        places = places.index_select(0, met.last)
    if rank > 1 and target.is_contiguous():
        target, rank = target.flatten(0, rank - 1), 1
    coordinates = [places]
    for length in reversed(target.shape[1:rank]):
        coordinates[:1] = coordinates[0] // length, coordinates[0] % length
    if how == "last":
        settled = rows.index_select(0, met.last) if met else rows
    else:
        settled = target.index_select(0, places) if rank == 1 else target[tuple(coordinates)]
        _settle(settled, rows, met.groups if met else None, how, include_self)
    target.index_put_(tuple(coordinates), cast(settled, target.dtype))


def send_along(target: Any, axis: int, index: Any, source: Any, how: str, include_self: bool) -> None:
    """As `send`, with an index for each element. It passes over the whole target, so is for a dense index."""
    counts = torch.zeros_like(target, dtype=torch.int32)
    counts.scatter_add_(axis, index, counts.new_ones(()).expand(index.shape))
    settled = target.clone()
    _fold(settled, source, index, axis, how, include_self, counts)
    torch.where(counts.bool(), settled, target, out=target)


def _settle(held: Any, rows: Any, groups: Any, how: str, include_self: bool) -> None:
    """With no groups, each row has a place of its own."""
    if held.is_complex() and how in ("sum", "mean"):
        held, rows = torch.view_as_real(held), torch.view_as_real(rows.resolve_conj())
    lent = lend(held)
    if groups is None and how == "sum" and include_self:
        # A tree of one -0 is +0, and a row's bits must not depend on whether other rows meet.
        _core.apply(lend(rows), [("add", 0.0), ("add", lent)], out=lent)
        return
    if groups is None:
        groups = torch.arange(len(rows), device=rows.device)
    if how == "prod":
        products = _products(rows.to(WORKING[held.dtype]), groups)
        _core.multiply(lend(products), lent if include_self else 1.0, out=lent)
    else:
        counts = groups.bincount().view(-1, *[1] * (held.ndim - 1)) if how == "mean" else None
        _fold(held, rows, groups, 0, how, include_self, counts)


def _fold(held: Any, source: Any, index: Any, axis: int, how: str, include_self: bool, counts: Any) -> None:
    """held ⊕ T(source) in the working type, and for a mean that over their number, rounded once."""
    working = WORKING[held.dtype]
    folded = lend(held.to(working) if how == "mean" else held)
    _core.scatter(
        lend(source), lend(index), held.shape[axis], _FOLDS[how], axis, accumulate=include_self, out=folded
    )
    if how == "mean":
        _core.divide(folded, lend(counts + include_self), dtype=NAMES[working], out=lend(held))


def _products(rows: Any, groups: Any) -> Any:
    """The tree of each group, a level at a time: neighbours multiply, and one that is left over moves up."""
    rows, counts = rows[groups.argsort(stable=True)], groups.bincount()
    while len(rows) > len(counts):
        ranks = torch.arange(len(rows), device=rows.device) - (counts.cumsum(0) - counts).repeat_interleave(
            counts
        )
        is_right = ranks % 2 == 1
        right = is_right.nonzero()[:, 0]
        pairs = rows[right - 1]
        _core.multiply(lend(pairs), lend(rows[right]), out=lend(pairs))
        rows[right - 1] = pairs
        rows, counts = rows[~is_right], (counts + 1) // 2
    return rows
