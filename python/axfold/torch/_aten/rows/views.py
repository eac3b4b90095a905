"""Memory, views and bookkeeping: operations that compute no element."""

from ..table import exact

exact(
    "It only describes memory.",
    """alias as_strided detach diagonal expand lift lift_fresh permute select slice slice_inverse split
    split_with_sizes squeeze t transpose unbind unfold unsafe_split unsafe_split_with_sizes unsqueeze view
    view_as_complex view_as_real _unsafe_view _reshape_alias _conj _neg_view _fw_primal _make_dual set
    shallow_copy_data_""",
)
# These are composite, and reach the mode whole under inference_mode. A row spares them a second trip.
exact(
    "It gives a view, or a plain copy where no view will do.",
    """adjoint atleast_1d atleast_2d atleast_3d broadcast_tensors broadcast_to chunk conj contiguous dsplit
    expand_as flatten hsplit imag matrix_H meshgrid mH moveaxis movedim mT narrow numpy_T ravel real reshape
    reshape_as swapaxes swapdims tensor_split unflatten unsafe_chunk view_as vsplit""",
)
exact(
    "It sets no element.",
    """empty empty_like empty_permuted empty_strided new_empty new_empty_strided resize resize_as
    _resize_output""",
)
exact(
    "It reads only what describes a tensor.",
    """dense_dim dim is_coalesced is_contiguous is_pinned is_same_size is_set_to numel size sparse_dim
    storage_offset stride sym_is_contiguous sym_numel sym_size sym_storage_offset sym_stride
    is_non_overlapping_and_dense is_strides_like_format _has_same_storage_numel _nnz prim::device
    prim::layout""",
)
exact(
    "It checks, logs or waits, and has no numbers as its result.",
    """_assert_async _assert_scalar _assert_tensor_metadata _functional_assert_async _linalg_check_errors
    _functional_assert_scalar _functional_sym_constrain_range _functional_sym_constrain_range_for_size
    _make_dep_token _print record_stream sym_constrain_range sym_constrain_range_for_size
    profiler::_record_function_enter profiler::_record_function_enter_new profiler::_record_function_exit""",
)
