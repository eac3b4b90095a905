"""Reductions, broadcasts and accumulations with the same bits on every device, thread count and layout.

    >>> import axfold as af, numpy as np
    >>> af.sum(np.arange(6.0).reshape(2, 3), axis=0)
    array([3., 5., 7.])

Functions take NumPy, PyTorch and JAX arrays, other DLPack objects and buffers with no copy, and lists and
numbers too. They give back the caller's own kind of array. `tensor` makes a Tensor, which stays on its device
and can carry a gradient; `axfold.torch` has functions for PyTorch's autograd.

An option means the same in every function that has it:

axis        An axis or a tuple of them. None is all; () is none.
keepdims    Reduced axes stay, with length 1.
dtype       Of the result. Elements are first converted to its working type.
out         Write into this array, and return it.
accumulate  Combine the result with what `out` holds.
where       A bool array that broadcasts to x: leave out the elements where it is false.
skip_nan    Leave out the elements that are NaN after the map.
weights     An array that broadcasts to x, and multiplies each element's part.
map         A list of steps that each element passes through first, with no temporary: see Step.
order       'tree' adds neighbours level by level, 'exact' rounds the real sum once, and 'any' is fastest but
            may differ between devices. matmul also has 'fused': chains of multiply-adds, the same everywhere.
correction  Taken from the count in var and std: 1 gives the sample variance.
ties        Where the gradient of a tied extreme goes: whole to 'each', 'split' evenly, or to the 'first'.
last_index  Give the last of tied elements.
exclusive   Element i of a scan leaves out element i.
reverse     A scan starts at the end.
device      Where the work runs: a name from devices(), or 'cpu'. Arrays come back to where they were.
"""

import typing as _typing

import numpy as _np

from . import _core, _errors
from ._arrays import eye as eye
from ._arrays import linspace as linspace
from ._arrays import nonzero as nonzero
from ._arrays import tensordot as tensordot
from ._arrays import unique_all as unique_all
from ._arrays import unique_counts as unique_counts
from ._arrays import unique_inverse as unique_inverse
from ._axes import broadcast_arrays as broadcast_arrays
from ._axes import broadcast_shapes as broadcast_shapes
from ._axes import expand_dims as expand_dims
from ._axes import meshgrid as meshgrid
from ._axes import moveaxis as moveaxis
from ._axes import squeeze as squeeze
from ._axes import unstack as unstack
from ._core import *  # noqa: F403 - a function for each row of the library's table
from ._creation import arange as arange
from ._creation import from_dlpack as from_dlpack
from ._creation import full as full
from ._creation import load as load
from ._creation import save as save
from ._devices import Listing as Listing
from ._devices import default_device as default_device
from ._devices import devices as devices
from ._devices import fallbacks as fallbacks
from ._devices import get_num_threads as get_num_threads
from ._devices import listings as listings
from ._devices import load_plugin as load_plugin
from ._devices import set_num_threads as set_num_threads
from ._devices import synchronize as synchronize
from ._devices import trim as trim
from ._npz import Npz as Npz
from ._npz import load_npz as load_npz
from ._order import top_k as top_k
from ._partial import Partial as Partial
from ._partial import SegmentPartial as SegmentPartial
from ._safetensors import Safetensors as Safetensors
from ._safetensors import load_safetensors as load_safetensors
from ._safetensors import save_safetensors as save_safetensors
from ._scans import cumulative_prod as cumulative_prod
from ._scans import cumulative_sum as cumulative_sum
from ._steps import After as After
from ._steps import Step as Step
from ._tensor import Tensor as Tensor
from ._tensor import tensor as tensor

bool = _np.dtype(_np.bool)
int8 = _np.dtype(_np.int8)
int16 = _np.dtype(_np.int16)
int32 = _np.dtype(_np.int32)
int64 = _np.dtype(_np.int64)
uint8 = _np.dtype(_np.uint8)
uint16 = _np.dtype(_np.uint16)
uint32 = _np.dtype(_np.uint32)
uint64 = _np.dtype(_np.uint64)
float16 = _np.dtype(_np.float16)
float32 = _np.dtype(_np.float32)
float64 = _np.dtype(_np.float64)
complex64 = _np.dtype(_np.complex64)
complex128 = _np.dtype(_np.complex128)
bfloat16 = "bfloat16"  # NumPy has it only with ml_dtypes, whose dtype equals this name

__version__ = _core.version

# A type checker cannot work this out, and takes the names from the imports above.
if not _typing.TYPE_CHECKING:
    __all__ = ["__version__", *(name for name in dir() if not name.startswith("_"))]

    def __getattr__(name: str) -> _typing.NoReturn:
        raise _errors.no_attribute(__name__, name)
