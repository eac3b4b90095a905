"""Conformance cases that are large enough, and so laid out, as to reach each branch of cpu_omp's paths."""

import itertools
import math
import random

FLOATS = ("float32", "float64")
INTEGERS = ("bool", "int8", "uint8", "int16", "uint16", "int32", "uint32")
ACROSS = "order=1,0"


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


def single_steps():
    for dtype in (*FLOATS, "uint8", "int16", "int32", "int64"):
        for shape in ("1", "15", "100", "1031", "3,1031", "50021", "3,17001", "41,37", "3,301,131"):
            last = shape.count(",")
            for op in ("add", "mul", "max"):
                for a in ("immediate", f"{dtype}:pad=1", f"{dtype}:zero={last}"):
                    yield f"broadcast shape={shape} x={dtype} out={dtype} step={op} a={a}"
            yield f"accumulate op=sub shape={shape} out={dtype}:pad=1 x={dtype}"
    for dtype in FLOATS:
        for step in ("exp", "sqrt", "neg", "floor"):
            yield f"broadcast shape=201 x={dtype}:data=special out={dtype} step={step}"


def transposed_steps():
    """Either operand lies the other way, the sides end inside a square, and planes share rows."""
    for dtype in (*FLOATS, "uint8", "int16", "int64"):
        for shape in ("67,35", "17,301", "531,603"):
            across = f"{dtype}:{ACROSS}"
            yield f"broadcast shape={shape} x={across}:data=special out={dtype}"
            for a in ("immediate", dtype, across, f"{dtype}:zero=0", f"{dtype}:zero=1"):
                yield f"broadcast shape={shape} x={across} out={dtype} step=sub a={a}"
            yield f"broadcast shape={shape} x={dtype}:pad=1 out={dtype}:pad=1 step=max a={across}:pad=1"
            yield f"broadcast shape={shape} x={across} out={dtype} step=neg"
        for order in ("2,1,0", "1,2,0", "0,2,1"):
            for shape in ("601,3,259", "3,270,261"):
                yield f"broadcast shape={shape} x={dtype}:order={order} out={dtype} step=add a={dtype}:zero=1"
        # Another dimension has a stride of one too.
        for shape, layout in (
            ("40,30,64", ":overlap=1:flip=1"),
            ("40,3,64", ":overlap=1:flip=1"),
            ("64,1,64", ""),
        ):
            yield f"broadcast shape={shape} x={dtype}:order=2,0,1{layout} out={dtype} step=neg"


def motifs():
    """A few elements that repeat at one stride, in one vector or several, from places near or far."""
    for dtype in FLOATS:
        for shape in ("2,937,4", "2,500,3", "300,9,2", "3,701,5", "200,2,7", "150,6,6", "400,3,3"):
            for layout in ("order=2,1,0", "order=0,2,1", "order=2,0,1:flip=1", "step=2", "step=3:flip=2"):
                yield f"broadcast shape={shape} x={dtype}:{layout} step=neg step=abs"
            yield f"reduce fold=sum shape=1,{shape} group=3 x={dtype}:step=3"


def affine_terms():
    """Each compiled form, whole and with steps left out, on rows that end inside a vector."""
    forms = ("sub sub mul mul add", "sub sub mul MUL add", "sub sub mul MUL ADD", "sub sub mul add RSUB mul")
    for dtype in FLOATS:
        for form in (*forms, "mul", "sub add", "mul MUL", "MUL ADD", "RSUB mul"):
            for shape, data in (("9,49", "mixed"), ("3,256", "zeros"), ("2,131", "special")):
                steps = " ".join(
                    f"step={op.lower()} a={dtype}:data={data}:zero={int(op.islower())}" for op in form.split()
                )
                yield f"broadcast shape={shape} x={dtype}:data={data}:pad=1 {steps}"
                yield f"broadcast shape={shape} out={dtype}:data={data} x=out {steps}"


