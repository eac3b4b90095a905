"""opencl beside cpu_omp, and its compiled terms beside interpreted ones. docs/opencl.md has the figures.

    opencl.py [--device opencl:1] [--only COLUMN]... [WORD]...

Each column is timed in a process of its own, so that no idle thread of another takes its cores.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import time

import axfold as af
import numpy as np

SECONDS_EACH, LONG_SECONDS = 0.1, 1.0
SQUARE = (4096, 4096)

# The call, and the shapes of its float32 inputs. `i` has 4,096 indices below 4,096.
Case = tuple[str, *tuple[tuple[int, ...], ...]]
CASES: list[Case] = [
    ("af.sum(x)", SQUARE),
    ("af.sum(x, axis=1)", SQUARE),
    ("af.sum(x, axis=0)", SQUARE),
    ("af.sum(x, axis=1)", (1 << 21, 8)),
    ("af.max(x, axis=1)", SQUARE),
    ("af.argmax(x, axis=1)", SQUARE),
    ("af.sum(x, order='exact')", SQUARE),
    ("af.var(x, axis=1)", SQUARE),
    ("af.softmax(x, axis=1)", SQUARE),
    ("x + y", SQUARE, SQUARE[:1]),
    ("af.exp(x)", SQUARE),
    ("af.gelu_tanh(x)", SQUARE),
    ("af.copy(x.T)", SQUARE),
    ("af.cumsum(x, axis=1)", SQUARE),
    ("af.cumsum(x, axis=0)", SQUARE),
    ("af.gather(x, i, axis=0)", SQUARE),
    ("af.segment_sum(x, i, 4096)", SQUARE),
    ("af.sort(x, axis=1)", (1024, 1024)),
    ("af.matmul(x, y)", (512, 512), (512, 512)),
    ("af.matmul(x, y, order='fused')", (512, 512), (512, 512)),
    ("af.linear(x, y)", (128, 768), (3072, 768)),
    ("af.linear(x, y)", (1, 768), (16384, 768)),
    ("af.matmul(x, y, order='fused')", (1, 768), (768, 16384)),
    ("af.conv(x, y)", (4, 32, 34, 34), (64, 32, 3, 3)),
    ("af.sum(x, axis=1)", (16, 16)),
]
COLUMNS = {"cpu_omp": "", "compiled": "0", "interpreted": "never"}


def title(case: Case) -> str:
    return f"`{case[0]}` | " + ", ".join(" x ".join(map(str, shape)) for shape in case[1:])


def measure(case: Case, device: str) -> tuple[float, str]:
    """The fastest call after the first, which compiles; and a digest of the result."""
    random = np.random.default_rng(0)
    names = {"af": af, "i": af.tensor(random.integers(0, 4096, 4096), device)}
    for name, shape in zip("xy", case[1:], strict=False):
        names[name] = af.tensor(random.random(shape, np.float32) - 0.5, device)
    call = compile(case[0], "case", "eval")
    digest = hashlib.sha256(np.asarray(eval(call, names).to("cpu_ref")).tobytes()).hexdigest()
    times = []
    while sum(times) < SECONDS_EACH or (len(times) < 3 and sum(times) < LONG_SECONDS):
        start = time.perf_counter()
        eval(call, names)
        af.synchronize(device)
        times.append(time.perf_counter() - start)
    return min(times), digest


def run_column(column: str, device: str, words: list[str]) -> list[tuple[float, str]]:
    variables = {"AXFOLD_COMPILE_ABOVE": COLUMNS[column], "AXFOLD_STRICT": "1"}
    command = [sys.executable, __file__, "--measure", "cpu_omp" if column == "cpu_omp" else device, *words]
    done = subprocess.run(command, env=os.environ | variables, stdout=subprocess.PIPE, check=False)
    return json.loads(done.stdout) if done.returncode == 0 else sys.exit(f"{column} could not be timed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", help="only the calls that have one of these")
    parser.add_argument("--device", default="opencl")
    parser.add_argument("--only", action="append", choices=COLUMNS, help="only these columns")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    options = parser.parse_args()
    cases = [case for case in CASES if any(word in case[0] for word in options.words or [""])]
    if not cases:
        parser.error(f"no call has any of {options.words}")
    if options.measure:
        print(json.dumps([measure(case, options.measure) for case in cases]))
        return
    columns = options.only or list(COLUMNS)
    results = [run_column(column, options.device, options.words) for column in columns]
    print("| call | shapes |", *(f"{column}, ms |" for column in columns))
    print("|---|---|" + "--:|" * len(columns))
    for case, *row in zip(cases, *results, strict=True):
        print(f"| {title(case)} |", *(f"{float(f'{1e3 * seconds:.3g}'):g} |" for seconds, _ in row))
        if len({digest for _, digest in row}) > 1:
            sys.exit(f"{case[0]} gave other bits")


if __name__ == "__main__":
    main()
