"""torchvision's transforms, under the switch."""

import platform

import pytest
import torch
from axfold.torch import reproducible
from torch.jit._script import script

v2 = pytest.importorskip("torchvision.transforms.v2")
IMAGE = torch.randint(256, (3, 13, 13), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_bytes_are_resized_alike_on_a_cpu_with_no_avx2(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "DEFAULT")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    fixed_point = torch.nn.functional.interpolate(IMAGE[None], 16, mode="bilinear", antialias=True)[0]
    with reproducible():
        assert torch.equal(v2.Resize(16)(IMAGE), fixed_point)
    assert not torch.equal(v2.Resize(16)(IMAGE), fixed_point)
    assert torch.equal(script(v2.functional.resize_image)(IMAGE, [16]), fixed_point)


def test_a_perspective_is_applied_as_outside():
    def warped():
        corners = [[0, 0], [12, 0], [12, 12], [0, 12]]
        return v2.functional.perspective(IMAGE / 255, corners, [[1, 2], [11, 0], [10, 12], [2, 9]])

    with reproducible():
        found = warped()
    torch.testing.assert_close(found, warped(), atol=1e-4, rtol=0)
