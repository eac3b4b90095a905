"""Products beside cuBLAS, and the layers and their gradients beside PyTorch's, on one GPU.

Each result is first compared with the CPU's, bit for bit. It ends with status 1 if one differs.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import axfold as af
import torch
from turns import Run, Turns, add_options

sys.path.append(str(Path(__file__).parents[1]))

from layer_cases import Case, all_cases, function, make_inputs

# m, k and n: squares, a transformer's layers, one token, and a deep product with few outputs.
SHAPES = [
    *((side, side, side) for side in (64, 512, 2048, 4096)),
    (1024, 768, 3072),
    (1024, 3072, 768),
    (1, 768, 50257),
    (64, 65536, 64),
]
PRODUCTS = [
    Case(
        f"matmul {order} {dtype} {m}x{k}x{n}",
        f"{maker}({m}, {k}), {maker}({k}, {n})",
        f"af.matmul(x, y, order='{order}')",
        "x @ y",
        has_gradient=False,
    )
    for order in ("fused", "tree")
    for dtype, maker in (("float32", "f4"), ("float64", "f8"))
    for m, k, n in SHAPES
]


def our_run(case: Case, arrays: tuple[Any, ...], seed: Any, device: str) -> Run:
    """With a seed, it gives the gradients."""
    call, tensors = function(case.ours, len(arrays)), [af.tensor(each, device) for each in arrays]
    if seed is None:
        return lambda: [call(*tensors)]
    our_seed = af.tensor(seed, device)
    leaves = [af.tensor(each, device, requires_grad=each.dtype.kind == "f") for each in arrays]
    wanted = [each for each in leaves if each.requires_grad]

    def run() -> list[Any]:
        for each in wanted:
            each.grad = None
        call(*leaves).backward(our_seed)
        return [each.grad for each in wanted]

    return run


def has_the_cpus_bits(case: Case, kind: str, turns: Turns) -> bool:
    arrays = make_inputs(case.inputs)
    call = function(case.torch, len(arrays))
    tensors = [torch.from_numpy(each).to(turns.torch_device) for each in arrays]
    wanted = [each.requires_grad_() for each in tensors if kind == "gradient" and each.is_floating_point()]
    seed = torch.randn_like(call(*tensors), memory_format=torch.contiguous_format) if wanted else None

    def theirs() -> Any:
        return torch.autograd.grad(call(*tensors), wanted, seed) if wanted else call(*tensors)

    on_host = seed.cpu().numpy() if wanted else None
    ours, on_cpu = (our_run(case, arrays, on_host, device) for device in (turns.device, "cpu"))
    is_same = all(a.numpy().tobytes() == b.numpy().tobytes() for a, b in zip(ours(), on_cpu(), strict=True))
    turns.compare(f"{kind} {case.name}" + "  DIFFERS from the CPU's" * (not is_same), ours, theirs)
    return is_same


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=["matmul", "layers"])
    parser.add_argument("words", nargs="*", help="run only the lines that hold one of these")
    add_options(parser)
    options = parser.parse_args()
    chosen = [
        (case, kind)
        for case in (PRODUCTS if options.family == "matmul" else all_cases())
        for kind in ["forward", "gradient"][: 1 + case.has_gradient]
        if any(word in f"{kind} {case.name}" for word in options.words or [""])
    ]
    if not chosen:
        parser.error(f"no case has any of the words {options.words}")
    turns = Turns(options)
    turns.print_heading()
    different = sum(not has_the_cpus_bits(case, kind, turns) for case, kind in chosen)
    print(f"{different} of {len(chosen)} differ from the CPU's bits")
    return 1 if different else 0


if __name__ == "__main__":
    sys.exit(main())
