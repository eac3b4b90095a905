"""Includes go the one way that docs/contributing.md gives."""

import graphlib
import os
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SUFFIXES = {".c", ".h", ".inc", ".cpp", ".hpp", ".cu", ".cuh"}
ON_THE_API = ["cli", "conformance", "examples", "formats", "mpi", "python", "support"]

# Each layer may include itself and those before it. The two narrow headers are layers of their own.
LAYERS = [
    "api/",
    "runtime/core/",
    "runtime/backend/",
    "runtime/plan/",
    "runtime/autodiff/record.h",
    "runtime/complex/lowered.h",
    "runtime/ops/",
]
# These may include every layer, but not each other.
ON_THE_OPERATIONS = ["runtime/autodiff/", "runtime/complex/", "runtime/interop/", "runtime/partial/"]


def part_of(path):
    folders = path.split("/")
    other = "/".join(folders[: 2 if folders[0] in ("plugins", "runtime") else 1]) + "/"
    return next((layer for layer in LAYERS if path.startswith(layer)), other)


def may_include(source, header):
    own, other = part_of(source), part_of(header)
    if own in LAYERS:
        return other in LAYERS[: LAYERS.index(own) + 1]
    # A composed operation holds its own gradient rule.
    if own == "runtime/composed/":
        return other in [own, "runtime/autodiff/", *LAYERS]
    if own in ("runtime/layers/", "runtime/arrays/"):
        return other in [own, "runtime/composed/", "runtime/autodiff/", *LAYERS]
    if own == "runtime/segments/":
        return other in [own, "runtime/partial/", *LAYERS]
    if other == "support/" and own in ("runtime/interop/", "cli/", "conformance/", "formats/", "python/"):
        return True
    if own in ON_THE_OPERATIONS:
        return other in [own, *LAYERS]
    # axfold-mpi is the command line on several ranks.
    return other in (own, "api/") or (own, other) == ("mpi/", "cli/")


def headers_of(root, source):
    """Those in this tree, looked for beside the file, above it, and then wherever a build might point."""
    places = [folder for folder in source.parents if folder.is_relative_to(root)]
    places += [root / "api", root / "runtime", root / "cli", root / "support"]
    for bracket, name in re.findall(r'^\s*#\s*include\s*([<"])(.*?)[>"]', source.read_text(), re.MULTILINE):
        found = [place / name for place in places if (place / name).is_file() and place / name != source]
        if found and (bracket == '"' or "/" in name):
            yield os.path.relpath(found[0], root)


def includes_in(root):
    folders = ["api", "runtime", "plugins", *ON_THE_API]
    sources = [path for name in folders for path in (root / name).rglob("*") if path.suffix in SUFFIXES]
    return {str(source.relative_to(root)): list(headers_of(root, source)) for source in sources}


def against_the_way(includes):
    return [
        (source, each) for source in includes for each in includes[source] if not may_include(source, each)
    ]


def test_includes_go_one_way():
    includes = includes_in(ROOT)
    assert "runtime/autodiff/record.h" in includes["runtime/ops/table.h"]
    assert against_the_way(includes) == []


def test_no_headers_include_each_other():
    graphlib.TopologicalSorter(includes_in(ROOT)).prepare()


def modules_of(includes, folder="runtime/"):
    """What each module of a folder includes, where a module is a .c with its .h."""
    modules = {}
    for source in (each for each in includes if each.startswith(folder)):
        own = os.path.splitext(source)[0]
        modules.setdefault(own, set()).update(
            {os.path.splitext(each)[0] for each in includes[source]} - {own}
        )
    return modules


def test_the_modules_of_the_runtime_have_no_cycle():
    modules = modules_of(includes_in(ROOT))
    assert "runtime/backend/pool" in modules["runtime/backend/host"]
    graphlib.TopologicalSorter(modules).prepare()


def test_the_modules_and_folders_of_cpu_omp_have_no_cycle():
    modules = modules_of(includes_in(ROOT), "plugins/cpu_omp/")
    assert "plugins/cpu_omp/reduce/reduce" in modules["plugins/cpu_omp/paths"]
    graphlib.TopologicalSorter(modules).prepare()
    folders = {}
    for module, included in modules.items():
        own = module.split("/")[2]
        others = {each.split("/")[2] for each in included if each.startswith("plugins/")}
        folders.setdefault(own, set()).update(others - {own})
    graphlib.TopologicalSorter(folders).prepare()


def test_a_cycle_through_source_files_is_found():
    includes = {"runtime/a.c": ["runtime/a.h", "runtime/b.h"], "runtime/b.c": ["runtime/a.h"]}
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(modules_of(includes)).prepare()


@pytest.mark.parametrize(
    ("source", "line", "header"),
    [
        ("runtime/core/a.c", '"backend/b.h"', "runtime/backend/b.h"),
        ("runtime/plan/a.c", "<ops/b.h>", "runtime/ops/b.h"),
        ("runtime/ops/a.c", '"autodiff/node.h"', "runtime/autodiff/node.h"),
        ("runtime/partial/a.c", '"../interop/b.h"', "runtime/interop/b.h"),
        ("runtime/new/a.c", '"core/b.h"', "runtime/core/b.h"),
        ("plugins/one/a.c", '"../two/b.h"', "plugins/two/b.h"),
        ("plugins/one/kernels/a.inc", '"core/b.h"', "runtime/core/b.h"),
        ("cli/a.c", '"ops/b.h"', "runtime/ops/b.h"),
        ("conformance/a.c", '"b.h"', "cli/b.h"),
        ("api/axfold/a.h", '"core/b.h"', "runtime/core/b.h"),
    ],
)
def test_an_include_against_the_way_is_found(tmp_path, source, line, header):
    for name, text in [(source, f"#include {line}\n"), (header, "")]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert against_the_way(includes_in(tmp_path)) == [(source, header)]
