"""The switch that a user sees."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal


class NotReproducibleError(NotImplementedError):
    """Inside `reproducible`, PyTorch was asked for an operation whose bits axfold cannot vouch for."""

    __module__ = "axfold.torch"


@contextmanager
def reproducible(*, unknown: Literal["raise", "report"] = "raise") -> Iterator[Counter[str]]:
    """Inside, PyTorch's results have the same bits on any machine, thread count and batch size.

    An operation for which axfold cannot promise that raises NotReproducibleError. With unknown="report" PyTorch
    runs it, and one warning at the end lists all of them. The block is given a count of their calls, by name.
    """
    from ._aten.mode import Mode

    if unknown not in ("raise", "report"):
        raise ValueError(f"unknown is 'raise' or 'report', not {unknown!r}")
    mode = Mode(lets_unknown_run=unknown == "report")
    try:
        with mode:
            yield mode.unknown
    finally:
        if mode.unknown:
            warnings.warn(mode.report(), RuntimeWarning, stacklevel=3)
