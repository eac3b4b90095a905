"""PyTorch's tensors at the gate. Its DLPack export gives a pointer even where there is no memory."""

import operator
import sys
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache, partial
from typing import Any

from . import _core, _dlpack
from ._gate import Reading, loaded

_TRACED = "make_fx and torch.export cannot trace axfold: use torch.compile, which runs it between its graphs"


_uncompiled_call: Any = None


def caller() -> Any:
    """operator.call, in a form that torch.compile does not look into."""
    global _uncompiled_call
    if _uncompiled_call is None and "torch._dynamo" in sys.modules:
        disable = sys.modules["torch"].compiler.disable
        _uncompiled_call = disable(lambda function, *arguments: function(*arguments))
    return _uncompiled_call or operator.call


def refuse_proxy(value: Any) -> None:
    if isinstance(value, loaded("torch.fx", "Proxy")):
        raise TypeError("torch.fx cannot trace axfold: mark the function that calls it with torch.fx.wrap")


@cache
def introduce() -> None:
    """Tells the extension how to know a plain tensor, which it then reads without the gate.

    With DLPack's description and the storage's bounds, these rule out what _alias and _resolved look for.
    """
    torch = sys.modules["torch"]
    table = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
    if type(table).__name__ != "PyCapsule":
        return
    _core.meet_pytorch(
        table,
        torch.Tensor,
        torch.nn.Parameter,
        (torch._C._is_tracing, torch._C._len_torch_dispatch_stack, torch._C._len_torch_function_stack),
        tuple(getattr(torch.Tensor, name) for name in ("is_neg", "has_names") if hasattr(torch.Tensor, name)),
        torch.autograd.forward_ad,
        torch.is_grad_enabled,
        torch._C._increment_version,
        torch.Tensor.untyped_storage,
        torch.UntypedStorage.data_ptr,
        torch.UntypedStorage.nbytes,
        partial(gpu_of, torch),
    )


def gpu_of(torch: Any, kind: int, number: int) -> tuple[str, int, Callable[[], None]] | None:
    """Our device, PyTorch's current stream, and a function that makes that wait for the device.

    None leaves the tensor to the gate. torch.cuda's own functions would take longer than a kernel's launch.
    """
    if (
        kind != _dlpack.CUDA
        or number != torch._C._cuda_getDevice()
        or torch._C._cuda_isCurrentStreamCapturing()
    ):
        return None
    stream = torch._C._cuda_getCurrentRawStream(number)
    is_external = stream and torch._C._cuda_getCurrentStream(number)[0] == stream  # see _for_one_call
    return None if is_external else _gpu_with_stream(number, stream)


@cache
def _gpu_with_stream(number: int, stream: int) -> tuple[str, int, Callable[[], None]]:
    device = _dlpack.gpu_at(number)
    return device, stream, partial(_core.signal_stream, device, stream)


def read(value: Any, writing: bool) -> Reading:
    introduce()
    alias = _alias(value)
    if not writing:
        return _for_one_call(_taken(_resolved(alias), _dlpack.take), alias), partial(_result, value)
    if _is_lazy(alias):
        raise ValueError(
            "out is lazily negated, conjugated or lazily zero, so its memory is not its values: clone() it"
        )
    tensor, write_back = _taken(alias, _dlpack.take_for_writing)
    _for_one_call(tensor, alias)

    def finish(written: Any) -> None:
        if write_back:
            write_back(written)
        _note_write(alias)

    return tensor, finish


def share(value: Any, may_copy: bool, may_move: bool) -> Any:
    alias = _alias(value)
    resolved = _resolved(alias)
    if resolved is not alias and not may_copy:
        raise _dlpack.CopyForbiddenError(
            "a lazily negated, conjugated or lazily zero tensor cannot be used with no copy"
        )
    on_write = partial(_note_write, resolved)
    return _taken(resolved, partial(_dlpack.take, may_copy=may_copy, may_move=may_move, on_write=on_write))


def share_unchecked(value: Any) -> Any:
    """For a kernel below PyTorch's dispatcher, whose tensors mean only their memory."""
    _check_storage(value)
    alias = value.as_strided(value.shape, value.stride())
    # Letting go of the memory orders the streams, but a kernel may call PyTorch while it still holds it.
    on_write = partial(_signal_pytorch, alias.device) if alias.is_cuda else None
    return _for_one_call(_taken(alias, partial(_dlpack.take, on_write=on_write)), alias)


def _for_one_call(tensor: Any, alias: Any) -> Any:
    """Our work then counts as a kernel in PyTorch's current stream, and its other streams need not wait."""
    if alias.is_cuda:
        stream = sys.modules["torch"].cuda.current_stream(alias.device)
        # An ExternalStream, whose id is its handle, may be destroyed while the tape holds the tensor.
        if not stream.cuda_stream or getattr(stream, "stream_id", 0) != stream.cuda_stream:
            _core.return_to_stream(tensor, stream.cuda_stream)
    return tensor


def _signal_pytorch(device: Any) -> None:
    stream = sys.modules["torch"].cuda.current_stream(device).cuda_stream
    _core.signal_stream(_dlpack.gpu_at(device.index), stream)


def _note_write(alias: Any) -> None:
    sys.modules["torch"].autograd.graph.increment_version(alias)


