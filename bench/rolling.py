"""Times rolling statistics beside bottleneck and numbagg, and shows how the time grows with the window.

    python bench/rolling.py [WORD...]

The exit status is 1 if a case misses its bar, or the time grows faster than the window's logarithm.
"""

import math
import sys
from collections.abc import Iterator
from functools import partial

import axfold as af
import bottleneck
import numbagg
import numpy as np
from race import Method, Run, race, seconds

METHOD = Method(rounds=1, finalists=1, pause=0.02, rounding=math.ceil, long_call=0.05)
STATISTICS = [("mean", 31, 20), ("std", 90, 60), ("max", 5, 1)]  # each with its window and its least count
WINDOWS = [10, 100, 1000, 10_000, 100_000, 1_000_000]

# Over the logarithm's own growth. Windows that outgrow the cache work at the speed of memory.
MOST_EXCESS = 6


def temperatures() -> np.ndarray:
    """Four years of days, with gaps and with land."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((1461, 90, 180), np.float32) * 3 + np.float32(288)
    x[rng.random(x.shape, np.float32) < 0.02] = np.nan
    x[:, 22:45, :60] = np.nan
    return x


def layouts(x: np.ndarray) -> Iterator[tuple[str, np.ndarray, int, float]]:
    """Each with its axis and its bar."""
    yield "columns", x, 0, 2
    yield "vector", x.ravel()[:20_000_000], 0, 1
    yield "rows", x.reshape(-1, 1461), 1, 1


def rivals(x: np.ndarray, reduction: str, window: int, least: int, axis: int) -> dict[str, Run]:
    return {
        library.__name__: partial(function, x, window=window, min_count=least, axis=axis)
        for library in (bottleneck, numbagg)
        if (function := getattr(library, f"move_{reduction}", None))
    }


def main(words: list[str]) -> int:
    x, held = temperatures(), []
    for layout, data, axis, bar in layouts(x):
        for reduction, window, least in STATISTICS:
            title = f"{reduction} of {window}, {layout} {data.shape}"
            if all(word in title for word in words):
                center = reduction == "mean"
                mine = partial(af.rolling, data, window, reduction, center, least, axis=axis, skip_nan=True)
                peer, ratio, times = race(mine, rivals(data, reduction, window, least, axis), METHOD)
                print(f"{title:40}{1000 * min(times):7.1f} ms{ratio:6.1f}x {peer} (bar {bar})", flush=True)
                held.append(ratio >= bar)
    vector = x.ravel()[:8_000_000]
    for reduction, _, _ in STATISTICS:
        title = f"growth of {reduction}"
        if all(word in title for word in words):
            runs = [
                partial(af.rolling, vector, each, reduction, min_count=1, skip_nan=True) for each in WINDOWS
            ]
            times = [seconds(run, METHOD) for run in runs]
            print(
                f"{title:16}",
                *(f"{w}: {1000 * t:.1f} ms" for w, t in zip(WINDOWS, times, strict=True)),
                sep="   ",
            )
            held.append(times[-1] / times[0] <= MOST_EXCESS * math.log(WINDOWS[-1], WINDOWS[0]))
    return 0 if held and all(held) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
