"""Under any dispatch mode PyTorch cannot construct a subclass of Tensor, so that step is taken outside."""

from typing import Any

import torch

from ._aten.mode import Scope, current
from ._hooks import Hook, hook


@hook(torch.Tensor, "__new__")
def _construct(construct: Hook, /, *args: Any, **kwargs: Any) -> Any:
    """It only allocates, aliases or reads Python's numbers. A mode would hand its result back as a Tensor."""
    if torch.compiler.is_compiling() or current() is None or (args and args[0] is torch.Tensor):
        return construct(*args, **kwargs)
    with Scope(None):
        return construct(*args, **kwargs)
