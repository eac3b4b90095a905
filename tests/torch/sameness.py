"""What the tests of invariance share."""

import torch

MODES = [torch.enable_grad, torch.no_grad, torch.inference_mode]


def noise(*shapes, dtype=torch.float32):
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, generator=generator, dtype=dtype) for shape in shapes]


def same_bits(a, b):
    bits = [each.detach().flatten().clone().view(torch.uint8) for each in (a, b)]
    return a.shape == b.shape and a.dtype is b.dtype and torch.equal(*bits)
