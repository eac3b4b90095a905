"""The manual's C listings compile with no warning, and print what their comments say."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from example import BUILD, HOST_PLUGINS

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/c-api.md").read_text()
C_LISTING = re.compile(r"^```c\n(.*?)^```", re.MULTILINE | re.DOTALL)
LISTINGS = re.findall(
    C_LISTING,
    MANUAL + "".join((ROOT / f"docs/{page}.md").read_text() for page in ("networks", "indexing", "complex")),
)
FRAME = """#include <axfold/arrays.h>
#include <axfold/complex.h>
#include <axfold/indexing.h>
#include <axfold/layers.h>
#include <axfold/operations.h>
int main(void) {
axf_scope *scope = axf_scope_begin();
%s
axf_scope_end(scope);
}
"""


def built(listing, tmp_path):
    source, program = tmp_path / "listing.c", tmp_path / "listing"
    source.write_text(FRAME % listing)
    flags = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{ROOT}/api"]
    libraries = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-laxfold"]
    subprocess.run([*shlex.split(os.environ["CC"]), *flags, source, *libraries, "-o", program], check=True)
    return program


def check_listing(listing, tmp_path):
    program = built(listing, tmp_path)
    for device in HOST_PLUGINS:
        printed = subprocess.check_output(program, text=True, env=os.environ | {"AXFOLD_DEVICE": device})
        assert printed.splitlines() == re.findall(r"// (.*)", listing)


@pytest.mark.parametrize("listing", LISTINGS, ids=range(len(LISTINGS)))
def test_a_listing_prints_what_it_says(listing, tmp_path):
    check_listing(listing, tmp_path)


@pytest.mark.skipif(not (BUILD / "lib/axfold-1/cuda_emu.so").exists(), reason="the emulator was not built")
def test_the_cuda_listing_does_on_the_emulator(tmp_path):
    [listing] = re.findall(C_LISTING, (ROOT / "docs/cuda.md").read_text())
    check_listing(listing.replace('"cuda:0"', '"cuda_emu:0"'), tmp_path)


def test_the_readme_shows_the_first_example():
    assert re.findall(C_LISTING, (ROOT / "README.md").read_text()) == [
        (ROOT / "examples/first.c").read_text()
    ]


def test_it_has_listings_and_names_only_what_the_headers_have():
    headers = "".join(header.read_text() for header in (ROOT / "api/axfold").glob("*.h"))
    names = r"\b(?:axf|AXF)_\w+"
    assert LISTINGS
    assert set(re.findall(names, MANUAL)) - set(re.findall(names, headers)) == set()


ROWS = r"""
#define FAMILY(constant, number, name) [constant] = name,
const char *families[] = {AXF_FAMILY_TABLE(FAMILY)};
const axf_operation *row;
for (int32_t number = 0; (row = axf_operation_at(number)); number++)
    printf("%s %d %s\n", families[row->family], row->has_gradient, row->name);
"""
OPTIONS = r"""
#define OPTION(constant, bit, name) if (!((bit) & (AXF_OPTION_EXACT | AXF_OPTION_FUSED))) puts(name);
AXF_OPTION_TABLE(OPTION)
"""


def rows_under(heading):
    return MANUAL.split(f"{heading}\n")[1].split("\n\n")[0].splitlines()[1:]


def test_its_operations_are_those_of_the_table(tmp_path):
    cells = {}
    for line in subprocess.check_output(built(ROWS, tmp_path), text=True).splitlines():
        family, has_gradient, name = line.split()
        cells.setdefault(family, {"1": [], "0": []})[has_gradient].append(f"`{name}`")
    expected = [
        f"| {family} | {', '.join(own['1'])} | {', '.join(own['0'])} |" for family, own in cells.items()
    ]
    assert rows_under("| family | with a gradient | with none |") == expected


def test_its_options_are_those_of_the_table(tmp_path):
    listed = [
        name
        for row in rows_under("| option | effect |")
        for name in re.findall(r"`(\w+)`", row.split("|")[1])
    ]
    assert sorted(listed) == sorted(subprocess.check_output(built(OPTIONS, tmp_path), text=True).split())
