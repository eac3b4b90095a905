"""nn.RNN, nn.GRU, nn.LSTM and their cells, which PyTorch would hand to oneDNN or cuDNN.

A step rounds its state once from the working type, so a sequence has the bits of its cells called in turn.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import torch

from ..arrays import WORKING
from ..casting import cast
from ..composing import are_plain, below_the_mode, is_transformed, pytorch_own
from ..formula import Formula
from ..table import Kernel, composite, exact, refused
from .products import linear

State = Sequence[Any]

# Each runs as it stands on tensors, for autograd, or as one Formula. The bits are the same.
_EXPRESSIONS: dict[str, Kernel] = {
    "add": lambda x, h: x + h,
    "tanh": lambda x, h: (x + h).tanh(),
    "relu": lambda x, h: (x + h).relu(),
    "lstm_memory": lambda i, f, g, c: f.sigmoid() * c + i.sigmoid() * g.tanh(),
    "lstm_output": lambda o, c: o.sigmoid() * c.tanh(),
    "gru_candidate": lambda xr, hr, xn, hn: ((xr + hr).sigmoid() * hn + xn).tanh(),
    "gru_output": lambda xz, hz, n, h: (xz + hz).sigmoid() * (h - n) + n,
}


class _Arithmetic(NamedTuple):
    linear: Kernel
    cast: Kernel
    run: dict[str, Kernel]
    context: Callable[[], Any]


_FOR_AUTOGRAD = _Arithmetic(torch.nn.functional.linear, torch.Tensor.to, _EXPRESSIONS, nullcontext)
# Below the mode, as a step is too short to pay for a dozen trips through it.
_DIRECT = _Arithmetic(
    linear, cast, {name: Formula(each) for name, each in _EXPRESSIONS.items()}, below_the_mode
)


def _step(kind: str, run: dict[str, Kernel], from_x: Any, from_h: Any, state: State) -> State:
    if kind == "lstm":
        i, f, g, o = run["add"](from_x, from_h).chunk(4, 1)
        c = run["lstm_memory"](i, f, g, state[1])
        return run["lstm_output"](o, c), c
    if kind == "gru":
        (xr, xz, xn), (hr, hz, hn) = from_x.chunk(3, 1), from_h.chunk(3, 1)
        return (run["gru_output"](xz, hz, run["gru_candidate"](xr, hr, xn, hn), state[0]),)
    return (run[kind.removeprefix("rnn_")](from_x, from_h),)


class _Weights(NamedTuple):
    of_x: Any
    of_h: Any
    bias_of_x: Any = None
    bias_of_h: Any = None
    projection: Any = None


def _scan(
    kind: str, x: Any, sizes: list[int], state: State, weights: _Weights, reverse: bool
) -> tuple[Any, State]:
    """One layer in one direction. x is packed: sizes[t] rows for step t, which are the first of the batch."""
    tensors = [each for each in (x, *state, *weights) if each is not None]
    dtype, device = x.dtype, x.device.type
    if torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device):
        if dtype is not torch.float64:
            dtype = torch.get_autocast_dtype(device)
        with torch.autocast(device, enabled=False):
            narrowed = _Weights(*(each if each is None else each.to(dtype) for each in weights))
            return _scan(kind, x.to(dtype), sizes, [each.to(dtype) for each in state], narrowed, reverse)
    if any(each.dtype is not dtype for each in tensors):
        raise RuntimeError(
            f"{kind} needs one dtype for all, not {sorted({str(each.dtype) for each in tensors})}"
        )
    is_recorded = torch.is_grad_enabled() and any(each.requires_grad for each in tensors)
    is_direct = not is_recorded and dtype in WORKING and are_plain(tensors) and not is_transformed()
    linear, cast, run, context = _DIRECT if is_direct else _FOR_AUTOGRAD
    working = WORKING.get(dtype, dtype)

    with context():
        weights = _Weights(*(each if each is None else cast(each, working) for each in weights))
        state = [cast(each, working) for each in state]
        steps = linear(cast(x, working), weights.of_x, weights.bias_of_x).split_with_sizes(sizes)
        outputs, batch = [], len(state[0])
        for from_x in reversed(steps) if reverse else steps:
            rows = from_x.shape[0]
            active = state if rows == batch else [each[:rows] for each in state]
            h, *rest = _step(kind, run, from_x, linear(active[0], weights.of_h, weights.bias_of_h), active)
            active = [h if weights.projection is None else linear(h, weights.projection), *rest]
            if working is not dtype:
                active = [cast(cast(each, dtype), working) for each in active]
            outputs.append(active[0])
            if rows < batch:
                active = [torch.cat([new, old[rows:]]) for new, old in zip(active, state, strict=True)]
            state = active
        out = torch.cat(outputs[::-1] if reverse else outputs)
        return cast(out, dtype), [cast(each, dtype) for each in state]


def _layers(
    kind: str,
    x: Any,
    sizes: list[int],
    start: Any,
    parameters: Sequence[Any],
    has_biases: bool,
    layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
) -> tuple[Any, ...]:
    start, directions = start if kind == "lstm" else [start], 1 + bidirectional
    if not sizes or any(each.shape[:2] != (layers * directions, sizes[0]) for each in start):
        shapes = [list(each.shape) for each in start]
        raise RuntimeError(
            f"{kind} needs one step or more, and a state for each layer and sequence: got {shapes}"
        )
    count, ends = len(parameters) // (layers * directions), []
    for layer in range(layers):
        if layer and train and dropout:
            x = torch.dropout(x, dropout, True)
        outputs = []
        for place in range(layer * directions, (layer + 1) * directions):
            own = parameters[place * count : (place + 1) * count]
            weights = _Weights(*own) if has_biases else _Weights(*own[:2], None, None, *own[2:])
            out, end = _scan(kind, x, sizes, [each[place] for each in start], weights, bool(outputs))
            outputs.append(out)
            ends.append(end)
        x = torch.cat(outputs, 1) if bidirectional else outputs[0]
    return x, *(torch.stack(each) for each in zip(*ends, strict=True))


def _register(kind: str) -> None:
    pytorch_cell = pytorch_own(f"{kind}_cell")

    @composite(f"{kind}.data")
    def packed(x: Any, sizes: Any, *rest: Any) -> tuple[Any, ...]:
        return _layers(kind, x, sizes.tolist(), *rest)

    @composite(f"{kind}.input")
    def padded(x: Any, *rest: Any) -> tuple[Any, ...]:
        *options, batch_first = rest
        x = x.transpose(0, 1) if batch_first else x
        steps, batch, _ = x.shape
        out, *ends = _layers(kind, x.flatten(0, 1), [batch] * steps, *options)
        out = out.unflatten(0, (steps, batch))
        return out.transpose(0, 1) if batch_first else out, *ends

    @composite(f"{kind}_cell")
    def cell(x: Any, start: Any, *weights: Any) -> Any:
        state, (of_x, of_h) = start if kind == "lstm" else [start], weights[:2]
        if x.shape[1:] != of_x.shape[1:] or any(each.shape != (len(x), of_h.shape[1]) for each in state):
            return pytorch_cell(x, start, *weights)
        _, end = _scan(kind, x, [len(x)], state, _Weights(*weights), False)
        return tuple(end) if kind == "lstm" else end[0]


for _kind in ("lstm", "gru", "rnn_tanh", "rnn_relu"):
    _register(_kind)

exact("It moves the weights into one buffer.", "_cudnn_rnn_flatten_weight")
refused(
    "it is one vendor's kernel. Use nn.LSTM, nn.GRU, nn.RNN or their cells",
    """_cudnn_rnn _cudnn_rnn_backward mkldnn_rnn_layer mkldnn_rnn_layer_backward _thnn_fused_lstm_cell
    _thnn_fused_lstm_cell_backward_impl _thnn_fused_gru_cell _thnn_fused_gru_cell_backward""",
)
