"""What is known to be slow inside axfold.torch.reproducible(), beside plain PyTorch, in turns.

    ./dev bench --switch [WORD]...

It has no bars, and fetches nothing: the weights are random.
"""

import argparse
import math
from collections.abc import Callable

import axfold.torch
import torch
import torch.nn.functional as F
from race import THREADS, Method, Run, keep_freed_memory, race
from torch import nn, rand, randint

METHOD = Method(rounds=5, finalists=1, pause=0.05, rounding=math.ceil, long_call=0.1)


def bound(function: Callable[..., object], *arguments: object) -> Run:
    return lambda: function(*arguments)


def channels_last() -> Run:
    blocks = [(nn.Conv2d(64, 64, 3, padding=1), nn.BatchNorm2d(64), nn.ReLU()) for _ in range(4)]
    model = nn.Sequential(*(layer for block in blocks for layer in block)).eval()
    images = rand(4, 64, 56, 56).to(memory_format=torch.channels_last)
    return bound(model.to(memory_format=torch.channels_last), images)


def ctc_loss() -> Run:
    scores, targets = rand(200, 16, 30).log_softmax(2), randint(1, 30, (16, 40))
    return bound(F.ctc_loss, scores, targets, [200] * 16, [40] * 16)


CASES: dict[str, Callable[[], Run]] = {
    "add of 100 elements": lambda: bound(torch.add, rand(100), rand(100)),
    "linear in bfloat16, 280 x 576 to 1536": lambda: bound(
        F.linear, rand(280, 576).bfloat16(), rand(1536, 576).bfloat16()
    ),
    "four channels-last convolutions, 4 x 64 x 56 x 56": channels_last,
    "LSTM of 256, 100 steps of 16": lambda: bound(nn.LSTM(256, 256), rand(100, 16, 256)),
    "grid_sample, 4 x 16 x 128 x 128": lambda: bound(
        F.grid_sample, rand(4, 16, 128, 128), rand(4, 128, 128, 2), "bilinear", "zeros", False
    ),
    "ctc_loss, 200 steps of 16": ctc_loss,
    "stft of 8 x 160,000, by 400": lambda: bound(
        lambda x, window: x.stft(400, 160, window=window, return_complex=True),
        rand(8, 160_000),
        torch.hann_window(400),
    ),
    "cdist, 500 x 64": lambda: bound(torch.cdist, rand(500, 64), rand(500, 64)),
    "fold, 8 x 144 x 3844": lambda: bound(F.fold, rand(8, 144, 62 * 62), (64, 64), 3),
    "embedding_bag, 2048 bags of 20 x 64": lambda: bound(
        F.embedding_bag, randint(50_000, (2048, 20)), rand(50_000, 64)
    ),
    "scatter_add of a million elements": lambda: bound(
        torch.scatter_add, torch.zeros(1000, 1000), 1, randint(1000, (1000, 1000)), rand(1000, 1000)
    ),
    "lgamma of a million elements": lambda: bound(torch.lgamma, rand(10**6) * 10),
    "product of a million complex64": lambda: bound(torch.mul, *rand(2, 10**6, dtype=torch.complex64)),
    "resize of uint8, 1080p to 224": lambda: bound(
        lambda x: F.interpolate(x, 224, mode="bilinear", antialias=True),
        randint(256, (1, 3, 1080, 1920), dtype=torch.uint8),
    ),
}


def switched(run: Run, calls: int) -> Run:
    """Entering the switch is paid once for many calls, as it is in a program."""

    def repeat() -> None:
        with axfold.torch.reproducible():
            for _ in range(calls):
                run()

    return repeat


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*", help="run only the cases whose names hold every one of these")
    words = parser.parse_args().words
    chosen = [name for name in CASES if all(word in name for word in words)]
    if not chosen:
        parser.error(f"no case has all of the words {words}")
    keep_freed_memory()
    torch.set_num_threads(THREADS)
    torch.set_grad_enabled(False)
    for name in chosen:
        run, calls = CASES[name](), 5000 if name.startswith("add") else 3
        plain = bound(lambda run, calls: [run() is None for _ in range(calls)], run, calls)
        _, ratio, times = race(switched(run, calls), {"torch": plain}, METHOD)
        print(f"{ratio:6.2f}x {min(times) / calls * 1e3:9.3f} ms  {name}", flush=True)


if __name__ == "__main__":
    main()
