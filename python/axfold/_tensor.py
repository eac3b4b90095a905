"""axfold.Tensor: an array that lives on a device and can carry a gradient."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any, Concatenate, ParamSpec

import numpy as np
from numpy.typing import NDArray

from . import _convert, _core, _dlpack, _namespace, _order
from ._operations import OPERATIONS

_Options = ParamSpec("_Options")


def _method(
    function: Callable[Concatenate[Any, _Options], Any],
) -> Callable[Concatenate[Tensor, _Options], Tensor]:
    @functools.wraps(function)
    def method(self: Tensor, /, *arguments: _Options.args, **keywords: _Options.kwargs) -> Any:
        return function(self, *arguments, **keywords)

    return method


def _spread(function: Callable[..., Any]) -> Callable[..., Tensor]:
    """numpy.var and numpy.std call the method, with their own name for the correction."""

    @functools.wraps(function)
    def method(self: Tensor, /, *arguments: Any, ddof: float = 0, **keywords: Any) -> Any:
        return function(self, *arguments, **keywords, **({"correction": ddof} if ddof else {}))

    return method


def _is_operand(value: Any) -> bool:
    kinds = (Tensor, int, float, complex, list, tuple)
    return isinstance(value, kinds) or hasattr(value, "__array__") or hasattr(value, "__dlpack__")


def beside(x: Tensor, operand: Any) -> Any:
    """`operand` for a call with x. Beside floats, the Array API takes a Python integer of any size."""
    if type(operand) is int and not -(2**63) <= operand < 2**64:
        return operand if "int" in x._dtype_name or x._dtype_name == "bool" else float(operand)
    return operand


def _lists_integers(value: Any) -> bool:
    return type(value) in (list, tuple) and all(type(item) is int or _lists_integers(item) for item in value)


def _operator(function: Callable[[Any, Any], Any], swap: bool = False) -> Callable[[Tensor, Any], Tensor]:
    def method(self: Tensor, other: Any) -> Any:
        if not _is_operand(other):
            return NotImplemented
        other = beside(self, other)
        return function(other, self) if swap else function(self, other)

    return method


def _in_place(function: Callable[..., Any]) -> Callable[[Tensor, Any], Tensor]:
    return _operator(lambda self, other: function(self, other, out=self))


def _accumulating(op: _core.Accumulator) -> Callable[[Tensor, Any], Tensor]:
    return _operator(lambda self, other: _core.accumulate(self, other, op))


def _bitwise_in_place(function: Callable[..., Any]) -> Callable[[Tensor, Any], Tensor]:
    """`mask &= other` makes a new mask: it may grow, and another name for the old one keeps its values."""
    return _operator(
        lambda self, other: function(self, other, out=None if self._dtype_name == "bool" else self)
    )


class Tensor(_core.Handle):
    """An array on one device, made as by `axfold.tensor`. It has axfold's functions as methods."""

    __slots__ = ("__weakref__",)
    __module__ = "axfold"
    __array_priority__ = 1000  # so that ndarray + Tensor is a Tensor

    def __new__(
        cls, x: Any, device: str | None = None, requires_grad: bool = False, *, dtype: Any = None
    ) -> Tensor:
        return tensor(x, device, requires_grad, dtype=dtype)

    @property
    def dtype(self) -> Any:
        """A NumPy dtype; for bfloat16 without the ml_dtypes package, its name."""
        try:
            return _core.own_dtype(self._dtype_name)
        except TypeError:
            return self._dtype_name

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def T(self) -> Tensor:
        """A view with the axes in reverse order."""
        return self.permute_dims(tuple(reversed(range(self.ndim))))

    @property
    def mT(self) -> Tensor:
        """A view with the last two axes swapped."""
        return self.matrix_transpose()

    @property
    def real(self) -> Tensor:
        """A view of a complex tensor's real parts."""
        return self._part(_core.real)

    @property
    def imag(self) -> Tensor:
        """A view of a complex tensor's imaginary parts."""
        return self._part(_core.imag)

    def _part(self, function: Callable[[Tensor], Any]) -> Tensor:
        # For any other tensor numpy.real and numpy.imag, which try the attribute, go on giving NumPy arrays.
        if "complex" not in self._dtype_name:
            raise AttributeError(f"only a complex Tensor has real and imag, and this is {self._dtype_name}")
        part: Tensor = function(self)
        return part

    def to(self, device: str) -> Tensor:
        """This tensor on another device. Between host devices it shares its memory."""
        return _core._to_device(self, device)

    def to_device(self, device: str, /, *, stream: None = None) -> Tensor:
        """The Array API's name for `to`."""
        if stream is not None:
            raise ValueError(f"a device has one queue, so stream must be None, not {stream!r}")
        return self.to(device)

    def reshape(self, shape: _core.Shape, *more: int, copy: bool | None = None) -> Tensor:
        """`axfold.reshape`; the lengths may also be given one by one."""
        lengths: Any = (shape, *more) if more else shape
        reshaped: Tensor = _core.reshape(self, lengths, copy=copy)
        return reshaped

    def item(self) -> Any:
        """The one element, as a Python number."""
        if self.size != 1:
            raise ValueError(f"shape {self.shape} does not have one element")
        return self._readable().item()

    def tolist(self) -> Any:
        """The elements as nested lists of Python numbers."""
        return self._readable().tolist()

    def _readable(self) -> NDArray[Any]:
        return (self.detach().astype("float32") if self._dtype_name == "bfloat16" else self).numpy()

    def backward(self, gradient: Any = None) -> None:
        """Adds to the `grad` of each tensor that this one was computed from.

        `gradient` is that of the loss with respect to this tensor. One element needs none.
        """
        seed = None if gradient is None else tensor(gradient, self.device, dtype=self._dtype_name)
        self._backward(seed)

    @property
    def grad(self) -> Tensor | None:
        """The gradient of a tensor made with requires_grad=True, or None. Set it to None to clear it."""
        return self._gradient() if self.requires_grad else None

    @grad.setter
    def grad(self, value: None) -> None:
        if value is not None:
            raise TypeError(f"grad can only be set to None, not to {type(value).__name__}")
        if self.requires_grad:
            self._clear_gradient()

    def __getitem__(self, key: Any) -> Tensor:
        part: Tensor = _core._index(self, key if isinstance(key, tuple) else (key,))
        return part

    def __setitem__(self, key: Any, value: Any) -> None:
        if value is None:
            raise TypeError("an element of a Tensor cannot be None: assign a number, such as NaN")
        if "int" in self._dtype_name and _lists_integers(value):
            value = _convert.read_numbers(value, self._dtype_name)  # as int64 they would wrap in a narrower x
        _core._assign(self, key if isinstance(key, tuple) else (key,), beside(self, value))

    def __delitem__(self, key: Any) -> None:
        raise TypeError("a Tensor has a fixed shape: select the elements to keep, as in x[mask]")

    def __divmod__(self, other: Any) -> tuple[Tensor, Tensor]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Tensor, Tensor]:
        return other // self, other % self

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a tensor of rank 0 has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[place] for place in range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool(self.equal(value).any())

    def __round__(self, ndigits: None = None) -> Tensor:
        if ndigits is not None:
            raise TypeError(f"a Tensor rounds only to whole numbers, not to {ndigits} digits: scale it first")
        return self.round()

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(
                f"shape {self.shape} does not have one element, so it is neither true nor false: "
                "use any() or all(), and join masks with & and |"
            )
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self.shape or "int" not in self._dtype_name:
            raise TypeError(f"a {self._dtype_name} tensor of shape {self.shape} is not an integer")
        return operator.index(self.item())

    def __format__(self, specification: str) -> str:
        return format(self.item(), specification) if specification else str(self)

    def __repr__(self) -> str:
        settings, shown = np.get_printoptions(), self.detach()
        is_cut, edge = self.size > settings["threshold"], settings["edgeitems"]
        # Only the edges leave the device, with one more element for NumPy to put the dots in place of.
        for axis, length in enumerate(self.shape):
            if is_cut and length > 2 * edge:
                shown = shown.gather([*range(edge + 1), *range(length - edge, length)], axis)
        threshold = 0 if is_cut else None
        details = [np.array2string(shown._readable(), separator=", ", prefix="Tensor(", threshold=threshold)]
        if self.size == 0 or is_cut:
            details.append(f"shape={self.shape}")
        details += [f"dtype={self._dtype_name}", f"device={self.device!r}"]
        if self.requires_grad:
            details.append("requires_grad=True")
        return f"Tensor({', '.join(details)})"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if self.requires_grad:
            raise TypeError("a NumPy array would lose this Tensor's gradient: ask for one with x.numpy()")
        if copy is False and not _dlpack.is_on_host(self):
            raise ValueError(f"a tensor on {self.device} cannot become a NumPy array with no copy")
        return np.asarray(self.numpy(), dtype, copy=copy)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return _dlpack.give(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _core.place_of(self.device)

    def __reduce__(self) -> tuple[Any, ...]:
        """Keeps the values, the device and whether a gradient is wanted, but no history."""
        return _restore, (self._readable(), self.device, self.requires_grad, self._dtype_name)

    __array_namespace__ = _namespace.HiddenFromXarray()
    top_k = _order.top_k

    __add__ = _operator(_core.add)
    __radd__ = _operator(_core.add, swap=True)
    __iadd__ = _accumulating("add")
    __sub__ = _operator(_core.subtract)
    __rsub__ = _operator(_core.subtract, swap=True)
    __isub__ = _accumulating("sub")
    __mul__ = _operator(_core.multiply)
    __rmul__ = _operator(_core.multiply, swap=True)
    __imul__ = _accumulating("mul")
    __truediv__ = _operator(_core.divide)
    __rtruediv__ = _operator(_core.divide, swap=True)
    __itruediv__ = _in_place(_core.divide)
    __floordiv__ = _operator(_core.floor_divide)
    __rfloordiv__ = _operator(_core.floor_divide, swap=True)
    __ifloordiv__ = _in_place(_core.floor_divide)
    __mod__ = _operator(_core.remainder)
    __rmod__ = _operator(_core.remainder, swap=True)
    __imod__ = _in_place(_core.remainder)
    __pow__ = _operator(_core.pow)
    __rpow__ = _operator(_core.pow, swap=True)
    __ipow__ = _in_place(_core.pow)
    __matmul__ = _operator(_core.matmul)
    __rmatmul__ = _operator(_core.matmul, swap=True)
    __imatmul__ = _in_place(_core.matmul)
    __and__ = _operator(_core.bitwise_and)
    __rand__ = _operator(_core.bitwise_and, swap=True)
    __iand__ = _bitwise_in_place(_core.bitwise_and)
    __or__ = _operator(_core.bitwise_or)
    __ror__ = _operator(_core.bitwise_or, swap=True)
    __ior__ = _bitwise_in_place(_core.bitwise_or)
    __xor__ = _operator(_core.bitwise_xor)
    __rxor__ = _operator(_core.bitwise_xor, swap=True)
    __ixor__ = _bitwise_in_place(_core.bitwise_xor)
    __lshift__ = _operator(_core.bitwise_left_shift)
    __rlshift__ = _operator(_core.bitwise_left_shift, swap=True)
    __ilshift__ = _in_place(_core.bitwise_left_shift)
    __rshift__ = _operator(_core.bitwise_right_shift)
    __rrshift__ = _operator(_core.bitwise_right_shift, swap=True)
    __irshift__ = _in_place(_core.bitwise_right_shift)
    __invert__ = _method(_core.bitwise_invert)
    __pos__ = _method(_core.copy)
    __neg__ = _method(_core.negative)
    __abs__ = _method(_core.abs)
    __lt__ = _operator(_core.less)
    __le__ = _operator(_core.less_equal)
    __gt__ = _operator(_core.greater)
    __ge__ = _operator(_core.greater_equal)
    __eq__ = _operator(_core.equal)  # type: ignore[assignment]
    __ne__ = _operator(_core.not_equal)  # type: ignore[assignment]
    __hash__ = None  # type: ignore[assignment]


def _add_methods() -> None:
    for name, operation in OPERATIONS.items():
        # numpy.take and its like would use the attribute in place of their own work.
        if operation.family == "array":
            continue
        if next(iter(operation.inputs)) in ("x", "x1") and name not in vars(Tensor):
            takes_ddof = "correction" in getattr(operation.function, "__text_signature__", "")
            setattr(Tensor, name, (_spread if takes_ddof else _method)(operation.function))


_add_methods()
_core.set_tensor_type(Tensor)


def tensor(x: Any, device: str | None = None, requires_grad: bool = False, *, dtype: Any = None) -> Tensor:
    """A Tensor on x's own memory, unless its layout, `dtype` or `device` needs a copy.

    With no `device`, a Tensor or an array on a GPU stays where it is, and the rest go to the default device.
    With `requires_grad`, it is a new starting point for gradients, with none of x's history.
    """
    made: Tensor
    if isinstance(x, Tensor):
        made, device = x, device or x.device
    else:
        if dtype is not None and isinstance(x, int | float | complex | list | tuple):
            x = _convert.read_numbers(x, _convert.dtype_name(dtype))
        made = _convert.share(x, may_move=device is not None)
        if device is None and not _dlpack.is_on_host(made):
            device = made.device
    if dtype is not None:
        made = made.astype(dtype, copy=False)
    made = made.to(_core.name_of(device))
    return made._trace() if requires_grad else made


def _restore(values: NDArray[Any], device: str, requires_grad: bool, dtype: str) -> Tensor:
    return tensor(values, device, requires_grad, dtype=dtype)
