"""Printed terms give the bits of the kit's interpreter, and the kit compiles in each of its languages."""

import ctypes
import ctypes.util
import os
import re
import subprocess
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
API = HERE.parents[1] / "api"
PROGRAM = Path(os.environ["AXFOLD_BUILD_DIR"]) / "tests/print_terms"
CC = [os.environ["CC"], "-std=c11", "-ffp-contract=off", "-fno-strict-aliasing", "-Wall", "-Werror"]
CC += ["-Wno-unused-function", f"-I{API}", f"-I{HERE}"]
STEP_COUNT = len(re.findall(r"^    ROW\(", (API / "axfold/steps.h").read_text(), re.MULTILINE))
LENGTH = 64
WHOLE_KIT = "".join(f"#include <axfold/kit/{name}.h>\n" for name in ["fold", "sort", "step", "wide"])


def run(*command, text=""):
    done = subprocess.run(list(map(str, command)), input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def draw(folder, count, kind):
    """The source of that many terms, their inputs, and a row of expected bits for each."""
    run(PROGRAM, "values", count, kind, folder)
    inputs, expected = (np.fromfile(folder / name, np.uint64) for name in ["inputs", "expected"])
    assert len(np.unique(expected)) > 5 * count
    return (folder / "source.c").read_text(), inputs, expected.reshape(count, LENGTH)


def address(array):
    return c_void_p(array.ctypes.data)


def assert_same_bits(results, expected):
    assert [f"t{number}" for number in np.flatnonzero((results != expected).any(axis=1))] == []


def test_compiled_as_c_terms_give_the_interpreters_bits(tmp_path):
    source, inputs, expected = draw(tmp_path, 5 * STEP_COUNT, "all")
    options = ["-O0", "-shared", "-fPIC", "-DGLOBAL=", "-DENTRY=", "-o", tmp_path / "terms.so"]
    run(*CC, *options, "-xc", "-", "-lm", text=run(PROGRAM, "expand", text=source))
    library = ctypes.CDLL(tmp_path / "terms.so")
    results = np.zeros_like(expected)
    for name in re.findall(r"void (run\d+)", source):
        for at in range(LENGTH):
            library[name](address(inputs), address(results), at)
    assert_same_bits(results, expected)


def test_no_name_of_the_kit_is_taken_by_another_public_header():
    headers = [*API.glob("axfold/*.h"), *API.glob("axfold/kit/*.h")]
    source = "".join(f"#include <{path.relative_to(API)}>\n" for path in headers if path.name != "mpi.h")
    run(*CC, "-fsyntax-only", "-xc", "-", text=source)


def test_each_step_includes_what_it_needs_and_a_short_one_no_math(tmp_path):
    run(PROGRAM, "steps", tmp_path)
    files = sorted(tmp_path.glob("*.c"))
    assert len(files) == STEP_COUNT
    sources = {file.stem: file.read_text() for file in files}
    run(*CC, "-fsyntax-only", *(file for file in files if "axfold/math.h" not in sources[file.stem]))
    assert not [name for name in ["add", "max", "powi", "sqrt", "exp", "log"] if "math.h" in sources[name]]


def test_keys_are_equal_exactly_when_sources_are():
    terms = [tuple(term.split(" ", 1)) for term in run(PROGRAM, "keys", 4000).split("\f")[:-1]]
    keys, sources = map(set, zip(*terms, strict=True))
    assert len(keys) == len(sources) == len(set(terms))
    # No two terms have the same data, so neither holds any.
    assert 1000 < len(keys) < 3500


def test_expanding_is_including():
    source = (
        '#if 0\n#include <axfold/math.h>\n#endif\n  # include "finish.h"\n'
        + WHOLE_KIT
        + "int line = __LINE__;"
    )
    expanded = run(PROGRAM, "expand", text=source)
    assert not re.search(r"#\s*include\s*(<axfold|\")", expanded)
    assert expanded.count("#define AXFOLD_PLUGIN_H") == 1
    one, other = (run(*CC, "-E", "-P", "-xc", "-", text=text).split() for text in [source, expanded])
    assert one == other


def test_the_whole_kit_and_printed_terms_compile_under_nvrtc(tmp_path):
    path = os.environ["NVRTC_LIBRARY"]
    if path.endswith("NOTFOUND"):
        pytest.skip("NVRTC is not installed")
    nvrtc, program, log = ctypes.CDLL(path), c_void_p(), ctypes.create_string_buffer(1 << 22)
    source = run(PROGRAM, "expand", text=WHOLE_KIT + draw(tmp_path, 40, "all")[0])
    options = [b"-std=c++17", b"-fmad=false", b"-DGLOBAL=", b"-DENTRY=__global__", b"-arch=compute_80"]
    assert nvrtc.nvrtcCreateProgram(byref(program), source.encode(), b"terms", 0, None, None) == 0
    status = nvrtc.nvrtcCompileProgram(program, len(options), (c_char_p * len(options))(*options))
    nvrtc.nvrtcGetProgramLog(program, log)
    assert status == 0, log.value.decode()


class OpenCL:
    def __init__(self):
        path = ctypes.util.find_library("OpenCL")
        if not path:
            pytest.skip("no OpenCL library is installed")
        self.library, platform, self.device = ctypes.CDLL(path), c_void_p(), c_void_p()
        if self.library.clGetPlatformIDs(1, byref(platform), None):
            pytest.skip("OpenCL has no platform")
        self.call("clGetDeviceIDs", platform, c_uint64(0xFFFFFFFF), 1, byref(self.device), None)
        self.context = self.create("Context", None, 1, byref(self.device), None, None)
        self.queue = self.create("CommandQueue", self.context, self.device, c_uint64(0))

    def call(self, name, *arguments):
        assert self.library[name](*arguments) == 0, name

    def create(self, what, *arguments):
        function, status = self.library[f"clCreate{what}"], c_int()
        function.restype = c_void_p
        made = c_void_p(function(*arguments, byref(status)))
        assert status.value == 0, what
        return made

    def build(self, source):
        text = c_char_p(run(PROGRAM, "expand", text=source).encode())
        program = self.create("ProgramWithSource", self.context, 1, byref(text), None)
        options = "-cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt -DGLOBAL=__global"
        status = self.library.clBuildProgram(program, 0, None, options.encode(), None, None)
        log, build_log = ctypes.create_string_buffer(1 << 22), 0x1183
        self.call("clGetProgramBuildInfo", program, self.device, build_log, c_size_t(len(log)), log, None)
        assert status == 0, log.value.decode()
        return program

    def run(self, program, inputs, results):
        kernel, copied = self.create("Kernel", program, b"run"), c_uint64(32)
        for number, array in enumerate([inputs, results]):
            buffer = self.create("Buffer", self.context, copied, c_size_t(array.nbytes), address(array))
            self.call("clSetKernelArg", kernel, number, c_size_t(8), byref(buffer))
        sizes = byref(c_size_t(LENGTH)), byref(c_size_t(1))
        self.call("clEnqueueNDRangeKernel", self.queue, kernel, 1, None, *sizes, 0, None, None)
        whole = c_size_t(0), c_size_t(results.nbytes), address(results)
        self.call("clEnqueueReadBuffer", self.queue, buffer, 1, *whole, 0, None, None)


@pytest.mark.parametrize(
    ("kind", "first"), [("all", ""), ("narrow", "#define AXF_NO_FLOAT64\n#define double no_such_type")]
)
def test_as_opencl_c_terms_give_the_interpreters_bits(tmp_path, monkeypatch, kind, first):
    monkeypatch.setenv("POCL_CACHE_DIR", str(tmp_path))
    opencl = OpenCL()
    source, inputs, expected = draw(tmp_path, 96 if kind == "narrow" else 40, kind)
    calls = "".join(f"{name}(all, out, get_global_id(0));" for name in re.findall(r"void (run\d+)", source))
    source += f"__kernel void run(__global const ulong *all, __global ulong *out) {{ {calls} }}\n"
    results = np.zeros_like(expected)
    opencl.run(opencl.build(f"#define ENTRY static\n{first}\n{WHOLE_KIT}{source}"), inputs, results)
    assert_same_bits(results, expected)
