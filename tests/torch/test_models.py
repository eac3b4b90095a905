"""Whole models under the switch: near PyTorch's values, and with the same bits however they are run."""

import pytest

for library in ("transformers", "timm", "torchvision"):
    pytest.importorskip(library)

# ruff: noqa: E402 (those libraries may be absent)

import copy
import functools
import json
import os
import platform
import subprocess
import sys

import huggingface_hub
import model_runs
import torch
import transformers
from architectures import ARCHITECTURES, LENGTH
from axfold.torch import reproducible
from model_runs import REAL_MODELS, forward, generate, loss_of, prepared
from sameness import same_bits

PINNED = json.loads(model_runs.PINS.read_text())
ANOTHER_MACHINE = {"OMP_NUM_THREADS": "1", "AXFOLD_THREADS": "3", "AXFOLD_ISA": "baseline"}
if platform.machine() == "x86_64":
    ANOTHER_MACHINE |= {
        "ATEN_CPU_CAPABILITY": "default",
        "MKL_CBWR": "COMPATIBLE",
        "ONEDNN_MAX_CPU_ISA": "SSE41",
    }


def named(*kinds):
    return [name for name, each in ARCHITECTURES.items() if each.kind in kinds]


def assert_near(found, wanted, tolerance):
    assert found.shape == wanted.shape
    assert (found - wanted).norm() < tolerance * wanted.norm()


def assert_same(a, b):
    assert same_bits(a, b), f"{(a != b).sum()} of {a.numel()} differ, by up to {(a - b).abs().max():.1e}"


def one_row(inputs):
    return {key: value[1:2] for key, value in inputs.items()}


def converted(name, dtype):
    model, inputs = prepared(name)
    model = copy.deepcopy(model).to(dtype)
    if dtype is torch.float64 and any(".experts." in key for key in model.state_dict()):
        model.set_experts_implementation("eager")  # PyTorch's grouped product has no float64
    return model, {key: each.to(dtype) if each.is_floating_point() else each for key, each in inputs.items()}


def values_and_gradients(name, model, inputs):
    output = forward(name, model, inputs)
    weights = [each for each in model.parameters() if each.requires_grad]
    gradients = torch.autograd.grad(loss_of(output), weights, materialize_grads=True)
    return output.detach(), torch.cat([each.flatten() for each in gradients])


@functools.cache
def pytorchs(name):
    """In float64, so that no CPU's rounding tips a ReLU or the choice of an expert."""
    return values_and_gradients(name, *converted(name, torch.float64))


# For the values and the gradients. In 16 bits it is about twice plain PyTorch's own error in the worst model.
# Many models do a few steps in float32 whatever their dtype.
TOLERANCES = {
    torch.float32: (1e-5, 1e-4),
    torch.float64: (1e-6, 1e-6),
    torch.float16: (0.007, 0.15),
    torch.bfloat16: (0.06, 0.25),
}


@pytest.mark.parametrize("dtype", TOLERANCES, ids=str)
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_it_is_near_pytorch_and_the_same_in_any_batch_and_grad_mode(name, dtype):
    with reproducible():
        model, inputs = converted(name, dtype)
        output, gradients = values_and_gradients(name, model, inputs)
        for mode in (torch.no_grad, torch.inference_mode):
            with mode():
                assert_same(forward(name, model, one_row(inputs)), output[1:2])
    for found, wanted, tolerance in zip((output, gradients), pytorchs(name), TOLERANCES[dtype], strict=True):
        assert_near(found, wanted, tolerance)


def padded(inputs, left, right):
    ids = torch.nn.functional.pad(inputs["input_ids"], (left, right))
    return inputs | {"input_ids": ids, "attention_mask": (ids != 0).long()}


def logits_after_padding(model, inputs, count):
    inputs = padded(inputs, count, 0)
    return model(**inputs, position_ids=(inputs["attention_mask"].cumsum(1) - 1).clamp(min=0)).logits[
        :, count:
    ]


def logits_from_a_cache(model, inputs):
    """The last three tokens come one at a time."""
    key = "decoder_input_ids" if "decoder_input_ids" in inputs else "input_ids"
    cache, logits = None, []
    for piece in inputs[key].tensor_split([-3, -2, -1], 1):
        result = model(**inputs | {key: piece}, cache=cache, use_cache=True)
        cache = result.cache
        logits.append(result.logits)
    return torch.cat(logits, 1)


@pytest.mark.parametrize("name", [*named("decoder", "encoder"), "t5", "bart"])
def test_padding_on_the_right_changes_no_bits(name):
    model, inputs = prepared(name)
    with reproducible(), torch.no_grad():
        assert_same(forward(name, model, padded(inputs, 0, 14))[:, :LENGTH], forward(name, model, inputs))


# Bloom writes its attention out by hand, and so the padding shifts the terms of its softmax's sum.
@pytest.mark.parametrize("name", [name for name in named("decoder") if name != "bloom"])
def test_padding_on_the_left_changes_no_bits(name):
    model, inputs = prepared(name)
    with reproducible(), torch.no_grad():
        assert_same(logits_after_padding(model, inputs, 5), model(**inputs).logits)


@pytest.mark.parametrize("name", named("decoder", "translator"))
def test_a_cache_changes_no_bits(name):
    model, inputs = prepared(name)
    with reproducible(), torch.inference_mode():
        assert_same(logits_from_a_cache(model, inputs), model(**inputs).logits)


@pytest.mark.parametrize("beams", [1, 3])
@pytest.mark.parametrize("name", named("decoder", "translator"))
def test_a_search_finds_pytorchs_tokens(name, beams):
    with reproducible():
        found = generate(*prepared(name), num_beams=beams)
    assert found.tolist() == generate(*converted(name, torch.float64), num_beams=beams).tolist()


def assert_pinned(name, found):
    advice = f"They were pinned with {PINNED['versions']}, and here are {model_runs.versions()}."
    assert found == PINNED[name], f"The bits of {name} changed. {advice} ./dev pin-models pins new ones."


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_its_digests_are_the_pinned_ones(name):
    assert_pinned(name, model_runs.digests(name))


def test_so_they_are_with_other_instructions_and_threads():
    """As a whole script under the switch, which then also sees the libraries' imports."""
    command = [sys.executable, "-m", "axfold.torch", model_runs.__file__, *ARCHITECTURES]
    done = subprocess.run(command, env=os.environ | ANOTHER_MACHINE, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    for name in ARCHITECTURES:
        assert_pinned(name, found[name])


def fetch(name):
    try:
        huggingface_hub.hf_hub_download(name, "model.safetensors")
    except huggingface_hub.errors.LocalEntryNotFoundError as error:
        pytest.skip(f"the hub cannot be reached for {name}: {error}")


@pytest.mark.parametrize("name", REAL_MODELS)
def test_a_real_model_has_its_pinned_digest(name):
    fetch(name)
    assert_pinned(name, model_runs.digests(name))


def test_a_real_model_keeps_its_bits_over_a_long_text():
    fetch("distilbert/distilgpt2")
    with reproducible(), torch.inference_mode():
        model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
        inputs = {"input_ids": torch.arange(1000, 1130)[None]}
        whole = model(**inputs).logits
        assert_same(logits_from_a_cache(model, inputs), whole)
        assert_same(logits_after_padding(model, inputs, 7), whole)
    with torch.inference_mode():
        assert_near(whole, model(**inputs).logits, 1e-5)
