"""`.axf` gives xarray's labels and dtypes, values close to its own, and the same bits for any chunks."""

import datetime
import fractions
import warnings
import zlib

import numpy as np
import pytest

xr = pytest.importorskip("xarray")
pd = pytest.importorskip("pandas")
dask = pytest.importorskip("dask")
pytest.importorskip("axfold.xarray")


@pytest.fixture(autouse=True)
def plain_xarray():
    with (
        xr.set_options(use_flox=False, use_numbagg=False, use_bottleneck=False),
        dask.config.set(scheduler="synchronous"),
    ):
        yield


def field():
    """It has gaps, a column with nothing, no days in March, and labels of every kind."""
    rng = np.random.default_rng(0)
    time = pd.date_range("2000-01-01", periods=30, freq="6D")
    time = time[time.month != 3]
    values = rng.normal(1, 0.3, (4, len(time), 6)).astype("f4")
    values[rng.random(values.shape) < 0.15] = np.nan
    values[1, :, 2] = np.nan
    coords = {
        "time": ("time", time, {"axis": "T"}),
        "lat": ("lat", [30.0, -60.0, 0.0, 45.0], {"units": "degrees_north"}),
        "lon": [5, 1, 5, 3, 1, 5],
        "phase": ("time", rng.choice([2.0, 1.0, np.nan], len(time)), {"long_name": "phase"}),
        "zone": ("lat", list("baab")),
        "basin": (("lon", "lat"), rng.integers(3, size=(6, 4))),
        "height": 2.0,
    }
    return xr.DataArray(values, coords, ("lat", "time", "lon"), "t", {"units": "K"})


T = field()
FULL = T.fillna(1)
AREA = np.cos(np.deg2rad(T.lat)).astype("f4")
SET = xr.Dataset(
    {
        "t": T,
        "rain": ("time", np.arange(T.time.size, dtype="i4") % 7, {"units": "mm"}),
        "depth": (("lon", "lat"), np.arange(24.0).reshape(6, 4)),
        "gain": 3,
    },
    attrs={"title": "all"},
)
MIXED = SET.assign(
    note=("time", list("qwertyuiopasdfghjklzxcvb")),
    seen=("time", T.time.values[::-1]),
    site=("lat", list("wxyz")),
    kind=("time", pd.Categorical(["a"] * T.time.size)),
)
LABELS = {"lat": "zone", "time": "phase", "lon": "lon"}
DATES = (T.time + (T * 1e5).round().astype("m8[s]")).astype("M8[s]").transpose(*T.dims)
SPANS = (T * 1e3).round().astype("m8[s]") * 60


def parts(result):
    if isinstance(result, dict):
        return result
    return dict(result.data_vars) if isinstance(result, xr.Dataset) else {None: result}


def assert_like(ours, theirs):
    assert type(ours) is type(theirs)
    assert list(parts(ours)) == list(parts(theirs))
    for name, expected in parts(theirs).items():
        found = parts(ours)[name]
        assert (found.dims, found.dtype) == (expected.dims, expected.dtype.newbyteorder("=")), name
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(found, expected, rtol=2e-5, atol=1e-6)
        elif expected.dtype.kind in "mM":
            assert (found.isnull() == expected.isnull()).all()
            assert not (abs(found - expected) > np.timedelta64(1, "s")).any()
        else:
            xr.testing.assert_equal(found.variable, expected.variable)
        xr.testing.assert_identical(found.copy(data=expected.data), expected)
    if isinstance(theirs, xr.Dataset):
        xr.testing.assert_identical(ours.drop_vars(ours.data_vars), theirs.drop_vars(theirs.data_vars))


def bits(result):
    arrays = {name: array.values for name, array in parts(result).items()}
    return {
        name: (x.dtype, x.shape, str(x.tolist()) if x.dtype == object else x.tobytes())
        for name, x in arrays.items()
    }


def ragged(obj, rng):
    def cut(size):
        edges = np.unique([0, size, *rng.integers(size + 1, size=rng.integers(1, 3))])
        return tuple(np.diff(edges).tolist()) or (0,)

    cuts = {name: cut(size) for name, size in obj.sizes.items()}
    data = {
        name: array.variable.chunk({dim: cuts[dim] for dim in array.dims}).data
        for name, array in parts(obj).items()
    }
    return obj.copy(data=data.get(None, data))


