"""Data type functions."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _convert, _core
from .._tensor import Tensor
from ._arguments import SCALARS, Device, DType, Scalar, array

_SIGNED = ("int8", "int16", "int32", "int64")
_UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
_REAL = ("float16", "bfloat16", "float32", "float64")
_COMPLEX = ("complex64", "complex128")
_KINDS = {
    "bool": ("bool",),
    "signed integer": _SIGNED,
    "unsigned integer": _UNSIGNED,
    "integral": _SIGNED + _UNSIGNED,
    "real floating": _REAL,
    "complex floating": _COMPLEX,
    "numeric": _SIGNED + _UNSIGNED + _REAL + _COMPLEX,
}


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def _name(value: Tensor | DType) -> str:
    if isinstance(value, Tensor):
        return value._dtype_name
    if value is None:  # NumPy would read it as float64
        raise TypeError("None is not a dtype")
    return _convert.dtype_name(value.dtype if isinstance(value, np.ndarray | np.generic) else value)


def astype(x: Tensor, dtype: DType, /, *, copy: bool = True, device: Device | None = None) -> Tensor:
    """x in another dtype. With `copy=False` it is x itself, if nothing has to change."""
    x = array(x)
    if not copy and _name(dtype) == x._dtype_name:
        return x if device is None or _core.name_of(device) == x.device else x.to(device)
    return _core.astype(x, dtype, device=device)


def can_cast(from_: Tensor | DType, to: DType, /) -> bool:
    """Whether the standard promotes `from_` to `to`. It promotes no bool or integer to another kind."""
    source, target = _name(from_), _name(to)
    is_related = all((source in _KINDS[kind]) == (target in _KINDS[kind]) for kind in ("bool", "integral"))
    return is_related and _name(_promoted(frozenset((source, target)), frozenset())) == target


def finfo(type: Tensor | DType, /) -> FloatInfo:
    """The limits of a float dtype, or of each part of a complex one."""
    name = _name(type)
    if name not in _REAL + _COMPLEX:
        raise ValueError(f"finfo takes a floating dtype, not {name}")
    if name == "bfloat16":
        highest = float.fromhex("0x1.fep127")
        return FloatInfo(16, 2.0**-7, highest, -highest, 2.0**-126, result_type(name))
    limits: Any = np.finfo(name)
    numbers = (limits.eps, limits.max, limits.min, limits.smallest_normal)
    eps, highest, lowest, smallest_normal = map(float, numbers)
    return FloatInfo(limits.bits, eps, highest, lowest, smallest_normal, limits.dtype)


def iinfo(type: Tensor | DType, /) -> IntegerInfo:
    """The limits of an integer dtype."""
    name = _name(type)
    if name not in _KINDS["integral"]:
        raise ValueError(f"iinfo takes an integer dtype, not {name}")
    limits: Any = np.iinfo(name)
    return IntegerInfo(limits.bits, limits.max, limits.min, limits.dtype)


def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Whether `dtype` is `kind`: a dtype, a name such as 'real floating', or any in a tuple of those."""
    kinds = kind if isinstance(kind, tuple) else (kind,)
    return _name(dtype) in [name for each in kinds for name in _names_of_kind(each)]


def _names_of_kind(kind: DType | str) -> tuple[str, ...]:
    if not isinstance(kind, str) or kind == "bfloat16":
        return (_name(kind),)
    if kind not in _KINDS:
        raise ValueError(f"a kind is a dtype or one of {', '.join(map(repr, _KINDS))}, not {kind!r}")
    return _KINDS[kind]


def result_type(*arrays_and_dtypes: Tensor | Scalar | DType) -> DType:
    """The dtype that the arguments promote to."""
    scalars = frozenset(type(each) for each in arrays_and_dtypes if type(each) in SCALARS)
    names = frozenset(_name(each) for each in arrays_and_dtypes if type(each) not in SCALARS)
    if not names:
        raise ValueError(f"result_type needs an array or a dtype among {arrays_and_dtypes}")
    return _promoted(names, scalars)


@functools.cache
def _promoted(names: frozenset[str], scalars: frozenset[type]) -> DType:
    """Asks the library, so that promotion is stated once."""
    joined = _core.concat([_core.empty(0, dtype=name, device="cpu") for name in sorted(names)])
    return functools.reduce(_core.add, (kind() for kind in SCALARS if kind in scalars), joined).dtype
