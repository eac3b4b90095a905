"""Higher-order operations, whose arguments are functions."""

from typing import Any

from ..table import decomposed, refused


@decomposed("higher_order::cond")
def cond(predicate: Any, if_true: Any, if_false: Any, operands: Any) -> Any:
    return (if_true if predicate else if_false)(*operands)


@decomposed("higher_order::while_loop")
def while_loop(goes_on: Any, step: Any, carried: Any, others: Any) -> Any:
    carried = tuple(each.clone() if hasattr(each, "clone") else each for each in carried)
    while goes_on(*carried, *others):
        carried = tuple(step(*carried, *others))
    return carried


refused(
    "its kernels are generated. Use scaled_dot_product_attention with a mask",
    "higher_order::flex_attention higher_order::flex_attention_backward",
)
