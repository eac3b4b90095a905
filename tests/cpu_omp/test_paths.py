"""Every path of cpu_omp is reached, and has cpu_ref's bits on each instruction set and tuning."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from path_cases import elementwise, folds, indexed, integers, lines, products, scans, seeded

BUILD = Path(os.environ["AXFOLD_BUILD_DIR"])
MANUAL = Path(__file__).parents[2] / "docs/cpu.md"

# Some cases, and the paths that they must reach.
FAMILIES = {
    elementwise.single_steps: {"one_step"},
    elementwise.steps_on_short_rows: {"one_step"},
    elementwise.long_formulas: {"direct"},
    elementwise.whole_rows: {"direct"},
    elementwise.affine_terms: {"direct"},
    elementwise.narrow_lanes: {"direct"},
    elementwise.transposed_steps: {"transposed_step"},
    elementwise.motifs: {"packed", "tiles"},
    elementwise.repeated_operands: {"packed"},
    elementwise.packed_operands: {"packed"},
    elementwise.short_runs_in_tiles: {"packed", "integers", "scan"},
    lines.short_transposed_lines: {"short_lines"},
    folds.small_calls: {"small"},
    integers.narrow_integers: {"integers"},
    integers.small_narrow_planes: {"integers"},
    integers.integers_in_their_own_width: {"integers"},
    integers.slowest_dimension_first: {"integers"},
    lines.transposed_groups: {"transposed"},
    lines.seeded_permuted_sums: {"transposed", "short_lines", "few_lines"},
    lines.against_memory: {"transposed", "tiles"},
    lines.few_lines: {"few_lines", "transposed"},
    lines.groups_of_runs: {"runs"},
    folds.short_searches: {"in_place", "integers"},
    elementwise.divisions_by_scalars: {"direct", "packed"},
    elementwise.narrow_motifs: {"packed", "integers"},
    elementwise.short_transposed_rows: {"packed"},
    folds.small_stacks_of_planes: {"tiles", "integers"},
    folds.extremes_of_runs: {"extremes", "integers"},
    integers.short_groups_of_integers: {"integers"},
    folds.tiny_runs: {"short_runs"},
    folds.tiny_runs_of_rows: {"short_runs"},
    folds.transposed_outputs: {"in_place"},
    folds.interleaved_planes: {"listed", "tiles", "scan"},
    folds.narrow_planes: {"listed"},
    folds.listed_rows: {"listed"},
    folds.rows_and_columns: {"in_place"},
    folds.streams: {"in_place"},
    folds.exact_sums: {"in_place"},
    folds.products: {"in_place", "scan"},
    folds.interleaved_runs: {"interleaved"},
    folds.long_interleaved_runs: {"interleaved"},
    folds.compiled_sums: {"compiled"},
    folds.terms_in_registers: {"registers"},
    folds.slabs_on_threads: {"compiled"},
    scans.scans_and_others: {"scan"},
    scans.short_planes: {"scan"},
    scans.permuted_scans: {"copy_and_scan"},
    scans.scans_of_short_rows: {"scan"},
    products.matrix_products: {"tiny_matrices", "long_dots", "few_rows", "fused_panels", "panels"},
    indexed.single_values: {"counters"},
    indexed.segments_across: {"sorted"},
    indexed.sparse_sums: {"sparse"},
    products.sliding_windows: {"windows"},
    indexed.shared_columns: {"gather_columns"},
    indexed.gathers: {"gather_rows", "gather"},
    indexed.sorted_columns: {"sort_columns"},
    indexed.sorted_rows: {"sort_rows"},
    seeded.seeded_layouts: {"tiles"},
    seeded.seeded_short_axes: {"tiles", "packed"},
}
# The instruction set, the threads and the tuning. Other CPUs than x86 have only the generic one.
SETTINGS = [
    ("portable16", 2, "zen3"),
    ("baseline", 1, "generic"),
    ("avx2", 7, "zen3"),
    ("avx512", 3, "intel"),
    ("avx512", 2, "zen5"),
]
# The paths that need wider vectors.
LACKING = {"baseline": {"short_runs", "runs"}, "avx2": {"short_runs"}}


def paths_that_conform(family, **variables):
    chosen = [f"{case} seed={n} fence={('end', 'start')[n % 3 == 0]}" for n, case in enumerate(family())]
    done = subprocess.run(
        [
            BUILD / "bin/axfold-conformance",
            "cpu_omp",
            "--json",
            *(w for case in chosen for w in ("--case", case)),
        ],
        capture_output=True,
        text=True,
        env=os.environ
        | {"AXFOLD_LOG": "1"}
        | {f"AXFOLD_{name}": str(value) for name, value in variables.items()},
    )
    if re.search("the instruction sets of this CPU are|the tunings are: generic", done.stdout + done.stderr):
        pytest.skip(f"this CPU has not all of {variables}")
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-1000:]
    assert json.loads(done.stdout)["plugins"][0]["passed"] == len(chosen)
    return set(re.findall(r"cpu_omp: path (\w+)", done.stderr))


def all_paths():
    environment = os.environ | {"AXFOLD_PATHS": "?"}
    listing = subprocess.run(
        [BUILD / "bin/axfold", "devices"], capture_output=True, text=True, env=environment
    )
    return re.search(r"but the paths are: ([\w ]+)", listing.stdout)[1].split()


@pytest.mark.parametrize(("isa", "threads", "tuning"), SETTINGS)
@pytest.mark.parametrize("family", FAMILIES)
def test_a_path_has_the_reference_bits(family, isa, threads, tuning):
    wanted = FAMILIES[family] - LACKING.get(isa, set())
    assert paths_that_conform(family, ISA=isa, THREADS=threads, TUNING=tuning) >= wanted


def test_any_order_reaches_blas():
    if "AXFOLD_HAS_OPENBLAS" not in os.environ:
        pytest.skip("built without OpenBLAS")
    assert paths_that_conform(products.blas) == {"blas"}


def test_every_path_has_cases():
    assert set(all_paths()) == {"blas"}.union(*FAMILIES.values())


def test_the_manual_lists_the_paths_in_their_order():
    section = MANUAL.read_text().split("## Paths")[1].split("\n## ")[0]
    assert re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE) == all_paths()


def test_the_manuals_examples_take_their_paths():
    section = MANUAL.read_text().split("## Examples of paths")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (\w+) \| (\w+) \((.+)\) \| (.+) \| (.+) \| `(\w+)` \|$", section, re.MULTILINE)
    assert len(rows) == section.count("\n| ") - 1
    for name, dtype, shape, order, axes, path in rows:
        case = f"call name={name} shape={shape} axes={axes} x={dtype}:order={order}".replace(", ", ",")
        reached = paths_that_conform(lambda case=case: [case], ISA="portable16", TUNING="zen5")
        assert reached - {"direct", "packed"} == {path}, case  # the suite makes its input with those


def test_the_last_paths_take_any_task():
    reached = paths_that_conform(seeded.seeded_layouts, PATHS="packed,tiles,scan", THREADS=2)
    assert reached == {"packed", "tiles", "scan"}


def test_a_path_can_be_forced_or_forbidden():
    assert paths_that_conform(folds.small_calls, PATHS="in_place") <= {"in_place", "tiles"}
    reached = paths_that_conform(folds.small_calls, PATHS="-small,-in_place", TUNING="zen4")
    assert "registers" in reached
    assert not reached & {"small", "in_place"}


@pytest.mark.parametrize("isa", ["avx2", "avx512"])
def test_non_temporal_results_have_the_reference_bits(isa):
    assert paths_that_conform(elementwise.non_temporal_results, ISA=isa, THREADS=2, TUNING="zen4") >= {
        "direct",
        "scan",
    }