def long_formulas():
    """First, last and between other steps; in place; down narrow rows; and with angles of every size."""
    for dtype in FLOATS:
        wild = f"{dtype}:data=wild"
        for step in ("gelu", "tan", f"atan2 a={wild}", f"rpow a={dtype}:zero=1", "pow a=immediate"):
            for shape in ("2,1031", "19,37"):
                for steps in (f"step={step}", f"step=neg step={step}", f"step={step} step=neg"):
                    yield f"broadcast shape={shape} x={wild}:pad=1 {steps}"
                yield f"broadcast shape={shape} out={wild}:pad=1 x=out step={step}"


def whole_rows():
    for dtype in FLOATS:
        for shape in ("3,1031", "5,128"):
            for data in ("mixed", "special"):
                tensor = f"{dtype}:data={data}"
                for op in ("add", "sub", "mul"):
                    for x in ("pad=1", "zero=0", "zero=1"):
                        yield f"accumulate op={op} shape={shape} out={tensor} x={tensor}:{x}"
                        yield f"broadcast shape={shape} x={tensor}:{x} step={op} a={tensor}"
                for steps in (f"step=div a={dtype}:zero=1", f"step=sub a={dtype}:zero=1 step=exp"):
                    yield f"broadcast shape={shape} x={dtype}:data={data} {steps}"
        for shape in ("67,2049", "23,6151"):
            yield f"accumulate op=sub shape={shape} out={dtype}:pad=1 x={dtype}:zero=0"
            yield f"broadcast shape={shape} x={dtype} step=mul a={dtype}:zero=0"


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


def segments_across():
    for dtype in (*FLOATS, "int64"):
        for shape, extent in (("4,900", 3), ("5,700", 2000), ("64,3001", 90), ("513,301", 7), ("1025,90", 5)):
            for data in ("mixed", "sorted"):
                start = f"shape={shape} extent={extent} x={dtype}:{ACROSS} index=int64:zero=0:data={data}"
                for fold in ("sum", "max", "sum accumulate", "min accumulate"):
                    yield f"scatter fold={fold} {start} out={dtype}:{ACROSS}:pad=1"
                yield f"scatter fold=sum {start}"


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


def narrow_integers():
    for dtype in INTEGERS:
        for work in ("int64", "float64"):
            for shape, layout in (
                ("2,20011", "pad=0"),
                ("3,9001", ACROSS),
                ("4501,11", ACROSS),
                ("70,301", ACROSS),
            ):
                yield f"reduce fold=sum shape={shape} work={work} x={dtype}:data=wild:{layout}"
    yield "reduce fold=count shape=1,4300001 x=bool:data=ones"
    yield "reduce fold=sum shape=1,2200001 x=int16:data=ones"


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


def slowest_dimension_first():
    for dtype in INTEGERS:
        work = "uint64" if dtype.startswith("u") else "int64"
        folds = ("sum", "min tight", "max accumulate", "count", "min step=ne a=immediate:data=zeros")
        for number, (shape, layout) in enumerate(
            (
                ("31,2,67,5 group=2", "order=2,0,3,1"),
                ("3,2003,5 group=2", "order=1,0,2"),
                ("1201,8,3 group=2", "order=1,0,2:flip=1"),
                ("40,3,9,11 group=3", "order=1,2,0,3"),
                ("7,3,41,11 group=2", "order=2,1,0,3"),
            )
        ):
            start = f"reduce shape={shape} x={dtype}:data={('wild', 'rare')[number % 2]}:{layout}"
            for fold in folds:
                yield f"{start} work={work} fold={fold}"
            yield f"{start} work=float64 fold=sum divisor=immediate"


