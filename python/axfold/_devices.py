"""Devices, which Python knows by their names."""

import os
from typing import NamedTuple

from . import _core
from ._containers import Path


class Listing(NamedTuple):
    """One device, or a plugin that offers none: then `device` is None and `description` says why."""

    plugin: str
    path: str
    device: str | None
    description: str


def listings() -> list[Listing]:
    """Every plugin that can be found, with its devices or the reason that it has none."""
    return [Listing(*row) for row in _core._listings()]


def devices() -> list[str]:
    """The names that `device=` takes here, such as 'cpu_omp' and 'cuda:0'."""
    return [listing.device for listing in listings() if listing.device is not None]


def default_device() -> str:
    """Where work runs when nothing says otherwise: AXFOLD_DEVICE, else cpu_omp, else cpu_ref."""
    return _core.name_of(None)


def load_plugin(path: Path) -> None:
    """Loads a plugin, whose name then comes before those found by searching."""
    _core._load_plugin(os.fsencode(path))


def synchronize(device: str | None = None) -> None:
    """Waits for the device's queued work, and raises its late error if it has one."""
    _core._synchronize(device)


def trim(device: str | None = None) -> None:
    """Gives the unused memory in the device's pool back to the system."""
    _core._trim(device)


def set_num_threads(count: int | None) -> None:
    """Gives later calls from every thread up to `count` host threads. None or 0 goes back to the default.

    No result depends on it.
    """
    _core._set_num_threads(0 if count is None else count)


def get_num_threads() -> int:
    """The most host threads that a call from this thread may use. Small work or a busy machine uses fewer."""
    return _core._get_num_threads()


def fallbacks(device: str | None = None) -> int:
    """How many of the device's tasks ran on a host plugin because it does not support them."""
    return _core._fallbacks(device)
