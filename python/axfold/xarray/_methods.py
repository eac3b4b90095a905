"""The methods that whole arrays and their groups share, with xarray's signatures."""

import functools
from typing import Any

import xarray as xr

from ._data import Labelled

Dims = Any  # a name, several, `...` or None


def keeps_attrs(keep_attrs: bool | None) -> bool:
    return bool(xr.get_options()["keep_attrs"] if keep_attrs is None else keep_attrs)


def listed(dim: Dims, every: Any) -> list[Any]:
    if dim is None or dim is ...:
        return list(every)
    return [dim] if isinstance(dim, str) or not hasattr(dim, "__iter__") else list(dim)


def overridden(theirs: Any, methods: type) -> Any:
    """Puts `methods` before those of a new object of xarray's, such as a GroupBy.

    So it stays one for xarray: it iterates, maps and takes part in arithmetic on either side.
    """
    theirs.__class__ = _subclass(methods, theirs.__class__)
    return theirs


@functools.cache
def _subclass(methods: type, base: type) -> type:
    made = type(base.__name__, (methods, base), {"__slots__": (), "__module__": "axfold.xarray"})
    # Some releases of xarray write their own reductions into each subclass of Coarsen, as it is made.
    for name in dir(methods):
        if not name.startswith("_"):
            setattr(made, name, getattr(methods, name))
    return made


class Reductions:
    """Each also takes `keep_attrs`, and `dtype` where NumPy's function does."""

    __slots__ = ()

    def _statistic(self, name: str, dim: Dims, /, **options: Any) -> Labelled:
        raise NotImplementedError

    def count(self, dim: Dims = None, **options: Any) -> Labelled:
        """The number of elements that are not missing."""
        return self._statistic("count", dim, **options)

    def all(self, dim: Dims = None, **options: Any) -> Labelled:
        """Whether every element is true."""
        return self._statistic("all", dim, **options)

    def any(self, dim: Dims = None, **options: Any) -> Labelled:
        """Whether some element is true."""
        return self._statistic("any", dim, **options)

    def min(self, dim: Dims = None, *, skipna: bool | None = None, **options: Any) -> Labelled:
        """The lowest element."""
        return self._statistic("min", dim, skipna=skipna, **options)

    def max(self, dim: Dims = None, *, skipna: bool | None = None, **options: Any) -> Labelled:
        """The highest element."""
        return self._statistic("max", dim, skipna=skipna, **options)

    def sum(
        self, dim: Dims = None, *, skipna: bool | None = None, min_count: int | None = None, **options: Any
    ) -> Labelled:
        """The sum, which is missing where skipping leaves fewer than `min_count` elements."""
        return self._statistic("sum", dim, skipna=skipna, min_count=min_count, **options)

    def prod(
        self, dim: Dims = None, *, skipna: bool | None = None, min_count: int | None = None, **options: Any
    ) -> Labelled:
        """The product, which is missing where skipping leaves fewer than `min_count` elements."""
        return self._statistic("prod", dim, skipna=skipna, min_count=min_count, **options)

    def mean(self, dim: Dims = None, *, skipna: bool | None = None, **options: Any) -> Labelled:
        """The mean. That of times is exact, and rounded down to their unit."""
        return self._statistic("mean", dim, skipna=skipna, **options)

    def var(
        self, dim: Dims = None, *, skipna: bool | None = None, ddof: float = 0, **options: Any
    ) -> Labelled:
        """The variance, over the count less `ddof`."""
        return self._statistic("var", dim, skipna=skipna, ddof=ddof, **options)

    def std(
        self, dim: Dims = None, *, skipna: bool | None = None, ddof: float = 0, **options: Any
    ) -> Labelled:
        """The square root of `var`."""
        return self._statistic("std", dim, skipna=skipna, ddof=ddof, **options)

    def median(self, dim: Dims = None, *, skipna: bool | None = None, **options: Any) -> Labelled:
        """The middle element, or the mean of the two."""
        return self._statistic("median", dim, skipna=skipna, **options)

    def cumsum(self, dim: Dims = None, *, skipna: bool | None = None, **options: Any) -> Labelled:
        """The running sum. Several dimensions are taken in the data's order."""
        return self._statistic("cumsum", dim, skipna=skipna, **options)

    def cumprod(self, dim: Dims = None, *, skipna: bool | None = None, **options: Any) -> Labelled:
        """The running product. Several dimensions are taken in the data's order."""
        return self._statistic("cumprod", dim, skipna=skipna, **options)