def scans_and_others():
    for dtype in (*FLOATS, "int64"):
        for fold in ("sum", "prod"):
            yield f"scan fold={fold} shape=1,100003 exclusive x={dtype}:data=unit"
            yield f"scan fold={fold} shape=3,40001 x={dtype}:data=unit:{ACROSS} out={dtype}:{ACROSS}"
        yield f"scan fold=sum shape=2100,43 x={dtype}:{ACROSS} out={dtype}:{ACROSS}"
        yield f"scan fold=sum shape=3,2100,43 x={dtype}:order=0,2,1 out={dtype}:order=0,2,1:pad=3"
        yield f"scan fold=sum shape=1342,1,6 x={dtype}:order=0,2,1 out={dtype}:order=0,2,1"
        for fold in ("sum", "prod", "sum exclusive"):
            for shape in ("301,45,8", "77,5,19", "3,700,3", "700,16,5", "90,37,2"):
                planes = f"{dtype}:order=0,2,1"
                yield f"scan fold={fold} shape={shape} x={planes}:data=unit:pad=1 out={planes}"
        for data in ("zeros", "special", "huge", "wild") if dtype in FLOATS else ():
            yield f"scan fold=sum shape=200,131 x={dtype}:data={data}"
        for data in ("mixed", "sorted"):
            yield f"scatter fold=sum shape=1,70001 extent=300 x={dtype} index=int64:data={data}"
            ids = f"index=int32:zero=0:data={data}"
            yield f"scatter fold=sum shape=21,5003 extent=97 x={dtype}:{ACROSS} {ids}"


def scans_of_short_rows():
    for dtype in (*FLOATS, "int64"):
        data = "wild" if dtype == "int64" else "zeros"
        for columns in (2, 3, 4, 5, 7, 8):
            for rows, fold in ((1000, "sum"), (60_001, "sum exclusive")):
                yield f"scan fold={fold} shape={columns},{rows} x={dtype}:{ACROSS} out={dtype}:{ACROSS}"
            planes = f"{dtype}:order=0,2,1"
            yield f"scan fold=sum shape=5,{columns},301 x={planes}:data={data} out={planes}"
        for columns, rows in ((2, 2), (2, 3), (3, 2), (2, 4), (4, 2), (3, 5), (5, 3), (2, 8), (8, 2), (4, 4)):
            for fold in ("sum", "sum exclusive", "prod"):
                yield f"scan fold={fold} shape=4001,{columns},{rows} x={planes}:data={data} out={planes}"
        for length in (33, 41, 52, 63, 64, 65, 81, 97, 113, 127, 128):
            yield f"scan fold=sum shape=45,{length} x={dtype}:data={data}"
            yield f"scan fold=sum shape=45,{length} x={dtype}:pad=1"
    # Products that stay in the range of floats, and those that leave it and are made again.
    for dtype, length in itertools.product(FLOATS, (2, 3, 7, 10, 31, 50, 100, 127)):
        for data in ("unit", "zeros", "tiny", "huge", "special"):
            yield f"scan fold=prod shape=45,{length} x={dtype}:data={data}"
        yield f"scan fold=prod shape={150_000 // length},{length} exclusive x={dtype}:data=unit:pad=1"


def permuted_scans():
    for dtype in (*FLOATS, "int64"):
        for shape in ("70,90,3", "35,67,41", "3,17,20001", "1100,300,2"):
            for x, out in (("2,1,0", "0,2,1"), ("1,2,0:pad=1:flip=2", "2,0,1:pad=1")):
                yield f"scan fold=sum shape={shape} x={dtype}:order={x} out={dtype}:order={out}"
        # Short scans that the copy leaves along rows, or in tiny planes.
        for shape, x, out in (
            ("1201,150,3", "2,1,0", "0,1,2"),
            ("300,101,19", "2,1,0", "0,1,2"),
            ("900,310,2", "1,0,2", "0,1,2"),
            ("90001,3,2", "2,1,0", "0,2,1"),
        ):
            yield f"scan fold=sum shape={shape} x={dtype}:order={x} out={dtype}:order={out}"
        yield f"scan fold=sum shape=40,1,50,9 x={dtype}:order=3,2,1,0 out={dtype}:order=0,3,2,1"
        # Long scans of a transposed matrix, and narrow planes that are each a block.
        yield f"scan fold=sum shape=19,30011 x={dtype}:{ACROSS}"
        for shape in ("9,2,301", "5,3,803", "7,13,43"):
            yield f"scan fold=sum shape={shape} x={dtype}:order=0,2,1 out={dtype}:order=0,2,1"


