"""Convolution in three dimensions, on axfold's Tensors, from that in two."""

from typing import Any

from .... import _core
from .images import in_steps


@in_steps
def conv(
    x: Any, weight: Any, bias: Any, *, stride: Any, padding: Any, dilation: Any, groups: int, out: Any
) -> Any:
    """The taps along the depth become channels, so the sum runs over (channel, depth, row, column)."""
    batch, channels, _, *plane = x.shape
    outputs, inputs, taps, *window = weight.shape
    x = _core.permute_dims(x, (0, 2, 1, 3, 4))
    if padding[0]:
        x = _core.pad(x, [(0, 0), (padding[0], padding[0]), (0, 0), (0, 0), (0, 0)])
    room = x.shape[1] - (taps - 1) * dilation[0]
    met = _core.stack([x[:, tap * dilation[0] :][:, : room : stride[0]] for tap in range(taps)], axis=3)
    found = _core.conv(
        _core.reshape(met, (batch * met.shape[1], channels * taps, *plane)),
        _core.reshape(weight, (outputs, inputs * taps, *window)),
        *(bias, stride[1:], padding[1:], dilation[1:], groups),
        out=out,
    )
    return _core.permute_dims(_core.reshape(found, (*met.shape[:2], *found.shape[1:])), (0, 2, 1, 3, 4))


@in_steps
def conv_transpose(
    x: Any,
    weight: Any,
    bias: Any,
    *,
    stride: Any,
    padding: Any,
    output_padding: Any,
    dilation: Any,
    groups: int,
    out: Any,
) -> Any:
    """Each plane gives one for each tap along the depth, and those that fall together are summed."""
    batch, channels, depth, *plane = x.shape
    _, outputs, taps, *window = weight.shape
    found = _core.conv_transpose(
        _core.reshape(_core.permute_dims(x, (0, 2, 1, 3, 4)), (batch * depth, channels, *plane)),
        _core.reshape(weight, (channels, outputs * taps, *window)),
        *(None, stride[1:], padding[1:], output_padding[1:], dilation[1:], groups),
        out=out,
    )
    outputs, plane = outputs * groups, found.shape[2:]
    found = _core.permute_dims(
        _core.reshape(found, (batch, depth, outputs, taps, *plane)), (0, 2, 1, 3, 4, 5)
    )
    falls_on = [place * stride[0] + tap * dilation[0] for place in range(depth) for tap in range(taps)]
    length = falls_on[-1] + 1 + output_padding[0]
    sums = _core.segment_sum(
        _core.reshape(found, (batch, outputs, depth * taps, *plane)), falls_on, length, 2
    )
    sums = sums[:, :, padding[0] : length - padding[0]]
    return sums if bias is None else _core.add(sums, _core.reshape(bias, (outputs, 1, 1, 1)))
