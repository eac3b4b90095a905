"""Samples for the rows that PyTorch's lists do not reach."""

import torch

aten = torch.ops.aten
FLOATS = (torch.float32, torch.float64, torch.bfloat16, torch.float16)

# From a name to a function, its dtypes, and what makes a list of its args from a dtype.
OWN_SAMPLES = {}


def add(name, function, *shapes, dtypes=FLOATS, gradient=False):
    """The function is given a random tensor of each shape."""

    def make(dtype):
        return [tuple(torch.randn(shape).to(dtype).requires_grad_(gradient) for shape in shapes)]

    OWN_SAMPLES[name] = function, dtypes, make


def awkward(dtype, turn=0):
    """Every kind of number, in a length that leaves a tail after any vector. Two turns make every pair."""
    limits = torch.finfo(dtype)
    sizes = (
        0.0,
        limits.tiny * limits.eps,
        limits.tiny,
        0.3,
        0.5,
        1.0,
        2.5,
        30.0,
        limits.max,
        torch.inf,
        torch.nan,
    )
    kinds = torch.tensor([sign * size for size in sizes for sign in (1, -1)], dtype=torch.float64).to(dtype)
    places = torch.arange(len(kinds) ** 2 + 11)
    return kinds[places // len(kinds) ** turn % len(kinds)]
