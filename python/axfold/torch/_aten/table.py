"""The table that puts each ATen operation in one class: exact in PyTorch, computed by axfold, or refused.

A row with a kernel names overloads: "mm" is mm.default, and "add.Tensor" is itself. Their in-place and out=
forms follow from it. A row with no kernel may name a whole operation, and then covers its other overloads.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar

Kernel = Callable[..., Any]
_Function = TypeVar("_Function", bound=Kernel)

# What a kernel returns where PyTorch's own is exact for these arguments, as it is for integers.
EXACT: Any = object()


class Unsupported(Exception):
    """A kernel cannot take these arguments. The message says why, and what to do."""


class Row(NamedTuple):
    kind: Literal["exact", "computed", "refused"]
    note: str = ""  # why it is exact, or what to do instead
    kernel: Kernel | None = None  # None in a computed row: PyTorch's own composite kernel
    is_decomposition: bool = False  # what the kernel calls goes through the table again


TABLE: dict[str, Row] = {}
# Decompositions that take the place of PyTorch's own above autograd.
COMPOSITES: dict[str, Kernel] = {}


def _add(names: list[str], row: Row) -> None:
    for name in names:
        if TABLE.setdefault(name, row) is not row:
            raise ValueError(f"{name} has two rows")


def _overloads(names: str) -> list[str]:
    return [name if "." in name else f"{name}.default" for name in names.split()]


def _adder(names: str, is_decomposition: bool) -> Callable[[_Function], _Function]:
    def add(kernel: _Function) -> _Function:
        _add(_overloads(names), Row("computed", "", kernel, is_decomposition))
        return kernel

    return add


def exact(reason: str, names: str) -> None:
    """PyTorch runs these, as `reason` leaves it no choice of bits."""
    _add(names.split(), Row("exact", reason))


def refused(advice: str, names: str) -> None:
    """A name with a * is a pattern, for operations that have no other row and are not composite."""
    _add(names.split(), Row("refused", advice))


def computed(names: str) -> Callable[[_Function], _Function]:
    """The kernel runs with the mode off, so it may ask PyTorch only for what is exact, such as views.

    It takes the schema's arguments, and needs their defaults. If it has a parameter `out`, in-place and out=
    forms pass it their target, for arrays.result to judge. Otherwise its result is copied there.
    """
    return _adder(names, is_decomposition=False)


def decomposed(names: str) -> Callable[[_Function], _Function]:
    """As `computed`, for a kernel in PyTorch's own functions, each of which goes through the table."""
    return _adder(names, is_decomposition=True)


def decomposed_by_pytorch(names: str) -> None:
    """Their CompositeExplicitAutograd kernels only call other operations, which go through the table."""
    _add(names.split(), Row("computed", is_decomposition=True))


def composite(names: str) -> Callable[[_Function], _Function]:
    """Replaces a decomposition that PyTorch would choose by device, strides or CPU before the mode sees it.

    Autograd follows what the function calls. Where no gradient is wanted, a `computed` row of the same name
    runs instead, if there is one.
    """

    def add(function: _Function) -> _Function:
        COMPOSITES.update(dict.fromkeys(_overloads(names), function))
        return function

    return add
