"""Samples for the rows that PyTorch's lists do not reach."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
import torchvision

aten = torch.ops.aten
FLOATS = (torch.float32, torch.float64, torch.bfloat16, torch.float16)
WIDE = FLOATS[:2]


class OwnSample(NamedTuple):
    function: Callable
    shapes: tuple  # it is given a random tensor of each
    dtypes: tuple = FLOATS
    gradient: bool = False
    reference: Callable | None = None  # where PyTorch has no kernel for the CPU, or a rough one


OWN_SAMPLES = {}


def add(name, function, *shapes, **options):
    OWN_SAMPLES[name] = OwnSample(function, shapes, **options)


def _positive(x):
    return x.abs() + 0.5


# ---- Casts, sparse tensors and images

add("type_as", lambda x: (x.type_as(torch.ones(1, dtype=torch.half)), x.to(torch.ones(1).bfloat16())), (9,))
add(
    "to_dense",
    lambda x: [y.to_dense() for y in (x.to_sparse(), x.to_sparse_csr(), x[0, 0].to_sparse())],
    (3, 4),
)
add(
    "to_dense_repeated",
    lambda x: torch.sparse_coo_tensor([[2, 0, 2]], x, (4, 2)).to_dense(),
    (3, 2),
    gradient=True,
)


def _coded(x):
    image = (x.nan_to_num(0, 0, 0).clamp(-3, 3) * 40 + 128).byte()
    files = torchvision.io.encode_jpeg(image), torchvision.io.encode_png(image)
    return files, [torchvision.io.decode_image(file) for file in files]


add("images", _coded, (3, 50, 70), dtypes=[torch.float32])

# ---- Elementwise

add("add_relu", lambda x, y: (aten._add_relu(x, y, alpha=2), aten._add_relu(x, 0.3)), (9,), (9,), dtypes=WIDE)
add("glu_jvp", lambda x, dx: aten.glu_jvp(F.glu(x), x, dx, 1), (3, 8), (3, 8), dtypes=WIDE)
add("foreach_pow", lambda x, y: torch._foreach_pow(1.5, [x, y]), (9,), (2, 3))
add("powsum", lambda x, y: (aten._foreach_powsum([x, y], 3), aten.linalg__powsum(y, 2, [1])), (9,), (2, 3))


def _foreach_add_tensor(x, y, step):
    torch._foreach_add_([x, y], step, alpha=2)
    return torch._foreach_add([x, y], step, alpha=3)


add("foreach_add_tensor", _foreach_add_tensor, (9,), (2, 3), (), dtypes=WIDE)

# ---- Training


def _steps(optimizer, x, gradients, **options):
    x = x.clone()
    stepper = optimizer([x], **options)
    for gradient in gradients:
        x.grad = gradient.clone()
        stepper.step()
    return x


for _kind, _options in (
    (torch.optim.SGD, {"momentum": 0.9, "nesterov": True}),
    (torch.optim.Adam, {"amsgrad": True}),
    (torch.optim.AdamW, {}),
    (torch.optim.Adagrad, {"lr_decay": 0.1}),
):
    for _form, _lr in (("foreach", 0.1), ("fused", 0.1), ("fused", torch.tensor(0.125))):
        _function = partial(_steps, _kind, lr=_lr, weight_decay=0.1, **{_form: True}, **_options)
        add(f"{_kind.__name__}.{_form}.{type(_lr).__name__}", _function, (37,), (3, 37), dtypes=WIDE)


def _unscale(x):
    x, found, scale = x.clone(), torch.zeros(1), torch.full((1,), 8.0)
    tracker = torch.ones(1, dtype=torch.int32)
    torch._amp_foreach_non_finite_check_and_unscale_([x], found, scale.reciprocal())
    torch._amp_update_scale_(scale, tracker, found, 2.0, 0.5, 2)
    return x, found, scale, tracker


add("unscale", _unscale, (9,), dtypes=[torch.float32])

# ---- Ranges, windows and draws

add(
    "range",
    lambda x: (aten.range(0, 2, dtype=x.dtype), aten.range(0, 2, 0.3, dtype=x.dtype)),
    (),
    dtypes=WIDE,
)
add("fftfreq", lambda x: [f(9, 0.3, dtype=x.dtype) for f in (torch.fft.fftfreq, torch.fft.rfftfreq)], ())


def _windows(window, rest, x):
    return [window(11, *rest[:count], dtype=x.dtype) for count in range(len(rest) + 1)]


for _name, _rest in {
    "bartlett": (),
    "blackman": (),
    "hann": (),
    "hamming": (0.6, 0.4),
    "kaiser": (7.0,),
}.items():
    add(
        f"{_name}_window",
        partial(_windows, getattr(torch, f"{_name}_window"), (False, *_rest)),
        (),
        dtypes=WIDE,
    )


def _draws(x):
    positive, share = _positive(x.nan_to_num(0, 0, 0).clamp(-3, 3)), torch.full_like(x, 0.3)
    return (
        *(aten._sample_dirichlet(positive), aten._standard_gamma(positive), torch.poisson(positive)),
        *(torch.binomial(positive.ceil(), share), aten.normal_functional(x)),
        aten.bernoulli.Tensor_out(x, share, out=torch.empty_like(x)),
        aten.bernoulli.float_out(x, 0.3, out=torch.empty_like(x)),
        aten.normal.out(x, out=torch.empty_like(x)),
        aten.rrelu_with_noise_functional(x, torch.zeros_like(x), training=True),
        torch.randperm(9),
        torch.randperm(9, generator=None, out=torch.empty(9, dtype=torch.int64)),
    )


def _gamma_slope(shape, draw):
    """By a central difference, as PyTorch's own is a fit with four digits."""
    a, x = _positive(shape).double(), _positive(draw).double()
    density = ((a - 1) * x.log() - x - a.lgamma()).exp()
    return ((torch.igamma(a - 1e-5, x) - torch.igamma(a + 1e-5, x)) / 2e-5 / density).to(shape.dtype)


