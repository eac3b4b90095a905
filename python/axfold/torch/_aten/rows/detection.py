"""torchvision's operations for detectors: non-maximum suppression and RoI align."""

from collections.abc import Iterator
from typing import Any

import torch

from ..._switch import NotReproducibleError
from ..arrays import WORKING
from ..table import Unsupported, decomposed, exact

exact("It reads a number of the build, as importing torchvision does.", "torchvision::_cuda_version")

_BOXES_AT_ONCE = 128


def _check(boxes: Any, columns: int, other: Any, cpu_dtypes: tuple[Any, ...]) -> None:
    if boxes.ndim != 2 or boxes.shape[1] != columns:
        raise Unsupported(f"it takes boxes of {columns} columns, not of shape {list(boxes.shape)}")
    if boxes.dtype is not other.dtype or boxes.dtype not in (cpu_dtypes if boxes.is_cpu else WORKING):
        raise Unsupported(f"it does not take {boxes.dtype} with {other.dtype}")


def _overlap(first: Any, second: Any) -> Any:
    """Intersection over union, for each pair. Boxes are columns of left, top, right and bottom."""
    first = first[..., None]
    width, height = (
        (first[axis + 2].minimum(second[axis + 2]) - first[axis].maximum(second[axis])).clamp_min(0)
        for axis in (0, 1)
    )
    shared = width * height
    area, other_area = ((box[2] - box[0]) * (box[3] - box[1]) for box in (first, second))
    return shared / (area + other_area - shared)


@decomposed("torchvision::nms")
def nms(boxes: Any, scores: Any, threshold: float) -> Any:
    """Of equal scores the first comes first."""
    _check(boxes, 4, scores, (torch.float32, torch.float64))
    if scores.shape != boxes.shape[:1]:
        raise Unsupported(f"{len(boxes)} boxes do not fit scores of shape {list(scores.shape)}")
    corners = boxes.T.to(WORKING[boxes.dtype])
    waiting = scores.argsort(stable=True, descending=True)
    kept = [waiting[:0]]
    while len(waiting):
        best = waiting[:_BOXES_AT_ONCE]
        hides = (_overlap(corners[:, best], corners[:, waiting]).double() > threshold).triu(1).cpu().numpy()
        is_hidden = hides[0].copy()
        for place in range(1, len(best)):
            if not is_hidden[place]:
                is_hidden |= hides[place]
        survivors = waiting[torch.from_numpy(~is_hidden)]
        count = len(best) - int(is_hidden[: len(best)].sum())
        kept.append(survivors[:count])
        waiting = survivors[count:]
    return torch.cat(kept)


def _axis_weights(start: Any, end: Any, bins: int, pixels: int, ratio: int, aligned: bool) -> Any:
    """Along one axis, each pixel's share in each bin of each region: the mean of the samples' tents."""
    step = ((end - start) if aligned else (end - start).clamp_min(1)) / bins
    samples = torch.full_like(step, ratio) if ratio > 0 else step.ceil().clamp_min(0)
    start, step, samples = (each[:, None, None] for each in (start, step, samples))
    edges = start + torch.arange(bins, device=step.device)[:, None] * step
    places = torch.arange(pixels, device=step.device).to(step.dtype)
    weights = step.new_zeros(len(step), bins, pixels)
    for sample in range(int(samples.max())):
        place = edges + (sample + 0.5) * step / samples
        counts = (samples > sample) & (place >= -1) & (place <= pixels)
        weights += torch.where(counts, (1 - (place.clamp(0, pixels - 1) - places).abs()).clamp_min(0), 0)
    return weights / samples.clamp_min(1)


def _spans(weights: Any) -> list[slice]:
    """From the first pixel that a region touches to its last."""
    is_touched = weights.any(1).to(torch.uint8)
    firsts, ends = is_touched.argmax(1), weights.shape[2] - is_touched.flip(1).argmax(1)
    return list(map(slice, firsts.tolist(), (ends * is_touched.any(1)).tolist()))


def _regions(
    rois: Any, scale: float, bins: tuple[int, int], shape: Any, ratio: int, aligned: bool
) -> Iterator[tuple[Any, Any, Any]]:
    """For each, the index of its window in the images, and the weights of that window's rows and columns."""
    rois = rois.to(WORKING[rois.dtype])
    for some in rois.split(_BOXES_AT_ONCE) if len(rois) else ():
        images = some[:, 0].tolist()
        if not some.isfinite().all() or not all(0 <= image < shape[0] for image in images):
            # Not Unsupported, which would hand the call to torchvision: it reads past the images.
            raise NotReproducibleError(f"roi_align needs finite boxes, in images 0 to {shape[0] - 1}")
        left, top, right, bottom = (some[:, 1:] * scale - (0.5 if aligned else 0)).unbind(1)
        down = _axis_weights(top, bottom, bins[0], shape[2], ratio, aligned)
        across = _axis_weights(left, right, bins[1], shape[3], ratio, aligned)
        for number, (rows, columns) in enumerate(zip(_spans(down), _spans(across), strict=True)):
            window = int(images[number]), slice(None), rows, columns
            yield window, down[number, :, rows], across[number, :, columns]


@decomposed("torchvision::roi_align")
def roi_align(x: Any, rois: Any, scale: float, height: int, width: int, ratio: int, aligned: bool) -> Any:
    """Bilinear sampling is separable, so a region is two matrix products: across, and then down."""
    _check(rois, 5, x, (torch.float16, torch.float32, torch.float64))
    found = x.new_empty(len(rois), x.shape[1], height, width)
    regions = _regions(rois, scale, (height, width), x.shape, ratio, aligned)
    for number, (window, down, across) in enumerate(regions):
        found[number] = down @ (x[window].to(down.dtype) @ across.T)
    return found


@decomposed("torchvision::_roi_align_backward")
def roi_align_backward(gradient: Any, rois: Any, scale: float, height: int, width: int, *rest: Any) -> Any:
    """Regions that overlap are added one after another."""
    *shape, ratio, aligned = rest
    found = gradient.new_zeros(shape, dtype=WORKING[gradient.dtype])
    regions = _regions(rois, scale, (height, width), shape, ratio, aligned)
    for number, (window, down, across) in enumerate(regions):
        found[window].add_(down.T @ (gradient[number].to(down.dtype) @ across))
    return found.to(gradient.dtype)
