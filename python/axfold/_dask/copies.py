"""Elementwise functions, views, and the functions that copy elements to new places."""

import operator
from typing import Any

import dask.array as da
import numpy as np

from .. import _core
from .blocks import Blocks, block_limit, broadcast_chunks, chunked, cut, each_block, without_empty_chunks
from .call import Call, Layout, spread, stand_in
from .graph import with_rereading
from .tasks import Kernel


def elementwise(call: Call) -> Any:
    dtype, call = call.probe(), with_rereading(call)
    rank = max(array.ndim for array in call.operands.values())
    blocks = Blocks(call.name, call.layout(rank))
    if call.has_position:  # the whole array is its group
        blocks.join(range(rank))
    return blocks.map(call.kernel(), range(rank), dtype)


def _repeated(array: Any, shape: tuple[int, ...]) -> Any:
    """`array` broadcast, with its new lengths cut so that a chunk is within the limit once it is written."""
    array = without_empty_chunks(array)[(None,) * (len(shape) - array.ndim)]
    chunks, room = list(array.chunks), block_limit() // max(1, array.itemsize * int(np.prod(array.chunksize)))
    for axis in reversed(range(len(shape))):
        if shape[axis] != array.shape[axis]:
            chunks[axis] = cut(shape[axis], max(1, room))
            room //= max(1, *chunks[axis])
    return broadcast_chunks(array, chunks)


def view(call: Call) -> Any:
    options: dict[str, Any] = call.options | ({"copy": None} if "copy" in call.options else {})
    shape = getattr(_core, call.name)(stand_in(call.x.shape, call.x.dtype), **options).shape
    x = without_empty_chunks(call.x).astype(call.x.dtype.newbyteorder("="))
    if 0 in shape:
        return da.empty(shape, dtype=x.dtype, chunks=-1)
    match call.name:
        case "reshape":
            try:
                return x.reshape(shape)
            except NotImplementedError:  # Dask only joins or splits axes
                return x.reshape(-1).reshape(shape)
        case "permute_dims":
            return x.transpose(tuple(options["axes"]))
        case "matrix_transpose":
            return x.swapaxes(-1, -2)
        case "flip":
            axes = call.axes(x.ndim)
            return x[tuple(slice(None, None, -1 if axis in axes else 1) for axis in range(x.ndim))]
        case "broadcast_to":
            return _repeated(x, shape)
    part = slice(options["start"], options["stop"], options["step"])
    return x[(slice(None),) * (options["axis"] % x.ndim) + (part,)]


def _broadcast_block(x: Any, axes: tuple[int, ...], **options: Any) -> Any:
    """`x` has the block's shape, and is the same all along the axes."""
    options |= {"shape": x.shape, "axis": axes, "keepdims": bool(axes)}
    if not x.size:
        return _core.broadcast(stand_in((), x.dtype), **options)
    return _core.broadcast(
        x[(*(slice(1 if axis in axes else None) for axis in range(x.ndim)), ...)], **options
    )


def broadcast(call: Call) -> Any:
    shape = tuple(map(operator.index, np.atleast_1d(np.asarray(call.options["shape"], object))))
    if min(shape, default=0) < 0:
        call.refuse()
    dtype, rank = call.probe(shape=shape), len(shape)
    axes = call.axes(rank, usual=())
    call = call.per_element(rank, axes)
    x = _repeated(da.asarray(spread(call.x, rank, axes)), shape)
    blocks = Blocks(call.name, call.layout(rank) | {"x": (x, range(rank))})
    if call.has_position:
        blocks.join(axes)
    return blocks.map(call.kernel(_broadcast_block, axes=axes), range(rank), dtype)


def _joined(arrays: list[Any], axis: int, name: str) -> Any:
    """Arrays of one dtype, end to end. Their other axes are cut alike."""
    layout: Layout = {
        str(place): (array, [f"own {place}" if each == axis else each for each in range(array.ndim)])
        for place, array in enumerate(arrays)
    }
    return without_empty_chunks(da.concatenate(Blocks(name, layout).arrays(), axis))


def _concat_one(x: Any, **options: Any) -> Any:
    return _core.concat([x], **options)


def join(call: Call) -> Any:
    dtype, arrays = call.probe(), list(call.operands.values())
    (axis,) = call.axes(arrays[0].ndim + (call.name == "stack"), usual=[0])
    if call.name == "stack":
        arrays = [array[(slice(None),) * axis + (None,)] for array in arrays]
    convert = Kernel(_concat_one, call.chosen("device") | {"dtype": dtype}, ("x",))
    # Converted in memory, a NumPy array takes its chunks from the others.
    parts = [
        each_block(convert, a, dtype, call.name) if isinstance(a, da.Array) else convert(a) for a in arrays
    ]
    return _joined(parts, axis, call.name)


def _border(value: Any, dtype: Any, **options: Any) -> Any:
    """`value` as pad converts it."""
    shape = np.shape(value) or (1,)
    border = _core.pad(
        np.empty((0,) * len(shape), dtype), [(0, length) for length in shape], value, **options
    )
    return border.reshape(np.shape(value))


def pad(call: Call) -> Any:
    x, widths = call.x, call.options["pad_width"]
    value: Any = call.operands.get("value", call.options.get("value"))
    is_nested = np.iterable(widths) and all(map(np.iterable, list(widths)[:1]))
    pairs = [np.resize(pair, 2).tolist() for pair in (widths if is_nested else [widths])]
    pairs *= x.ndim if len(pairs) == 1 else 1
    if len(pairs) != x.ndim or any(min(pair) < 0 for pair in pairs):
        call.refuse()
    shape = tuple(length + sum(pair) for length, pair in zip(x.shape, pairs, strict=True))
    value_shape = np.shape(value)
    if len(value_shape) > x.ndim or any(
        n not in (1, m) for n, m in zip(value_shape[::-1], shape[::-1], strict=False)
    ):
        call.refuse()
    small = {key: stand_in((), array.dtype) for key, array in call.operands.items()} | {"x": x}
    dtype = Call(call.name, call.options, small).probe(pad_width=0)

    device = call.chosen("device")
    if isinstance(value, da.Array):
        border = each_block(Kernel(_border, device | {"dtype": dtype}, ("value",)), value, dtype, "pad")
    else:
        border = da.from_array(_border(value, dtype, **device))
    padded = each_block(Kernel(_core.copy, device, ("x",)), x, dtype, "pad")
    border = border[(None,) * (x.ndim - border.ndim)]
    region = [slice(before, before + length) for (before, _), length in zip(pairs, x.shape, strict=True)]
    for axis, inside in enumerate(list(region)):
        parts = [padded]
        for place, side in enumerate([slice(0, inside.start), slice(inside.stop, shape[axis])]):
            region[axis] = side
            chunks = list(padded.chunks)
            thickness = (
                block_limit() * max(1, padded.chunksize[axis]) // max(1, padded.blocks[(0,) * x.ndim].nbytes)
            )
            chunks[axis] = cut(side.stop - side.start, max(1, thickness, padded.chunksize[axis]))
            repeats = [length == 1 for length in border.shape]
            part = border[
                tuple(slice(None) if one else own for one, own in zip(repeats, region, strict=True))
            ]
            part = chunked(part, [(1,) if one else own for one, own in zip(repeats, chunks, strict=True)])
            if side.stop > side.start:
                parts.insert(place * len(parts), broadcast_chunks(part, chunks))
        region[axis] = slice(0, shape[axis])
        padded = _joined(parts, axis, "pad")
    return padded
