"""The norms a pass at a time, as ATen wants each group's statistics and hands them to the backward operation.

A result has the bits of axfold's own norms. The passes take axfold's Tensors, which cost less to make than
PyTorch's. Statistics keep their reduced axes, and are in the working type.
"""

from math import prod
from typing import Any

import torch

from .... import _core
from ..arrays import WORKING, empty, lend
from ..table import Unsupported

Axes = tuple[int, ...]


def _steps(**operands: Any) -> list[tuple[str, Any]]:
    """In order, and without those whose operand is None. A digit tells apart two steps of one name."""
    return [(name.rstrip("2"), each) for name, each in operands.items() if each is not None]


class Passes:
    """Over the groups that `axes` make of x."""

    def __init__(self, x: Any, axes: Axes) -> None:
        self.x, self.axes, self.count = x, axes, prod(x.shape[axis] for axis in axes)
        self.dtype = "float64" if x._dtype_name == "float64" else "float32"

    def apply(self, x: Any, out: Any = None, **steps: Any) -> Any:
        return _core.apply(x, _steps(**steps), dtype=self.dtype, out=out)

    def sum(self, x: Any, axes: Axes, **steps: Any) -> Any:
        return _core.sum(x, axes, True, map=_steps(**steps), dtype=self.dtype)

    def mean(self, steps: list[Any]) -> Any:
        return _core.mean(self.x, self.axes, True, map=steps, dtype=self.dtype)

    def rstd(self, var: Any, eps: float) -> Any:
        return _core.apply(var, [("add", eps), "sqrt", ("rdiv", 1)], dtype=self.dtype)

    def moments(self) -> tuple[Any, Any, Any]:
        """Each group's first element, its mean less that, and its variance."""
        pivot = self.x if self.count else self.sum(self.x, self.axes)
        for axis in self.axes:
            pivot = _core._slice(pivot, axis, 0, 1)
        centre = self.mean([("sub", pivot)])
        return pivot, centre, self.mean([("sub", pivot), ("sub", centre), "square"])

    def normalize(self, out: Any, weight: Any, bias: Any, eps: float, joins_weight: bool = False) -> Any:
        """Writes `out`, and gives the mean, the variance and 1 / √(variance + eps).

        With `joins_weight` the last is multiplied by the weight before it meets x, as in batch_norm.
        """
        pivot, centre, var = self.moments()
        factor = rstd = self.rstd(var, eps)
        if joins_weight and weight is not None:
            factor, weight = self.apply(rstd, mul=weight), None
        self.apply(self.x, out, sub=pivot, sub2=centre, mul=factor, mul2=weight, add=bias)
        return self.apply(centre, add=pivot), var, rstd

    def scale(self, out: Any, weight: Any, eps: float) -> None:
        """rms_norm, for any eps."""
        self.apply(self.x, out, mul=self.rstd(self.mean(["square"]), eps), mul2=weight)

    # Each of the three that follow writes `of_x` unless that is None, and gives the weight's and the bias's.

    def gradients_of_layer(self, of_x: Any, g: Any, mean: Any, rstd: Any, weight: Any, wanted: Any) -> Any:
        """The weight has an element for each of a group's. With no mean it is rms_norm."""
        if of_x is not None:
            h = self._weighted(g, weight, of_x)
            total = None if mean is None else self.sum(h, self.axes)
            self._write(of_x, h, mean, rstd, total, self.sum(self.x, self.axes, sub=mean, mul=h), rstd)
        rows = tuple(range(self.axes[0]))
        of_weight = self.sum(self.x, rows, sub=mean, mul=g, mul2=rstd) if wanted[1] else None
        return of_weight, self.sum(g, rows) if wanted[2] else None

    def gradients_of_groups(self, of_x: Any, g: Any, mean: Any, rstd: Any, weight: Any) -> Any:
        """x is (batch, groups, channels of a group, places)."""
        totals, products = self._sums_over_places(g, mean)
        if of_x is not None:
            total, product = self.sum(totals, (2,), mul=weight), self.sum(products, (2,), mul=weight)
            self._write(of_x, self._weighted(g, weight, of_x), mean, rstd, total, product, rstd)
        return self.sum(products, (0,), mul=rstd), self.sum(totals, (0,))

    def gradients_of_batch(self, of_x: Any, g: Any, mean: Any, rstd: Any, weight: Any, training: bool) -> Any:
        """x is (batch, channels, 1, places). Outside training the statistics are constants."""
        total, product = (self.sum(each, (0,)) for each in self._sums_over_places(g, mean))
        if of_x is not None:
            factor = self.apply(rstd, mul=weight)
            if training:
                self._write(of_x, g, mean, rstd, total, product, factor)
            else:
                self.apply(g, of_x, mul=factor)
        return self.apply(product, mul=rstd), total

    def _weighted(self, g: Any, weight: Any, of_x: Any) -> Any:
        """In the working type, and in x's gradient if that has it."""
        if weight is None:
            return g
        return self.apply(g, of_x if of_x._dtype_name == self.dtype else None, mul=weight)

    def _sums_over_places(self, g: Any, mean: Any) -> tuple[Any, Any]:
        if self.x.shape[3] == 1:
            return g, self.apply(self.x, sub=mean, mul=g)
        # With a mean for each row, the rows are one run.
        means = _core.copy(_core.broadcast_to(mean, (*self.x.shape[:3], 1)))
        return self.sum(g, (3,)), self.sum(self.x, (3,), sub=means, mul=g)

    def _write(self, of_x: Any, h: Any, mean: Any, rstd: Any, total: Any, product: Any, factor: Any) -> None:
        """(h − ((x − mean) · slope + offset)) · factor, from each group's Σh and Σ(x − mean) · h."""
        slope = self.apply(product, div=float(self.count), mul=rstd, mul2=rstd)
        offset = None if total is None else self.apply(total, div=float(self.count))
        self.apply(self.x, of_x, sub=mean, mul=slope, add=offset, rsub=h, mul2=factor)


