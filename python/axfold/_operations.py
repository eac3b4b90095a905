"""The library's table of operations, from which Tensor's methods and axfold.torch are made."""

from collections.abc import Callable
from typing import Any, NamedTuple

from . import _core, _scans


class Operation(NamedTuple):
    function: Callable[..., Any]
    family: str
    inputs: dict[str, str]  # the kind of each, by its name
    has_gradient: bool
    takes_complex: bool


OPERATIONS = {
    name: Operation(getattr(_core, name), family, dict(inputs), *traits)
    for name, family, inputs, *traits in _core._operations
}
OPERATIONS["cumulative_sum"] = OPERATIONS["cumsum"]._replace(function=_scans.cumulative_sum)
OPERATIONS["cumulative_prod"] = OPERATIONS["cumprod"]._replace(function=_scans.cumulative_prod)