def check(obj, code):
    """`code` is a use of d, which is the object or its accessor."""
    with warnings.catch_warnings(action="ignore"):
        theirs = eval(code, globals(), {"d": obj})
    ours = eval(code, globals(), {"d": obj.axf})
    assert_like(ours, theirs)
    lazy = eval(code, globals(), {"d": ragged(obj, np.random.default_rng(zlib.crc32(code.encode()))).axf})
    for name, array in parts(lazy).items():
        assert array.dtype == parts(ours)[name].dtype
        assert array.chunks is not None or name == "gain"
    assert bits(lazy) == bits(ours)


def cases(table):
    return pytest.mark.parametrize("code", [line.strip() for line in table.strip().splitlines()])


@cases("""
    d.sum("time")
    d.sum(("lon", "lat"), min_count=20, keep_attrs=False)
    d.sum("time", skipna=False, dtype="f8")
    d.prod("lon", min_count=1)
    d.mean()
    d.mean("time", keepdims=True)
    d.min("time")
    d.max(["lon", "time"], skipna=False)
    d.count("time")
    d.all("lat")
    d.any(...)
    d.var("time", ddof=1)
    d.std()
    d.median("time")
    d.median(("lon", "lat"), skipna=False)
    d.cumsum("time")
    d.cumprod(("lat", "lon"), skipna=False)
    d.quantile([0.9, 0.1], "time")
    d.quantile(0.3, ("lon", "lat"), method="lower")
    d.weighted(AREA[[3, 0, 2]]).sum("lat", skipna=False)
    d.weighted(AREA).mean("lat", keep_attrs=False)
    d.weighted(T.basin).std("lat")
    d.weighted(AREA > 0.8).sum_of_weights("lat")
    d.weighted(AREA).sum_of_squares("lat")
    d.weighted(AREA.rename(lat="member")).var()
    d.rolling(time=4, center=True, min_periods=2).mean()
    d.rolling(time=3).sum(keep_attrs=False)
    d.rolling(time=40, min_periods=3).std(ddof=1)
    d.rolling(time=3, min_periods=4).mean()
    d.rolling(time=4, min_periods=2).median()
    d.rolling(lon=2, time=3, center={"time": True}, min_periods=2).mean()
    d.rolling(lon=2, time=3, min_periods=3).var()
    d.coarsen(time=5, lon=2, boundary="pad").mean()
    d.coarsen(time=5, boundary="trim", side="right").max(keep_attrs=False)
    d.coarsen(lon=3, coord_func="min").count()
    d.groupby("time.month").mean()
    d.groupby("time.season").std(ddof=1, keep_attrs=False)
    d.groupby("phase").sum(min_count=8)
    d.groupby("lon").max()
    d.groupby("zone").count()
    d.groupby("zone").mean(...)
    d.groupby("zone").sum("time")
    d.groupby("basin").mean()
    d.groupby(T.phase > 1).median()
    d.groupby(["time.month", "zone"]).mean()
    d.groupby(["phase", "time.month"]).count()
    d.groupby(zone=xr.groupers.UniqueGrouper(labels=["b", "a"])).sum()
    d.groupby(lat=xr.groupers.BinGrouper([-90, -70, 10, 90]), zone=xr.groupers.UniqueGrouper()).min()
    d.groupby(time=xr.groupers.SeasonGrouper(["DJF", "MAM"])).mean()
    d.groupby_bins("lat", [-90, -70, 10, 40], labels=list("xyz")).var()
    d.groupby_bins("basin", 2).prod()
    d.groupby("zone").quantile([0.5, 0.75])
    d.groupby("zone").cumsum()
    d.resample(time="MS").sum()
    d.resample(time="MS", closed="right", label="right").count()
    d.resample(time=xr.groupers.TimeResampler("QS")).any()
    d.resample(time="MS").quantile(0.5)
    d.resample(time="QS").mean(("time", "lon"))
""")
@pytest.mark.parametrize("obj", [T, SET], ids=["array", "set"])
def test_arrays_and_sets_agree_with_xarray(obj, code):
    check(obj, code)


