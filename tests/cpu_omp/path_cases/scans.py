"""Cases of scans."""

import itertools

from . import ACROSS, FLOATS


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


def short_planes():
    for dtype in (*FLOATS, "int64"):
        for shape in ("900,10,2", "300,5,3", "70,19,7", "900,32,4", "700,20,8", "300,17,13"):
            yield f"scan fold=sum shape={shape} x={dtype}:order=0,2,1 out={dtype}:order=0,2,1"
