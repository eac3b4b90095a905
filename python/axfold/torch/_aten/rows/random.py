"""Random values that are a formula of one uniform or normal value. Elements are numbered row-major."""

import math
from functools import lru_cache
from typing import Any

import torch

from .... import _core
from ..arrays import NAMES, WORKING, is_ready, lend
from ..formula import Formula
from ..kernels.seeds import draw, host_generator
from ..promotion import is_inexact
from ..table import EXACT, Unsupported, computed, decomposed, decomposed_by_pytorch

# Each makes a tensor, and calls one of the in-place forms below.
decomposed_by_pytorch(
    """rand rand_like randn randn_like randint randint_like random uniform normal_functional
    normal.float_float normal.float_float_out normal.out bernoulli.default bernoulli.Tensor
    bernoulli.Tensor_out bernoulli.float_out cauchy exponential geometric log_normal
    rrelu_with_noise_backward rrelu_with_noise_functional"""
)

UNIFORM = Formula(lambda u, width, low, highest: u.fma(width, low).min(highest))
NORMAL = Formula(lambda z, mean, std: z.fma(std, mean))
LOG_NORMAL = Formula(lambda z, mean, std: z.fma(std, mean).exp())
EXPONENTIAL = Formula(lambda u, minus_rate: (-u).log1p() / minus_rate)
CAUCHY = Formula(lambda u, median, sigma: ((u - 0.5) * math.pi).tan().fma(sigma, median))
GEOMETRIC = Formula(lambda u, log_of_miss: ((-u).log1p() / log_of_miss).floor() + 1)
BERNOULLI = Formula(lambda u, p: u < p)


def _require(holds: Any, need: str) -> None:
    if not holds:
        raise Unsupported(f"it needs {need}")


def _working(x: Any) -> Any:
    _require(x.dtype in WORKING, f"a float of 16 bits or more, not {x.dtype}")
    return WORKING[x.dtype]


def _fill(x: Any, formula: Formula, distribution: Any, working: Any, generator: Any, *parameters: Any) -> Any:
    if x.is_meta:
        return EXACT
    steps = formula.map(draw(distribution, x, working, generator), *parameters)
    if x.dtype in WORKING and is_ready(x, x.shape, x, x.dtype):
        _core.apply(*steps, dtype=NAMES[working], out=lend(x))
        return x
    found = torch.empty(x.shape, dtype=x.dtype, device=x.device)
    _core.astype(_core.apply(*steps, dtype=NAMES[working]), NAMES[x.dtype], out=lend(found))
    return x.copy_(found)


@lru_cache(maxsize=256)
def _highest(low: float, high: float, dtype: Any) -> float:
    """Rounding must not reach the upper bound."""
    bounds = torch.tensor([high, low], dtype=dtype, device="cpu")
    return float(torch.nextafter(bounds[0], bounds[1]))


@computed("uniform_")
def uniform_(x: Any, low: float = 0.0, high: float = 1.0, *, generator: Any = None) -> Any:
    parts = torch.view_as_real(x) if x.is_complex() else x
    working, most = _working(parts), torch.finfo(parts.dtype).max
    _require(-most <= low <= high <= most and high - low <= most, f"a finite range, not {low} to {high}")
    highest = _highest(low, high, parts.dtype)
    found = _fill(parts, UNIFORM, _core.uniform, working, generator, high - low, low, highest)
    return x if found is parts else found


@computed("normal_")
def normal_(x: Any, mean: float = 0.0, std: float = 1.0, *, generator: Any = None) -> Any:
    _require(std >= 0, f"std >= 0, not {std}")
    parts, std = (torch.view_as_real(x), std / math.sqrt(2)) if x.is_complex() else (x, std)
    found = _fill(parts, NORMAL, _core.normal, _working(parts), generator, mean, std)
    return x if found is parts else found


@computed("normal.Tensor_float normal.float_Tensor normal.Tensor_Tensor")
def normal(mean: Any, std: Any = 1.0, *, generator: Any = None) -> Any:
    tensors = torch.broadcast_tensors(*(each for each in (mean, std) if isinstance(each, torch.Tensor)))
    found = torch.empty(tensors[0].shape, dtype=tensors[0].dtype, device=tensors[0].device)
    _require(found.is_meta or torch.as_tensor(std >= 0).all(), "std >= 0")
    return _fill(found, NORMAL, _core.normal, _working(found), generator, mean, std)


