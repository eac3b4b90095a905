"""Generated kernels, built by the host's compiler and run on the emulator."""

import random
import re

import pytest
from compiled_cases import CASES, compiled_launches, conform
from programs import PLUGIN_SOURCES, run


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AXFOLD_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


def test_every_compiled_strategy_has_cases():
    assert set(CASES) == set(
        re.findall(r"X\((compiled_\w+)\)", (PLUGIN_SOURCES / "host/strategies.h").read_text())
    )


@pytest.mark.parametrize(("strategy", "case"), [(name, case) for name in CASES for case in CASES[name]])
def test_a_case_takes_its_strategy_on_both_devices(strategy, case):
    for device in ("cuda_emu:0", "cuda_emu:1"):
        log = conform(case, device=device)
        assert compiled_launches(log)[:1] == [strategy], log


def test_a_sample_of_the_quick_set_conforms():
    kernels = [word for name in ("broadcast", "accumulate", "reduce") for word in ("--kernel", name)]
    cases = run("axfold-conformance", "--quick", "--list", *kernels).stdout.splitlines()
    log = conform(*random.Random(0).sample(cases, 16))
    assert "no kernel was compiled" not in log
    assert "could not be loaded" not in log
    assert len(compiled_launches(log)) >= 8


def test_one_kernel_serves_every_size_and_immediate():
    shapes = ["2,8", "7,512", "300,64", "3,40000"]
    cases = [
        f"reduce fold=sum shape={shape} x=float32 step=mul a=immediate seed={len(shape)}" for shape in shapes
    ]
    log = conform(*cases, AXFOLD_CACHE_DIR="off")
    assert len(compiled_launches(log)) >= len(cases)
    assert log.count(" was compiled in ") == 1
