"""Where the switch is known to differ from PyTorch, or a check does not apply, and why."""

import re

# Each is what is left out, a pattern of entries, and the reason. Beside the checks of checks.py there are:
#   refusal    a kernel may refuse a sample
#   indices    only the first result is compared
#   extremes   the values of the awkward sample are not compared; float64_extremes is that in one dtype
#   format     nor the strides that come of channels-last inputs
#   a dtype    nor the values and gradients in it
KNOWN = [
    (
        "values modes scattered channels_last out proof",
        r"(new_)?empty(_like|_strided|_permuted)?|resize_|resize_as_",
        "It sets no element.",
    ),
    ("scattered channels_last", r"as_strided.*", "Its arguments name places in memory."),
    ("indices gradients", r"kthvalue|topk|mode|msort", "PyTorch leaves ties open. Ours are a stable sort's."),
    ("bool uint8 bfloat16 float16", r"argsort", "The same, in the dtypes where its long sample has ties."),
    ("bfloat16 float16", r"sort", "The same."),
    ("extremes", r"byte|char|short|int|long", "Out of range, and of NaN, C leaves the cast undefined."),
    ("float64_extremes", r"fmax|fmin", "PyTorch does not pass over a NaN that signals."),
    ("extremes", r"fmod|remainder|__rmod__", "PyTorch's vector code gives NaN where the quotient overflows."),
    ("extremes", r"ldexp|nn.functional.silu", "PyTorch multiplies 0 by an infinity, and we give the limit."),
    (
        "extremes",
        r"i0|(special.)?polygamma.*|special.(i1|modified_bessel_i[01]|zeta)",
        "At an infinity or a pole we give the limit, and PyTorch NaN or a huge number.",
    ),
    ("extremes", r"special.ndtri", "Of a subnormal argument, ours has only three or more digits."),
    (
        "float64",
        r"(special.)?polygamma.*|digamma",
        "PyTorch's trigamma has 9 digits. Ours is held to mpmath.",
    ),
    ("float64", r"nn.functional.hardsigmoid", "PyTorch's gradient is a sixth in float32."),
    ("float64", r"native_layer_norm", "With a group of one, a gradient is 0, and PyTorch's is 1e-13."),
    (
        "bfloat16 float16",
        r"cov|masked.prod|nn.functional.linear_cross_entropy.chunked",
        "Their gradients are chains of operations that each round to 16 bits, so last places add up.",
    ),
    ("complex64", r"__rpow__", "Ours is exp(y·log x) in float32, whose error grows with the exponent."),
    ("format", r"nn.(functional.conv(_transpose)?3d|Conv(Transpose)?3d)", "PyTorch's varies by backend."),
    ("refusal", r"addbmm", "In place, PyTorch resizes a tensor that is too small."),
    ("refusal", r"linalg.lstsq.*", "It needs full rank, and a driver that gives no singular values."),
    ("errors", r"kthvalue", "PyTorch refuses an `out` that overlaps the input. We read the input first."),
    ("out", r"tri[lu]", "PyTorch writes beyond an `out` whose batch axes are not row-major."),
    ("proof", r"chalf", "PyTorch's cast to its experimental complex32 changes a NaN's payload on some CPUs."),
    ("bypass", r"nn.(RNN|GRU|LSTM)(Cell|.eval)?", "Their cells are axfold's formulas, run above the mode."),
    ("bypass", r"nn.(CTCLoss|functional.ctc_loss)", "It writes the targets' lengths as floats."),
]

# What a kernel may leave to PyTorch although its row is not exact, and why.
TRUSTED = {
    "sort.stable": "A stable sort on the CPU has one answer.",
    "median.default": "Its kernel checks that the result is not a zero or NaN.",
    "nanmedian.default": "As median.",
    "argmax.default": "It is given integers, and picks the first.",
    "aminmax.default": "It gives the range of a histogram, where the two zeros are alike.",
    "neg.default": "It is given the finite cosines of a window.",
    "_unique2.default": "It is given integers.",
    "unique_dim.default": "It is given integers.",
    "unique_dim_consecutive.default": "It is given integers.",
}


def is_known(name, check):
    return any(check in checks.split() and re.fullmatch(names, name) for checks, names, _ in KNOWN)
