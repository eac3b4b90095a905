"""torchvision's non-maximum suppression and RoI align, under the switch."""

import pytest
import torch
from axfold.torch import NotReproducibleError, reproducible
from sameness import noise, same_bits

ops = pytest.importorskip("torchvision.ops")


def boxes(count, dtype=torch.float32):
    """Around an image of 20 by 20, and some wholly outside."""
    corner, size = noise((count, 2), (count, 2), dtype=dtype)
    return torch.cat([8 + 10 * corner, 8 + 10 * corner + 9 * size.abs()], 1)


def regions(count, dtype=torch.float32):
    return torch.cat([torch.arange(count)[:, None] % 2, boxes(count, dtype)], 1)


@pytest.mark.parametrize("threshold", [0.0, 0.3, 0.7])
@pytest.mark.parametrize("count", [0, 1, 128, 700])
def test_suppression_keeps_torchvisions_boxes_with_ties_too(count, threshold):
    given = boxes(count, torch.float64).round(), noise((count,), dtype=torch.float64)[0].round(decimals=1)
    with reproducible():
        kept = ops.nms(*given, threshold)
    assert same_bits(kept, ops.nms(*given, threshold))


@pytest.mark.parametrize(("ratio", "aligned"), [(2, False), (-1, False), (-1, True), (3, True)])
@pytest.mark.parametrize("count", [0, 150])
def test_roi_align_has_torchvisions_values_and_gradient(count, ratio, aligned):
    x, weights = noise((2, 3, 13, 17), (count, 3, 3, 4), dtype=torch.float64)
    rois = regions(count, torch.float64)
    rois[:1, 3:] = rois[:1, 1:3]

    def run():
        found = ops.roi_align(x.requires_grad_(), rois, (3, 4), 0.75, ratio, aligned)
        return found, *torch.autograd.grad(found, x, weights)

    with reproducible():
        ours = run()
    torch.testing.assert_close(ours, run(), rtol=0, atol=1e-12)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_a_region_does_not_depend_on_the_others_or_on_strides(dtype):
    x, rois = noise((2, 3, 20, 20))[0].to(dtype), regions(12).to(dtype)
    with reproducible():
        alone = [ops.roi_align(x.to(memory_format=torch.channels_last), each[None], 2) for each in rois]
        assert same_bits(torch.cat(alone), ops.roi_align(x, rois, 2))


@pytest.mark.parametrize("box", [[2, 0, 0, 1, 1], [-1, 0, 0, 1, 1], [0, 0, 0, torch.inf, 1]])
def test_a_region_must_be_finite_and_name_an_image(box):
    with reproducible(), pytest.raises(NotReproducibleError, match="images 0 to 1"):
        ops.roi_align(torch.ones(2, 1, 4, 4), torch.tensor([box], dtype=torch.float32), 2)
