"""What the tests do with a model.

As a script it pins every model's digests, as `./dev pin-models` does. Given names, it only prints theirs.
"""

import copy
import functools
import hashlib
import json
import runpy
import sys
from importlib.metadata import version
from pathlib import Path

import torch
import transformers
from architectures import ARCHITECTURES
from axfold.torch import reproducible

PINS = Path(__file__).with_name("model_digests.json")
LIBRARIES = ("torch", "torchvision", "transformers", "timm")
SAMPLING = {"do_sample": True, "temperature": 0.8, "top_k": 20, "top_p": 0.9, "repetition_penalty": 1.2}
EXAMPLE = runpy.run_path(Path(__file__).parents[2] / "examples/digests.py")
REAL_MODELS = list(EXAMPLE["MODELS"])

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def digest(*tensors):
    found = hashlib.sha256()
    for each in tensors:
        found.update(each.detach().flatten().contiguous().view(torch.uint8).numpy())
    return found.hexdigest()[:16]


@functools.cache
def prepared(name):
    """The model and its inputs, both from a seed. Callers leave them as they are."""
    with reproducible(), torch.no_grad():
        torch.manual_seed(0)
        model = ARCHITECTURES[name].build().eval()
        # Biases, scales, heads and codebooks start as constants, which would hide whole branches.
        codebooks = [each for key, each in model.named_buffers() if key.endswith("codebook.embed")]
        for each in [*model.parameters(), *codebooks]:
            each += 0.05 * torch.randn_like(each)
        return model, ARCHITECTURES[name].inputs()


def forward(name, model, inputs):
    return ARCHITECTURES[name].output(model(**inputs))


def loss_of(output):
    scores = output.flatten(0, -2)
    return torch.nn.functional.cross_entropy(scores, torch.arange(len(scores)) % scores.shape[1])


def generate(model, inputs, **search):
    prompt = {key: value for key, value in inputs.items() if key != "decoder_input_ids"}
    torch.manual_seed(0)
    return model.generate(**prompt, min_new_tokens=4, max_new_tokens=4, **search)


def train(name):
    """Two steps with dropout, clipping and AdamW. It gives the weights and the running statistics."""
    original, inputs = prepared(name)
    model = copy.deepcopy(original).train()
    torch.manual_seed(0)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-2, foreach=True)
    for _ in range(2):
        optimizer.zero_grad()
        loss_of(forward(name, model, inputs)).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
    return list(model.state_dict().values())


def digests(name):
    if name in REAL_MODELS:
        return {"forward": EXAMPLE["digest"](name)}
    model, inputs = prepared(name)
    with reproducible():
        with torch.no_grad():
            results = {"forward": [forward(name, model, inputs)]}
            with torch.autocast("cpu", torch.bfloat16):
                results["autocast"] = [forward(name, model, inputs)]
        results["training"] = train(name)
        if ARCHITECTURES[name].kind in ("decoder", "translator"):
            results["sampling"] = [generate(model, inputs, **SAMPLING)]
        assert all(each.isfinite().all() for tensors in results.values() for each in tensors), name
    return {run: digest(*tensors) for run, tensors in results.items()}


def versions():
    return {library: version(library) for library in LIBRARIES}


if __name__ == "__main__":
    names = sys.argv[1:] or [*ARCHITECTURES, *REAL_MODELS]
    rows = {"versions": versions()} | {name: digests(name) for name in names}
    text = "{\n" + ",\n".join(f'  "{name}": {json.dumps(row)}' for name, row in rows.items()) + "\n}\n"
    print(text, end="")
    if not sys.argv[1:]:
        PINS.write_text(text)
