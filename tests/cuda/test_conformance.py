import os
import re
from collections import Counter

import pytest
from programs import PLUGIN_SOURCES, run


def launches_of(*arguments, device=None):
    done = run("axfold-conformance", device or os.environ["EMULATED_DEVICE"], *arguments, AXFOLD_LOG="1")
    assert re.search(r" [1-9]\d* passed, 0 failed, 0 unsupported", done.stdout), done.stdout
    assert "left out" not in done.stdout
    return re.findall(r"^axfold: launch (\w+),", done.stderr, re.MULTILINE)


def test_the_quick_set_passes_and_reaches_every_strategy():
    strategies = re.findall(
        r"X\((?!compiled_|fused_large_)(\w+)\)", (PLUGIN_SOURCES / "host/strategies.h").read_text()
    )
    counts = Counter(launches_of("--quick"))
    print(*(f"{counts[name]:6} {name}" for name in strategies), sep="\n")
    assert set(counts) == set(strategies)


def reduce(shape, rest="", fold="sum", dtype="float32", x=""):
    out = "int64" if fold.startswith("arg") else dtype
    return f"reduce fold={fold} shape={shape} work={dtype} out={out} x={dtype}{x} {rest or 'group=1'}"


def scatter(shape, extent):
    return f"scatter fold=sum shape={shape} group=1 extent={extent} work=float32 out=float32 x=float32"


def matmul(shape):
    return f"matmul fold=sum shape={shape} group=1 work=float32 out=float32 x=float32 step=mul a=float32"


def sort(shape):
    return f"sort shape={shape} group=1 extent={shape.split(',')[-1]}"


def scan(shape, order=""):
    return f"scan fold=sum shape={shape} group=1 work=float32 out=float32{order} x=float32{order}"


COLUMNS, MIDDLE = ":order=1,0", ":order=0,2,1"
BEYOND_32_BITS = "first=8589934592 count=200000"

# Shapes at this plugin's thresholds or deep enough for every level of a kernel, and their first launches.
CASES = [
    (reduce("5,100000"), "long_rows"),
    (reduce("3,8193", x=":shift=1"), "long_rows"),
    (reduce("9,513"), "long_rows"),
    (reduce("9,512"), "short_rows"),
    (reduce("10000,50"), "short_rows"),
    (reduce("9000,9", x=":shift=3"), "short_rows"),
    (reduce("9000,9", fold="argmax", x=":data=ties"), "short_rows"),
    (reduce("500,65", fold="argmin", x=":data=ties"), "short_rows"),
    (reduce("5,50,10000", x=MIDDLE), "narrow_columns"),
    (reduce("3,300001", x=COLUMNS), "narrow_columns"),
    (reduce("102,4097", x=COLUMNS), "narrow_columns"),
    (reduce("103,4097", x=COLUMNS), "wide_columns"),
    (reduce("5,500,1000", x=MIDDLE), "wide_columns"),
    (reduce("131,20001", fold="argmax", x=COLUMNS + ":data=ties"), "wide_columns"),
    (reduce("1,300,512", "group=2", x=MIDDLE), "wide_columns"),
    (reduce("2,100003,100001", f"group=2 {BEYOND_32_BITS}", fold="argmax", x=":zero=1"), "mapped_long_rows"),
    (
        reduce("1,10000000000", f"group=1 {BEYOND_32_BITS} step=add a=position", x=":zero=1"),
        "mapped_long_rows",
    ),
    (reduce("2,1100001", "group=1 step=square"), "mapped_long_rows"),
    (reduce("70,20001", "group=1 step=square", x=COLUMNS), "mapped_columns"),
    (reduce("1,300001", "group=1 order=exact", x=":data=cancel"), "exact_rows"),
    (reduce("1,300001", "group=1 order=exact", dtype="float64", x=":data=wild"), "exact_rows"),
    (reduce("5,70001", "group=1 order=exact", dtype="float64", x=COLUMNS + ":data=huge"), "exact_columns"),
    (scan("1,1100001") + " exclusive", "scan_totals"),
    (scan("3,70001", COLUMNS), "scan_totals"),
    (scatter("1,600001", 2) + " index=int8", "scatter_keys"),
    (scatter("3,70001", 70000) + " index=int32", "scatter_keys"),
    (matmul("2,65,67,1031"), "matmul_tiles"),
    (matmul("2,63,131,1031") + " order=fused bias=float32", "fused_tiles"),
    (matmul("2,65,67,70001"), "matmul_tiles"),
    (matmul("9,8,8500") + " order=fused accumulate", "fused_tiles"),
    (matmul("70,3,127") + " order=fused bias=float32", "fused_chains"),
    (reduce("300,5,7", "group=2 order=fused step=mul a=float32:pad=1 accumulate"), "fused_windows"),
    (reduce("130,2001,3", "group=2 order=fused step=mul a=float32:pad=1 bias=float16"), "fused_windows"),
    (sort("3,20001") + " x=float32:data=ties out=int64 gives_index", "order_tiles"),
    (sort("2,9000") + " x=float64:data=special out=float64 descends skip_nan", "order_tiles"),
    (sort("700,5") + " x=int8:data=wild out=int8 descends", "order_tiles"),
    (matmul("1,2,1100001") + " order=fused bias=float16", "fused_chains"),
]


@pytest.mark.parametrize(("case", "strategy"), CASES, ids=[case for case, _ in CASES])
def test_a_shape_takes_its_strategy_and_gives_the_cpus_bits(case, strategy):
    assert launches_of("--case", case)[0] == strategy


@pytest.mark.parametrize(
    "rest",
    [
        "x=float32 a=float32 out=float32 bias=float32",
        "x=float32:order=0,3,2,1 a=float32:order=0,1,3,2 out=float32:order=0,2,1,3 accumulate",
        "x=bfloat16 a=float16:flip=3 out=float16 bias=float16",
    ],
)
def test_a_product_that_fills_the_device_takes_large_tiles(rest):
    """Its depth reaches the levels beyond a thread's stack."""
    x, a, rest = rest.split(" ", 2)
    case = f"matmul fold=sum shape=1,250,127,3100 group=1 work=float32 order=fused {x} step=mul {a} {rest}"
    assert launches_of("--case", case, device="cuda_emu:0")[0] == "fused_large_tiles"
