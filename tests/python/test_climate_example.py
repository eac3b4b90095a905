"""examples/climate.py, on files as users have them."""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

xr = pytest.importorskip("xarray")
for needed in "distributed", "netCDF4", "zarr", "cftime", "matplotlib":
    pytest.importorskip(needed)

SCRIPT = Path(__file__).parents[2] / "examples/climate.py"


@pytest.fixture(scope="module")
def climate():
    spec = importlib.util.spec_from_file_location("climate", SCRIPT)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def ocean():
    """A model's output: its own calendar and names, a curvilinear grid, levels and bounds."""
    rng = np.random.default_rng(0)
    time = xr.date_range("0001-01-16", periods=30, freq="30D", calendar="360_day", use_cftime=True)
    values = rng.normal(15, 2, (5, 30, 2, 4))
    values[0, :, :, 1] = np.nan
    variables = {
        "theta": (("j", "t", "level", "i"), values),
        "t_bounds": (("t", "end"), np.stack([time, time], 1)),
        "phi": (("j", "i"), rng.uniform(-80, 80, (5, 4)), {"units": "degrees_N"}),
    }
    return xr.Dataset(variables, {"t": time})


def test_with_no_file_it_says_so_plots_and_gives_one_digest(tmp_path):
    done = subprocess.run([sys.executable, SCRIPT], cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert "synthetic" in done.stdout
    digests = re.findall(r"^([0-9a-f]{16})  chunks", done.stdout, re.MULTILINE)
    assert digests == [digests[0]] * 4
    assert "cluster" in done.stdout
    assert (tmp_path / "climate.png").read_bytes().startswith(b"\x89PNG")


def test_a_store_and_a_file_give_xarrays_values_and_the_same_bits(climate, tmp_path):
    source, digests = ocean(), []
    source.to_zarr(tmp_path / "ocean.zarr", consolidated=False)
    source.to_netcdf(tmp_path / "ocean.nc")
    for name, chunks in ("ocean.zarr", {"t": 17}), ("ocean.nc", {"j": 3}):
        with climate.open_data(tmp_path / name) as dataset:
            field = climate.find_field(dataset, None)
            results = climate.analyse(field, chunks, climate.steps_in_a_year(field))
            digests.append(climate.digest(results))
    assert digests[0] == digests[1] != climate.digest(results * (1 + 2**-52))
    with xr.set_options(use_flox=False, use_numbagg=False, use_bottleneck=False):
        months = source.theta.groupby("t.month")
        anomaly = (months - months.mean()).weighted(np.cos(np.deg2rad(source.phi))).mean(("j", "level", "i"))
        np.testing.assert_allclose(
            results["smoothed"], anomaly.rolling(t=12, center=True, min_periods=6).mean(), atol=1e-12
        )
    climate.plot(field, results, 12, tmp_path / "ocean.svg")
    assert "<svg" in (tmp_path / "ocean.svg").read_text()


def test_the_files_of_a_run_are_joined_in_any_order(climate):
    source = ocean()
    late, early = source.isel(t=slice(13, None)), source.isel(t=slice(13))
    field = climate.find_field(climate.joined([late, early]), None)
    assert field.data.chunks is not None
    xr.testing.assert_identical(field.data, climate.find_field(source, None).data)
    for other in source.isel(t=slice(15)), early.assign(phi=source.phi / 2):  # an overlap, and another grid
        with pytest.raises(climate.InputError, match="cannot join the 2 files"):
            climate.joined([late, other])


@pytest.mark.parametrize(
    ("change", "variable", "words"),
    [
        (lambda d: d.assign(salt=d.theta), None, "--variable: theta, salt"),
        (lambda d: d, "tos", "no variable tos, only theta"),
        (lambda d: d, "t_bounds", "not numbers"),
        (lambda d: d.drop_vars("phi"), None, "theta has no latitude"),
        (lambda d: d.drop_vars("t"), None, "theta has no dimension of dates"),
        (lambda d: d.isel(level=slice(0)), None, "theta is empty"),
        (lambda d: d.assign(phi=d.phi.copy(data=d.phi.values * 1e3)), None, "phi is not in degrees"),
    ],
)
def test_it_says_what_a_file_lacks(climate, change, variable, words):
    with pytest.raises(climate.InputError, match=words):
        climate.find_field(change(ocean()), variable)


def test_it_names_what_it_cannot_open(climate, tmp_path):
    (tmp_path / "notes.nc").write_text("not netCDF")
    for path, words in (
        (tmp_path / "no.nc", "no.nc does not"),
        (tmp_path / "notes.nc", "as netCDF"),
        (tmp_path, "as Zarr"),
    ):
        with pytest.raises(climate.InputError, match=words):
            climate.open_data(path)
