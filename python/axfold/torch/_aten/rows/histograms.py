"""Counts and weights in bins."""

from typing import Any

import torch

from .... import _core
from ..arrays import WORKING, empty, lend
from ..casting import cast
from ..formula import Formula
from ..table import EXACT, Unsupported, computed, decomposed, refused

refused(
    "axfold does not compute it. Use index_add or scatter_reduce", "segment_reduce _segment_reduce_backward"
)

BIN = Formula(lambda x, low, bins, width: (x - low) * bins / width)


@computed("bincount")
def bincount(x: Any, weights: Any = None, minlength: int = 0) -> Any:
    if weights is None or not x.numel():
        return EXACT
    if x.ndim != 1 or weights.shape != x.shape or minlength < 0:
        raise Unsupported("it takes indices and weights of rank 1 and one length")
    weights = weights if weights.dtype is torch.float32 else weights.double()
    out = empty((max(int(x.max()) + 1, minlength),), weights)
    _core.scatter(lend(weights), lend(x), len(out), out=lend(out))
    return out


def _span(low: float, high: float, margin: float) -> tuple[float, float]:
    if not 0 <= high - low < float("inf"):
        raise Unsupported(f"the range from {low} to {high} is not finite, or runs backwards")
    # Adding 0 leaves one kind of zero.
    return (low + 0.0, high + 0.0) if low < high else (low - margin, high + margin)


@computed("histc")
def histc(x: Any, bins: int = 100, min: Any = 0, max: Any = 0) -> Any:
    if not x.is_floating_point() or bins < 1:
        return EXACT  # integers, or an error
    if min == max and x.numel():
        min, max = map(float, x.aminmax())
    low, high = cast(torch.tensor(_span(min, max, 1), dtype=torch.float64, device="cpu"), x.dtype).tolist()
    places = BIN.run(WORKING[x.dtype], x[(x >= low) & (x <= high)], low, float(bins), high - low)
    return cast(cast(places, torch.int64).clamp_(0, bins - 1).bincount(minlength=bins), x.dtype)


@decomposed("_histogramdd_bin_edges")
def bin_edges(
    x: Any, bins: list[int], *, range: Any = None, weight: Any = None, density: bool = False
) -> Any:
    if x.ndim < 2 or min(bins) < 1 or (range is not None and len(range) != 2 * len(bins)):
        raise Unsupported(f"{bins} bins in the range {range} do not fit shape {list(x.shape)}")
    edges = []
    for axis, (column, count) in enumerate(zip(x.unbind(-1), bins, strict=True)):
        ends = range[2 * axis : 2 * axis + 2] if range else column.aminmax() if x.numel() else (0, 1)
        low, high = _span(float(ends[0]), float(ends[1]), 0.5)
        edges.append(torch.linspace(low, high, count + 1, dtype=x.dtype, device=x.device))
    return edges


@decomposed("_histogramdd_from_bin_tensors")
def from_edges(x: Any, bins: list[Any], *, weight: Any = None, density: bool = False) -> Any:
    """A bin holds its lower edge, and the last one both."""
    if x.dtype not in WORKING or any(e.dtype is not x.dtype or e.ndim != 1 or len(e) < 2 for e in bins):
        raise Unsupported("it takes floats, and for each coordinate two or more edges of their dtype")
    if weight is not None and (weight.dtype is not x.dtype or weight.numel() * len(bins) != x.numel()):
        raise Unsupported(f"weights of shape {list(weight.shape)} do not fit shape {list(x.shape)}")
    points, shape = x.reshape(-1, x.shape[-1]), torch.Size(len(edges) - 1 for edges in bins)
    places, inside = points.new_zeros(len(points), dtype=torch.int64), points.new_ones((), dtype=torch.bool)
    volumes = points.new_ones(())
    for column, edges in zip(points.t().contiguous(), bins, strict=True):
        places = places * (len(edges) - 1) + torch.searchsorted(edges[1:-1].contiguous(), column, right=True)
        inside = inside & (column >= edges[0]) & (column <= edges[-1])
        volumes = volumes[..., None] * edges.diff()
    weights = None if weight is None else weight.reshape(-1)[inside]
    found = places[inside].bincount(weights, shape.numel()).to(x.dtype).view(shape)
    return found / found.sum() / volumes if density else found


@decomposed("_histogramdd_from_bin_cts")
def from_counts(x: Any, bins: list[int], *, range: Any = None, **options: Any) -> Any:
    return from_edges(x, bin_edges(x, bins, range=range), **options)


@decomposed("histogram.bin_ct histogram.bins_tensor")
def histogram(x: Any, bins: Any = 100, *, range: Any = None, **options: Any) -> Any:
    points = x.reshape(-1, 1)
    edges = bin_edges(points, [bins], range=range)[0] if isinstance(bins, int) else bins.clone()
    return from_edges(points, [edges], **options), edges
