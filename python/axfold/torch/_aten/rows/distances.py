"""Distances between rows, and rows that are held to a norm."""

from typing import Any

import torch

from .... import _core
from ..arrays import WORKING, dense, empty, lend
from ..casting import cast
from ..composing import pytorch_own
from ..formula import Formula
from ..table import Unsupported, composite, computed, decomposed, decomposed_by_pytorch
from .reductions import axes_of

decomposed_by_pytorch("dist _euclidean_dist")

_INFINITY = float("inf")
_DIRECTLY = 2  # a compute_mode
_pytorch_cdist = pytorch_own("cdist")

# What a pair gives to the gradient of its first row. `scale` is its own, at p = 2 over its distance.
SLOPE_1 = Formula(lambda a, b, scale: (a - b).sign() * scale)
SLOPE_2 = Formula(lambda a, b, scale: (a - b) * scale)
SLOPE_MAX = Formula(lambda a, b, scale, norm: (d := a - b).abs().eq(norm) * d.sign() * scale)
SLOPE = Formula(
    lambda a, b, scale, norm, power: (((d := a - b).abs() / norm).pow(power) * d.sign() * scale).keep(d, 0.0)
)
OVER_NORM = Formula(lambda g, norm: (g / norm).keep(norm, 0.0))


@composite("cdist")
def cdist(a: Any, b: Any, p: float = 2.0, compute_mode: int | None = None) -> Any:
    """PyTorch changes to a matrix product above 25 rows, so a distance would depend on the others."""
    return _pytorch_cdist(a, b, p, compute_mode or _DIRECTLY)


def _pairs(a: Any, b: Any, p: float) -> tuple[Any, ...]:
    """Views of shape (.., rows of a, rows of b, width)."""
    if a.dtype is not b.dtype or a.dtype not in WORKING or a.shape[-1] != b.shape[-1] or not p >= 0:
        raise Unsupported("it takes rows of one width and one float dtype, and a p that is not negative")
    return tuple(torch.broadcast_tensors(a[..., :, None, :], b[..., None, :, :]))


@computed("_cdist_forward")
def distances(a: Any, b: Any, p: float, compute_mode: int | None = None) -> Any:
    a, b = _pairs(a, dense(b.mT).mT, p)  # so that vectors run along the rows of b
    out = empty(a.shape[:-1], a, WORKING[a.dtype])
    if p == 2:
        _core.sum(lend(a), -1, map=[("sub", lend(b)), "square"], out=lend(out))
        _core.sqrt(lend(out), out=lend(out))
    else:
        _core.vector_norm(lend(a), -1, ord=p, map=[("sub", lend(b))], out=lend(out))
    return cast(out, a.dtype)


@computed("_cdist_backward")
def distances_backward(g: Any, a: Any, b: Any, p: float, norms: Any) -> Any:
    a, b = _pairs(a, b, p)
    out = empty((*a.shape[:-2], a.shape[-1]), a)
    g, norms = (each.reshape(*a.shape[:-1], 1) for each in (g, norms))
    if p == 0:
        return out.zero_()
    if p == 1:
        first, steps = SLOPE_1.map(a, b, g)
    elif p == 2:
        first, steps = SLOPE_2.map(a, b, OVER_NORM.run(WORKING[g.dtype], g, norms))
    elif p == _INFINITY:
        first, steps = SLOPE_MAX.map(a, b, g, norms)
    else:
        first, steps = SLOPE.map(a, b, g, norms, p - 1.0)
    _core.sum(first, -2, map=steps, out=lend(out))
    return out


def _upper_half(x: Any) -> Any:
    if x.ndim != 2:
        raise Unsupported(f"it takes a matrix, not shape {list(x.shape)}")
    return torch.ones(len(x), len(x), dtype=torch.bool, device=x.device).triu_(1)


@computed("_pdist_forward")
def pdist(x: Any, p: float = 2.0) -> Any:
    return distances(x, x, p)[_upper_half(x)]


@computed("_pdist_backward")
def pdist_backward(g: Any, x: Any, p: float, norms: Any) -> Any:
    upper = _upper_half(x)
    halves = (x.new_zeros(upper.shape).masked_scatter_(upper, each) for each in (g, norms))
    g, norms = (half.where(upper, half.t()) for half in halves)
    return distances_backward(g, x, x, p, norms)


def _held_to(limit: float, x: Any, p: float, axes: list[int]) -> Any:
    norms = torch.linalg.vector_norm(x.to(WORKING.get(x.dtype, x.dtype)), p, axes, keepdim=True)
    return (x * torch.where(norms > limit, norms.new_full((), limit) / (norms + 1e-7), 1.0)).to(x.dtype)


@decomposed("renorm")
def renorm(x: Any, p: Any, dim: int, maxnorm: Any) -> Any:
    if x.ndim < 2 or not p > 0 or not maxnorm >= 0:
        raise Unsupported(f"it cannot hold the {p}-norms in shape {list(x.shape)} to {maxnorm}")
    return _held_to(maxnorm, x, p, sorted({*range(x.ndim)} - {*axes_of(x, dim)})).contiguous()


@decomposed("embedding_renorm")
def embedding_renorm(weight: Any, indices: Any, max_norm: float, p: float, *, out: Any = None) -> Any:
    if weight.ndim != 2 or indices.dtype not in (torch.int32, torch.int64):
        raise Unsupported("it takes a matrix, and indices of int32 or int64")
    indices = indices.unique()
    rows = _held_to(max_norm, weight[indices], p, [1])
    return (weight if out is weight else weight.clone()).index_put_((indices,), rows)
