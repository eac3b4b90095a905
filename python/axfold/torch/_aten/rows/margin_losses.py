"""Hinge losses over classes: by how much each wrong class comes within a margin of a right one."""

from typing import Any

import torch

from ..arrays import WORKING
from ..table import Unsupported, decomposed
from .pointwise_losses import MEAN, NONE


def _as_rows(x: Any, targets: Any) -> Any:
    if (
        x.dtype not in WORKING
        or x.ndim > 2
        or (x.ndim and not x.shape[-1])
        or targets.dtype is not torch.int64
    ):
        raise Unsupported("it takes rows of real floats, and targets of int64")
    return torch.atleast_2d(x).to(WORKING[x.dtype])


def _reduced(losses: Any, x: Any, reduction: int, has_batch: bool) -> Any:
    if reduction == NONE and has_batch:
        return losses.to(x.dtype)
    return (losses.mean() if reduction == MEAN else losses.sum()).to(x.dtype)


def _gradient(slopes: Any, g: Any, x: Any, reduction: int) -> Any:
    count = slopes.numel() if reduction == MEAN else slopes.shape[1]
    return (slopes * g.reshape(-1, 1) / count).to(x.dtype).reshape(x.shape).contiguous()


def _hinges(x: Any, targets: Any, p: Any, margin: Any, weight: Any) -> tuple[Any, Any, Any]:
    """Also the targets and their weights, as columns."""
    rows = _as_rows(x, targets)
    if p not in (1, 2) or targets.ndim > 1 or targets.numel() != len(rows):
        raise Unsupported("it takes p of 1 or 2, and one target for each row")
    if weight is not None and (weight.ndim > 1 or weight.numel() != rows.shape[1]):
        raise Unsupported("it takes one weight for each class")
    right = targets.reshape(-1, 1)
    hinges = (margin - rows.gather(1, right) + rows).relu().scatter(1, right, 0)
    return hinges, right, 1 if weight is None else weight.reshape(-1)[right]


@decomposed("multi_margin_loss")
def multi_margin(
    x: Any, targets: Any, p: Any = 1, margin: Any = 1, weight: Any = None, reduction: int = MEAN
) -> Any:
    hinges, _, weights = _hinges(x, targets, p, margin, weight)
    return _reduced((hinges.pow(p) * weights).mean(1), x, reduction, has_batch=targets.ndim > 0)


@decomposed("multi_margin_loss_backward")
def multi_margin_backward(
    g: Any, x: Any, targets: Any, p: Any, margin: Any, weight: Any = None, reduction: int = MEAN
) -> Any:
    hinges, right, weights = _hinges(x, targets, p, margin, weight)
    slopes = (hinges.sign() if p == 1 else 2 * hinges) * weights
    return _gradient(slopes.scatter(1, right, -slopes.sum(1, keepdim=True)), g, x, reduction)


def _labels(rows: Any, targets: Any) -> tuple[Any, list[tuple[Any, Any]]]:
    """Which classes are right, and each column of labels with the rows that it counts in: -1 ends a row."""
    labels = torch.atleast_2d(targets)
    if labels.shape != rows.shape or ((labels < -1) | (labels >= rows.shape[1])).any():
        raise Unsupported("its targets must have the input's shape, and be classes or -1")
    counts = (labels < 0).cumsum(1) == 0
    labels = labels * counts
    is_right = torch.zeros_like(labels).scatter_add(1, labels, counts.long()) > 0
    return is_right, [(labels[:, j, None], counts[:, j, None]) for j in range(int(counts.any(0).sum()))]


def _label_hinges(rows: Any, is_right: Any, label: Any, counts: Any) -> Any:
    return torch.where(counts & ~is_right, (1 - rows.gather(1, label) + rows).relu(), 0)


@decomposed("multilabel_margin_loss_forward")
def multilabel_margin(x: Any, targets: Any, reduction: int) -> Any:
    rows = _as_rows(x, targets)
    is_right, columns = _labels(rows, targets)
    hinges = sum((_label_hinges(rows, is_right, *column) for column in columns), torch.zeros_like(rows))
    loss = _reduced(hinges.mean(1), x, reduction, has_batch=x.ndim == 2)
    return loss, is_right.to(x.dtype).reshape(targets.shape).contiguous()


@decomposed("multilabel_margin_loss_backward")
def multilabel_margin_backward(g: Any, x: Any, targets: Any, reduction: int, is_target: Any) -> Any:
    rows = _as_rows(x, targets)
    is_right, columns = _labels(rows, targets)
    slopes = torch.zeros_like(rows)
    for label, counts in columns:
        active = _label_hinges(rows, is_right, label, counts).sign()
        slopes = (slopes + active).scatter_add(1, label, -active.sum(1, keepdim=True))
    return _gradient(slopes, g, x, reduction)