@cases("""
    d.sum(axis=-1)
    d.rolling(time=5, min_periods=4).count()
    d.weighted(AREA).mean("lon", keep_attrs=False)
    d.weighted(AREA).mean(("lon", "lat"))
    d.argmin("lat")
    d.argmax("time", skipna=False)
    d.argmax(["lon", "lat"])
    d.argmin(...)
    d.idxmax("time")
    d.idxmin("time", skipna=False)
    d.idxmin("lon", fill_value=-9, keep_attrs=False)
    d.weighted(AREA).quantile([0, 0.3, 1], dim=("lon", "lat"))
    d.weighted(T.basin).quantile(0.5, dim="lon", skipna=False)
    d.rolling(time=5, min_periods=1).max()
    d.rolling(time=3, min_periods=1).prod()
    d.rolling(lon=2, lat=3, min_periods=1).min()
    d.groupby("time.month") - T.groupby("time.month").mean()
    T.groupby("zone").max() / d.groupby("zone")
    d.resample(time="10D").ffill()
    d.resample(time="QS").cumsum()
""")
def test_arrays_agree_with_xarray(code):
    check(T, code)


@cases("""
    d.mean("time")
    d.max("time")
    d.count()
    d.groupby("time.month").mean()
    d.groupby("phase").min()
    d.resample(time="MS").count()
""")
def test_variables_that_are_not_numbers_meet_the_same_fate(code):
    with warnings.catch_warnings(action="ignore"):
        assert_like(eval(code, {"d": MIXED.axf}), eval(code, {"d": MIXED}))
    check(MIXED.drop_vars("kind"), code)


@cases("""
    d.sum("time", skipna=True, min_count=1)
    d.mean("lon")
    d.max("time")
    d.cumsum("lat")
    d.median()
    d.groupby("time.month").sum()
    d.resample(time="MS").std()
""")
@pytest.mark.parametrize("dtype", ["?", "u1", ">i4", ">f8"])
def test_dtypes(dtype, code):
    check((FULL * 2).astype("i8").astype(dtype), code)


@cases("""
    d.mean("time")
    d.mean("lon", skipna=False)
    d.min("lon")
    d.max("lat", skipna=True)
    d.argmax("lat")
    d.count("time")
    d.groupby("zone").max()
    d.resample(time="MS").mean()
    d.coarsen(lon=2).min()
""")
@pytest.mark.parametrize("obj", [DATES, SPANS], ids=["dates", "spans"])
def test_times(obj, code):
    check(obj, code)


@cases("""
    d.sum("lat")
    d.cumsum("lon")
    d.median("lat")
    d.quantile([0.25], "lat")
""")
def test_durations(code):
    check(SPANS, code)


def test_a_quantile_that_is_an_element_keeps_its_bits():
    large = (FULL * 100).astype("i8") + 2**62
    check(large, 'd.quantile([0.2, 0.7], ("lon", "lat"), method="nearest")')
    check(large, 'd.quantile(0.2, method="lower")')


def test_the_mean_of_times_is_exact():
    for ticks in [2**63 - 1, 2**63 - 2, 2**63 - 6], [-(2**63) + 1, -5, 2**62], [-1, 0]:
        mean = xr.DataArray(np.array(ticks).view("M8[ns]")).axf.mean()
        assert mean.values.view("i8") == fractions.Fraction(sum(ticks), len(ticks)) // 1


@pytest.mark.parametrize("calendar", ["noleap", "360_day"])
def test_cftime_calendars(calendar):
    pytest.importorskip("cftime")
    time = xr.date_range("0850-02-20", periods=T.time.size, freq="40D", calendar=calendar, use_cftime=True)
    data = SET[["t"]].assign_coords(time=time).assign(end=("time", time.values + datetime.timedelta(1)))
    for code in 'd.resample(time="YS").mean()', 'd.groupby("time.season").max()', 'd.mean("time")':
        check(data, code)
    check(data.t, 'd.resample(time="MS").sum()')
    check(data.t, 'd.idxmax("time")')


