"""The C library's errors, in the names that Python has for things, and the place of a warning."""

import errno
import os
import re
import sys
from types import FrameType

from . import _core

_NAMES = {
    "assign": "x[key] = value",
    "backward": "backward()",
    "backward_from": "backward()",
    "cast": "axfold.astype",
    "clear_grad": "grad",
    "detach": "detach()",
    "div": "axfold.divide",
    "grad": "grad",
    "index": "x[key]",
    "load_npy": "axfold.load",
    "map_npy": "axfold.load",
    "mul": "axfold.multiply",
    "neg": "axfold.negative",
    "npz_get": "axfold.load",
    "npz_open": "axfold.load",
    "partial_feed": "Partial.feed",
    "partial_finish": "Partial.finish",
    "partial_merge": "Partial.merge",
    "partial_new": "Partial",
    "partial_next_pass": "Partial.next_pass",
    "partial_read": "Partial.from_bytes",
    "segment_partial_feed": "SegmentPartial.feed",
    "segment_partial_finish": "SegmentPartial.finish",
    "segment_partial_merge": "SegmentPartial.merge",
    "segment_partial_new": "SegmentPartial",
    "segment_partial_next_pass": "SegmentPartial.next_pass",
    "segment_partial_read": "SegmentPartial.from_bytes",
    "permute": "axfold.permute_dims",
    "plugin_load": "axfold.load_plugin",
    "safetensors_get": "axfold.Safetensors",
    "safetensors_map": "axfold.Safetensors",
    "safetensors_open": "axfold.Safetensors",
    "save_npy": "axfold.save",
    "save_safetensors": "axfold.save_safetensors",
    "sub": "axfold.subtract",
    "trace": "tensor(requires_grad=True)",
    "transpose": "axfold.matrix_transpose",
    **{name: f"axfold.{name}" for name in ("eye", "linspace", "nonzero", "tensordot", "unique_all")},
}

# PyTorch's names for what has another here.
_INSTEAD = {
    **{
        f"{name}{rank}d": name
        for name in ("conv", "conv_transpose", "max_pool", "avg_pool")
        for rank in (1, 2)
    },
    **dict.fromkeys(("adaptive_avg_pool1d", "adaptive_avg_pool2d"), "resample(x, size, 'area')"),
    "embedding": "gather(table, flattened ids, 0), and reshape the result",
    "instance_norm": "group_norm, with a group for each channel",
    "interpolate": "resample",
    "scaled_dot_product_attention": "attention",
}

_NOT_THE_USERS = {
    "axfold",
    "axfold._dask",
    "axfold.array_api",
    "axfold.torch",
    "torch._dynamo",
    "torch.autograd",
}

# What stands in quotes, or in a path, is the user's own.
_C_NAME = re.compile(r"'.*'|(?<![^ ])axf_(\w+)")


def _renamed(found: re.Match[str]) -> str:
    name = found[1]
    if name is None:
        return found[0]
    if name in _NAMES:
        return _NAMES[name]
    if hasattr(_core, name):
        return f"axfold.{name}"
    return "axfold" if found.start() == 0 else found[0]


def exception(kind: type[Exception], message: str) -> Exception:
    """An OSError gets the number whose text its message ends with, and with it the usual subclass."""
    message = _C_NAME.sub(_renamed, message)
    for number in errno.errorcode if kind is OSError else ():
        if message.endswith(f": {os.strerror(number)}"):
            return OSError(number, message)
    return kind(message)


def no_attribute(module: str, name: str) -> AttributeError:
    advice = f": use {module}.{_INSTEAD[name]}" if name in _INSTEAD else ""
    return AttributeError(f"module {module!r} has no attribute {name!r}{advice}")


def level_of_caller() -> int:
    """The `stacklevel` of the user's code, past ours and what PyTorch wraps it in."""
    frame: FrameType | None = sys._getframe(1)
    level = 1
    while frame and frame.f_globals.get("__package__") in _NOT_THE_USERS:
        frame, level = frame.f_back, level + 1
    return level
