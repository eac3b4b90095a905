"""The switch rests on private interfaces of PyTorch, which come and go."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

TESTED = "2.16"


@contextmanager
def needing_private_interfaces() -> Iterator[None]:
    try:
        yield
    except (AttributeError, ImportError) as error:
        raise RuntimeError(
            f"axfold.torch.reproducible cannot work with PyTorch {torch.__version__}, which lacks what "
            f"it needs ({error}). It is tested with PyTorch {TESTED}: install that, or a newer axfold"
        ) from error
