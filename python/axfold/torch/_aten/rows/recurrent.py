"""nn.RNN, nn.GRU, nn.LSTM and their cells, which PyTorch would hand to oneDNN or cuDNN."""

from collections.abc import Sequence
from typing import Any

import torch

from ..composing import pytorch_own
from ..table import composite, exact, refused
from .recurrence import Weights, scan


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
        outputs: list[Any] = []
        for place in range(layer * directions, (layer + 1) * directions):
            own = parameters[place * count : (place + 1) * count]
            weights = Weights(*own) if has_biases else Weights(own[0], own[1], None, None, *own[2:])
            out, *end = scan(kind, x, sizes, [each[place] for each in start], weights, bool(outputs))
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
        _, *end = scan(kind, x, [len(x)], state, Weights(*weights), False)
        return tuple(end) if kind == "lstm" else end[0]


for _kind in ("lstm", "gru", "rnn_tanh", "rnn_relu"):
    _register(_kind)

exact("It moves the weights into one buffer.", "_cudnn_rnn_flatten_weight")
refused(
    "it is one vendor's kernel. Use nn.LSTM, nn.GRU, nn.RNN or their cells",
    """_cudnn_rnn _cudnn_rnn_backward mkldnn_rnn_layer mkldnn_rnn_layer_backward _thnn_fused_lstm_cell
    _thnn_fused_lstm_cell_backward_impl _thnn_fused_gru_cell _thnn_fused_gru_cell_backward""",
)
