"""What the rows of pooling share. A signal reaches them as an image of height 1."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch

from ..arrays import lend
from ..table import Unsupported, computed
from .images import Layer, each_axis, format_of, new_image


class Window(NamedTuple):
    kernel_size: list[int]
    stride: list[int]
    padding: list[int]
    dilation: list[int]
    ceil_mode: bool

    def on_planes(self) -> "Window":
        taps, stride, padding, dilation = (each[1:] for each in self[:4])
        return Window(taps, stride, padding, dilation, self.ceil_mode)

    def along_depth(self) -> "Window":
        taps, step, pad, gap = (each[0] for each in self[:4])
        return Window([taps, 1], [step, 1], [pad, 0], [gap, 1], self.ceil_mode)


def place(
    rank: int,
    x: Any,
    kernel: Any,
    stride: Any = (),
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
) -> tuple[Window, list[int]]:
    """The window, and the shape of the result."""
    if x.ndim not in (rank + 1, rank + 2) or 0 in x.shape[-rank - 1 :]:
        raise Unsupported(f"x has shape {list(x.shape)}, and needs channels and {rank} spatial axes")
    lists = [each_axis(each, rank) for each in (kernel, stride or kernel, padding, dilation)]
    shape = list(x.shape[:-rank])
    for length, taps, step, pad, gap in zip(x.shape[-rank:], *lists, strict=True):
        last = (length + 2 * pad - (taps - 1) * gap - 1 + (step - 1) * ceil_mode) // max(step, 1)
        if min(taps, step, gap) < 1 or not 0 <= pad <= taps // 2 or last < 0:
            raise Unsupported(
                f"a window of {taps} with stride {step} and padding {pad} does not fit {length}"
            )
        shape.append(last + (not ceil_mode or last * step < length + pad))
    return Window(lists[0], lists[1], lists[2], lists[3], ceil_mode), shape


def batched(rank: int, x: Any) -> Any:
    return x if x.ndim == rank + 2 else x[None]


def format_in(rank: int, x: Any) -> Any:
    return format_of(x) if x.ndim == rank + 2 else torch.contiguous_format


def run(rank: int, layer: Layer, x: Any, shape: Any, dtype: Any = None, **options: Any) -> Any:
    out = new_image(shape, x, format_in(rank, x), dtype)
    layer(lend(batched(rank, x)), **options, out=lend(batched(rank, out)))
    return out


def in_both_ranks(names: str) -> Callable[[Layer], Layer]:
    """Adds rows for 2 and for 3 in place of {}, and gives the kernel that number first."""

    def add(kernel: Layer) -> Layer:
        for rank in (2, 3):
            computed(names.replace("{}", str(rank)))(partial(kernel, rank))
        return kernel

    return add
