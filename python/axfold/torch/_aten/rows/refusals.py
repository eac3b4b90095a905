"""What the switch does not run, and what to do instead. The first pattern that fits gives the advice."""

from typing import Any

import torch

from ..table import composite, refused

refused(
    "axfold has no sparse arithmetic. Use dense tensors, and sparse=False in embeddings",
    "*sparse* _cslt_* _coalesce _spdiags _spsolve hspmm sspaddmm native_norm",
)
refused(
    "LAPACK's results change with the CPU, and axfold has no such factorisation. Compute it once outside the "
    "switch, save the result, and load that",
    """linalg_* _linalg_* *cholesky* geqrf ormqr lu_unpack triangular_solve _compute_linear_combination""",
)
_QUANTIZED = "axfold has no quantized arithmetic. Use a model in bfloat16, float16 or float32"
refused(
    _QUANTIZED,
    "*quantiz* _fused_moving_avg_obs* _make_per_* int_repr q_* qscheme *int4pack* _dyn_quant_*",
)
refused(
    "axfold does not have this special function. Write it with exp, log, erf and the like, or tabulate it "
    "once outside the switch and load the table",
    "special_*",
)
refused(
    "it belongs to one vendor's kernels. Call the function of torch.nn.functional, on dense tensors",
    "*cudnn* *miopen* *mkldnn* mkl::* onednn::* *mps* *_cpu_fallback*",
)
refused("axfold has no nested tensors. Pad the batch, and give a mask", "*nested* *jagged*")
refused(
    "the order in which ranks are combined changes with the network. Gather with all_gather, and then add in "
    "the order of the ranks",
    "*c10d*::*reduce* symm_mem::*reduce*",
)
refused(
    "torchvision computes it in code of its own. Write it with PyTorch's operations, or apply it outside the "
    "switch",
    "torchvision::*",
)
refused("a GPU's codec has its own rounding. Use the CPU's", "image::*_cuda")
refused(
    "it is another library's operation, which the switch cannot see into. Choose that library's "
    "implementation in plain PyTorch",
    "*::*",
)

# These are composite, but read and write memory themselves, so the mode would see nothing of them.
_ON_THE_HOST = """_choose_qparams_per_tensor choose_qparams_optimized _saturate_weight_to_fp16 _rowwise_prune
    fbgemm_linear_fp16_weight fbgemm_linear_fp16_weight_fp32_activation fbgemm_linear_int8_weight
    fbgemm_linear_int8_weight_fp32_activation fbgemm_linear_quantize_weight fbgemm_pack_gemm_matrix_fp16
    quantized_gru_cell quantized_lstm_cell quantized_rnn_relu_cell quantized_rnn_tanh_cell
    _wrapped_quantized_linear_prepacked"""


def _refuse_above_autograd(name: str) -> None:
    refused(_QUANTIZED, f"{name}.default")

    @composite(name)
    def to_the_mode(*args: Any, **kwargs: Any) -> Any:
        with torch.no_grad():
            return getattr(torch.ops.aten, name).default(*args, **kwargs)


for _name in _ON_THE_HOST.split():
    _refuse_above_autograd(_name)
