"""The activations of torch.nn and their gradients, each in one pass."""

from typing import Any

import torch

from ..arrays import empty
from ..formula import Formula, Value
from ..promotion import is_inexact, promoted
from ..table import EXACT, Unsupported, computed, decomposed


def _ramp(x: Value) -> Value:
    return (x + 3).max(0).min(6)


def _mish_slope(x: Value) -> Value:
    t = x.softplus().tanh()
    return (1 - t.square()).fma(x.sigmoid() * x, t)


RELU = Formula(lambda x: x.relu())
ADD_RELU = Formula(lambda a, b, alpha: b.fma(alpha, a).relu())
THRESHOLD = Formula(lambda x, threshold, other, value: (x <= threshold).select(value, other))
LEAKY_RELU = Formula(lambda x, slope: (x > 0).select(1, slope) * x)
LEAKY_RELU_BACKWARD = Formula(lambda x, g, slope: (x > 0).select(1, slope) * g)
PRELU_WEIGHT_BACKWARD = Formula(lambda x, g: (x > 0).select(0, x * g))
ELU = Formula(lambda x, above, below, rate: (x > 0).select(x * above, (x * rate).expm1() * below))
ELU_BACKWARD = Formula(
    lambda g, x, above, below, rate: (x > 0).select(above, (x * rate).exp() * below * rate) * g
)
ELU_BACKWARD_FROM_RESULT = Formula(
    lambda g, y, above, below, rate: (y > 0).select(above, (y + below) * rate) * g
)
GELU = {"none": Formula(lambda x: x.gelu()), "tanh": Formula(lambda x: x.gelu_tanh())}
GELU_BACKWARD = {
    "none": Formula(lambda g, x: x.gelu_slope() * g),
    "tanh": Formula(lambda g, x: x.gelu_tanh_slope() * g),
}
SOFTPLUS = Formula(lambda x, beta, limit: ((z := x * beta) > limit).select(x, z.softplus() / beta))
SOFTPLUS_BACKWARD = Formula(lambda g, x, beta, limit: ((z := x * beta) > limit).select(g, z.sigmoid() * g))
HARDTANH = Formula(lambda x, low, high: x.max(low).min(high))
HARDSHRINK = Formula(lambda x, limit, other: (x.abs() <= limit).select(0, other))
SOFTSHRINK = Formula(lambda x, limit: (x.abs() <= limit).select(0, x - x.sign() * limit))
LOG_SIGMOID = Formula(lambda x: 0 - (-x).softplus())
DECAY = Formula(lambda x: (-x.abs()).exp())
LOG_SIGMOID_BACKWARD = Formula(lambda x, g: (-x).sigmoid() * g)
GATED = Formula(lambda a, gate: gate.sigmoid() * a)
GATE_BACKWARD = Formula(lambda g, a, gate: (1 - (s := gate.sigmoid())) * s * a * g)

computed("relu")(RELU)
computed("silu")(Formula(lambda x: x.silu()))
computed("silu_backward")(Formula(lambda g, x: (1 - (s := x.sigmoid())).fma(x, 1) * s * g))
computed("mish")(Formula(lambda x: x.softplus().tanh() * x))
computed("mish_backward")(Formula(lambda g, x: _mish_slope(x) * g))
computed("sigmoid_backward")(Formula(lambda g, y: (1 - y) * g * y))
computed("tanh_backward")(Formula(lambda g, y: (-y).fma(y, 1) * g))
computed("hardsigmoid")(Formula(lambda x: _ramp(x) / 6))
computed("hardsigmoid_backward")(Formula(lambda g, x: (g * (1 / 6)).keep(x.abs() < 3, 0)))
computed("hardswish")(Formula(lambda x: _ramp(x) * x / 6))
computed("hardswish_backward")(
    Formula(lambda g, x: (x <= -3).select(0, (x >= 3).select(g, x.fma(1 / 3, 0.5) * g)))
)
computed("hardtanh_backward")(Formula(lambda g, x, low, high: ((x > low) & (x < high)).select(g, 0)))
computed("hardshrink_backward softshrink_backward")(
    Formula(lambda g, x, limit: (x.abs() <= limit).select(0, g))
)


@computed("_add_relu.Tensor _add_relu.Scalar")
def add_relu(a: Any, b: Any, alpha: Any = 1, *, out: Any = None) -> Any:
    return ADD_RELU(a, b, alpha, out=out) if is_inexact(promoted(a, b)) else EXACT


@computed("threshold")
def threshold(x: Any, threshold: Any, value: Any, *, out: Any = None) -> Any:
    return THRESHOLD(x, threshold, x, value, out=out) if is_inexact(x.dtype) else EXACT


@computed("threshold_backward")
def threshold_backward(g: Any, x: Any, threshold: Any) -> Any:
    return THRESHOLD(x, threshold, g, 0) if is_inexact(x.dtype) or is_inexact(g.dtype) else EXACT


@computed("hardtanh")
def hardtanh(x: Any, low: Any = -1, high: Any = 1, *, out: Any = None) -> Any:
    return HARDTANH(x, low, high, out=out) if is_inexact(x.dtype) else EXACT


