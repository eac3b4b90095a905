"""Fourier transforms under the switch."""

import pytest
import torch
from axfold.torch import reproducible
from sameness import noise, same_bits

# One product, a prime that is one, several factors, a large factor, and Bluestein alone and after a split.
LENGTHS = [1, 2, 9, 64, 127, 400, 4096, 37 * 41, 131, 2 * 3 * 257]


def error(found, wanted):
    return ((found - wanted).norm() / wanted.norm()).item()


@pytest.mark.parametrize("length", LENGTHS)
def test_transforms_are_accurate(length):
    (x,) = noise((2, length), dtype=torch.complex64)
    transforms = [torch.fft.fft, torch.fft.ifft, lambda x: torch.fft.rfft(x.real, norm="ortho")]
    for transform in (*transforms, lambda x: torch.fft.irfft(x, length), lambda x: torch.fft.fft2(x.real)):
        wide = x.to(torch.complex128)
        with reproducible():
            single, double = transform(x), transform(wide)
        assert error(single, transform(wide)) < 5e-7
        assert error(double, transform(wide)) < 2e-15


@pytest.mark.parametrize("length", [9, 400, 131, 2 * 131])
def test_a_signal_is_the_same_in_any_batch_and_layout(length):
    (x,) = noise((400, length))
    with reproducible():
        found = torch.fft.rfft(x)
        assert same_bits(found, torch.fft.rfft(x.t().contiguous(), dim=0).t())
        assert same_bits(found, torch.fft.fft(x)[:, : length // 2 + 1])
        for rows in (slice(3, 4), slice(390, 400)):
            assert same_bits(found[rows], torch.fft.rfft(x[rows]))
            assert same_bits(torch.fft.ifft(found)[rows], torch.fft.ifft(found[rows]))
    assert not found[:, 0].imag.any()


def test_a_spectrogram_streams_inverts_and_has_a_gradient():
    def spectrogram(sound):
        return torch.stft(sound, 400, 160, window=torch.hann_window(400), return_complex=True)

    def gradient(sound):
        return torch.autograd.grad(spectrogram(sound.requires_grad_()).abs().square().mean(), sound)[0]

    (sound,) = noise((16000,))
    with reproducible():
        found, slope = spectrogram(sound), gradient(sound.clone())
        assert same_bits(found[:, :20], spectrogram(sound[:4000])[:, :20])
        restored = torch.istft(found, 400, 160, window=torch.hann_window(400))
    assert error(found, spectrogram(sound)) < 5e-7
    assert error(restored, sound) < 5e-7
    assert error(slope, gradient(sound)) < 1e-6
