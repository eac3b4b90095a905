"""Convolution, pooling and resampling: PyTorch's meaning, the stated orders, and bits that hold."""

import random
from collections.abc import Callable
from typing import NamedTuple

import axfold as af
import ml_dtypes
import numpy as np
import pytest
from arrays import assert_equal, assert_same_bits

torch = pytest.importorskip("torch")
F = torch.nn.functional


class Layer(NamedTuple):
    ours: Callable
    theirs: Callable
    shapes: list
    options: dict


def each_axis(rng, axes, *choices):
    return tuple(rng.choice(choices) for _ in range(axes))


def draw_image(rng, channels, least, is_large):
    """A large one is cut into slabs, and fills vectors."""
    longest = 12 if not is_large else 70 if len(least) == 2 else 3000
    return (
        rng.randint(1, 3),
        channels,
        *(max(each, rng.randint(1 + is_large * longest // 3, longest)) for each in least),
    )


def draw_filters(rng, is_large):
    axes = rng.randint(1, 2)
    groups, inputs, outputs = rng.choice(
        [(1, 1, 1), (1, 3, 20), (1, 18, 3), (2, 2, 3), (3, 1, 2), (5, 1, 1), (19, 1, 1)]
    )
    window = each_axis(rng, axes, 1, 2, 3, 3, 4 if is_large else 5)
    options = {
        "stride": each_axis(rng, axes, 1, 1, 2, 2, 3, 4),
        "padding": each_axis(rng, axes, 0, 0, 1, 2, 5),
        "dilation": each_axis(rng, axes, 1, 1, 1, 2, 3),
        "groups": groups,
    }
    spans = [(taps - 1) * apart + 1 for taps, apart in zip(window, options["dilation"], strict=True)]
    return groups * inputs, groups * outputs, window, spans, options


def conv(rng, is_large=False):
    inputs, outputs, window, spans, options = draw_filters(rng, is_large)
    x = draw_image(rng, inputs, [s - 2 * p for s, p in zip(spans, options["padding"], strict=True)], is_large)
    shapes = [x, (outputs, inputs // options["groups"], *window), (outputs,)]
    return Layer(af.conv, getattr(F, f"conv{len(window)}d"), shapes[: rng.randint(2, 3)], options)


def conv_transpose(rng, is_large=False):
    outputs, inputs, window, _, options = draw_filters(rng, is_large)
    limits = map(max, options["stride"], options["dilation"])
    options["output_padding"] = tuple(map(rng.randrange, limits))
    x = draw_image(rng, inputs, [2 * p + 1 for p in options["padding"]], is_large)
    if is_large:
        x = (*x[:2], *(max(length // s, 11) for length, s in zip(x[2:], options["stride"], strict=True)))
    shapes = [x, (inputs, outputs // options["groups"], *window), (outputs,)]
    theirs = getattr(F, f"conv_transpose{len(window)}d")
    return Layer(af.conv_transpose, theirs, shapes[: rng.randint(2, 3)], options)


def draw_pool(rng, is_large, dilations):
    axes = rng.randint(1, 2)
    window, dilation = each_axis(rng, axes, 1, 2, 3, 3, 5), each_axis(rng, axes, *dilations)
    options = {
        "kernel_size": window,
        "stride": rng.choice([None, *[each_axis(rng, axes, 1, 2, 2, 3)] * 3]),
        "padding": tuple(rng.randint(0, taps // 2) for taps in window),
        "ceil_mode": rng.random() < 0.5,
    }
    least = [(taps - 1) * apart + 1 for taps, apart in zip(window, dilation, strict=True)]
    return axes, [draw_image(rng, rng.choice([1, 3, 19]), least, is_large)], options, dilation


def max_pool(rng, is_large=False):
    axes, shapes, options, dilation = draw_pool(rng, is_large, (1, 1, 2))
    return Layer(af.max_pool, getattr(F, f"max_pool{axes}d"), shapes, options | {"dilation": dilation})


def avg_pool(rng, is_large=False):
    axes, shapes, options, _ = draw_pool(rng, is_large, (1,))

    def theirs(x, count_padding, **rest):
        return getattr(F, f"avg_pool{axes}d")(x, count_include_pad=count_padding, **rest)

    return Layer(af.avg_pool, theirs, shapes, options | {"count_padding": rng.random() < 0.5})


def interpolate(x, method, size=None, scale_factor=None, **flags):
    """A signal goes as an image, as PyTorch has cubic and antialiasing only for those."""
    is_signal = x.ndim == 3
    given = {"size": size} if size else {"scale_factor": scale_factor}
    given = {name: (1,) * is_signal + value for name, value in given.items()}
    mode = {"linear": "bilinear", "cubic": "bicubic"}.get(method, method.replace("_", "-"))
    y = F.interpolate(x.unsqueeze(2) if is_signal else x, mode=mode, **given, **flags)
    return y.squeeze(2) if is_signal else y


def resample(rng, is_large=False):
    x = draw_image(rng, rng.choice([1, 3, 19]), [2] * rng.randint(1, 2), is_large)
    options = {"method": rng.choice(["nearest", "nearest_exact", "area", *["linear", "cubic"] * 2])}
    if options["method"] in ("linear", "cubic"):
        options |= {"align_corners": rng.random() < 0.4, "antialias": rng.random() < 0.3}
    if rng.random() < 0.3:
        options["scale_factor"] = each_axis(rng, len(x) - 2, 0.5, 0.7, 1, 1.6, 2, 3)
    else:
        options["size"] = tuple(rng.choice([2, n, 2 * n, rng.randint(2, 2 * n)]) for n in x[2:])
    return Layer(af.resample, interpolate, [x], options)


DRAWS = [conv, conv_transpose, max_pool, avg_pool, resample]


def normal(shapes, seed, dtype="float64"):
    rng = np.random.default_rng(seed)
    return [rng.standard_normal(shape).astype(dtype) for shape in shapes]


def results(layer, inputs, device=None, seed=None):
    """The value, and then each input's gradient."""
    leaves = [af.tensor(x, device, requires_grad=True) for x in inputs]
    y = layer.ours(*leaves, **layer.options)
    y.backward(af.tensor(normal([y.shape], 0, inputs[0].dtype)[0] if seed is None else seed, device))
    return [y.numpy(), *(leaf.grad.numpy() for leaf in leaves)]


def assert_agrees(layer, inputs):
    peers = [torch.tensor(x, requires_grad=True) for x in inputs]
    y = layer.theirs(*peers, **layer.options)
    wanted = [y.detach(), *torch.autograd.grad(y, peers, torch.from_numpy(normal([y.shape], 0)[0]))]
    for got, want in zip(results(layer, inputs), wanted, strict=True):
        np.testing.assert_allclose(got, want.numpy(), 1e-9, 1e-9, strict=True, err_msg=str(layer[2:]))


def assert_all_same(got, wanted):
    for mine, want in zip(got, wanted, strict=True):
        assert_same_bits(mine, want)


def channels_last(x):
    return np.moveaxis(np.ascontiguousarray(np.moveaxis(x, 1, -1)), -1, 1) if x.ndim > 2 else x


def backwards_with_gaps(x):
    every = (slice(None, None, -2),) * x.ndim
    view = np.zeros([2 * length for length in x.shape], x.dtype)[every]
    view[...] = x
    return view


# ---- PyTorch's meaning -------------------------------------------------------------------------------------


@pytest.mark.parametrize("draw", DRAWS)
def test_values_and_gradients_are_pytorchs(draw):
    for seed in range(150):
        layer = draw(random.Random(seed), is_large=seed < 10)
        assert_agrees(layer, normal(layer.shapes, seed))


def test_max_pooling_picks_pytorchs_element_among_ties_nans_and_infinities():
    for seed in range(100):
        layer = max_pool(random.Random(seed), is_large=seed < 6)
        values = [[0, 1, 2], [-np.inf] * 9 + [1], [0, 1, np.inf, -np.inf, np.nan]][seed % 3]
        x = np.random.default_rng(seed).choice(np.array(values, "float64"), layer.shapes[0])
        assert_agrees(layer, [x])
        _, places = layer.theirs(torch.tensor(x), return_indices=True, **layer.options)
        for laid in (x, channels_last(x).astype("float32", order="K")):
            assert_equal(af.argmax_pool(laid, **layer.options), places)


@pytest.mark.parametrize("padding", [(2, 0), (0, 3), (1, 0, 0, 2), (0, 4, 3, 1)])
def test_padding_may_differ_before_and_after(padding):
    axes = len(padding) // 2
    x, weight = normal([(2, 4, 7, 6)[: 2 + axes], (6, 2, 3, 2)[: 2 + axes]], 0)
    padded = np.pad(x, [(0, 0), (0, 0), *np.reshape(padding, (-1, 2))])
    got = af.conv(x, weight, stride=2, padding=padding, groups=2)
    assert_same_bits(got, af.conv(padded, weight, stride=2, groups=2))
    assert_same_bits(af.avg_pool(x, 5, 1, padding), af.avg_pool(padded, 5, 1))


def test_the_nearest_element_is_pytorchs_where_float32_rounds_past_it():
    x = np.arange(26, dtype="float32").reshape(1, 1, -1)
    for method in ("nearest", "nearest_exact"):
        for length in range(2, 27):
            for size in (22, 41, 46, 47):
                want = interpolate(torch.tensor(x[..., :length]), method, (size,))
                assert_equal(af.resample(x[..., :length], size, method), want)


def test_an_infinite_gradient_reaches_only_what_made_its_result():
    seed = np.zeros((1, 1, 5))
    seed[..., 0] = np.inf
    layer = Layer(af.resample, None, [], {"size": 5, "method": "linear"})
    assert results(layer, [np.ones((1, 1, 20))], seed=seed)[1].ravel().tolist() == [
        0,
        np.inf,
        np.inf,
        *[0] * 17,
    ]


# ---- The stated orders -------------------------------------------------------------------------------------


def fused(rows, columns):
    return af.matmul(np.ascontiguousarray(rows), np.ascontiguousarray(columns), order="fused")


def windows_of(x, window, stride, padding):
    """(example, channel, row, column, the window's row, its column)"""
    padded = np.pad(x, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    return np.lib.stride_tricks.sliding_window_view(padded, window, (2, 3))[:, :, ::stride, ::stride]


@pytest.mark.parametrize(
    ("groups", "inputs", "outputs", "window"), [(1, 45, 20, (3, 3)), (2, 31, 2, (2, 5)), (17, 1, 1, (13, 11))]
)
@pytest.mark.parametrize("stride", [1, 2])
def test_a_convolution_and_its_gradients_number_their_products_as_stated(
    groups, inputs, outputs, window, stride
):
    shapes = [(2, groups * inputs, 28, 26), (groups * outputs, inputs, *window), (groups * outputs,)]
    x, weight, bias = normal(shapes, 1, "float32")
    layer = Layer(af.conv, None, shapes, {"stride": stride, "padding": 1, "groups": groups})
    y, x_gradient, weight_gradient, bias_gradient = results(layer, [x, weight, bias])
    (g,) = normal([y.shape], 0, "float32")
    assert_same_bits(bias_gradient, af.sum(g, axis=(0, 2, 3)))

    # The last group stands for all.
    x, weight, g = x[:, -inputs:], weight[-outputs:], g[:, -outputs:]
    patches = np.moveaxis(windows_of(x, window, stride, 1), 1, 3).reshape(-1, weight[0].size)
    by_place = np.moveaxis(y[:, -outputs:], 1, 3).reshape(-1, outputs)
    assert_same_bits(by_place, fused(patches, weight.reshape(outputs, -1).T) + bias[-outputs:])
    want = fused(np.moveaxis(g, 1, 0).reshape(outputs, -1), patches)
    assert_same_bits(weight_gradient[-outputs:], want.reshape(weight.shape))

    around = np.pad(g[1], [(0, 0), (20, 20), (20, 20)])
    for row, column in [(0, 0), (1, 0), (12, 13), (13, 13), (27, 25)]:
        down, along = (
            np.arange((at + 1) % stride, taps, stride) for at, taps in zip((row, column), window, strict=True)
        )
        met = around[:, 20 + (row + 1 - down[:, None]) // stride, 20 + (column + 1 - along) // stride]
        filters = np.moveaxis(weight[:, :, down[:, None], along], 1, 0).reshape(inputs, -1)
        assert_same_bits(x_gradient[1, -inputs:, row, column], fused(filters, met.ravel()))


def test_the_transpose_has_the_bits_of_the_gradient():
    x, weight = normal([(2, 6, 11, 9), (40, 3, 4, 3)], 2, "float32")
    options = {"stride": (2, 1), "padding": 1, "dilation": (1, 2), "groups": 2}
    y, gradient, _ = results(Layer(af.conv, None, [], options), [x, weight])
    got = af.conv_transpose(normal([y.shape], 0, "float32")[0], weight, output_padding=(1, 0), **options)
    assert_same_bits(got, gradient)


@pytest.mark.parametrize(("taps", "stride"), [(3, 1), (3, 2), (2, 2), (13, 1)])
def test_a_windows_mean_is_the_tree_with_zeros_for_padding(taps, stride):
    (x,) = normal([(2, 3, 30, 41)], 3, "float32")
    patches = np.ascontiguousarray(windows_of(x, (taps, taps), stride, 1))
    assert_same_bits(af.avg_pool(x, taps, stride, 1), af.mean(patches, axis=(4, 5)))


@pytest.mark.parametrize(("size", "first"), [((7, 30), (7, 17)), ((25, 6), (12, 6))])
def test_resampling_takes_the_height_first_only_where_it_shrinks(size, first):
    (x,) = normal([(2, 3, 12, 17)], 4, "float32")
    assert_same_bits(
        af.resample(x, size, "cubic"), af.resample(af.resample(x, first, "cubic"), size, "cubic")
    )


# ---- Bits that hold ----------------------------------------------------------------------------------------


def drawn(draw, count=12, large=3):
    for seed in range(1000, 1000 + count):
        layer = draw(random.Random(seed), is_large=seed < 1000 + large)
        yield layer, normal(layer.shapes, seed, "float32" if seed % 3 else "float64")


@pytest.mark.parametrize("draw", DRAWS)
def test_an_example_has_its_bits_in_any_batch(draw):
    for layer, (x, *weights) in drawn(draw):
        batch = np.concatenate([x + 1, x])
        y, gradient, *_ = results(layer, [batch, *weights])
        seed = normal([y.shape], 0, x.dtype)[0][-1:]
        assert_all_same(results(layer, [x[-1:], *weights], seed=seed)[:2], [y[-1:], gradient[-1:]])


@pytest.mark.parametrize("draw", DRAWS)
def test_no_layout_changes_a_bit(draw):
    for layer, inputs in drawn(draw, 30, 8):
        wanted = results(layer, inputs)
        for lay in (channels_last, backwards_with_gaps, np.asfortranarray):
            laid = [af.from_dlpack(lay(x)) for x in inputs]
            assert_all_same(
                results(layer, laid, seed=lay(normal([wanted[0].shape], 0, inputs[0].dtype)[0])), wanted
            )
            out = lay(np.zeros_like(wanted[0]))
            layer.ours(*map(lay, inputs), **layer.options, out=out)
            assert_same_bits(out, wanted[0])
        repeated = [np.broadcast_to(x[..., :1], x.shape) for x in inputs]
        got = layer.ours(*repeated, **layer.options)
        assert_same_bits(got, layer.ours(*map(np.ascontiguousarray, repeated), **layer.options))


@pytest.mark.parametrize("draw", DRAWS)
def test_no_device_or_count_of_threads_changes_a_bit(draw):
    others = [device for device in af.devices() if device.startswith("cuda")]
    for layer, inputs in drawn(draw):
        wanted = results(layer, inputs, "cpu_ref")
        try:
            for threads in (1, 2):
                af.set_num_threads(threads)
                assert_all_same(results(layer, inputs), wanted)
        finally:
            af.set_num_threads(0)
        for device in others if wanted[0].size < 300 else []:
            assert_all_same(results(layer, inputs, device), wanted)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("draw", DRAWS)
def test_16_bit_floats_work_in_float32_and_are_rounded_once(draw, dtype):
    for layer, inputs in drawn(draw):
        inputs = [x.astype(dtype) for x in inputs]
        got = results(layer, inputs)
        seed = normal([got[0].shape], 0, dtype)[0].astype("float32")
        wanted = results(layer, [x.astype("float32") for x in inputs], seed=seed)
        assert_all_same(got, [each.astype(dtype) for each in wanted])


@pytest.mark.parametrize("draw", DRAWS)
def test_an_empty_batch_has_an_empty_result_and_gives_weights_zeros(draw):
    for layer, (x, *weights) in drawn(draw, 20, 0):
        y, gradient, *rest = results(layer, [x[:0], *weights])
        assert (y.shape[1:], gradient.shape) == (
            layer.ours(x, *weights, **layer.options).shape[1:],
            x[:0].shape,
        )
        assert_all_same(rest, map(np.zeros_like, weights))
