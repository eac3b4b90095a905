"""What can be checked of nvcc's build with no GPU."""

import re
import shutil

import numpy as np
from programs import BUILD, PLUGIN_SOURCES, run

PLUGIN = BUILD / "lib/axfold-1/cuda.so"
# These call a function for each dtype or long step, and may save some registers around the calls.
INTERPRETERS = r"\d(fold_term_|(map|copy)_runs|scan_segments|fold_sources|sum_exactly)"
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def test_with_no_gpu_it_loads_and_says_why_it_has_no_device():
    printed = run("axfold", "devices", **NO_GPU).stdout
    assert re.search(r"^cuda\s.*(driver is missing|no CUDA-capable device)", printed, re.MULTILINE), printed


def test_with_no_gpu_nothing_runs_on_the_cpu_in_its_place(tmp_path):
    np.save(tmp_path / "x.npy", np.ones(3))
    for options, variables in [(["--device", "cuda"], {}), ([], {"AXFOLD_DEVICE": "cuda"})]:
        done = run("axfold", "sum", tmp_path / "x.npy", *options, status=1, **variables, **NO_GPU)
        assert done.stdout == ""
        assert "cuda has no device" in done.stderr


def test_it_needs_no_library_of_cudas_and_exports_one_symbol():
    needed = re.findall(r"NEEDED\s+(\S+)", run(shutil.which("objdump"), "-p", PLUGIN).stdout)
    assert "libc.so.6" in needed
    assert not [name for name in needed if name.startswith(("libcu", "libnv", "libaxfold"))]
    assert run(shutil.which("nm"), "-D", "--defined-only", PLUGIN).stdout.split()[2::3] == [
        "axf_plugin_entry"
    ]


def test_no_kernel_spills_or_needs_more_stack_than_the_driver_gives():
    """Beyond 1 KiB, the driver takes that stack for every thread that the GPU can hold, and keeps it."""
    reports = list((BUILD / "plugins/cuda/CMakeFiles/cuda.dir").rglob("*.ptxas"))
    assert len(reports) >= len(list(PLUGIN_SOURCES.glob("kernels/*.cu")))
    kernels = [
        part for report in reports for part in report.read_text().split("Compiling entry function ")[1:]
    ]
    assert len(kernels) > 80
    faults = []
    for kernel in kernels:
        name = kernel.splitlines()[0]
        stack = max(map(int, re.findall(r"(\d+) bytes stack frame", kernel)))
        spilled = max(map(int, re.findall(r"(\d+) bytes spill stores", kernel)))
        if stack > 1024 or spilled > (256 if re.search(INTERPRETERS, name) else 0):
            faults.append(f"{name}: a stack of {stack} bytes, and {spilled} spilled")
    assert not faults, "\n".join(faults)
