"""Where the switch is known to differ from PyTorch, or a check does not apply, and why."""

import re

# Each is the checks that are left out, a pattern of entries, and the reason. Beside those of checks.py,
# "refusal" lets a kernel refuse a sample, "indices" compares only the first result, and "extremes" leaves out
# the values of the awkward sample.
KNOWN = [
    (
        "values modes scattered channels_last out proof",
        r"(new_)?empty(_like|_strided|_permuted)?|resize_|resize_as_",
        "It sets no element.",
    ),
    ("out", r"tri[lu]", "PyTorch writes beyond an `out` whose batch axes are not row-major."),
    ("scattered channels_last", r"as_strided.*", "Its arguments name places in memory."),
    ("out", r"narrow_copy|fft.ihfftn", "PyTorch itself mishandles an `out` that is not row-major."),
    ("extremes", r"byte|char|short|int|long", "Out of range, and of NaN, C leaves the cast undefined."),
    ("indices gradients", r"kthvalue|topk|mode|msort", "PyTorch leaves ties open. Ours are a stable sort's."),
    ("extremes", r"fmax|fmin", "In float64, PyTorch does not pass over a NaN that signals."),
    ("extremes", r"fmod|remainder|__rmod__", "PyTorch's vector code gives NaN where the quotient overflows."),
    (
        "extremes",
        r"i0|(special.)?polygamma.*|special.(i1|modified_bessel_i[01]|zeta)",
        "At an infinity or a pole we give the limit, and PyTorch NaN or a huge number.",
    ),
    ("values", r"polygamma.polygamma_n_1", "PyTorch's trigamma has 9 digits. We check ours against mpmath."),
    ("extremes", r"special.ndtri", "Of a subnormal argument, ours has only three or more digits."),
    ("extremes", r"ldexp|nn.functional.silu", "PyTorch multiplies 0 by an infinity, and we give the limit."),
    ("proof", r"chalf", "PyTorch's cast to its experimental complex32 changes a NaN's payload on some CPUs."),
    ("bypass", r"nn.(RNN|GRU|LSTM)(Cell|.eval)?", "Their cells are axfold's formulas, run above the mode."),
    ("out", r"nn.functional.avg_pool3d", "On integers, PyTorch mishandles an `out` that is not row-major."),
    (
        "channels_last",
        r"nn.(functional.conv(_transpose)?3d|Conv(Transpose)?3d)",
        "PyTorch's varies by backend.",
    ),
    ("channels_last", r"nn.(functional.max_pool3d|MaxPool3d)", "PyTorch refuses one volume in that format."),
    ("refusal audit modes", r"nn.functional.rms_norm", "Of complex numbers it is refused with no gradient."),
]

# What a kernel may leave to PyTorch although its row is not exact, and why.
TRUSTED = {
    "sort.stable": "A stable sort on the CPU has one answer.",
    "topk.default": "Its kernel checks that there was no tie.",
    "median.default": "Its kernel checks that the result is not a zero or NaN.",
    "nanmedian.default": "As median.",
    "argmax.default": "It is given integers, and picks the first.",
    "aminmax.default": "It gives the range of a histogram, where the two zeros are alike.",
    "_unique2.default": "It is given integers.",
    "unique_dim.default": "It is given integers.",
    "unique_dim_consecutive.default": "It is given integers.",
}


def is_known(name, check):
    return any(check in checks.split() and re.fullmatch(names, name) for checks, names, _ in KNOWN)