add(
    "gamma_slope",
    lambda a, x: aten._standard_gamma_grad(_positive(a), _positive(x)),
    (9,),
    (9,),
    dtypes=[torch.float32],
    reference=_gamma_slope,
)
add(
    "beta_slope",
    lambda a, x: torch._dirichlet_grad(x.sigmoid(), _positive(a), _positive(a) + 1),
    (9,),
    (9,),
    dtypes=[torch.float32],
    # With a second concentration of 1, a draw is u ** (1 / a). PyTorch's own is a fit.
    reference=lambda a, x: -x.exp() * F.logsigmoid(x) / _positive(a),
)
add("draws", _draws, (3, 4), dtypes=WIDE)
add(
    "fused_dropout",
    lambda x: aten._fused_dropout(x, 1.0),
    (9,),
    reference=lambda x: (x, torch.ones_like(x, dtype=torch.uint8)),
)

# ---- Reductions, and writes by index

_REPEATED = torch.tensor([2, 0, 2, 1, 2])
_MASK = torch.arange(12).view(3, 4) % 3 == 1


def _masked_softmax(x, gradient):
    found = aten._masked_softmax(x, _MASK, 1, 2)
    return found, aten._masked_softmax_backward(gradient, found, _MASK, 1)


def _bag_gradient(weight, gradient):
    _, bags, sizes, winners = aten._embedding_bag(weight, _REPEATED, torch.tensor([0, 2]), mode=1)
    return aten._embedding_bag_dense_backward(gradient, _REPEATED, bags, sizes, winners, 3, False, 1, None)


add("masked_softmax", _masked_softmax, (3, 4), (3, 4))
add("bag_gradient", _bag_gradient, (3, 4), (2, 4), dtypes=WIDE)
add("embedding_renorm", lambda x: aten.embedding_renorm(x, _REPEATED, 1.0, 2.0), (4, 5))
add("euclidean_dist", aten._euclidean_dist, (3, 4), (5, 4), dtypes=WIDE, gradient=True)
add("scatter_value", lambda x: x.scatter(0, _REPEATED, 0.3, reduce="add"), (4,), dtypes=WIDE)
add("unique", lambda x: x.round().abs().unique(return_inverse=True, return_counts=True), (3, 9))
add("unique_rows", lambda x: aten.unique_dim_consecutive(x.sign(), 0, True, True), (19, 1))

# ---- Products and attention


def _fused_attention(x, inner, inner_bias, outer, outer_bias):
    return aten._native_multi_head_attention(x, x, x, 4, 2, inner, inner_bias, outer, outer_bias)


