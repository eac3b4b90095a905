"""Convolution, pooling, resampling, norms and class losses: what op_db's samples do not show."""

from math import inf, nan

import axfold as af
import pytest
import torch
from axfold.torch import NotReproducibleError, reproducible
from sameness import MODES, noise, same_bits
from torch.nn import functional as F

aten = torch.ops.aten
IMAGES, VOLUMES = (3, 16, 9, 10), (3, 8, 5, 6, 7)


def warp(x, *settings):
    rank = x.ndim - 2
    grid = (torch.arange(4**rank * rank).view(1, *[4] * rank, rank) * 37 % 101 * 2 - 101) / 64
    return F.grid_sample(x, grid.to(x.dtype).expand(len(x), *grid.shape[1:]), *settings, align_corners=False)


# A layer, and the shapes of x and of its parameters.
LAYERS = {
    "conv": (lambda x, w, b: F.conv2d(x, w, b, 2, 1), IMAGES, (20, 16, 3, 3), (20,)),
    "few_filters": (lambda x, w: F.conv2d(x, w, None, 1, 1), IMAGES, (3, 16, 3, 2)),
    "depthwise": (lambda x, w: F.conv2d(x, w, None, 1, 2, 1, 16), IMAGES, (16, 1, 5, 5)),
    "transposed": (lambda x, w: F.conv_transpose2d(x, w, None, 2, 1, 1, 2), IMAGES, (16, 9, 3, 2)),
    "conv1d": (lambda x, w: F.conv1d(x, w, padding="same", dilation=2), (3, 4, 30), (5, 4, 3)),
    "conv3d": (lambda x, w, b: F.conv3d(x, w, b, 2, 1, (2, 1, 1), 2), VOLUMES, (6, 4, 2, 3, 2), (6,)),
    "transposed3d": (lambda x, w, b: F.conv_transpose3d(x, w, b, 2, 1, 1), VOLUMES, (8, 2, 3, 2, 2), (2,)),
    "max_pool1d": (lambda x: F.max_pool1d(x, 3, 2, ceil_mode=True), (3, 4, 30)),
    "max_pool2d": (lambda x: F.max_pool2d(x, 3, 1, 1), IMAGES),
    "max_pool3d": (lambda x: F.max_pool3d(x, 2, 1), VOLUMES),
    "adaptive_max": (lambda x: F.adaptive_max_pool2d(x, (4, 7)), IMAGES),
    "avg_pool2d": (lambda x: F.avg_pool2d(x, 2), IMAGES),
    "avg_pool3d": (lambda x: F.avg_pool3d(x, 3, 2, 1, True, False), VOLUMES),
    "divisor": (lambda x: F.avg_pool2d(x, 3, 2, 1, True, divisor_override=7), IMAGES),
    "adaptive_avg": (lambda x: F.adaptive_avg_pool3d(x, (2, 4, 3)), VOLUMES),
    "nearest": (lambda x: F.interpolate(x, scale_factor=1.7), IMAGES),
    "trilinear": (lambda x: F.interpolate(x, (7, 3, 9), mode="trilinear"), VOLUMES),
    "cubic_in_place": (lambda x: F.interpolate(x, scale_factor=(1.05, 2), mode="bicubic"), IMAGES),
    "antialiased": (lambda x: F.interpolate(x, (4, 13), mode="bicubic", antialias=True), IMAGES),
    "grid": (lambda x: warp(x, "bicubic", "reflection"), IMAGES),
    "grid3d": (warp, VOLUMES),
    "layer_norm": (lambda x, w, b: F.layer_norm(x, w.shape, w, b), IMAGES, (9, 10), (9, 10)),
    "bare_layer_norm": (lambda x: F.layer_norm(x, (300,)), (3, 300)),
    "rms_norm": (lambda x, w: F.rms_norm(x, w.shape, w), (3, 5, 300), (300,)),
    "group_norm": (lambda x, w, b: F.group_norm(x, 2, w, b), IMAGES, (16,), (16,)),
    "instance_norm": (lambda x, w, b: F.instance_norm(x, None, None, w, b), IMAGES, (16,), (16,)),
    "batch_norm": (lambda x, w, b: F.batch_norm(x, b.detach(), w.detach().abs(), w, b), IMAGES, (16,), (16,)),
    "flat_training": (lambda x: F.batch_norm(x, None, None, training=True), (40, 16)),
    "training": (lambda x, w, b: F.batch_norm(x, None, None, w, b, True), IMAGES, (16,), (16,)),
}
if "lanczos" in F.interpolate.__doc__:
    LAYERS["lanczos"] = lambda x: F.interpolate(x, (4, 13), mode="lanczos", antialias=True), IMAGES


