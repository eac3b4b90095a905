"""Cases of elementwise work."""

import itertools

from . import ACROSS, FLOATS, INTEGERS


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


def non_temporal_results():
    yield "broadcast shape=1025,8197 out=float32:shift=4 x=float32:zero=0"
    yield "broadcast shape=1025,8197 x=float32 step=add a=float32:zero=0"
    yield "reduce fold=sum shape=4200001,2 x=float64"
    yield f"scan fold=sum shape=8208,1027 x=float32:{ACROSS}:data=holes out=float32:{ACROSS}"
    yield "scan fold=sum shape=256,16384 x=float64"
    yield f"scan fold=sum shape=16384,256 x=float64:{ACROSS} out=float64:{ACROSS}"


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
        for shape in ("1,3001,2", "3,700,3", "5,67,7", "2,9001,16", "1,2003,5", "2,1500,11", "1,701,15"):
            for a in ("zero=2", "order=0,2,1:pad=1", "zero=0,2"):
                start = f"broadcast shape={shape} x={dtype}:order=2,0,1 out={dtype}"
                yield f"{start} step=sub a={dtype}:{a} step=abs"


def repeated_operands():
    """Beside a transposed x, operands that are the same along a tile's rows or down its columns."""
    for dtype in (*FLOATS, "int16"):
        for shape, order in (("9,3,300", "0,2,1"), ("300,37,6", "2,1,0"), ("70,9,17,2", "1,3,2,0")):
            last = shape.count(",")
            for zero in (
                "0",
                f"{last}",
                ",".join(map(str, range(1, last + 1))),
                ",".join(map(str, range(last))),
            ):
                start = f"broadcast shape={shape} x={dtype}:order={order}"
                yield f"{start} step=sub a={dtype}:zero={zero}:step=2 step=abs"


def steps_on_short_rows():
    """The last vector of a row overlaps the one before it, in place too."""
    for dtype in (*FLOATS, "uint8", "int16"):
        for shape in ("70,65", "41,100", "3,40,129"):
            for zero in (0, shape.count(",")):
                yield f"broadcast shape={shape} x={dtype}:pad=1 out={dtype} step=add a={dtype}:zero={zero}"
                yield f"accumulate op=add shape={shape} out={dtype}:pad=1 x={dtype}:zero={zero}"
