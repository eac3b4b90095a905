"""Order statistics. Each is read off the stable sort, which has one right answer: equals keep their order."""

from typing import Any

import torch

from .... import _core
from ..arrays import empty, lend
from ..kernels.sending import gathered
from ..table import EXACT, Unsupported, computed
from .reductions import axes_of


def _with_values(x: Any, dim: int, indices: Any) -> tuple[Any, Any]:
    values = torch.empty_like(indices, dtype=x.dtype)
    _core.gather(lend(x), lend(indices), dim, out=lend(values))
    return values, indices


def _sorted(x: Any, dim: int = -1, descending: bool = False) -> Any:
    if not x.ndim or not x.numel():
        return x.sort(stable=True, dim=dim, descending=descending)
    indices = torch.empty_like(x, dtype=torch.int64)
    _core.argsort(lend(x), dim, descending=descending, out=lend(indices))
    return _with_values(x, dim, indices)


@computed("sort sort.stable")
def sort(x: Any, dim: int = -1, descending: bool = False, *, stable: bool | None = None) -> Any:
    return tuple(_sorted(x, dim, descending))


@computed("topk")
def topk(x: Any, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    """The first k of the stable sort."""
    if not x.ndim or not x.numel() or not 0 < k <= x.shape[dim]:
        return EXACT  # nothing to choose, or an error
    if x.dtype is torch.bool:
        raise Unsupported("it does not take bools")
    shape = list(x.shape)
    shape[dim] = k
    indices = empty(shape, x, torch.int64)
    _core.top_k_indices(lend(x), k, dim, largest=largest, out=lend(indices))
    return _with_values(x, dim, indices)


def _lines(x: Any, dim: int) -> Any:
    """The sorted values and their indices, along the last axis."""
    if axes_of(x, dim) and not x.shape[dim]:
        raise Unsupported(f"axis {dim} of shape {list(x.shape)} is empty")
    return _sorted(x.movedim(dim, -1) if x.ndim else x[None])


def _picked(x: Any, dim: int, keepdim: bool, lines: Any, ranks: Any) -> tuple[Any, ...]:
    found = (gathered(each, -1, ranks).squeeze_(-1) for each in lines)
    return tuple(each.unsqueeze_(dim) if keepdim and x.ndim else each for each in found)


@computed("kthvalue")
def kthvalue(x: Any, k: int, dim: int = -1, keepdim: bool = False) -> Any:
    values, indices = lines = _lines(x, dim)
    if not 1 <= k <= values.shape[-1] or x.dtype is torch.bool:
        raise Unsupported(f"there is no element {k} among {values.shape[-1]} of {x.dtype}")
    return _picked(x, dim, keepdim, lines, torch.full_like(indices[..., :1], k - 1))


def _add_median(name: str, skips_nan: bool) -> None:
    @computed(f"{name}.dim")
    def along(x: Any, dim: int, keepdim: bool = False) -> Any:
        if x.dtype is torch.bool:
            raise Unsupported("it does not take bools")
        values, _ = lines = _lines(x, dim)
        numbers = (values == values).sum(-1, keepdim=True)  # NaNs are last
        ranks = (numbers - 1).clamp_(min=0) >> 1
        if not skips_nan:
            ranks = ranks.where(numbers == values.shape[-1], numbers)
        return _picked(x, dim, keepdim, lines, ranks)

    @computed(name)
    def whole(x: Any) -> Any:
        if not x.is_floating_point() or not x.numel():
            return EXACT
        # PyTorch's is quicker than a sort, and leaves open only which zero or NaN it gives.
        found = getattr(x, name)()
        return found if abs(found.item()) > 0 else along(x.reshape(-1), 0)[0]


_add_median("median", skips_nan=False)
_add_median("nanmedian", skips_nan=True)


def _starts(values: Any) -> Any:
    """Where a run of equals begins along the last axis. Each NaN is a run."""
    starts = torch.ones_like(values, dtype=torch.bool)
    starts[..., 1:] = values[..., 1:] != values[..., :-1]
    return starts


@computed("mode")
def mode(x: Any, dim: int = -1, keepdim: bool = False) -> Any:
    """The lowest of the commonest values, at its last index."""
    values, _ = lines = _lines(x, dim)
    places = torch.arange(values.shape[-1], device=x.device)
    run_so_far = places - (places * _starts(values)).cummax(-1).values
    return _picked(x, dim, keepdim, lines, run_so_far.argmax(-1, keepdim=True))


def _runs(values: Any) -> tuple[Any, Any, Any]:
    """The first of each run, each element's run, and the runs' lengths."""
    starts = _starts(values)
    places = starts.nonzero()[:, 0]
    return values[places], starts.cumsum(0) - 1, places.diff(append=places.new_full((1,), len(values)))


def _as_asked(found: tuple[Any, Any, Any], return_inverse: bool, return_counts: bool) -> Any:
    values, inverse, counts = found
    return (
        values,
        inverse if return_inverse else inverse.new_empty(0),
        counts if return_counts else counts[:0],
    )


@computed("_unique2")
def unique(x: Any, sorted: bool = True, return_inverse: bool = False, return_counts: bool = False) -> Any:
    if not x.is_floating_point() or not x.numel():
        return torch._unique2(x, True, return_inverse, return_counts)
    values, order = _sorted(x.reshape(-1))
    values, runs, counts = _runs(values)
    inverse = torch.empty_like(runs).scatter_(0, order, runs).view(x.shape)
    return _as_asked((values, inverse, counts), return_inverse or return_counts, return_counts)


@computed("_unique")
def unique_without_counts(x: Any, sorted: bool = True, return_inverse: bool = False) -> Any:
    return unique(x, sorted, return_inverse)[:2]


def _unique_slices(own: Any, x: Any, dim: int, **wanted: bool) -> Any:
    """PyTorch compares the elements' ranks, which have a total order. The first of equal slices is kept."""
    if not x.is_floating_point() or not x.numel():
        return own(x, dim, **wanted)
    _, inverse, counts = own(unique(x, return_inverse=True)[1], dim, return_inverse=True, return_counts=True)
    places = torch.arange(len(inverse), device=x.device)
    first = torch.empty_like(counts).scatter_reduce_(0, inverse, places, "amin", include_self=False)
    return x.movedim(dim, 0).index_select(0, first).movedim(0, dim), inverse, counts


@computed("unique_dim")
def unique_dim(
    x: Any, dim: int, sorted: bool = True, return_inverse: bool = False, return_counts: bool = False
) -> Any:
    own = torch.ops.aten.unique_dim
    return _unique_slices(own, x, dim, return_inverse=return_inverse, return_counts=return_counts)


@computed("unique_dim_consecutive")
def unique_dim_consecutive(
    x: Any, dim: int, return_inverse: bool = False, return_counts: bool = False
) -> Any:
    own = torch.ops.aten.unique_dim_consecutive
    return _unique_slices(own, x, dim, return_inverse=return_inverse, return_counts=return_counts)


@computed("unique_consecutive")
def unique_consecutive(
    x: Any, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    if not x.is_floating_point() or not x.numel():
        return EXACT
    if dim is not None and not (dim == 0 and x.ndim == 1):
        return unique_dim_consecutive(x, dim, return_inverse, return_counts)
    values, runs, counts = _runs(x.reshape(-1))
    return _as_asked((values, runs.view(x.shape), counts), return_inverse, return_counts)
