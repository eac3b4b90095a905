"""PyTorch's lists of operations and of modules, and ours, in one form."""

import random
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from math import prod
from typing import NamedTuple

import numpy as np
import torch
from awkward import LONG, MOVES, awkward
from own_samples import FLOATS, OWN_SAMPLES
from running import tensors_in
from torch.testing._internal import common_methods_invocations as functions
from torch.testing._internal.common_modules import module_db
from torch.testing._internal.opinfo.core import BinaryUfuncInfo, UnaryUfuncInfo

# The harness seeds each call, and must see whether the call drew from the generator.
functions.wrapper_set_seed = lambda op, *args, **kwargs: op(*args, **kwargs)

_LARGE = 20_000
DTYPES = (*FLOATS, torch.int64, torch.uint8, torch.bool, torch.complex64)


class Entry(NamedTuple):
    name: str
    function: Callable
    dtypes: Iterable[torch.dtype]
    make_samples: Callable  # from a dtype to pairs of args and kwargs
    make_awkward: Callable | None = None  # from a dtype to args that are long, and hold every kind of number
    make_errors: Callable = tuple  # pairs that PyTorch rejects
    promotes: bool = False  # whether its first two arguments may differ in dtype
    in_place: Callable | None = None
    takes_out: bool = False
    reference: Callable | None = None  # what plain PyTorch runs, if not the function

    def samples(self, dtype, most):
        """All, or a seeded choice of at most `most` small ones, each with its place in the list."""
        torch.default_generator.manual_seed(0)
        random.seed(0)
        np.random.seed(0)  # noqa: NPY002 - some samples draw from it
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            found = list(enumerate(self.make_samples(dtype)))
        random.Random(f"{self.name} {dtype}").shuffle(found)
        if most:
            found = [each for each in found if sum(x.numel() for x in tensors_in(each)) <= _LARGE][:most]
        if self.make_awkward and dtype.is_floating_point and found:
            _, (args, kwargs) = found[0]
            tensors = self.make_awkward(dtype)
            found.insert(1, ("awkward", ((*tensors, *args[len(tensors) :]), kwargs)))
        return found

    def mixed_samples(self, dtype):
        """Operands of other dtypes, of rank 0, and Python's numbers."""
        x = (torch.arange(1, 7) * 1.3).to(dtype)
        others = (x.flip(0).int(), x.flip(0).half(), torch.tensor(2.3, dtype=torch.float64), 2.3, 3, True)
        _, kwargs = next(self.make_samples(dtype))
        return [(f"mixed {i}", ((x, y), kwargs)) for i, y in enumerate(others)]


def _pair(sample):
    return (sample.input, *sample.args), dict(sample.kwargs)


def _from_op(op):
    def make_samples(dtype):
        wants_gradient = op.supports_autograd and dtype in op.supported_backward_dtypes("cpu")
        return map(_pair, op.sample_inputs_func(op, "cpu", dtype, wants_gradient))

    def make_errors():
        errors = op.error_inputs_func(op, "cpu") if op.error_inputs_func else ()
        return (_pair(error.sample_input) for error in errors)

    count = 1 if isinstance(op, UnaryUfuncInfo) else 2 if isinstance(op, BinaryUfuncInfo) else 0
    make_awkward = (lambda dtype: [awkward(dtype, turn=turn) for turn in range(count)]) if count else None
    dtypes = op.supported_dtypes("cpu")
    return Entry(
        op.full_name,
        op.op,
        dtypes,
        make_samples,
        make_awkward,
        make_errors,
        count == 2,
        op.inplace_variant,
        op.supports_out,
    )


def _from_foreach(op):
    def make_samples(dtype):
        wants_gradient = op.supports_autograd and dtype.is_floating_point
        for sample in op.sample_inputs_func(op, "cpu", dtype, wants_gradient, num_input_tensors=[3]):
            yield _pair(sample)

    function = op.method_variant or partial(_on_copies, op.inplace_variant)
    return Entry(op.name, function, op.supported_dtypes("cpu"), make_samples, in_place=op.inplace_variant)


def _on_copies(in_place, tensors, *args, **kwargs):
    copies = [each.clone() for each in tensors]
    in_place(copies, *args, **kwargs)
    return copies


def _from_module(info, training):
    def make_samples(dtype):
        for sample in info.module_inputs_func(info, "cpu", dtype, requires_grad=True, training=training):
            made, call = sample.constructor_input, sample.forward_input
            if call is not None:
                module = info.module_cls(*made.args, **made.kwargs).to(dtype).train(training)
                state = dict(module.named_parameters()) | dict(module.named_buffers())
                yield (module, state, tuple(call.args), call.kwargs), {}

    name = info.name + (".eval" if not training else "")
    return Entry(name, torch.func.functional_call, (torch.float32, torch.float64), make_samples)


def _all_entries():
    yield from map(_from_op, functions.op_db)
    yield from map(_from_foreach, functions.foreach_op_db)
    for info in module_db:
        if not info.is_lazy and info.module_cls.__module__.startswith("torch.nn"):
            for training in (True, False)[: 1 + info.train_and_eval_differ]:
                yield _from_module(info, training)
    for name, sample in OWN_SAMPLES.items():
        make_samples = partial(_own_samples, sample)
        yield Entry(f"own.{name}", sample.function, sample.dtypes, make_samples, reference=sample.reference)
    for name, function in MOVES.items():
        yield Entry(f"long.{name}", function, FLOATS, _long_samples)


def _own_samples(sample, dtype):
    return [
        (tuple(torch.randn(shape).to(dtype).requires_grad_(sample.gradient) for shape in sample.shapes), {})
    ]


def _long_samples(dtype):
    return [((awkward(dtype, length=prod(LONG)).view(LONG),), {})]


ENTRIES = {entry.name: entry for entry in _all_entries()}
