"""How time grows with the size of a job: each case at its usual size, and at ten times that.

    PYTHONPATH=build/release/python python bench/growth.py [WORD...]

Words choose the cases whose names have them all. It ends with status 1 if a case grows faster than n log n.
"""

import gc
import math
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import axfold as af
import numpy as np

FACTOR = 10
NOISE = 2  # also covers the larger job's leaving a cache; quadratic growth gives a ratio near 100
TURNS = 3

# A case prepares a job of size n, and gives the work to time.
Work = Callable[[], object]


def leaf(*shape: int) -> af.Tensor:
    return af.tensor(np.ones(shape, np.float32), requires_grad=True)


def steps(w: af.Tensor, rows: Any, written: Any) -> None:
    loss = w.sum()
    for row in rows:
        loss = loss + (w * row).sum()
        af.accumulate(written, 1)


def steps_with_unrelated_writes(n: int) -> Work:
    return partial(steps, leaf(8), np.ones((n, 8), np.float32), np.zeros(8, np.float32))


def steps_on_one_array(n: int) -> Work:
    row = np.ones(8, np.float32)
    return partial(steps, leaf(8), [row] * n, row)


def backward_through(views: Callable[[int], Any]) -> Callable[[int], Work]:
    return lambda n: sum(views(n)).backward


def elements_of_two_rows(n: int) -> Any:
    x = leaf(2, n // 2)
    return (x[divmod(at, n // 2)] for at in range(n))


def elements_of_fresh_views(n: int) -> Any:
    x = leaf(n // 4, 4)
    return (x.T[at % 4, at // 4] for at in range(n))


def chain_of_views(n: int) -> Work:
    view = leaf(n + 1)
    for _ in range(n):
        view = view[1:]
    return view.backward


def writes_to_views(n: int) -> Work:
    w, out = leaf(1), af.zeros(n, dtype="float32")
    return lambda: sum(af.multiply(w, 2, out=out[at : at + 1]).detach() for at in range(n))


def repeated_backward(n: int) -> Work:
    loss = (leaf(8) * 2).sum()
    return lambda: [loss.backward() for _ in range(n)]


def freeing_a_tape(n: int) -> Work:
    w = leaf(8)
    return [sum((w * row).sum() for row in np.ones((n, 8), np.float32))].clear


def shuffled_pieces(n: int) -> Work:
    x, total = np.ones(3 * n, np.float32), af.Partial("sum", 3 * n, "float32")
    offsets = (3 * np.random.default_rng(0).permutation(n)).tolist()

    def work() -> None:
        for offset in offsets:
            total.feed(x[offset : offset + 3], offset)
        total.finish()

    return work


def shuffled_boxes(n: int) -> Work:
    side, box = math.isqrt(n), np.ones((2, 3), np.float32)
    total = af.Partial("sum", (2 * side, 3 * side), "float32")
    places = [divmod(at, side) for at in np.random.default_rng(0).permutation(side * side).tolist()]

    def work() -> None:
        for row, column in places:
            total.feed(box, (2 * row, 3 * column))
        total.finish()

    return work


CASES: list[tuple[str, int, Callable[[int], Work]]] = [
    ("steps, each with an unrelated write", 2_000, steps_with_unrelated_writes),
    ("steps on one array that each overwrites", 2_000, steps_on_one_array),
    ("backward through one-element views", 10_000, backward_through(leaf)),
    ("backward through views x[i, j]", 10_000, backward_through(elements_of_two_rows)),
    ("backward through views x.T[i, j]", 10_000, backward_through(elements_of_fresh_views)),
    ("backward through a chain of views", 10_000, chain_of_views),
    ("backward to many leaves", 10_000, backward_through(lambda n: (leaf(1) for _ in range(n)))),
    ("backward again and again", 10_000, repeated_backward),
    ("traced writes to views of one tensor", 10_000, writes_to_views),
    ("freeing a tape", 10_000, freeing_a_tape),
    ("pieces fed to a Partial in random order", 4_000, shuffled_pieces),
    ("boxes fed to a Partial in random order", 4_000, shuffled_boxes),
]


def seconds(prepare: Callable[[int], Work], n: int) -> float:
    work = prepare(n)
    gc.collect()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def report(name: str, n: int, prepare: Callable[[int], Work]) -> bool:
    """The best of a few turns each, taken alternately."""
    turns = [[seconds(prepare, size) for size in (n, FACTOR * n)] for _ in range(TURNS)]
    usual, large = np.min(turns, axis=0)
    is_met = bool(large / usual <= NOISE * FACTOR * math.log(FACTOR * n) / math.log(n))
    figures = f"{n:7,} {usual:8.4f} {FACTOR * n:8,} {large:8.4f} {large / usual:6.1f}"
    print(f"{name:42} {figures}  {'ok' if is_met else 'MISSED'}", flush=True)
    return is_met


def main(words: list[str]) -> int:
    chosen = [case for case in CASES if all(word.lower() in case[0].lower() for word in words)]
    if not chosen:
        print(
            f"no case has all of {words}. They are:",
            *(name for name, _, _ in CASES),
            sep="\n",
            file=sys.stderr,
        )
        return 2
    print(f"{'':42} {'n':>7} {'seconds':>8} {'n':>8} {'seconds':>8} {'ratio':>6}")
    results = [report(*case) for case in chosen]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
