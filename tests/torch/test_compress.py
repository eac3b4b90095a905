"""examples/compress.py, with a tiny model of random weights."""

import random
import runpy
from pathlib import Path

import pytest
import torch

transformers = pytest.importorskip("transformers")


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(Path(__file__).parents[2] / "examples/compress.py"))


@pytest.fixture(scope="module")
def models(example, tmp_path_factory):
    words = [*example["bytes_to_unicode"]().values(), "th", "<|endoftext|>"]
    vocabulary = {word: token for token, word in enumerate(words)}
    # With a space in front, as some tokenizers add, it gives back only the texts that start with one.
    tokenizer = transformers.GPT2Tokenizer(vocabulary, [("t", "h")], add_prefix_space=True)
    config = transformers.GPT2Config(
        vocab_size=len(words), n_positions=8, n_embd=16, n_layer=1, n_head=2, initializer_range=0.5
    )
    folders = [tmp_path_factory.mktemp("model") for _ in range(2)]
    for seed, folder in enumerate(folders):
        torch.manual_seed(seed)
        transformers.GPT2LMHeadModel(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    return folders


@pytest.fixture
def run(example, models, tmp_path):
    def run(action, data, model=0):
        source, target = tmp_path / "source", tmp_path / action
        source.write_bytes(data)
        example["main"]([action, str(source), str(target), "--model", str(models[model])])
        return target.read_bytes()

    return run


@pytest.mark.parametrize("text", [b"", " the <|endoftext|> thé , 日本\r\n".encode(), b"the\xff\xc3(\0 th"])
def test_any_bytes_come_back(run, text):
    assert run("unpack", run("pack", text)) == text


def test_a_wrong_file_gets_an_error_and_writes_nothing(run, tmp_path):
    packed = run("pack", b" the theme")
    for data, model, message in [
        (b"plain text", 0, "did not pack"),
        (packed[:-1], 0, "damaged"),
        (packed[:-3] + bytes([packed[-3] ^ 1]) + packed[-2:], 0, "damaged"),
        (packed, 1, "another model"),
    ]:
        with pytest.raises(SystemExit, match=message):
            run("unpack", data, model)
    assert not (tmp_path / "unpack").exists()


def test_other_predictions_are_noticed(example, models):
    compressor = example["Compressor"](models[0])
    with torch.no_grad():
        packed = compressor.pack(b" the theme")
        compressor.model.transformer.ln_f.bias += 1e-3
        with pytest.raises(ValueError, match="predictions differ"):
            compressor.unpack(packed)


def test_the_coder_carries_and_wastes_under_two_bytes(example):
    bounds = torch.tensor([0, 1, 2**31, 2**31 + 1, 2**32 - 1, 2**32])
    tokens = random.Random(0).choices(range(5), k=2000)
    encoder = example["Encoder"]()
    for token in tokens:
        encoder.put(token, bounds)
    decoder = example["Decoder"](code := encoder.finish())
    assert [decoder.get(bounds) for _ in tokens] == tokens
    assert len(code) < sum(1 if token % 2 else 32 for token in tokens) / 8 + 2
