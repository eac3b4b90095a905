"""Anomalies of a gridded field, with the same bits however the work is divided.

    pip install ".[xarray,dask]" netCDF4 zarr cftime matplotlib
    python examples/climate.py [FILE_OR_STORE ...] [--variable NAME] [--window STEPS] [--plot FILE]

It takes netCDF files or Zarr stores, and joins several by their coordinates. It finds the monthly climatology
of each cell, the anomalies from it, their mean by area, and a rolling mean of that. It does so under three
chunkings and on a local cluster, prints a digest of each run's bits, and ends with status 1 if they differ.
Given no file, it makes a small synthetic one.
"""

import argparse
import hashlib
import sys
import tempfile
from collections.abc import Hashable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import axfold as af
import axfold.xarray  # adds .axf
import dask
import numpy as np
import xarray as xr
from dask.distributed import Client, LocalCluster
from matplotlib.figure import Figure

NORTH = {"degrees_north", "degree_north", "degrees_n", "degree_n", "degreesn", "degreen"}  # CF's spellings
CHUNK_BYTES = 32 << 20


class InputError(Exception):
    """What the user can mend."""


class Field(NamedTuple):
    data: xr.DataArray
    time: Hashable  # a dimension
    latitude: Hashable  # a coordinate, which has two dimensions on a curvilinear grid


def write_synthetic(path: Path) -> None:
    """Thirty years of months, with seasons, a warming, noise and a continent."""
    time = xr.date_range("1991-01-01", periods=360, freq="MS")
    lat, lon = np.arange(-82.5, 90, 15), np.arange(0.0, 360, 20)
    years, sine = np.arange(360)[:, None, None] / 12, af.sin(np.deg2rad(lat))[:, None]
    noise = np.random.default_rng(0).normal(0, 1.5, (len(time), len(lat), len(lon)))
    kelvin = 300 - 30 * sine * sine - 8 * sine * af.cos(2 * np.pi * years) + 0.02 * years + noise
    kelvin[:, 7:10, 2:7] = np.nan
    coords = {"time": time, "lat": ("lat", lat, {"units": "degrees_north"}), "lon": lon}
    attrs = {"long_name": "synthetic sea temperature", "units": "K"}
    xr.DataArray(kelvin.astype("f4"), coords, ("time", "lat", "lon"), "sst", attrs).to_netcdf(path)


def open_data(path: Path) -> xr.Dataset:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    try:
        if path.is_dir():
            return xr.open_dataset(path, engine="zarr", consolidated=False)
        return xr.open_dataset(path, engine="netcdf4")
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path} as {'Zarr' if path.is_dir() else 'netCDF'}: {error}") from error


