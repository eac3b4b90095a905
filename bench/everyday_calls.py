"""The calls of everyday.py, as text: a fixed list, and seeded draws."""

import random
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple


class Call(NamedTuple):
    """Inputs x, y and z, then the same work in each library. JAX runs NumPy's text. "" is no entry."""

    inputs: str
    ours: str
    numpy: str
    torch: str

    @property
    def name(self) -> str:
        return f"{self.ours}  {self.inputs}"


def reduction(op: str, inputs: str, axis: Any = None) -> Call:
    arguments = "" if axis is None else f", axis={axis}"
    in_torch = {"max": "amax", "min": "amin"}.get(op, op)
    extra = ", correction=0" if op in ("var", "std") else ""
    return Call(
        inputs, f"af.{op}(x{arguments})", f"np.{op}(x{arguments})", f"torch.{in_torch}(x{arguments}{extra})"
    )


def elementwise(op: str, inputs: str, arguments: str = "x, y") -> Call:
    return Call(inputs, *(f"{library}.{op}({arguments})" for library in ("af", "np", "torch")))


def softmax(inputs: str, axis: int) -> Call:
    e = f"np.exp(x - x.max({axis}, keepdims=True))"
    by_numpy = f"(e := {e}) / e.sum({axis}, keepdims=True)"
    return Call(inputs, f"af.softmax(x, axis={axis})", by_numpy, f"torch.softmax(x, {axis})")


def cast(inputs: str, dtype: str) -> Call:
    return Call(inputs, f"af.astype(x, '{dtype}')", f"x.astype('{dtype}')", f"x.to(torch.{dtype})")


