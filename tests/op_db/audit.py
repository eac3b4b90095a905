"""Watches the switch from both sides: which rows a call reaches, and what the rows leave to PyTorch."""

from ctypes import string_at
from functools import cache

import torch
from axfold.torch._aten.forms import _functional_twins, name_of, row_of
from axfold.torch._aten.mode import Mode, Scope
from axfold.torch._aten.table import EXACT, TABLE
from known import TRUSTED
from running import tensors_in
from torch.utils._python_dispatch import TorchDispatchMode

_row_of = cache(row_of)
_reached = set()


class _Spy(TorchDispatchMode):
    """It lies beneath a kernel, and notes each call for which the table would not have trusted PyTorch."""

    def __init__(self, leaks):
        super().__init__()
        self.leaks = leaks

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        row, kwargs = _row_of(op), kwargs or {}
        found = EXACT
        if name_of(op) in TRUSTED:
            return op(*args, **kwargs)
        if row.is_decomposition:
            with self:
                found = row.kernel(*args, **kwargs)
        elif row.kernel:
            found = row.kernel(*args, **kwargs)
        if row.kind == "refused" or not (found is EXACT or row.is_decomposition):
            self.leaks.add(name_of(op))
        return op(*args, **kwargs) if found is EXACT else found


class _Audited(Mode):
    def __init__(self, leaks):
        super().__init__(report=None)
        self.spy = _Spy(leaks)

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        row, kwargs = _row_of(op), kwargs or {}
        if row.kernel and not row.is_decomposition:
            with self.spy:
                found = row.kernel(*args, **kwargs)
            found = op(*args, **kwargs) if found is EXACT else found
        else:
            found = super().__torch_dispatch__(op, types, args, kwargs)
        _reached.add(op)
        return found


def audited(leaks):
    return Scope(_Audited(leaks))


class Ledger(TorchDispatchMode):
    """It lies above the switch, and finds floats that a composite kernel wrote itself, with no operation."""

    def __init__(self):
        super().__init__()
        self.contents, self.unexplained = {}, []

    def _read(self, tree):
        for x in tensors_in(tree):
            if x.layout is torch.strided and x.is_floating_point() and x.numel() and not x._is_zerotensor():
                storage = x.untyped_storage()
                yield storage, string_at(storage.data_ptr(), storage.nbytes())

    def note(self, tree):
        self.contents.update(self._read(tree))

    def check(self, tree, where):
        if any(self.contents.get(storage) != now for storage, now in self._read(tree)):
            self.unexplained.append(where)

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op is not torch.ops.aten.lift_fresh.default:  # Python's own numbers come in by it
            self.check([x for x in tensors_in((args, kwargs)) if x.ndim], name_of(op))
        found = op(*args, **(kwargs or {}))
        self.note((args, kwargs, found))
        return found

    def watch(self, function, *args, **kwargs):
        self.note((args, kwargs))
        with self:
            found = function(*args, **kwargs)
        self.check(found, "the result")
        return found


def unreached():
    """ATen's computed rows that have given no result. A kernel with several names is one row."""
    names = {name_of(each) for op in _reached for each in (op, *_functional_twins(op))}
    names |= {name.partition(".")[0] for name in names}
    names |= {name.removesuffix("_") for name in names}
    kernels = {id(TABLE[name].kernel) for name in names if name in TABLE and TABLE[name].kernel}
    computed = {name: row for name, row in TABLE.items() if row.kind == "computed" and "::" not in name}
    return sorted(
        name for name, row in computed.items() if name not in names and id(row.kernel) not in kernels
    )
