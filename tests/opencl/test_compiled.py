"""Conformance with every task compiled. PoCL takes 0.4 s for a kernel, so these are few."""

import random
import re
from pathlib import Path

import pytest
from running import COMPILED, GPU, SHIM, conform, quick_cases

PRODUCT = "matmul fold=sum order=fused shape="
SUM = "reduce fold=sum shape="
COLUMNS = "float32:order=1,0"

# A case for each form of each kernel, with ragged edges and more than one part. Then the kernel that it must
# build, with the size of its blocks.
ON_A_CPU = {
    f"accumulate op=sub shape=70,300 out=float16 x={COLUMNS}": "map 8 x 1",
    f"{SUM}2,7,5003 group=2 skip_nan x=float32:data=holes:pad=3 mask=bool": "fold 256 x 1",
    f"reduce fold=argmax shape=300,70 x={COLUMNS}:data=ties": "fold 8 x 64",
    f"{SUM}2,9001 order=exact out=wide64 x=float64": "exact 8 x 1",
    "scan fold=sum shape=2,70001 exclusive x=float32": "scan 64 x 1",
    f"scan fold=prod shape=70,300 out={COLUMNS} x={COLUMNS}:data=unit": "scan 8 x 64",
    f"scatter fold=sum shape=70,300 extent=2 x={COLUMNS} index=int8:zero=0": "scatter 8 x 64",
    f"{PRODUCT}101,139,400 x=float32:order=2,0,1 step=mul a=float16 bias=float32": "tiles 8 x 1",
    f"{SUM}4,5,9,20,3,3 group=3 order=fused x=float64:zero=1,2 step=mul a=float64:zero=0": "tiles 8 x 1",
    f"{PRODUCT}1,300,401 x=float32 step=mul a=float32:order=0,2,1": "fold 8 x 256",
}
ON_A_GPU = {
    f"gather shape=70,300 extent=9 x={COLUMNS} index=uint8:zero=0": "map 4 x 1",
    f"{SUM}2,7,503 group=2 x=bfloat16:pad=3 step=square divisor=immediate": "fold 8 x 1",
    f"reduce fold=prod shape=3000,70 x={COLUMNS}:data=unit": "fold 8 x 1",
    f"{SUM}70,30 order=exact x={COLUMNS}": "exact 8 x 1",
    "scan fold=sum shape=2,40001 x=float32": "scan 8 x 1",
    "scatter fold=sum shape=2,9001 extent=2 accumulate x=float32 index=int64": "scatter 8 x 1",
    f"{PRODUCT}2,70,90,400 x=float32 step=mul a=float32:order=0,1,3,2 bias=float32": "tiles 8 x 1",
    f"{PRODUCT}1,300,401 x=float64 step=mul a=float64": "tiles 8 x 1",
}
# With two more to join each to the others, a term has room for six.
STEPS_EACH = 6
SAMPLED = 20


@pytest.mark.parametrize(
    ("cases", "device", "items"), [(ON_A_CPU, {}, 1), (ON_A_GPU, GPU, 256)], ids=["cpu", "gpu"]
)
def test_each_form_of_each_kernel(cases, device, items):
    kernels = {"compiled " + kernel.replace(" ", f", {items} items of ", 1) for kernel in cases.values()}
    assert conform(cases, **COMPILED, **device) >= kernels


def test_a_kernel_that_allows_few_items_is_built_again_with_fewer():
    small = SHIM | {"SHIM_GPU": "64", "SHIM_KERNEL_ITEMS": "40"}
    built = conform([PRODUCT + "9,70,100 x=float64 step=mul a=float64"], **COMPILED, **small)
    assert built >= {"compiled tiles, 64 items of 8 x 1", "compiled tiles, 32 items of 8 x 1"}


def steps():
    """The name, the number of operands and the traits of each."""
    table = (Path(__file__).parents[2] / "api/axfold/steps.h").read_text()
    rows = re.findall(r'ROW\(X, \w+, (\d+), "(\w+)", (\d), ([^,]+),', table)
    assert len(rows) == int(rows[-1][0])
    return [(name, int(count), traits) for _, name, count, traits in rows]


def sum_of_steps(rows, dtype):
    """Each step starts from a tensor of its own, so that one's NaN leaves most sums to show the others."""
    words = [f"broadcast shape=3001 work={dtype} out={dtype} x={dtype}"]
    for number, (name, count, traits) in enumerate(rows):
        operand = "immediate:data=whole" if "TAKES_WHOLE" in traits else dtype
        words += [f"step=copy a={dtype}"] * (number > 0)
        words += [f"step={name}", *(f"{place}={operand}" for place in "ab"[:count])]
        words += [f"step=add a=after:steps={3 * number - 2}"] * (number > 0)
    return " ".join(words)


def test_each_step():
    """Once: the interpreter's run has each in every type, and from the same formula."""
    on_integers = [row for row in steps() if "INTEGERS_ONLY" in row[2]]
    on_floats = [row for row in steps() if row not in on_integers]
    random.Random(0).shuffle(on_floats)
    cases = [
        sum_of_steps(rows[at : at + STEPS_EACH], dtypes[at // STEPS_EACH % 2])
        for rows, dtypes in [(on_floats, ["float32", "float64"]), (on_integers, ["int64", "uint64"])]
        for at in range(0, len(rows), STEPS_EACH)
    ]
    conform([*cases, "broadcast shape=3001 work=float32 out=float32 x=normal"], **COMPILED)


@pytest.mark.parametrize(("seed", "device"), [(0, {}), (1, GPU)], ids=["cpu", "gpu"])
def test_a_sample_of_the_quick_set(seed, device):
    tasks = [case for case in quick_cases() if not case.startswith(("call", "gradient", "device", "sort"))]
    conform(random.Random(seed).sample(tasks, SAMPLED), **COMPILED, **device)
