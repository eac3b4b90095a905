"""Everyday calls beside the fastest of NumPy, PyTorch and compiled JAX, taking turns in one process.

    ./dev bench --everyday [WORD]...     the listed calls
    ./dev bench --products [WORD]...     matmul in fused order
    ./dev bench --draw N [--seed S...]   N calls drawn at random: operation, dtype, shape, axes and layout

It ends with status 1 if the list, or any draw, misses a bar. report.py reads what it prints.
"""

# ruff: noqa: E402 (the process is set up before the libraries load)

import argparse
import math
import os
import random
import statistics
import sys
import warnings

# These slow NumPy's BLAS, which reads them as it loads.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

from race import THREADS, Method, keep_freed_memory, race

keep_freed_memory()

import torch
from everyday_calls import CALLS, PRODUCTS, Call, drawn
from everyday_contenders import bound, make_inputs, peers, verify

METHOD = Method(rounds=5, finalists=1, pause=0.05, rounding=math.ceil, long_call=0.1)
LISTED_MEAN, DRAWN_MEAN, PRODUCTS_MEAN = 1.35, 1.6, 0.95
BEHIND, PRODUCTS_BEHIND, FAR_BEHIND = 0.8, 0.75, 0.5


def speedup(call: Call) -> float:
    inputs = make_inputs(call.inputs)
    mine, rivals = bound(call.ours, inputs), peers(call, inputs)
    verify(call, mine, inputs)
    peer, ratio, times = race(mine, rivals, METHOD)
    print(f"{ratio:6.2f}x {peer:6}{min(times) * 1e3:9.3f} ms  {call.name}", flush=True)
    return ratio


def meets_the_bars(calls: list[Call], mean_wanted: float, floor: float = BEHIND) -> bool:
    """One call in twenty may be behind, and none far behind. Exact sums do more, so half is asked of them."""
    ratios = [speedup(call) for call in calls]
    scores = [ratio * (2 if "exact" in call.ours else 1) for call, ratio in zip(calls, ratios, strict=True)]
    behind, far_behind = (sum(score < limit for score in scores) for limit in (floor, FAR_BEHIND))
    mean = statistics.geometric_mean(ratios)
    print(
        f"{mean:.2f}x the best peer (bar {mean_wanted}); of {len(calls)} calls {behind} are under {floor}"
        f" and {far_behind} under {FAR_BEHIND}; lowest {min(ratios):.2f}",
        flush=True,
    )
    return mean >= mean_wanted and behind <= math.ceil(len(calls) / 20) and not far_behind


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*", help="run only the calls whose names hold every one of these")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--products", action="store_true", help="matrix products, in place of the list")
    instead.add_argument("--draw", type=int, metavar="N", help="draw this many calls, in place of the list")
    parser.add_argument(
        "--seed", type=int, nargs="+", action="extend", help="make one draw for each (default: a fresh one)"
    )
    options = parser.parse_args()
    if options.draw is None and options.seed:
        parser.error("--seed needs --draw")
    if options.draw is not None and options.draw < 1:
        parser.error(f"--draw takes at least 1, not {options.draw}")

    def chosen(calls: list[Call]) -> list[Call]:
        found = [call for call in calls if all(word in call.name for word in options.words)]
        return found or parser.error(f"no call has all of the words {options.words}")

    warnings.simplefilter("ignore")
    torch.set_num_threads(THREADS)
    if options.products:
        return 0 if meets_the_bars(chosen(PRODUCTS), PRODUCTS_MEAN, PRODUCTS_BEHIND) else 1
    if not options.draw:
        return 0 if meets_the_bars(chosen(CALLS), LISTED_MEAN) else 1
    met = []
    for seed in options.seed or [random.randrange(10**6)]:
        print("seed", seed)
        met.append(meets_the_bars(chosen(list(drawn(options.draw, seed))), DRAWN_MEAN))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