@cases("""
    d.sum("time")
    d.mean("time")
    d.count("time")
    d.max("lat")
    d.cumsum("time")
    d.weighted(AREA).mean("lat")
    d.groupby("zone").mean()
""")
def test_a_dimension_of_length_0(code):
    check(T.isel(time=slice(0)), code)


def test_a_multiindex_and_a_dimension_with_no_labels():
    stacked = FULL.drop_vars(["basin", "zone"]).isel(lon=[0, 1]).stack(cell=("lat", "lon"))
    check(stacked, 'd.groupby("cell").sum()')
    check(stacked, 'd.groupby("lat").mean()')
    check(T.drop_vars("lat"), 'd.groupby("lat").mean()')
    assert T.axf.groupby("lat").mean().zone.values.tolist() == T.sortby("lat").zone.values.tolist()


def test_pandas_types_and_objects():
    nullable = xr.DataArray(pd.array([1, None, 4], "Int64"), dims="x")
    gaps = xr.DataArray(np.array([1, None, 4], object), dims="x")
    for array in nullable, gaps:
        assert [array.axf.mean().item(), array.axf.count().item(), array.axf.max().item()] == [2.5, 2, 4]
    data = xr.DataArray([1.0, 2, 4], {"kind": ("x", pd.Categorical(["b", "a", "b"]))}, "x")
    check(data, 'd.groupby("kind").sum()')


def test_labels_that_are_given_may_be_absent_or_leave_elements_out():
    data = xr.DataArray([1, 2, 4], {"kind": ("x", list("bab"))}, "x")
    expected = xr.DataArray([np.nan, 5], {"kind": ["z", "b"]})
    for array in data, data.chunk(x=2):
        xr.testing.assert_identical(
            array.axf.groupby(kind=xr.groupers.UniqueGrouper(labels=["z", "b"])).sum(), expected
        )


def test_a_packed_big_endian_file_that_is_not_yet_read(tmp_path):
    pytest.importorskip("netCDF4")
    packing = {"dtype": "i2", "scale_factor": 0.001, "add_offset": 1.0, "_FillValue": -32767}
    T.drop_vars("lon").to_netcdf(tmp_path / "t.nc", format="NETCDF3_CLASSIC", encoding={"t": packing})
    for code in 'd.std("time")', 'd.groupby("time.month").mean()', "d.rolling(time=3).mean()":
        with xr.open_dataarray(tmp_path / "t.nc") as stored:
            lazily = eval(code, {"d": stored.axf})
            check(stored, code)
            assert bits(lazily) == bits(eval(code, {"d": stored.load().axf}))


@pytest.mark.parametrize(
    "code",
    [
        "d.sum(dims)",
        "d.var(dims)",
        "d.cumsum(dims)",
        "d.weighted(AREA).mean(dims)",
        "d.rolling(dict.fromkeys(dims, 3), min_periods=1).mean()",
        "d.rolling(dict.fromkeys(dims, 3), min_periods=1).std()",
        "T.drop_vars('zone').axf.coarsen(dict.fromkeys(dims, 3), 'trim').mean()",
        "d.groupby('zone').sum(dims)",
        "d.groupby([LABELS[name] for name in dims]).sum().transpose(*LABELS.values())",
    ],
)
def test_the_order_in_which_dimensions_are_listed_changes_no_bit(code):
    orders = ["lat", "time", "lon"], ["lon", "lat", "time"]
    first, second = (bits(eval(code, globals() | {"d": T.axf, "dims": dims})) for dims in orders)
    assert first == second


def test_nothing_is_computed_until_it_is_asked_for():
    def refuse(*_, **__):
        raise AssertionError("computed")

    d = T.copy(data=T.chunk(time=7).data).axf
    with dask.config.set(scheduler=refuse):
        for result in [
            d.sum("time", min_count=1),
            d.argmax("lat"),
            d.idxmin("time"),
            d.quantile(0.5, "time"),
            d.weighted(AREA.copy(data=AREA.chunk(lat=2).data)).std("lat"),
            d.weighted(AREA).quantile(0.5),
            d.rolling(time=3, lat=2).median(),
            d.resample(time="MS").mean(),
        ]:
            assert result.chunks is not None