def matrix_products():
    """The batch, rows, columns and depth; then for each factor, whether its depth is outermost."""
    sizes = [
        ("1,1,1,700", 0, 0),
        ("301,3,3,3", 0, 1),
        ("37,2,4,700", 1, 0),
        ("1,1,301,530", 0, 1),
        ("2,3,70,277", 0, 0),
        ("1,16,300,40", 1, 1),
        ("1,2,33,8300", 0, 0),
        ("1,300,3,77", 0, 1),
        ("2,23,64,130", 0, 1),
        ("1,71,541,9", 0, 1),
        ("1,17,19,1200", 1, 0),
        ("1,5,33,3100", 0, 1),
        ("3,1,1,9001", 0, 1),
        ("1,1,1,70016", 0, 0),
    ]
    forms = [
        ("float32", "order=fused"),
        ("float32", ""),
        ("float64", "order=fused accumulate bias=float64:zero=0,2"),
        ("float32", "order=fused bias=float32:zero=0,1"),
        ("float16", "order=fused accumulate bias=float16"),
        ("float64", "first=2"),
        ("bfloat16", "order=fused"),
    ]
    layouts = ("", ":order=0,3,1,2")
    for number, (shape, of_x, of_a) in enumerate(sizes):
        for dtype, rest in (*forms[:2], forms[2 + number % 5]):
            factors = f"x={dtype}{layouts[of_x]} step=mul a={dtype}{layouts[of_a]}"
            yield f"matmul fold=sum shape={shape} {factors} {rest}"
    # Weights of half floats that are dense along the depth: in pairs of squares, a lone square, and a rest.
    for dtype in ("bfloat16", "float16"):
        for shape in ("1,1,70,311", "1,3,49,288"):
            yield f"matmul fold=sum order=fused shape={shape} x={dtype} step=mul a={dtype}"
    # Convolutions, whose columns and depth are windows of one image, and the gradients of their weights.
    for dtype, step in (("float32", 1), ("float32", 2), ("float64", 3), ("bfloat16", 1)):
        image = f"{dtype}:zero=0:overlap=5:step={step}:order=1,0,4,2,3,5"
        start = f"reduce fold=sum order=fused x={image} step=mul"
        yield f"{start} a={dtype}:zero=1,2,3 shape=18,2,5,13,15,3 group=2 out={dtype}:order=1,0,2,3,4,5"
        yield f"{start} a={dtype}:zero=1,2,3:flip=4 shape=19,2,3,3,5,21 group=2"


def non_temporal_results():
    yield "broadcast shape=1025,8197 out=float32:shift=4 x=float32:zero=0"
    yield "broadcast shape=1025,8197 x=float32 step=add a=float32:zero=0"
    yield "reduce fold=sum shape=4200001,2 x=float64"
    yield f"scan fold=sum shape=8208,1027 x=float32:{ACROSS}:data=holes out=float32:{ACROSS}"
    yield "scan fold=sum shape=256,16384 x=float64"
    yield f"scan fold=sum shape=16384,256 x=float64:{ACROSS} out=float64:{ACROSS}"