def _alias(value: Any) -> Any:
    """A tensor with the memory and the version of `value`, which no one else can point at other memory."""
    torch = sys.modules["torch"]
    if type(value) is not torch.Tensor:
        _refuse_subclass(torch, value)
    _refuse_tracing(torch)
    if torch.autograd.forward_ad.unpack_dual(value).tangent is not None:
        raise TypeError("axfold has no forward mode, so this tensor would lose its gradient: pass x.detach()")
    if value.requires_grad and torch.is_grad_enabled():
        raise TypeError("this PyTorch tensor would lose its gradient: use axfold.torch, or pass x.detach()")
    if value.is_nested:
        raise TypeError("a nested tensor has no one shape: pass each of x.unbind(), or a padded tensor")
    if value.layout is not torch.strided:
        raise TypeError(f"a tensor of layout {value.layout} has no strided memory: pass x.to_dense()")
    if value.is_quantized:
        raise TypeError("a quantized tensor would lose its scale: pass x.dequantize()")
    if value.is_meta:
        raise TypeError("a tensor on the meta device has no elements: give it some on a real device")
    alias = value.detach()
    if not torch._C._has_storage(alias) or torch._C._functorch.is_functorch_wrapped_tensor(alias):
        raise TypeError("inside vmap, grad and torch.func's other transforms, use axfold.torch's functions")
    if type(alias) is not torch.Tensor:
        _refuse_subclass(torch, alias)
    if torch._is_functional_tensor(alias):
        raise TypeError(_TRACED)
    if alias.dtype is torch.complex32:
        raise TypeError(f"axfold has no dtype {alias.dtype}: pass x.to(torch.complex64)")
    _check_storage(alias)
    return alias


def _refuse_subclass(torch: Any, value: Any) -> None:
    """One that has __torch_dispatch__ gives its memory a meaning of its own, if it has any."""
    kind = type(value)
    if kind.__torch_dispatch__ is torch.Tensor.__torch_dispatch__ or value.is_nested:
        return
    if isinstance(value, torch.masked.MaskedTensor):
        raise TypeError("a MaskedTensor would lose its mask: pass x.get_data() with where=x.get_mask()")
    if kind.__module__.startswith("torch._subclasses."):
        raise TypeError(f"a {kind.__name__} has no elements, and {_TRACED}")
    raise TypeError(f"a {kind.__name__} is not plain memory: pass the plain tensor that it stands for")


def _refuse_tracing(torch: Any) -> None:
    """These tracers run on real tensors, and would keep our result as a constant."""
    if torch._C._is_tracing():
        raise TypeError("torch.jit.trace would keep this result as a constant: use axfold.torch's functions")
    if torch._C._len_torch_dispatch_stack() or torch._C._len_torch_function_stack():
        tracer = sys.modules.get("torch.fx.experimental.proxy_tensor")
        if tracer and tracer.get_proxy_mode():
            raise TypeError(_TRACED)


def _check_storage(alias: Any) -> None:
    """A storage can shrink under its tensors, as those of FSDP's parameters do."""
    reach = alias.numel()
    if not reach:
        return
    if not alias.is_contiguous():
        reach = 1 + sum((length - 1) * step for length, step in zip(alias.shape, alias.stride(), strict=True))
    needed, held = (alias.storage_offset() + reach) * alias.element_size(), alias.untyped_storage().nbytes()
    if held < needed:
        raise ValueError(
            f"this PyTorch tensor needs {needed} bytes, and its storage was freed or cut to {held}: "
            "use it while its memory is there"
        )


def _is_lazy(alias: Any) -> Any:
    return alias.is_neg() or alias.is_conj() or alias._is_zerotensor()


def _resolved(alias: Any) -> Any:
    """With its values in memory."""
    return alias.clone() if _is_lazy(alias) else alias


def _taken(alias: Any, take: Callable[[Any], Any]) -> Any:
    torch = sys.modules["torch"]
    if alias.is_cpu and type(alias) is torch.Tensor:
        return take(_dlpack.HostCapsule(torch.utils.dlpack.to_dlpack(alias)))  # a tenth of __dlpack__'s time
    kind, number = alias.__dlpack_device__()
    # PyTorch exports only from the current GPU, whose current stream it orders before ours.
    with torch.cuda.device(number) if kind == _dlpack.CUDA else nullcontext():
        if kind == _dlpack.CUDA and torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
            raise TypeError("a CUDA graph would not replay axfold's work: call it outside the capture")
        return take(alias)


def to_torch(tensor: Any) -> Any:
    """PyTorch has neither negative strides nor read-only tensors."""
    if tensor.read_only or min(tensor.strides, default=0) < 0:
        tensor = _core.copy(tensor)
    if _dlpack.is_on_host(tensor):
        return sys.modules["torch"].from_dlpack(_core.to_capsule(tensor, False, 0))
    return sys.modules["torch"].from_dlpack(tensor)


def _result(model: Any, tensor: Any) -> Any:
    """A view of `model` becomes one of PyTorch's own, so that the two share their version."""
    result = to_torch(tensor)
    offset = result.data_ptr() - model.data_ptr()
    room = model.untyped_storage().nbytes() - model.storage_offset() * model.element_size()
    if not 0 <= offset < room or not result.numel() or result.device != model.device:
        return result
    if model.is_complex() and not result.is_complex():
        model = sys.modules["torch"].view_as_real(model)
    start = model.storage_offset() + offset // model.element_size()
    return (model.detach() if model.requires_grad else model).as_strided(result.shape, result.stride(), start)
