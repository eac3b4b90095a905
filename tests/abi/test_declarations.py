"""Every function, constant and field of a release is still there, and means the same."""

import os
import re
import subprocess
from pathlib import Path

import pytest

TODAY = Path(__file__).parents[2] / "api"
LIBRARIES = Path(os.environ["AXFOLD_BUILD_DIR"], "lib")
OTHER_LIBRARIES = {"mpi.h": "_mpi", "npz.h": "_formats", "safetensors.h": "_formats"}
RELEASES = sorted(Path(__file__).parent.glob("release_*"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def headers_of(release, library):
    names = sorted(path.name for path in (release / "axfold").glob("*.h") if path.stem not in ("kit", "math"))
    return [name for name in names if library == f"libaxfold{OTHER_LIBRARIES.get(name, '')}.so"]


def text_of(folder, headers):
    text = "".join((folder / "axfold" / header).read_text() for header in headers)
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


def functions_of(folder, headers):
    declarations = re.findall(r"^AXF_API ([^;]*);", text_of(folder, headers), re.MULTILINE)
    return {re.search(r"axf_\w+(?=\()", each)[0]: " ".join(each.split()) for each in declarations}


@pytest.mark.parametrize(
    ("release", "library"),
    [
        pytest.param(release, library, id=f"{release.name}-{library}")
        for release in RELEASES
        for library in ("libaxfold.so", "libaxfold_mpi.so", "libaxfold_formats.so")
        if headers_of(release, library)
    ],
)
def test_its_functions_are_exported_with_the_same_signatures(release, library):
    headers = headers_of(release, library)
    released = functions_of(release, headers)
    assert released
    assert released.items() <= functions_of(TODAY, headers).items()
    if not (LIBRARIES / library).exists():
        pytest.skip(f"{library} was not built")
    exported = subprocess.check_output(["nm", "-D", "--defined-only", "-j", LIBRARIES / library], text=True)
    assert set(released) - {"axf_plugin_entry"} <= set(exported.split())


def numbers_of(folder, headers, expressions, program):
    source = "".join(f"#include <axfold/{header}>\n" for header in headers) + "int main(void) {\n"
    source += "".join(f'printf("%lld\\n", (long long)({each}));\n' for each in expressions) + "}\n"
    subprocess.run(["cc", "-I", folder, "-x", "c", "-", "-o", program], input=source, text=True, check=True)
    return dict(zip(expressions, subprocess.check_output([program]).split(), strict=True))


@each_release
def test_its_constants_and_fields_have_not_moved(release, tmp_path):
    headers = headers_of(release, "libaxfold.so")
    text = text_of(release, headers)
    expressions = re.findall(r"X\((AXF_\w+),", text) + re.findall(r"\b(AXF_\w+) = \d", text)
    for name, body in re.findall(r"struct (axf_\w+) \{(.*?)\n\}", text, re.DOTALL):
        for member in filter(str.strip, body.split(";")):
            field = re.search(r"\(\*(\w+)\)", member) or re.search(r"(\w+)(\[.*\])?$", member)
            expressions += [
                f"offsetof(struct {name}, {field[1]})",
                f"sizeof(((struct {name} *)0)->{field[1]})",
            ]
    assert len(expressions) > 300
    assert numbers_of(TODAY, headers, expressions, tmp_path / "new") == numbers_of(
        release, headers, expressions, tmp_path / "old"
    )
