"""Sphinx's settings. `./dev docs` makes the site from the manual, the headers and the Python package."""

import re
import sys
from pathlib import Path

import axfold
from sphinx.application import Sphinx

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "docs/site"))

project = "axfold"
release = axfold.__version__
html_title = f"axfold {release}"
html_theme = "furo"
html_copy_source = False
html_show_copyright = False
extensions = ["myst_parser", "breathe", "sphinx.ext.autodoc", "sphinx_copybutton", "python_reference"]

root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**"]
myst_heading_anchors = 3
highlight_language = "text"
toc_object_entries_show_parents = "hide"
maximum_signature_line_length = 200

breathe_projects = {"axfold": str(ROOT / "build/docs/xml")}
breathe_default_project = "axfold"
breathe_domain_by_extension = {"h": "c"}
breathe_default_members = ("members", "undoc-members")
breathe_show_include = False

autodoc_default_options = {"members": True, "undoc-members": True, "inherited-members": "tuple,dict,Mapping"}
autodoc_mock_imports = ["xarray", "pandas", "dask", "torch"]


def add_sidebar(_app: Sphinx, page: str, text: list[str]) -> None:
    """It follows the README's table of pages, so that there is one list."""
    if page != root_doc:
        return
    rows = re.findall(r"^\| (\w[^|]*) \| (\[.*) \|$", text[0].split("## Manual")[1], re.MULTILINE)
    groups = {caption: re.findall(r"\]\(([^)]*)\.md\)", links) for caption, links in rows}
    for caption, pages in (groups | {"Reference": ["docs/site/c", "docs/site/python"]}).items():
        text[0] += "\n".join(["\n```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```\n"])


def add_headers(_app: Sphinx, page: str, text: list[str]) -> None:
    if page != "docs/site/c":
        return
    for header in sorted(path.name for path in (ROOT / "api/axfold").glob("*.h")):
        text[0] += f"\n{header}\n{'-' * len(header)}\n\n.. doxygenfile:: {header}\n"


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_headers)
    app.connect("source-read", add_sidebar)