BIG, WIDE = "(32_000_000)", "(4096, 6000)"
CALLS = [
    # The sum of shifted powers, and its relatives
    *(
        Call(
            f"f4(50, 10000, 50), f4({kept})",
            f"af.sum(x, axis={axis}, map=[('sub', y), ('powi', {power})])",
            f"((x - y) ** {power}).sum({axis})",
            f"((x - y) ** {power}).sum({axis})",
        )
        for axis, kept, power in [(1, "50, 1, 50", 3), (2, "50, 10000, 1", 2), (1, "50, 1, 50", 4)]
    ),
    Call(f"f4{WIDE}, f4{WIDE}", "af.sum(x, axis=1, map=[('sub', y), 'abs'])", *["abs(x - y).sum(1)"] * 2),
    Call(f"f4{BIG}, f4{BIG}", "af.sum(x, weights=y)", "x @ y", "x @ y"),
    Call(
        f"f4{WIDE}, b1{WIDE}",
        "af.sum(x, axis=0, where=y)",
        "np.sum(x, 0, where=y)",
        "torch.where(y, x, 0).sum(0)",
    ),
    Call("holes(480, 180, 360)", "af.mean(x, axis=0, skip_nan=True)", "np.nanmean(x, 0)", "x.nanmean(0)"),
    Call("holes(480, 180, 360)", "af.max(x, axis=0, skip_nan=True)", "np.nanmax(x, 0)", ""),
    Call("holes(480, 180, 360)", "af.var(x, axis=0, skip_nan=True)", "np.nanvar(x, 0)", ""),
    Call(
        "holes(480, 180, 360), f4(180, 1)",
        "af.mean(x, axis=(1, 2), weights=y, skip_nan=True)",
        "np.nansum(x * y, (1, 2)) / ((x == x) * y).sum((1, 2))",
        "(x * y).nansum((1, 2)) / ((x == x) * y).sum((1, 2))",
    ),
    # Integers and booleans
    *(reduction("max", f"{dtype}{BIG}") for dtype in ("u1", "i2", "i4", "i8")),
    reduction("min", "u1(2160, 3840, 3)", (0, 1)),
    reduction("argmax", f"u1{BIG}"),
    reduction("argmax", f"i4{WIDE}", 1),
    reduction("sum", f"u2{WIDE}", 0),
    reduction("sum", f"i8{WIDE}", 1),
    reduction("sum", f"b1{BIG}"),
    reduction("all", f"true{WIDE}", 1),
    reduction("any", f"false{WIDE}", 0),
    reduction("count_nonzero", f"f4{BIG}"),
    reduction("cumsum", f"i8{BIG}", 0),
    elementwise("add", f"u1{BIG}, u1{BIG}"),
    elementwise("multiply", f"i4{BIG}, i4{BIG}"),
    elementwise("maximum", f"i2{BIG}, i2{BIG}"),
    # Products, norms and exact sums
    reduction("prod", f"near1{WIDE}", 1),
    reduction("prod", f"near1{WIDE}", 0),
    reduction("cumprod", f"near1{WIDE}", 1),
    Call(
        f"f4{WIDE}", "af.vector_norm(x, axis=1, ord=1)", "abs(x).sum(1)", "torch.linalg.vector_norm(x, 1, 1)"
    ),
    Call(
        f"f4{WIDE}",
        "af.vector_norm(x, axis=0)",
        "np.linalg.norm(x, axis=0)",
        "torch.linalg.vector_norm(x, 2, 0)",
    ),
    *(
        Call(inputs, f"af.sum(x, axis={axis}, order='exact')", f"x.sum({axis})", f"x.sum({axis})")
        for inputs, axis in [(f"f4{BIG}", 0), ("f4(500_000, 50)", 1), (f"f8{WIDE}", 0), (f"f8{WIDE}", 1)]
    ),
    # Layouts and odd shapes
    reduction("sum", "f4(4001, 8003).T"),
    reduction("sum", "f4(4001, 8003).T", 1),
    reduction("sum", "f4(64, 56, 56, 96).transpose(0, 3, 1, 2)", (2, 3)),
    reduction("var", "f4(64, 56, 56, 96).transpose(0, 3, 1, 2)", (0, 2, 3)),
    reduction("sum", f"f4{WIDE}[100:-100, 100:-100]"),
    reduction("mean", "f4(300, 40, 50, 60)", (0, 2)),
    reduction("std", "f8(2_000_000, 8)", 0),
    reduction("argmin", "f4(2_000_000, 10)", 1),
    reduction("max", "f2(8192, 4096)", 1),
    reduction("cumsum", "f8(3_000_000, 4)", 0),
    softmax("f4(16, 21, 256, 256)", 1),
    softmax("f4(1_000_000, 10)", 1),
    # Elementwise work and copies
    elementwise("add", f"f4{BIG}, f4{BIG}"),
    elementwise("add", "f4(8_000_000, 3), f4(3)"),
    elementwise("add", "f4(4096, 4096), f4(4096, 4096).T"),
    elementwise("multiply", "f4(4096, 1), f4(6000)"),
    elementwise("divide", f"f8{WIDE}, f8(6000)"),
    elementwise("add", f"f2{BIG}, f2{BIG}"),
    elementwise("less", f"f4{BIG}, f4{BIG}"),
    elementwise("where", f"b1{BIG}, f4{BIG}, f4{BIG}", "x, y, z"),
    *(
        elementwise(op, f"{dtype}(16_000_000)", "x")
        for op in ("exp", "log", "tanh", "sqrt")
        for dtype in ("f4", "f8")
    ),
    *(
        Call("f4(16_000_000)", f"af.{op}(x, {p})", f"x ** {p}", f"x ** {p}")
        for op, p in [("powi", 3), ("pow", 2.2)]
    ),
    cast(f"f4{BIG}", "int32"),
    cast(f"f4{BIG}", "float16"),
    cast(f"u1{BIG}", "float32"),
    cast(f"f8{BIG}", "float32"),
    Call(
        "f4(4096, 6000).T",
        "af.copy(x)",
        "np.array(x, order='K' if np is not numpy else 'C')",
        "x.contiguous()",
    ),
    # By index
    *(
        Call(f"f4(8_000_000), ids({n}, 8_000_000)", f"af.segment_sum(x, y, {n})", by_numpy, by_torch)
        for n in (100, 100_000)
        for by_numpy, by_torch in [
            (f"np.bincount(y, x, minlength={n})", f"torch.zeros({n}).index_add_(0, y, x)")
        ]
    ),
    Call("f4(50257, 768), ids(50257, 16384)", "af.gather(x, y[:, None], 0)", "x[y]", "x.index_select(0, y)"),
    Call("f4(1_000_000), ids(1_000_000, 8_000_000)", "af.gather(x, y, 0)", "x[y]", "x.gather(0, y)"),
    # Gradients
    *(
        Call(
            f"f4{WIDE}",
            f"gradient(af.tensor(x, requires_grad=True), lambda t: {ours})",
            "",
            f"gradient(x.detach().requires_grad_(), lambda t: {theirs})",
        )
        for ours, theirs in [
            ("t.mean()", "t.mean()"),
            ("t.var(axis=1).sum()", "t.var(1, correction=0).sum()"),
            ("t.log_softmax(axis=1)[:, 0].sum()", "t.log_softmax(1)[:, 0].sum()"),
            ("(t.tanh() * t).sum()", "(t.tanh() * t).sum()"),
        ]
    ),
    # Small calls
    *(elementwise("add", f"f4({n}), f4({n})") for n in (100, 10_000)),
    elementwise("exp", "f4(100)", "x"),
    *(reduction(op, "f4(32, 100)", 1) for op in ("sum", "max", "argmax", "var")),
    reduction("mean", "f8(1000)"),
    reduction("cumsum", "f8(1000)", 0),
    softmax("f4(32, 100)", 1),
    Call("from_torch(f4(100)), from_torch(f4(100))", "af.add(x, y)", "", "x + y"),
    Call("from_torch(f4(32, 100))", "af.sum(x, axis=1)", "", "x.sum(1)"),
]

