"""The discrete Fourier transform, as fused matrix products.

A signal is planar, (batch, planes, n): its real parts, and then its imaginary parts if it has any. How it is
split depends on n alone, so a signal has the same bits in any batch.
"""

from functools import lru_cache
from typing import Any

import torch

from ... import _core
from .arrays import empty, lend
from .casting import cast
from .formula import Formula

_HALF_PI = 1.5707963267948966
# A length up to the first is one product, and so is a prime up to the second. Others split by about the third.
_SHORT, _LARGEST_PRIME, _RADIX = 64, 128, 32

QUARTER_TURNS = Formula(lambda rest, n: rest / n * _HALF_PI)
ROTATED = Formula(lambda x, swapped, cos, signed_sin: x.fma(cos, swapped * signed_sin))


def cos_and_sin(k: Any, n: int) -> tuple[Any, Any]:
    """Of 2πk / n in float64, for int64 k. Quarter turns come off in integers, so 0 and ±1 are exact."""
    k = k % n
    quarters = (8 * k + n) // (2 * n)
    cos = QUARTER_TURNS.run(torch.float64, 4 * k - quarters * n, float(n))
    sin = torch.empty_like(cos)
    _core.sin(lend(cos), out=lend(sin))
    _core.cos(lend(cos), out=lend(cos))
    around = torch.stack([cos, -sin, -cos, sin])
    return around.gather(0, quarters[None] % 4)[0], around.gather(0, (quarters[None] + 3) % 4)[0]


def dense(x: Any) -> Any:
    """A row-major copy. axfold's is the quicker where axes change places."""
    if x.is_contiguous():
        return x
    out = empty(x.shape, x)
    _core.copy(lend(x), out=lend(out))
    return out


def _product(a: Any, b: Any, shape: tuple[int, ...]) -> Any:
    out = empty(shape, a)
    _core.matmul(lend(a), lend(b), order="fused", out=lend(out))
    return out


def _factors(cos: Any, sin: Any, dtype: Any) -> tuple[Any, Any]:
    """Complex numbers (.., n) in the form that `_rotated` multiplies by."""
    return cast(torch.stack([cos, cos], -2), dtype), cast(torch.stack([-sin, sin], -2), dtype)


def _rotated(x: Any, factors: tuple[Any, Any], out: Any) -> Any:
    first, steps = ROTATED.map(x, _core.flip(lend(x), -2), *factors)
    _core.apply(first, steps, out=lend(out))
    return out


@lru_cache(maxsize=64)
def _matrix(n: int, planes: int, sign: int, dtype: Any, device: Any) -> Any:
    """Its rows are (frequency, plane), and its columns (plane, time)."""
    counting = torch.arange(n, device=device)
    cos, sin = cos_and_sin(sign * counting[:, None] * counting, n)
    rows = torch.stack([cos, -sin, sin, cos], 1).view(2 * n, 2 * n)
    return cast(rows[:, : planes * n].contiguous(), dtype)


@lru_cache(maxsize=16)
def _twiddles(radix: int, n: int, sign: int, dtype: Any, device: Any) -> tuple[Any, Any]:
    turns = sign * torch.arange(radix, device=device)[:, None] * torch.arange(n // radix, device=device)
    return _factors(*cos_and_sin(turns, n), dtype)


def _radix_of(n: int) -> int | None:
    divisors = [d for d in range(2, _LARGEST_PRIME + 1) if n % d == 0 and d * d <= n]
    if n <= _SHORT or not divisors:
        return None
    return max(d for d in divisors if d <= max(_RADIX, divisors[0]))


def _split(x: Any, sign: int) -> Any:
    """Cooley and Tukey's. The result is a view, (batch, the digits of the frequency.., plane)."""
    batch, planes, n = x.shape
    radix, kind = _radix_of(n), (sign, x.dtype, x.device)
    if radix is None and n > _LARGEST_PRIME:
        return _by_convolution(x, sign)
    if radix is None:
        matrix = _matrix(n, planes, *kind)
        return _product(x.view(batch, planes * n), matrix.t(), (batch, 2 * n)).view(batch, n, 2)
    rest = n // radix
    y = _product(_matrix(radix, planes, *kind), x.view(batch, planes * radix, rest), (batch, 2 * radix, rest))
    y = y.view(batch, radix, 2, rest)
    y = _rotated(y, _twiddles(radix, n, *kind), torch.empty_like(y))
    return _split(y.view(batch * radix, 2, rest), sign).unflatten(0, (batch, radix)).movedim(1, -2)


def transform(x: Any, sign: int) -> Any:
    """Σ x[j] · exp(sign · 2πi·jk / n) of a planar signal, as (batch, n, 2)."""
    return dense(_split(dense(x), sign)).view(len(x), x.shape[-1], 2)


@lru_cache(maxsize=4)
def _chirp(n: int, sign: int, dtype: Any, device: Any) -> tuple[Any, Any]:
    """exp(sign · πi·j² / n), and the spectrum of its conjugate on a circle, over the circle's length."""
    length = 1 << (2 * n - 2).bit_length()
    cos, sin = cos_and_sin(sign * torch.arange(n, device=device).square(), 2 * n)
    circle = cos.new_zeros(1, 2, length)
    circle[0, :, :n] = torch.stack([cos, -sin])
    circle[0, :, 1 - n :] = circle[0, :, 1:n].flip(-1)
    spectrum = transform(circle, -1)[0]
    _core.divide(lend(spectrum), float(length), out=lend(spectrum))
    return _factors(cos, sin, dtype), _factors(spectrum[:, 0], spectrum[:, 1], dtype)


def _by_convolution(x: Any, sign: int) -> Any:
    """Bluestein's, for a length with no small factor."""
    batch, planes, n = x.shape
    chirp, spectrum = _chirp(n, sign, x.dtype, x.device)
    padded = x.new_zeros(batch, 2, spectrum[0].shape[-1])
    padded[:, :planes, :n] = x
    _rotated(padded[..., :n], chirp, padded[..., :n])
    _rotated(transform(padded, -1).mT, spectrum, padded)
    return _rotated(transform(padded, 1).mT[..., :n], chirp, empty((batch, 2, n), x)).mT
