"""Times segment_reduce beside numbagg and flox, and beside a plain sum, which reads memory once.

python bench/segments.py [WORD...]
"""

import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import axfold as af
import flox
import numbagg
import numpy as np


def milliseconds(function: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    """The best of three calls, after one that compiles and warms."""
    times = []
    for _ in range(4):
        start = time.perf_counter()
        function(*arguments, **options)
        times.append(time.perf_counter() - start)
    return 1000 * min(times[1:])


def cases() -> Iterator[tuple[str, np.ndarray, np.ndarray, str]]:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((1461, 90, 180), np.float32) * 3 + np.float32(288)
    x[rng.random(x.shape, np.float32) < 0.02] = np.nan
    days = np.arange("2000-01-01", "2004-01-01", dtype="M8[D]")
    years = days.astype("M8[Y]")
    yield "by month", x, days.astype("M8[M]").astype(int) % 12, "mean"
    yield "by day of year", x, (days - years).astype(int), "std"
    yield "by year", x, (years - years[0]).astype(int), "max"
    for shape, segments in [((8_000_000,), 100), ((8_000_000,), 2_000_000), ((250_000, 64), 10_000)]:
        values, ids = x.ravel()[: np.prod(shape)].reshape(shape), rng.integers(0, segments, shape[0])
        for reduction in ("sum", "mean", "std"):
            yield f"unsorted {segments}", values, ids, reduction
            yield f"sorted {segments}", values, np.sort(ids), reduction


def main(words: list[str]) -> None:
    print(f"{'milliseconds':48}{'axfold':>8}{'numbagg':>8}{'flox':>8}{'sum':>8}")
    for name, x, ids, reduction in cases():
        title, segments = f"{reduction} {x.shape} {name}", int(ids.max()) + 1
        if not all(word in title for word in words):
            continue
        theirs = getattr(numbagg, f"group_nan{reduction}")
        times = [
            milliseconds(af.segment_reduce, x, ids, segments, reduction, skip_nan=True),
            milliseconds(theirs, x, ids, axis=0, num_labels=segments),
            milliseconds(
                flox.groupby_reduce, np.moveaxis(x, 0, -1), ids, func=f"nan{reduction}", engine="flox"
            )
            if x.ndim == 3
            else np.nan,
            milliseconds(af.sum, x),
        ]
        print(f"{title:48}" + "".join(f"{each:8.1f}" for each in times), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
