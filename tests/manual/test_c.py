"""Each C example compiles with no warning, and prints what its comments say. The C page's tables are true."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from pages import BUILD, PAGES, ROOT, for_each, skip_without_its_formats

HEADERS = sorted((ROOT / "api/axfold").glob("*.h"))
NOT_FOR_PROGRAMS = {"kit.h", "math.h", "mpi.h", "plugin.h"}
INCLUDES = "".join(
    f"#include <axfold/{each.name}>\n" for each in HEADERS if each.name not in NOT_FOR_PROGRAMS
)
PLUGINS = {each.stem for each in (BUILD / "lib/axfold-1").glob("*.so")}


def as_program(statements):
    scoped = f"axf_scope *scope = axf_scope_begin();\n{statements}\naxf_scope_end(scope);"
    return f"{INCLUDES}int main(void) {{\n{scoped}\n}}\n"


def built(source, name="program", *flags):
    Path(f"{name}.c").write_text(source)
    strict = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-ffp-contract=off", f"-I{ROOT}/api"]
    formats = ["-laxfold_formats"] if os.environ["FORMATS"] else []
    libraries = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", *formats, "-laxfold", "-lm"]
    compiler = shlex.split(os.environ["CC"])
    subprocess.run([*compiler, *strict, *flags, f"{name}.c", *libraries, "-o", name], check=True)
    return f"./{name}"


def lines_of(program, **variables):
    return subprocess.check_output(program, text=True, env=os.environ | variables).splitlines()


def check_program(source):
    if '"cuda:0"' in source and "cuda_emu" not in PLUGINS:
        pytest.skip("the CUDA emulator was not built")
    program = built(source.replace('"cuda:0"', '"cuda_emu:0"'))
    promised = re.findall(r"(?:axf_print|printf|puts)\w*\(.* /[/*] (.*?)(?: \*/)?$", source, re.MULTILINE)
    assert promised
    for device in ["cpu_ref", *PLUGINS & {"cpu_omp"}]:
        assert lines_of(program, AXFOLD_DEVICE=device) == promised


def check_plugin(source):
    """tests/install also builds it with its CMake file, and runs conformance on it."""
    plugin = built(source, "mine.so", "-shared", "-fPIC")
    program = built(as_program("axf_print(stdout, axf_sum(axf_arange(NULL, AXF_FLOAT32, 0, 5, 1), NULL));"))
    assert lines_of(program, AXFOLD_DEVICE=plugin, AXFOLD_STRICT="1") == ["10"]


@for_each("c")
def test_it_prints_what_it_says(block):
    skip_without_its_formats(block)
    if "<axfold/mpi.h>" in block.text:
        assert block.text == (ROOT / "examples/mpi/ranks.c").read_text(), "tests/mpi runs that file"
    elif "axf_plugin_entry" in block.text:
        check_plugin(block.text)
    else:
        check_program(block.text if "int main(" in block.text else as_program(block.text))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_names_only_what_the_headers_have(page):
    headers = "".join(each.read_text() for each in (ROOT / "api").rglob("*.h"))
    names = r"\b(?:axf|AXF)_\w*[^\W_]\b"
    assert set(re.findall(names, page.read_text())) - set(re.findall(names, headers)) == set()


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
    return (ROOT / "docs/c-api.md").read_text().split(f"{heading}\n")[1].split("\n\n")[0].splitlines()[1:]


def test_the_c_pages_operations_are_those_of_the_table():
    cells = {}
    for line in lines_of(built(as_program(ROWS))):
        family, has_gradient, name = line.split()
        cells.setdefault(family, {"1": [], "0": []})[has_gradient].append(f"`{name}`")
    expected = [
        f"| {family} | {', '.join(own['1'])} | {', '.join(own['0'])} |" for family, own in cells.items()
    ]
    assert rows_under("| family | with a gradient | with none |") == expected


def test_the_c_pages_options_are_those_of_the_table():
    listed = [
        name
        for row in rows_under("| option | effect |")
        for name in re.findall(r"`(\w+)`", row.split("|")[1])
    ]
    assert sorted(listed) == sorted(lines_of(built(as_program(OPTIONS))))
