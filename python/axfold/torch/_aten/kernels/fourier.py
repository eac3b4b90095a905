"""The discrete Fourier transform, as fused matrix products.

Signals are planar, (groups, planes, n, lanes): the real parts, and then the imaginary parts if there are any.
A batch lies along the lanes if it fills vectors, and else along the groups. How a signal is split depends on
n alone, so it has the same bits in any batch.
"""

from functools import lru_cache
from typing import Any

import torch

from .... import _core
from ..arrays import dense, empty, lend
from ..casting import cast
from ..formula import Formula

_HALF_PI = 1.5707963267948966
_SHORT, _LARGEST_PRIME = 64, 128  # a length, or a prime, up to these is one product
_RADIX = 32
_FEWEST_LANES, _SLAB = 64, 1 << 17  # signals go in slabs of this many samples, which stay in the cache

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


def _product(a: Any, b: Any, shape: tuple[int, ...]) -> Any:
    out = empty(shape, a)
    _core.matmul(lend(a), lend(b), order="fused", out=lend(out))
    return out


def _factors(cos: Any, sin: Any, dtype: Any) -> tuple[Any, Any]:
    """Complex numbers (.., n) in the form that `_rotated` multiplies by."""
    planes = torch.stack([cos, cos], -2), torch.stack([-sin, sin], -2)
    return cast(planes[0], dtype)[..., None], cast(planes[1], dtype)[..., None]


def _rotated(x: Any, factors: tuple[Any, Any], out: Any) -> Any:
    first, steps = ROTATED.map(x, _core.flip(lend(x), -3), *factors)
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


def _split(x: Any, sign: int, wanted: int) -> Any:
    """Cooley and Tukey's, of at least the first `wanted` frequencies.

    The result is a view, (groups, the digits of the frequency.., planes, lanes).
    """
    groups, planes, n, lanes = x.shape
    radix, kind = _radix_of(n), (sign, x.dtype, x.device)
    if radix is None and n > _LARGEST_PRIME:
        return _by_convolution(x, sign)[:, :, :wanted].transpose(1, 2)
    if radix is None:
        matrix, x = _matrix(n, planes, *kind)[: 2 * wanted], x.view(groups, planes * n, lanes)
        if lanes == 1:
            return _product(x[..., 0], matrix.t(), (groups, 2 * wanted)).view(groups, wanted, 2, 1)
        return _product(matrix, x, (groups, 2 * wanted, lanes)).view(groups, wanted, 2, lanes)
    rest = n // radix
    x = x.view(groups, planes * radix, rest * lanes)
    y = _product(_matrix(radix, planes, *kind), x, (groups, 2 * radix, rest * lanes))
    y = y.view(groups, radix, 2, rest, lanes)
    y = _rotated(y, _twiddles(radix, n, *kind), torch.empty_like(y)).flatten(0, 1)
    return _split(y, sign, -(-wanted // radix)).unflatten(0, (groups, radix)).movedim(1, -3)


def _spectra(x: Any, sign: int, wanted: int) -> Any:
    """Planar, as x is."""
    return dense(_split(dense(x), sign, wanted).movedim(-2, 1)).flatten(2, -2)[:, :, :wanted]


def transform(x: Any, sign: int, wanted: int) -> Any:
    """Σ x[j] · exp(sign · 2πi·jk / n) for k below `wanted`, from (batch, planes, n) to (batch, wanted, 2)."""
    out = empty((len(x), wanted, 2), x)
    count = max(_SLAB // x.shape[-1], 1)
    for signals, target in zip(x.split(count), out.split(count), strict=True):
        if len(signals) >= _FEWEST_LANES:
            found = _spectra(signals.permute(1, 2, 0)[None], sign, wanted)[0].permute(2, 1, 0)
        else:
            found = _spectra(signals[..., None], sign, wanted)[..., 0].mT
        _core.copy(lend(found), out=lend(target))
    return out


@lru_cache(maxsize=4)
def _chirp(n: int, sign: int, dtype: Any, device: Any) -> tuple[Any, Any]:
    """exp(sign · πi·j² / n), and the spectrum of its conjugate on a circle, over the circle's length."""
    length = 1 << (2 * n - 2).bit_length()
    cos, sin = cos_and_sin(sign * torch.arange(n, device=device).square(), 2 * n)
    circle = cos.new_zeros(1, 2, length)
    circle[0, :, :n] = torch.stack([cos, -sin])
    circle[0, :, 1 - n :] = circle[0, :, 1:n].flip(-1)
    spectrum = transform(circle, -1, length)[0]
    _core.divide(lend(spectrum), float(length), out=lend(spectrum))
    return _factors(cos, sin, dtype), _factors(spectrum[:, 0], spectrum[:, 1], dtype)


def _by_convolution(x: Any, sign: int) -> Any:
    """Bluestein's, for a length with no small factor."""
    groups, planes, n, lanes = x.shape
    chirp, spectrum = _chirp(n, sign, x.dtype, x.device)
    length = spectrum[0].shape[-2]
    padded = x.new_zeros(groups, 2, length, lanes)
    padded[:, :planes, :n] = x
    _rotated(padded[:, :, :n], chirp, padded[:, :, :n])
    _rotated(_spectra(padded, -1, length), spectrum, padded)
    return _rotated(_spectra(padded, 1, n), chirp, empty((groups, 2, n, lanes), x))
