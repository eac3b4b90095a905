"""How a test, or its worker, learns which side of the switch it is on."""

import torch

_library = torch.library.Library("probes", "DEF")
_library.define("unknown(Tensor x) -> Tensor")
_library.impl("unknown", lambda x: x.clone(), "CPU")


def unknown():
    """Calls an operation that the table will never have."""
    return torch.ops.probes.unknown(torch.ones(1))


def is_inside(*_):
    """By the bits: PyTorch's own first draw from this seed is 0.4963."""
    return round(torch.rand((), generator=torch.Generator().manual_seed(0)).item(), 4) != 0.4963


class Sides(torch.utils.data.Dataset):
    def __len__(self):
        return 2

    __getitem__ = is_inside
