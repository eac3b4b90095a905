"""What the files of several arrays share."""

import os
from collections.abc import Iterator, Mapping
from typing import Self

from ._tensor import Tensor

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]


class Container(Mapping[str, Tensor]):
    """An open file: a mapping that reads a Tensor each time that its name is looked up."""

    def __init__(self, path: Path, file: object, names: Mapping[str, object]) -> None:
        self._path = os.fsdecode(path)
        self._file = file
        self._names = names

    def _file_for(self, name: str) -> object:
        """The library suggests a name in place of a wrong one, if that is one that it can be given."""
        if (file := self._file) is None:
            raise ValueError(f"{self._path!r} is closed")
        if name not in self._names and not (isinstance(name, str) and name.isprintable()):
            raise KeyError(name)
        return file

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<axfold.{type(self).__name__} {self._path!r} with {len(self)} tensors>"

    def close(self) -> None:
        self._file = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
