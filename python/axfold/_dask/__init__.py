"""Lazy results for Dask arrays, with the bits of the call in memory.

A rule for each family of the table of operations turns a Call into a graph. Blocks that hold whole groups go
to the plain function (`blocks`), and groups that are cut go through partials (`graph`).
"""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .. import _core, _lazy
from .._operations import OPERATIONS
from . import copies, indexing, order, products, reductions, windows
from .call import Call, MustLoad

_BY_FAMILY: dict[str, Callable[[Call], Any]] = {
    "reduction": reductions.reduce,
    "normalization": reductions.normalize,
    "scan": reductions.scan,
    "indexing": indexing.segments,
    "product": products.matmul,
    "elementwise": copies.elementwise,
    "copy": copies.elementwise,
    "view": copies.view,
    "order": order.sort,
    "window": windows.rolling,
}
_BY_NAME: dict[str, Callable[[Call], Any]] = {
    "_slice": copies.view,
    "real": copies.elementwise,
    "imag": copies.elementwise,
    "broadcast": copies.broadcast,
    "concat": copies.join,
    "stack": copies.join,
    "pad": copies.pad,
    "gather": indexing.gather,
    "top_k_values": order.top_k,
    "top_k_indices": order.top_k,
    "quantile": order.quantile,
    "median": order.quantile,
}


@cache
def _signature_of(name: str) -> inspect.Signature:
    return inspect.signature(getattr(_core, name))


def run(name: str, values: list[Any], keywords: tuple[str, ...] | None) -> Any:
    """Takes over a call whose arguments the extension has checked. `keywords` names the last values."""
    count = len(values) - len(keywords or ())
    bound = _signature_of(name).bind(
        *values[:count], **dict(zip(keywords or (), values[count:], strict=True))
    )
    bound.apply_defaults()
    out = bound.arguments.pop("out", None)
    rule = _BY_NAME.get(name) or _BY_FAMILY.get(OPERATIONS[name].family)
    if rule is None:
        raise _lazy.refusal(name)
    if _lazy.dask_array_of(out) is not None:
        raise TypeError(f"axfold.{name}: a Dask array cannot be written to: use the result in place of out")
    given = Call.of(name, bound.arguments)
    try:
        if name == "accumulate" or given.options.get("accumulate"):
            if out is None:
                given.admitted().probe()
            raise MustLoad("it accumulates into out")
        result = rule(given.admitted())
        if out is None:
            return result
        if not isinstance(out, np.ndarray) or (out.shape, out.dtype) != (result.shape, result.dtype):
            raise MustLoad("out is not a NumPy array of the result's shape and dtype")
        return _core.copy(result.compute(), out=out)
    except MustLoad as obstacle:
        _lazy.warn_of_loading(name, str(obstacle))
    return given.run_in_memory(out)
