"""The dispatch mode, which sends each of PyTorch's operations where its row says."""

import threading
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from .._report import Report
from .._switch import NotReproducibleError
from . import composites
from .forms import name_of, row_of
from .table import EXACT, Row, Unsupported

_NO_KEYWORDS: dict[str, Any] = {}
_PLAIN = (torch.Tensor,)
_push, _pop = torch._C._push_on_torch_dispatch_stack, torch._C._pop_torch_dispatch_stack
_depth, _mode_at = torch._C._len_torch_dispatch_stack, torch._C._get_dispatch_stack_at

# By the overload's id, as its hash is slow. Holding the overload keeps the id its own.
_resolved: dict[int, tuple[Row, Any]] = {}


class Mode(TorchDispatchMode):  # type: ignore[misc]
    """Threads may share one. With a report it lets unknown operations run. It is entered through a Scope."""

    supports_higher_order_operators = True

    def __init__(self, report: Report | None) -> None:
        super().__init__()
        self.report = report

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # _compilers.py keeps it away at no cost to each call

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if types and types != _PLAIN and _has_own_dispatch(types):
            # A subclass goes first, and what it calls comes back here. A fake tensor leaves it to its mode.
            return op(*args, **(kwargs or _NO_KEYWORDS)) if is_traced() else NotImplemented
        kwargs = kwargs or _NO_KEYWORDS
        try:
            row = _resolved[id(op)][0]
        except KeyError:
            row = _resolved.setdefault(id(op), (row_of(op), op))[0]
        kernel = row.kernel
        if row.kind == "exact":
            return op._op(*args, **kwargs)
        if _depth() and is_traced():
            return op(*args, **kwargs)  # the graph comes back here when it is run
        if kernel is None:
            return self._refuse(op, args, kwargs, row.note)
        try:
            if row.is_decomposition:
                _push(self)
                try:
                    found = kernel(*args, **kwargs)
                finally:
                    _pop(None)
            else:
                found = kernel(*args, **kwargs)
        except (NotReproducibleError, MemoryError, torch.OutOfMemoryError):
            raise
        except Exception as error:
            failure = error
        else:
            return op._op(*args, **kwargs) if found is EXACT else found
        return self._explain(op, args, kwargs, failure)

    def _explain(self, op: Any, args: Any, kwargs: Any, failure: Exception) -> Any:
        """A call that PyTorch would not take either gets PyTorch's own error, and any other is refused."""
        if not self.report and not _has_no_elements(args, kwargs):
            spare = (args, kwargs)
            if op._schema.is_mutable:
                spare = tree_map_only(torch.Tensor, _with_own_memory, spare)
            op._op(*spare[0], **spare[1])
        reason = (
            str(failure) if isinstance(failure, Unsupported) else f"axfold cannot take this call ({failure})"
        )
        return self._refuse(op, args, kwargs, reason, failure)

    def _refuse(self, op: Any, args: Any, kwargs: Any, advice: str, cause: Exception | None = None) -> Any:
        if _has_no_elements(args, kwargs):
            return op(*args, **kwargs)
        found = op(*args, **kwargs) if self.report else None
        self.object_to(name_of(op).removesuffix(".default"), advice, cause)
        return found

    def object_to(self, name: str, advice: str, cause: Exception | None = None) -> None:
        """Raises, or adds to the report."""
        if not self.report:
            raise NotReproducibleError(
                f"{name} is not reproducible: {advice}. To let PyTorch run it, and list all such operations "
                "at the end, use reproducible(unknown='report'), or --report"
            ) from (None if isinstance(cause, Unsupported) else cause)
        self.report.add(name, advice)


def _has_own_dispatch(types: tuple[Any, ...]) -> bool:
    """`.data` reports its tensor's class even where that is as plain as Parameter."""
    return any(each.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ for each in types)


def is_traced() -> bool:
    """Tracers and the mode of fake tensors have slots of their own, below all other modes."""
    return bool(_depth()) and hasattr(_mode_at(0), "_mode_key")


def current() -> Mode | None:
    """This thread's. PyTorch hands its stack of modes on to the threads of autograd."""
    for place in range(_depth()):
        if isinstance(mode := _mode_at(place), Mode):
            return mode
    return None


def _swap(mode: Mode | None) -> Mode | None:
    """Ours goes below the program's own modes, so they see its calls and not those of our kernels."""
    stack = []
    while _depth() and not hasattr(_mode_at(_depth() - 1), "_mode_key"):
        stack.append(_pop(None))
    previous = next((each for each in stack if isinstance(each, Mode)), None)
    for each in (mode, *reversed([each for each in stack if each is not previous])):
        if each is not None:
            _push(each)
    composites.switch(mode is not None)
    return previous


class _Scopes(threading.local):
    def __init__(self) -> None:
        self.open: list[Scope] = []


_scopes = _Scopes()


class Scope:
    """A time in which this thread has the mode, or none. Coroutines end theirs in any order."""

    def __init__(self, mode: Mode | None) -> None:
        self.mode = mode
        self._previous: Mode | None = None

    def __enter__(self) -> None:
        self._previous = _swap(self.mode)
        _scopes.open.append(self)

    def __exit__(self, *exception: object) -> None:
        place = _scopes.open.index(self)
        del _scopes.open[place]
        if place < len(_scopes.open):
            _scopes.open[place]._previous = self._previous
        else:
            _swap(self._previous)


def _has_no_elements(args: Any, kwargs: Any) -> bool:
    """On the meta device there are no bits to vary."""
    if kwargs.get("device") is not None:
        return bool(torch.device(kwargs["device"]).type == "meta")
    return any(isinstance(each, torch.Tensor) and each.is_meta for each in tree_leaves((args, kwargs)))


def _with_own_memory(tensor: Any) -> Any:
    """One that repeats its elements stays as it is, for PyTorch to refuse."""
    is_dense = tensor.layout is torch.strided and not tensor.is_nested
    return tensor if is_dense and torch._debug_has_internal_overlap(tensor) == 1 else tensor.clone()