@computed("log_normal_")
def log_normal_(x: Any, mean: float = 1.0, std: float = 2.0, *, generator: Any = None) -> Any:
    _require(std > 0, f"std > 0, not {std}")
    return _fill(x, LOG_NORMAL, _core.normal, _working(x), generator, mean, std)


# From here on the uniform value has 53 bits in any dtype, as 24 would cut off the tails and the rare events.


@computed("exponential_")
def exponential_(x: Any, rate: float = 1.0, *, generator: Any = None) -> Any:
    _require(rate > 0 and x.dtype in WORKING, f"floats and a positive rate, not {x.dtype} and {rate}")
    return _fill(x, EXPONENTIAL, _core.uniform, torch.float64, generator, -rate)


@computed("cauchy_")
def cauchy_(x: Any, median: float = 0.0, sigma: float = 1.0, *, generator: Any = None) -> Any:
    _require(sigma > 0 and x.dtype in WORKING, f"floats and a positive sigma, not {x.dtype} and {sigma}")
    return _fill(x, CAUCHY, _core.uniform, torch.float64, generator, median, sigma)


@computed("geometric_")
def geometric_(x: Any, p: float, *, generator: Any = None) -> Any:
    _require(0 < p < 1 and x.dtype is not torch.bool, f"numbers and 0 < p < 1, not {x.dtype} and {p}")
    return _fill(x, GEOMETRIC, _core.uniform, torch.float64, generator, float(_core.log1p(-p)))


@computed("bernoulli_.float bernoulli_.Tensor")
def bernoulli_(x: Any, p: Any = 0.5, *, generator: Any = None) -> Any:
    if isinstance(p, torch.Tensor) and not x.is_meta:
        _require(p.dtype in WORKING and ((p >= 0) & (p <= 1)).all(), "probabilities from 0 to 1")
        p = p.to(x.device).expand(x.shape)
    else:
        _require(x.is_meta or 0 <= p <= 1, "a probability from 0 to 1")
    return _fill(x, BERNOULLI, _core.uniform, torch.float64, generator, p)


@decomposed("bernoulli.p")
def bernoulli(x: Any, p: float, *, generator: Any = None) -> Any:
    return torch.empty_like(x, memory_format=torch.contiguous_format).bernoulli_(p, generator=generator)


@decomposed("bernoulli.out")
def bernoulli_out(p: Any, *, generator: Any = None, out: Any) -> Any:
    return out.resize_(p.shape).bernoulli_(p, generator=generator)


@decomposed("rrelu_with_noise")
def rrelu_with_noise(
    x: Any, noise: Any, lower: Any = 1 / 8, upper: Any = 1 / 3, training: bool = False, generator: Any = None
) -> Any:
    _require(is_inexact(x.dtype) and noise.shape == x.shape, "floats, and noise of their shape")
    if not training:
        return torch.nn.functional.leaky_relu(x, (lower + upper) / 2)
    slopes = torch.empty_like(x).uniform_(lower, upper, generator=generator)
    return x * noise.copy_(torch.where(x <= 0, slopes, 1))


# On the host PyTorch draws whole numbers one after another, in integer arithmetic. Keeping those keeps a
# program's shuffles and splits of its data as they are outside the switch.


@computed("random_ random_.from random_.to")
def random_(x: Any, *bounds: Any, generator: Any = None) -> Any:
    if x.is_meta or (x.is_cpu and x.is_contiguous()):
        return EXACT
    on_host = torch.empty(x.shape, dtype=x.dtype, device="cpu")
    return x.copy_(on_host.random_(*bounds, generator=host_generator(generator, x.device)))


decomposed_by_pytorch("randperm")


@computed("randperm.generator_out")
def randperm(n: int, *, generator: Any, out: Any) -> Any:
    if out.is_meta or out.is_cpu:
        return EXACT
    on_host = torch.randperm(
        n, generator=host_generator(generator, out.device), dtype=out.dtype, device="cpu"
    )
    return out.resize_(n).copy_(on_host)
