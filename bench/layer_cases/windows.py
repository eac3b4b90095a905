"""Convolution, pooling and resampling."""

from . import Case

Shape = tuple[int, ...]


def image(shape: Shape, channels_last: bool) -> str:
    if not channels_last:
        return f"f4{shape}"
    return f"np.moveaxis(f4{shape[0], *shape[2:], shape[1]}, -1, 1)"


def title(what: str, shape: Shape, channels_last: bool) -> str:
    return f"{what} {shape}{' channels-last' * channels_last}"


def conv(
    model: str,
    shape: Shape,
    outputs: int,
    taps: int,
    stride: int = 1,
    padding: int | None = None,
    *,
    dilation: int = 1,
    groups: int = 1,
    transposed: bool = False,
    channels_last: bool = False,
) -> Case:
    """Only ResNet-50's have a bar. Batch norm follows those, so they have no bias."""
    axes, is_resnet = len(shape) - 2, model == "ResNet-50"
    name = "conv_transpose" if transposed else "conv"
    channels = (shape[1], outputs // groups) if transposed else (outputs, shape[1] // groups)
    inputs = f"{image(shape, channels_last)}, f4{(*channels, *[taps] * axes)}, f4({outputs})"
    padding = taps // 2 * dilation if padding is None else padding
    rest = f"x, y, {None if is_resnet else 'z'}, {stride=}, {padding=}, {dilation=}, {groups=}"
    return Case(
        title(f"{name} {model} {'x'.join([str(taps)] * axes)}/{stride} to {outputs}", shape, channels_last),
        inputs.removesuffix(f", f4({outputs})") if is_resnet else inputs,
        f"af.{name}({rest})",
        f"F.{name}{axes}d({rest})",
        has_bar=is_resnet and not channels_last,
    )


def depthwise(model: str, shape: Shape, taps: int, stride: int = 1, channels_last: bool = False) -> Case:
    return conv(
        f"depthwise {model}", shape, shape[1], taps, stride, groups=shape[1], channels_last=channels_last
    )


def pool(name: str, model: str, shape: Shape, *window: int, channels_last: bool = False) -> Case:
    """`window` is the size, the stride and the padding."""
    return Case(
        title(f"{name} {model} {window[0]}/{window[1]}", shape, channels_last),
        image(shape, channels_last),
        f"af.{name}(x, *{window})",
        f"F.{name}{len(shape) - 2}d(x, *{window})",
        has_bar=False,
    )


def resample(
    method: str, shape: Shape, size: int, antialias: bool = False, channels_last: bool = False
) -> Case:
    mode = f"bi{method}" if method in ("linear", "cubic") and len(shape) == 4 else method
    return Case(
        title(f"resample {method}{' antialiased' * antialias} to {size}", shape, channels_last),
        image(shape, channels_last),
        f"af.resample(x, {size}, {method!r}, {antialias=})",
        f"F.interpolate(x, {size}, mode={mode!r}, {antialias=})",
        has_bar=False,
    )


# The channels, the side, the outputs, the window's side and the stride.
RESNET = [
    (3, 224, 64, 7, 2),
    (64, 56, 64, 3, 1),
    (64, 56, 256, 1, 1),
    (256, 56, 64, 1, 1),
    (128, 56, 128, 3, 2),
    (256, 56, 512, 1, 2),
    (128, 28, 128, 3, 1),
    (512, 28, 128, 1, 1),
    (256, 28, 256, 3, 2),
    (256, 14, 256, 3, 1),
    (256, 14, 1024, 1, 1),
    (512, 14, 512, 3, 2),
    (1024, 14, 2048, 1, 2),
    (512, 7, 512, 3, 1),
    (2048, 7, 512, 1, 1),
]

CASES = [
    *(
        conv("ResNet-50", (batch, channels, side, side), *rest)
        for batch in (1, 8)
        for channels, side, *rest in RESNET
    ),
    conv("ResNet-50", (8, 128, 28, 28), 128, 3, channels_last=True),
    conv("ResNet-50", (8, 256, 14, 14), 1024, 1, channels_last=True),
    depthwise("MobileNet", (1, 32, 112, 112), 3),
    depthwise("MobileNet", (8, 96, 112, 112), 3, 2),
    depthwise("MobileNet", (8, 384, 14, 14), 3),
    depthwise("MobileNet", (8, 144, 56, 56), 3, channels_last=True),
    depthwise("ConvNeXt", (1, 96, 56, 56), 7),
    depthwise("ConvNeXt", (8, 768, 7, 7), 7),
    depthwise("Conformer", (4, 256, 500), 31),
    conv("other ResNeXt", (8, 128, 56, 56), 128, 3, groups=32),
    conv("other DeepLab dilated", (1, 256, 33, 33), 256, 3, dilation=6),
    conv("other ViT", (8, 3, 224, 224), 768, 16, 16, 0),
    conv("other Whisper", (1, 80, 3000), 384, 3),
    conv("other Whisper", (1, 384, 3000), 384, 3, 2),
    conv("other wav2vec2", (1, 1, 80000), 512, 10, 5, 0),
    conv("other wav2vec2", (1, 512, 4000), 512, 3, 2, 0),
    conv("other wav2vec2 positions", (1, 768, 250), 768, 128, groups=16),
    conv("other blur", (1, 1, 1080, 1920), 1, 5),
    conv("other U-Net", (1, 256, 32, 32), 128, 2, 2, 0, transposed=True),
    conv("other DCGAN", (8, 256, 8, 8), 128, 4, 2, 1, transposed=True),
    conv("other HiFi-GAN", (1, 256, 400), 128, 16, 8, 4, transposed=True),
    pool("max_pool", "ResNet-50", (1, 64, 112, 112), 3, 2, 1),
    pool("max_pool", "ResNet-50", (8, 64, 112, 112), 3, 2, 1),
    pool("max_pool", "ResNet-50", (8, 64, 112, 112), 3, 2, 1, channels_last=True),
    pool("max_pool", "VGG", (8, 256, 56, 56), 2, 2),
    pool("max_pool", "YOLO", (1, 256, 20, 20), 5, 1, 2),
    pool("max_pool", "signal", (8, 64, 4000), 4, 4),
    pool("avg_pool", "DenseNet", (8, 128, 56, 56), 2, 2),
    pool("avg_pool", "Inception", (8, 192, 35, 35), 3, 1, 1),
    pool("avg_pool", "ResNet-50", (8, 2048, 7, 7), 7, 1),
    resample("nearest", (8, 128, 40, 40), 80),
    resample("nearest", (8, 128, 40, 40), 80, channels_last=True),
    resample("linear", (8, 64, 56, 56), 112),
    resample("linear", (8, 64, 56, 56), 112, channels_last=True),
    resample("linear", (1, 21, 65, 65), 513),
    resample("linear", (1, 3, 1080, 1920), 224),
    resample("linear", (1, 3, 1080, 1920), 224, antialias=True),
    resample("linear", (4, 80, 1000), 2560),
    resample("cubic", (1, 768, 14, 14), 24),
    resample("cubic", (1, 3, 256, 256), 1024),
    resample("area", (8, 512, 14, 14), 6),
]
