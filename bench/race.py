"""Times axfold and its peers in turns, in one process, so that both meet the same state of the machine."""

import ctypes
import math
import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

# Every library gets the same number, which is also the default of each.
THREADS = int(os.environ.get("OMP_NUM_THREADS") or len(os.sched_getaffinity(0)))
BATCH_SECONDS = 0.002

Run = Callable[[], Any]


@dataclass(frozen=True)
class Method:
    rounds: int  # turns against each finalist
    finalists: int  # how many of the fastest peers are raced
    pause: float  # seconds for the last contender's threads to stop spinning
    rounding: Callable[[float], int]  # of the number of calls that fill a batch
    long_call: float = math.inf  # a call of more seconds is timed once in a turn, not three times


class Outcome(NamedTuple):
    peer: str
    ratio: float  # the median of the peer's time over ours
    times: list[float]  # ours, in each turn


def keep_freed_memory() -> None:
    """So that no contender pays for page faults on a fresh result. Call it before the libraries load."""
    trim_threshold, mmap_max, arena_max = -1, -4, -8
    for setting, value in [(trim_threshold, -1), (mmap_max, 0), (arena_max, 1)]:
        ctypes.CDLL(None).mallopt(setting, value)


def seconds(run: Run, method: Method) -> float:
    """One turn: pause, warm up, then time."""
    time.sleep(method.pause)
    start = time.perf_counter()
    run()
    once = time.perf_counter() - start
    calls, times = max(1, method.rounding(BATCH_SECONDS / once)), []
    for _ in range(1 if once > method.long_call else 3):
        start = time.perf_counter()
        for _ in range(calls):
            run()
        times.append((time.perf_counter() - start) / calls)
    return min(times)


def race(mine: Run, rivals: dict[str, Run], method: Method) -> Outcome:
    """Ours against the fastest peers; the one that does best counts."""
    ratios, times = {}, []
    for name in sorted(rivals, key=lambda name: seconds(rivals[name], method))[: method.finalists]:
        turns = [(seconds(rivals[name], method), seconds(mine, method)) for _ in range(method.rounds)]
        ratios[name] = statistics.median(theirs / own for theirs, own in turns)
        times += [own for _, own in turns]
    peer = min(ratios, key=lambda name: ratios[name])
    return Outcome(peer, ratios[peer], times)


def verdict(are_met: list[bool], bars: dict[str, float]) -> int:
    """Prints how many cases miss their bar, and gives the exit status."""
    print(f"{are_met.count(False)} of {len(are_met)} miss their bar: {bars}")
    return 0 if all(are_met) else 1
