"""Whole models inside axfold.torch.reproducible() beside plain PyTorch, taking turns in one process.

    ./dev bench --models [WORD]...

It fetches the pretrained models that it runs (800 MB for all). Loading is not timed. It ends with status 1
if a case misses its bar, or if the two results differ by more than rounding.
"""

import argparse
import functools
import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import axfold.torch
import torch
import transformers
from race import THREADS, Method, Run, race, verdict
from torch import nn

METHOD = Method(rounds=5, finalists=1, pause=0.15, rounding=math.ceil, long_call=0)
BARS = {"batch": 0.8, "decode": 0.6, "train": 0.6}


class Case(NamedTuple):
    kind: str
    name: str
    prepare: Callable[[], Run]


@functools.lru_cache(1)
def pretrained(name: str, loader: Any) -> Any:
    model = loader.from_pretrained(name, dtype=torch.float32)
    # A mapped file may leave the weights misaligned, which would slow plain PyTorch.
    for parameter in model.parameters():
        parameter.data = parameter.data.clone()
    return model


def tokens(shape: tuple[int, ...]) -> torch.Tensor:
    return torch.randint(10000, shape)


def batch(name: str, loader: Any, draw: Callable[..., torch.Tensor], *shape: int) -> Case:
    def prepare() -> Run:
        model, inputs = pretrained(name, loader), draw(shape)
        return torch.no_grad()(lambda: model(inputs)[0])

    return Case("batch", f"{name} on {shape}", prepare)


def decode(name: str, count: int) -> Case:
    def prepare() -> Run:
        model, ids = pretrained(name, transformers.AutoModelForCausalLM), tokens((count, 1, 1))

        @torch.inference_mode()
        def run() -> torch.Tensor:
            cache = transformers.DynamicCache(config=model.config)
            return torch.cat([model(token, cache=cache).logits for token in ids])

        return run

    return Case("decode", f"{name}, {count} tokens from a cache", prepare)


def train(name: str, build: Callable[[], tuple[nn.Module, Callable[[], torch.Tensor]]], steps: int) -> Case:
    def prepare() -> Run:
        model, loss = build()
        optimizer = torch.optim.AdamW(model.parameters(), 1e-4)

        def run() -> None:
            for _ in range(steps):
                optimizer.zero_grad()
                loss().backward()
                nn.utils.clip_grad_norm_(model.parameters(), 1.0)
                optimizer.step()

        return run

    return Case("train", f"{name}, {steps} steps of AdamW", prepare)


def gpt() -> tuple[nn.Module, Callable[[], torch.Tensor]]:
    config = transformers.GPT2Config(vocab_size=512, n_embd=256, n_layer=3, n_head=4, n_positions=96)
    model, ids = transformers.GPT2LMHeadModel(config), torch.randint(512, (6, 96))
    return model, lambda: model(ids, labels=ids).loss


def resnet() -> tuple[nn.Module, Callable[[], torch.Tensor]]:
    config = transformers.ResNetConfig(
        embedding_size=32, hidden_sizes=[32, 64, 128], depths=[2, 2, 2], layer_type="basic", num_labels=10
    )
    model = transformers.ResNetForImageClassification(config)
    images, labels = torch.randn(32, 3, 64, 64), torch.randint(10, (32,))
    return model, lambda: model(images, labels=labels).loss


CASES = [
    batch("sentence-transformers/all-MiniLM-L6-v2", transformers.AutoModel, tokens, 16, 64),
    batch("microsoft/resnet-50", transformers.AutoModel, torch.randn, 4, 3, 224, 224),
    batch("distilbert/distilgpt2", transformers.AutoModelForCausalLM, tokens, 2, 140),
    decode("distilbert/distilgpt2", 24),
    batch("HuggingFaceTB/SmolLM2-135M-Instruct", transformers.AutoModelForCausalLM, tokens, 2, 140),
    decode("HuggingFaceTB/SmolLM2-135M-Instruct", 24),
    train("a GPT-2 of 3 layers", gpt, 4),
    train("a ResNet of 6 blocks", resnet, 4),
]


def meets_the_bar(case: Case) -> bool:
    torch.manual_seed(0)
    plain = case.prepare()

    def ours() -> Any:
        with axfold.torch.reproducible():
            return plain()

    if case.kind != "train":  # which draws other dropout masks
        want = plain()
        error = float((ours() - want).abs().max() / want.abs().max())
        if not error < 1e-4:
            sys.exit(f"{case.name} differs from PyTorch's by {error:.1e} of its largest element")
    _, ratio, times = race(ours, {"torch": plain}, METHOD)
    is_met = ratio >= BARS[case.kind]
    remark = "" if is_met else f"  (under {BARS[case.kind]})"
    print(f"{ratio:5.2f}x {min(times) * 1e3:7.1f} ms  {case.kind:7}{case.name}{remark}", flush=True)
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*", help="run only the lines that hold every one of these")
    words = parser.parse_args().words
    chosen = [case for case in CASES if all(word in f"{case.kind} {case.name}" for word in words)]
    if not chosen:
        parser.error(f"no case has all of the words {words}")
    torch.set_num_threads(THREADS)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return verdict([meets_the_bar(case) for case in chosen], BARS)


if __name__ == "__main__":
    sys.exit(main())
