"""The command line of axfold-conformance, its reports, and what its sets of cases cover."""

import contextlib
import math
import os
import pty
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from conformance import PROGRAM, SMALL_CASE, disguised, reports, run

HEADERS = Path(__file__).parents[2] / "api/axfold"


def listed(*words):
    done = run("--list", *words)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def table_of(header, table):
    """The names in a table's rows."""
    body = re.search(rf"#define {table}\(.*?\)(.*?[^\\])\n", (HEADERS / header).read_text(), re.DOTALL)[1]
    names = re.findall(r'\bAXF_\w+, \d+, "?([a-z]\w*)', body)
    assert len(names) == len(re.findall(r"^ +(?:X|ROW)\(", body, re.MULTILINE)) > 0
    return names


def operations():
    """The name and family of each row of the runtime's table, whose steps are all elementwise."""
    rows = "".join(table.read_text() for table in (HEADERS.parents[1] / "runtime/ops").glob("*table.h"))
    return re.findall(r'^ +(?:CALL|PLAIN|UNARY|BINARY)\((\w+), "\w+", ([\w()]+)', rows, re.MULTILINE)


def elements(case):
    shape = re.search(r"shape=([\d,]+)", case)
    return math.prod(map(int, shape[1].split(","))) if shape else 1


def test_the_quick_set_covers_the_tables_of_the_headers():
    cases = listed("--quick")
    words = {(case.split()[0], word.split(":")[0]) for case in cases for word in case.split()}
    dtypes = table_of("types.h", "AXF_DTYPE_TRAITS")
    wanted = {
        (kernel, f"x={dtype}") for kernel in table_of("plugin.h", "AXF_KERNEL_TABLE") for dtype in dtypes
    }
    wanted |= {("broadcast", f"step={op}") for op in table_of("steps.h", "AXF_STEP_TABLE")}
    wanted |= {("reduce", f"fold={fold}") for fold in table_of("plugin.h", "AXF_FOLD_TABLE")}
    wanted |= {("reduce", f"{end}={state}") for end in ("x", "out") for state in ("pair", "wide32", "wide64")}
    assert wanted - words == set()


def test_every_step_and_operation_meets_the_edge_values_in_the_quick_set():
    cases = [case for case in listed("--quick") if re.search(r" x=\w+:data=edges", case)]
    steps = {
        step for case in cases if case.startswith("broadcast") for step in re.findall(r" step=(\w+)", case)
    }
    assert steps == set(table_of("steps.h", "AXF_STEP_TABLE"))
    called = {case.split()[1] for case in cases if case.startswith("call")}
    assert called == {
        f"name={name}" for name, family in operations() if family != "IS(VIEW)" and name != "empty"
    }


def test_the_quick_set_forks_in_every_kernel_that_takes_any_term():
    forked = [case for case in listed("--quick") if "=after:steps=" in case]
    kinds = {"broadcast", "accumulate", "reduce", "scan", "scatter"}
    assert {case.split()[0] for case in forked} == kinds | {"call", "gradient"}
    assert {case.split()[0] for case in forked if elements(case) >= 100_000} == kinds
    for word in (
        "order=exact",
        "order=any",
        "out=pair",
        "nan_test=",
        "mask=",
        "b=after",
        "long_steps",
        "work=int64",
    ):
        assert any(word in case for case in forked if case.split()[0] in kinds), word


def test_cases_are_selected_by_kernel_and_operation():
    cases = listed("--quick")
    scans = [case for case in cases if case.startswith(("scan ", "device "))]
    assert listed("--quick", "--kernel", "scan", "--kernel=device") == scans
    floors = [case for case in cases if {"name=floor", "step=floor", "name=cumsum"} & set(case.split())]
    assert listed("--quick", "--operation", "floor", "--operation=cumulative_sum") == floors
    calls = [case for case in floors if case.startswith("call ")]
    done = run("cpu_ref", "--quick", "--operation=floor", "--operation=cumsum", "--kernel=call")
    assert f"cpu_ref: {len(calls)} passed, 0 failed" in done.stdout
    assert "it conforms" not in done.stdout


