"""Cases of reductions of rows, columns and short runs."""

import itertools

from . import ACROSS, FLOATS, INTEGERS, working_type


def rows_and_columns():
    for dtype in FLOATS:
        for length in (2, 3, 4, 5, 7, 8, 9, 31, 50, 129, 256, 300):
            for fold in ("sum", "max", "argmin"):
                yield f"reduce fold={fold} shape=83,{length} x={dtype}"
            yield f"reduce fold=sum shape={length},1101 x={dtype}:{ACROSS}"
        for length in (11, 19, 32, 50, 73, 128):
            yield f"reduce fold=sum shape={140_000 // length},{length} x={dtype}"
        yield f"reduce fold=sum shape=50,7,37 x={dtype}:order=0,2,1"
        yield f"reduce fold=sum shape=5000,41 x={dtype}:{ACROSS}"
        for layout in ("data=ties", f"data=ties:{ACROSS}"):
            for fold in ("sum", "prod", "min", "argmax", "argmax last_index"):
                yield f"reduce fold={fold} shape=3,50021 x={dtype}:{layout}"


def terms_in_registers():
    terms = (
        "step=sub a={0}:zero=1 step=sub a={0}:zero=1 step=square",
        "step=mul a={0}:{1} step=abs mask=bool:{1}",
        "step=div a={0}:zero=0 step=max a=immediate skip_nan nan_test=2",
        "step=eq a={0}:zero=1 step=select a={0}:zero=1 b=immediate",
        "step=replace a=immediate b=immediate step=exp",
    )
    for dtype in FLOATS:
        for shape, layout in (
            ("2,17001", "pad=1"),
            ("41,203", "pad=0"),
            ("203,45", ACROSS),
            ("19,1203", ACROSS),
        ):
            for term in terms:
                for fold in ("sum", "max", "count"):
                    yield f"reduce fold={fold} shape={shape} x={dtype}:{layout} " + term.format(dtype, layout)
        for shape in ("2,17001", "41,203", "203,45"):
            for op in ("add", "sub", "min", "eq"):
                yield f"accumulate op={op} shape={shape} out={dtype}:pad=1 x={dtype}:zero=0"
        for data in ("wild", "special", "tiny", "mixed"):
            yield f"broadcast shape=3001 x={dtype}:data={data} step=mul a=immediate step=exp"
        yield f"reduce fold=sum shape=2,17,2051 group=2 x={dtype}:order=1,0,2"
        yield f"reduce fold=min shape=2,17,2051 group=2 x={dtype}:order=1,0,2 step=abs"
        yield f"reduce fold=sum shape=1,70001 x={dtype}:step=2"
        # Out of the cache, streams write the sums of rows that end inside a block.
        for columns in (1000, 1031):
            yield f"reduce fold=sum shape=700,{columns} x={dtype} step=mul a={dtype}"
            yield f"reduce fold=count shape=700,{columns} x={dtype}:data=zeros"
    for dtype in ("float16", "bfloat16", "uint8", "float32"):
        for work in FLOATS:
            yield f"reduce fold=sum shape=9,2051 work={work} x={dtype}"
            yield f"reduce fold=sum shape=67,99 work={work} x={dtype}:{ACROSS}"


def compiled_sums():
    for dtype in FLOATS:
        steps = (
            "",
            "step=abs",
            "step=square",
            "skip_nan",
            f"step=sub a={dtype}:zero=1,2",
            f"step=sub a={dtype}:zero=1,2 step=sub a={dtype}:zero=1,2 step=square",
        )
        # One run, runs that end inside a block, and runs between those of other groups.
        for shape, layout in (
            ("19,1,4099", "pad=1"),
            ("3,37,257", "pad=3"),
            ("35,9,300", "order=1,0,2"),
            ("2,5,40001", "order=1,0,2"),
        ):
            start = f"shape={shape} group=2 x={dtype}:{layout}"
            for step in steps:
                yield f"reduce fold=sum {start}" + (":data=holes " if step == "skip_nan" else " ") + step
            yield f"reduce fold=sum {start}:step=2"
            yield f"reduce fold=sum {start}:data=zeros"
            yield f"reduce fold=count {start}:data=ties step=eq a={dtype}:zero=1,2:data=ties"
    for dtype, work in (("float16", "float32"), ("bfloat16", "float32"), ("float32", "float64")):
        yield f"reduce fold=sum shape=18,7,1031 group=2 work={work} x={dtype}:order=1,0,2"


