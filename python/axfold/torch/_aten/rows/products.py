"""Matrix products. All are in fused order, so it does not matter which of them PyTorch picks for a shape."""

from collections.abc import Sequence
from math import prod
from typing import Any

import torch
from numpy import broadcast_shapes

from .... import _core
from ..arrays import WORKING, empty, lend, result, write
from ..casting import cast
from ..formula import Formula
from ..promotion import is_inexact, promoted
from ..table import EXACT, Kernel, Unsupported, composite, computed, decomposed, exact, refused

_SCALED = Formula(lambda product, alpha: product * alpha)
_SUM = Formula(lambda product, alpha, addend, beta: product * alpha + addend * beta)
_WIDER = {**WORKING, torch.complex64: torch.complex64, torch.complex128: torch.complex128}


def _multiply(a: Any, b: Any, out: Any) -> Any:
    if not out.is_complex():
        _core.matmul(lend(a), lend(b), order="fused", out=lend(out))
        return out
    # Four real products, so that the factors may change places.
    (a_real, a_imag, a_sign), (b_real, b_imag, b_sign) = _parts(a), _parts(b)
    rr, ii, ri, ir = (
        _multiply(x, y, empty(out.shape, a_real))
        for x, y in ((a_real, b_real), (a_imag, b_imag), (a_real, b_imag), (a_imag, b_real))
    )
    return out.copy_(torch.complex(_SUM(rr, 1, ii, -a_sign * b_sign), _SUM(ri, b_sign, ir, a_sign)))


def _parts(z: Any) -> tuple[Any, Any, int]:
    """The real part, the imaginary part as it lies in memory, and the sign that a lazy conjugate gives it."""
    real, imag = torch.view_as_real(z.conj() if z.is_conj() else z).unbind(-1)
    return real, imag, -1 if z.is_conj() else 1


def _complex_sum(product: Any, alpha: complex, addend: Any, beta: complex) -> Any:
    def scaled(z: Any, by: complex) -> tuple[Any, Any]:
        real, imag, sign = _parts(z)
        if not by.imag:  # 0 times an infinite part would be NaN
            return _SCALED(real, by.real), _SCALED(imag, sign * by.real)
        return _SUM(real, by.real, imag, -sign * by.imag), _SUM(real, by.imag, imag, sign * by.real)

    parts = scaled(product, alpha)
    if beta:
        real, imag = scaled(addend, beta)
        parts = _SUM(parts[0], 1, real, 1), _SUM(parts[1], 1, imag, 1)
    return torch.complex(*parts)


def _shape_of(a: Any, b: Any) -> tuple[int, ...]:
    left, right = a.shape, b.shape
    batch = left[:-2]
    if len(right) > 2 and right[:-2] != batch:
        batch = broadcast_shapes(batch, right[:-2])
    return (*batch, *left[-2:-1], *right[1:][-1:])


def _check(a: Any, b: Any, ranks: tuple[int, int] | None) -> None:
    if a.dtype is not b.dtype or a.device != b.device:
        raise Unsupported(f"the factors are {a.dtype} on {a.device} and {b.dtype} on {b.device}")
    if ranks and ((a.ndim, b.ndim) != ranks or (ranks[0] == 3 and a.shape[0] != b.shape[0])):
        raise Unsupported(f"shapes {list(a.shape)} and {list(b.shape)} do not multiply")


def _dtype_of(a: Any, out_dtype: Any, out: Any) -> Any:
    dtype = out_dtype or a.dtype
    if dtype not in (a.dtype, WORKING.get(a.dtype)) or (out is not None and out.dtype is not dtype):
        raise Unsupported(f"a product of {a.dtype} cannot be {dtype if out is None else out.dtype}")
    return dtype


def _product(ranks: tuple[int, int] | None) -> Kernel:
    def product(a: Any, b: Any, out_dtype: Any = None, *, out: Any = None) -> Any:
        _check(a, b, ranks)
        if not is_inexact(a.dtype):
            return EXACT
        return _multiply(a, b, result(_shape_of(a, b), a, _dtype_of(a, out_dtype, out), out))

    return product


