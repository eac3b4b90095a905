"""Memory, views and copies."""

from ..table import exact

exact(
    "It only describes memory.",
    "alias as_strided detach expand lift_fresh permute select slice squeeze t transpose unsqueeze view _unsafe_view",
)
exact("It sets no element.", "empty empty_like empty_strided new_empty")
exact(
    "It moves bits.",
    "cat clone copy _to_copy _local_scalar_dense fill zero zeros ones ones_like zeros_like full",
)
