"""Attention."""

from . import Case

THEIRS = "F.scaled_dot_product_attention"


def attention(
    name: str, q: tuple[int, ...], k: tuple[int, ...] = (), causal: bool = False, mask: str = "", **rest: bool
) -> Case:
    k = k or q
    inputs = f"f4{q}, f4{k}, f4{k}" + (f", {mask}" if mask else "")
    arguments = "x, y, z, w" if mask else "x, y, z"
    ours = f"af.attention({arguments}, causal={causal})"
    theirs = f"{THEIRS}({arguments}, is_causal={causal}, enable_gqa={q[1] != k[1]})"
    return Case(f"attention {name} {q}" + (f" on {k}" if k != q else ""), inputs, ours, theirs, **rest)


def padding(batch: int, length: int) -> str:
    return f"np.arange({length}) < np.linspace({length // 2}, {length}, {batch}).reshape(-1, 1, 1, 1)"


PLACES = "np.arange(1024)[:, None]", "np.arange(1024)"
WINDOW = "np.tri(1024, dtype=bool) & ({} - {} < 256)".format(*PLACES)
DOCUMENTS = "np.tri(1024, dtype=bool) & ({} // 150 == {} // 150)".format(*PLACES)
LONG = (1, 12, 1024, 64)

CASES = [
    *(
        attention("GPT-2", (batch, 12, length, 64), causal=True)
        for batch, length in [(1, 32), (1, 128), (4, 256), (1, 1024)]
    ),
    *(
        attention("GPT-2 token", (batch, 12, 1, 64), (batch, 12, length, 64), has_gradient=False)
        for batch, length in [(1, 32), (1, 128), (1, 1024), (8, 512)]
    ),
    attention("BERT", (8, 12, 128, 64)),
    attention("BERT", (2, 12, 512, 64)),
    attention("BERT padded", (8, 12, 128, 64), mask=padding(8, 128)),
    attention("ViT", (4, 12, 197, 64), has_bar=False),
    attention("T5 bias", (2, 8, 256, 64), mask="f4(1, 8, 256, 256)", has_bar=False),
    attention("grouped", (1, 16, 512, 128), (1, 4, 512, 128), causal=True, has_bar=False),
    attention("grouped token", (1, 32, 1, 128), (1, 8, 1024, 128), has_bar=False, has_gradient=False),
    attention("long", (1, 2, 4096, 64), causal=True, has_bar=False),
    attention("sliding window", LONG, mask=WINDOW, has_bar=False),
    attention("packed documents", LONG, mask=DOCUMENTS, has_bar=False),
    attention("random mask", (1, 12, 512, 64), mask="f4(512, 512) > 0", has_bar=False),
]
