"""One recurrent layer in one direction, and its gradient.

A step is too short to pay for trips through the mode, so both passes run below it. Sequences are packed:
step t has sizes[t] rows, which are the first of the batch. The kinds are lstm, gru, rnn_tanh and rnn_relu.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from .... import _core
from ..arrays import WORKING, empty, lend
from ..casting import cast
from ..composing import are_plain, below_the_mode, differentiate_again, is_transformed, needs_autograd
from ..formula import Formula
from ..table import Kernel
from .products import linear, mm

State = Sequence[Any]


class Weights(NamedTuple):
    of_x: Any
    of_h: Any
    bias_of_x: Any = None
    bias_of_h: Any = None
    projection: Any = None


class Layer(NamedTuple):
    kind: str
    sizes: list[int]
    reverse: bool
    dtype: Any  # each step rounds its state to it, so a sequence has the bits of its cells called in turn


# Each runs as one Formula or, for higher derivatives, as it stands on tensors. The bits are the same.
_EXPRESSIONS: dict[str, Kernel] = {
    "add": lambda x, h: x + h,
    "rnn_tanh": lambda x, h: (x + h).tanh(),
    "rnn_relu": lambda x, h: (x + h).relu(),
    "lstm_memory": lambda i, f, g, c: f.sigmoid() * c + i.sigmoid() * g.tanh(),
    "lstm_output": lambda o, c: o.sigmoid() * c.tanh(),
    "gru_candidate": lambda xr, hr, xn, hn: ((xr + hr).sigmoid() * hn + xn).tanh(),
    "gru_output": lambda xz, hz, n, h: (xz + hz).sigmoid() * (h - n) + n,
}
_FOR_AUTOGRAD = {**_EXPRESSIONS, "linear": torch.nn.functional.linear, "cast": torch.Tensor.to}
_DIRECT: dict[str, Kernel] = {name: Formula(each) for name, each in _EXPRESSIONS.items()}
_DIRECT |= {"linear": linear, "cast": cast}


def _step(kind: str, run: dict[str, Kernel], from_x: Any, from_h: Any, state: State) -> State:
    if kind == "lstm":
        i, f, g, o = run["add"](from_x, from_h).chunk(4, 1)
        c = run["lstm_memory"](i, f, g, state[1])
        return run["lstm_output"](o, c), c
    if kind == "gru":
        (xr, xz, xn), (hr, hz, hn) = from_x.chunk(3, 1), from_h.chunk(3, 1)
        return (run["gru_output"](xz, hz, run["gru_candidate"](xr, hr, xn, hn), state[0]),)
    return (run[kind](from_x, from_h),)


def _forward(layer: Layer, run: dict[str, Kernel], inputs: Sequence[Any], keeps: bool = False) -> list[Any]:
    """The outputs and the last state; then, if it `keeps` them, each step's two products and first state."""
    x, weights, state = inputs[0], Weights(*inputs[1:6]), inputs[6:]
    project, convert, batch = run["linear"], run["cast"], len(state[0])
    from_x = project(x, weights.of_x, weights.bias_of_x)
    order, history = -1 if layer.reverse else 1, []
    for own in from_x.split_with_sizes(layer.sizes)[::order]:
        rows = own.shape[0]
        before = state if rows == batch else [each[:rows] for each in state]
        from_h = project(before[0], weights.of_h, weights.bias_of_h)
        h, *rest = _step(layer.kind, run, own, from_h, before)
        after = [h if weights.projection is None else project(h, weights.projection), *rest]
        if layer.dtype is not x.dtype:
            after = [convert(convert(each, layer.dtype), x.dtype) for each in after]
        history.append((after[0], from_h, *before) if keeps else after[:1])
        if rows < batch:
            after = [torch.cat([new, old[rows:]]) for new, old in zip(after, state, strict=True)]
        state = after
    out, *kept = (torch.cat(each[::order]) for each in zip(*history, strict=True))
    return [out, *state, *[from_x] * keeps, *kept]


