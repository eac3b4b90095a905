"""The cases of layers.py. Each module here has a list, CASES."""

from typing import NamedTuple


class Case(NamedTuple):
    """`inputs` makes up to four arrays, which the two calls know as x, y, z and w."""

    name: str
    inputs: str  # such as "f4(8, 128, 768), f4(768)": see layers.make_inputs
    ours: str  # with `af`
    torch: str  # with `torch` and `F`
    has_bar: bool = True  # False for a case that is only shown
    has_gradient: bool = True
