"""Fetches a GPT-2, turns a prompt into token ids for axfold-gpt2, and turns its answer back into text."""

import argparse
import subprocess
import sys

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev gpt2", description=__doc__)
    parser.add_argument("program", help=argparse.SUPPRESS)
    parser.add_argument("prompt", nargs="*", default=["The most surprising thing about floating point is"])
    parser.add_argument("--model", default="distilbert/distilgpt2", help="such as openai-community/gpt2")
    parser.add_argument("--tokens", type=int, default=40, help="how many to generate")
    asked = parser.parse_intermixed_args()
    try:
        weights, vocabulary = (
            hf_hub_download(asked.model, name) for name in ("model.safetensors", "tokenizer.json")
        )
    except (OSError, ValueError) as error:
        sys.exit(f"{asked.model} could not be fetched: {error}")

    tokenizer = Tokenizer.from_file(vocabulary)
    prompt = " ".join(asked.prompt)
    ids = tokenizer.encode(prompt or "<|endoftext|>").ids
    print(prompt, end="", flush=True)
    command = [asked.program, weights, str(asked.tokens), *map(str, ids)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as program:
        lines, waiting = program.stdout or iter(()), []
        for left, line in zip(reversed(range(asked.tokens)), lines, strict=False):
            waiting.append(int(line))
            text = tokenizer.decode(waiting, skip_special_tokens=False)
            # A token may end within a character.
            if not (left and text.endswith("\N{REPLACEMENT CHARACTER}")):
                print(text, end="", flush=True)
                waiting.clear()
        print("\n\n", *lines, sep="", end="")
    return program.returncode


if __name__ == "__main__":
    sys.exit(main())
