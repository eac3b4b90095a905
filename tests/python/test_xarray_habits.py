"""What a script that was written for xarray meets: a model's time bounds, and `.axf` in the wrong place."""

import copy

import axfold as af
import numpy as np
import pytest

xr = pytest.importorskip("xarray")
dask = pytest.importorskip("dask")
pytest.importorskip("cftime")
pytest.importorskip("axfold.xarray")


def output(calendar="360_day"):
    edges = xr.date_range("1850-01-01", periods=8, freq="30D", calendar=calendar)
    variables = {
        "tas": (("time", "lat"), np.random.default_rng(0).normal(288, 3, (7, 2))),
        "time_bnds": (("time", "bnds"), np.stack([edges[:-1], edges[1:]], 1)),
    }
    return xr.Dataset(variables, {"time": ("time", edges[:-1], {"bounds": "time_bnds"}), "lat": [45, -45]})


@pytest.mark.parametrize(("name", "rows"), [("mean", slice(1, -1)), ("max", slice(2, None))])
def test_a_rolling_statistic_takes_bounds_in_a_models_calendar(name, rows):
    whole = output()
    for data in whole, whole.chunk(time=3):
        bounds = getattr(data.axf.rolling(time=3), name)().time_bnds.compute()
        assert bounds[:2].isnull().all()
        assert bounds[2:].values.tolist() == whole.time_bnds[rows].values.tolist()
    assert whole.time.axf.rolling(time=3, min_periods=1).argmax().values.tolist() == [2] * 7


@pytest.mark.parametrize("calendar", ["standard", "360_day"])
@pytest.mark.parametrize(
    "statistic",
    [
        lambda data: data.axf.std("time"),
        lambda data: data.axf.rolling(time=2).sum(),
        lambda data: data.axf.weighted(data.lat + 90).mean("lat"),
    ],
)
def test_a_refusal_of_time_bounds_gives_advice_that_works(calendar, statistic):
    data = output(calendar)
    with pytest.raises(TypeError, match=r"time bounds.*decode_coords='all'"):
        statistic(data)
    data.time.encoding["units"] = "days since 1850-01-01"
    stored = xr.Dataset(xr.conventions.cf_encoder(data.variables, {})[0])
    assert list(statistic(xr.decode_cf(stored, decode_coords="all"))) == ["tas"]


def test_cumulative_agrees_with_xarray_under_any_chunks():
    data = output().tas
    ours = data.axf.cumulative("time", min_periods=2).mean()
    xr.testing.assert_allclose(ours, data.cumulative("time", min_periods=2).mean())
    xr.testing.assert_identical(ours, data.chunk(time=2).axf.cumulative("time", min_periods=2).mean())


@pytest.mark.parametrize(
    ("name", "words"), [("sel", "xarray's own"), ("dot", "weighted"), ("maen", "no 'maen'$")]
)
def test_a_method_that_is_absent_says_what_to_use(name, words):
    with pytest.raises(AttributeError, match=words):
        getattr(copy.copy(output().tas.axf), name)


def test_a_function_refuses_a_dataset_without_loading_it():
    lazy = output().chunk(time=2)
    with (
        dask.config.set(scheduler=lambda *_, **__: pytest.fail("it was loaded")),
        pytest.raises(TypeError, match=r"one of its variables.*tas"),
    ):
        af.mean(lazy)


@pytest.mark.parametrize("name", [None, "rain"])
@pytest.mark.parametrize(
    "work",
    [
        lambda x: x.axf.rolling(time=3).mean(),
        lambda x: x.axf.rolling(time=3).median(),
        lambda x: x.axf.cumulative("time").sum(),
        lambda x: x.axf.coarsen(time=2).max(),
        lambda x: x.axf.weighted(x).mean("time"),
        lambda x: x.axf.weighted(x).quantile(0.5, dim="time"),
        lambda x: x.axf.quantile(0.5, "time"),
        lambda x: x.axf.groupby("time.month").var(),
    ],
)
def test_chunks_do_not_name_a_result(work, name):
    time = xr.date_range("2000-01-28", periods=8)
    x = xr.DataArray(np.arange(1.0, 17).reshape(8, 2), {"time": time}, ["time", "place"], name)
    assert work(x.chunk(place=1)).compute().identical(work(x))
