"""Manipulation functions."""

from collections.abc import Sequence

import axfold as af

from .._tensor import Tensor
from ._arguments import Axes, along, array


def broadcast_arrays(*arrays: Tensor) -> tuple[Tensor, ...]:
    """Views of the arrays with one shape."""
    return af.broadcast_arrays(*map(array, arrays))


def broadcast_shapes(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    """The shape that these broadcast to."""
    return af.broadcast_shapes(*shapes)


def broadcast_to(x: Tensor, /, shape: tuple[int, ...]) -> Tensor:
    """A view that repeats x."""
    return af.broadcast_to(array(x), shape)


def concat(arrays: Sequence[Tensor], /, *, axis: int | None = 0) -> Tensor:
    """The arrays joined along an axis. With None they are flattened first."""
    if axis is None:
        return af.concat([array(x).reshape(-1) for x in arrays])
    return af.concat([array(x) for x in arrays], axis)


def expand_dims(x: Tensor, /, axis: int | tuple[int, ...] = 0) -> Tensor:
    """A view with new axes of length 1."""
    return af.expand_dims(array(x), axis)


def flip(x: Tensor, /, *, axis: Axes = None) -> Tensor:
    """A view with the elements in reverse order."""
    return af.flip(along(x, axis), axis)


def moveaxis(x: Tensor, source: int | tuple[int, ...], destination: int | tuple[int, ...], /) -> Tensor:
    """A view with some axes in new places, and the others in their order."""
    return af.moveaxis(array(x), source, destination)


def permute_dims(x: Tensor, /, axes: tuple[int, ...]) -> Tensor:
    """A view with the axes in this order."""
    return af.permute_dims(array(x), axes)


def repeat(x: Tensor, repeats: int | Tensor, /, *, axis: int | None = None) -> Tensor:
    """Each element several times in a row. With no axis, x is flattened first."""
    return af.repeat(along(x, axis), repeats, axis=axis)


def reshape(x: Tensor, /, shape: tuple[int, ...], *, copy: bool | None = None) -> Tensor:
    """The elements, row-major, in another shape. `copy` forbids or forces a copy."""
    return af.reshape(array(x), shape, copy=copy)


def roll(x: Tensor, /, shift: int | tuple[int, ...], *, axis: Axes = None) -> Tensor:
    """The elements moved along, with those that pass the end at the start."""
    return af.roll(along(x, axis), shift, axis=axis)


def squeeze(x: Tensor, /, axis: int | tuple[int, ...]) -> Tensor:
    """A view without these axes, which must have length 1."""
    return af.squeeze(array(x), axis)


def stack(arrays: Sequence[Tensor], /, *, axis: int = 0) -> Tensor:
    """The arrays joined along a new axis."""
    return af.stack([array(x) for x in arrays], axis)


def tile(x: Tensor, repetitions: tuple[int, ...], /) -> Tensor:
    """The whole of x several times along each axis."""
    return af.tile(array(x), repetitions)


def unstack(x: Tensor, /, *, axis: int = 0) -> tuple[Tensor, ...]:
    """A view for each index along the axis."""
    return af.unstack(array(x), axis=axis)
