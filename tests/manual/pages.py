"""The manual's pages and their fenced blocks. docs/development.md gives the rules that examples follow."""

import os
import re
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ["AXFOLD_BUILD_DIR"])
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCED = re.compile(r"^```(.*)\n((?s:.*?))^```$", re.MULTILINE)


class Block(NamedTuple):
    place: str
    language: str
    text: str


def blocks_of(page):
    text = page.read_text()
    for found in FENCED.finditer(text):
        line = text.count("\n", 0, found.start()) + 1
        yield Block(f"{page.name}:{line}", *found.groups())


BLOCKS = [block for page in PAGES for block in blocks_of(page)]


def for_each(language):
    """Gives a test each block of this language, as `block`."""
    blocks = [block for block in BLOCKS if block.language == language]
    assert blocks
    return pytest.mark.parametrize("block", blocks, ids=lambda block: block.place)


def skip_without_its_formats(block):
    for name in ("safetensors", "npz"):
        if name in block.text.lower() and name not in os.environ["FORMATS"].split():
            pytest.skip(f"this build does not read {name}")