@pytest.mark.parametrize(
    ("name", "words"),
    [("sum", {"name=sum", "fold=sum"}), ("rsub", {"step=rsub"}), ("count", {"fold=count"})],
)
def test_an_operation_selects_its_fold_and_a_step_selects_itself(name, words):
    wanted = [case for case in listed("--quick") if words & set(case.split())]
    assert wanted
    assert listed("--quick", "--operation", name) == wanted


def test_the_quick_set_has_cases_that_threads_would_share():
    kernels = {case.split()[0] for case in listed("--quick") if elements(case) >= 250_000}
    assert kernels >= set(table_of("plugin.h", "AXF_KERNEL_TABLE"))


def test_each_set_holds_the_smaller_one():
    quick, full, large = listed("--quick"), listed(), listed("--large")
    assert set(quick) < set(full) < set(large)
    assert len(set(full)) >= 50_000
    assert max(map(elements, large)) > 2**31


def test_the_seed_alone_decides_the_cases():
    assert listed("--quick", "--seed", "5") == listed("--quick", "--seed=5")
    assert not set(listed("--quick", "--seed", "5")) & set(listed("--quick", "--seed", "6"))


def test_the_manual_has_every_option_and_cases_that_pass():
    manual = (HEADERS.parents[1] / "docs/conformance.md").read_text()
    options = set(re.findall(r"--[a-z-]+", run("--help").stdout)) - {"--help", "--version"}
    assert [option for option in options if f"`{option}" not in manual] == []
    cases = manual.partition("## Case strings")[2].split("```")[1].splitlines()[1:]
    [report] = reports("cpu_ref", *(f"--case={case}" for case in cases), status=0)
    assert report["passed"] == len(cases) > 0


def test_a_case_string_reads_back_as_it_was_written():
    cases = listed("--quick")[::4]
    assert listed(*(f"--case={case}" for case in cases)) == cases


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--quik"], "no option '--quik'"),
        (["--seed"], "--seed needs a value"),
        (["--seed", "-1"], "--seed is '-1'"),
        (["--jobs=1000"], "from 1 to 64"),
        (["--quick", "--large"], "--quick and --large"),
        (["--case", "reduse shape=2,2"], "cannot be 'reduse'"),
        (["--case", "reduce fold=sum shape=2,x x=float32"], "'x' in shape"),
        (["--case", "reduce fold=sum shape=2,0 x=float32"], "a length of 0"),
        (["--case", "reduce fold=sum shape=2,2 x=float32:flip=2"], "beyond rank 2"),
        (["--case", "reduce fold=sum shape=99999999,99999999 x=float32"], "2^44"),
        (["--case", "scan fold=max shape=2,2 x=float32"], "not one that scan takes"),
        (["--case", "broadcast shape=2 x=int8 step=exp"], "needs a float"),
        (["--case", "broadcast shape=2 x=float32 step=bitwise_invert"], "needs an integer"),
        (["--case", "broadcast shape=2 x=float32 step=powi a=float32"], "needs a=immediate:data=whole"),
        (["--case", "broadcast shape=2 x=float32 step=mul a=after:steps=1"], "the value after 1 steps"),
        (["--case", "broadcast shape=2 x=float32:steps=3"], "steps=3 is for 'after'"),
        (["--case", "call name=powi shape=2 x=float32 halves=3"], "halves=3 is odd"),
        (["--kernel", "reduse"], "--kernel cannot be 'reduse'; it is one of: broadcast accumulate reduce"),
        (["--operation", "flor"], "no operation 'flor'; these have cases: sum mean"),
        (["--operation", "reshape"], "'reshape' has no cases"),
        (["--quick", "--kernel=gather", "--operation=exp"], "no case of this set"),
        (["--kernel=scan", "--case", SMALL_CASE], "neither --case nor --bench"),
    ],
)
def test_wrong_usage_shows_the_bad_value(words, message):
    done = run(*words)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_the_table_counts_the_outcomes_apart(tmp_path):
    done = run(disguised(tmp_path, "mock", "mock"), "--quick")
    assert done.returncode == 0
    assert re.search(r"^float64 +\d+/0/[1-9]\d*/[1-9]", done.stdout, re.MULTILINE)
    assert re.search(r"[1-9]\d* passed, 0 failed, [1-9]\d* unsupported .* it conforms", done.stdout)
    assert re.search(r"and [1-9]\d* left out by its ABI 1\.0 ", done.stdout)


