"""The Array API's protocol around DLPack capsules: versions, devices, streams and copies."""

from collections.abc import Callable
from enum import Enum
from functools import cache
from typing import Any, NamedTuple

from . import _core
from ._gate import Reading

VERSION = (1, 0)
HOST = (1, 0)
CUDA = 2
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_HOST_TYPES = (1, 3)  # ordinary and pinned memory
_READ_ONLY = 1
_COPIED = 2
_DO_NOT_WAIT = -1


def is_on_host(tensor: Any) -> bool:
    return _core.is_host(tensor.device)


def _numbered(place: tuple[Any, int]) -> tuple[int, int]:
    """The standard gives a kind of device as an Enum, which need not be an int."""
    kind, number = place
    return kind.value if isinstance(kind, Enum) else kind, number


@cache
def gpu_at(number: int) -> str:
    """Finding a device asks every plugin, which takes far longer than a kernel's launch."""
    return _core.device_at(CUDA, number)


class CopyForbiddenError(BufferError):
    """The memory can be had only as a copy, and the caller has forbidden that."""


class HostCapsule(NamedTuple):
    """In place of a producer, what one has exported."""

    capsule: Any


def take(
    value: Any, may_copy: bool = True, may_move: bool = False, on_write: Callable[[], None] | None = None
) -> Any:
    """A Tensor on the memory of an object that has `__dlpack__`, or on a copy if that is misaligned.

    With `may_move`, the producer copies memory that none of our devices can use to the host. `on_write` is
    called after each write that axfold makes to the producer's memory.
    """
    capsule, device = _exported(value, may_move, may_copy)
    dtype = _core.misaligned_dtype(capsule)
    if dtype is None:
        return _core.from_capsule(capsule, device, on_write)
    if not may_copy:
        raise CopyForbiddenError("misaligned elements cannot be used with no copy")
    return _aligned(_core.bytes_from_capsule(capsule, device), *dtype)


def take_for_writing(value: Any) -> Reading:
    capsule, device = _exported(value)
    dtype = _core.misaligned_dtype(capsule)
    if dtype is None:
        return _core.from_capsule(capsule, device), None
    original = _core.bytes_from_capsule(capsule, device)
    _core.copy(original, out=original)  # refuses now what could not be written back
    return _aligned(original, *dtype), lambda written: _core.copy(_bytes_of(written), out=original)


def _exported(value: Any, may_move: bool = False, may_copy: bool = True) -> tuple[Any, str]:
    if isinstance(value, HostCapsule):
        return value.capsule, "cpu"
    kind, number = _numbered(value.__dlpack_device__())
    try:
        device = gpu_at(number or 0) if kind == CUDA else _core.device_at(kind, number or 0)
    except RuntimeError as error:
        if not may_copy:
            raise CopyForbiddenError(f"{error} with no copy") from None
        if not may_move:
            raise RuntimeError(f"{error}: axfold.from_dlpack(x, device='cpu') asks for a copy") from None
        try:
            return value.__dlpack__(max_version=VERSION, dl_device=HOST, copy=True), "cpu"
        except TypeError:
            raise BufferError(
                f"{error}, and {type(value).__name__} is too old to be asked for a copy"
            ) from None
    stream = None if kind in _HOST_TYPES else _core.stream_of(device) or None
    try:
        return value.__dlpack__(stream=stream, max_version=VERSION), device
    except TypeError:  # a producer from before DLPack 1
        return value.__dlpack__() if stream is None else value.__dlpack__(stream=stream), device


def _bytes_of(tensor: Any) -> Any:
    return _core.bytes_from_capsule(_core.to_capsule(tensor, True, 0), tensor.device)


def _aligned(source: Any, code: int, bits: int) -> Any:
    """A copy of the elements whose bytes lie along the last axis, made in the order of their memory."""
    if code not in _KINDS:
        raise TypeError(f"axfold has no dtype for DLPack's code {code} with {bits} bits")
    order = sorted(range(source.ndim - 1), key=lambda axis: -abs(source.strides[axis]))
    source = _core.permute_dims(source, [*order, len(order)])
    made = _core.empty(source.shape[:-1], dtype=f"{_KINDS[code]}{bits}", device=source.device)
    _core.copy(source, out=_bytes_of(made))
    return _core.permute_dims(made, [order.index(axis) for axis in range(len(order))])


def read_only(tensor: Any) -> Any:
    return _core.from_capsule(_core.to_capsule(tensor, True, _READ_ONLY), tensor.device)


def give(
    tensor: Any,
    stream: int | None,
    max_version: tuple[int, int] | None,
    place: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    """The capsule that `Tensor.__dlpack__` returns."""
    if tensor.requires_grad:
        raise BufferError("a Tensor that requires a gradient would lose it: export x.detach()")
    place = None if place is None else _numbered(place)
    moves = _must_leave(tensor, place)
    if moves and copy is not None and not copy:
        raise CopyForbiddenError(
            f"a tensor on {tensor.device} cannot reach DLPack's device {place} with no copy"
        )
    if place is not None and moves:
        try:
            tensor = tensor.to(_core.device_at(*place))
        except RuntimeError as error:
            raise BufferError(str(error)) from None
    elif copy:
        tensor = _core.copy(tensor)

    if is_on_host(tensor):
        if stream not in (None, _DO_NOT_WAIT):
            raise ValueError(f"host memory has no streams, so stream must be None, not {stream!r}")
    elif stream != _DO_NOT_WAIT:
        _core.signal_stream(tensor.device, stream or 0)  # None is the legacy default stream
    versioned = max_version is not None and max_version[0] >= VERSION[0]
    return _core.to_capsule(tensor, versioned, _COPIED if moves or copy else 0)


def _must_leave(tensor: Any, place: tuple[int, int] | None) -> bool:
    if place is None:
        return False
    return not is_on_host(tensor) if place == HOST else place != _core.place_of(tensor.device)
