"""Compresses a text with a language model and an arithmetic coder.

    python compress.py pack book.txt book.axc
    AXFOLD_THREADS=1 AXFOLD_ISA=avx2 python compress.py unpack book.axc copy.txt

Packing knows the text, so it gets all the model's predictions in one pass. Unpacking must get them token by
token, perhaps on another machine, and one different bit sends it astray. Add --plain to both, and see.
It needs transformers 5.27 or later.
"""

import argparse
import re
import struct
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from zlib import crc32

import axfold.torch
import torch
import transformers
from transformers.convert_slow_tokenizer import bytes_to_unicode

MAGIC = b"AXC1"
HEADER = struct.Struct("<III")  # the model's checksum, the text's checksum, and the number of tokens
ONE, NARROW = 1 << 64, 1 << 56  # the coder sees 64 bits of its interval, and moves on by a byte at a time
ASTRAY = "the model's predictions differ from those that the file was packed with"


class Encoder:
    """Narrows an interval to each token's share of it. The code is a number that lies in the last one."""

    def __init__(self) -> None:
        self.code, self.low, self.width = bytearray(), 0, ONE

    def put(self, token: int, bounds: torch.Tensor) -> None:
        start, end = bounds[token : token + 2].tolist()
        unit = self.width // int(bounds[-1])
        self.low, self.width = self.low + unit * start, unit * (end - start)
        while self.width < NARROW:
            self.shift()

    def shift(self) -> None:
        carry, self.low = divmod(self.low, NARROW)
        self.code.append(0)
        place = len(self.code)
        while carry:
            place -= 1
            carry, self.code[place] = divmod(self.code[place] + carry, 256)
        self.low, self.width = self.low << 8, self.width << 8

    def finish(self) -> bytes:
        self.low += NARROW - 1  # rounds up, as the decoder reads zeros past the end
        self.shift()
        return bytes(self.code)


class Decoder:
    """Follows the same intervals, and sees whose share the code lies in."""

    def __init__(self, code: bytes) -> None:
        self.offset, self.width = int.from_bytes(code[:8].ljust(8, b"\0"), "big"), ONE
        self.rest = iter(code[8:])

    def get(self, bounds: torch.Tensor) -> int:
        unit = self.width // int(bounds[-1])
        token = int(torch.searchsorted(bounds, self.offset // unit, right=True)) - 1
        if token == len(bounds) - 1:
            raise ValueError(ASTRAY)
        start, end = bounds[token : token + 2].tolist()
        self.offset, self.width = self.offset - unit * start, unit * (end - start)
        while self.width < NARROW:
            self.offset, self.width = self.offset << 8 | next(self.rest, 0), self.width << 8
        return token


def bounds_of(logits: torch.Tensor) -> torch.Tensor:
    """Token i has the share from bounds[i] to bounds[i + 1]: a whole number that is never 0."""
    frequencies = (logits.softmax(-1) * 2**32).long() + 1
    return torch.nn.functional.pad(frequencies.cumsum(0), (1, 0))


class Compressor:
    """For a model whose tokens are strings of bytes, as GPT-2's are."""

    def __init__(self, name: str) -> None:
        self.model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        byte_of = {letter: bytes([byte]) for byte, letter in bytes_to_unicode().items()}
        vocabulary = sorted((token, word) for word, token in self.tokenizer.get_vocab().items())
        self.spellings = {
            token: b"".join(byte_of.get(c, c.encode()) for c in word) for token, word in vocabulary
        }
        self.token_of = {spelling: token for token, spelling in self.spellings.items()}
        self.checksum = crc32(b"\0".join(self.spellings.values()))
        for weight in self.model.parameters():
            self.checksum = crc32(weight.detach().contiguous().numpy(), self.checksum)

    def spell(self, tokens: list[int]) -> bytes:
        return b"".join(self.spellings.get(token, b"") for token in tokens)

    def tokenize(self, text: bytes) -> Iterator[int]:
        """What is not UTF-8, or what the tokenizer would not give back, goes byte by byte."""
        for piece in re.split("([\udc80-\udcff]+)", text.decode(errors="surrogateescape")):
            raw = piece.encode(errors="surrogateescape")
            tokens = self.tokenizer.encode(raw.decode(errors="replace"), add_special_tokens=False)
            if self.spell(tokens) == raw:
                yield from tokens
            elif lacking := [byte for byte in set(raw) if bytes([byte]) not in self.token_of]:
                raise ValueError(f"the model has no token for the byte {min(lacking):#04x}")
            else:
                yield from (self.token_of[bytes([byte])] for byte in raw)

    def windows(self, count: int) -> Iterator[tuple[int, int, int]]:
        """Tokens start to stop are predicted from those since `first`. Number 0 only marks the beginning."""
        length = min(self.model.config.max_position_embeddings, 1024)
        overlap = length // 4 + 1
        for start in range(1, count + 1, length - overlap):
            yield max(start - overlap, 0), start, min(start + length - overlap, count + 1)

    def pack(self, text: bytes) -> bytes:
        tokens, encoder = [self.tokenizer.eos_token_id, *self.tokenize(text)], Encoder()
        for first, start, stop in self.windows(len(tokens) - 1):
            logits = self.model(torch.tensor([tokens[first : stop - 1]]), logits_to_keep=stop - start).logits
            for token, row in zip(tokens[start:stop], logits[0], strict=True):
                encoder.put(token, bounds_of(row))
        body = HEADER.pack(self.checksum, crc32(text), len(tokens) - 1) + encoder.finish()
        return MAGIC + struct.pack("<I", crc32(body)) + body

    def unpack(self, packed: bytes) -> bytes:
        body = packed[8:]
        if not packed.startswith(MAGIC):
            raise ValueError("this program did not pack that file")
        if len(body) < HEADER.size or packed[4:8] != struct.pack("<I", crc32(body)):
            raise ValueError("the file is damaged")
        model_checksum, text_checksum, count = HEADER.unpack_from(body)
        if model_checksum != self.checksum:
            raise ValueError("the file was packed with another model: name that one with --model")
        tokens, decoder = [self.tokenizer.eos_token_id], Decoder(body[HEADER.size :])
        for first, start, stop in self.windows(count):
            cache, unread = None, tokens[first:]
            for _ in range(start, stop):
                out = self.model(torch.tensor([unread]), cache=cache, use_cache=True, logits_to_keep=1)
                cache, unread = out.cache, [decoder.get(bounds_of(out.logits[0, 0]))]
                tokens += unread
        if crc32(text := self.spell(tokens[1:])) != text_checksum:
            raise ValueError(ASTRAY)
        return text


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["pack", "unpack"])
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a name on the Hub, or a folder")
    parser.add_argument("--plain", action="store_true", help="run on plain PyTorch, which cannot do this")
    asked = parser.parse_args(arguments)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        source = asked.source.read_bytes()
        with nullcontext() if asked.plain else axfold.torch.reproducible(), torch.no_grad():
            compressor = Compressor(asked.model)
            target = compressor.pack(source) if asked.action == "pack" else compressor.unpack(source)
        asked.target.write_bytes(target)
    except (OSError, ValueError) as error:
        sys.exit(f"cannot {asked.action} {asked.source}: {error}")
    print(f"{len(source)} bytes became {len(target)}")


if __name__ == "__main__":
    main(sys.argv[1:])
