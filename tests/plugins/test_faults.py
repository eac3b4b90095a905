"""The quick set catches each planted fault, says what it is, and prints a command that shows it again."""

import math
import re
import subprocess

import pytest

from conformance import disguised, reports, run

WRONG_ELEMENT = r"out\[[\d,]*\] is .*0x[0-9a-f]+.*, and cpu_ref has .*0x[0-9a-f]+"
CRASH = "it crashed with signal 11"

# The fault, what its shrunk case must name, and what its message must say.
HOST_FAULTS = [
    ("sequential_sum", "fold=sum", WRONG_ELEMENT),
    ("vector_lanes", "fold=sum", WRONG_ELEMENT),
    ("unaligned_thread_split", "fold=sum", WRONG_ELEMENT),
    ("float16_accumulator", "x=float16", WRONG_ELEMENT),
    ("sloppy_any_order", "order=any", "order=any allows a difference of"),
    ("inexact_sum", "order=exact", WRONG_ELEMENT),
    ("fused_multiply_add", "step=mul", WRONG_ELEMENT),
    ("libm_exp", "step=exp", WRONG_ELEMENT),
    ("ties_away_from_zero", "step=round", WRONG_ELEMENT),
    ("floor_through_integer", "step=floor", r"is 0 \(0x00000000\), and cpu_ref has -0 "),
    ("power_in_a_loop", "step=powi", WRONG_ELEMENT),
    ("wrapped_shift_count", "step=bitwise_left_shift", WRONG_ELEMENT),
    ("one_saved_value", "=after:steps=", WRONG_ELEMENT),
    ("fork_lost_at_nan_test", "nan_test=", WRONG_ELEMENT),
    ("scatter_fork_off_by_one", "=after:steps=", WRONG_ELEMENT),
    ("scan_ignores_forks", "=after:steps=", WRONG_ELEMENT),
    ("double_rounding", "out=float16", WRONG_ELEMENT),
    ("dropped_tail", "fold=sum", WRONG_ELEMENT),
    ("ignored_strides", "fold=sum", WRONG_ELEMENT),
    ("dropped_nan", "fold=max", r"cpu_ref has nan \(0x7fc00000\)"),
    ("last_tie", "fold=argmax", WRONG_ELEMENT),
    ("accumulate_ignored", " accumulate", WRONG_ELEMENT),
    ("subtree_ignored", "first=", WRONG_ELEMENT),
    ("index_base_ignored", "base=", WRONG_ELEMENT),
    ("scatter_mask_ignored", "mask=bool", WRONG_ELEMENT),
    ("exclusive_ignored", "exclusive", WRONG_ELEMENT),
    ("step_size_ignored", "long_steps", WRONG_ELEMENT),
    ("flushed_subnormals", "data=tiny", r"is -?0 \(0x[08]0000000\)"),
    ("negative_zero_sum", "fold=sum", r"is -0 \(0x80000000\), and cpu_ref has 0 \(0x00000000\)"),
    ("negative_nan", "fold=sum", r"0xffc00000.*0x7fc00000"),
    ("splat_in_floats", "x=int32", WRONG_ELEMENT),
    ("write_past_end", "broadcast", f"a guard byte after the elements of out|{CRASH}"),
    ("write_between", "broadcast", "a guard byte between the elements of out"),
    ("read_past_end", "fence=end", CRASH),
    ("changed_input", "fold=min", r"an input was changed: x\["),
    ("rounding_mode_left", "fold=sum", "rounding or flush-to-zero mode"),
    ("stale_scratch", "fold=sum", "the second run"),
    ("scratch_overrun", "fold=sum", "past the end of scratch"),
    ("scratch_leak", "fold=sum", "scratch was not released"),
    ("late_scratch", "fold=sum", "wrote before it took its scratch"),
    ("shared_state", "callers=", "threads calling at once"),
    ("unshared_item", "device name=share", "done 0 times"),
    ("shared_with_odd_mode", "device name=share", "rounding or flush-to-zero mode"),
    ("unsupported_always", "float32", "in the core"),
    ("unsupported_too_late", "scan", "wrote and then answered unsupported"),
    ("error", "33", 'reduce failed with status 8: the <kernel> "broke"'),
    ("crash", "fold=sum", CRASH),
    ("exit", "fold=sum", "it ended the process with exit status 0"),
]
DEVICE_FAULTS = [
    ("borrowed_shape", "float32", WRONG_ELEMENT),
    ("copy_jumps_queue", "device name=", "did not run in queue order"),
    ("aligned_copies", "device name=copies", "after copies in and out"),
    ("handles_as_addresses", "device name=pointers", r"x\[2:8\].* set has_opaque_pointers"),
    ("sticky_exhaustion", "device name=exhaustion", "a queued task failed"),
]


