"""Comparisons, truths and the bits of integers."""

from ..table import decomposed_by_pytorch, exact

exact("IEEE 754 leaves a comparison no freedom.", "equal isin bucketize searchsorted")
exact(
    "It tells one kind of number from another.",
    "isnan isinf isfinite isneginf isposinf signbit nonzero nonzero_static",
)
exact("It combines truths.", "logical_and logical_or logical_xor logical_not _is_all_true _is_any_true")
exact(
    "It takes only integers, and PyTorch defines a shift that is out of range.",
    """bitwise_and bitwise_or bitwise_xor bitwise_not bitwise_left_shift bitwise_right_shift __and__ __or__
    __xor__ __iand__ __ior__ __ixor__ __lshift__ __rshift__ __ilshift__ __irshift__ gcd lcm""",
)
decomposed_by_pytorch("allclose")
