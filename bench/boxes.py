"""What boxes cost a Partial: the time beside the one call's, and the bytes that a grid of workers sends.

python bench/boxes.py
"""

import copy
import itertools
import timeit
from functools import partial
from typing import Any

import axfold as af
import numpy as np

SHAPE = (1461, 90, 180)
CHUNKS = [(1461, 23, 180), (365, 45, 90), (1461, 7, 11)]
LARGE, GRID = (36500, 720, 1440), 10


def in_boxes(name: str, x: Any, chunk: tuple[int, ...], axis: Any, weights: Any) -> Any:
    """A partial for each box, merged in pairs."""
    whole = af.Partial(name, x.shape, x.dtype, axis, skip_nan=True)
    starts = list(itertools.product(*(range(0, n, step) for n, step in zip(x.shape, chunk, strict=True))))
    while True:
        parts = []
        for start in starts:
            box = tuple(slice(at, at + step) for at, step in zip(start, chunk, strict=True))
            own = None if weights is None else weights[box[1]]
            parts.append(copy.copy(whole).feed(x[box], start, weights=own))
        while len(parts) > 1:
            pairs = itertools.zip_longest(parts[::2], parts[1::2])
            parts = [left if right is None else left.merge(right) for left, right in pairs]
        whole = parts[0]
        if not whole.passes_left:
            return whole.finish()
        whole.next_pass()


def report_times() -> None:
    x = np.random.default_rng(0).standard_normal(SHAPE, np.float32)
    x[x > 2] = np.nan
    area = np.cos(np.linspace(-1.5, 1.5, SHAPE[1], dtype=np.float32))[:, None]
    print(f"ms for {SHAPE} on one thread: the one call, and then boxes of {CHUNKS}")
    for name, axis, weights in [("mean", 0, None), ("mean", (1, 2), area), ("std", None, None)]:
        calls = [partial(getattr(af, name), x, axis, weights=weights, skip_nan=True)]
        calls += [partial(in_boxes, name, x, chunk, axis, weights) for chunk in CHUNKS]
        times = [min(timeit.repeat(call, number=1, repeat=3)) for call in calls]
        print(f"{name:5}{axis!s:8}", *(f"{1000 * seconds:8.1f}" for seconds in times))


def report_bytes() -> None:
    """A worker's partial is for its own groups. Its box is the fourth along each reduced axis."""
    piece = tuple(length // GRID for length in LARGE)
    ones = np.broadcast_to(np.float32(1), piece)
    print(f"bytes of one of {GRID**3} workers' partials of {LARGE}, in tree and in exact order")
    for axes in [(0,), (1, 2), (0, 1, 2)]:
        shape = [LARGE[axis] if axis in axes else piece[axis] for axis in range(3)]
        start = [3 * piece[axis] if axis in axes else 0 for axis in range(3)]
        fed = [af.Partial("mean", shape, ones.dtype, axes, order=order) for order in ("tree", "exact")]
        print(f"mean {axes!s:10}", *(f"{len(bytes(each.feed(ones, start))):12,}" for each in fed))


if __name__ == "__main__":
    af.set_num_threads(1)
    report_times()
    report_bytes()
