"""matmul."""

from typing import Any

import numpy as np

from .. import _core
from .blocks import Blocks, block_limit, broadcast_chunks
from .call import Call

# About the most states that a partial has for each result, in the working type of its sum.
_STATES_OF_A_RESULT = 64


def matmul(call: Call) -> Any:
    """Small results sum their products chunk by chunk. Large ones take whole rows and columns."""
    dtype, left, right = call.probe(), call.operands["x1"], call.operands["x2"]
    batch = max(left.ndim, right.ndim, 2) - 2
    rows, columns = ["row"] * (left.ndim > 1), ["column"] * (right.ndim > 1)
    layout: dict[str, Any] = {
        "x1": (left, [*range(batch)[batch - max(0, left.ndim - 2) :], *rows, "inner"]),
        "x2": (right, [*range(batch)[batch - max(0, right.ndim - 2) :], "inner", *columns]),
    }
    labels: list[int | str] = [*range(batch), *rows, *columns]
    blocks = Blocks(call.name, layout)
    results = int(np.prod([max(chunks) for chunks in blocks.of(labels)]))
    is_small = 0 < results * _STATES_OF_A_RESULT * 8 <= block_limit()
    order = call.options.get("order", "tree")
    if not (blocks.are_cut(["inner"]) and is_small and order in ("tree", "exact") and dtype.kind not in "bc"):
        blocks.join(["inner"])
        return blocks.map(call.kernel(), labels, dtype)

    frame = [*range(batch), *rows, "inner", *columns]
    left, right = (
        array[tuple(slice(None) if label in own else None for label in frame)]
        for array, (_, own) in zip(blocks.arrays(), layout.values(), strict=True)
    )
    products = broadcast_chunks(left, blocks.of(frame))
    axis = frame.index("inner")
    return _core.sum(products, axis, dtype=dtype, order=order, map=[("mul", right)], **call.chosen("device"))
