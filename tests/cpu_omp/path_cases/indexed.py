"""Cases of scatters, gathers and sorts."""

import itertools

from . import ACROSS, FLOATS


def segments_across():
    for dtype in (*FLOATS, "int64"):
        for shape, extent in (("4,900", 3), ("5,700", 2000), ("64,3001", 90), ("513,301", 7), ("1025,90", 5)):
            for data in ("mixed", "sorted"):
                start = f"shape={shape} extent={extent} x={dtype}:{ACROSS} index=int64:zero=0:data={data}"
                for fold in ("sum", "max", "sum accumulate", "min accumulate"):
                    yield f"scatter fold={fold} {start} out={dtype}:{ACROSS}:pad=1"
                yield f"scatter fold=sum {start}"


def single_values():
    for dtype in (*FLOATS, "int64", "uint64"):
        for shape, extent in (("1,70001", 1), ("1,70001", 300), ("1,40001", 2100), ("3,5003", 7)):
            for fold in ("sum", "max", "min accumulate", "sum mask=bool step=abs"):
                yield f"scatter fold={fold} shape={shape} extent={extent} x={dtype} index=int32"
        for index, extent in (("uint8", 9), ("uint16", 60), ("int64", 500), ("uint32:step=2", 3)):
            yield f"scatter fold=sum shape=1,800001 extent={extent} x={dtype} index={index}"


def sparse_sums():
    """With the fewest destinations, many get more than three sources."""
    for dtype in FLOATS:
        for shape, extent in (("9,16", 16), ("30,700", 700), ("8,9001", 36000), ("1,9001", 600_000)):
            for rest in ("", "accumulate out=float16", "mask=bool step=abs"):
                yield f"scatter fold=sum shape={shape} extent={extent} x={dtype} index=int32 {rest}"
        yield f"scatter fold=sum shape=8,300 extent=400 x={dtype}:data=special index=int64:zero=1"
        yield f"scatter fold=sum shape=65,19 extent=32 x={dtype}:data=zeros index=int32:data=burst"


def shared_columns():
    for dtype in ("float32", "int64"):
        for shape, extent in (("70,2,37", 9), ("2,5,4", 31), ("3,40,5000", 17), ("9,1,50", 3000)):
            rows = 0 if shape.startswith(("70", "9")) else 1
            yield f"gather shape={shape} extent={extent} x={dtype}:pad=1 index=int32:zero={rows}"


def gathers():
    for dtype in ("uint8", "float16", "float32", "int64"):
        for index in ("int32", "uint16", "int64", "uint32:pad=1"):
            yield f"gather shape=2,50001 extent=3000 x={dtype} index={index}"
        yield f"gather shape=90,301 extent=3000 x={dtype}:step=2 index=int32:pad=1"
        short = f"{dtype}:order=0,2,1"
        yield f"gather shape=3001,3,3 extent=3 x={short} out={short} index=uint8:zero=0,1"
        for shape in ("2,33,2100", "1,1500,90"):
            rows = f"{dtype}:order=0,2,1"
            yield f"gather shape={shape} extent=50 x={rows} out={rows} index=uint8:zero=1"


def sorts_of(dtypes, kinds, outer, length, layout=""):
    """Whole orders, their first places, and those of an index, each with the next kind of data."""
    index = "index=int32:data=mixed"
    forms = [(length, ""), (length, "gives_index descends"), (min(length, 5), "gives_index"), (3, index)]
    forms += [(length // 3 + 1, "descends"), (2, f"{index} gives_index")]
    for number, (dtype, (places, rest)) in enumerate(itertools.product(dtypes, forms)):
        data = kinds[(number + number // len(forms) + length) % len(kinds)]
        skips = " skip_nan" if "float" in dtype and number % 4 == 1 else ""
        yield f"sort shape={outer},{places} extent={length} x={dtype}:data={data}{layout} {rest}{skips}"


SORTED_KINDS = ["mixed", "special", "ties", "sorted", "wild", "holes", "rare"]


def sorted_columns():
    for outer, length in ((35, 1), (17, 8), (40, 23), (19, 150)):
        dtypes = ["bool", "int8", "bfloat16", "float32", "uint64", "float64"][length % 2 :: 2]
        yield from sorts_of(dtypes, SORTED_KINDS, outer, length, ":order=1,0" * (length != 23))
    yield from sorts_of(["float32", "float64"], SORTED_KINDS, 16, 530, ":order=1,0")


def sorted_rows():
    yield from sorts_of(["bool", "uint8", "float16", "int32", "float64"], SORTED_KINDS, 2, 300)
    yield from sorts_of(["int16", "float32", "int64"], SORTED_KINDS, 1, 4500, ":step=2")
    yield "sort shape=1,66000 x=float32:data=holes"
    yield "sort shape=1,66000 x=float64:data=unit gives_index"
