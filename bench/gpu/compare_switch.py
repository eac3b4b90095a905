"""Trains two small models inside axfold.torch.reproducible(), on the CPU and on a GPU, and compares the bits.

No one has yet run this on a GPU.
"""

import argparse
import hashlib
import sys
from collections.abc import Callable

import torch
from axfold.torch import reproducible
from torch import Tensor, nn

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda:0")
    device = parser.parse_args().device
    failed = False
    for case in (transformer, convnet):
        expected = digests(case, "cpu")
        # A stream of PyTorch's own does not wait for others, so it shows a missing order.
        for name, stream in (("default", None), ("side", torch.cuda.Stream(device))):
            with torch.cuda.stream(stream):
                found = digests(case, device)
            different = [part for part in expected if found[part] != expected[part]]
            print(f"{case.__name__}, {name} stream:", f"DIFFERS in {different}" if different else "same")
            failed |= bool(different)
    sys.exit(failed)


if __name__ == "__main__":
    main()
