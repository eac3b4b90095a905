"""NumPy's .npz files, which are zip archives of .npy files."""

import os

from . import _core
from ._containers import Container, Path
from ._devices import devices
from ._tensor import Tensor


class Npz(Container):
    """An open .npz file: a mapping that reads a Tensor each time that its name is looked up.

    The names are in the file's order. Tensors outlive the file.
    """

    def __init__(self, path: Path, device: str | None = None) -> None:
        file = _core._npz_open(os.fsencode(path))
        super().__init__(path, file, dict.fromkeys(_core._npz_names(file)))
        self._device = device

    def __getitem__(self, name: str) -> Tensor:
        return _core._npz_get(self._file_for(name), name, self._device)


def load_npz(path: Path, device: str | None = None) -> dict[str, Tensor]:
    """Reads every array of a .npz file, each as `load` would. Npz reads them one by one."""
    with Npz(path, device) as file:
        _core.name_of(device)  # so that a TypeError below is about an array
        try:
            return dict(file)
        except TypeError as error:
            problem = str(error).removeprefix("axfold.load: ")
            if len(file) > 1:
                problem += ". Read the other arrays with axfold.load(path, name=...) or axfold.Npz"
            raise TypeError(f"axfold.load_npz: {problem}") from None


def is_npz(path: Path) -> bool:
    """A regular file tells by its first bytes. Reading those would take them out of a pipe."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return os.fsdecode(path).endswith(".npz")
    with open(path, "rb", buffering=0) as file:
        return file.read(4) in (b"PK\3\4", b"PK\5\6")


def load_array(path: Path, device: str | None, name: str | None) -> Tensor:
    if not isinstance(name, str | None):
        raise TypeError(f"axfold.load: name must be a str, not {name!r:.80}")
    file = _core._npz_open(os.fsencode(path))
    if name is None and device in _core._npz_names(file) and device not in ("cpu", *devices()):
        raise TypeError(f"axfold.load takes the device second: for that array, write name={device!r}")
    return _core._npz_get(file, name, device)