_ADD, _ADD_THREE = _DIRECT["add"], Formula(lambda a, b, c: a + b + c)
_SIGMOID, _TANH = Formula(lambda x: x.sigmoid()), Formula(lambda x: x.tanh())
_TIMES, _TIMES_REST = Formula(lambda a, b: a * b), Formula(lambda a, s: a * (1 - s))
_THROUGH_SIGMOID = Formula(lambda g, s: (1 - s) * s * g)
_THROUGH_TANH = Formula(lambda g, t: (1 - t.square()) * g)
_THROUGH_UPDATE = Formula(lambda h, n, z: (1 - z) * z * (h - n))
_RELU_STEP = Formula(lambda dh, h: dh.keep(h > 0, 0))
_LSTM_STEP = Formula(lambda dh, dc, to_c, is_o, slopes: dh.keep(is_o, dh * to_c + dc) * slopes)


def _lstm_slopes(from_x: Any, from_h: Any, c: Any) -> tuple[Any, Any, Any]:
    """Those of the new c by i, f and g, of h by o, and of the new c by the old; of h by the new c; and h."""
    gates = _ADD(from_x, from_h).chunk(4, 1)
    i, o, g = _SIGMOID(gates[0]), _SIGMOID(gates[3]), _TANH(gates[2])
    t = _TANH(_DIRECT["lstm_memory"](*gates[:3], c))
    slopes = empty((len(c), 5, c.shape[1]), c)
    by_i, by_f, by_g, by_o, f = slopes.unbind(1)
    _THROUGH_SIGMOID(g, i, out=by_i)
    _THROUGH_SIGMOID(c, _SIGMOID(gates[1], out=f), out=by_f)
    _THROUGH_TANH(i, g, out=by_g)
    _THROUGH_SIGMOID(t, o, out=by_o)
    return slopes, _THROUGH_TANH(o, t), _TIMES(o, t)


def _gru_slopes(from_x: Any, from_h: Any, h: Any) -> Any:
    """Those of the new h by r and z, by h's part of n and by x's, and by the old h."""
    (xr, xz, xn), (hr, hz, hn) = from_x.chunk(3, 1), from_h.chunk(3, 1)
    r, n = _SIGMOID(_ADD(xr, hr)), _DIRECT["gru_candidate"](xr, hr, xn, hn)
    slopes = empty((len(h), 5, h.shape[1]), h)
    by_r, by_z, by_hn, by_xn, z = slopes.unbind(1)
    _THROUGH_UPDATE(h, n, _SIGMOID(_ADD(xz, hz), out=z), out=by_z)
    _TIMES_REST(_THROUGH_TANH(1, n), z, out=by_xn)
    _TIMES(by_xn, r, out=by_hn)
    _THROUGH_SIGMOID(_TIMES(by_xn, hn), r, out=by_r)
    return slopes


