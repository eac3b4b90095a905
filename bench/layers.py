"""The layers of networks and their gradients beside PyTorch's, taking turns in one process.

    ./dev bench --layers [WORD]...

A gradient's time is that of the forward and the backward pass together, to every float input. It ends with
status 1 if a case misses its bar.
"""

# ruff: noqa: E402 (the process is set up before the libraries load)

from race import THREADS, Method, Run, keep_freed_memory, race, verdict

keep_freed_memory()

import argparse
import math
import sys
from typing import Any

import axfold as af
import numpy as np
import torch
from layer_cases import Case, all_cases, function, make_inputs

METHOD = Method(rounds=5, finalists=1, pause=0.03, rounding=math.ceil, long_call=0.01)
BARS = {"forward": 0.8, "gradient": 0.7}


def forward(case: Case, arrays: tuple[Any, ...]) -> tuple[Run, Run]:
    ours, theirs = function(case.ours, len(arrays)), function(case.torch, len(arrays))
    tensors = [torch.from_numpy(each) for each in arrays]
    return lambda: [ours(*arrays)], lambda: [theirs(*tensors)]


def gradient(case: Case, arrays: tuple[Any, ...]) -> tuple[Run, Run]:
    ours, theirs = function(case.ours, len(arrays)), function(case.torch, len(arrays))
    tensors = [torch.from_numpy(each).requires_grad_(each.dtype.kind == "f") for each in arrays]
    seed = torch.randn_like(theirs(*tensors), memory_format=torch.contiguous_format)
    our_seed = af.tensor(seed, "cpu")

    def run_ours() -> list[Any]:
        leaves = [af.tensor(each, "cpu", requires_grad=each.dtype.kind == "f") for each in arrays]
        ours(*leaves).backward(our_seed)
        return [each.grad for each in leaves if each.requires_grad]

    wanted = [each for each in tensors if each.requires_grad]
    return run_ours, lambda: torch.autograd.grad(theirs(*tensors), wanted, seed)


def meets_the_bar(case: Case, kind: str) -> bool:
    mine, theirs = (forward if kind == "forward" else gradient)(case, make_inputs(case.inputs))
    for got, want in zip(mine(), theirs(), strict=True):
        error = float((torch.as_tensor(np.asarray(got)) - want).abs().max() / want.abs().max())
        if not error < 1e-3:
            sys.exit(f"{case.name}: the {kind} differs from PyTorch's by {error:.1e} of its largest element")
    _, ratio, times = race(mine, {"torch": theirs}, METHOD)
    is_met = ratio >= BARS[kind] or not case.has_bar
    remark = "" if is_met else f"  (under {BARS[kind]})"
    print(f"{ratio:6.2f}x {min(times) * 1e3:9.4f} ms  {kind:8} {case.name}{remark}", flush=True)
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*", help="run only the lines that hold every one of these")
    words = parser.parse_args().words
    chosen = [
        (case, kind)
        for case in all_cases()
        for kind in list(BARS)[: 1 + case.has_gradient]
        if all(word in f"{kind} {case.name}" for word in words)
    ]
    if not chosen:
        parser.error(f"no case has all of the words {words}")
    torch.set_num_threads(THREADS)
    return verdict([meets_the_bar(case, kind) for case, kind in chosen], BARS)


if __name__ == "__main__":
    sys.exit(main())