# ---- From PyTorch's tensors, and back ---------------------------------------------------------------------


def lend_as(shape: Any, tensor: Any) -> Any:
    """A view where the strides allow, and else a copy. None stays."""
    return None if tensor is None else _core.reshape(lend(tensor), shape)


def dtype_of_parameters(x: Any, shape: Any, *parameters: Any) -> Any:
    """It is x's, or float32 beside 16 bits. This checks their shapes too."""
    dtypes = {each.dtype for each in parameters if each is not None} or {x.dtype}
    if x.dtype not in WORKING or dtypes not in ({x.dtype}, {WORKING[x.dtype]}):
        raise Unsupported(f"it does not take x of {x.dtype} with parameters of {dtypes}. Cast them")
    for each in parameters:
        if each is not None and each.shape != shape:
            raise Unsupported(f"a parameter has shape {list(each.shape)}, and must have {list(shape)}")
    return dtypes.pop()


def returned(found: Any, shape: Any, x: Any, dtype: Any) -> Any:
    out = empty(shape, x, dtype)
    _core.copy(_core.reshape(found, shape), out=lend(out))
    return out


def statistics(x: Any, dtype: Any, shape: Any, *found: Any) -> list[Any]:
    """As PyTorch returns them: on a CPU in the parameters' dtype, and on a GPU in the working type."""
    return [returned(each, shape, x, dtype if x.is_cpu else WORKING[dtype]) for each in found]


def of_parameters(x: Any, dtype: Any, shape: Any, found: Any, wanted: Any) -> list[Any]:
    pairs = zip(found, wanted[1:], strict=True)
    return [returned(each, shape, x, dtype) if flag else None for each, flag in pairs]


def widened(x: Any, *parameters: Any) -> list[Any]:
    """Arguments with which the statistics stay in float32 on a CPU too, for the backward pass."""
    dtypes = {each.dtype for each in parameters if each is not None}
    if x.dtype not in (torch.float16, torch.bfloat16) or dtypes - {x.dtype}:
        return [x, *parameters]
    return [x if dtypes else x.float(), *(each if each is None else each.float() for each in parameters)]