PRODUCTS = [
    Call(inputs, "af.matmul(x, y, order='fused')", "x @ y", "x @ y")
    for inputs in [
        # Large, in each layout
        "f4(1024, 1024), f4(1024, 1024)",
        "f8(1024, 1024), f8(1024, 1024)",
        "f4(2000, 2000).T, f4(2000, 2000)",
        # Layers: a prompt, a few tokens, and one token, with weights that lie either way
        "f4(128, 768), f4(768, 3072)",
        "f4(280, 1536), f4(576, 1536).T",
        "f4(8, 768), f4(3072, 768).T",
        "f4(1, 768), f4(50257, 768).T",
        "f4(1, 3072), f4(3072, 768)",
        # The two products of attention
        "f4(96, 197, 64), f4(96, 197, 64).transpose(0, 2, 1)",
        "f4(96, 197, 197), f4(96, 197, 64)",
        # Deep, tiny and small
        "f4(100_000, 32).T, f4(100_000, 32)",
        "f4(200_000, 3, 3), f4(200_000, 3, 3)",
        "f4(64, 64), f4(64, 64)",
    ]
]


def drawn(count: int, seed: int) -> Iterator[Call]:
    rng = random.Random(seed)
    for _ in range(count):
        op = rng.choice(["sum", "sum", "mean", "max", "argmax", "var", "cumsum", "softmax", "add"])
        integers = ["u1", "i2", "i4"] if op in ("sum", "max", "argmax", "add") else []
        dtype = rng.choice(["f4"] * 5 + ["f8"] * 2 + integers)
        rank, digits = rng.randint(1, 4), rng.uniform(4, 7.4)
        cuts = [0, *sorted(rng.random() for _ in range(rank - 1)), 1]
        shape = [max(2, round(10 ** (digits * (b - a)))) for a, b in pairwise(cuts)]
        inputs = f"{dtype}({', '.join(map(str, shape))})"
        layout = rng.random()
        if layout < 0.25 and rank > 1:
            order = rng.sample(range(rank), rank)
            inputs, shape = f"{inputs}.transpose{tuple(order)}", [shape[a] for a in order]
        elif layout < 0.35 and shape[-1] > 3:
            inputs, shape = f"{inputs}[..., 1:-1]", [*shape[:-1], shape[-1] - 2]
        axes = tuple(sorted(rng.sample(range(rank), rng.randint(1, rank))))
        if op == "add":
            other = ", ".join("1" if a in axes[1:] else str(n) for a, n in enumerate(shape))
            yield elementwise(op, f"{inputs}, {dtype}({other})")
        elif op == "softmax":
            yield softmax(inputs, axes[-1])
        else:
            yield reduction(op, inputs, axes[-1] if op in ("argmax", "cumsum") else axes)
