"""Interpolation and adaptive average pooling, an axis at a time."""

from functools import partial
from typing import Any

import torch

from .... import _core
from ..arrays import WORKING, lend
from ..casting import cast_into
from ..kernels import filters
from ..kernels.gradients import gradients, outline
from ..kernels.images import Layer, format_of, in_format, in_steps, new_image, on_volume
from ..kernels.windows import batched, format_in, in_both_ranks, place, run
from ..table import EXACT, Unsupported, computed, refused


def _on_image(x: Any, size: Any, scales: Any, out: Any, **options: Any) -> Any:
    lengths = zip(scales, size, x.shape[2:], strict=True)
    factors = [scale or new / old for scale, new, old in lengths] if any(scales) else None
    return _core.resample(x, size, scale_factor=factors, out=out, **options)


@in_steps
def _on_volume(x: Any, size: Any, scales: Any, **options: Any) -> Any:
    on_planes = partial(_on_image, size=size[1:], scales=scales[1:], **options)
    along_depth = partial(_on_image, size=(size[0], size[1] * size[2]), scales=(scales[0], None), **options)
    return on_volume(x, on_planes, along_depth)


def _by_filters(along: Layer, x: Any, size: Any, scales: Any, out: Any = None, **options: Any) -> Any:
    """The width first. An axis whose length stays is left alone, but for plain cubic floats with a scale."""
    moves_always = along is filters.on_floats and options["method"] == "cubic" and not options["antialias"]
    for axis, new_length, scale in ((3, size[1], scales[1]), (2, size[0], scales[0])):
        if new_length != x.shape[axis] or moves_always:
            x = along(
                x, axis, filters.Filter(length=x.shape[axis], new_length=new_length, scale=scale, **options)
            )
    return x


_by_float_filters = in_steps(partial(_by_filters, filters.on_floats))


def _resampling(
    method: str, antialias: bool, rank: int, shape: Any, size: Any, *rest: Any
) -> tuple[Layer, Any]:
    """The layer and its options, from the arguments that follow the size."""
    if len(shape) != rank + 2 or len(size) != rank or min(*shape[1:], *size) < 1:
        raise Unsupported(f"it cannot take shape {list(shape)} to the lengths {size}")
    align_corners, given = (False, rest) if method.startswith("nearest") else (rest[0], rest[1:])
    scales = [each if each and each > 0 and not align_corners else None for each in given]
    scales += [None] * (rank - len(scales))
    options = {"size": size, "scales": scales, "method": method, "antialias": antialias}
    options["align_corners"] = align_corners
    scaled = [each for each in zip(shape[2:], size, scales, strict=True) if each[2] not in (None, 1)]
    # axfold's own takes no scale that is far from the lengths, and leaves alone an axis whose length stays.
    is_far = rank == 2 and any(abs(new - old * scale) >= 1 for old, new, scale in scaled)
    moves_in_place = method == "cubic" and not antialias and any(old == new for old, new, _ in scaled)
    if method == "lanczos" or moves_in_place or (is_far and not method.startswith("nearest")):
        return _by_float_filters, options
    return _on_volume if rank == 3 else _on_image, options


def upsample(method: str, antialias: bool, rank: int, x: Any, size: Any, *rest: Any) -> Any:
    layer, options = _resampling(method, antialias, rank, x.shape, size, *rest)
    out = new_image((*x.shape[:2], *size), x)
    if x.dtype in WORKING:
        layer(lend(x), **options, out=lend(out))
    elif x.dtype is torch.uint8 and method.startswith("nearest"):
        cast_into(out, upsample(method, antialias, rank, x.half(), size, *rest))
    elif x.dtype is torch.uint8 and rank == 2:
        if len(x) == 1 and x.is_contiguous(memory_format=torch.channels_last):
            out = new_image(out.shape, x, torch.channels_last)
        _core.copy(_by_filters(filters.on_bytes, lend(x), **options), out=lend(out))
    else:
        raise Unsupported(f"it does not take {x.dtype}. Use a real float of 16 bits or more")
    return out


def upsample_backward(
    method: str, antialias: bool, rank: int, g: Any, size: Any, shape: Any, *rest: Any
) -> Any:
    layer, options = _resampling(method, antialias, rank, shape, size, *rest)
    (found,) = gradients(layer, g, [outline(shape, g)], [True], **options)
    return in_format(found, format_of(g))


for _name, _how in {
    **{f"upsample_nearest{rank}d": ("nearest", False, rank) for rank in (1, 2, 3)},
    **{f"_upsample_nearest_exact{rank}d": ("nearest_exact", False, rank) for rank in (1, 2, 3)},
    "upsample_linear1d": ("linear", False, 1),
    "upsample_bilinear2d": ("linear", False, 2),
    "upsample_trilinear3d": ("linear", False, 3),
    "upsample_bicubic2d": ("cubic", False, 2),
    "_upsample_bilinear2d_aa": ("linear", True, 2),
    "_upsample_bicubic2d_aa": ("cubic", True, 2),
    "_upsample_lanczos2d_aa": ("lanczos", True, 2),
}.items():
    computed(_name)(partial(upsample, *_how))
    computed(f"{_name}_backward")(partial(upsample_backward, *_how))

refused("axfold lacks OpenCV's filter. Use mode='area', or antialias=True", "_upsample_inter_area2d")


def _averaging(rank: int, x: Any, size: Any) -> Layer:
    place(rank, x, 1)
    if len(size) != rank:
        raise Unsupported(f"{size} does not fit {rank} spatial axes")
    return partial(_on_volume if rank == 3 else _on_image, size=size, scales=(None,) * rank, method="area")


@in_both_ranks("_adaptive_avg_pool{}d")
def adaptive_avg_pool(rank: int, x: Any, size: Any) -> Any:
    if not x.numel() or 0 in size:
        return EXACT
    found = run(rank, _averaging(rank, x, size), x, (*x.shape[:-rank], *size))
    return found if rank == 2 else found.contiguous()


@in_both_ranks("_adaptive_avg_pool{}d_backward")
def adaptive_avg_pool_backward(rank: int, g: Any, x: Any) -> Any:
    if not g.numel():
        return EXACT
    (found,) = gradients(_averaging(rank, x, g.shape[-rank:]), batched(rank, g), [batched(rank, x)], [True])
    return found.view(x.shape).contiguous(
        memory_format=format_in(2, x) if rank == 2 else torch.contiguous_format
    )
