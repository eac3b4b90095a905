"""The _foreach_ operations: loops over the kernel for one tensor, so that both forms have the same bits."""

from collections.abc import Iterable
from itertools import repeat
from typing import Any

import torch
from torch import Tensor
from torch.autograd.graph import increment_version
from torch.utils._python_dispatch import _pop_mode_temporarily

from ..arrays import write
from ..table import EXACT, TABLE, Kernel, Unsupported, decomposed


def _calls(arguments: Iterable[Any]) -> list[tuple[Any, ...]]:
    """The arguments for each tensor, from lists and from what all of them share."""
    columns = list(arguments)
    lengths = {len(each) for each in columns if isinstance(each, list)}
    if len(lengths) != 1 or 0 in lengths:
        raise Unsupported(f"its lists must have one length above 0, not {sorted(lengths)}")
    return list(zip(*[each if isinstance(each, list) else repeat(each) for each in columns], strict=False))


def _each(name: str, calls: list[tuple[Any, ...]], keywords: Iterable[Any], in_place: bool) -> Any:
    """From the first call that the kernel does not compute, they all go through the mode."""
    row, pairs = TABLE.get(name), list(zip(calls, keywords, strict=False))
    results: list[Any] = []
    if row and row.kernel and not row.is_decomposition:
        kernel = row.kernel
        with _pop_mode_temporarily():
            for call, options in pairs:
                try:
                    found = kernel(*call, **options, out=call[0]) if in_place else kernel(*call, **options)
                except Unsupported:
                    break
                if found is EXACT:
                    break
                results.append(found if not in_place or found is call[0] else write(call[0], found, False))
    if len(results) < len(pairs):
        op = getattr(torch.ops.aten, name.partition(".")[0] + "_" * in_place)
        results += [op(*call, **options) for call, options in pairs[len(results) :]]
    if in_place:
        increment_version([call[0] for call in calls])  # PyTorch leaves this to the kernel
        return None
    return results


def _plain(name: str, in_place: bool) -> Kernel:
    def loop(*arguments: Any, **options: Any) -> Any:
        return _each(name, _calls(arguments), repeat(options), in_place)

    return loop


def _with_one_tensor(name: str, in_place: bool) -> Kernel:
    plain = _plain(name, in_place)

    def loop(tensors: Any, other: Any, **options: Any) -> Any:
        if other.ndim:
            raise Unsupported(f"the tensor that all share must have rank 0, not shape {list(other.shape)}")
        return plain(tensors, other, **options)

    return loop


def _with_values(name: str, in_place: bool) -> Kernel:
    def loop(a: Any, b: Any, c: Any, values: Any = 1) -> Any:
        if isinstance(values, Tensor):
            if values.ndim != 1 or not values.is_cpu:
                raise Unsupported("a tensor of values must have rank 1, and be on the CPU")
            values = values.tolist()
        calls = _calls((a, b, c, values))
        return _each(name, [call[:3] for call in calls], ({"value": call[3]} for call in calls), in_place)

    return loop


def _add_rows(operation: str, overloads: str, single: str, make: Any = _plain) -> None:
    for suffix in ("", "_"):
        names = " ".join(f"_foreach_{operation}{suffix}.{overload}" for overload in overloads.split())
        decomposed(names)(make(single, in_place=bool(suffix)))


_UNARY = """abs acos asin atan ceil cos cosh erf erfc exp expm1 floor frac lgamma log log10 log1p
    log2 neg reciprocal round rsqrt sigmoid sign sin sinh sqrt tan tanh trunc zero"""
for _name in _UNARY.split():
    _add_rows(_name, "default", f"{_name}.default")
for _name in ("add", "sub", "mul", "div", "clamp_min", "clamp_max", "lerp"):
    _add_rows(_name, "List Scalar ScalarList", f"{_name}.Tensor")
for _name in ("add", "mul", "div"):
    _add_rows(_name, "Tensor", f"{_name}.Tensor", _with_one_tensor)
for _name in ("addcmul", "addcdiv"):
    _add_rows(_name, "Scalar ScalarList Tensor", f"{_name}.default", _with_values)
_add_rows("maximum", "List Scalar ScalarList", "clamp_min.Tensor")
_add_rows("minimum", "List Scalar ScalarList", "clamp_max.Tensor")
_add_rows("pow", "List Scalar ScalarList", "pow.Tensor_Tensor")
decomposed("_foreach_pow.ScalarAndTensor")(_plain("pow.Scalar", in_place=False))
decomposed("_foreach_max")(_plain("max.default", in_place=False))
decomposed("_foreach_clone")(_plain("clone.default", in_place=False))


@decomposed("_foreach_copy_")
def copy(targets: Any, sources: Any, non_blocking: bool = False) -> None:
    for target, source in _calls((targets, sources)):
        target.copy_(source, non_blocking)
    increment_version(targets)


def _of_order(name: str) -> Kernel:
    def loop(tensors: Any, order: Any = 2, dtype: Any = None) -> Any:
        return _each(name, _calls((tensors, order)), repeat({"dtype": dtype}), in_place=False)

    return loop


decomposed("_foreach_norm.Scalar")(_of_order("linalg_vector_norm.default"))
decomposed("_foreach_powsum.Scalar")(_of_order("linalg__powsum.default"))
