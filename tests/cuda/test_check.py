"""bench/gpu/check, so that it does not meet its first typo on a GPU."""

import re
import sys

import pytest
from programs import BUILD, PLUGIN_SOURCES, run

CHECK = PLUGIN_SOURCES.parents[1] / "bench/gpu/check"
SETTINGS = {"AXFOLD_GPU_BUILD": str(BUILD), "PYTHON": sys.executable, "PYTHONDONTWRITEBYTECODE": "1"}


def test_every_stage_runs_on_the_emulator():
    pytest.importorskip("torch")
    stages = re.findall(r"^stage_(\w+)\(\)", CHECK.read_text(), re.MULTILINE)
    printed = run(CHECK, "--rehearse", **SETTINGS).stdout
    assert re.findall(r"^check: (\w+) took", printed, re.MULTILINE) == stages
    assert printed.endswith("check: all passed\n")
    assert "skipped" not in printed


def test_a_stage_that_fails_is_named_and_hides_no_later_one():
    done = run(CHECK, "--rehearse", "bits", "bench", status=1, AXFOLD_GPU="cuda_emu:9", **SETTINGS)
    assert "check: failed: bits bench" in done.stderr
