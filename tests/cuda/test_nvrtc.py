"""What the real NVRTC makes of generated kernels. It needs no GPU: the emulator only records sources."""

import ctypes
import itertools
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from compiled_cases import CASES, compiled_launches, conform
from programs import PLUGIN_SOURCES


def open_nvrtc():
    for name in ("libnvrtc.so.13", "libnvrtc.so.12"):
        try:
            return name, ctypes.CDLL(name)
        except OSError:
            continue
    return None, None


LIBRARY, NVRTC = open_nvrtc()
pytestmark = pytest.mark.skipif(not NVRTC, reason="NVRTC was not found")

# An add or multiply that names no rounding may be fused by ptxas.
INEXACT = re.compile(r"\S*\.(?:approx|ftz|full)\b\S*|\b(?:add|sub|mul|mad)\.f(?:32|64)\b")
NO_MEMORY = "0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads"


def strings(texts):
    return (ctypes.c_char_p * len(texts))(*(text.encode() for text in texts))


def architectures():
    count = ctypes.c_int()
    NVRTC.nvrtcGetNumSupportedArchs(ctypes.byref(count))
    known = (ctypes.c_int * count.value)()
    NVRTC.nvrtcGetSupportedArchs(known)
    return [number for number in (90, 75, 80, 100, 120) if number in known]


