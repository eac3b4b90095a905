"""safetensors files, which hold named tensors and some text."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from . import _convert, _core
from ._containers import Container, Path
from ._tensor import Tensor


class Entry(NamedTuple):
    """What a file's header says of a tensor. A dtype that axfold lacks has the file's own name for it."""

    dtype: str
    shape: tuple[int, ...]


class Safetensors(Container):
    """An open safetensors file: a mapping that reads a Tensor each time that its name is looked up.

    `entries` has each name's dtype and shape, and `metadata` the file's text. Tensors outlive the file.
    With `mmap` they are not copied, and the file must not be written in place while they live.
    """

    def __init__(self, path: Path, device: str | None = None, *, mmap: bool = False) -> None:
        file = _core._safetensors_open(os.fsencode(path), device, mmap)
        self.entries = {name: Entry(dtype, shape) for name, dtype, shape in _core._safetensors_entries(file)}
        self.metadata = dict(_core._safetensors_metadata(file))
        super().__init__(path, file, self.entries)

    def __getitem__(self, name: str) -> Tensor:
        return _core._safetensors_get(self._file_for(name), name)


def load_safetensors(path: Path, device: str | None = None, *, mmap: bool = False) -> dict[str, Tensor]:
    """Reads every tensor of a safetensors file, each as `load` would. Safetensors reads them one by one."""
    with Safetensors(path, device, mmap=mmap) as file:
        return dict(file)


def _text(what: str, text: object) -> str:
    if not isinstance(text, str):
        raise TypeError(f"axfold.save_safetensors: {what} must be a str, not {text!r:.80}")
    if "\0" in text:
        raise ValueError(
            f"axfold.save_safetensors: {what} must not hold a NUL character, as {text!r:.80} does"
        )
    return text


def _shared(name: str, x: Any) -> Tensor:
    if isinstance(x, Tensor):
        return x
    if isinstance(x, Mapping):
        raise TypeError(
            f"axfold.save_safetensors: {name!r} is a {type(x).__name__}, and the format has no nesting: "
            f"give each array a name of its own, such as {f'{name}.{next(iter(x), 0)}'!r}"
        )
    try:
        shared: Tensor = _convert.share(
            x.detach() if getattr(x, "requires_grad", False) is True else x, may_move=True
        )
    except TypeError as error:
        raise TypeError(f"axfold.save_safetensors: {name!r} cannot be saved: {error}") from error
    except Exception as error:
        error.add_note(f"while saving the tensor {name!r}")
        raise
    return shared


def save_safetensors(
    path: Path, tensors: Mapping[str, Any], metadata: Mapping[str, str] | None = None
) -> None:
    """Writes arrays of any kind and layout by name. An old file is replaced once the new one is whole."""
    if not isinstance(tensors, Mapping):
        raise TypeError(
            f"axfold.save_safetensors takes the path, then a dict of arrays, not {type(tensors).__name__}"
        )
    pairs = tuple(
        (_text("a key", key), _text(f"the value for {key!r}", text)) for key, text in (metadata or {}).items()
    )
    named = tuple((_text("a name", name), _shared(name, x)) for name, x in tensors.items())
    _core._safetensors_save(os.fsencode(path), named, pairs)
