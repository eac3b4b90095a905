"""That the checks can fail."""

import audit
import pytest
import torch
from axfold.torch._aten.table import Row
from checks import Trial
from entries import Entry

X = torch.linspace(0.1, 3, 12).view(3, 4)


def trial(function, reference=None):
    found = Trial(Entry("faulty", function, (), list, reference=reference), ((X,), {}))
    assert found.start()
    return found


def test_a_small_error_is_seen():
    assert trial(lambda x: x * 1.00001, reference=torch.clone).values()
    assert not trial(lambda x: x * 1.0000001, reference=torch.clone).values()


@pytest.mark.parametrize(
    ("check", "function"),
    [
        ("strides", lambda x: x.T.contiguous().T),
        ("scattered", lambda x: x + x.stride(0)),
        ("modes", lambda x: x + torch.is_inference_mode_enabled()),
        ("bypass", lambda x: torch.ops.aten._saturate_weight_to_fp16.default.decompose(x * 1e5)),
    ],
)
def test_a_fault_is_seen(check, function):
    assert getattr(trial(function, reference=torch.clone), check)()
    assert not getattr(trial(torch.clone), check)()


def test_a_kernel_that_leaves_arithmetic_to_pytorch_is_seen(monkeypatch):
    leaky, row_of = Row("computed", kernel=lambda x: x.sqrt()), audit._row_of
    monkeypatch.setattr(
        audit, "_row_of", lambda op: leaky if op is torch.ops.aten.exp.default else row_of(op)
    )
    assert trial(torch.exp).audit() == "PyTorch ran sqrt.default"
