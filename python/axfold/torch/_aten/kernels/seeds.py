"""From PyTorch's generators to axfold's counter-based random values.

A call takes one seed from the generator, so whatever saves or sets its state works as ever. The default
generator is the host's on every device, which gives a GPU's tensors the values of a CPU's.
"""

from typing import Any

import torch

from ..arrays import NAMES, lend
from ..table import Unsupported

_CPU = torch.device("cpu")
_GOLDEN_RATIO = 0x9E3779B97F4A7C15


def host_generator(generator: Any, device: Any) -> Any:
    """The generator on the host that stands for this one in one call. None is the default."""
    if generator is None:
        return None
    if generator.device.type != device.type:
        raise Unsupported(f"a generator on {generator.device} cannot fill a tensor on {device}")
    if device.type == "cpu":
        return generator
    # A GPU's own kernels move its offset by an amount that depends on the card.
    offset = generator.get_offset()
    generator.set_offset(offset + 4)
    return torch.Generator().manual_seed((generator.initial_seed() + offset // 4 * _GOLDEN_RATIO) % 2**64)


def next_seed(generator: Any, device: Any) -> int:
    """Two words of the Mersenne Twister, as they are."""
    words = torch.empty((), dtype=torch.int64, device=_CPU)
    return int(words.random_(-(2**63), None, generator=host_generator(generator, device))) % 2**64


def draw(distribution: Any, like: Any, dtype: Any, generator: Any) -> Any:
    """An axfold Tensor of `_core.uniform` or `_core.normal` values, with the shape and device of `like`."""
    device = lend(like).device
    seed = next_seed(generator, like.device) if like.numel() else 0
    return distribution(like.shape, seed, dtype=NAMES[dtype], device=device)
