"""New tensors, and .npy files."""

import numbers
import os
from collections.abc import Sequence
from typing import Any

from . import _convert, _core, _dlpack, _npz
from ._containers import Path as Path
from ._tensor import Tensor, tensor


def full(
    shape: int | Sequence[int], fill_value: Any, *, dtype: Any = None, device: str | None = None
) -> Tensor:
    """A Tensor filled with one value, whose dtype it has unless another is given."""
    if dtype is None:
        dtype = tensor(fill_value).dtype
    elif "float" not in _convert.dtype_name(dtype):
        fill_value = tensor(fill_value, _core.name_of(device), dtype=dtype)
    filled: Tensor = _core.accumulate(_core.empty(shape, dtype=dtype, device=device), fill_value, "copy")
    return filled


def arange(
    start: float, stop: float | None = None, step: float = 1, *, dtype: Any = None, device: str | None = None
) -> Tensor:
    """A Tensor of start + i * step, up to and without `stop`: int64 if all three are integers."""
    bounds = (0, start, step) if stop is None else (start, stop, step)
    whole = [int(bound) for bound in bounds if isinstance(bound, numbers.Integral)]
    if any(float(bound) != bound for bound in whole):
        raise ValueError(
            f"arange{bounds} has a bound that a float64 does not hold: add it to a smaller range"
        )
    if dtype is None and len(whole) == len(bounds):
        dtype = "int64"
    return _core._arange(*bounds, dtype=dtype, device=device)


def from_dlpack(x: Any, *, device: str | None = None, copy: bool | None = None) -> Tensor:
    """A Tensor on the memory of any object with `__dlpack__`. `copy` forbids or forces a copy.

    Given a `device`, it also takes memory that axfold has no device for: the producer is asked for a copy.
    """
    if not hasattr(x, "__dlpack__"):
        raise TypeError(f"{type(x).__name__} has no __dlpack__: use axfold.tensor")
    may_copy = copy is None or bool(copy)
    shared: Tensor = _convert.share(x, may_copy, may_move=device is not None)
    stays = device is None or _core.name_of(device) == shared.device
    shares = stays or (_dlpack.is_on_host(shared) and _core.is_host(device))
    if not may_copy and not shares:
        raise _dlpack.CopyForbiddenError(f"memory on {shared.device} cannot reach {device} with no copy")
    moved = shared.to(device or shared.device)
    return moved.copy() if copy and shares else moved


def load(path: Path, device: str | None = None, *, mmap: bool = False, name: str | None = None) -> Tensor:
    """Reads a .npy file, or the array `name` of a .npz, into memory of the Tensor's own.

    With `mmap`, or if it would not fit in memory, the file is mapped instead. It must then stay as it is
    while the Tensor lives. A .npz is never mapped, and needs no name if it has one array.
    """
    path = os.fsencode(path)
    if name is not None or _npz.is_npz(path):
        return _npz.load_array(path, device, name)
    return (_core._map if mmap else _core._load)(path, device)


def save(path: Path, x: Any) -> None:
    """Writes a .npy file. An existing one is replaced only once the new one is whole."""
    if isinstance(x, str | os.PathLike) and not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(f"axfold.save takes the path first: save({x!r}, x)")
    tensor(x)._save(os.fsencode(path))