def integers_in_their_own_width():
    for dtype in INTEGERS:
        work = "uint64" if dtype.startswith("u") else "int64"
        folds = ("min tight", "max accumulate", "count", "min step=ne a=immediate:data=zeros", "sum")
        for number, (shape, layout) in enumerate(
            (
                ("2,40011", "pad=1"),
                ("31,33", "pad=0"),
                ("3,9001", ACROSS),
                ("17,700", f"{ACROSS}:pad=1"),
                ("4501,11", ACROSS),
                ("5,41,75 group=2", "order=1,0,2"),
                ("3,7,1500", "order=0,2,1"),
                ("40,9,21 group=2", "order=1,2,0:pad=1"),
            )
        ):
            for fold in folds:
                data = ("wild", "rare", "ties")[(number + len(fold)) % 3]
                yield f"reduce shape={shape} work={work} x={dtype}:data={data}:{layout} fold={fold}"
        for fold in ("argmin", "argmax", "argmin last_index", "argmax last_index"):
            for shape, data in (("2,40011", "rare"), ("31,33", "wild"), ("9,301", "ties")):
                yield f"reduce fold={fold} shape={shape} work={work} x={dtype}:data={data}"


def narrow_lanes():
    """Steps that may wrap, before steps that must not see it."""
    terms = (
        "step=add a={0}",
        "step=max a={0}",
        "step=lt a=immediate:data=wild",
        "step=mul a={0} step=min a={0}",
        "step=abs step=ge a=int8:data=wild",
        "step=bitwise_xor a=uint8:data=wild step=gt a={0}",
        "step=sub a={0} step=select a={0} b=after:steps=1",
        "step=sign step=relu step=fma a={0} b={0}",
        "step=round step=sign",
        "step=neg step=trunc step=relu",
        "step=isnan step=add a={0}",
        "step=square step=isfinite",
        "step=mul a={0}",
        *(
            f"step=bitwise_{side}_shift a={count}"
            for side in ("left", "right")
            for count in ("{0}", "uint8:data=wild", "int8:data=ties")
        ),
    )
    for dtype in INTEGERS:
        for work in ("int64", "uint64"):
            tensor = f"{dtype}:data=wild"
            for term in terms:
                for out in (dtype, "bool"):
                    yield f"broadcast shape=601 work={work} out={out} x={tensor} " + term.format(tensor)
            yield f"accumulate op=min shape=9,70 work={work} out={tensor}:pad=1 x={tensor}:zero=1"


def packed_operands():
    for dtype in ("uint8", "int16", "float32", "float64"):
        for shape, order in (
            ("70,1131", "1,0"),
            ("3,2500", "1,0"),
            ("2500,3", "1,0"),
            ("5,2500", "1,0"),
            ("7,131", "1,0"),
            ("13,1100", "1,0"),
            ("37,5,41", "2,1,0"),
            ("19,40,3", "1,0,2"),
            ("3,50,17", "0,2,1"),
            ("6,17,4,18", "3,0,2,1"),
        ):
            yield f"broadcast shape={shape} x={dtype}:order={order}"
            yield f"accumulate op=add shape={shape} out={dtype}:order={order} x={dtype}:pad=1"
        for zero in ("0", "1", "2", "0,1", "1,2"):
            yield f"broadcast shape=40,300,3 x={dtype} step=add a={dtype}:zero={zero}"


def short_runs_in_tiles():
    """Runs that are packed many at a time: cropped, repeated, in motifs, and as wider elements."""
    for dtype in ("uint8", "int16", "float32", "float64"):
        for run in (2, 3, 4, 5, 8, 11, 16):
            shape = f"3,{9001 // run},{run}"
            for layout in ("pad=2", "step=2", "zero=1", "zero=2", "flip=2:pad=1", "order=1,0,2"):
                yield f"broadcast shape={shape} x={dtype}:{layout}"
            yield f"reduce fold=sum shape={shape} group=2 x={dtype}:pad=2"
            yield f"accumulate op=add shape=37,101,{run} out={dtype}:order=1,0,2 x={dtype}"
            yield f"scan fold=sum shape=101,{run},37 x={dtype}:order=0,2,1 out={dtype}:order=0,2,1"
            yield f"scan fold=sum shape=20011,{run} x={dtype}:{ACROSS} out={dtype}:{ACROSS}"
        for layout in ("zero=1,3", "zero=2", "order=0,1,3,2", "order=0,1,3,2:pad=1"):
            yield f"broadcast shape=3,1501,2,3 x={dtype} step=add a={dtype}:{layout}"