def _product_plus(ranks: tuple[int, int]) -> Kernel:
    def product_plus(
        addend: Any, a: Any, b: Any, out_dtype: Any = None, *, beta: Any = 1, alpha: Any = 1, out: Any = None
    ) -> Any:
        """product · alpha + addend · beta in the working type. A factor of 0 hides a NaN, as in BLAS."""
        _check(a, b, ranks)
        if not is_inexact(a.dtype):
            return EXACT
        shape, dtype = _shape_of(a, b), _dtype_of(a, out_dtype, out)
        if addend.dtype is not a.dtype and addend.dtype is not dtype:
            raise Unsupported(f"{addend.dtype} cannot be added to a product of {a.dtype}")
        if len(shape) == 2 and addend.shape == shape[1:] and alpha == 1 and beta == 1 and dtype in WORKING:
            out = result(shape, a, dtype, out)
            _core.linear(lend(a), _core.matrix_transpose(lend(b)), lend(addend), out=lend(out))
            return out
        return _add_product(addend.expand(shape), a, b, beta, alpha, result(shape, a, dtype, out))

    return product_plus


def _add_product(addend: Any, a: Any, b: Any, beta: Any, alpha: Any, out: Any) -> Any:
    if out.dtype not in _WIDER:
        raise Unsupported(f"it does not take {out.dtype}. Use a float of 16 bits or more")
    product = _multiply(a, b, empty(out.shape, a, _WIDER[out.dtype]))
    if alpha == 0:
        product.zero_()
    if out.is_complex():
        return out.copy_(_complex_sum(product, complex(alpha), addend, complex(beta)))
    if beta == 0:
        return _SCALED.run(out.dtype, product, alpha, out=out)
    return _SUM.run(out.dtype, product, alpha, addend, beta, out=out)


matmul = computed("matmul")(_product(None))
mm = computed("mm mm.dtype")(_product((2, 2)))
bmm = computed("bmm bmm.dtype")(_product((3, 3)))
dot = computed("dot")(_product((1, 1)))
computed("mv")(_product((2, 1)))
addmm = computed("addmm addmm.dtype")(_product_plus((2, 2)))
computed("baddbmm baddbmm.dtype")(_product_plus((3, 3)))
computed("addmv")(_product_plus((2, 1)))


@computed("matmul.out")
def matmul_out(a: Any, b: Any, *, out: Any) -> Any:
    """A row of its own, for its composite to reach."""
    found = matmul(a, b, out=out)
    return found if found is out or found is EXACT else write(out, found, may_resize=True)


@computed("vdot")
def vdot(a: Any, b: Any, *, out: Any = None) -> Any:
    return dot(a.conj(), b, out=out)


@computed("addbmm")
def addbmm(addend: Any, a: Any, b: Any, *, beta: Any = 1, alpha: Any = 1, out: Any = None) -> Any:
    """One sum over the batch and k, row-major."""
    _check(a, b, (3, 3))
    if a.shape[2] != b.shape[1]:
        raise Unsupported(f"shapes {list(a.shape)} and {list(b.shape)} do not multiply")
    return addmm(addend, a.transpose(0, 1).flatten(1), b.flatten(0, 1), beta=beta, alpha=alpha, out=out)


@computed("addr")
def addr(addend: Any, a: Any, b: Any, *, beta: Any = 1, alpha: Any = 1) -> Any:
    dtype = promoted(addend, a, b)
    if not is_inexact(dtype):
        return EXACT
    if isinstance(beta, bool) or isinstance(alpha, bool):
        raise Unsupported("beta and alpha may be bools only for bool tensors")
    addend, a, b = (cast(each, dtype) for each in (addend, a, b))
    return addmm(addend, a.unsqueeze(1), b.unsqueeze(0), beta=beta, alpha=alpha)


