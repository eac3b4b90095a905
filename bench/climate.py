"""Everyday xarray work through `.axf`, beside xarray's fastest engine: NumPy and flox, numbagg or bottleneck.

    PYTHONPATH=build/release/python python bench/climate.py [WORD...]

Words choose the cases whose names have them all, such as `rolling dask`. The data is five years of days on a
grid of 96 by 144, in float32, with a continent and 3% of gaps. A ratio is the engine's time over ours.
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import axfold.xarray  # noqa: F401 (adds .axf)
import numpy as np
import xarray as xr
from race import THREADS, Method, race

METHOD = Method(rounds=3, finalists=1, pause=0.05, rounding=round, long_call=0.05)
ENGINES = {
    "numpy, flox": {"use_numbagg": False, "use_bottleneck": False},
    "numbagg": {"use_numbagg": True, "use_bottleneck": False},
    "bottleneck": {"use_numbagg": False, "use_bottleneck": True},
}
LATITUDES = np.linspace(-89, 89, 96)
AREA = xr.DataArray(np.cos(np.deg2rad(LATITUDES)).astype("f4"), {"lat": LATITUDES})
LAYOUTS = {"memory": None, "dask by latitude": {"lat": 24}, "dask by year": {"time": 365}}

CASES: dict[str, Callable[[Any], xr.DataArray]] = {
    "mean of each cell": lambda d: d.mean("time"),
    "variance of each day": lambda d: d.var(("lat", "lon")),
    "mean by area": lambda d: d.weighted(AREA).mean(("lat", "lon")),
    "cumsum": lambda d: d.cumsum("time"),
    "groupby month, mean": lambda d: d.groupby("time.month").mean(),
    "groupby day of year, std": lambda d: d.groupby("time.dayofyear").std(),
    "groupby bands of latitude, mean": lambda d: d.groupby_bins("lat", 6).mean(),
    "resample to months, max": lambda d: d.resample(time="MS").max(),
    "coarsen 4 by 4, mean": lambda d: d.coarsen(lat=4, lon=4).mean(),
    "rolling 7, min": lambda d: d.rolling(time=7, min_periods=1).min(),
    "rolling 30, mean": lambda d: d.rolling(time=30, min_periods=15).mean(),
    "rolling 120, std": lambda d: d.rolling(time=120, center=True, min_periods=60).std(ddof=1),
    "median of each cell": lambda d: d.median("time"),
    "quartiles of each cell": lambda d: d.quantile([0.25, 0.5, 0.75], "time"),
}


def field() -> xr.DataArray:
    rng, days = np.random.default_rng(1), xr.date_range("2010-01-01", "2014-12-31")
    values = 280 + 5 * rng.standard_normal((len(days), len(LATITUDES), 144), np.float32)
    values[rng.integers(100, size=values.shape, dtype=np.uint8) < 3] = np.nan
    values[:, 50:80, 20:70] = np.nan
    return xr.DataArray(values, {"time": days, "lat": LATITUDES}, ("time", "lat", "lon"))


def run(case: Callable[[Any], xr.DataArray], subject: Any, **engine: bool) -> None:
    with xr.set_options(**engine):
        case(subject).compute()


def main(words: list[str]) -> None:
    chosen = [(name, at) for name in CASES for at in LAYOUTS if all(word in f"{name} {at}" for word in words)]
    if not chosen:
        sys.exit(f"no case has the words {' '.join(words)}")
    warnings.simplefilter("ignore")
    whole = field()
    print(
        f"{whole.nbytes / 1e6:.0f} MB, {THREADS} threads\n{'case':33}{'data':18}{'ms':>7}{'ratio':>8}  engine"
    )
    for name, layout in chosen:
        case, data = CASES[name], whole.chunk(LAYOUTS[layout]) if LAYOUTS[layout] else whole
        rivals = {engine: partial(run, case, data, **options) for engine, options in ENGINES.items()}
        peer, ratio, times = race(partial(run, case, data.axf), rivals, METHOD)
        print(f"{name:33}{layout:18}{min(times) * 1e3:7.1f}{ratio:8.2f}  {peer}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
