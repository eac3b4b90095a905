"""Times the standard cases on one GPU, in turns with PyTorch on the same tensors."""

import argparse
import ast
import sys
from pathlib import Path
from typing import Any

import axfold as af
import torch
from turns import Run, Turns, add_options

SEGMENTS = 10_000


def after(words: list[str], prefix: str) -> Any:
    """The Python value that follows `prefix` in a word, or None."""
    return next((ast.literal_eval(word[len(prefix) :]) for word in words if word.startswith(prefix)), None)


def contenders(case: str, device: str) -> tuple[Run, Run]:
    """axfold's call and PyTorch's. Ours pays for taking PyTorch's tensors and giving one back, each time."""
    operation, *words = case.split()
    dtype = getattr(torch, words[0], torch.float32)
    shape = next(ast.literal_eval(word) for word in words if word.startswith("("))
    axis = after(words, "ax")
    x = (torch.rand(shape, device=device) * (1 if dtype.is_floating_point else 40)).to(dtype)
    x = x.T if "T" in words else x[::2] if "::2" in words else x
    b = torch.rand(after(words, "b=") or (), device=device)
    if operation == "segment_sum":
        b = torch.randint(SEGMENTS, shape[:1], device=device)
        b = b.sort().values if "sorted" in words else b

    def our_gradient() -> Any:
        leaf = af.tensor(x, requires_grad=True)
        af.sum(af.min(leaf, axis=axis)).backward()
        return leaf.grad

    def their_gradient() -> Any:
        leaf = x.detach().requires_grad_()
        return torch.autograd.grad(leaf.amin(axis).sum(), leaf)[0]

    calls: dict[str, tuple[Run, Run]] = {
        "sum": (lambda: af.sum(x, axis=axis), lambda: x.sum(axis)),
        "nansum": (lambda: af.sum(x, skip_nan=True), x.nansum),
        "mean": (lambda: af.mean(x, axis=axis), lambda: x.mean(axis, dtype=torch.float64)),
        "max": (lambda: af.max(x, axis=axis), lambda: x.amax(() if axis is None else axis)),
        "argmax": (lambda: af.argmax(x, axis=axis), lambda: x.argmax(axis)),
        "var": (lambda: af.var(x, axis=axis), lambda: x.var(axis, correction=0)),
        "norm": (lambda: af.vector_norm(x, axis=axis), lambda: torch.linalg.vector_norm(x, dim=axis)),
        "logsumexp": (lambda: af.logsumexp(x, axis=axis), lambda: x.logsumexp(axis)),
        "softmax": (lambda: af.softmax(x, axis=axis), lambda: x.softmax(axis)),
        "cumsum": (lambda: af.cumsum(x, axis=axis), lambda: x.cumsum(axis)),
        "broadcast": (lambda: af.accumulate(x, b, op="copy"), lambda: x.copy_(b)),
        "accumulate": (lambda: af.accumulate(x, b, op="add"), lambda: x.add_(b)),
        "amin_grad": (our_gradient, their_gradient),
        "segment_sum": (
            lambda: af.segment_sum(x, b, SEGMENTS),
            lambda: x.new_zeros(SEGMENTS, x.shape[1]).index_add_(0, b, x),
        ),
    }
    return calls[operation]


def keeps_order(turns: Turns, is_shared_for_good: bool) -> bool:
    """PyTorch overwrites an operand, in a stream of its own, while axfold's work on it is still queued."""
    size = 1 << (28 if turns.on_gpu else 8)
    stream = torch.cuda.Stream(turns.device) if turns.on_gpu else None
    x, busy = torch.ones(size, device=turns.torch_device), af.ones(size, device=turns.device)
    turns.wait()
    for _ in range(turns.calls):
        af.exp(busy)
    with torch.cuda.stream(stream):
        operand = af.from_dlpack(x) if is_shared_for_good else x
        total = af.sum(operand, weights=busy if turns.on_gpu else af.ones(size))
        del operand
        x.zero_()
    turns.wait()
    return bool(total.item() == size)


def main() -> None:
    standard = (Path(__file__).parents[1] / "cases.txt").read_text().splitlines()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=standard, help="written as for axfold-bench")
    add_options(parser)
    options = parser.parse_args()
    turns = Turns(options)
    for is_shared_for_good, streams in enumerate(("its current stream", "every stream")):
        if not keeps_order(turns, bool(is_shared_for_good)):
            sys.exit(f"PyTorch wrote to an operand before axfold had read it: {streams} did not wait")
    turns.print_heading()
    for case in options.cases:
        turns.compare(case, *contenders(case, turns.torch_device))


if __name__ == "__main__":
    main()