@computed("leaky_relu")
def leaky_relu(x: Any, slope: Any = 0.01, *, out: Any = None) -> Any:
    return LEAKY_RELU.run(x.dtype, x, slope, out=out)


@computed("leaky_relu_backward")
def leaky_relu_backward(g: Any, x: Any, slope: Any, is_result: bool) -> Any:
    if is_result and slope < 0:
        raise Unsupported(f"with a slope of {slope} the result hides the input's sign. Use inplace=False")
    return LEAKY_RELU_BACKWARD(x, g, slope)


@computed("_prelu_kernel")
def prelu(x: Any, weight: Any) -> Any:
    if weight.dtype is not x.dtype:
        raise Unsupported(f"the weight must be {x.dtype}, not {weight.dtype}")
    return LEAKY_RELU.run(x.dtype, x, weight)


@computed("_prelu_kernel_backward")
def prelu_backward(g: Any, x: Any, weight: Any) -> Any:
    return LEAKY_RELU_BACKWARD.run(x.dtype, x, g, weight), PRELU_WEIGHT_BACKWARD.run(x.dtype, x, g)


@computed("elu")
def elu(x: Any, alpha: Any = 1, scale: Any = 1, input_scale: Any = 1, *, out: Any = None) -> Any:
    return ELU.run(x.dtype, x, scale, alpha * scale, input_scale, out=out)


@computed("celu")
def celu(x: Any, alpha: Any = 1.0, *, out: Any = None) -> Any:
    return elu(x, alpha, 1, 1 / alpha, out=out)


@computed("elu_backward")
def elu_backward(g: Any, alpha: Any, scale: Any, input_scale: Any, is_result: bool, x: Any) -> Any:
    if is_result and alpha < 0:
        raise Unsupported(f"with alpha={alpha} the result hides the input's sign. Use inplace=False")
    return (ELU_BACKWARD_FROM_RESULT if is_result else ELU_BACKWARD)(g, x, scale, alpha * scale, input_scale)


@computed("gelu")
def gelu(x: Any, *, approximate: str = "none", out: Any = None) -> Any:
    return GELU[approximate](x, out=out)


@computed("gelu_backward")
def gelu_backward(g: Any, x: Any, *, approximate: str = "none") -> Any:
    return GELU_BACKWARD[approximate](g, x)


@computed("softplus")
def softplus(x: Any, beta: Any = 1, threshold: Any = 20, *, out: Any = None) -> Any:
    return SOFTPLUS.run(x.dtype, x, beta, threshold, out=out)


computed("softplus_backward")(SOFTPLUS_BACKWARD)


@computed("hardshrink")
def hardshrink(x: Any, limit: Any = 0.5, *, out: Any = None) -> Any:
    return HARDSHRINK.run(x.dtype, x, limit, x, out=out)


@computed("softshrink")
def softshrink(x: Any, limit: Any = 0.5, *, out: Any = None) -> Any:
    if not 0 <= limit <= torch.finfo(x.dtype).max:
        raise Unsupported(f"lambd={limit} is negative, or beyond {x.dtype}")
    return SOFTSHRINK.run(x.dtype, x, limit, out=out)


@computed("log_sigmoid_forward")
def log_sigmoid(x: Any) -> Any:
    """Only PyTorch's CPU kernel reads the buffer, in a backward pass outside the switch."""
    if not x.is_cpu:
        return LOG_SIGMOID.run(x.dtype, x), empty((0,), x)
    return tuple(each.run(x.dtype, x, out=empty(x.shape, x)) for each in (LOG_SIGMOID, DECAY))


@computed("log_sigmoid_backward")
def log_sigmoid_backward(g: Any, x: Any, buffer: Any) -> Any:
    return LOG_SIGMOID_BACKWARD(x, g)


def _halves(x: Any, dim: int) -> Any:
    if not x.ndim or x.shape[dim] % 2:
        raise Unsupported(f"axis {dim} of shape {list(x.shape)} has no two halves")
    return x.tensor_split(2, dim)


@computed("glu")
def glu(x: Any, dim: int = -1, *, out: Any = None) -> Any:
    return GATED.run(x.dtype, *_halves(x, dim), out=out)


@decomposed("glu_jvp")
def glu_jvp(y: Any, x: Any, tangent: Any, dim: int) -> Any:
    (a, gate), (of_a, of_gate) = _halves(x, dim), _halves(tangent, dim)
    return GATED(of_a, gate) + GATE_BACKWARD(of_gate, a, gate)


@computed("glu_backward")
def glu_backward(g: Any, x: Any, dim: int) -> Any:
    gradient = empty(x.shape, x)
    (a, gate), (of_a, of_gate) = _halves(x, dim), _halves(gradient, dim)
    if g.shape != a.shape:
        raise Unsupported(f"a gradient of shape {list(g.shape)} does not fit {list(a.shape)}")
    GATED.run(x.dtype, g, gate, out=of_a)
    GATE_BACKWARD.run(x.dtype, g, a, gate, out=of_gate)
    return gradient
