"""Cases of layouts that are drawn at random."""

import math
import random


def seeded_layouts(seed=1, count=150, widest=6.5):
    """Tasks of any kind and layout that are large enough for several tiles, and half of them for threads."""
    draw = random.Random(seed)
    for _ in range(count):
        shape = [round(2 ** draw.uniform(1, widest)) for _ in range(draw.randint(1, 3))]
        size = draw.choice([10_000, 150_000])
        shape.insert(draw.randint(0, len(shape)), size // math.prod(shape) + 2)
        rank = len(shape)

        def laid_out(dtype, rank=rank):
            order = draw.sample(range(rank), rank) if draw.random() < 0.7 else range(rank)
            return f"{dtype}:order={','.join(map(str, order))}" + draw.choice(
                ["", "", "", ":pad=1", ":flip=0"]
            )

        dtype = draw.choice(["float32"] * 4 + ["float64", "float16", "uint8", "int16", "int32"])
        operand = f"{laid_out(dtype)}:zero={draw.randrange(rank)}"
        term = draw.choice(["", "", "", " step=square", f" step=sub a={operand} step=abs"])
        start = f"shape={','.join(map(str, shape))} x={laid_out(dtype)}{term}"
        fold = draw.choice(
            ["sum"] * 4 + ["max", "argmin", "count", "prod", "scan", "broadcast", "accumulate"]
        )
        if fold == "scan":
            yield f"scan fold={draw.choice(['sum', 'prod'])} {start} out={laid_out(dtype)}"
        elif fold in ("broadcast", "accumulate"):
            yield f"{fold.replace('accumulate', 'accumulate op=add')} {start} out={laid_out(dtype)}"
        else:
            yield f"reduce fold={fold} group={draw.randint(1, rank - 1)} {start}"


def seeded_short_axes():
    """The same with a few elements along all axes but one."""
    return seeded_layouts(2, widest=3.2)
