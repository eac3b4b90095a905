"""What a user gets from a plain build and install, once the build is gone and the prefix has moved."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

SOURCE = Path(__file__).parents[2]
PROGRAM = Path(__file__).with_name("program")
PROGRAM_OUTPUT = "[6, 15.5]\ncpu_omp\n"
CMAKE = os.environ["CMAKE_COMMAND"]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_bare(*command):
    return run(*command, env={}, cwd="/")


def exported_by(path):
    return set(run("nm", "--dynamic", "--defined-only", "--format=just-symbols", path).split())


def needed_by(path):
    return set(re.findall(r"\(NEEDED\).*\[(.*?)\.so", run("readelf", "--dynamic", path)))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    build = folder / "build"
    # The tests and the GPU plugins are left out. test_all_that_was_built_is_installed covers those.
    run(CMAKE, "-S", SOURCE, "-B", build, "-DAXFOLD_TESTS=OFF", "-DAXFOLD_CUDA=OFF", "-DAXFOLD_OPENCL=OFF")
    assert "-Werror" not in (build / "compile_commands.json").read_text()
    # Where files go does not depend on the optimiser, which takes minutes. The wheel's test runs it.
    run(CMAKE, build, "-DCMAKE_C_FLAGS_RELEASE=-O0")
    run(CMAKE, "--build", build, "--parallel", str(len(os.sched_getaffinity(0))))
    run(CMAKE, "--install", build, "--prefix", folder / "prefix")
    shutil.rmtree(build)
    return (folder / "prefix").rename(folder / "moved prefix")


@pytest.fixture(scope="module")
def libraries(prefix):
    [library] = prefix.glob("lib*/libaxfold.so")
    return library.parent


def test_the_command_finds_its_plugins(prefix, libraries):
    listings = json.loads(run_bare(prefix / "bin/axfold", "devices", "--json"))
    assert {listing["device"]: (Path(listing["path"]), listing["default"]) for listing in listings} == {
        "cpu_omp": (libraries / "axfold-1/cpu_omp.so", True),
        "cpu_ref": (libraries / "axfold-1/cpu_ref.so", False),
    }


def test_the_command_runs_through_a_link(prefix, tmp_path):
    (tmp_path / "axfold").symlink_to(prefix / "bin/axfold")
    np.save(tmp_path / "x.npy", np.arange(6).reshape(2, 3))
    assert run_bare(tmp_path / "axfold", "sum", tmp_path / "x.npy", "--axis", "0") == "[3, 5, 7]\n"


def test_the_command_sums_the_digits(prefix):
    path = Path(os.environ["AXFOLD_DATA_DIR"], "arrays/digits.npy")
    if not path.exists():
        pytest.skip(f"{path} is absent")
    printed = run_bare(prefix / "bin/axfold", "sum", path, "--axis", "0")
    assert json.loads(printed) == np.load(path).sum(0).tolist()


def test_a_program_builds_with_find_package(prefix, tmp_path):
    run(CMAKE, "-S", PROGRAM, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run(CMAKE, "--build", tmp_path)
    assert run_bare(tmp_path / "program") == PROGRAM_OUTPUT


def build_with_pkg_config(libraries, source, program, module="axfold"):
    environment = os.environ | {"PKG_CONFIG_PATH": str(libraries / "pkgconfig")}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", module, env=environment))
    run("cc", "-std=c11", *STRICT, source, "-o", program, *flags, f"-Wl,-rpath,{libraries}")
    return program


def test_a_program_builds_with_pkg_config(libraries, tmp_path):
    program = build_with_pkg_config(libraries, PROGRAM / "program.c", tmp_path / "program")
    assert run_bare(program) == PROGRAM_OUTPUT


@pytest.mark.parametrize("device", ["cpu_ref", "cpu_omp"])
def test_the_first_example_prints_its_gradient(libraries, tmp_path, device):
    program = build_with_pkg_config(libraries, SOURCE / "examples/first.c", tmp_path / "first")
    assert (
        run(program, env={"AXFOLD_DEVICE": device}) == "[[0.906094, 0, 2.46302], [0, 0.0451118, 2.46302]]\n"
    )


@pytest.fixture(scope="module")
def sample_plugin(prefix, tmp_path_factory):
    """examples/plugin, copied out of the checkout and built against the install."""
    source = shutil.copytree(SOURCE / "examples/plugin", tmp_path_factory.mktemp("plugin") / "source")
    flags = " ".join([*STRICT, "-ffast-math"])  # axfold_add_plugin must undo the last
    run(
        CMAKE,
        "-S",
        source,
        "-B",
        source / "build",
        f"-DCMAKE_PREFIX_PATH={prefix}",
        f"-DCMAKE_C_FLAGS={flags}",
    )
    run(CMAKE, "--build", source / "build")
    return source / "build/sample.so"


def test_the_example_plugin_conforms_by_its_own_test(sample_plugin):
    printed = run(Path(CMAKE).with_name("ctest"), "--verbose", "--no-tests=error", cwd=sample_plugin.parent)
    assert re.search(r"sample.so: \d{4} passed, 0 failed, [1-9]\d* unsupported .* it conforms", printed)
    assert exported_by(sample_plugin) == {"axf_plugin_entry"}
    assert "libaxfold" not in needed_by(sample_plugin)


def test_the_example_plugin_trains_the_digits_to_the_same_bits(prefix, libraries, sample_plugin, tmp_path):
    files = [
        Path(os.environ["AXFOLD_DATA_DIR"], f"arrays/{name}.npy") for name in ("digits", "digits_labels")
    ]
    if not files[0].exists():
        pytest.skip(f"{files[0]} is absent")
    program = tmp_path / "digits"
    linking = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-laxfold", "-lm"]
    run("cc", SOURCE / "examples/digits.c", "-I", prefix / "include", "-o", program, *linking)
    for device, name in (("cpu_omp", "expected.npy"), (sample_plugin, "actual.npy")):
        run_bare(program, *files, device, "600", tmp_path / name)
    assert np.load(tmp_path / "actual.npy").any()
    assert (tmp_path / "actual.npy").read_bytes() == (tmp_path / "expected.npy").read_bytes()
    strict = subprocess.run([program, *files, sample_plugin], env={"AXFOLD_STRICT": "1"}, capture_output=True)
    assert b"forbids fallback" in strict.stderr


def test_the_plugin_in_the_guide_conforms(prefix, tmp_path):
    guide = (SOURCE / "docs/plugins.md").read_text()
    for name, language in (("mine.c", "c"), ("CMakeLists.txt", "cmake")):
        (tmp_path / name).write_text(re.search(rf"```{language}\n(.*?)```", guide, re.DOTALL)[1])
    build = tmp_path / "build"
    run(CMAKE, "-S", tmp_path, "-B", build, "-DCMAKE_BUILD_TYPE=Release", f"-DCMAKE_PREFIX_PATH={prefix}")
    run(CMAKE, "--build", build)
    assert "it conforms" in run_bare(
        prefix / "bin/axfold-conformance", build / "mine.so", "--quick", "--fallback"
    )


@pytest.mark.parametrize("language", ["cc -x c -std=c11", "c++ -x c++ -std=c++17"])
@pytest.mark.parametrize("header", sorted(path.name for path in (SOURCE / "api/axfold").glob("*.h")))
def test_each_header_stands_alone(prefix, header, language):
    source = f"#include <axfold/{header}>\n"
    flags = mpi_flags() if header == "mpi.h" else []
    run(*language.split(), *STRICT, *flags, "-fsyntax-only", "-I", prefix / "include", "-", input=source)


def mpi_flags():
    if not shutil.which("mpicc"):
        pytest.skip("MPI is absent")
    return [f"-isystem{flag[2:]}" for flag in run("mpicc", "-show").split() if flag.startswith("-I")]


def test_a_program_builds_with_the_mpi_component(prefix, tmp_path):
    mpi_flags()
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(ranks C)
        find_package(axfold 1 REQUIRED COMPONENTS mpi)
        add_executable(ranks "{SOURCE}/examples/mpi/ranks.c")
        target_link_libraries(ranks axfold::mpi)
    """)
    run(CMAKE, "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run(CMAKE, "--build", tmp_path / "build")
    assert "libaxfold_mpi" in needed_by(tmp_path / "build/ranks")
    assert "not found" not in run_bare("/usr/bin/ldd", prefix / "bin/axfold-mpi")


def test_the_manuals_program_builds_with_the_formats_component(prefix, libraries, tmp_path):
    library = libraries / "libaxfold_formats.so"
    if not library.exists() or not {"libjansson", "libzip"} <= needed_by(library):
        pytest.skip("Jansson or libzip is absent")
    listings = re.findall(r"```c\n(.*?)```", (SOURCE / "docs/files.md").read_text(), re.DOTALL)
    body = "".join(f"{{\n{listing}}}\n" for listing in listings)
    includes = "#include <axfold/npz.h>\n#include <axfold/safetensors.h>\n"
    (tmp_path / "files.c").write_text(f"{includes}int main(void) {{\n{body}}}\n")
    np.savez(tmp_path / "run.npz", loss=[0.5, 0.25], step=[1, 2])
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.22)
        project(files C)
        find_package(axfold 1 REQUIRED COMPONENTS formats)
        add_executable(files files.c)
        target_link_libraries(files axfold::formats)
    """)
    run(CMAKE, "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run(CMAKE, "--build", tmp_path / "build")
    other = build_with_pkg_config(libraries, tmp_path / "files.c", tmp_path / "files", "axfold-formats")
    for program in (tmp_path / "build/files", other):
        assert run(program, env={}, cwd=tmp_path).splitlines() == re.findall(r"// (.*)", body)


def test_the_library_exports_what_its_headers_declare(prefix, libraries):
    headers = "".join(path.read_text() for path in (prefix / "include/axfold").glob("*.h"))
    declared = set(re.findall(r"^AXF_API [^;(]*?(axf_\w+)\(", headers, re.MULTILINE))
    of_mpi = {name for name in declared if name.startswith("axf_mpi_")}
    of_formats = {name for name in declared if "safetensors" in name or "npz" in name}
    assert exported_by(libraries / "libaxfold.so") == declared - of_mpi - of_formats - {"axf_plugin_entry"}
    for library in libraries.glob("libaxfold_formats.so"):
        assert exported_by(library) == of_formats
    for library in libraries.glob("libaxfold_mpi.so"):
        assert exported_by(library) == of_mpi


def test_the_library_is_versioned_and_needs_only_the_c_library(libraries):
    assert "[libaxfold.so.1]" in run("readelf", "--dynamic", libraries / "libaxfold.so")
    needed = {name for name in needed_by(libraries / "libaxfold.so") if not name.startswith("ld-")}
    assert needed <= {"libc", "libm", "libdl", "libpthread"}


def test_all_that_was_built_is_installed(tmp_path):
    build = Path(os.environ["AXFOLD_BUILD_DIR"])
    run(CMAKE, "--install", build, "--prefix", tmp_path)
    plugins = {path.stem: path for path in tmp_path.glob("lib*/**/axfold-1/*.so")}
    built = {path.stem for path in build.glob("lib/axfold-1/*.so")}
    assert set(plugins) == built & {path.name for path in (SOURCE / "plugins").iterdir()}
    for path in plugins.values():
        assert exported_by(path) == {"axf_plugin_entry"}
        assert "libaxfold" not in needed_by(path)
    assert {"axfold", "axfold-conformance"} <= set(os.listdir(tmp_path / "bin"))
