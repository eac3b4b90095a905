"""The cases of layers.py and gpu/compare_layers.py. Each module here has a list, CASES."""

import importlib
import pkgutil
from collections.abc import Callable
from typing import Any, NamedTuple

import axfold as af
import numpy as np
import torch


class Case(NamedTuple):
    """`inputs` makes up to four arrays, which the two calls know as x, y, z and w."""

    name: str
    inputs: str  # such as "f4(8, 128, 768), f4(768)": see make_inputs
    ours: str  # with `af`
    torch: str  # with `torch` and `F`
    has_bar: bool = True  # False for a case that is only shown
    has_gradient: bool = True


def all_cases() -> list[Case]:
    modules = pkgutil.iter_modules(__path__, f"{__name__}.")
    return [case for module in modules for case in importlib.import_module(module.name).CASES]


def make_inputs(text: str) -> tuple[Any, ...]:
    """NumPy arrays."""
    rng = np.random.default_rng(0)
    makers: dict[str, Any] = {
        "f4": lambda *shape: rng.standard_normal(shape, np.float32),
        "f8": lambda *shape: rng.standard_normal(shape),
        "positive": lambda *shape: rng.random(shape, np.float32) + 0.5,
        "ids": lambda limit, *shape: rng.integers(0, limit, shape),
        "np": np,
    }
    return eval(f"({text},)", makers)


def function(text: str, count: int) -> Callable[..., Any]:
    names = {"af": af, "torch": torch, "F": torch.nn.functional}
    return eval(f"lambda {', '.join('xyzw'[:count])}: {text}", names)
