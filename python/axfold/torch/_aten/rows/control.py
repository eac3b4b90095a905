"""Higher-order operations, whose arguments are functions. _compilers.py runs cond and while_loop itself."""

from ..table import refused

refused(
    "its kernels are generated. Use scaled_dot_product_attention with a mask",
    "higher_order::flex_attention higher_order::flex_attention_backward",
)