def first_failure(plugin, *words):
    [report] = reports(plugin, "--quick", "--stop-after", "1", "--jobs", "1", *words, status=1)
    assert report["status"] == "fails"
    return report["failures"][0]


@pytest.mark.parametrize(
    ("plugin", "fault", "in_case", "in_message"),
    [("faulty", *row) for row in HOST_FAULTS] + [("mock", *row) for row in DEVICE_FAULTS],
    ids=[row[0] for row in HOST_FAULTS + DEVICE_FAULTS],
)
def test_a_planted_fault_is_caught_and_replayed(tmp_path, plugin, fault, in_case, in_message):
    failure = first_failure(disguised(tmp_path, plugin, fault))
    assert in_case in failure["case"]
    assert re.search(in_message, failure["message"]), failure["message"]
    assert run("cpu_ref", "--case", failure["case"]).returncode == 0
    if fault != "shared_state":  # a race need not show in one more try
        replayed = subprocess.run(["sh", "-c", failure["replay"]], capture_output=True)
        assert replayed.returncode == 1
        assert failure["case"].encode() in replayed.stdout


@pytest.mark.parametrize(
    ("fault", "in_case"), [("long_chains", "order=fused"), ("bias_in_the_chain", "bias=")]
)
def test_the_cases_of_matmul_alone_catch_a_wrong_fused_order(tmp_path, fault, in_case):
    failure = first_failure(disguised(tmp_path, "faulty", fault), "--kernel", "matmul")
    assert in_case in failure["case"]
    assert re.search(WRONG_ELEMENT, failure["message"]), failure["message"]


@pytest.mark.parametrize(
    ("fault", "operation"),
    [("findings_of_first_row", "softmax"), ("tail_of_a_mask", "nonzero"), ("first_index_wins", "put")],
)
def test_the_cases_of_one_operation_catch_a_wrong_slot(tmp_path, fault, operation):
    failure = first_failure(disguised(tmp_path, "faulty", fault), "--operation", operation)
    assert re.search(r"is .*, and cpu_ref has ", failure["message"]), failure["message"]


def test_an_error_on_a_thread_of_the_plugin_reaches_the_caller(tmp_path):
    case = "--case=call name=softmax shape=400,33 axes=1 x=float32"
    [report] = reports(disguised(tmp_path, "faulty", "error_in_a_slab"), case, status=1)
    assert 'the <kernel> "broke"' in report["failures"][0]["message"]


def test_a_hang_is_caught(tmp_path):
    failure = first_failure(disguised(tmp_path, "faulty", "hang"), "--timeout", "2")
    assert "it hung" in failure["message"]


@pytest.mark.parametrize("fault", ["crash", "hang", "exit"])
def test_the_run_goes_on_after_a_worker_is_lost(tmp_path, fault):
    cases = [f"--case=reduce fold=sum shape=2,{length} x=float32" for length in range(20, 60)]
    [report] = reports(disguised(tmp_path, "faulty", fault), *cases, "--timeout=2", "--jobs=1", status=1)
    assert (report["passed"], report["failed"]) == (39, 1)
    assert "shape=2,33 " in report["failures"][0]["case"]


@pytest.mark.parametrize(("fault", "most"), [("sequential_sum", 8), ("dropped_tail", 200), ("last_tie", 8)])
def test_a_failure_shrinks_to_a_small_plain_case(tmp_path, fault, most):
    failure = first_failure(disguised(tmp_path, "faulty", fault))
    lengths = re.search(r"shape=([\d,]+)", failure["case"])[1].split(",")
    assert math.prod(map(int, lengths)) <= most
    assert not re.search("flip|pad|shift|fence|step", failure["case"])
    assert failure["shrunk_from"]


def test_a_layers_failure_shrinks_too(tmp_path):
    failure = first_failure(disguised(tmp_path, "faulty", "sequential_sum"), "--operation", "avg_pool")
    assert math.prod(map(int, re.search(r"shape=([\d,]+)", failure["case"])[1].split(","))) <= 32
    assert "ceil_mode" in failure["shrunk_from"]
    assert "ceil_mode" not in failure["case"]


@pytest.mark.parametrize("name", ["lawful_any_order", "lawful_scratch"])
def test_what_the_contract_allows_conforms(tmp_path, name):
    [report] = reports(disguised(tmp_path, "faulty", name), "--quick", status=0)
    assert (report["status"], report["failed"], report["unsupported"]) == ("conforms", 0, 0)