def with_gradients(layer, inputs):
    inputs = [each.detach().requires_grad_() for each in inputs]
    found = layer(*inputs)
    pattern = torch.arange(found[0].numel()).view(found.shape[1:]) % 7 - 3
    return found, *torch.autograd.grad(found, inputs, pattern.to(found.dtype).expand_as(found))


def channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1) if x.ndim > 2 else x


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("name", LAYERS)
def test_the_bits_hold_in_any_mode_layout_and_batch(name, dtype):
    layer, *shapes = LAYERS[name]
    x, *parameters = inputs = [each.to(dtype) for each in noise(*shapes)]
    with reproducible():
        expected = with_gradients(layer, inputs)
        for mode in MODES:
            with mode():
                assert same_bits(layer(*inputs), expected[0])
        assert all(map(same_bits, with_gradients(layer, map(channels_last, inputs)), expected))
        if "training" not in name:
            alone = with_gradients(layer, [x[1:2], *parameters])
            assert same_bits(alone[0], expected[0][1:2])
            assert same_bits(alone[1], expected[1][1:2])


@pytest.mark.parametrize("name", LAYERS)
def test_results_and_gradients_are_pytorchs(name):
    layer, *shapes = LAYERS[name]
    inputs = noise(*shapes, dtype=torch.float64)
    with reproducible():
        found = with_gradients(layer, inputs)
    torch.testing.assert_close(found, with_gradients(layer, inputs), rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("name", [name for name in LAYERS if name != "instance_norm"])
def test_sixteen_bits_are_worked_on_in_float32_and_rounded_once(name, dtype):
    layer, *shapes = LAYERS[name]
    inputs = [each.to(dtype) for each in noise(*shapes)]
    with reproducible():
        wide = with_gradients(layer, [each.float() for each in inputs])
        assert all(map(same_bits, with_gradients(layer, inputs), (each.to(dtype) for each in wide)))


def test_batch_norm_has_axfolds_bits_under_every_name():
    x, w, b = noise(IMAGES, (16,), (16,))
    x = (x + 100).bfloat16()
    expected = af.batch_norm(x, None, None, w, b).bfloat16()
    statistics = []
    with reproducible():
        for run in (
            lambda *running: F.batch_norm(x, *running, w, b, True, 0.25),
            lambda *running: aten._native_batch_norm_legit(x, w, b, *running, True, 0.25, 1e-5)[0],
            lambda *running: aten._batch_norm_with_update(x, w, b, *running, 0.25, 1e-5)[0],
            lambda *running: aten.cudnn_batch_norm(x, w, b, *running, True, 0.25, 1e-5)[0],
        ):
            statistics.append(torch.ones(2, 16))
            assert same_bits(run(*statistics[-1]), expected)
            assert same_bits(statistics[-1], statistics[0])
    var, mean = torch.var_mean(x.double(), (0, 2, 3))
    torch.testing.assert_close(statistics[0], (0.75 + 0.25 * torch.stack([mean, var])).float())


def test_running_statistics_of_sixteen_bits_do_not_depend_on_the_mode():
    (x,) = noise(IMAGES)
    found = []
    with reproducible():
        for mode in MODES:
            layer = torch.nn.BatchNorm2d(16, dtype=torch.bfloat16)
            with mode():
                layer(x.bfloat16())
            found.append(torch.stack([layer.running_mean, layer.running_var]))
    assert found[0][0].count_nonzero() == 16
    assert all(same_bits(each, found[0]) for each in found)


@pytest.mark.parametrize("size", [(24, 24), (61, 7), (37, 100), (1, 53)])
@pytest.mark.parametrize(
    "options",
    [{"mode": "nearest"}, {"mode": "bicubic", "align_corners": True}]
    + [{"mode": mode, "antialias": flag} for mode in ("bilinear", "bicubic") for flag in (False, True)]
    + [{"mode": "lanczos", "antialias": True}] * ("lanczos" in LAYERS),
    ids=str,
)
def test_bytes_are_resized_to_pytorchs_own_values(options, size):
    x = torch.randint(256, (2, 3, 37, 53), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    with reproducible():
        found = F.interpolate(x, size, **options)
    assert torch.equal(found, F.interpolate(x, size, **options))


@pytest.mark.parametrize(
    "pool",
    [
        lambda x: F.max_pool3d(x, 2, 1, 1, return_indices=True),
        lambda x: F.max_pool2d(x[0], 3, 2, 1, ceil_mode=True, return_indices=True),
        lambda x: F.adaptive_max_pool3d(x, (2, 4, 3), return_indices=True),
    ],
)
def test_an_index_is_the_first_of_equals_or_the_last_nan(pool):
    kinds = torch.tensor([-inf] * 12 + [0.0, 0.0, 1.0, nan])
    x = kinds[torch.randint(len(kinds), VOLUMES, generator=torch.Generator().manual_seed(0))]
    with reproducible():
        found = pool(x)
    torch.testing.assert_close(found, pool(x), rtol=0, atol=0, equal_nan=True)


def test_unpooling_keeps_the_last_of_a_repeated_index():
    with reproducible():
        found = F.max_unpool1d(torch.tensor([[1.0, 2, 3]]), torch.tensor([[1, 1, 2]]), 2, 1)
    assert found.tolist() == [[0, 2, 3, 0]]


def test_a_grid_in_several_pieces_gives_each_point_its_own_bits():
    x, grid = noise((2, 60, 8, 8), (2, 1, 5000, 2))
    x[:, :, 0, 0], grid[:, :, 0], grid[:, :, 1] = inf, 9, nan
    with reproducible():
        found = F.grid_sample(x, grid, align_corners=True)
        assert same_bits(found[1:, ..., 4000:], F.grid_sample(x[1:], grid[1:, :, 4000:], align_corners=True))
    assert not found[..., :2].any()


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
def test_cross_entropy_has_axfolds_bits_and_ignores_nan_in_an_ignored_row(reduction):
    logits, weight = noise((200, 11), (11,))
    targets = torch.arange(200) % 11
    logits[3], targets[3], weight = nan, -100, weight.abs()
    with reproducible():
        found = F.cross_entropy(logits, targets, weight, reduction=reduction)
    assert same_bits(found, af.cross_entropy(logits, targets, weight, reduction=reduction))


def test_ctc_does_not_depend_on_the_batch_or_its_padding():
    (logits,) = noise((12, 3, 5))
    targets, frames, lengths = torch.tensor([[1, 1, 2, 4], [3, 2, 0, 0], [2, 2, 2, 2]]), [12, 7, 5], [4, 2, 4]

    def losses(logits, *rest):
        found = F.ctc_loss(logits.log_softmax(2), *rest, reduction="none", zero_infinity=True)
        return found, *torch.autograd.grad(found.sum(), logits)

    with reproducible():
        found = losses(logits.requires_grad_(), targets, frames, lengths)
        alone = losses(logits[:7, 1:2], targets[1, :2], [7], [2])
    assert same_bits(found[0][1:2], alone[0])
    assert same_bits(found[1][:7, 1:2], alone[1])
    torch.testing.assert_close(found, losses(logits, targets, frames, lengths))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "call",
    [
        lambda x: F.conv2d(x, x[:2, :5, :3, :3]),
        lambda x: F.conv2d(x, x[:2, :, :3, :3].double()),
        lambda x: F.conv3d(x[None], x[None], padding=-1),
        lambda x: F.max_pool2d(x, 2, padding=2),
        lambda x: F.max_pool1d(x[0], 11),
        lambda x: F.layer_norm(x, (9,)),
        lambda x: F.layer_norm(x, (10,), x[0, 0, 0].bfloat16()),
        lambda x: F.rms_norm(x, (10,), x[0, 0, :, 0]),
        lambda x: F.group_norm(x, 5),
        lambda x: F.batch_norm(x, None, None),
        lambda x: F.batch_norm(x, x[0, 0, 0], x[0, 0, 0]),
        lambda x: F.nll_loss(x[0, 0], torch.full((9,), 10)),
        lambda x: F.nll_loss(x[0, 0], torch.full((9,), -1)),
        lambda x: F.max_unpool2d(x, torch.full(x.shape, 360), 2),
    ],
)
def test_a_wrong_call_gets_pytorchs_kind_of_error(call, mode):
    (x,) = noise(IMAGES)
    with pytest.raises((RuntimeError, IndexError, ValueError)) as plain:
        call(x)
    with pytest.raises(plain.type) as ours, reproducible(), mode():
        call(x.requires_grad_())
    assert ours.type is plain.type


def test_one_backends_convolution_is_refused_with_advice():
    x, w = noise(IMAGES, (2, 16, 3, 3))
    with pytest.raises(NotReproducibleError, match=r"Use torch\.nn\.functional\.conv2d"), reproducible():
        aten.slow_conv_dilated2d(x, w, (3, 3))
