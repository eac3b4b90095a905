"""The loss of connectionist temporal classification, by Graves' two recursions over logarithms.

A target of n labels has 2n + 1 states: a blank, and then each label with a blank after it.
"""

from math import inf
from typing import Any, NamedTuple

import torch

from ..table import Unsupported, composite, decomposed


class _Lattice(NamedTuple):
    labels: Any  # (batch, states)
    scores: Any  # (time, batch, states): the log-probabilities of those, and -inf past either end
    frames: Any  # (batch)
    states: Any  # (batch)


def _lattice(log_probs: Any, targets: Any, frames: Any, lengths: Any, blank: int) -> _Lattice:
    frames, lengths = (
        each if isinstance(each, list) else each.flatten().tolist() for each in (frames, lengths)
    )
    time, batch, classes = log_probs.shape
    longest = max(lengths, default=0)
    if log_probs.dtype not in (torch.float32, torch.float64) or targets.dtype not in (
        torch.int32,
        torch.int64,
    ):
        raise Unsupported(f"it does not take {log_probs.dtype} with targets of {targets.dtype}")
    if not (log_probs.numel() and len(frames) == len(lengths) == batch and 0 <= blank < classes):
        raise Unsupported(f"the lengths or the blank do not fit shape {list(log_probs.shape)}")
    fits = targets.shape == (sum(lengths),) or (
        targets.ndim == 2 and len(targets) == batch and targets.shape[1] >= longest
    )
    if not fits or min(frames + lengths) < 0 or max(frames) > time:
        raise Unsupported(f"lengths {frames} and {lengths} do not fit the input and the targets")
    device = log_probs.device
    frames, lengths = torch.tensor([frames, lengths], device=device)
    is_label = torch.arange(longest, device=device) < lengths[:, None]
    labels = lengths.new_full((batch, 2 * longest + 1), blank)
    targets = targets.to(device, torch.int64)
    labels[:, 1::2][is_label] = targets if targets.ndim == 1 else targets[:, :longest][is_label]
    states = 2 * lengths + 1
    is_inside = (torch.arange(time, device=device)[:, None] < frames)[..., None]
    is_inside = is_inside & (torch.arange(labels.shape[1], device=device) < states[:, None])
    scores = log_probs.gather(2, labels.expand(time, -1, -1))
    return _Lattice(labels, torch.where(is_inside, scores, -inf), frames, states)


def _forward(labels: Any, scores: Any) -> Any:
    """For each time from -1, the log-probability of all paths to each state."""
    time, batch, states = scores.shape
    # A path comes from two states back only between labels that differ.
    barriers = scores.new_zeros(batch, states, 3)
    barriers[:, 2:, 0].masked_fill_(labels[:, 2:] == labels[:, :-2], -inf)
    paths = scores.new_full((time + 1, batch, states + 2), -inf)
    paths[0, :, 2] = 0
    for before, after, score in zip(paths.unfold(2, 3, 1), paths[1:, :, 2:], scores, strict=False):
        torch.add((before + barriers).logsumexp(-1), score, out=after)
    return paths[:, :, 2:]


@decomposed("_ctc_loss _ctc_loss.Tensor")
def ctc_loss(
    log_probs: Any, targets: Any, frames: Any, lengths: Any, blank: int = 0, zero_infinity: bool = False
) -> Any:
    labels, scores, frames, states = _lattice(log_probs, targets, frames, lengths, blank)
    paths = _forward(labels, scores)
    last = torch.nn.functional.pad(
        paths[frames, torch.arange(len(frames), device=frames.device)], (1, 0), value=-inf
    )
    ends = last.gather(1, torch.stack([states, states - 1], 1))
    return -ends.logsumexp(1), paths[1:].transpose(0, 1).contiguous()


@decomposed("_ctc_loss_backward _ctc_loss_backward.Tensor")
def ctc_loss_backward(g: Any, log_probs: Any, targets: Any, frames: Any, lengths: Any, *rest: Any) -> Any:
    """As in PyTorch it is the gradient by the logits, which is right once through log_softmax."""
    losses, forward, blank, *zero_infinity = rest
    labels, scores, frames, states = _lattice(log_probs, targets, frames, lengths, blank)
    times, rows, places = (torch.arange(length, device=g.device) for length in scores.shape)
    # Each example is mirrored within its own lengths, so that the same recursion runs backwards.
    mirror = ((frames - 1 - times[:, None]) % len(times))[..., None], rows[:, None]
    mirrored_states = (states[:, None] - 1 - places) % len(places)
    paths = _forward(labels.gather(1, mirrored_states), scores[*mirror, mirrored_states])
    both = forward.transpose(0, 1) + paths[1:][*mirror, mirrored_states]
    shares = torch.where(scores == -inf, 0, (both + losses[:, None] - scores).exp())
    taken = torch.zeros_like(log_probs).scatter_add_(2, labels.expand_as(shares), shares)
    is_impossible = losses == inf
    taken.masked_fill_(is_impossible[:, None], torch.nan)
    counts = times[:, None] < frames
    counts = counts & ~is_impossible if any(zero_infinity) else counts
    return torch.where(counts[..., None], (log_probs.exp() - taken) * g[:, None], 0)


@composite("_use_cudnn_ctc_loss _use_cudnn_ctc_loss.Tensor")
def uses_cudnn(*arguments: Any) -> bool:
    return False
