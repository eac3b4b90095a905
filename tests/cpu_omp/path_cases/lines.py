"""Cases of sums whose groups run across memory."""

import math
import random

from . import ACROSS, FLOATS


def against_memory():
    for dtype in FLOATS:
        for shape in ("131,256", "300,384", "2001,7", "150,901", "3,30011", "140,1850"):
            yield f"reduce fold=sum shape=1,{shape} group=2 x={dtype}:order=0,2,1"
        yield f"reduce fold=sum shape=2,21,9,101 group=3 x={dtype}:order=0,3,2,1 step=abs mask=bool"
        yield f"reduce fold=max shape=2,70,3,128 group=3 x={dtype}:order=0,3,2,1:data=holes skip_nan"
        for shape in ("3,2500,2", "700,5,3", "41,300,7", "2,300,27", "9,17,501", "2,3,2051"):
            for fold in ("sum", "max"):
                yield f"reduce fold={fold} shape={shape} group=2 x={dtype}:order=1,0,2"
        yield f"reduce fold=sum shape=2,9,5,1003 group=2 x={dtype}:order=2,0,3,1"
        yield f"broadcast shape=301,207 x={dtype}:{ACROSS}"


def short_transposed_lines():
    for dtype in FLOATS:
        # Each count of bands for each size of band, and each way to put their nodes in order.
        for length in (*range(2, 34), 43, 48, 57, 60, 64, 65, 113, 128, 129, 199):
            yield f"reduce fold=sum shape=2,{40_000 // length},{length} group=2 x={dtype}:order=0,2,1"
        # Larger groups.
        for length in (2, 3, 5, 12, 16, 21, 48, 227, 255):
            yield f"reduce fold=sum shape=2,{150_000 // length},{length} group=2 x={dtype}:order=0,2,1"
        yield f"reduce fold=sum shape=1,300001,3 group=2 x={dtype}:order=0,2,1"
        # Planes that end anywhere in a vector and in a node, and more of them than are listed at once.
        for lines, length in ((6, 7), (8, 74), (11, 5), (16, 3), (17, 23), (35, 14), (7, 301)):
            shape = f"1,{min(2500, 200_000 // (lines * length))},{lines},{length}"
            for data in ("mixed", "zeros"):
                yield f"reduce fold=sum shape={shape} group=3 x={dtype}:order=0,1,3,2:data={data}"
        # Rows that share a cache set.
        for lines, length in ((1024, 21), (1025, 64), (2048, 100)):
            for term in ("", " step=sub a=immediate step=square"):
                yield f"reduce fold=sum shape=1,3,{lines},{length} group=3 x={dtype}:order=0,1,3,2{term}"
        for lines, length in ((17, 1023), (100, 276), (125, 1024), (33, 77)):
            yield f"reduce fold=sum shape=3,{lines},{length} group=2 x={dtype}:order=2,0,1"
        for shape in ("1,140,119,13", "1,140,119,14", "1,140,118,13"):
            yield f"reduce fold=sum shape={shape} group=3 x={dtype}:order=0,1,3,2"
        # The terms that the kernel works out itself.
        shift = f"step=sub a={dtype}:zero=1,2,3"
        for term in (shift, f"{shift} step=sub a=immediate step=square"):
            for shape in ("3,41,17,7", "2,9,153,12", "2,11,33,1"):
                yield f"reduce fold=sum shape={shape} group=3 x={dtype}:order=0,1,3,2:pad=1 {term}"
        yield f"reduce fold=sum shape=2,2001,3,7 group=3 x={dtype}:order=3,0,2,1:data=zeros"
        term = f"step=sub a={dtype}:zero=1,2 mask=bool"
        yield f"reduce fold=sum shape=2,9001,21 group=2 x={dtype}:order=0,2,1 {term}"
        yield f"reduce fold=sum shape=1,3001,9 group=2 x=float16:order=0,2,1:data=holes work={dtype} skip_nan"


