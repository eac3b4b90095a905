"""Operations that move elements, each place of the result being written once."""

from ..table import decomposed_by_pytorch, exact

exact(
    "It copies bits.",
    """clone _lazy_clone lift_fresh_copy _pin_memory pin_memory from_file _local_scalar_dense item is_nonzero
    alias_copy as_strided_copy detach_copy diagonal_copy expand_copy narrow_copy permute_copy select_copy
    slice_copy split_copy split_with_sizes_copy squeeze_copy t_copy transpose_copy unbind_copy unfold_copy
    unsqueeze_copy view_copy view_as_complex_copy view_as_real_copy _reshape_alias_copy _reshape_copy
    complex _conj_copy _neg_view_copy _fw_primal_copy _make_dual_copy""",
)
exact(
    "It rearranges elements, and at most widens them.",
    """cat stack _stack _chunk_cat.default flip roll rot90 repeat pixel_shuffle pixel_unshuffle
    channel_shuffle native_channel_shuffle im2col reflection_pad1d reflection_pad2d reflection_pad3d
    replication_pad1d replication_pad2d replication_pad3d _pack_padded_sequence""",
)
exact(
    "It copies elements among zeros.",
    """tril triu diag_embed block_diag diagonal_backward select_backward slice_backward
    masked_scatter_backward""",
)
exact(
    "It reads by index or by mask.",
    """index _unsafe_index _unsafe_masked_index index_select take embedding masked_select
    masked_scatter""",
)
exact(
    "It writes zeros and ones, or counts.",
    """zero zeros zeros_like new_zeros ones ones_like new_ones eye _efficientzerotensor
    _new_zeros_with_same_feature_meta tril_indices triu_indices repeat_interleave.Tensor""",
)

# They write by copy_, which may have to cast.
decomposed_by_pytorch(
    "copy.default fill.Tensor as_strided_scatter diagonal_scatter select_scatter slice_scatter"
)
