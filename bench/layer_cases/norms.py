"""Norms and the loss."""

from . import Case


def layer_norm(model: str, *shape: int, **rest: bool) -> Case:
    inputs = f"f4{shape}, f4({shape[-1]}), f4({shape[-1]})"
    theirs = f"F.layer_norm(x, {shape[-1:]}, y, z)"
    return Case(f"layer_norm {model} {shape}", inputs, "af.layer_norm(x, y, z)", theirs, **rest)


def rms_norm(model: str, *shape: int, **rest: bool) -> Case:
    theirs = f"F.rms_norm(x, {shape[-1:]}, y, 1e-6)"
    return Case(
        f"rms_norm {model} {shape}", f"f4{shape}, f4({shape[-1]})", "af.rms_norm(x, y)", theirs, **rest
    )


def by_channel(name: str, ours: str, theirs: str, *shape: int, **rest: bool) -> Case:
    return Case(f"{name} {shape}", f"f4{shape}, f4({shape[1]}), f4({shape[1]})", ours, theirs, **rest)


def cross_entropy(model: str, rows: int, classes: int) -> Case:
    name, inputs = f"cross_entropy {model} {rows, classes}", f"f4({rows}, {classes}), ids({classes}, {rows})"
    return Case(name, inputs, "af.cross_entropy(x, y)", "F.cross_entropy(x, y)", has_bar=False)


RESNET = [(8, 64, 112, 112), (8, 256, 56, 56), (8, 512, 28, 28), (8, 1024, 14, 14), (8, 2048, 7, 7)]
TRAINING = ("af.batch_norm(x, None, None, y, z)", "F.batch_norm(x, None, None, y, z, training=True)")
GROUPS = ("af.group_norm(x, 32, y, z)", "F.group_norm(x, 32, y, z)")

CASES = [
    layer_norm("GPT-2 token", 1, 1, 768, has_gradient=False),
    layer_norm("GPT-2", 1, 128, 768),
    layer_norm("GPT-2", 4, 1024, 768),
    layer_norm("BERT", 8, 128, 768),
    layer_norm("BERT-large", 8, 512, 1024),
    rms_norm("GPT-2 token", 1, 1, 768, has_gradient=False),
    rms_norm("GPT-2", 1, 1024, 768),
    *(by_channel("batch_norm training ResNet-50", *TRAINING, *shape) for shape in RESNET),
    *(
        Case(
            f"batch_norm inference ResNet-50 {shape}",
            f"f4{shape}, f4({shape[1]}), f4({shape[1]}), positive({shape[1]})",
            "af.batch_norm(x, z, w, y, z)",
            "F.batch_norm(x, z, w, y, z)",
            has_gradient=False,
        )
        for shape in [(1, 256, 56, 56), *RESNET[::2]]
    ),
    *(by_channel("group_norm ResNet-50", *GROUPS, *shape) for shape in RESNET[1::3]),
    cross_entropy("GPT-2", 128, 50257),
    cross_entropy("ResNet-50", 256, 1000),
]