def interleaved_runs():
    for dtype in (*FLOATS, "int64"):
        for shape in ("37,301,2", "16,150,7", "300,21,23", "9,40,100", "4,1100,33"):
            for fold in ("sum", "min"):
                yield f"reduce fold={fold} shape={shape} group=2 x={dtype}:order=1,0,2"
        yield f"reduce fold=sum shape=3,21,5,40,6 group=3 x={dtype}:order=0,2,3,1,4"
    for dtype in FLOATS:
        for columns in (2, 5, 9, 17, 25, 33, 41, 50, 57, 64, 81, 100, 128):
            yield f"reduce fold=sum shape=3,{columns},1003 x={dtype}:order=0,2,1"
        for length in (3, 8, 16, 31, 50, 64):
            for data in ("ties", "holes", "zeros"):
                yield f"reduce fold=argmax shape=301,{length} x={dtype}:data={data}"


def tiny_runs():
    for dtype in (*FLOATS, "int64"):
        for run in (2, 3, 5, 7, 8, 9, 16):
            # From two layers, through one band and two rounds, to a second pass.
            for outputs, layers in ((701, 2), (403, 3), (301, 7), (900, 17), (3, 1100), (610, 259)):
                fold = ("sum", "max", "sum", "prod" if dtype == "int64" else "min")[(run + layers) % 4]
                yield f"reduce fold={fold} shape={outputs},{layers},{run} group=2 x={dtype}:order=1,0,2"
        yield f"reduce fold=sum shape=41,5,37,3 group=2 x={dtype}:order=0,2,1,3"
        yield f"reduce fold=sum shape=41,5,37,3 group=2 x={dtype}:order=0,2,1,3:pad=1"


def tiny_runs_of_rows():
    for dtype in (*FLOATS, "int64"):
        for rows, width in ((2, 2), (3, 2), (2, 3), (2, 4), (3, 3), (5, 3), (4, 4), (7, 2), (2, 8)):
            fold = ("sum", "max", "sum", "prod" if dtype == "int64" else "min")[(rows + width) % 4]
            yield f"reduce fold={fold} shape=1303,{width},{rows} x={dtype}:order=0,2,1"
            for runs, layers in ((401, 2), (301, 7), (500, 17), (3, 1100), (310, 259)):
                shape = f"{runs},{width},{layers},{rows}"
                yield f"reduce fold={fold} shape={shape} group=2 x={dtype}:order=2,0,3,1"
        for layout in ("", ":pad=1"):
            yield f"reduce fold=sum shape=41,5,2,37,3 group=2 x={dtype}:order=0,3,1,4,2{layout}"