def test_windows_forget_a_spike_and_can_keep_nan():
    spike = xr.DataArray([2.0**40, 1, 2, 6, 6, 6, np.nan, 1], dims="x").axf
    assert spike.rolling(x=3).var(ddof=1).values[3:6].tolist() == [7, 16 / 3, 0]
    np.testing.assert_array_equal(
        spike.rolling(x=2, min_periods=1).max(skipna=False)[5:], [6, np.nan, np.nan]
    )
    np.testing.assert_array_equal(
        spike.rolling(x=2, min_periods=1).median(skipna=False)[5:], [6, np.nan, np.nan]
    )
    np.testing.assert_array_equal(spike.rolling(x=3, min_periods=2).argmax(), [np.nan, 1, 0, 2, 1, 0, 0, 0])


def test_the_option_keep_attrs_is_obeyed():
    with xr.set_options(keep_attrs=False):
        for code in "d.mean()", "d.rolling(time=2).mean()", 'd.groupby("zone").mean()':
            assert_like(eval(code, {"d": SET.axf}), eval(code, {"d": SET}))
        assert T.axf.quantile(0.5).attrs == {}
    assert T.axf.quantile(0.5, keep_attrs=False).attrs == {}


@pytest.mark.parametrize(
    ("code", "error", "words"),
    [
        ("d.mean(ddof=1)", TypeError, "ddof=1"),
        ("d.sum(out=3)", TypeError, "out=3"),
        ("d.max(dtype='f8')", TypeError, "dtype='f8'"),
        ("d.cumsum('lat', keepdims=True)", TypeError, "keepdims"),
        ("d.groupby('zone').mean(method='cohorts')", TypeError, "method='cohorts'"),
        ("d.groupby('zone').mean(keepdims=True)", TypeError, "keepdims"),
        ("d.rolling(time=3).mean(dim='lat')", TypeError, "dim='lat'"),
        ("d.rolling(time=3).sum(min_count=1)", TypeError, "min_periods"),
        ("d.resample(time='MS', skipna=False)", TypeError, "skipna=False"),
        ("d.mean('depth')", ValueError, "depth"),
        ("d.quantile(0.5, 'depth')", ValueError, "depth"),
        ("d.weighted(AREA).mean('depth')", ValueError, "depth"),
        ("d.groupby('zone').mean('depth')", ValueError, "depth"),
        ("d.quantile(50)", ValueError, "50"),
        ("d.quantile(0.5, method='best')", ValueError, "best"),
        ("d.weighted(T)", ValueError, "missing values"),
        ("d.argmin('time')", ValueError, "All-NaN"),
        ("T.chunk(time=9).axf.argmin('time').compute()", ValueError, "All-NaN"),
        ("T[:0].axf.max('lat')", ValueError, "no elements"),
        ("T.zone.axf.mean()", TypeError, "<U1"),
        ("T.lon.astype(str).astype(object).axf.sum()", TypeError, "'5'"),
        ("DATES.axf.sum()", TypeError, "datetime64"),
    ],
)
def test_what_is_not_honoured_is_an_error(code, error, words):
    with pytest.raises(error, match=words):
        eval(code, globals(), {"d": T.axf})


def test_a_weighted_quantile_refuses_to_put_a_large_array_in_one_chunk():
    data = xr.DataArray(np.random.default_rng(0).random((200, 50)), dims=("time", "cell"))
    weights = xr.DataArray(np.arange(50.0), dims="cell")
    with dask.config.set({"array.chunk-size": 4000}):
        weighted = data.chunk(time=10).axf.weighted(weights)
        by_cell = weighted.quantile(0.3, dim="time")
        assert max(by_cell.chunksizes["cell"]) == 2
        xr.testing.assert_identical(by_cell.compute(), data.axf.weighted(weights).quantile(0.3, dim="time"))
        with pytest.raises(ValueError, match="in one piece"):
            weighted.quantile(0.3)


def test_a_base_that_writes_methods_into_its_subclasses_does_not_replace_ours():
    from axfold.xarray._methods import overridden
    from axfold.xarray._windows import Coarsen

    class Injecting:
        __slots__ = ()

        def __init_subclass__(cls):
            cls.mean = np.mean

    assert type(overridden(Injecting(), Coarsen)).mean is Coarsen.mean
