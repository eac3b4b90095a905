"""The fused optimisers, and GradScaler. In float32 and float64 they take the steps of the unfused forms."""

from collections.abc import Iterator
from functools import lru_cache, partial
from math import isfinite, sqrt
from typing import Any

import torch

from .... import _core
from ..arrays import WORKING
from ..casting import cast_into
from ..formula import Formula
from ..table import Unsupported, computed
from .arithmetic import ADD_SCALED, ADDCMUL, DIV, MAXIMUM, MUL, NEG, lerp_formula

SECOND_MOMENT = Formula(lambda v, g, beta, rest: (g * rest).fma(g, v * beta))
MOMENTUM = Formula(lambda buffer, g, momentum, rest: g.fma(rest, buffer * momentum))
ADAPTIVE_STEP = Formula(
    lambda p, m, v, decay, rate, correction, eps: m * rate / (v.sqrt() / correction + eps) + p * decay
)
IS_FINITE = Formula(lambda x: x.isfinite())


def _update(target: Any, formula: Formula, *arguments: Any) -> Any:
    """Stores the result, and returns it in the working type: a square of float16 would underflow."""
    found = formula.run(WORKING[target.dtype], *arguments, out=target)
    if found is not target:
        cast_into(target, found)
    return found


def _step(parameter: Any, formula: Formula, *arguments: Any) -> None:
    found = formula.run(parameter.dtype, *arguments, out=parameter)
    if found is not parameter:
        parameter.copy_(found)


def _groups(*lists: Any, maximize: bool, grad_scale: Any = None, found_inf: Any = None) -> Iterator[Any]:
    """Each parameter with its unscaled gradient and its state. None if GradScaler skips the step."""
    groups = list(zip(*lists, strict=True))
    for group in groups:
        for each in group:
            if each.dtype not in WORKING or each.layout is not torch.strided or each.shape != group[0].shape:
                raise Unsupported("it takes dense real floats, each of its parameter's shape")
    if found_inf is not None and found_inf.item() == 1:
        return
    for parameter, g, *state in groups:
        if grad_scale is not None:
            g = _update(g, DIV, g, grad_scale.reshape(()))
        yield parameter, NEG.run(WORKING[g.dtype], g) if maximize else g, *state


def _decayed(g: Any, parameter: Any, weight_decay: float) -> Any:
    return ADD_SCALED.run(WORKING[parameter.dtype], g, parameter, weight_decay) if weight_decay else g


def _counts(steps: Any, parameters: Any) -> list[float]:
    if len(steps) != len(parameters):
        raise Unsupported(f"{len(parameters)} parameters have {len(steps)} counts of steps")
    return [step.item() for step in steps]


@lru_cache(maxsize=64)
def _bias_correction(beta: float, count: float) -> float:
    """Python's own power is libm's."""
    return 1 - float(_core.pow(_core._full((), beta, dtype="float64", device="cpu"), count))


def _adam(
    is_decoupled: bool,
    parameters: Any,
    grads: Any,
    means: Any,
    squares: Any,
    peaks: Any,
    steps: Any,
    *,
    lr: Any,
    beta1: float,
    beta2: float,
    weight_decay: float,
    eps: float,
    amsgrad: bool,
    **scaling: Any,
) -> None:
    lr, counts = float(lr), _counts(steps, parameters)
    groups = _groups(parameters, grads, means, squares, *[peaks] * amsgrad, **scaling)
    decay = 1 - lr * weight_decay if is_decoupled else 1
    for (p, g, mean, square, *peak), count in zip(groups, counts, strict=False):
        g = g if is_decoupled else _decayed(g, p, weight_decay)
        m = _update(mean, lerp_formula(1 - beta1), mean, g, 1 - beta1)
        v = _update(square, SECOND_MOMENT, square, g, beta2, 1 - beta2)
        if peak:
            v = _update(*peak, MAXIMUM, *peak, v)
        first, second = _bias_correction(beta1, count), _bias_correction(beta2, count)
        _step(p, ADAPTIVE_STEP, p, m, v, decay, -lr / first, sqrt(second), eps)


computed("_fused_adam_ _fused_adam_.tensor_lr")(partial(_adam, False))
computed("_fused_adamw_ _fused_adamw_.tensor_lr")(partial(_adam, True))


@computed("_fused_adagrad_ _fused_adagrad_.tensor_lr")
def adagrad(
    parameters: Any,
    grads: Any,
    sums: Any,
    steps: Any,
    *,
    lr: Any,
    lr_decay: float,
    weight_decay: float,
    eps: float,
    **scaling: Any,
) -> None:
    lr, counts = float(lr), _counts(steps, parameters)
    for (p, g, total), count in zip(_groups(parameters, grads, sums, **scaling), counts, strict=False):
        g = _decayed(g, p, weight_decay)
        v = _update(total, ADDCMUL, total, g, g, 1)
        _step(p, ADAPTIVE_STEP, p, g, v, 1, -lr / (1 + (count - 1) * lr_decay), 1, eps)


@computed("_fused_sgd_ _fused_sgd_.tensor_lr")
def sgd(
    parameters: Any,
    grads: Any,
    buffers: Any,
    *,
    weight_decay: float,
    momentum: float,
    lr: Any,
    dampening: float,
    nesterov: bool,
    is_first_step: bool,
    **scaling: Any,
) -> None:
    if bool(momentum) != bool(buffers):
        raise Unsupported(f"momentum={momentum} does not go with {len(buffers)} buffers")
    lr = float(lr)
    for p, g, *buffer in _groups(parameters, grads, *[buffers] * bool(buffers), **scaling):
        g = _decayed(g, p, weight_decay)
        if buffer:
            if is_first_step:
                velocity = _update(*buffer, MUL, g, 1)
            else:
                velocity = _update(*buffer, MOMENTUM, *buffer, g, momentum, 1 - dampening)
            g = ADD_SCALED.run(velocity.dtype, g, velocity, momentum) if nesterov else velocity
        _step(p, ADD_SCALED, p, g, -lr)


def _need_one(name: str, tensor: Any, dtype: Any) -> None:
    if tensor.numel() != 1 or tensor.dtype is not dtype:
        raise Unsupported(f"{name} must be one element of {dtype}")


@computed("_amp_foreach_non_finite_check_and_unscale_")
def unscale(grads: Any, found_inf: Any, inverse_scale: Any) -> None:
    _need_one("found_inf", found_inf, torch.float32)
    _need_one("inv_scale", inverse_scale, torch.float32)
    if any(g.dtype not in WORKING or g.layout is not torch.strided for g in grads):
        raise Unsupported("it takes only dense real floats")
    factor = inverse_scale.reshape(())
    if not all(_core.all(x, map=steps) for x, steps in map(IS_FINITE.map, grads)):
        found_inf.fill_(1)
    for g in grads:
        _step(g, MUL, g, factor)


@computed("_amp_update_scale_")
def update_scale(
    scale: Any, streak: Any, found_inf: Any, growth: float, backoff: float, interval: int
) -> Any:
    _need_one("the scale", scale, torch.float32)
    _need_one("growth_tracker", streak, torch.int32)
    _need_one("found_inf", found_inf, torch.float32)
    if found_inf.item():
        cast_into(scale, MUL.run(torch.float64, scale, backoff))
        streak.zero_()
    elif streak.add_(1).item() == interval:
        grown = cast_into(torch.empty_like(scale), MUL.run(torch.float64, scale, growth))
        if isfinite(grown.item()):
            scale.copy_(grown)
        streak.zero_()
    return scale