def compile_recorded(folder, architecture=90, changes=None, source=None):
    """The PTX and ptxas's report. `changes` maps options to what takes their place."""
    changes = {"--gpu-architecture=sm_90": f"--gpu-architecture=sm_{architecture}"} | (changes or {})
    options = [changes.get(option, option) for option in (folder / "options").read_text().split()]
    version = ctypes.c_int(), ctypes.c_int()
    NVRTC.nvrtcVersion(*map(ctypes.byref, version))
    if (version[0].value, version[1].value) < (12, 9):
        options = [option for option in options if option not in ("--minimal", "--no-cache")]
    options.append("--ptxas-options=-v")
    headers = [path for path in (folder / "include").rglob("*") if path.is_file()]
    program = ctypes.c_void_p()
    NVRTC.nvrtcCreateProgram(
        ctypes.byref(program),
        (source or (folder / "kernel.cpp").read_text()).encode(),
        b"kernel.cu",
        len(headers),
        strings([path.read_text("utf-8") for path in headers]),
        strings([str(path.relative_to(folder / "include")) for path in headers]),
    )

    def fetch(what):
        size = ctypes.c_size_t()
        getattr(NVRTC, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        getattr(NVRTC, f"nvrtcGet{what}")(program, text)
        return text.value.decode()

    status = NVRTC.nvrtcCompileProgram(program, len(options), strings(options))
    ptx, report = fetch("PTX"), fetch("ProgramLog")
    NVRTC.nvrtcDestroyProgram(ctypes.byref(program))
    assert status == 0, f"{folder}\n{report}"
    return ptx, report


def faults_of(ptx, report):
    frames = re.findall(r"\d+ bytes stack frame.*", report)
    assert frames
    assert ".entry entry" in ptx
    return sorted({*INEXACT.findall(ptx), *frames, *re.findall(r".*warning.*", report)} - {NO_MEMORY})


def record(folder, *cases):
    conform(*cases, AXFOLD_CACHE_DIR="off", AXFOLD_EMULATOR_RECORD=str(folder))
    return sorted(folder.iterdir())


def check_all(folders):
    """Each kernel is compiled for one GPU, in turns."""
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(compile_recorded, folders, itertools.cycle(architectures()))
        faults = {str(folder): faults_of(*result) for folder, result in zip(folders, results, strict=True)}
    assert not {folder: found for folder, found in faults.items() if found}


def by_source(folders):
    return sorted(folders, key=lambda folder: (folder / "kernel.cpp").read_text().split("\n", 2)[2])


def terms_with_every_step():
    table = (PLUGIN_SOURCES / "../../api/axfold/steps.h").read_text("utf-8")
    rows = re.findall(r'ROW\(X, \w+, \d+, "(\w+)", (\d), ([^,]*),', table)
    assert len(rows) >= 75
    for dtype in ("float32", "float64", "int64"):
        barred = "FLOATS_ONLY" if dtype == "int64" else "INTEGERS_ONLY"
        # Steps that give a truth come last, or the compiler would know too much about the next one's value.
        steps = [
            f"step={name} a=immediate:data=whole"
            if "TAKES_WHOLE" in traits
            else " ".join([f"step={name}", f"a={dtype}", "b=immediate"][: 1 + int(operands)])
            for name, operands, traits in sorted(rows, key=lambda row: "GIVES_TRUTH" in row[2])
            if barred not in traits
        ]
        for first in range(0, len(steps), 6):
            yield f"broadcast shape=64 x={dtype} {' '.join(steps[first : first + 6])} out={dtype}"


def test_each_kind_of_kernel_is_exact_and_stays_in_registers(tmp_path):
    cases = [case for strategy in CASES if strategy != "compiled_passes" for case in CASES[strategy]]
    folders = record(tmp_path, *cases)
    assert len(folders) >= len(cases)
    check_all(by_source(folders))


def test_so_are_passes(tmp_path):
    # As nothing is compiled, their tasks are then recorded one by one too.
    recorded = record(tmp_path, *CASES["compiled_passes"])
    folders = [folder for folder in recorded if "passes.cuh" in (folder / "kernel.cpp").read_text()]
    assert len(folders) == len(CASES["compiled_passes"])
    check_all(by_source(folders))


def test_so_is_every_step(tmp_path):
    cases = list(terms_with_every_step())
    folders = record(tmp_path, *cases)
    assert len(folders) == len(cases)
    check_all(by_source(folders))


@pytest.fixture(scope="module")
def quotient(tmp_path_factory):
    case = "broadcast shape=64 x=float32 step=div a=float32 step=add a=float32 step=mul a=float32 out=float32"
    (folder,) = record(tmp_path_factory.mktemp("recorded"), case)
    return folder


def test_dense_and_aligned_operands_move_16_bytes_at_a_time(quotient):
    ptx, _ = compile_recorded(quotient)
    # Two packs of each input, in a full tile or a ragged one. Only the tail has single elements.
    assert len(re.findall(r"ld(?:\.global)?\.v4", ptx)) >= 8
    assert len(re.findall(r"st\.global\.v4", ptx)) == 2
    assert len(re.findall(r"(?:ld|st)(?:\.global)?\.[fbu]32", ptx)) == 5


@pytest.mark.parametrize(
    ("option", "spoiled", "fault"),
    [
        ("--ftz=false", "--ftz=true", ".ftz"),
        ("--prec-div=true", "--prec-div=false", "div.full"),
        ("--fmad=false", "--fmad=true", "mul.f32"),
    ],
)
def test_the_check_finds_inexact_instructions(quotient, option, spoiled, fault):
    assert not faults_of(*compile_recorded(quotient))
    assert fault in " ".join(faults_of(*compile_recorded(quotient, changes={option: spoiled})))


def test_the_check_finds_a_spill(quotient):
    source = (quotient / "kernel.cpp").read_text()
    # Sixteen blocks on a multiprocessor leave each thread 32 registers.
    bounds = (
        "#undef __launch_bounds__\n#define __launch_bounds__(n, m) __attribute__((launch_bounds(n, 16)))\n"
    )
    crowded = source.replace("GPU_ENTRY(", bounds + "GPU_ENTRY(")
    (fault,) = faults_of(*compile_recorded(quotient, source=crowded))
    assert re.search(r"[1-9]\d* bytes spill stores", fault)


def test_the_plugin_drives_it_and_survives_code_that_will_not_load(tmp_path):
    log = conform(CASES["compiled_long_rows"][0], AXFOLD_NVRTC=LIBRARY, AXFOLD_CACHE_DIR=str(tmp_path))
    assert " was compiled in " in log
    assert "could not be loaded: device kernel image is invalid" in log
    assert not compiled_launches(log)
    (file,) = tmp_path.rglob("*.kernel")
    assert file.read_bytes().split(b"\0", 1)[1].startswith(b"\x7fELF")
