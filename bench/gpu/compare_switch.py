"""Trains two small models inside axfold.torch.reproducible(), on the CPU and on a GPU, and compares the bits.

It then times a larger one there beside plain PyTorch.
"""

import argparse
import hashlib
import sys
from collections.abc import Callable

import torch
from axfold.torch import reproducible
from torch import Tensor, nn
from turns import Turns, add_options

Case = Callable[[str], tuple[nn.Module, Tensor]]


def transformer(device: str) -> tuple[nn.Module, Tensor]:
    with torch.device(device):
        block = nn.TransformerEncoderLayer(64, 4, 256, activation="gelu", batch_first=True)
        model = nn.Sequential(nn.Embedding(100, 64), block, nn.Flatten(), nn.Linear(140 * 64, 10))
        return model, torch.randint(100, (8, 140))


def convnet(device: str) -> tuple[nn.Module, Tensor]:
    with torch.device(device):
        features = [nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.SiLU(), nn.MaxPool2d(2), nn.Dropout(0.1)]
        return nn.Sequential(*features, nn.Flatten(), nn.Linear(16 * 49, 10)), torch.randn(8, 3, 16, 16)


def digest(*tensors: Tensor) -> str:
    return hashlib.sha256(b"".join(x.detach().cpu().numpy().tobytes() for x in tensors)).hexdigest()[:16]


@reproducible()
def digests(case: Case, device: str) -> dict[str, str]:
    torch.manual_seed(0)
    model, x = case(device)
    found = {"initial weights": digest(*model.parameters())}
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(3):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), torch.arange(8, device=device)).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
    with torch.inference_mode():
        chances = model.eval()(x).softmax(-1)
        samples = chances.multinomial(20, replacement=True)
    return found | {
        "weights": digest(*model.parameters()),
        "chances": digest(chances),
        "samples": digest(samples),
    }


def time_a_transformer(turns: Turns, layers: int, width: int, tokens: int) -> None:
    with torch.device(turns.torch_device):
        block = nn.TransformerEncoderLayer(width, width // 64, 4 * width, activation="gelu", batch_first=True)
        model = nn.Sequential(
            nn.Embedding(1000, width),
            nn.TransformerEncoder(block, layers, enable_nested_tensor=False),
            nn.Linear(width, 1000),
        )
        ids = torch.randint(1000, (8, tokens))
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4)

    @torch.no_grad()
    def infer() -> None:
        model.eval()(ids)

    def train() -> None:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model.train()(ids).flatten(0, 1), ids.flatten()).backward()
        optimizer.step()

    turns.print_heading()
    for run in (infer, train):
        name = f"{run.__name__}: {layers} layers of width {width}, on 8 x {tokens} tokens"
        turns.compare(name, reproducible()(run), run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--size", nargs=3, type=int, default=[6, 768, 256], metavar=("LAYERS", "WIDTH", "TOKENS")
    )
    add_options(parser)
    parser.set_defaults(calls=3)
    options = parser.parse_args()
    turns, failed = Turns(options), False
    # A stream of PyTorch's own does not wait for others, so it shows a missing order.
    streams = {"default": None} | ({"side": torch.cuda.Stream(turns.device)} if turns.on_gpu else {})
    for case in (transformer, convnet):
        expected = digests(case, "cpu")
        for name, stream in streams.items():
            with torch.cuda.stream(stream):
                found = digests(case, turns.torch_device)
            different = [part for part in expected if found[part] != expected[part]]
            print(f"{case.__name__}, {name} stream:", f"DIFFERS in {different}" if different else "same")
            failed |= bool(different)
    time_a_transformer(turns, *options.size)
    sys.exit(failed)


if __name__ == "__main__":
    main()
