"""Tensor.__array_namespace__, by which libraries find axfold.array_api."""

import importlib
import sys
from collections.abc import Callable
from types import MethodType, ModuleType
from typing import Any

VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


def __array_namespace__(self: Any, /, *, api_version: str | None = None) -> ModuleType:
    """axfold.array_api, which serves the earlier versions of the standard too."""
    if api_version is not None and api_version not in VERSIONS:
        raise ValueError(f"api_version must be one of {', '.join(VERSIONS)}, not {api_version!r}")
    return importlib.import_module("axfold.array_api")


class HiddenFromXarray:
    """The method above, for every caller but xarray.

    xarray turns a Tensor into a NumPy array, and programs rely on that. If it saw the method it would keep
    the Tensor, and then ask the namespace for functions outside the standard, such as nanmean.
    """

    def __get__(self, tensor: Any, kind: type | None = None) -> Callable[..., ModuleType]:
        if tensor is None:
            return __array_namespace__
        if sys._getframe(1).f_globals.get("__name__", "").startswith("xarray."):
            raise AttributeError("xarray takes a Tensor as a NumPy array")
        return MethodType(__array_namespace__, tensor)