def joined(parts: list[xr.Dataset]) -> xr.Dataset:
    """One Dataset from a run's files, which may come in any order."""
    if len(parts) == 1:
        return parts[0]
    try:
        return xr.combine_by_coords(
            [part.chunk() for part in parts],  # or joining would read them
            data_vars="minimal",
            coords="minimal",
            compat="equals",
            join="exact",
            combine_attrs="override",
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot join the {len(parts)} files: {error}") from error


def is_latitude(name: Hashable, variable: xr.DataArray) -> bool:
    return variable.dtype.kind in "iuf" and (
        str(variable.attrs.get("units")).lower() in NORTH
        or variable.attrs.get("standard_name") == "latitude"
        or str(name).lower() in ("lat", "latitude", "nav_lat")
    )


def as_field(dataset: xr.Dataset, name: Hashable) -> Field:
    data = dataset[name]
    if data.dtype.kind not in "iuf":
        raise InputError(f"{name} holds {data.dtype}, not numbers")
    times = [dim for dim in data.dims if dim in data.indexes and hasattr(data.indexes[dim], "month")]
    if not times:
        raise InputError(f"{name} has no dimension of dates among {data.dims}")
    space = set(data.dims) - {times[0]}
    for other in [*data.coords, *dataset.data_vars]:
        latitude = dataset[other]
        if latitude.ndim and set(latitude.dims) <= space and is_latitude(other, latitude):
            if data.size == 0:
                raise InputError(f"{name} is empty: its sizes are {dict(data.sizes)}")
            if (farthest := float(abs(latitude).axf.max())) > 90:
                raise InputError(f"{other} is not in degrees north: it reaches {farthest}")
            return Field(data.assign_coords({other: latitude.variable.compute()}), times[0], other)
    raise InputError(f"{name} has no latitude: none is named lat, or has the units degrees_north")


def find_field(dataset: xr.Dataset, name: str | None) -> Field:
    if name is not None:
        if name not in dataset.data_vars:
            raise InputError(f"there is no variable {name}, only {', '.join(map(str, dataset.data_vars))}")
        return as_field(dataset, name)
    fields, reasons = [], []
    for candidate in dataset.data_vars:
        try:
            fields.append(as_field(dataset, candidate))
        except InputError as reason:
            reasons.append(f"\n  {reason}")
    if not fields:
        raise InputError("no variable has numbers by time and latitude" + "".join(reasons))
    if len(fields) > 1:
        raise InputError(f"choose one with --variable: {', '.join(str(one.data.name) for one in fields)}")
    return fields[0]


def steps_in_a_year(field: Field) -> int:
    dates = field.data.indexes[field.time]
    days = (dates.max() - dates.min()).total_seconds() / 86400
    return min(len(dates), max(1, round(365.25 * (len(dates) - 1) / days))) if days else 1


def less_climatology(data: xr.DataArray, climatology: xr.DataArray, month: str) -> xr.DataArray:
    return (data.groupby(month) - climatology).drop_vars("month")


def analyse(field: Field, chunks: dict[Hashable, int | str], window: int) -> xr.Dataset:
    with dask.config.set({"array.chunk-size": CHUNK_BYTES}):
        data = field.data.chunk(dict.fromkeys(field.data.dims, "auto") | chunks)
    space, month = [dim for dim in data.dims if dim != field.time], f"{field.time}.month"
    # On a regular grid a cell's area follows the cosine. NumPy's differs among machines in its last bit.
    latitude = field.data[field.latitude].astype("f8")
    area = latitude.copy(data=af.cos(np.deg2rad(latitude.values))).fillna(0)

    # Computed first, or every chunk would wait in memory for it.
    climatology = data.axf.groupby(month).mean().compute()
    # Chunk by chunk, as xarray's grouped arithmetic on a Dask array would make a task of every time step.
    bare = data.reset_coords(drop=True)
    normals = climatology.reset_coords(drop=True).chunk({dim: bare.chunksizes[dim] for dim in space})
    anomalies = bare.map_blocks(less_climatology, [normals, month], template=bare.astype(normals.dtype))
    anomaly = anomalies.axf.weighted(area).mean(space)
    results = {
        "mean": data.axf.weighted(area).mean(space),
        "climatology": climatology,
        "seasons": climatology.axf.weighted(area).mean(space),
        "anomaly": anomaly,
        "smoothed": anomaly.axf.rolling(
            {field.time: window}, center=True, min_periods=(window + 1) // 2
        ).mean(),
    }
    return xr.Dataset({name: array.reset_coords(drop=True) for name, array in results.items()}).compute()


def digest(results: xr.Dataset) -> str:
    return hashlib.sha256(b"".join(array.values.tobytes() for array in results.values())).hexdigest()[:16]


def plot(field: Field, results: xr.Dataset, window: int, path: Path) -> None:
    dates = results[field.time].dt
    years = dates.year + (dates.dayofyear - 1 + dates.hour / 24) / dates.days_in_year  # in any calendar
    figure = Figure((9, 7), layout="constrained")
    axes = figure.subplot_mosaic([["mean", "mean", "seasons"], ["anomaly"] * 3])
    axes["mean"].plot(years, results["mean"], linewidth=0.8)
    axes["mean"].set(title="Mean by area", xlabel="year")
    axes["seasons"].plot(results["month"], results["seasons"], marker="o")
    axes["seasons"].set(title="Climatology", xlabel="month", xticks=range(1, 13))
    axes["anomaly"].plot(years, results["anomaly"], color="0.7", linewidth=0.8, label="anomaly")
    axes["anomaly"].plot(years, results["smoothed"], color="C3", label=f"rolling mean of {window}")
    axes["anomaly"].set(title="Anomaly", xlabel="year")
    axes["anomaly"].legend()
    figure.suptitle(str(field.data.attrs.get("long_name", field.data.name)), parse_math=False)
    figure.supylabel(str(field.data.attrs.get("units", "")), parse_math=False)
    try:
        figure.savefig(path)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write the plot to {path}: {error}") from error


def run(paths: list[Path], variable: str | None, window: int | None, picture: Path) -> bool:
    """Whether every run gave the same bits."""
    with ExitStack() as files:
        dataset = joined([files.enter_context(open_data(path)) for path in paths])
        field = find_field(dataset, variable)
        window, sizes = window or steps_in_a_year(field), field.data.sizes
        print(f"{field.data.name}: {' x '.join(f'{size} {dim}' for dim, size in sizes.items())}", flush=True)
        print(f"its mean by area is over {', '.join(str(dim) for dim in sizes if dim != field.time)}")
        # Few enough steps to be a third of the file at most, and to fit in a chunk with all their cells.
        steps = max(1, min(sizes[field.time] // 3, CHUNK_BYTES * sizes[field.time] // field.data.nbytes))
        row = field.data[field.latitude].dims[0]
        rows = max(1, sizes[row] // 3)
        chunkings = [{field.time: steps}, {row: rows}, {field.time: steps + steps // 2 + 1, row: rows + 1}]

        digests = set()

        def report(chunks: dict[Hashable, int | str], where: str) -> xr.Dataset:
            results = analyse(field, chunks, window)
            digests.add(digest(results))
            shape = " and ".join(f"{size} {dim}" for dim, size in chunks.items())
            print(f"{digest(results)}  chunks of {shape}, on {where}", flush=True)
            return results

        results = report(chunkings[0], "threads")
        plot(field, results, window, picture)
        for chunks in chunkings[1:]:
            report(chunks, "threads")
        with (
            LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
            Client(cluster),
        ):
            report(chunkings[0], "a local cluster of 2 workers")
    print(f"mean {float(results['mean'].axf.mean()):.7g} {field.data.attrs.get('units', '')}".rstrip())
    print(f"the bits {'are the same' if len(digests) == 1 else 'DIFFER'}; the plot is in {picture}")
    return len(digests) == 1


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("paths", nargs="*", type=Path, help="netCDF files or Zarr stores")
    parser.add_argument("--variable", help="needed if several have time and latitude")
    parser.add_argument("--window", type=int, help="steps in the rolling mean; by default a year's")
    parser.add_argument("--plot", type=Path, default=Path("climate.png"), help="by default %(default)s")
    arguments = parser.parse_args()
    if arguments.window is not None and arguments.window < 1:
        parser.error(f"--window must be 1 or more, not {arguments.window}")
    with tempfile.TemporaryDirectory() as folder:
        paths = arguments.paths
        if not paths:
            paths = [Path(folder) / "synthetic.nc"]
            write_synthetic(paths[0])
            print("No file was given, so this is synthetic data, in a temporary file.")
        try:
            same = run(paths, arguments.variable, arguments.window, arguments.plot)
        except InputError as error:
            sys.exit(f"climate.py: {error}")
    sys.exit(0 if same else 1)


if __name__ == "__main__":
    main()
