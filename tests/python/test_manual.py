"""The examples in the manual's Python pages print what their comments say."""

import os
import re
from pathlib import Path

import pytest

os.environ["SCIPY_ARRAY_API"] = "1"  # as array-api.md asks, before any example imports SciPy

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = "".join(
    (DOCS / f"{page}.md").read_text()
    for page in ("python", "networks", "pytorch", "datasets", "indexing", "complex", "array-api")
)
EXAMPLES = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_example(example, capsys):
    for library in re.findall(r"^import (\w+)", example, re.MULTILINE):
        pytest.importorskip(library)
    exec(f"import numpy as np, axfold as af\n{example}", {})
    promised = re.findall(r"^print\(.*\) +# (.*)$", example, re.MULTILINE)
    assert promised
    assert capsys.readouterr().out.splitlines() == promised