def transposed_groups():
    for dtype in FLOATS:
        for shape in ("1,131,256", "1,300,384", "1,150,901", "1,3,30011", "1,1100,257", "3,17,2501"):
            yield f"reduce fold=sum shape={shape} group=2 x={dtype}:order=0,2,1"
        for shape in ("251,14,301", "3,5,4999", "700,4,257"):
            for term in ("", " step=abs"):
                yield f"reduce fold=sum shape={shape} group=2 x={dtype}:order=2,0,1{term}"
        yield f"reduce fold=sum shape=4,3,4999 group=2 x={dtype}:order=2,0,1"
        yield f"reduce fold=sum shape=1,5,33,301 group=3 x={dtype}:order=1,3,0,2:pad=1"
        yield f"reduce fold=sum shape=1,30,3,301 group=3 x={dtype}:order=0,1,3,2"
        yield f"reduce fold=sum shape=2,21,9,101 group=3 x={dtype}:order=0,3,2,1 step=abs mask=bool"
        yield f"reduce fold=sum shape=1,290,333 group=2 x={dtype}:order=0,2,1:data=holes skip_nan"
        # Rows that share a vector, and the terms that the kernel works out itself.
        shift = f"step=sub a={dtype}:zero=1,2"
        for term in ("", shift, f"{shift} step=sub a=immediate step=square", "step=square", "step=abs"):
            for lines in (2, 3, 4, 5, 7, 8, 11):
                yield f"reduce fold=sum shape=2,{lines},9001 group=2 x={dtype}:order=0,2,1 {term}".strip()
            for shape in ("7,72,97", "9,40,65", "2,300,64", "5,33,131"):
                yield f"reduce fold=sum shape={shape} group=2 x={dtype}:order=2,0,1:data=zeros {term}".strip()


def seeded_permuted_sums():
    """A line's successor may then lie anywhere."""
    draw = random.Random(3)
    for _ in range(120):
        shape = [round(2 ** draw.uniform(1, 6)) for _ in range(draw.randint(2, 3))]
        shape.insert(draw.randint(0, len(shape)), draw.choice([20_000, 140_000]) // math.prod(shape) + 2)
        shape.insert(0, draw.choice([1, 1, 3]))
        rank = len(shape)
        order = ",".join(map(str, draw.sample(range(rank), rank)))
        layout = f"{draw.choice(FLOATS)}:order={order}{draw.choice(['', '', ':pad=1', ':flip=1'])}"
        term = draw.choice(["", "", " step=sub a=immediate step=square", " step=abs"])
        yield f"reduce fold=sum shape={','.join(map(str, shape))} group={rank - 1} x={layout}{term}"


def few_lines():
    for dtype in FLOATS:
        for shape, order in (
            ("1,2,2,9001 group=3", "0,3,2,1"),
            ("1,3,2,4096 group=3", "0,3,2,1"),
            ("1,70,1100,2 group=3", "0,2,1,3"),
            ("3,5,701,3 group=3", "0,2,1,3"),
            ("21,31,200 group=2", "2,1,0"),
            ("3,2,2111 group=2", "2,1,0"),
            ("2,3,40001 group=2", "0,2,1"),
            ("1,2,3,67,45 group=4", "0,3,1,4,2"),
            ("1,2,4,301,15 group=4", "0,2,4,3,1"),
        ):
            start = f"reduce fold=sum shape={shape} x={dtype}:order={order}"
            yield from (
                start,
                f"{start}:pad=1",
                f"{start}:flip=1,2:data=zeros",
                f"{start} step=abs mask=bool",
            )
            yield f"{start}:data=holes skip_nan divisor=immediate"
        yield f"reduce fold=sum shape=1,2,2,5003 group=3 work={dtype} x=float16:order=0,3,2,1"


def groups_of_runs():
    """Each number of loads, subtrees that the end of a line cuts, and lines whose successors lie anywhere."""
    for dtype in FLOATS:
        shift = f"step=sub a={dtype}:zero=1,2,3"
        terms = ("", shift, f"{shift} step=sub a=immediate step=square")
        for number, run in enumerate((2, 3, 4, 5, 8, 9, 12, 16, 17, 32, 49, 100, 255, 256)):
            for term in (terms[number % 3], terms[(number + 1) % 3]):
                start = "reduce fold=sum group=3 shape="
                yield f"{start}2,7,{5000 // run + 1},{run} x={dtype}:order=0,2,1,3:data=zeros {term}".strip()
                yield f"{start}1,131,{600 // run + 1},{run} x={dtype}:order=0,2,1,3:pad=1 {term}".strip()
            yield f"reduce fold=sum group=2 shape=90,{900 // run + 1},{run} x={dtype}:order=1,0,2 step=square"
        for layout in ("3,0,2,1,4", "0,3,1,2,4:flip=1,3", "2,3,0,1,4:pad=2:flip=0,2", "0,3,2,1,4:zero=2"):
            yield f"reduce fold=sum group=4 shape=3,5,4,173,7 x={dtype}:order={layout} divisor=immediate"
        # Several windows of one line, which prefetch, and many short lines at once.
        yield f"reduce fold=sum group=2 shape=1,9001,37 x={dtype}:pad=60 step=square"
        yield f"reduce fold=sum group=2 shape=700,13,41 x={dtype}:pad=60 step=square"
