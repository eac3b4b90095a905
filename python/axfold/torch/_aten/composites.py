"""Catches some composite operations above autograd, where a dispatch mode does not reach.

Their kernels stand on a dispatch key that is on only in a thread that is inside the switch.
"""

from typing import Any

import torch
from torch._C import DispatchKey, DispatchKeySet
from torch.autograd import forward_ad
from torch.autograd.graph import increment_version
from torch.utils._pytree import tree_map_only

from . import rows  # noqa: F401 - it fills the table
from .table import COMPOSITES, TABLE, Kernel

# PyTorch keeps this key for libraries, and has nothing on it.
_KEY_NAME = "DeferredInit"
_KEY = torch._C._parse_dispatch_key(_KEY_NAME)
_BELOW = torch._C._dispatch_keyset_full_after(_KEY)
_BELOW_AUTOGRAD = torch._C._dispatch_keyset_full_after(DispatchKey.ADInplaceOrView)
# Autocast and torch.func's transforms, which call again once they are done. A difference of two key sets
# would keep the bits of the backends.
_BETWEEN = (
    _BELOW.raw_repr() & ~torch._C._dispatch_keyset_full_after(DispatchKey.AutogradNestedTensor).raw_repr()
)
_BETWEEN &= ~DispatchKeySet(DispatchKey.AutogradNestedTensor).raw_repr()
_NOT_DENSE = 0
for _name in ("Sparse", "SparseCsr", "NestedTensor", "MkldnnCPU", "Quantized"):
    _NOT_DENSE |= DispatchKeySet(torch._C._parse_dispatch_key(_name)).raw_repr()
_NEGATED = DispatchKeySet(DispatchKey.Negative).raw_repr()


def _wants_gradient(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    is_backward = torch.is_grad_enabled() and torch._C._any_requires_grad(*args, **kwargs)
    return bool(is_backward or forward_ad._current_level >= 0)


def _kernel(op: Any, decomposition: Kernel, is_computed: bool) -> Kernel:
    redispatch = op._handle.redispatch_boxed
    writes = op._schema.is_mutable

    def run(keys: Any, *args: Any, **kwargs: Any) -> Any:
        present = keys.raw_repr()
        if present & (_BETWEEN | _NOT_DENSE):
            return redispatch(keys & _BELOW, *args, **kwargs)
        if present & _NEGATED and not writes:
            # PyTorch applies a lazy sign further down, and a decomposition may read the memory itself.
            args, kwargs = tree_map_only(torch.Tensor, torch.resolve_neg, (args, kwargs))
            return op(*args, **kwargs)
        if is_computed and not _wants_gradient(args, kwargs):
            if writes:
                increment_version(kwargs["out"])  # as the keys that are skipped would
            return redispatch(keys & _BELOW_AUTOGRAD, *args, **kwargs)
        return decomposition(*args, **kwargs)

    return run


def _register() -> list[Any]:
    others, aten = torch.library.Library("_", "IMPL"), torch.library.Library("aten", "IMPL")
    others.fallback(torch.library.fallthrough_kernel, _KEY_NAME)
    for name, decomposition in COMPOSITES.items():
        packet, _, overload = name.partition(".")
        op = getattr(getattr(torch.ops.aten, packet), overload)
        aten.impl(op, _kernel(op, decomposition, name in TABLE), _KEY_NAME, with_keyset=True)
    # Higher-order operations have a dispatcher of their own: those made so far, and those to come.
    for op in torch._ops._higher_order_ops.values():
        op.fallthrough(_KEY)
    torch._ops._HIGHER_ORDER_OP_DEFAULT_FALLTHROUGH_DISPATCH_KEYS.append(_KEY)
    return [others, aten]


_libraries = _register()  # the kernels last as long as these


def switch(on: bool) -> None:
    """For this thread."""
    torch._C._dispatch_tls_set_dispatch_key_included(_KEY, on)
