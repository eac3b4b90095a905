"""Times two calls on one GPU, in turns."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import axfold as af
import torch

Run = Callable[[], Any]


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        default="cuda:0",
        help="as axfold names it. Beside another than cuda, PyTorch takes the CPU",
    )
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--calls", type=int, default=20, help="how many are queued before each wait")


class Turns:
    def __init__(self, options: argparse.Namespace) -> None:
        self.device, self.rounds, self.calls = options.device, options.rounds, options.calls
        self.on_gpu = self.device.partition(":")[0] == "cuda"
        self.torch_device = self.device if self.on_gpu else "cpu"
        if self.on_gpu and not torch.cuda.is_available():
            sys.exit("PyTorch finds no GPU")
        # TF32 has 10 bits of precision, so it is not the same work.
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False

    def print_heading(self) -> None:
        """`queuing` is the host's part of our time. If it is most of a long call, the host waits."""
        print(f"{'us':>10} {'queuing':>10} {'PyTorch':>10} {'speedup':>8}  on {self.device}")

    def wait(self) -> None:
        af.synchronize(self.device)
        if self.on_gpu:
            torch.cuda.synchronize(self.device)

    def seconds_of(self, run: Run) -> tuple[float, float]:
        """Of one call among several back to back: until it is done, and until it is queued."""
        self.wait()
        start = time.perf_counter()
        for _ in range(self.calls):
            run()
        queued = time.perf_counter()
        self.wait()
        return (time.perf_counter() - start) / self.calls, (queued - start) / self.calls

    def compare(self, name: str, ours: Run, theirs: Run) -> None:
        ours(), theirs()  # these compile and allocate
        times = [(*self.seconds_of(ours), self.seconds_of(theirs)[0]) for _ in range(self.rounds)]
        columns = (f"{statistics.median(column) * 1e6:10.1f}" for column in zip(*times, strict=True))
        speedup = statistics.median(rival / own for own, _, rival in times)
        print(*columns, f"{speedup:8.2f}  {name}", flush=True)