def _encoder_layer(x, inner, inner_bias, squares, vectors):
    attention = (inner, inner_bias, squares[0], vectors[0])
    rest = (*vectors[1:5], squares[1], vectors[5], squares[2], vectors[6])
    return aten._transformer_encoder_layer_fwd(x, 4, 2, *attention, True, False, 1e-5, *rest)


add("addmm_activation", partial(aten._addmm_activation, use_gelu=True), (5,), (3, 4), (4, 5), dtypes=WIDE)
add("grouped_mm", lambda a, b: aten._grouped_mm(a, b), (2, 8, 16), (2, 16, 8), dtypes=FLOATS[::2])
add("fused_attention", _fused_attention, (2, 3, 4), (12, 4), (12,), (4, 4), (4,), dtypes=WIDE)
add("encoder_layer", _encoder_layer, (2, 3, 4), (12, 4), (12,), (3, 4, 4), (7, 4), dtypes=WIDE)

# ---- Layers

_IMAGE = (2, 3, 5, 7)


def _batch_norms(x, weight, bias, mean, variance):
    state = (weight, bias, mean.clone(), _positive(variance))
    return (
        aten._batch_norm_no_update(x, *state, 0.1, 1e-5)[0],
        aten._native_batch_norm_legit_no_training(x, *state, 0.1, 1e-5)[0],
        aten._batch_norm_with_update_functional(x, *state, 0.1, 1e-5),
        aten._native_batch_norm_legit_functional(x, *state, True, 0.1, 1e-5),
        aten._native_batch_norm_legit(x, weight, bias, True, 0.1, 1e-5),
        aten.batch_norm_update_stats(x, *state[2:], 0.1),
        state,
    )


def _cudnn_batch_norm(x, weight, bias, gradient):
    found, *saved, reserve = aten.cudnn_batch_norm(x, weight, bias, None, None, True, 0.1, 1e-5)
    return found, aten.cudnn_batch_norm_backward(x, gradient, weight, None, None, *saved, 1e-5, reserve)


def _native_batch_norm(x, weight, bias, gradient):
    found, *saved = aten.native_batch_norm(x, weight, bias, None, None, True, 0.1, 1e-5)
    return found, aten.native_batch_norm_backward(
        gradient, x, weight, None, None, *saved, True, 1e-5, [True] * 3
    )


def _fused_rms_gradient(x, weight, gradient):
    scale = (x.square().mean(-1, keepdim=True) + 1e-5).rsqrt()
    return aten._fused_rms_norm_backward(gradient, x, [4], scale, weight, [True, True])


def _rms_gradient(x, weight, gradient):
    return torch.func.vjp(lambda x, weight: F.rms_norm(x, [4], weight, 1e-5), x, weight)[1](gradient)


add("batch_norms", _batch_norms, _IMAGE, *[(3,)] * 4, dtypes=WIDE)
add(
    "cudnn_batch_norm",
    _cudnn_batch_norm,
    _IMAGE,
    (3,),
    (3,),
    _IMAGE,
    dtypes=WIDE,
    reference=_native_batch_norm,
)
add("rms_gradient", _fused_rms_gradient, (3, 4), (4,), (3, 4), dtypes=WIDE, reference=_rms_gradient)
add(
    "weight_norm",
    lambda v, g: aten._weight_norm_interface(v, g)[0],
    (3, 4),
    (3, 1),
    dtypes=WIDE,
    gradient=True,
)
add("conv_tbc", partial(aten.conv_tbc, pad=1), (5, 2, 3), (2, 3, 4), (4,), dtypes=WIDE, gradient=True)
add(
    "affine_grid",
    lambda x: F.affine_grid(x, _IMAGE, align_corners=False),
    (2, 2, 3),
    dtypes=WIDE,
    gradient=True,
)
for _name in ("bicubic", "lanczos"):
    _function = partial(F.interpolate, size=(3, 9), mode=_name, antialias=True)
    add(f"{_name}_antialias", _function, _IMAGE, dtypes=WIDE, gradient=True)


def _boxes(x):
    return torch.cat([x, x + _positive(x.flip(1))], 1) * 2


add("nms", lambda x, scores: torchvision.ops.nms(_boxes(x), scores, 0.25), (30, 2), (30,), dtypes=WIDE)
add(
    "roi_align",
    lambda x, corners: torchvision.ops.roi_align(x, list(_boxes(corners.detach()).chunk(2)), (2, 3)),
    (2, 3, 5, 6),
    (6, 2),
    dtypes=WIDE,
    gradient=True,
)
