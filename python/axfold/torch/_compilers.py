"""Compiled code does not ask PyTorch's dispatcher. Inside the switch it runs eagerly, or is refused."""

from typing import Any
from weakref import WeakSet

import torch

from ._aten.mode import Mode, Scope, current, is_traced
from ._hooks import Hook, hook, when_imported
from ._switch import NotReproducibleError

_unoptimized: WeakSet[Any] = WeakSet()


@when_imported("torch._dynamo.eval_frame")
def _run_eagerly(eval_frame: Any) -> None:
    """As the stance "force_eager" would, but for this thread alone. What was compiled stays for later."""

    # PyTorch 2.11 counts no frames.
    set_frame_count = getattr(torch._C._dynamo.eval_frame, "set_fullgraph_compiled_frame_count", lambda _: -1)

    @hook(eval_frame, "_callback_from_stance")
    def choose(original: Hook, callback: Any) -> Any:
        if callback is None or current() is None:
            return original(callback)
        # fullgraph=True fails if it counts no frame. A negative count means that none is kept.
        if set_frame_count(-1) >= 0:
            set_frame_count(1)
        return None


@when_imported("torch.export._trace")
def _export_outside(tracer: Any) -> None:
    """It needs the compiler, and works on fake tensors. Its graph goes through the table when it is run."""

    @hook(tracer, "_export")
    def export(original: Hook, /, *args: Any, **kwargs: Any) -> Any:
        with Scope(None):
            return original(*args, **kwargs)


def _branch(predicate: Any, if_true: Hook, if_false: Hook, operands: Any) -> Any:
    return (if_true if predicate else if_false)(*operands)


def _loop(goes_on: Hook, step: Hook, carried: Any, others: Any) -> Any:
    carried = tuple(each.clone() if isinstance(each, torch.Tensor) else each for each in carried)
    while goes_on(*carried, *others):
        carried = tuple(step(*carried, *others))
    return carried


def _run_in_python(op: Any, function: Hook) -> None:
    """Autograd then follows the functions' own operations, where it would trace them."""

    @hook(type(op), "__call__")
    def call(original: Hook, op: Any, /, *args: Any, **kwargs: Any) -> Any:
        is_eager = not torch.compiler.is_compiling() and current() and not is_traced()
        return function(*args) if is_eager else original(op, *args, **kwargs)


_run_in_python(torch.ops.higher_order.cond, _branch)
_run_in_python(torch.ops.higher_order.while_loop, _loop)


class _Remembering(Mode):
    """TorchScript's interpreter turns an error into a RuntimeError with no message."""

    refusal: NotReproducibleError | None = None

    def object_to(self, name: str, advice: str, cause: Exception | None = None) -> None:
        try:
            super().object_to(name, advice, cause)
        except NotReproducibleError as refusal:
            self.refusal = refusal
            raise


@hook(torch._C.ScriptFunction, "__call__")
@hook(torch._C.ScriptMethod, "__call__")
def _interpret(call: Hook, function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """TorchScript rewrites and fuses a graph after a few calls, and keeps the plan that it first makes."""
    if (outer := current()) is None:
        return call(function, *args, **kwargs)
    mode = _Remembering(outer.report)
    with Scope(mode), torch.jit.optimized_execution(False):
        if function not in _unoptimized:
            function._debug_flush_compilation_cache()
            _unoptimized.add(function)
        try:
            return call(function, *args, **kwargs)
        except RuntimeError:
            if mode.refusal:
                raise mode.refusal from None
            raise


def _refuse(owner: Any, methods: list[str], name: str, advice: str) -> None:
    @hook(owner, *methods)
    def run(original: Hook, /, *args: Any, **kwargs: Any) -> Any:
        if mode := current():
            mode.object_to(name, advice)
        return original(*args, **kwargs)


@when_imported("torch._inductor.output_code")
def _refuse_inductor(output_code: Any) -> None:
    advice = "its kernels were compiled outside the switch. Run the forward pass inside too"
    _refuse(output_code.CompiledFxGraph, ["__call__"], "a graph of Inductor", advice)


for _runner in vars(torch._C._aoti).values():
    if isinstance(_runner, type):
        _refuse(
            _runner,
            [name for name in vars(_runner) if name.startswith(("run", "boxed_run"))],
            "a model of AOTInductor",
            "its kernels are compiled. Run the exported program's module() instead",
        )
_refuse(
    torch.cuda.CUDAGraph, ["replay"], "a CUDA graph", "it replays PyTorch's kernels. Call the model itself"
)