def narrow_planes():
    for dtype in (*FLOATS, "int64"):
        for number, width in enumerate((2, 3, 4, 5, 6, 7, 8, 9, 13, 16, 17)):
            rows = (127, 2, 7, 8, 13, 24, 3, 70)[number % 8]
            fold = ("sum", "min", "sum", "prod" if dtype == "int64" else "max skip_nan")[number % 4]
            start = f"reduce fold={fold} shape="
            for layout in ("", ":pad=1", ":flip=0,2"):
                yield f"{start}{200_000 // (width * rows)},{width},{rows} x={dtype}:order=0,2,1{layout}"
            for planes, layers in ((3, 1500 // rows), (5000 // (width * rows) + 2, 37)):
                for order in ("2,0,3,1", "0,2,3,1:pad=1"):
                    yield f"{start}{planes},{width},{layers},{rows} group=2 x={dtype}:order={order}"
        for shape in ("3,3,41,900", "9,5,3,2048", "70,2,5,300"):
            yield f"reduce fold=sum shape={shape} group=2 x={dtype}:order=2,0,3,1"


def long_interleaved_runs():
    for dtype in (*FLOATS, "int64"):
        for shape in ("35,17,60", "35,70,260", "16,13,1021", "9,8,2047"):
            for fold in ("sum", "max"):
                yield f"reduce fold={fold} shape={shape} group=2 x={dtype}:order=1,0,2"
    for dtype in FLOATS:
        yield f"reduce fold=sum shape=19,31,260 group=2 x={dtype}:order=1,0,2 step=square"


def listed_rows():
    # This gradient sums a constant, which has no strides.
    yield "gradient name=sum shape=2,2 x=bfloat16 step=gt a=bfloat16:zero=1"
    yield "reduce fold=sum shape=2,301,7 group=2 x=float32:order=2,1,0"
    for dtype in (*FLOATS, "int64"):
        for shape in ("900,5,70,3", "2100,2,9,7", "3,3,11,4099", "5,8,41,100", "7,24,3,5571", "400,20,9,5"):
            for fold in ("sum", "min"):
                yield f"reduce fold={fold} shape={shape} group=2 x={dtype}:order=2,0,3,1"
        yield f"reduce fold=sum shape=3,401,6,35,4 group=2 x={dtype}:order=0,3,1,4,2"


def streams():
    for dtype in (*FLOATS, "int64"):
        for shape in ("1,100003", "1,65536", "11,9001", "83,1500", "2051,17", "700,64"):
            for fold in ("sum", "max", "prod") if dtype == "int64" else ("sum", "max"):
                yield f"reduce fold={fold} shape={shape} x={dtype}:pad=1"
        for columns, rows in ((3, 300_007), (7, 40_001), (50, 9001), (20, 70_003)):
            for fold in ("sum", "min"):
                yield f"reduce fold={fold} shape={columns},{rows} x={dtype}:{ACROSS}"
        for fold in ("argmin", "argmax last_index"):
            for data in ("ties", "rare"):
                yield f"reduce fold={fold} shape=1,600011 x={dtype}:data={data}"
                for shape in ("2101,43", "3,70001", "2,1024", "24,7777"):
                    yield f"reduce fold={fold} shape={shape} x={dtype}:data={data}:{ACROSS}"
    for dtype in FLOATS:
        for shape in ("1,100003", "3,32768", "7,50001", "83,1500"):
            yield f"reduce fold=sum shape={shape} x={dtype} step=sub a={dtype}:zero=1"
            yield f"reduce fold=sum shape={shape} x={dtype}:step=2"
    for dtype in ("bool", "int8", "uint16", "int32"):
        for shape, layout in (("1,300007", "pad=0"), ("3,100003", ACROSS), ("4500,43", ACROSS)):
            yield f"reduce fold=sum shape={shape} work=int64 x={dtype}:data=wild:{layout}"
        for fold in ("argmin", "argmax last_index"):
            for shape in ("900,4,6", "3,70,1200"):
                yield f"reduce fold={fold} shape={shape} x={dtype}:data=wild:order=0,2,1"


def small_calls():
    for dtype in (*FLOATS, "int64"):
        for shape in ("1,1", "4,2", "15,9", "16,33", "256,100", "513,20", "3,4096", "3,4097"):
            for layout in ("pad=1", ACROSS):
                for fold in ("sum", "max"):
                    yield f"reduce fold={fold} shape={shape} x={dtype}:{layout}"


def slabs_on_threads():
    for name in ("softmax", "log_softmax", "logsumexp", "var", "vector_norm halves=6"):
        for shape, axes in (("1500,501", "1"), ("5,150001", "1"), ("3,130,2001", "0,2")):
            yield f"call name={name} shape={shape} axes={axes} x=float32"
        for order in ("2,0,1", "1,2,0"):
            yield f"call name={name} shape=70,1301,5 axes=0 x=float32:order={order}"
    yield "gradient name=var shape=13,3,837 axes=1 x=float32:order=2,1,0"
    yield "gradient name=softmax shape=60,9001 axes=1 x=float64"


def exact_sums():
    for dtype in FLOATS:
        for data in ("mixed", "unit", "cancel", "wild", "tiny", "huge", "rare", "burst", "zeros"):
            yield f"reduce fold=sum order=exact shape=3,5003 x={dtype}:data={data}"
            for columns in (3, 50, 128, 129):
                yield f"reduce fold=sum order=exact shape=83,{columns} x={dtype}:data={data}"
            yield f"reduce fold=sum order=exact shape=21,301 x={dtype}:data={data}:{ACROSS}"
            # Whole groups that are rounded with no accumulator, and the first lengths that need one.
            for shape in ("1,7", "5,100", "2101,2", "2101,32", "301,33"):
                for layout in ("pad=1", ACROSS, f"{ACROSS}:step=2"):
                    yield f"reduce fold=sum order=exact shape={shape} x={dtype}:data={data}:{layout}"
            runs = f"shape=301,8,16 group=2 x={dtype}:data={data}:order=1,0,2"
            yield f"reduce fold=sum order=exact {runs} step=square"


def short_searches():
    """Rows of one or two vectors, whose last band is short or holds a NaN."""
    for length in (3, 5, 8, 9, 16, 17, 31, 32):
        for dtype, data in itertools.product((*FLOATS, "int64"), ("ties", "rare", "special", "zeros")):
            fold = ("argmin", "argmax")[length % 2]
            yield f"reduce fold={fold} shape=203,{length} x={dtype}:data={data}:pad=1"
    # Longer ones keep a winner in each lane, and end inside a pair of vectors.
    for length in (33, 48, 65, 97, 131, 400, 2048, 4096):
        for dtype, data in itertools.product(FLOATS, ("mixed", "ties", "rare", "special", "zeros")):
            fold = ("argmin", "argmax")[length % 2]
            yield f"reduce fold={fold} shape=37,{length} x={dtype}:data={data}:pad=1"
    for dtype in INTEGERS:
        for length in (9, 16, 33, 64, 127, 128):
            for fold, data in (("argmin", "ties"), ("argmax last_index", "ties"), ("argmax", "wild")):
                yield f"reduce fold={fold} shape=41,{length} x={dtype}:data={data}"
        for shape in ("301,2", "2051,5", "1031,32", "70,15,3"):
            for fold, data in (("argmin", "ties"), ("argmax last_index", "ties"), ("argmax", "wild")):
                for layout in ("", ":pad=1", f":order={'2,0,1' if shape.count(',') == 2 else '1,0'}:pad=1"):
                    yield f"reduce fold={fold} shape={shape} x={dtype}:data={data}{layout}"


def small_stacks_of_planes():
    for dtype in (*FLOATS, "int16"):
        for shape in ("301,3,2,2", "41,5,9,3", "7,30,88,2"):
            for fold in ("sum", "max"):
                yield f"reduce fold={fold} shape={shape} x={dtype}:order=0,1,3,2:pad=1"
                yield f"reduce fold={fold} shape={shape} x={dtype}:order=0,3,1,2:pad=1:flip=1"


def extremes_of_runs():
    """Cropped rows, long and short, and runs of neighbouring groups that touch."""
    for dtype in (*FLOATS, "int64", "uint64", *INTEGERS):
        work = dtype if "float" in dtype else working_type(dtype)
        for number, (shape, layout) in enumerate(
            (
                ("1,3,20011 group=2", "pad=2"),
                ("1,9001,39 group=2", "pad=2"),
                ("3,5,300,41 group=3", "pad=1"),
                ("701,20,45 group=2", "order=1,0,2"),
                ("5,3,5000 group=2", "order=1,0,2"),
                ("2,90,3,37,7 group=3", "order=2,0,3,1,4"),
            )
        ):
            for fold, data in (("max", "rare"), ("min", "wild"), ("min accumulate", "zeros"))[number % 2 :]:
                yield f"reduce shape={shape} work={work} x={dtype}:data={data}:{layout} fold={fold}"
        for layout in ("flip=1", "zero=1", "overlap=1"):
            start = f"reduce fold=max shape=9,200,33 group=2 work={work} x={dtype}:data=wild:order=1,0,2"
            yield f"{start}:{layout} first=35 count=5000"


def products():
    """With nodes in range, and with nodes that overflow or underflow."""
    for dtype in FLOATS:
        for data in ("unit", "mixed", "huge", "tiny", "wild", "special", "rare"):
            for shape, layout in (("3,5003", "pad=0"), ("70,301", ACROSS), ("900,5", "pad=0")):
                start = f"fold=prod shape={shape} x={dtype}:data={data}:{layout}"
                for out in (dtype, "pair"):
                    yield f"reduce {start} out={out}"
                    yield f"scan {start} out={out}:{layout}"
            yield f"scan fold=prod shape=1,150001 x={dtype}:data={data}"


def transposed_outputs():
    """Short groups whose outputs lie one way in x and another in the result."""
    for dtype in (*FLOATS, "int16"):
        for shape, out in (
            ("2,5003,2", "1,0"),
            ("19,1031,3", "1,0"),
            ("3,5,2,1100,4", "0,2,3,1"),
            ("300,1025,2", "1,0"),
            ("13,31,53,2", "1,2,0"),
            ("3,5,300,2", "1,2,0"),
        ):
            rank = shape.count(",") + 1
            across = ",".join(map(str, [rank - 1, *range(rank - 1)]))
            for layout in ("pad=0", f"order={across}:pad=1"):
                for fold, result in (("sum accumulate", dtype), ("max", dtype), ("argmin", "int64")):
                    start = f"reduce fold={fold} shape={shape} x={dtype}:data=ties:{layout}"
                    yield f"{start} out={result}:order={out},{rank - 1}"
    for term in (
        "fold=max out=uint8",
        "fold=sum out=uint64",
        "fold=min step=ne a=immediate:data=zeros out=bool",
    ):
        yield f"reduce shape=66,1615,2 work=uint64 x=uint8:data=ties:order=0,2,1 {term}:order=1,0,2"
    yield "reduce fold=argmax shape=3,1100,50 x=float32:data=ties:order=2,0,1 out=int32:order=1,0,2"
    yield "reduce fold=sum shape=3,1100,5 x=float32:order=2,0,1 divisor=float64 out=float32:order=1,0,2"


def interleaved_planes():
    """Sums of images with one channel left out."""
    for dtype in ("float32", "uint8"):
        for fold in ("sum", "max", "argmax"):
            yield f"reduce fold={fold} shape=700,3,900 x={dtype}:order=2,0,1:pad=1"
    for shape, layout in (("2,48,6,300", "0,3,1,2"), ("3,5,3000", "2,0,1")):
        yield f"reduce fold=sum shape={shape} x=float64:order={layout}:pad=2"
    yield "scan fold=sum shape=700,3,900 x=float32:order=2,0,1:pad=1 out=float32:order=2,0,1"