FORK = "step=neg step=exp step=mul a=after:steps=1"


# The mock has ABI 1.0, and supports nothing in float64.
@pytest.mark.parametrize(
    ("case", "outcome"),
    [
        ("broadcast shape=9 x=float32 step=floor", "left_out"),
        (f"reduce fold=sum shape=2,9 x=float32 {FORK}", "left_out"),
        ("call name=floor shape=9 x=float32", "left_out"),
        ("call name=abs shape=9 x=float64", "unsupported"),
        ("broadcast shape=9 x=float32 step=exp step=mul a=after", "passed"),
        (f"call name=sum shape=9 x=float32 {FORK}", "passed"),
    ],
)
def test_what_a_version_leaves_out_is_reported_apart(tmp_path, case, outcome):
    junit = tmp_path / "report.xml"
    [report] = reports(disguised(tmp_path, "mock", "mock"), "--case", case, "--junit", junit, status=0)
    assert report["abi"] == "1.0"
    for counts in (report, *report["table"]):
        assert [key for key in ("passed", "failed", "unsupported", "left_out") if counts[key]] == [outcome]
    [suite] = ElementTree.parse(junit).getroot()
    assert suite.get("skipped") == str(int(outcome != "passed"))
    assert ("left out" in suite[0].get("name")) == (outcome == "left_out")


def test_junit_has_each_failure_whatever_bytes_its_message_holds(tmp_path):
    folder = tmp_path / "it's a <földer>"
    folder.mkdir()
    cases = ["--case", SMALL_CASE, "--case", "reduce fold=sum shape=1,33 x=float32"]
    plugins = [disguised(folder, "faulty", "error"), "./missing.so"]
    failure = reports(*plugins, *cases, "--junit", tmp_path / "report.xml", status=1)[0]["failures"][0]
    ran, refused = ElementTree.parse(tmp_path / "report.xml").getroot()
    assert (ran.get("name"), ran.get("tests"), ran.get("failures"), len(ran)) == (plugins[0], "2", "1", 2)
    assert '<kernel> "broke" &' in ran.find("*/failure").get("message")
    assert ran.find("*/failure").text == failure["replay"]
    assert b"broke" in subprocess.run(["sh", "-c", failure["replay"]], capture_output=True).stdout
    assert "No such file" in refused.find("*/error").get("message")


def test_a_report_that_cannot_be_written_is_refused_before_the_run(tmp_path):
    done = run("--junit", tmp_path / "absent/report.xml")
    assert (done.returncode, done.stdout) == (1, "")
    assert "absent/report.xml" in done.stderr


def test_progress_shows_on_a_terminal_only():
    assert run("cpu_ref", "--case", SMALL_CASE).stderr == ""
    reader, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen([PROGRAM, "cpu_ref"], stdout=subprocess.DEVNULL, stderr=terminal) as process:
        os.close(terminal)
        with contextlib.suppress(OSError):
            while b"failed" not in shown:
                shown += os.read(reader, 1000)
        process.kill()
    os.close(reader)
    assert re.search(rb"cpu_ref: \d+ of \d+ cases, 0 failed", shown)


def test_bench_times_only_what_is_right(tmp_path):
    cases = ["--case", SMALL_CASE, "--case", "reduce fold=max shape=3,40 x=float32"]
    [report] = reports(disguised(tmp_path, "faulty", "sequential_sum"), "--bench", *cases, status=1)
    wrong, right = report["timings"]
    assert wrong["status"] == "failed"
    assert "seconds" not in wrong
    assert right["bytes"] == 4 * (120 + 3)
    assert min(right["seconds"], right["reference_seconds"]) > 0


def test_in_process_finds_what_a_worker_finds(tmp_path):
    words = [disguised(tmp_path, "faulty", "sequential_sum"), "--case", SMALL_CASE]
    assert (
        reports(*words, "--in-process", status=1)[0]["failures"] == reports(*words, status=1)[0]["failures"]
    )
