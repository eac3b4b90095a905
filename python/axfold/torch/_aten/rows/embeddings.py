"""Embeddings' gradients, their renormalisation, and bags of them."""

from typing import Any

from .... import _core
from ..arrays import NAMES, WORKING, empty, lend
from ..table import computed


@computed("embedding_dense_backward")
def embedding_backward(g: Any, indices: Any, count: int, padding_idx: int, scale_grad_by_freq: bool) -> Any:
    indices = indices.reshape(-1)
    rows, out = g.reshape(len(indices), g.shape[-1]), empty((count, g.shape[-1]), g)
    steps, working = None, NAMES[WORKING[g.dtype]]
    if scale_grad_by_freq:
        steps = [("div", lend(indices.bincount()[indices, None].to(WORKING[g.dtype])))]
    _core.scatter(lend(rows), lend(indices), count, map=steps, dtype=working, out=lend(out))
    if 0 <= padding_idx < count:
        out[padding_idx].zero_()
    return out
