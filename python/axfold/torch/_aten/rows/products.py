"""Matrix products, in fused order."""

from typing import Any

import torch

from .... import _core
from ..arrays import lend, result
from ..formula import is_inexact
from ..table import EXACT, Unsupported, composite, computed


@computed("mm")
def mm(a: Any, b: Any, *, out: Any = None) -> Any:
    if a.dtype is not b.dtype or a.ndim != 2 or b.ndim != 2:
        raise Unsupported("it needs two matrices of one dtype")
    if not is_inexact(a.dtype):
        return EXACT
    out = result((a.shape[0], b.shape[1]), a, out=out)
    _core.matmul(lend(a), lend(b), order="fused", out=lend(out))
    return out


@computed("linear")
def linear(x: Any, weight: Any, bias: Any = None) -> Any:
    out = result((*x.shape[:-1], weight.shape[0]), x)
    _core.linear(lend(x), lend(weight), lend(bias), out=lend(out))
    return out


@composite("linear")
def linear_for_autograd(x: Any, weight: Any, bias: Any = None) -> Any:
    rows = x.reshape(-1, x.shape[-1])
    product = rows.mm(weight.t()) if bias is None else torch.addmm(bias, rows, weight.t())
    return product.view(*x.shape[:-1], -1)
