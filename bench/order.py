"""Sorts and selections against NumPy's stable sort and partition, and quantiles against faster libraries.

    python bench/order.py [WORD...]     only the cases whose names have every word

Each figure is the rival's time over ours, by the shortest of a few calls in turn.
It exits 1 if one is below its bar.
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import axfold as af
import numpy as np
from numpy.typing import NDArray

DTYPES = ["bool", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]
SHAPES = [
    ((1 << 20,), 0),
    ((30_000,), 0),
    ((100, 3000), 1),
    ((1000, 300), 1),
    ((20_000, 10), 1),
    ((500, 600), 0),
]
DISORDERS = ["random", "sorted", "reversed", "swaps", "two runs"]
SORT_BAR, QUANTILE_BAR = 0.8, 2.0


class Case(NamedTuple):
    ours: Callable[[], Any]
    theirs: Callable[[], Any]


def ratio(case: Case, rounds: int = 3) -> float:
    shortest = [np.inf, np.inf]
    for _ in range(rounds):
        for side, call in enumerate(case):
            start = time.perf_counter()
            call()
            shortest[side] = min(shortest[side], time.perf_counter() - start)
    return shortest[1] / shortest[0]


def drawn(dtype: str, shape: tuple[int, ...]) -> NDArray[Any]:
    rng = np.random.default_rng(0)
    if dtype.startswith("float"):
        return rng.standard_normal(shape).astype(dtype)
    return rng.integers(0, 2 if dtype == "bool" else np.iinfo(dtype).max, shape).astype(dtype)


def disordered(x: NDArray[Any], axis: int, disorder: str) -> NDArray[Any]:
    if disorder == "random":
        return x
    places = np.arange(x.shape[axis])
    if disorder == "reversed":
        places = places[::-1]
    elif disorder == "two runs":
        places = np.concatenate([places[::2], places[1::2]])
    elif disorder == "swaps":  # of one element in 10,000, and at least one pair
        pairs = np.random.default_rng(1).integers(len(places), size=(2, 1 + len(places) // 20_000))
        places[pairs] = places[pairs[::-1]]
    return np.sort(x, axis).take(places, axis)


def sorts(dtype: str, shape: tuple[int, ...], axis: int, function: str) -> Iterator[tuple[str, Case]]:
    values = drawn(dtype, shape)
    for disorder in DISORDERS:
        x = disordered(values, axis, disorder)
        ours, theirs = getattr(af, function), getattr(np, function)
        yield disorder, Case(partial(ours, x, axis), partial(theirs, x, axis, kind="stable"))


def selections(shape: tuple[int, ...]) -> Iterator[tuple[str, Case]]:
    x = drawn("float32", shape)
    yield "top 50", Case(partial(af.top_k, x, 50), partial(np.argpartition, x, -50))
    yield "median", Case(partial(af.median, x, -1), partial(np.median, x, -1))


def temperatures() -> Iterator[tuple[str, Case]]:
    import bottleneck
    import numbagg

    rng = np.random.default_rng(0)
    x = rng.standard_normal((1461, 90, 180), np.float32) * 3 + np.float32(288)
    x[rng.random(x.shape, np.float32) < 0.02] = np.nan
    x[:, 22:45, :60] = np.nan
    median, q = partial(af.median, x, 0, skip_nan=True), [0.1, 0.9]
    yield "median, bottleneck", Case(median, partial(bottleneck.nanmedian, x, 0))
    yield "median, numbagg", Case(median, partial(numbagg.nanmedian, x, axis=0))
    yield (
        "two, numbagg",
        Case(partial(af.quantile, x, q, 0, skip_nan=True), partial(numbagg.nanquantile, x, q, axis=0)),
    )


def rows() -> Iterator[tuple[str, float, Iterator[tuple[str, Case]]]]:
    for function in ("sort", "argsort"):
        for dtype in DTYPES:
            for shape, axis in SHAPES:
                yield f"{function} {dtype} {shape} axis {axis}", SORT_BAR, sorts(dtype, shape, axis, function)
    for shape in [(1 << 22,), (64, 50_257)]:
        yield f"select float32 {shape}", 0, selections(shape)
    yield "quantile float32 (1461, 90, 180) axis 0", QUANTILE_BAR, temperatures()


def main(words: list[str]) -> int:
    print(f"{af.get_num_threads()} threads, NumPy {np.__version__}")
    missed = 0
    for name, bar, cases in rows():
        if all(word in name for word in words):
            found = {label: ratio(case) for label, case in cases}
            missed += sum(each < bar for each in found.values())
            shown = (f"{label} {each:5.2f}{'!' if each < bar else ' '}" for label, each in found.items())
            print(f"{name:42}", *shown, flush=True)
    print(f"{missed} below their bars")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
