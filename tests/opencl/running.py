"""How the tests run our programs, on PoCL as it is or behind the shim."""

import os
import re
import subprocess
from pathlib import Path

BUILD = Path(os.environ["AXFOLD_BUILD_DIR"])
SHIM = {"AXFOLD_OPENCL_LIBRARY": os.environ["SHIM"]}
GPU = SHIM | {"SHIM_GPU": "256"}
COMPILED = {"AXFOLD_COMPILE_ABOVE": "0"}


def run(program, *arguments, status=0, **variables):
    """All that it printed."""
    command = [BUILD / "bin" / program, *arguments]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr[-2000:]
    return done.stdout + done.stderr


def conform(cases, **variables):
    """Every case must run and pass. Returns the kernels that were built, as the log names them."""
    arguments = [word for case in cases for word in ("--case", case)]
    printed = run(
        "axfold-conformance",
        "opencl",
        "--jobs",
        "1",
        "--timeout",
        "600",
        *arguments,
        AXFOLD_LOG="1",
        **variables,
    )
    assert f"opencl: {len(cases)} passed, 0 failed, 0 unsupported" in printed
    return set(re.findall(r"opencl: built (.*): \d+ ms", printed))


def quick_cases():
    return run("axfold-conformance", "--quick", "--list").splitlines()