def short_transposed_lines():
    for dtype in FLOATS:
        for length in (2, 3, 5, 12, 16, 21, 48, 227, 255):
            yield f"reduce fold=sum shape=2,{150_000 // length},{length} group=2 x={dtype}:order=0,2,1"
        for lines, length in ((17, 1023), (100, 276), (125, 1024), (33, 77)):
            yield f"reduce fold=sum shape=3,{lines},{length} group=2 x={dtype}:order=2,0,1"
        for shape in ("1,140,119,13", "1,140,119,14", "1,140,118,13"):
            yield f"reduce fold=sum shape={shape} group=3 x={dtype}:order=0,1,3,2"
        # The terms that the kernel works out itself, and where a run would split a pair of lines.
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


def short_searches():
    """Rows of one or two vectors, whose last band is short or holds a NaN."""
    for length in (3, 5, 8, 9, 16, 17, 31, 32):
        for dtype, data in itertools.product((*FLOATS, "int64"), ("ties", "rare", "special", "zeros")):
            fold = ("argmin", "argmax")[length % 2]
            yield f"reduce fold={fold} shape=203,{length} x={dtype}:data={data}:pad=1"
    for dtype in INTEGERS:
        for length in (9, 16, 33, 64, 127, 128):
            for fold, data in (("argmin", "ties"), ("argmax last_index", "ties"), ("argmax", "wild")):
                yield f"reduce fold={fold} shape=41,{length} x={dtype}:data={data}"
        for shape in ("301,2", "2051,5", "1031,32", "70,15,3"):
            for fold, data in (("argmin", "ties"), ("argmax last_index", "ties"), ("argmax", "wild")):
                for layout in ("", ":pad=1", f":order={'2,0,1' if shape.count(',') == 2 else '1,0'}:pad=1"):
                    yield f"reduce fold={fold} shape={shape} x={dtype}:data={data}{layout}"


def divisions_by_scalars():
    for dtype, data in itertools.product(INTEGERS, ("wild", "mixed", "special")):
        for step, layout in itertools.product(("floor_divide", "remainder"), ("pad=1", ACROSS)):
            yield f"broadcast shape=37,301 x={dtype}:data={data}:{layout} out={dtype} step={step} a=immediate"
    for dtype, data in itertools.product(FLOATS, ("wild", "mixed", "unit", "ties", "zeros", "rare")):
        for a in ("immediate", f"{dtype}:data=unit", f"{dtype}:data={data}"):
            yield f"broadcast shape=3001 x={dtype}:data={data} step=remainder a={a}"


def narrow_motifs():
    """Motifs of elements under a word, and groups of such short runs."""
    for dtype in ("bool", "uint8", "int16", "float16"):
        for shape in ("2,937,3", "1,2100,2", "3,701,5", "300,9,2"):
            for layout in ("pad=1", "pad=2:flip=1", "flip=2", "step=2", "step=3:flip=1,2"):
                yield f"broadcast shape={shape} x={dtype}:{layout} out={dtype}"
                for fold in ("sum", "max"):
                    yield f"reduce fold={fold} shape={shape} group=2 x={dtype}:{layout}"


def short_transposed_rows():
    for dtype in (*FLOATS, "uint8", "int16"):
        for shape in ("1,3001,2", "3,700,3", "5,67,7", "2,9001,16"):
            for a in ("zero=2", "order=0,2,1:pad=1", "zero=0,2"):
                start = f"broadcast shape={shape} x={dtype}:order=2,0,1 out={dtype}"
                yield f"{start} step=sub a={dtype}:{a} step=abs"


