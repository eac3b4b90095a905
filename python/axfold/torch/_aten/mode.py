"""The dispatch mode, which sends each of PyTorch's operations where its row says."""

from collections import Counter
from typing import Any, Self

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from .._switch import NotReproducibleError
from . import composites
from .forms import name_of, row_of
from .table import EXACT, Row, Unsupported

_NO_KEYWORDS: dict[str, Any] = {}
_PLAIN = (torch.Tensor,)
_push, _pop = torch._C._push_on_torch_dispatch_stack, torch._C._pop_torch_dispatch_stack

# By the overload's id, as its hash is slow. Holding the overload keeps the id its own.
_resolved: dict[int, tuple[Row, Any]] = {}


class Mode(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, lets_unknown_run: bool) -> None:
        super().__init__()
        self.lets_unknown_run = lets_unknown_run
        self.unknown: Counter[str] = Counter()
        self.advice: dict[str, str] = {}

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def __enter__(self) -> Self:
        self._had_composites = composites.switch(True)
        super().__enter__()
        return self

    def __exit__(self, *exception: Any) -> None:
        super().__exit__(*exception)
        composites.switch(self._had_composites)

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if types and types != _PLAIN:
            return NotImplemented  # a subclass goes first, and what it calls comes back here
        kwargs = kwargs or _NO_KEYWORDS
        try:
            row = _resolved[id(op)][0]
        except KeyError:
            row = _resolved.setdefault(id(op), (row_of(op), op))[0]
        kernel = row.kernel
        if kernel is None:
            return (
                op._op(*args, **kwargs) if row.kind == "exact" else self._refuse(op, args, kwargs, row.note)
            )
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
        if not self.lets_unknown_run and not _has_no_elements(args, kwargs):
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
            return op._op(*args, **kwargs)
        name = name_of(op).removesuffix(".default")
        if not self.lets_unknown_run:
            raise NotReproducibleError(
                f"{name} is not reproducible: {advice}. To let PyTorch run it, and list all such operations at "
                "the end, use reproducible(unknown='report')"
            ) from (None if isinstance(cause, Unsupported) else cause)
        found = op._op(*args, **kwargs)
        self.unknown[name] += 1
        self.advice[name] = advice
        return found

    def report(self) -> str:
        lines = (f"\n  {name} ({calls}×): {self.advice[name]}" for name, calls in self.unknown.most_common())
        return "PyTorch ran operations that are not reproducible, so the bits may vary:" + "".join(lines)


def _has_no_elements(args: Any, kwargs: Any) -> bool:
    """On the meta device there are no bits to vary."""
    if kwargs.get("device") is not None:
        return bool(torch.device(kwargs["device"]).type == "meta")
    return any(isinstance(each, torch.Tensor) and each.is_meta for each in tree_leaves((args, kwargs)))


def _with_own_memory(tensor: Any) -> Any:
    """One that repeats its elements stays as it is, for PyTorch to refuse."""
    is_dense = tensor.layout is torch.strided and not tensor.is_nested
    return tensor if is_dense and torch._debug_has_internal_overlap(tensor) == 1 else tensor.clone()