@decomposed("_addmm_activation")
def addmm_activation(addend: Any, a: Any, b: Any, *, use_gelu: bool = False, **factors: Any) -> Any:
    product = torch.addmm(addend, a, b, **factors)
    return torch.nn.functional.gelu(product) if use_gelu else product.relu_()


@decomposed("_foreach_mm")
def foreach_mm(lefts: Sequence[Any], rights: Sequence[Any]) -> list[Any]:
    return [a.mm(b) for a, b in zip(lefts, rights, strict=True)]


@computed("linear")
def linear(x: Any, weight: Any, bias: Any = None) -> Any:
    dtype, shape = x.dtype, weight.shape
    if weight.dtype is not dtype or (bias is not None and bias.dtype is not dtype) or len(shape) > 2:
        raise Unsupported("it needs a weight of one or two axes, and one dtype for all")
    if dtype in WORKING and len(shape) == 2 and (bias is None or bias.shape == shape[:1]):
        out = empty((*x.shape[:-1], shape[0]), x)
        _core.linear(lend(x), lend(weight), lend(bias), out=lend(out))
        return out
    if bias is None or not is_inexact(dtype):
        return matmul(x, weight.t())
    out = empty((*x.shape[:-1], *shape[:-1]), x)
    return _add_product(bias.expand(out.shape), x, weight.t(), 1, 1, out)


@composite("linear")
def linear_for_autograd(x: Any, weight: Any, bias: Any = None) -> Any:
    """PyTorch's own adds the bias apart for some strides, which rounds twice in 16 bits."""
    if bias is None or not x.ndim or weight.ndim not in (1, 2):
        return x.matmul(weight.t())
    if x.ndim == 2 and weight.ndim == 2:
        return torch.addmm(bias, x, weight.t())
    *batch, inputs = x.shape
    rows, shape = x.reshape(prod(batch), inputs), (*batch, *weight.shape[:-1])
    if weight.ndim == 1:
        return torch.addmv(bias.expand(shape).reshape(-1), rows, weight).view(shape)
    if bias.ndim > 1:
        bias = bias.expand(shape).reshape(len(rows), shape[-1])
    return torch.addmm(bias, rows, weight.t()).view(shape)


@computed("_grouped_mm")
def grouped_mm(a: Any, b: Any, offs: Any = None, bias: Any = None, out_dtype: Any = None) -> Any:
    """`offs` has the end of each group. What lies beyond the last is 0, where PyTorch leaves it unset."""
    _check(a, b, None)
    if bias is not None or out_dtype not in (None, a.dtype) or WORKING.get(a.dtype) is not torch.float32:
        raise Unsupported("it takes no bias, and one float dtype of 16 or 32 bits")
    if offs is None:
        return bmm(a, b)
    ranks, ends = (a.ndim, b.ndim), offs.tolist()
    if offs.dtype is not torch.int32 or offs.ndim != 1 or ranks not in ((2, 3), (3, 2), (2, 2)):
        raise Unsupported("it needs int32 offsets, and a factor of two axes for them to cut")
    groups = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
    out = a.new_zeros(*[len(groups)] * (ranks == (2, 2)), a.shape[-2], b.shape[-1])
    for group, each in zip(groups, b if b.ndim == 3 else a if a.ndim == 3 else out, strict=True):
        if group.start >= group.stop:
            continue
        if b.ndim == 3:
            _multiply(a[group], each, out[group])
        elif a.ndim == 3:
            _multiply(each, b[:, group], out[:, group])
        else:
            _multiply(a[:, group], b[group], each)
    return out


exact("It works on integers.", "_int_mm")
refused(
    "axfold has no products of quantized or 8-bit floats. Convert the weights to bfloat16 or float32",
    "_scaled_mm _scaled_mm_v2 _scaled_addmm _scaled_grouped_mm _scaled_grouped_mm_v2 _mixed_dtypes_linear "
    "_weight_int8pack_mm _weight_int4pack_mm _weight_int4pack_mm_for_cpu _dyn_quant_matmul_4bit "
    "_weight_int4pack_mm_with_scales_and_zeros",
)
