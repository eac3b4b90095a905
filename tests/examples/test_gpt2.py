"""axfold-gpt2 on files: a tiny one made here, and distilgpt2 where it can be fetched."""

import itertools
import json
import os
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from example import BUILD, HOST_PLUGINS, run

MODEL = "distilbert/distilgpt2"


def generate(path, count, prompt, **variables):
    """The tokens, and the digest of their logits. The program fails unless one pass gives the same."""
    words = run("gpt2", path, str(count), *map(str, prompt), **variables).split()
    return [int(word) for word in words[:count]], words[-1]


def save(path, tensors):
    header, offset = {}, 0
    for name, x in tensors.items():
        header[name] = {"dtype": "F32", "shape": x.shape, "data_offsets": [offset, offset + x.nbytes]}
        offset += x.nbytes
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + b"".join(x.tobytes() for x in tensors.values()))
    return path


@pytest.fixture
def tiny():
    shapes = {"wte.weight": (30, 64), "wpe.weight": (8, 64), "ln_f.weight": (64,), "ln_f.bias": (64,)}
    parts = {"ln_1": (64,), "ln_2": (64,), "attn.c_attn": (64, 192), "attn.c_proj": (64, 64)}
    for name, shape in (parts | {"mlp.c_fc": (64, 256), "mlp.c_proj": (256, 64)}).items():
        shapes |= {f"h.0.{name}.weight": shape, f"h.0.{name}.bias": shape[-1:]}
    random = np.random.default_rng(0)
    return {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}


def test_names_may_have_a_root(tiny, tmp_path):
    rooted = {f"transformer.{name}": x for name, x in tiny.items()}
    assert generate(save(tmp_path / "a", tiny), 6, [1, 2, 3]) == generate(
        save(tmp_path / "b", rooted), 6, [1, 2, 3]
    )


def test_it_names_what_is_wrong(tiny, tmp_path):
    path = save(tmp_path / "tiny", tiny)
    assert "absent" in run("gpt2", tmp_path / "absent", "1", "1", status=1)
    assert "30" in run("gpt2", path, "1", "30", status=1)
    assert "up to 8 tokens, not 9" in run("gpt2", path, "8", "1", "1", status=1)
    for arguments in [[], ["1"], ["0", "1"], ["1", "one"], ["1", "-1"]]:
        assert "usage" in run("gpt2", path, *arguments, status=2)
    del tiny["h.0.mlp.c_fc.bias"]
    assert "h.0.mlp.c_fc.bias" in run("gpt2", save(path, tiny), "1", "1", status=1)


@pytest.fixture(scope="module")
def weights():
    if "cpu_omp" not in HOST_PLUGINS or os.environ.get("SANITIZED"):
        pytest.skip("the real model needs cpu_omp, in a build with no sanitizer")
    pytest.importorskip("transformers")
    import huggingface_hub

    try:
        for name in ("config.json", "tokenizer.json"):
            huggingface_hub.hf_hub_download(MODEL, name)
        return huggingface_hub.hf_hub_download(MODEL, "model.safetensors")
    except OSError as error:
        pytest.skip(f"{MODEL} could not be fetched: {error}")


def test_the_text_is_pytorchs(weights):
    import transformers

    prompt, folder = "In 1985, the IEEE published a standard — “754” — which", Path(weights).parent
    script = Path(__file__).parents[2] / "examples/gpt2.py"
    command = [sys.executable, script, BUILD / "bin/axfold-gpt2", "--tokens", "30", prompt]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"))
    ids = tokenizer(prompt, return_tensors="pt").input_ids
    made = transformers.GPT2LMHeadModel.from_pretrained(folder).generate(
        ids, max_new_tokens=30, do_sample=False
    )
    assert printed.startswith(tokenizer.decode(made[0]) + "\n\n")


def instruction_sets():
    listing = subprocess.run(
        [BUILD / "bin/axfold", "devices"], capture_output=True, text=True, check=True
    ).stdout
    return re.findall(r"\w+", re.search(r"instruction sets: (.*?)\)", listing)[1])


@pytest.mark.skipif("cpu_omp" not in HOST_PLUGINS, reason="cpu_omp was not built")
def test_the_tiny_models_pinned_bits_hold_with_each_instruction_set():
    for name, threads in itertools.product(instruction_sets(), "12"):
        settings = os.environ | {"AXFOLD_ISA": name, "AXFOLD_THREADS": threads}
        subprocess.run([BUILD / "tests/test_gpt2", "cpu_omp"], env=settings, check=True)


def test_the_bits_hold_on_the_reference_and_with_each_instruction_set(weights):
    """Two tokens, as cpu_ref takes seconds for each."""
    want = generate(weights, 2, [464], AXFOLD_DEVICE="cpu_ref")
    for name in set(instruction_sets()) - {"portable16"}:
        assert generate(weights, 2, [464], AXFOLD_ISA=name) == want, name


def test_the_bits_hold_on_any_threads_past_one_chain_of_keys(weights):
    one, two = (generate(weights, 8, range(1000, 1125), AXFOLD_THREADS=threads) for threads in "12")
    assert one == two
