"""Tokens a second of examples/gpt2.c beside those of `transformers`, in turns on the same cores.

    ./dev bench --gpt2 [MODEL]

Both generate greedily in float32 with a cache, and the time takes in the prompt but not loading. Ours is a
new process each time; `transformers` is warm, with aligned weights. It ends with status 1 if ours is slower,
or if the tokens differ.
"""

import argparse
import random
import statistics
import subprocess
import sys
import time
from typing import Any

import torch
import transformers
from huggingface_hub import hf_hub_download

# Tokens in the prompt, and tokens to generate.
CASES = [(8, 64), (512, 32)]
ROUNDS = 3
PAUSE = 0.2  # for PyTorch's threads to stop spinning


def ours(program: str, weights: str, prompt: list[int], count: int) -> tuple[list[int], float]:
    time.sleep(PAUSE)
    command = [program, weights, str(count), *map(str, prompt)]
    words = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    return [int(word) for word in words[:count]], float(words[count])


def theirs(model: Any, prompt: list[int], count: int) -> tuple[list[int], float]:
    ids = torch.tensor([prompt])
    start = time.perf_counter()
    with torch.inference_mode():
        made = model.generate(ids, attention_mask=torch.ones_like(ids), max_new_tokens=count, do_sample=False)
    return made[0, len(prompt) :].tolist(), count / (time.perf_counter() - start)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", help="the path of axfold-gpt2")
    parser.add_argument("model", nargs="?", default="distilbert/distilgpt2")
    asked = parser.parse_args()
    weights = hf_hub_download(asked.model, "model.safetensors")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = transformers.AutoModelForCausalLM.from_pretrained(asked.model).eval()
    model.generation_config.eos_token_id = None
    for parameter in model.parameters():
        parameter.data = parameter.data.clone()

    is_met = True
    for given, count in CASES:
        prompt = random.Random(given).choices(range(5000), k=given)
        theirs(model, prompt, 2)
        pairs = [
            (ours(asked.program, weights, prompt, count), theirs(model, prompt, count)) for _ in range(ROUNDS)
        ]
        if any(mine[0] != peer[0] for mine, peer in pairs):
            sys.exit(f"the tokens after a prompt of {given} differ from those of transformers")
        ratio = statistics.median(mine[1] / peer[1] for mine, peer in pairs)
        rates = [statistics.median(pair[side][1] for pair in pairs) for side in (0, 1)]
        print(
            f"{ratio:5.2f}x  {rates[0]:6.1f} against {rates[1]:6.1f} tokens a second: {count} after {given}",
            flush=True,
        )
        is_met &= ratio >= 1
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