def small_stacks_of_planes():
    for dtype in (*FLOATS, "int16"):
        for shape in ("301,3,2,2", "41,5,9,3", "7,30,88,2"):
            for fold in ("sum", "max"):
                yield f"reduce fold={fold} shape={shape} x={dtype}:order=0,1,3,2:pad=1"
                yield f"reduce fold={fold} shape={shape} x={dtype}:order=0,3,1,2:pad=1:flip=1"


def extremes_of_runs():
    """Cropped rows, long and short, and runs of neighbouring groups that touch."""
    for dtype in (*FLOATS, "int64", "uint64", *INTEGERS):
        work = dtype if "float" in dtype else "uint64" if dtype.startswith("u") else "int64"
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


def short_groups_of_integers():
    for dtype in INTEGERS:
        work = "uint64" if dtype.startswith("u") else "int64"
        for length in (2, 3, 5, 7, 8, 13, 15, 16, 31, 64):
            for fold in ("sum", "max", "count", "argmin")[length % 2 :: 2]:
                yield f"reduce fold={fold} shape={70_001 // length},{length} work={work} x={dtype}:data=wild"
        for fold in ("max", "sum"):
            yield f"reduce fold={fold} shape=901,12,3 work={work} x={dtype}:data=wild:order=0,2,1"
        yield f"reduce fold=min shape=1501,3,4 group=2 work={work} x={dtype}:data=wild:pad=1"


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


def sliding_windows():
    for dtype in FLOATS:
        # Planes, their rows and columns, and a window's. Each `pad` adds 1 to the stride.
        for shape, pad in (("3,11,37,3,3", 0), ("2,5,21,2,3", 1), ("4,9,7,3,4", 2), ("2,1,300,1,131", 0)):
            start = f"reduce shape={shape} group=2 x={dtype}:order=0,1,3,2,4:overlap=3,4:pad={pad}"
            yield f"{start}:data=special fold=max"
            yield f"{start}:data=zeros fold=min accumulate"
            yield f"{start}:data=ties fold=argmax"
            yield f"{start}:data=holes fold=argmin last_index"
            yield f"{start} fold=sum divisor=immediate"
            yield f"{start} fold=sum step=mul a={dtype}"
            for rest in (f"zero=1,2 bias={dtype}:zero=1,2", "zero=0,2 accumulate", "zero=0,1,2 out=bfloat16"):
                yield f"{start} fold=sum order=fused step=mul a={dtype}:{rest}"
        # Channels-last, where neighbouring windows share their loads, forwards and backwards.
        for shape in ("2,3,19,35,3,3", "1,7,7,16,7,7", "1,2,3,5,12,12"):
            for flip in ("", ":flip=4,5"):
                image = f"{dtype}:order=0,1,4,2,5,3:overlap=4,5{flip}"
                weight = f"{dtype}:zero=0,1,2:order=0,1,2,4,5,3"
                rest = f"step=mul a={weight} bias={dtype}:zero=0,1,2"
                yield f"reduce fold=sum order=fused shape={shape} group=2 x={image} {rest}"
        # A weight's gradient, whose long sums threads share, and groups that lie apart.
        long = f"x={dtype}:order=2,0,1:overlap=0 step=mul a={dtype}:zero=0:order=0,2,1"
        yield f"reduce fold=sum order=fused shape=3,16,9001 {long}"
        yield f"reduce fold=sum shape=5,70,4 x={dtype}:order=2,0,1 step=mul a={dtype}:zero=1"
        for rest in (":data=special fold=max", ":data=zeros fold=min", " fold=sum divisor=immediate"):
            yield f"reduce shape=3,9,35,2,3 group=2 x={dtype}:order=0,3,1,4,2{rest}"
        yield f"reduce fold=argmax shape=9,21,2,2 group=2 x={dtype}:order=0,2,1,3:data=ties"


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


def blas():
    yield "matmul fold=sum order=any shape=1,31,40,9 x=float32:zero=2 step=mul a=float32:zero=1"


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
