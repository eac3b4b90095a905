"""Prints the digests of two real models' results, which are the same on every machine with these libraries.

It needs `pip install torch transformers`, and fetches the models (440 MB) on its first run.
"""

import hashlib
from importlib.metadata import version

import axfold.torch
import torch
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

MODELS = {"distilbert/distilgpt2": AutoModelForCausalLM, "sentence-transformers/all-MiniLM-L6-v2": AutoModel}
TEXT = "Floating-point addition is not associative, so the order of a sum decides its last bits."


def digest(name: str) -> str:
    """Of a language model's logits, or of an encoder's last hidden state."""
    with axfold.torch.reproducible(), torch.no_grad():
        model = MODELS[name].from_pretrained(name, dtype=torch.float32)
        result = model(**AutoTokenizer.from_pretrained(name)(TEXT, return_tensors="pt"))[0]
    return hashlib.sha256(result.numpy().tobytes()).hexdigest()[:16]


if __name__ == "__main__":
    print(
        f"axfold {axfold.__version__}",
        *(f"{each} {version(each)}" for each in ("torch", "transformers")),
        sep=", ",
    )
    for name in MODELS:
        print(digest(name), name)
