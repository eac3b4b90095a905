"""Importing this adds ``.axf`` to xarray's DataArray and Dataset.

    import axfold.xarray
    climatology = data.axf.groupby("time.month").mean()

The methods, their arguments and the labels of their results are xarray's. The numbers are axfold's, so
their bits do not depend on the chunks. Data that is chunked gives a lazy result.
"""

import xarray as xr

from ._accessor import Accessor

__all__ = ["Accessor"]

xr.register_dataarray_accessor("axf")(Accessor)
xr.register_dataset_accessor("axf")(Accessor)
