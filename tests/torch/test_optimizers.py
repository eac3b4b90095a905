"""torch.optim under the switch: every optimiser runs, and its forms agree."""

import inspect
from contextlib import nullcontext

import pytest
import torch
from axfold.torch import reproducible
from torch import optim
from torch.optim import lr_scheduler

# Muon orthogonalises in bfloat16, and LBFGS amplifies rounding.
TOLERANCES = {"Muon": 5e-2, "LBFGS": 1e-3}
# PyTorch writes their foreach forms as other formulas.
REARRANGED = (optim.Adafactor, optim.ASGD, optim.NAdam)
OPTIMIZERS = [
    (kind, {})
    for kind in vars(optim).values()
    if inspect.isclass(kind) and kind not in (optim.Optimizer, optim.SparseAdam)
] + [
    (optim.SGD, {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
    (optim.SGD, {"momentum": 0.9, "dampening": 0.2, "maximize": True}),
    (optim.Adam, {"amsgrad": True, "weight_decay": 0.1, "betas": (0.3, 0.9)}),
    (optim.AdamW, {"maximize": True}),
    (optim.Adagrad, {"lr_decay": 0.1, "weight_decay": 0.1}),
    (optim.RMSprop, {"centered": True, "momentum": 0.5}),
]
SCHEDULERS = {
    "StepLR": {"step_size": 2},
    "ExponentialLR": {"gamma": 0.9},
    "LinearLR": {},
    "PolynomialLR": {},
    "CosineAnnealingLR": {"T_max": 4},
    "CosineAnnealingWarmRestarts": {"T_0": 2},
    "CyclicLR": {"base_lr": 0.01, "max_lr": 0.1},
    "OneCycleLR": {"max_lr": 0.1, "total_steps": 10},
}
START = [torch.randn(shape, generator=torch.Generator().manual_seed(0)) for shape in ((5, 7), (33, 2))]


def train(kind, *, schedule=None, lr=0.05, **options):
    parameters = [each.clone().requires_grad_() for each in START]
    optimizer = kind(parameters, lr=lr, **options)
    scheduler = schedule and getattr(lr_scheduler, schedule)(optimizer, **SCHEDULERS[schedule])

    def closure():
        optimizer.zero_grad()
        loss = sum((each - 0.3).square().sum() for each in parameters) / 64
        loss.backward()
        return loss

    for _ in range(4):
        optimizer.step(closure)
        if scheduler:
            scheduler.step()
    return torch.cat([each.detach().flatten() for each in parameters])


@pytest.mark.parametrize(("kind", "options"), OPTIMIZERS, ids=lambda each: getattr(each, "__name__", ""))
def test_an_optimiser_follows_pytorch_and_its_forms_have_the_same_bits(kind, options):
    forms = [form for form in ("foreach", "fused") if form in inspect.signature(kind).parameters]
    with reproducible():
        single = train(kind, **options, **dict.fromkeys(forms, False))
        others = {form: train(kind, **options, **{form: True}) for form in forms}
    tolerance = TOLERANCES.get(kind.__name__, 1e-5)
    torch.testing.assert_close(single, train(kind, **options), rtol=tolerance, atol=tolerance)
    for found in others.values():
        torch.testing.assert_close(found, single, rtol=0, atol=1e-6 * (kind in REARRANGED))


@pytest.mark.parametrize("schedule", SCHEDULERS)
def test_a_scheduler_drives_a_rate_that_is_a_tensor(schedule):
    with reproducible():
        found = train(optim.AdamW, schedule=schedule, lr=torch.tensor(0.05), fused=True)
    torch.testing.assert_close(found, train(optim.AdamW, schedule=schedule, lr=torch.tensor(0.05)))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_fused_adam_of_16_bits_works_in_float32(dtype):
    parameter = torch.ones(3, dtype=dtype, requires_grad=True)
    parameter.grad = torch.tensor([1e-4, -1e-4, 1], dtype=dtype)  # float16 does not hold these squares
    with reproducible():
        optim.Adam([parameter], lr=0.25, fused=True).step()
    assert parameter.tolist() == [0.75, 1.25, 0.75]


@pytest.mark.parametrize("fused", [False, True])
def test_grad_scaler_skips_a_step_that_overflows_and_grows_again(fused):
    outcomes = []
    for context in (nullcontext(), reproducible()):
        with context:
            scaler = torch.amp.GradScaler("cpu", 1.0, 2.0**127, 2.0**-100, growth_interval=1)
            parameter = torch.ones(3, requires_grad=True)
            optimizer, scales = optim.AdamW([parameter], 0.1, fused=fused), []
            for factor in (1, 0.5, 4, 1):
                optimizer.zero_grad()
                scaler.scale(parameter.sum() * factor).backward()
                scaler.step(optimizer)
                scaler.update()
                scales.append(scaler.get_scale())
            assert scales == [2.0**127, 2.0**127, 2.0**27, 2.0**27]
            assert optimizer.state[parameter]["step"] == 3
            outcomes.append(parameter.detach())
    torch.testing.assert_close(*outcomes)


def test_a_foreach_write_is_seen_by_autograd():
    x = torch.ones(2, requires_grad=True)
    with reproducible():
        square = (x * x).sum()
        with torch.no_grad():
            torch._foreach_mul_([x], 2)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            square.backward()


@pytest.mark.filterwarnings("ignore:PyTorch ran operations")
def test_a_list_of_mixed_kinds_is_written_once():
    tensors = [torch.ones(2), torch.ones(2, dtype=torch.int64), torch.ones(2).to_sparse(), torch.ones(2)]
    with reproducible(unknown="report"):
        torch._foreach_mul_(tensors, 3)
    assert [each.to_dense().tolist() for each in tensors] == [[3, 3]] * 4
