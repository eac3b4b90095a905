"""The inspection API."""

from .. import _core, _devices
from ._arguments import Device, DType
from ._dtypes import isdtype

_STANDARD_DTYPES = (
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *("float32", "float64", "complex64", "complex128"),
)
_DEFAULT_DTYPES = {
    "real floating": "float64",
    "complex floating": "complex128",
    "integral": "int64",
    "indexing": "int64",
}


class Info:
    """Every device has every dtype: what a plugin cannot do runs on the host."""

    def capabilities(self) -> dict[str, bool | int]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": _core.max_rank}

    def default_device(self) -> Device:
        return _devices.default_device()

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, DType]:
        _core.name_of(device)  # refuses one that does not exist
        return {kind: _core.own_dtype(name) for kind, name in _DEFAULT_DTYPES.items()}

    def devices(self) -> tuple[Device, ...]:
        return tuple(_devices.devices())

    def dtypes(
        self, *, device: Device | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        _core.name_of(device)
        dtypes = {name: _core.own_dtype(name) for name in _STANDARD_DTYPES}
        return {name: dtype for name, dtype in dtypes.items() if kind is None or isdtype(dtype, kind)}


def __array_namespace_info__() -> Info:
    """The namespace's devices, dtypes and capabilities."""
    return Info()
