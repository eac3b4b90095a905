"""An array far larger than its workers: a mean, a var and a grouped mean, on two Dask workers of 1 GB each.

    ./dev bench --cluster [--gigabytes 20] [WORD...]

The workers may not spill to disk. Each job runs again with a worker killed halfway through its last pass. It
ends with status 1 unless both runs have the bits of the call in memory on a sample of columns, and of each
other on all, and no other worker died.
"""

import argparse
import hashlib
import logging
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

import axfold as af
import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

COLUMNS = 64_000
ROWS_IN_A_CHUNK = 100
SAMPLE = np.arange(0, COLUMNS, 997)
SETTINGS = {
    "distributed.worker.memory.target": False,
    "distributed.worker.memory.spill": False,
    # On a busy machine a worker takes longer to restart than the 15 s after which it would be given up.
    "distributed.deploy.lost-worker-timeout": "10 minutes",
}
# Each with the number of times that it reads a chunk.
JOBS = {
    "mean": (lambda x: af.mean(x, axis=0), 1),
    "var": (lambda x: af.var(x, axis=0), 3),
    "grouped mean": (lambda x: af.segment_reduce(x, np.arange(len(x)) // 30 % 12, 12, "mean", axis=0), 1),
}


def values(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Cheap to make, and their sums round."""
    return np.multiply.outer((rows * 7919 % 1009 + 300).astype("f4"), (1 + columns / 77_777).astype("f4"))


def chunk(rows: np.ndarray, fatal: tuple[int, int, str] | None) -> np.ndarray:
    """`fatal` has a row, the reading of its chunk that kills this worker, and a file that counts them."""
    if fatal and rows[0] <= fatal[0] <= rows[-1]:
        with open(fatal[2], "ab", buffering=0) as tally:
            tally.write(b".")
            if tally.tell() == fatal[1]:
                os.kill(os.getpid(), signal.SIGKILL)
    return values(rows, np.arange(COLUMNS))


def lazy_array(rows: int, fatal: tuple[int, int, str] | None = None) -> da.Array:
    numbers = da.arange(rows, chunks=ROWS_IN_A_CHUNK)
    chunks = (*numbers.chunks, (COLUMNS,))
    return numbers.map_blocks(chunk, fatal, new_axis=1, chunks=chunks, meta=np.empty((0, 0), "f4"))


def peak_megabytes() -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def run(client: Client, result: da.Array) -> tuple[np.ndarray, float, int]:
    """The result, its seconds, and the number of workers that died."""
    client.wait_for_workers(2, timeout=600)
    before = set(client.run(os.getpid).values())
    start = time.perf_counter()
    computed = result.compute()
    seconds = time.perf_counter() - start
    client.wait_for_workers(2, timeout=600)
    return computed, seconds, len(before - set(client.run(os.getpid).values()))


def holds(client: Client, name: str, rows: int, folder: str) -> bool:
    job, readings = JOBS[name]
    calm, seconds, deaths = run(client, job(lazy_array(rows)))
    peak = max(client.run(peak_megabytes).values())
    fatal = (rows // 2, readings, f"{folder}/{name}")
    shaken, shaken_seconds, killed = run(client, job(lazy_array(rows, fatal)))
    in_memory = job(values(np.arange(rows), SAMPLE))
    same = calm.tobytes() == shaken.tobytes() and calm[..., SAMPLE].tobytes() == in_memory.tobytes()
    digest = hashlib.sha256(calm).hexdigest()[:12]
    print(
        f"{name:14}{seconds:6.1f} s, peak {peak:4.0f} MB, {deaths} died;{shaken_seconds:6.1f} s with "
        f"{killed} killed; {'the same bits' if same else 'OTHER BITS'}, {digest}",
        flush=True,
    )
    return same and (deaths, killed) == (0, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--gigabytes", type=float, default=20)
    parser.add_argument("words", nargs="*", help="run only the jobs whose names have these")
    given = parser.parse_args()
    rows = int(given.gigabytes * 1e9 / (4 * COLUMNS))
    names = [name for name in JOBS if all(word in name for word in given.words)]
    if rows < 1 or not names:
        parser.error(f"no job fits {given.words} and {given.gigabytes} GB; there are {list(JOBS)}")
    print(f"float32 ({rows}, {COLUMNS}), {given.gigabytes:g} GB, in chunks of {ROWS_IN_A_CHUNK} rows")
    workers = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "memory_limit": "1GB",
        "silence_logs": logging.CRITICAL,
    }
    with (
        tempfile.TemporaryDirectory() as folder,
        dask.config.set(SETTINGS),
        LocalCluster(
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            local_directory=folder,
            **workers,
        ) as cluster,
        Client(cluster) as client,
    ):
        held = [holds(client, name, rows, folder) for name in names]
    sys.exit(0 if all(held) else 1)


if __name__ == "__main__":
    main()
