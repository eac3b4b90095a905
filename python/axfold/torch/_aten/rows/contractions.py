"""What PyTorch builds from matrix products, mended where its choice would depend on a length or a stride."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from string import ascii_letters
from typing import Any

import torch

from ..arrays import WORKING
from ..composing import pytorch_own
from ..promotion import is_inexact
from ..table import EXACT, Unsupported, composite, decomposed

# Whichever products it picks have the same bits. Where no gradient is wanted, its own row saves the copies.
composite("matmul")(pytorch_own("matmul"))
composite("matmul.out")(pytorch_own("matmul", "out"))

_einsum = pytorch_own("einsum")
_vecdot, _vecdot_out = pytorch_own("linalg_vecdot"), pytorch_own("linalg_vecdot", "out")
_tensordot, _tensordot_out = pytorch_own("tensordot"), pytorch_own("tensordot", "out")


@lru_cache(maxsize=1024)
def _contracted_axes(equation: str) -> list[tuple[int, int]]:
    """The operand and the axis of each label that two operands share, and the result lacks."""
    inputs, _, output = equation.replace(" ", "").partition("->")
    terms = inputs.split(",")
    return [
        (operand, place - len(term) if "." in term[:place] else place)
        for operand, term in enumerate(terms)
        for place, label in enumerate(term)
        if label != "." and label not in output and sum(label in each for each in terms) > 1
    ]


@composite("einsum")
def einsum(equation: str, tensors: Sequence[Any], *, path: Any = None) -> Any:
    """From left to right, as the `path` depends on the batch size, and on whether opt_einsum is installed."""
    found = _einsum(equation, tensors)
    axes = _contracted_axes(equation)
    # For sums of one product PyTorch only multiplies, which may give -0 where a padded sum gives +0.
    if axes and is_inexact(found.dtype) and all(tensors[operand].shape[axis] == 1 for operand, axis in axes):
        return found + 0.0
    return found


@composite("tensordot")
def tensordot(a: Any, b: Any, a_axes: Sequence[int], b_axes: Sequence[int]) -> Any:
    """For a result of one element PyTorch may multiply and then sum, in tree order."""
    found = _tensordot(a, b, a_axes, b_axes)
    if found.numel() != 1 or not a_axes or not a.ndim or not b.ndim:
        return found
    front = tuple(range(len(a_axes)))
    a, b = a.movedim(tuple(a_axes), front), b.movedim(tuple(b_axes), front)
    a, b = torch.broadcast_tensors(a.reshape(a.shape[: len(front)]), b.reshape(b.shape[: len(front)]))
    return a.reshape(1, prod(a.shape)).mm(b.reshape(prod(b.shape), 1)).view(found.shape)


@composite("tensordot.out")
def tensordot_out(a: Any, b: Any, a_axes: Sequence[int], b_axes: Sequence[int], *, out: Any) -> Any:
    """PyTorch's own checks and resizes `out`."""
    _tensordot_out(a, b, a_axes, b_axes, out=out)
    return out.copy_(tensordot(a, b, a_axes, b_axes)) if out.numel() == 1 else out


@composite("linalg_vecdot")
def vecdot(a: Any, b: Any, *, dim: int = -1) -> Any:
    """PyTorch sums a batch of products by the tree, and would give a lone pair of vectors to `vdot`."""
    if a.ndim == 1 and a.shape == b.shape and dim in (0, -1):
        return _vecdot(a[None], b[None])[0]
    return _vecdot(a, b, dim=dim)


@composite("linalg_vecdot.out")
def vecdot_out(a: Any, b: Any, *, dim: int = -1, out: Any) -> Any:
    _vecdot_out(a, b, dim=dim, out=out)
    return out.copy_(vecdot(a, b, dim=dim)) if a.ndim == b.ndim == 1 else out


def _widened(tensor: Any) -> Any:
    return tensor.to(WORKING.get(tensor.dtype, tensor.dtype))


@decomposed("_trilinear")
def trilinear(
    a: Any,
    b: Any,
    c: Any,
    a_lacks: Sequence[int],
    b_lacks: Sequence[int],
    c_lacks: Sequence[int],
    summed: Sequence[int],
    unroll_dim: int = 1,
) -> Any:
    """a with b, and then with c."""
    if not a.dtype is b.dtype is c.dtype:
        raise Unsupported("it needs one dtype for all")
    rank = a.ndim + len(a_lacks)
    *inputs, output = (
        "".join(ascii_letters[axis] for axis in range(rank) if axis not in lacks and axis - rank not in lacks)
        for lacks in (a_lacks, b_lacks, c_lacks, summed)
    )
    found = einsum(f"{','.join(inputs)}->{output}", [_widened(each) for each in (a, b, c)])
    return found.to(a.dtype).contiguous()


@decomposed("linalg_cross")
def cross(a: Any, b: Any, *, dim: int = -1) -> Any:
    if a.dtype is not b.dtype or a.ndim != b.ndim or a.shape[dim] != 3 or b.shape[dim] != 3:
        raise Unsupported("it needs vectors of three elements, in tensors of one rank and dtype")
    if not is_inexact(a.dtype):
        return EXACT
    (x, y, z), (u, v, w) = _widened(a).unbind(dim), _widened(b).unbind(dim)
    return torch.stack([y * w - z * v, z * u - x * w, x * v - y * u], dim).to(a.dtype).contiguous()
