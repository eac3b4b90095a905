"""Masks, index arrays, searches and sets against NumPy.

    python bench/indexing.py [WORD...]     only the cases whose names have every word

Each figure is NumPy's time over ours, by the shortest of a few calls in turn.
"""

import sys
from collections.abc import Iterator
from functools import partial
from operator import getitem, setitem
from typing import Any

import axfold as af
import numpy as np
from order import Case, ratio

SIDE = 2048
SIZE = SIDE * SIDE


def both(name: str, *arguments: Any) -> Case:
    return Case(partial(getattr(af, name), *arguments), partial(getattr(np, name), *arguments))


def reading(x: Any, key: Any) -> Case:
    return Case(partial(getitem, af.tensor(x), key), partial(getitem, x, key))


def writing(x: Any, key: Any, value: Any = None) -> Case:
    value = x[key] if value is None else value
    return Case(partial(setitem, af.tensor(x), key, value), partial(setitem, x, key, value))


def cases() -> Iterator[tuple[str, dict[str, Case]]]:
    rng = np.random.default_rng(0)
    x = rng.random(SIZE, np.float32)
    square = x.reshape(SIDE, SIDE)
    masks = {f"{share:.0%}": x < share for share in (0.01, 0.5, 0.99)}
    yield "x[mask]", {name: reading(x, mask) for name, mask in masks.items()}
    yield "x[mask] = values", {name: writing(x, mask) for name, mask in masks.items()}
    yield "x[mask] = 0", {name: writing(x.copy(), mask, 0) for name, mask in masks.items()}
    yield "nonzero vector", {name: both("nonzero", mask) for name, mask in masks.items()}
    yield "nonzero matrix", {name: both("nonzero", mask.reshape(SIDE, -1)) for name, mask in masks.items()}

    lines, places = rng.integers(SIDE, size=SIDE // 2), rng.integers(SIZE, size=SIZE // 4)
    keys = {
        "elements": (x, places),
        "pairs": (square, (places // SIDE, places % SIDE)),
        "rows": (square, lines),
        "columns": (square, (slice(None), lines)),
        "ten": (x, places[:10]),
    }
    yield "x[indices]", {name: reading(*pair) for name, pair in keys.items()}
    yield "x[indices] = values", {name: writing(*pair) for name, pair in keys.items()}

    part, integers = x[: SIZE // 8], rng.integers(100_000, size=SIZE // 8)
    ordered = np.sort(part)
    yield (
        "searchsorted",
        {
            "in 100": both("searchsorted", np.sort(part[:100]), part),
            "in as many": both("searchsorted", ordered, part),
            "sorted": both("searchsorted", ordered, ordered),
            "one": both("searchsorted", ordered, part[:1]),
        },
    )
    for name in ("unique_values", "unique_counts", "unique_all"):
        yield name, {"float32": both(name, part), "int64": both(name, integers)}
    yield (
        "isin",
        {
            "in 4": both("isin", part, part[:4]),
            "float32": both("isin", part, part[:10_000]),
            "int64": both("isin", integers, integers[:10_000]),
        },
    )
    yield (
        "others",
        {
            "repeat 2": both("repeat", x, 2),
            "repeat each": both("repeat", part, integers % 4),
            "tile": both("tile", part, 4),
            "roll": both("roll", square, 5, 1),
            "tril": both("tril", square),
            "diff": both("diff", square),
        },
    )


def main(words: list[str]) -> None:
    print(f"{af.get_num_threads()} threads, NumPy {np.__version__}")
    for name, row in cases():
        if all(word in name for word in words):
            print(f"{name:20}", *(f"{label} {ratio(case):5.2f} " for label, case in row.items()), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
