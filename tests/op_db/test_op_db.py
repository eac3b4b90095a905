"""Every row of the table, on PyTorch's own samples.

AXFOLD_OPS='add|nn.functional.conv.d' picks entries by their whole names. AXFOLD_ALL_SAMPLES=1 puts every
sample through every check, where by default a seeded few go.
"""

import json
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from audit import unreached
from awkward import with_awkward_elements
from axfold.torch import NotReproducibleError
from axfold.torch._aten.table import TABLE, Unsupported
from checks import ALIKE, QUICK, THOROUGH, Trial, rejection
from entries import DTYPES, ENTRIES
from known import is_known
from running import digest, leaves, map_tensors

NAMES = [name for name in ENTRIES if re.fullmatch(os.environ.get("AXFOLD_OPS", ".*"), name)]
# How many samples get the quick checks, and how many of those get all.
COUNTS = dict.fromkeys(DTYPES, (2, 1)) | {torch.float32: (12, 3), torch.uint8: (1, 0), torch.bool: (1, 0)}
if os.environ.get("AXFOLD_ALL_SAMPLES"):
    COUNTS = dict.fromkeys(DTYPES, (None, sys.maxsize))
MIXED = (torch.float32, torch.bfloat16, torch.int64)
ELSEWHERE = {
    "ATEN_CPU_CAPABILITY": "default",
    "MKL_CBWR": "COMPATIBLE",
    "ONEDNN_MAX_CPU_ISA": "SSE41",
    "JSIMD_FORCENONE": "1",
    "AXFOLD_ISA": "avx2" if torch.backends.cpu.get_cpu_capability() == "AVX512" else "baseline",
    "AXFOLD_THREADS": "3",
}
KNOWN_TO_VARY = ("sqrt", "lerp", "softmax", "bfloat16", "matmul", "nn.functional.gelu")

tried = set()
passed = []  # each a label, what elsewhere.py needs, and the digest here


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    torch.set_num_threads(1)


def is_refused_by_its_row(error):
    return any(row.kind == "refused" and row.note in str(error) for row in TABLE.values())


def outcome_of(check):
    """The kind of fault if it is not the check's own, and what is wrong."""
    try:
        return None, check()
    except NotReproducibleError as error:
        if is_refused_by_its_row(error):
            return "refused", None
        return "crash" if error.__cause__ else "refusal", str(error).partition(". To let")[0]
    except Unsupported as error:  # the audit calls kernels itself
        return "refusal", str(error)
    except Exception as error:
        return "crash", repr(error)[:300]


def can_be_saved(sample):
    try:
        pickle.dumps([leaf for leaf in leaves(sample) if not isinstance(leaf, torch.Tensor)])
    except (pickle.PicklingError, AttributeError, TypeError):
        return False
    return True


def faults_in_sample(entry, label, sample, checks):
    trial = Trial(entry, sample)
    if not trial.start():
        yield "errors", None if checks is ALIKE else rejection(entry.function, sample)
        return
    kind, wrong = outcome_of(lambda: trial.ours and None)
    if kind == "refused" and trial.backward:  # its backward operation may be what is refused
        trial.backward = False
        trial.start()
        kind, wrong = outcome_of(lambda: trial.ours and None)
    if kind:
        yield kind, wrong
        return
    for check in (check for check in checks if not is_known(entry.name, check)):
        kind, wrong = outcome_of(getattr(trial, check))
        yield (kind, wrong) if kind == "refusal" else (check, wrong)
    if checks is not QUICK and not is_known(entry.name, "proof") and can_be_saved(sample):
        passed.append((f"{entry.name} {label}", (entry.name, sample, trial.backward, True), trial.digest()))
        if entry.name in KNOWN_TO_VARY:
            passed.append((entry.name, (entry.name, sample, trial.backward, False), digest(trial.plain)))


