"""Runs one sample, on copies of its tensors, and gives all that came of it as a list of tensors."""

import hashlib
import warnings
from contextlib import nullcontext

import torch
from torch import Tensor


def map_tensors(function, tree):
    if isinstance(tree, Tensor):
        return function(tree)
    if type(tree) in (list, tuple):
        return type(tree)(map_tensors(function, each) for each in tree)
    if type(tree) is dict:
        return {key: map_tensors(function, each) for key, each in tree.items()}
    return tree


def leaves(tree):
    if isinstance(tree, list | tuple | dict):
        return [leaf for each in (tree.values() if isinstance(tree, dict) else tree) for leaf in leaves(each)]
    return [tree]


def tensors_in(tree):
    return [leaf for leaf in leaves(tree) if isinstance(leaf, Tensor)]


def copied(x):
    """With the same strides, and the same elements between."""
    if x.layout is not torch.strided or x.is_conj() or x.is_neg():
        return x.detach().clone()
    storage = x.untyped_storage().clone()
    return torch.empty(0, dtype=x.dtype).set_(storage, x.storage_offset(), x.shape, x.stride())


def scattered(x):
    """With its axes reversed in memory, and a gap after each element."""
    if x.layout is not torch.strided:
        return copied(x)
    spread = torch.ones(*x.shape[::-1], 2, dtype=x.dtype)[..., 1]
    return spread.permute(tuple(range(x.ndim))[::-1]).copy_(x.detach()).detach()


def channels_last(x):
    formats = {4: torch.channels_last, 5: torch.channels_last_3d}
    if x.layout is not torch.strided or x.ndim not in formats:
        return copied(x)
    return x.detach().clone(memory_format=formats[x.ndim])


def widened(x):
    wider = torch.complex128 if x.is_complex() else torch.float64 if x.is_floating_point() else None
    return x.detach().to(wider, copy=True) if wider else copied(x)


def _gradients(results, inputs, copy):
    results = [each for each in results if isinstance(each, Tensor) and each.requires_grad]
    inputs = [each for each in inputs if each.requires_grad]
    if not results or not inputs:
        return lambda: []
    # These are exact in every dtype.
    seeds = [
        copy(((torch.arange(each.numel()) * 5 % 13 - 6) / 4).view(each.shape).to(each.dtype))
        for each in results
    ]
    return lambda: torch.autograd.grad(results, inputs, seeds, materialize_grads=True)


def _as_tensor(leaf):
    if isinstance(leaf, Tensor):
        return leaf.detach() if leaf.layout is torch.strided else leaf.detach().to_sparse_coo()._values()
    if isinstance(leaf, bool | int | float | complex):
        return torch.tensor(leaf, dtype={float: torch.float64, complex: torch.complex128}.get(type(leaf)))
    return torch.zeros(0)


def run(function, sample, context=nullcontext, copy=copied, backward=False):
    """Its results; its inputs, which it may have changed; and with `backward` their gradients."""

    def prepared(x):
        return copy(x).requires_grad_() if backward and x.requires_grad else copy(x)

    args, kwargs = map_tensors(prepared, sample)
    inputs = tensors_in((args, kwargs))
    torch.default_generator.manual_seed(1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with context():
            results = leaves(function(*args, **kwargs))
        gradients = []
        if backward:
            find_gradients = _gradients(results, inputs, copy)
            with context():
                gradients = find_gradients()
    groups = {"result": results, "input": inputs, "gradient": gradients}
    return {f"{kind} {i}": _as_tensor(leaf) for kind, group in groups.items() for i, leaf in enumerate(group)}


def bits(x):
    if not x.numel():
        return b""
    return torch.empty(x.shape, dtype=x.dtype).copy_(x).view(-1).view(torch.uint8).numpy().tobytes()


def digest(outcome):
    return hashlib.sha256(b"".join(map(bits, outcome.values()))).hexdigest()[:16]
