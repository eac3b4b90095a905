"""PyTorch's tensors as axfold's operands, and results laid out as PyTorch would lay them out."""

import warnings
from collections.abc import Sequence
from typing import Any

import torch

from ... import _core, _dlpack, _pytorch
from . import casting
from .table import Unsupported

# Each of PyTorch's dtypes that axfold has, by axfold's name.
NAMES: dict[Any, str] = {
    getattr(torch, name): name
    for name in (
        *("bool", "uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64"),
        *("float16", "bfloat16", "float32", "float64"),
    )
}
# The floats, and the dtype that each is worked on in.
WORKING: dict[Any, Any] = {
    torch.float16: torch.float32,
    torch.bfloat16: torch.float32,
    torch.float32: torch.float32,
    torch.float64: torch.float64,
}

ONLY_DENSE = "it takes only dense tensors. Use to_dense(), or pad a nested tensor"

_pytorch.introduce()
_lend_from_pytorch = _core.lend_from_pytorch


def lend(tensor: Any) -> Any:
    """An axfold Tensor on the same memory, or on a copy if that is misaligned. None and numbers stay."""
    lent = _lend_from_pytorch(tensor)
    if lent is not None:
        return lent
    if isinstance(tensor, torch.Tensor):
        return _lend_slowly(tensor)
    return int(tensor) if isinstance(tensor, bool) else tensor


def _lend_slowly(tensor: Any) -> Any:
    if tensor.layout is not torch.strided or tensor.is_nested:
        raise Unsupported(ONLY_DENSE)
    if tensor.dtype not in NAMES:
        raise Unsupported(f"it does not take {tensor.dtype}. Use a real dtype of 16 bits or more")
    if not tensor.is_cpu and not tensor.is_cuda:
        raise Unsupported(f"it does not run on {tensor.device.type}. Move the tensors to cpu or cuda")
    if tensor.is_cpu and _realign(tensor):
        return lend(tensor)
    return _pytorch.share_unchecked(tensor)


def _realign(tensor: Any) -> bool:
    """A mapped checkpoint may leave a model's weights misaligned. They move once, not at each call."""
    storage = tensor.untyped_storage()
    owner = tensor if tensor._base is None else tensor._base
    if not storage.data_ptr() % tensor.element_size() or not isinstance(owner, torch.nn.Parameter):
        return False
    moved = torch.UntypedStorage(storage.nbytes()).copy_(storage)
    storage._swap_data_ptr_(moved)
    storage._before_realigning = moved  # another thread may be reading it
    return True


def empty(shape: Sequence[int], like: Any, dtype: Any = None) -> Any:
    """Row-major, on the device of `like`, and by default in its dtype. Our pool gives way to it."""
    try:
        return torch.empty(shape, dtype=dtype or like.dtype, device=like.device)
    except torch.cuda.OutOfMemoryError:
        _core._trim(_dlpack.gpu_at(like.device.index))
        return torch.empty(shape, dtype=dtype or like.dtype, device=like.device)


def dense(x: Any) -> Any:
    """As Tensor.contiguous, and quicker where axes change places."""
    if x.is_contiguous():
        return x
    out = empty(x.shape, x)
    _core.copy(lend(x), out=lend(out))
    return out


def result(shape: Sequence[int], like: Any, dtype: Any = None, out: Any = None) -> Any:
    """`out` if a kernel can write straight into it. Otherwise a new tensor, which is then copied there."""
    return out if is_ready(out, shape, like, dtype or like.dtype) else empty(shape, like, dtype)


def is_ready(out: Any, shape: Sequence[int], like: Any, dtype: Any) -> bool:
    return (
        out is not None
        and out.dtype is dtype
        and out.shape == tuple(shape)
        and out.device == like.device
        and not out.data_ptr() % dtype.itemsize
    )


def write(target: Any, found: Any, may_resize: bool) -> Any:
    """Copies a result into an in-place or out= argument, by PyTorch's rules. Both may be lists."""
    if isinstance(target, list):
        return [write(each, value, may_resize) for each, value in zip(target, found, strict=True)]
    if not torch.can_cast(found.dtype, target.dtype) or found.device != target.device:
        raise Unsupported(f"{found.dtype} on {found.device} cannot go to {target.dtype} on {target.device}")
    if target.shape != found.shape:
        if not may_resize:
            raise Unsupported(f"a result of shape {list(found.shape)} does not fit in {list(target.shape)}")
        if target.numel():
            message = f"An output with one or more elements was resized from {list(target.shape)}"
            warnings.warn(f"{message} to {list(found.shape)}", stacklevel=2)
        target.resize_(found.shape).as_strided_(found.shape, torch.empty_like(found).stride())
    return casting.cast_into(target, found)


Layout = tuple[tuple[int, ...], tuple[int, ...]]


def broadcast_layout(*inputs: Layout) -> Layout:
    """The shape and strides that PyTorch gives an elementwise result, from those of its inputs.

    Its axes lie in memory as the inputs' do, and where those disagree the earlier input decides.
    """
    rank = max(len(shape) for shape, _ in inputs)
    lengths = [(1,) * (rank - len(shape)) + tuple(shape) for shape, _ in inputs]
    shape = tuple(next((n for n in axis if n != 1), 1) for axis in zip(*lengths, strict=True))
    steps = [
        (0,) * (rank - len(own))
        + tuple(
            step if n == full else 0
            for n, step, full in zip(own, strides, shape[rank - len(own) :], strict=True)
        )
        for own, strides in inputs
    ]
    order = list(range(rank - 1, -1, -1))  # the innermost axis first
    if all(own == shape for own, _ in inputs):
        for usual in (order, [1, 3, 2, 0]) if rank == 4 else (order,):
            dense = _dense_strides(shape, usual)
            if 0 in shape or all(
                n == 1 or a == b for each in steps for n, a, b in zip(shape, each, dense, strict=True)
            ):
                return shape, dense

    def lies_outside(inner: int, outer: int) -> bool | None:
        for each in steps:
            if each[inner] and each[outer] and (each[inner] != each[outer] or shape[inner] > shape[outer]):
                return each[inner] >= each[outer]
        return None

    for start in range(1, rank):
        moving = start
        for place in range(start - 1, -1, -1):
            verdict = lies_outside(order[place], order[moving])
            if verdict:
                order[place], order[moving], moving = order[moving], order[place], place
            elif verdict is not None:
                break
    return shape, _dense_strides(shape, order)


def _dense_strides(shape: tuple[int, ...], order: list[int]) -> tuple[int, ...]:
    strides, step = [0] * len(shape), 1
    for axis in order:
        strides[axis], step = step, step * max(shape[axis], 1)
    return tuple(strides)
