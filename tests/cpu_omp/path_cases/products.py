"""Cases of matrix products and sliding windows."""

from . import FLOATS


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


def blas():
    yield "matmul fold=sum order=any shape=1,31,40,9 x=float32:zero=2 step=mul a=float32:zero=1"
