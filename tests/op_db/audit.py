"""Watches the switch from both sides: which rows a call reaches, and what the rows leave to PyTorch."""

from contextlib import contextmanager
from functools import cache

from axfold.torch._aten import composites
from axfold.torch._aten.forms import _functional_twins, name_of, row_of
from axfold.torch._aten.mode import Mode
from axfold.torch._aten.table import EXACT, TABLE
from torch.utils._python_dispatch import TorchDispatchMode

_row_of = cache(row_of)
_reached = set()


class _Recorder(Mode):
    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        found = super().__torch_dispatch__(op, types, args, kwargs)
        _reached.add(op)
        return found


class _Spy(TorchDispatchMode):
    """It lies beneath the switch, and notes each call for which the table would not have trusted PyTorch."""

    def __init__(self, leaks):
        super().__init__()
        self.leaks = leaks

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        row, kwargs = _row_of(op), kwargs or {}
        found = EXACT
        if row.is_decomposition:
            with self:
                found = row.kernel(*args, **kwargs)
        elif row.kernel:
            found = row.kernel(*args, **kwargs)
        if row.kind == "refused" or not (found is EXACT or row.is_decomposition):
            self.leaks.add(name_of(op))
        return op(*args, **kwargs) if found is EXACT else found


@contextmanager
def audited(leaks):
    """A Scope would put the switch beneath the spy."""
    was_on = composites.switch(True)
    try:
        with _Spy(leaks), _Recorder(None):
            yield
    finally:
        composites.switch(was_on)


def unreached():
    """The names of the computed rows that have given no result. A kernel with several names is one row."""
    names = {name_of(each) for op in _reached for each in (op, *_functional_twins(op))}
    names |= {name.partition(".")[0] for name in names}
    names |= {name.removesuffix("_") for name in names}
    kernels = {id(TABLE[name].kernel) for name in names if name in TABLE and TABLE[name].kernel}
    computed = {name: row for name, row in TABLE.items() if row.kind == "computed"}
    return sorted(
        name for name, row in computed.items() if name not in names and id(row.kernel) not in kernels
    )