def faults_in(entry):
    for dtype in (dtype for dtype in DTYPES if dtype in entry.dtypes):
        most, thorough = COUNTS[dtype]
        dtype_name = str(dtype).removeprefix("torch.")
        skips_extremes = is_known(entry.name, "extremes") or is_known(entry.name, f"{dtype_name}_extremes")
        mixed = entry.mixed_samples(dtype) if entry.promotes and dtype in MIXED else []
        for count, (place, sample) in enumerate(entry.samples(dtype, most) + mixed):
            label = f"{dtype_name} #{place}"
            checks = THOROUGH if count < thorough or place == "awkward" else QUICK
            if place == "awkward" and skips_extremes:
                checks = ALIKE
            found = dict.fromkeys(faults_in_sample(entry, label, sample, checks), label)
            # What is refused needs no more, and LAPACK may crash on a NaN.
            is_run = ("refused", None) not in found
            if is_run and count < thorough and dtype.is_floating_point and not entry.make_awkward:
                other = f"{label} made awkward", map_tensors(with_awkward_elements, sample)
                found = dict.fromkeys(faults_in_sample(entry, *other, ALIKE), other[0]) | found
            for (check, wrong), where in found.items():
                if check in ("values", "gradients") and is_known(entry.name, dtype_name):
                    continue
                if check != "refusal" or not dtype.is_complex:  # few rows take complex numbers
                    yield check, where, sample, wrong
    for place, sample in enumerate(entry.make_errors()):
        # Some are wrong because their tensors overlap, so they are not copied.
        yield "errors", f"#{place}", sample, rejection(entry.function, sample, copy=lambda x: x)


def described(tree):
    if isinstance(tree, torch.Tensor):
        return f"{str(tree.dtype).removeprefix('torch.')}{list(tree.shape)}"
    if isinstance(tree, dict):
        return ", ".join(f"{key}={described(each)}" for key, each in tree.items())
    return (
        f"({', '.join(map(described, tree))})"
        if isinstance(tree, list | tuple)
        else repr(tree).split("\n")[0]
    )


@pytest.mark.parametrize("name", NAMES)
def test_it_has_the_meaning_that_pytorch_gives_it(name):
    tried.add(name)
    faults = {}
    for check, label, sample, wrong in faults_in(ENTRIES[name]):
        if wrong and not is_known(name, check):
            faults.setdefault(check, []).append(f"{label}: {wrong}\n      on {described(sample):.250}")
    if faults:
        lines = (f"{name}: {check} ({len(found)}×) {found[0]}" for check, found in faults.items())
        pytest.fail("\n".join(lines), pytrace=False)


def test_each_computed_row_has_a_sample():
    if len(tried) < len(ENTRIES):
        pytest.skip("only some entries were run")
    if names := unreached():
        pytest.fail(f"own_samples.py needs samples for {' '.join(names)}", pytrace=False)


def test_the_bits_are_the_same_with_other_instructions_and_threads(tmp_path):
    if not passed or ("AXFOLD_OPS" in os.environ and "AXFOLD_PROOF" not in os.environ):
        pytest.skip("with AXFOLD_OPS, it needs AXFOLD_PROOF=1")
    torch.save(
        [job for _, job, _ in passed], tmp_path / "samples.pt", pickle_protocol=pickle.DEFAULT_PROTOCOL
    )
    command = [sys.executable, Path(__file__).with_name("elsewhere.py"), tmp_path / "samples.pt"]
    done = subprocess.run(command, env=os.environ | ELSEWHERE, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    changed = {True: [], False: []}
    for (label, (*_, is_switched), here), there in zip(passed, json.loads(done.stdout), strict=True):
        if here != there:
            changed[is_switched].append(label)
    if changed[True]:
        pytest.fail(f"the bits changed in {'; '.join(changed[True])}", pytrace=False)
    if tried.issuperset(KNOWN_TO_VARY) and torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        assert len(set(changed[False])) >= 3, "plain PyTorch did not vary, so this proves nothing"
