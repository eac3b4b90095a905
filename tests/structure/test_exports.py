"""Each exported function is called by a C test, which then has its name as an undefined symbol."""

import os
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ["AXFOLD_BUILD_DIR"])
CALLERS = {
    "libaxfold.so": os.environ["AXFOLD_CALLERS"].split(":"),
    "libaxfold_formats.so": ["test_npz", "test_safetensors"],
    "libaxfold_mpi.so": ["mpi_ranks"],
}


def symbols(kind, *files):
    words = subprocess.check_output(["nm", "--dynamic", "-j", kind, *files], text=True).split()
    return {word for word in words if word.startswith("axf_")}


def uncalled(library, programs):
    exported = symbols("--defined-only", library)
    assert exported
    return exported - symbols("--undefined-only", *programs)


@pytest.mark.parametrize("name", CALLERS)
def test_each_exported_function_is_called(name):
    library = BUILD / "lib" / name
    programs = [BUILD / "tests" / program for program in CALLERS[name]]
    if name != "libaxfold.so" and not all(program.exists() for program in programs):
        pytest.skip(f"{name} was not built whole")
    assert sorted(uncalled(library, programs)) == []


def test_a_function_with_no_caller_is_found():
    missing = uncalled(BUILD / "lib/libaxfold.so", [BUILD / "tests/test_devices"])
    assert "axf_matmul" in missing
    assert "axf_plugin_load" not in missing
