"""The order rule of docs/numerics.md in NumPy, for float input. It shares no code with the library."""

import builtins
import ctypes
import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

Axes = int | Sequence[int] | None


def _working(x: np.ndarray) -> np.ndarray:
    if x.dtype.kind in "biu":
        raise TypeError("integer results do not depend on the order: compare with NumPy")
    return x.astype(np.float64 if x.dtype == np.float64 else np.float32)


def _stored(result: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return np.where(np.isnan(result), np.nan, result).astype(dtype)


def _rows(x: np.ndarray, axis: Axes) -> np.ndarray:
    """Kept axes first, then one axis with the reduced elements in row-major order."""
    if x.ndim == 0:
        return _working(x).reshape(1)
    axes = range(x.ndim) if axis is None else axis
    reduced = sorted(np.lib.array_utils.normalize_axis_tuple(axes, x.ndim))
    kept = [a for a in range(x.ndim) if a not in reduced]
    shape = [x.shape[a] for a in kept] + [math.prod(x.shape[a] for a in reduced)]
    return _working(x).transpose(kept + reduced).reshape(shape)


def _padded(rows: np.ndarray, identity: float) -> np.ndarray:
    """The last axis filled up to a power of two, which leaves the tree's value unchanged."""
    count = rows.shape[-1]
    width = 1 << max(count - 1, 0).bit_length()
    return np.pad(rows, [(0, 0)] * (rows.ndim - 1) + [(0, width - count)], constant_values=identity)


def _tree_sum(rows: np.ndarray) -> np.ndarray:
    rows = _padded(rows, 0)
    while rows.shape[-1] > 1:
        rows = rows[..., 0::2] + rows[..., 1::2]
    return rows[..., 0] + np.float32(0)


@np.errstate(all="ignore")
def sum(x: np.ndarray, axis: Axes = None) -> np.ndarray:
    return _stored(_tree_sum(_rows(x, axis)), x.dtype)


@np.errstate(all="ignore")
def mean(x: np.ndarray, axis: Axes = None) -> np.ndarray:
    rows = _rows(x, axis)
    quotient = _tree_sum(rows).astype(np.float64) / rows.shape[-1]
    return _stored(quotient.astype(rows.dtype), x.dtype)


@np.errstate(all="ignore")
def prod(x: np.ndarray, axis: Axes = None) -> np.ndarray:
    significands, exponents = np.frexp(_padded(_rows(x, axis), 1))
    exponent = exponents.sum(-1, dtype=np.int64)
    while significands.shape[-1] > 1:
        significands, exponents = np.frexp(significands[..., 0::2] * significands[..., 1::2])
        exponent += exponents.sum(-1, dtype=np.int64)
    return _stored(np.ldexp(significands[..., 0], np.clip(exponent, -5000, 5000)), x.dtype)


@np.errstate(all="ignore")
def cumsum(x: np.ndarray, axis: int) -> np.ndarray:
    """Element i is the tree sum of elements 0..i."""
    rows = np.moveaxis(_working(x), axis, -1)
    index = np.arange(rows.shape[-1])
    half = 1
    while half < len(index):
        right = index[index & half != 0]
        rows[..., right] += rows[..., (right & -half) - 1]
        half *= 2
    return _stored(np.moveaxis(rows + np.float32(0), -1, axis), x.dtype)


@np.errstate(all="ignore")
def matmul(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The tree sum over k of the products, each rounded to the working type."""
    products = _working(a)[..., :, None, :] * _working(b).swapaxes(-1, -2)[..., None, :, :]
    return _stored(_tree_sum(products), a.dtype)


def _float_info(dtype: np.dtype) -> np.finfo:
    if dtype.name != "bfloat16":
        return np.finfo(dtype)
    import ml_dtypes

    return ml_dtypes.finfo(dtype)


def _multiply_add(dtype: np.dtype) -> np.ufunc:
    """libm's, as NumPy has none."""
    real = np.ctypeslib.as_ctypes_type(dtype)
    function = getattr(ctypes.CDLL("libm.so.6"), "fma" if dtype == np.float64 else "fmaf")
    function.restype, function.argtypes = real, [real] * 3
    return np.frompyfunc(function, 3, 1)


@np.errstate(all="ignore")
def fused_matmul(a: np.ndarray, b: np.ndarray, bias: np.ndarray | None = None) -> np.ndarray:
    """The tree sum of chains of 128 multiply-adds, and then the bias. Slow."""
    left, right = np.broadcast_arrays(
        _working(a)[..., :, None, :], _working(b).swapaxes(-1, -2)[..., None, :, :]
    )
    multiply_add = _multiply_add(left.dtype)
    chains = np.zeros((*left.shape[:-1], math.ceil(left.shape[-1] / 128)), left.dtype)
    for k in range(left.shape[-1]):
        chains[..., k // 128] = multiply_add(left[..., k], right[..., k], chains[..., k // 128])
    return _stored(_tree_sum(chains) + (0 if bias is None else _working(bias)), a.dtype)


def exact_sum(x: np.ndarray, divisor: int = 1) -> np.floating:
    """The real sum of finite values over `divisor`, rounded once to nearest, ties to even. Slow."""
    total = builtins.sum(map(Fraction, x.astype(np.float64).ravel().tolist()), Fraction(0)) / divisor
    info = _float_info(x.dtype)
    exponent = total.numerator.bit_length() - total.denominator.bit_length()
    exponent -= abs(total) < Fraction(2) ** exponent
    spacing = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    rounded = round(total / spacing) * spacing
    if abs(rounded) > float(info.max):
        return x.dtype.type(math.inf if rounded > 0 else -math.inf)
    return x.dtype.type(-float(-rounded) if total < 0 else float(rounded))
