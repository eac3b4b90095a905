"""The three operations that torch.fft, stft and istft come down to."""

from math import sqrt
from typing import Any

import torch

from .... import _core
from ..arrays import lend
from ..kernels.fourier import transform
from ..table import Unsupported, computed


def _check(x: Any, dims: list[int], dtypes: tuple[Any, ...]) -> None:
    if x.dtype not in dtypes:
        raise Unsupported(f"it does not take {x.dtype}. Use float32 or float64, or their complex forms")
    if len(set(dims)) < len(dims) or not all(0 <= dim < x.ndim and x.shape[dim] for dim in dims):
        raise Unsupported(f"dim {dims} does not name distinct axes with elements in shape {list(x.shape)}")


def _layout(x: Any, dims: list[int], keeps_last: bool = False) -> list[int]:
    """A result's axes as PyTorch lays them in memory, the outermost first: the batch, and then `dims`."""
    axes = sorted(range(x.ndim), key=x.stride, reverse=True)
    return sorted(axes, key=lambda axis: (axis in dims) + (keeps_last and axis == dims[-1]))


def _along(x: Any, dim: int, sign: int, wanted: int | None = None) -> Any:
    lines, wanted = x.movedim(dim, -1), wanted or x.shape[dim]
    planar = torch.view_as_real(lines.resolve_conj()).mT if x.is_complex() else lines[..., None, :]
    spectra = transform(planar.reshape(-1, *planar.shape[-2:]), sign, wanted)
    return torch.view_as_complex(spectra).view(*lines.shape[:-1], wanted).movedim(-1, dim)


def _finished(found: Any, layout: list[int], normalization: int, lengths: list[int]) -> Any:
    """Divided by 1, √n or n, which `normalization` numbers from 0."""
    count = torch.Size(lengths).numel()
    if not normalization and found.permute(layout).is_contiguous():
        return found
    out = torch.empty_permuted(found.shape, layout, dtype=found.dtype, device=found.device)
    source, target = (torch.view_as_real(each) if each.is_complex() else each for each in (found, out))
    _core.divide(lend(source), (1.0, sqrt(count), float(count))[normalization], out=lend(target))
    return out


@computed("_fft_c2c")
def complex_to_complex(x: Any, dims: list[int], normalization: int, forward: bool) -> Any:
    _check(x, dims, (torch.complex64, torch.complex128))
    found = x if dims else x.clone()
    for dim in sorted(dims, reverse=True):
        found = _along(found, dim, -1 if forward else 1)
    return _finished(found, _layout(x, dims), normalization, [x.shape[dim] for dim in dims])


def _make_real(spectrum: Any, dim: int, length: int) -> None:
    """The frequencies that are their own mirror images, 0 and length / 2, have no imaginary part."""
    for frequency in (0,) if length % 2 else (0, length // 2):
        spectrum.imag.select(dim, frequency).zero_()


@computed("_fft_r2c")
def real_to_complex(x: Any, dims: list[int], normalization: int, onesided: bool) -> Any:
    _check(x, dims, (torch.float32, torch.float64))
    last, length = dims[-1], x.shape[dims[-1]]
    found = _along(x, last, -1, length // 2 + 1)
    _make_real(found, last, length)
    for dim in sorted(dims[:-1], reverse=True):
        found = _along(found, dim, -1)
    if not onesided:
        found = _mirrored(found, dims, length)
    return _finished(found, _layout(x, dims, keeps_last=True), normalization, [x.shape[dim] for dim in dims])


def _mirrored(half: Any, dims: list[int], length: int) -> Any:
    """The whole spectrum of a real signal: the conjugate of frequency k stands at −k."""
    other = half.narrow(dims[-1], 1, (length - 1) // 2).flip(dims)
    for dim in dims[:-1]:
        other = other.roll(1, dim)
    _core.negative(lend(other.imag), out=lend(other.imag))
    return torch.cat([half, other], dims[-1])


@computed("_fft_c2r")
def complex_to_real(x: Any, dims: list[int], normalization: int, length: int) -> Any:
    _check(x, dims, (torch.complex64, torch.complex128))
    last, found = dims[-1], x.narrow(dims[-1], 0, length // 2 + 1)
    for dim in sorted(dims[:-1], reverse=True):
        found = _along(found, dim, 1)
    found = _mirrored(found.resolve_conj(), [last], length)
    _make_real(found, last, length)
    found = _along(found, last, 1).real
    return _finished(found, _layout(x, dims, keeps_last=True), normalization, [found.shape[d] for d in dims])
