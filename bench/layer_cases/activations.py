"""Activations, and with no bar the elementary functions."""

from . import Case

SHAPES = {"GPT-2": (1024, 3072), "BERT": (512, 3072), "one token": (1, 3072)}
GELUS = {"gelu": "F.gelu(x)", "gelu_tanh": "F.gelu(x, approximate='tanh')"}
ANYWHERE = ["expm1", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "asinh", "erf", "erfc"]
# With inputs from 0.5 to 1.5, these shifts bring each into its domain.
SHIFTS = {"log2": 0, "log10": 0, "asin": -1, "acos": -1, "atanh": -1, "acosh": 1}


def elementary(name: str, inputs: str, arguments: str = "x") -> list[Case]:
    return [
        Case(
            f"elementary {name} {dtype}",
            ", ".join(f"({inputs}).astype('{dtype}')" for _ in arguments.split(",")),
            f"af.{name}({arguments})",
            f"torch.{name}({arguments})",
            has_bar=False,
            has_gradient=False,
        )
        for dtype in ("float32", "float64")
    ]


CASES = [
    *(
        Case(f"{name} {model} {shape}", f"f4{shape}", f"af.{name}(x)", theirs)
        for name, theirs in GELUS.items()
        for model, shape in SHAPES.items()
    ),
    *(
        Case(f"{name} (512, 3072)", "f4(512, 3072)", f"af.{name}(x)", f"F.{name}(x)", has_bar=False)
        for name in ("relu", "sigmoid", "silu", "softplus")
    ),
    *(case for name in ANYWHERE for case in elementary(name, "f4(512, 3072)")),
    *(case for name, by in SHIFTS.items() for case in elementary(name, f"positive(512, 3072) + {by}")),
    *elementary("atan2", "f4(512, 3072)", "x, y"),
]
