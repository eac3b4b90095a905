"""ATen's backward operations, from the gradient rules of axfold's layers."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .... import _core, _pytorch
from ..arrays import lend


def gradients(
    layer: Callable[..., Any], gradient: Any, inputs: Sequence[Any], wanted: Sequence[bool], **options: Any
) -> list[Any]:
    """Those of `layer(*inputs, **options)`, which is not computed: row-major, or None if not wanted."""
    leaves = [lend(each)._trace() if flag else lend(each) for each, flag in zip(inputs, wanted, strict=True)]
    if any(wanted):
        layer(*leaves, **options, out=_core._no_result)._backward(lend(gradient))
    return [
        _pytorch.to_torch(leaf._gradient()) if flag else None
        for leaf, flag in zip(leaves, wanted, strict=True)
    ]


def outline(shape: Sequence[int], like: Any) -> Any:
    """In place of an input whose values no gradient reads. It takes no memory."""
    return torch.empty_strided(shape, (0,) * len(shape), dtype=like.dtype, device=like.device)
