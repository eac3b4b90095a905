"""Cases of folds of narrow integers."""

from . import ACROSS, INTEGERS, working_type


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


def slowest_dimension_first():
    for dtype in INTEGERS:
        work = working_type(dtype)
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


def integers_in_their_own_width():
    for dtype in INTEGERS:
        work = working_type(dtype)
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


def short_groups_of_integers():
    for dtype in INTEGERS:
        work = working_type(dtype)
        for length in (2, 3, 5, 7, 8, 13, 15, 16, 31, 64):
            for fold in ("sum", "max", "count", "argmin")[length % 2 :: 2]:
                yield f"reduce fold={fold} shape={70_001 // length},{length} work={work} x={dtype}:data=wild"
        for fold in ("max", "sum"):
            yield f"reduce fold={fold} shape=901,12,3 work={work} x={dtype}:data=wild:order=0,2,1"
        yield f"reduce fold=sum shape=3,700,73 group=2 work={work} x={dtype}:data=wild:pad=1"
        # Sums that are made in the result, and ones that cannot be.
        for out in (work, f"{work}:pad=1", f"{work} accumulate", "int32"):
            for layout in ("pad=0", "order=0,2,1"):
                yield f"reduce fold=sum shape=301,154,3 work={work} x={dtype}:data=wild:{layout} out={out}"
        yield f"reduce fold=min shape=1501,3,4 group=2 work={work} x={dtype}:data=wild:pad=1"


def small_narrow_planes():
    """Rows of under 16 bytes are merged, and some are left over."""
    for dtype, shape in (
        ("uint8", "90,11,33"),
        ("int16", "90,3,70"),
        ("int8", "50,1,300"),
        ("int32", "40,3,23"),
    ):
        work = working_type(dtype)
        for fold in ("sum", "max", "min"):
            yield f"reduce fold={fold} shape={shape} work={work} x={dtype}:data=wild:order=0,2,1"
