"""Each Python example runs on its own, and prints what its comments say."""

import re

import pytest
from pages import for_each, skip_without_its_formats


@for_each("python")
def test_it_prints_what_it_says(block, capsys):
    skip_without_its_formats(block)
    libraries = set(re.findall(r"^(?:import|from) (\w+)", block.text, re.MULTILINE)) - {"axfold"}
    if ".chunk(" in block.text:
        libraries.add("dask")
    for library in sorted(libraries):
        pytest.importorskip(library)
    exec(compile(block.text, block.place, "exec"), {})
    promised = re.findall(r"^ *print\(.*\) +# (.*)$", block.text, re.MULTILINE)
    assert promised
    assert capsys.readouterr().out.splitlines() == promised
