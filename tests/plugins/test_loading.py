"""Plugins that are refused, that have no device, or that come from another release."""

import pytest

from conformance import BUILD, SMALL_CASE, disguised, reports, run

REFUSALS = [
    ("empty", "empty", "axf_plugin_entry"),
    ("tables", "no_reduce", "the required slot 'reduce'"),
    ("tables", "half_of_memory", "the required slot 'allocate'"),
    ("tables", "other_major", "major version 2"),
    ("tables", "fails_to_start", "the licence dongle is missing"),
]


@pytest.mark.parametrize(
    ("plugin", "name", "reason"),
    [
        *REFUSALS,
        ("tables", "crashes_at_start", "while the plugin was loaded"),
        ("tables", "changes_float_mode", "changed the thread's floating-point mode"),
        ("mock", "no_device", "no card is plugged in"),
    ],
)
def test_a_named_plugin_that_cannot_start_fails_with_its_reason(tmp_path, plugin, name, reason):
    disguised(tmp_path, plugin, name)
    done = run(f"./{name}.so", "cpu_ref", "--case", SMALL_CASE, cwd=tmp_path)
    assert done.returncode == 1
    assert reason in done.stderr
    assert "cpu_ref: 1 passed" in done.stdout


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("missing.so", "No such file"),
        ("text.so", "no shared object"),
        ("folder.so", "not a file"),
        ("nameless", "there is no plugin 'nameless'"),
    ],
)
def test_what_is_no_plugin_is_refused(tmp_path, name, reason):
    (tmp_path / "text.so").write_text("not a library\n" * 100)
    (tmp_path / "folder.so").mkdir()
    done = run(name, cwd=tmp_path)
    assert done.returncode == 1
    assert name in done.stderr
    assert reason in done.stderr


def found_in(folder, status):
    found = reports("--case", SMALL_CASE, environment={"AXFOLD_PLUGIN_PATH": str(folder)}, status=status)
    return {report["device"]: report for report in found}


def test_the_others_still_load_beside_refused_plugins(tmp_path):
    for plugin, name, _ in [*REFUSALS, ("mock", "mock", "")]:
        disguised(tmp_path, plugin, name)
    found = found_in(tmp_path, status=1)
    for _, name, reason in REFUSALS:
        assert found[name]["status"] == "fails"
        assert reason in found[name]["reason"]
    assert found["mock:0"]["passed"] == found["mock:1"]["passed"] == 1


@pytest.mark.parametrize("mode", [[], ["--in-process"], ["--bench"]])
def test_the_others_are_checked_beside_a_plugin_that_crashes_the_listing(tmp_path, mode):
    folder = tmp_path / "[odd]*"
    folder.mkdir()
    disguised(folder, "tables", "crashes_at_start")
    disguised(folder, "mock", "no_device")
    disguised(folder, "mock", "mock")
    places = f"{folder}::{disguised(tmp_path, 'tables', 'liblonger')}:{folder}"
    listed = reports("--case", SMALL_CASE, *mode, environment={"AXFOLD_PLUGIN_PATH": places}, status=1)
    reasons = {report["device"]: report["reason"] for report in listed}
    bundled = {path.stem for path in BUILD.glob("lib/axfold-1/*.so")} - {"cpu_ref"}
    assert set(reasons) == bundled | {"all plugins", "crashes_at_start", "no_device", "mock", "longer"}
    assert len(listed) == len(reasons)
    assert "signal 6" in reasons["crashes_at_start"]
    assert "no card is plugged in" in reasons["no_device"]
    assert reasons["mock"] is reasons["longer"] is None


def test_a_plugin_that_hangs_the_listing_is_named(tmp_path):
    disguised(tmp_path, "tables", "hangs_at_start")
    done = run("--case", SMALL_CASE, "--timeout", "1", environment={"AXFOLD_PLUGIN_PATH": str(tmp_path)})
    assert done.returncode == 1
    assert "hangs_at_start: cannot be checked: it hung" in done.stderr


def test_a_bare_file_may_have_so_inside_its_name(tmp_path):
    disguised(tmp_path, "tables", "my.solver")
    assert reports("my.solver.so", "--case", SMALL_CASE, cwd=tmp_path, status=0)[0]["passed"] == 1


def test_a_plugin_with_no_device_is_skipped_unless_it_is_named(tmp_path):
    disguised(tmp_path, "mock", "no_device")
    report = found_in(tmp_path, status=0)["no_device"]
    assert (report["status"], report["reason"]) == ("skipped", "no card is plugged in")


def test_a_crash_after_the_last_case_is_a_failure(tmp_path):
    [report] = reports(disguised(tmp_path, "tables", "crashes_at_end"), "--case", SMALL_CASE, status=1)
    assert report["passed"] == 1
    assert "while the device was closed" in report["reason"]


def test_a_shorter_table_conforms_with_the_slots_that_it_has(tmp_path):
    [report] = reports(disguised(tmp_path, "tables", "shorter"), "--quick", "--fallback", status=0)
    assert {row["kernel"] for row in report["table"] if row["unsupported"]} == {
        "scan",
        "scatter",
        "gather",
        "sort",
    }


def test_a_longer_table_conforms(tmp_path):
    [report] = reports(disguised(tmp_path, "tables", "longer"), "--quick", status=0)
    assert report["passed"] > 4000
    assert (report["unsupported"], report["left_out"]) == (0, 0)


def test_a_formula_newer_than_the_plugin_is_unsupported(tmp_path):
    cases = [f"--case=broadcast shape=9 x=float32 step={step}" for step in ("exp", "sqrt", "abs")]
    [report] = reports(disguised(tmp_path, "tables", "older_formulas"), *cases, status=0)
    assert (report["passed"], report["unsupported"]) == (2, 1)