def _backward(
    layer: Layer, inputs: Sequence[Any], kept: Sequence[Any], given: Sequence[Any], wanted: Sequence[bool]
) -> list[Any]:
    """The slopes of all steps are found at once. Going back in time turns them into gradients, in place."""
    kind, x, weights, (from_x, from_h, h, *c) = layer.kind, inputs[0], Weights(*inputs[1:6]), kept
    if kind == "lstm":
        slopes, to_c, unprojected = _lstm_slopes(from_x, from_h, *c)
        is_o, to_c = (
            (torch.arange(5, device=x.device) == 3)[:, None],
            to_c[:, None].split_with_sizes(layer.sizes),
        )
    elif kind == "gru":
        slopes = _gru_slopes(from_x, from_h, h)
    else:
        slopes = _DIRECT[kind](from_x, from_h)[:, None]
    of_h, total = slopes.flatten(1)[:, : from_h.shape[1]], torch.empty_like(h)
    # What comes from the next step: through its product with h, and straight from its state.
    dh, straight = given[1].clone(), given[2].clone() if kind == "lstm" else torch.zeros_like(given[1])
    steps = zip(
        *(each.split_with_sizes(layer.sizes) for each in (given[0], total, slopes, of_h)), strict=True
    )
    for t, (from_out, own, slope, own_of_h) in list(enumerate(steps))[:: 1 if layer.reverse else -1]:
        rows = layer.sizes[t]
        own_dh, own_straight = (dh, straight) if rows == len(dh) else (dh[:rows], straight[:rows])
        if kind == "lstm":
            _ADD(from_out, own_dh, out=own)
            own = own if weights.projection is None else mm(own, weights.projection)
            _LSTM_STEP(own.unsqueeze(1), own_straight.unsqueeze(1), to_c[t], is_o, slope, out=slope)
        else:
            through = {"gru": _TIMES, "rnn_tanh": _THROUGH_TANH, "rnn_relu": _RELU_STEP}[kind]
            through(_ADD_THREE(from_out, own_dh, own_straight, out=own).unsqueeze(1), slope, out=slope)
        if kind in ("lstm", "gru"):
            own_straight.copy_(slope.select(1, 4))
        _core.matmul(lend(own_of_h), lend(weights.of_h), order="fused", out=lend(own_dh))
    of_x = torch.cat([slopes[:, :2], slopes[:, 3:4]], 1).flatten(1) if kind == "gru" else of_h
    rules: list[Kernel] = [
        lambda: mm(of_x, weights.of_x),
        lambda: mm(of_x.t(), x),
        lambda: mm(of_h.t(), h),
        lambda: _sum_of_rows(of_x),
        lambda: _sum_of_rows(of_h),
        lambda: mm(total.t(), unprojected),
        lambda: dh if kind == "lstm" else _ADD(dh, straight),
        lambda: straight,
    ]
    return [rule() if flag else None for rule, flag in zip(rules, wanted, strict=False)]


def _sum_of_rows(x: Any) -> Any:
    out = empty(x.shape[1:], x)
    _core.sum(lend(x), 0, out=lend(out))
    return out


class _Scan(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, layer: Layer, *inputs: Any) -> tuple[Any, ...]:
        with below_the_mode():
            found = _forward(layer, _DIRECT, inputs, keeps=True)
        results = len(inputs) - len(Weights._fields)
        context.layer, context.count = layer, len(inputs)
        context.save_for_backward(*inputs, *found[results:])
        return tuple(found[:results])

    @staticmethod
    def backward(context: Any, *given: Any) -> tuple[Any, ...]:
        layer, saved, wanted = context.layer, context.saved_tensors, context.needs_input_grad[1:]
        inputs, kept = saved[: context.count], saved[context.count :]
        if needs_autograd(given):
            return None, *differentiate_again(
                lambda *own: _forward(layer, _FOR_AUTOGRAD, own), inputs, wanted, given
            )
        given = tuple(each.resolve_neg() for each in given)
        with below_the_mode():
            return None, *_backward(layer, inputs, kept, given, wanted)


def scan(kind: str, x: Any, sizes: list[int], state: State, weights: Weights, reverse: bool) -> list[Any]:
    """The outputs, and the last state."""
    inputs, dtype, device = [x, *weights, *state], x.dtype, x.device.type
    tensors = [each for each in inputs if each is not None]
    if torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device):
        dtype = dtype if dtype is torch.float64 else torch.get_autocast_dtype(device)
        with torch.autocast(device, enabled=False):
            narrowed = Weights(*(each if each is None else each.to(dtype) for each in weights))
            return scan(kind, x.to(dtype), sizes, [each.to(dtype) for each in state], narrowed, reverse)
    if len(dtypes := {str(each.dtype) for each in tensors}) > 1:
        raise RuntimeError(f"{kind} needs one dtype for its input, state and weights, not {sorted(dtypes)}")
    layer, working = Layer(kind, sizes, reverse, dtype), WORKING.get(dtype, dtype)
    if working is not dtype:
        inputs = [each if each is None else each.to(working) for each in inputs]
    if dtype not in WORKING or not are_plain(tensors) or is_transformed():
        found = _forward(layer, _FOR_AUTOGRAD, inputs)
    elif torch.is_grad_enabled() and any(each.requires_grad for each in tensors):
        found = list(_Scan.apply(layer, *inputs))
    else:
        with below_the_mode():
            found = _forward(layer, _DIRECT, inputs)
    return found if working is dtype else [each.to(dtype) for each in found]
