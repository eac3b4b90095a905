"""The plugin with no library or no device, and beside programs that did not ask for it."""

import numpy as np
import pytest
from running import SHIM, run


@pytest.fixture
def x(tmp_path):
    np.save(tmp_path / "x.npy", np.ones(3))
    return tmp_path / "x.npy"


def listing(**variables):
    return next(line for line in run("axfold", "devices", **variables).splitlines() if "opencl" in line)


def test_it_lists_pocl_and_what_a_device_reports_that_it_lacks():
    assert "opencl:0" in listing()
    assert "lacks" not in listing()
    assert "lacks float64" in listing(**SHIM, SHIM_DENIES="float64")


@pytest.mark.parametrize(
    ("variables", "reason"),
    [
        ({"AXFOLD_OPENCL_LIBRARY": "libAbsent.so"}, "the OpenCL library could not be loaded: libAbsent.so"),
        ({"AXFOLD_OPENCL_LIBRARY": "libm.so.6"}, "libm.so.6 lacks clGetPlatformIDs"),
        ({"AXFOLD_OPENCL_LIBRARY": "off"}, "AXFOLD_OPENCL_LIBRARY is off"),
        (SHIM | {"SHIM_VERSION": "OpenCL 1.1 old"}, "is older than OpenCL 1.2"),
    ],
)
def test_it_says_why_it_has_no_device(variables, reason, x):
    assert reason in listing(**variables)
    assert reason in run("axfold", "sum", x, "--device", "opencl", status=1, **variables)


def test_it_says_that_no_driver_is_installed(tmp_path):
    assert "no OpenCL driver is installed" in listing(OCL_ICD_VENDORS=str(tmp_path))


@pytest.mark.parametrize("value", ["-1", "many", "1e6"])
def test_a_bad_threshold_is_shown(value, x):
    assert f'"{value}"' in run("axfold", "sum", x, "--device", "opencl", status=1, AXFOLD_COMPILE_ABOVE=value)


def test_a_program_that_does_not_ask_for_it_loads_neither_it_nor_a_driver(x):
    loaded = run("axfold", "sum", x, LD_DEBUG="files").lower()
    assert "cpu_" in loaded
    assert "opencl.so" not in loaded
