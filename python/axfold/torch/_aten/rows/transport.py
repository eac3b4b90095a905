"""What takes tensors to and from other processes, files and sparse layouts."""

from typing import Any

import torch

from ..promotion import is_inexact
from ..table import EXACT, decomposed, exact

exact(
    "It sends bits to other ranks, or waits for them.",
    """c10d::broadcast_ c10d::send c10d::recv_ c10d::recv_any_source_ c10d::gather_ c10d::scatter_
    c10d::allgather_ c10d::_allgather_base_ c10d::allgather_coalesced_ c10d::allgather_into_tensor_coalesced_
    c10d::gather_into_tensor_ c10d::alltoall_ c10d::alltoall_base_ c10d::barrier c10d::monitored_barrier_
    c10d::check_for_nan _c10d_functional::broadcast _c10d_functional::all_gather_into_tensor
    _c10d_functional::all_gather_into_tensor_coalesced _c10d_functional::all_gather_into_tensor_out
    _c10d_functional::all_to_all_single _c10d_functional::wait_tensor""",
)
exact(
    "It reads or writes a file, or codes an image with integer arithmetic.",
    """image::read_file image::write_file image::decode_image image::decode_png image::decode_gif
    image::decode_jpeg image::decode_webp image::encode_png image::encode_jpeg""",
)
exact(
    "It packs or unpacks a sparse tensor.",
    """_to_sparse _to_sparse_csr _to_sparse_csc _to_sparse_bsr _to_sparse_bsc sparse_coo_tensor
    sparse_compressed_tensor _sparse_coo_tensor_with_dims _sparse_coo_tensor_with_dims_and_tensors _coalesced
    _validate_compressed_sparse_indices _convert_indices_from_coo_to_csr _convert_indices_from_csr_to_coo
    indices values _indices _values crow_indices col_indices ccol_indices row_indices""",
)


@decomposed("_to_dense")
def to_dense(x: Any, dtype: Any = None, masked_grad: Any = None) -> Any:
    """Coordinates may repeat, and then their values are added."""
    if not x.is_sparse or not is_inexact(x.dtype) or dtype is not None:
        return EXACT  # PyTorch takes no dtype here
    if not x.sparse_dim():
        return x._values().sum(0)
    dense = torch.zeros(x.shape, dtype=x.dtype, device=x.device)
    return dense.index_put_(tuple(x._indices()), x._values(), accumulate=True)
