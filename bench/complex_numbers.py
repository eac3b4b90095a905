"""Times complex arithmetic beside NumPy, and prints the table of docs/complex.md.

python bench/complex_numbers.py
"""

import math
from functools import partial

import axfold as af
import numpy as np
from race import Method, race

METHOD = Method(rounds=3, finalists=1, pause=0.1, rounding=math.ceil, long_call=0.01)
DTYPES = ["complex64", "complex128"]
OPERANDS = {"sum": 1, "add": 2, "multiply": 2, "divide": 2, "abs": 1, "exp": 1, "matmul": 2}
SIDES = [128, 2048]  # in the cache, and beyond it
LARGEST_PRODUCT = 512


def speedup(name: str, dtype: str, side: int) -> float:
    side = min(side, LARGEST_PRODUCT) if name == "matmul" else side
    parts = np.random.default_rng(0).random((OPERANDS[name], side, 2 * side))
    arrays = parts.view(complex).astype(dtype)
    mine, theirs = (partial(getattr(library, name), *arrays) for library in (af, np))
    return race(mine, {"numpy": theirs}, METHOD).ratio


def main() -> None:
    columns = [(dtype, side) for side in SIDES for dtype in DTYPES]
    print("| |", " | ".join(f"{dtype}, {side}²" for dtype, side in columns), "|")
    for name in OPERANDS:
        print(
            f"| `{name}` |",
            " | ".join(f"{speedup(name, *column):.2f}" for column in columns),
            "|",
            flush=True,
        )


if __name__ == "__main__":
    main()
