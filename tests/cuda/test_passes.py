"""Several passes are one launch where their rows fit on the chip, and give the same bits either way."""

import re

import pytest
from compiled_cases import conform

ONE_LAUNCH = [
    "call name=softmax shape=1,51200 axes=1 x=float32",
    "call name=log_softmax shape=2,3,1025 axes=2 x=float32:data=ties",
    "call name=rms_norm shape=130,2 x=float32 y=float32",
]
TASK_BY_TASK = [
    "call name=var shape=1,51204 axes=1 x=float32",
    "call name=var shape=40,64 axes=0 x=float32",
    "call name=softmax shape=4,64 axes=1 x=float32:step=2",
]


@pytest.mark.parametrize("case", ONE_LAUNCH)
def test_rows_that_fit_take_one_launch(case):
    # Conformance makes each call twice.
    log = conform(case, AXFOLD_CACHE_DIR="off")
    assert re.findall(r"^axfold: launch (\w+),", log, re.MULTILINE) == ["compiled_passes"] * 2


def test_attention_takes_one_launch_for_its_softmax():
    case = "call name=attention shape=2,3,20,8 lengths=1,40,8 x=float32 y=float32 z=float32 causal=0"
    launches = re.findall(r"^axfold: launch (\w+),", conform(case, AXFOLD_CACHE_DIR="off"), re.MULTILINE)
    assert [name for name in launches if not name.startswith("fused_")] == ["compiled_passes"] * 2


@pytest.mark.parametrize("case", TASK_BY_TASK)
def test_other_groups_are_taken_task_by_task(tmp_path, case):
    conform(case, AXFOLD_CACHE_DIR="off", AXFOLD_EMULATOR_RECORD=str(tmp_path))
    sources = [path.read_text() for path in tmp_path.glob("*/kernel.cpp")]
    assert sources
    assert not [source for source in sources if "passes.cuh" in source]
