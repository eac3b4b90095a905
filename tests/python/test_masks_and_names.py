"""netCDF4, Dask, xarray and pandas: a mask or a name is honoured or refused, and never dropped."""

import axfold as af
import numpy as np
import pytest


@pytest.fixture
def xr():
    return pytest.importorskip("xarray")


@pytest.fixture
def pd():
    return pytest.importorskip("pandas")


@pytest.fixture
def variable(tmp_path):
    """Makes a netCDF variable of three elements, of which the first few are written."""
    with pytest.importorskip("netCDF4").Dataset(tmp_path / "data.nc", "w") as file:
        for name in ("time", "depth"):
            file.createDimension(name, 3)

        def make(values, fill=-999, dimension="time"):
            made = file.createVariable(f"v{len(file.variables)}", "f4", dimension, fill_value=fill)
            made[: len(values)] = values
            return made

        yield make


class Wrapper:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


@pytest.fixture(params=["netCDF4", "__array__", "Dask"])
def gappy(request):
    """1, 3 and a missing element."""
    masked = np.ma.masked_less([1.0, 3.0, -999.0], 0)
    if request.param == "netCDF4":
        return request.getfixturevalue("variable")([1, 3])
    if request.param == "__array__":
        return Wrapper(masked)
    return pytest.importorskip("dask.array").from_array(masked, chunks=2)


USES = {
    "input": af.mean,
    "weights": lambda x: af.mean(np.ones(3), weights=x, skip_nan=True),
    "step": lambda x: af.sum(np.ones(3), map=[("mul", x)]),
    "too wide a where": lambda x: af.mean(x, where=[False, True, True]),
    "list": lambda x: af.sum([[x], [x]]),
    "tensor": af.tensor,
    "list with a dtype": lambda x: af.tensor([x], dtype="float32"),
    "operator": lambda x: af.ones(3) + x,
    "Partial": lambda x: af.Partial("sum", 3, float).feed(x, 0),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
@pytest.mark.filterwarnings("ignore:.*loads a Dask array whole")
def test_a_missing_element_is_never_used(gappy, use):
    with pytest.raises(TypeError, match="would lose its mask, as 1 of"):
        np.asarray(use(gappy))  # a lazy result finds it when it is computed


def test_a_call_may_leave_the_missing_elements_out(gappy):
    assert af.mean(gappy, where=[True, True, False]) == 2
    assert np.asarray(af.where([True, True, False], gappy, 0)).tolist() == [1, 3, 0]
    assert np.asarray(af.where([False, False, True], 0, gappy)).tolist() == [1, 3, 0]


@pytest.fixture(params=["Float64", "Int64", "netCDF4"])
def with_nan(request):
    """1, 3 and a missing element that reads as NaN."""
    if request.param == "netCDF4":
        return request.getfixturevalue("variable")([1, 3], fill=np.nan)
    return request.getfixturevalue("pd").Series([1, 3, None], dtype=request.param)


def test_a_missing_element_may_pass_as_nan(with_nan):
    x = with_nan
    for got, want in [
        (af.Partial("sum", 3, af.tensor(x).dtype, skip_nan=True).feed(x, 0).finish(), 4),
        (af.sum([x, x], skip_nan=True), 8),
        (af.mean([2.0, 2.0, 2.0], map=[("mul", x)], skip_nan=True), 4),
        (af.where([True, True, False], x, 0), [1, 3, 0]),
        (af.add(x, 1), [2, 4, np.nan]),
        (af.tensor(x).numpy(), [1, 3, np.nan]),
        (af.mean(x), np.nan),
        (af.sum(x, map=["isnan"]), 1),
        (af.sum(x, map=[("gt", 0)]), 2),
        (af.argmax(x, skip_nan=True), 1),
    ]:
        np.testing.assert_array_equal(got, want)


# Each with its result where the missing element is left out.
LOSSES_OF_NAN = {
    "comparison": (lambda x, **more: af.mean(x, map=[("gt", 0)], skip_nan=True, **more), 1),
    "ne": (lambda x, **more: af.sum(x, map=[("ne", 1)], **more), 1),
    "operand": (lambda x, **more: af.mean([2.0, 2.0, 2.0], map=[("gt", x)], **more), 0.5),
    "count": (af.count_nonzero, 2),
    "argmax": (af.argmax, 1),
    "integers": (lambda x, **more: af.prod(x, dtype="int64", **more), 3),
}


@pytest.mark.parametrize(("use", "want"), LOSSES_OF_NAN.values(), ids=LOSSES_OF_NAN)
def test_a_missing_element_never_becomes_a_number(with_nan, pd, use, want):
    with pytest.raises(TypeError, match="would lose its mask") as refusal:
        use(with_nan)
    advice = str(refusal.value).partition("where=")[2]
    assert use(with_nan, where=eval(advice, {"x": with_nan, "np": np, "pandas": pd})) == want


def test_where_is_advised_only_where_it_would_work(with_nan):
    for use in (lambda x: af.greater(x, 0), lambda x: af.count_nonzero([x, x])):
        with pytest.raises(TypeError, match=r"\.fill\w+\(value\)$"):
            use(with_nan)


def test_nullable_integers_are_never_rounded(pd):
    x = pd.Series([2**53, 2**53 + 1, None], dtype="Int64")
    assert af.sum(x, where=[False, True, False], dtype="int64").item() == 2**53 + 1
    assert af.max(x, where=x.notna()).item() == 2**53 + 1
    assert af.argmax(x, where=x.notna()) == 1
    assert af.mean(x, skip_nan=True) == 2.0**53
    for use in (af.sum, af.max, af.argmax):
        with pytest.raises(TypeError, match=r"where=pandas\.notna"):
            use(x, skip_nan=True)


def test_columns_are_promoted_or_named(pd):
    frame = pd.DataFrame({"count": [2, 3], "seen": [True, False]})
    assert af.sum(frame, 0).tolist() == [5, 1]
    with pytest.raises(TypeError, match="column 'town' has dtype"):
        af.sum(frame.assign(town=["Oslo", "Bern"]))


def test_numbering_and_axes_of_length_one_have_no_labels(grid, pd):
    a, series, frame = grid[0], pd.Series([1.0, 4, 9]), pd.DataFrame({"a": [1.0, 3], "b": [3.0, 5]})
    assert af.subtract(series[1:], series[:-1]).tolist() == [3, 5]
    assert af.matmul(frame, pd.DataFrame([[1.0], [2]])).tolist() == [[7], [13]]
    assert af.mean(frame, 0, weights=frame[["a"]]).tolist() == [2.5, 4.5]
    assert af.subtract(a, a.isel(lat=[0])).tolist() == [[0, 0], [2, 2]]
    with pytest.raises(ValueError, match="axis 'lon' of x2 would meet axis 'lat'"):
        af.subtract(a, a.isel(lon=[0]).T)


def test_save_says_that_the_path_comes_first():
    with pytest.raises(TypeError, match=r"path first: save\('m\.npy', x\)"):
        af.save(np.ones(2), "m.npy")


def test_skip_nan_leaves_out_missing_elements_that_read_as_nan(variable, pd):
    assert af.mean(variable([1, 3], fill=np.nan), skip_nan=True) == 2
    assert af.mean(pd.array([1, 3, None], dtype="Float32"), skip_nan=True) == 2
    with pytest.raises(TypeError, match="getmaskarray"):
        af.mean(variable([1, 3]), skip_nan=True)
    with pytest.raises(TypeError, match="fillna"):
        af.sum(np.ones(2), where=pd.array([True, None]))


def test_arrays_with_nothing_missing_give_numpy_results(variable, xr, pd):
    nullable = pd.Series([1, 3, 5], dtype="Int64")
    for x in (variable([1, 3, 5]), xr.DataArray([1, 3, 5]), nullable, pd.concat([nullable] * 2, axis=1)):
        got = af.mean(x)
        assert (isinstance(got, np.floating), got) == (True, 3)


@pytest.fixture
def grid(xr):
    """A square, so that no shape shows a mix-up, and a vector for each of its axes."""
    a = xr.DataArray([[1.0, 2.0], [3.0, 4.0]], {"lat": [10, 20], "lon": [5, 6]})
    return a, xr.DataArray([3.0, 1.0], {"lat": a.lat}), xr.DataArray([3.0, 1.0], {"lon": a.lon})


def per_group(operand):
    return [af.Step("mul", operand, per_group=True)]


MISMATCHES = {
    "weights": lambda a, lat, lon: af.mean(a, weights=lat),
    "where": lambda a, lat, lon: af.sum(a, where=lat > 2),
    "transposed": lambda a, lat, lon: af.add(a, a.T),
    "variables": lambda a, lat, lon: af.add(lat.variable, lon.variable),
    "condition": lambda a, lat, lon: af.where(lat > 2, a, 0),
    "step": lambda a, lat, lon: af.sum(a, map=[("mul", lat)]),
    "two steps": lambda a, lat, lon: af.apply(a.values, [("mul", lat), ("mul", lon)]),
    "per group": lambda a, lat, lon: af.sum(a, 1, map=per_group(lon)),
    "ids": lambda a, lat, lon: af.segment_sum(a, lon.astype(int), 4),
    "indices": lambda a, lat, lon: af.gather(a, (a.T > 2).astype(int), 1),
    "matmul": lambda a, lat, lon: af.matmul(a, a),
    "accumulate": lambda a, lat, lon: af.accumulate(np.zeros((2, 2)), lon, axis=1, map=[("mul", a)]),
    "items": lambda a, lat, lon: af.sum([a, a.T], 0),
    "list": lambda a, lat, lon: af.sum([a, a], weights=lat),
    "Partial": lambda a, lat, lon: af.Partial("sum", (2, 2), float).feed(a, 0, weights=lat),
    "labels": lambda a, lat, lon: af.mean(a, weights=lon[::-1]),
    "Series": lambda a, lat, lon: af.add(lat.to_series(), lat.to_series()[::-1]),
    "DataFrame": lambda a, lat, lon: af.mean(a.to_pandas(), weights=lat.to_series().rename_axis(None)),
}


@pytest.mark.parametrize("call", MISMATCHES.values(), ids=MISMATCHES)
def test_named_axes_are_never_matched_by_position(grid, call):
    with pytest.raises(ValueError, match=r"would meet.*by position"):
        call(*grid)


def test_netcdf_dimensions_are_names(variable):
    with pytest.raises(ValueError, match="'depth' of weights would meet axis 'time'"):
        af.mean(variable([1, 2, 3]), weights=variable([1, 1, 1], dimension="depth"))


def test_axes_that_agree_are_lined_up(grid):
    a, lat, lon = grid
    for got, want in [
        (af.mean(a, weights=lat.broadcast_like(a)), 2),
        (af.mean(a, weights=lon), a.weighted(lon).mean()),
        (af.mean(a, weights=[[3], [1]]), 2),
        (af.mean(a.to_pandas(), weights=lon.to_series()), 2.25),
        (af.sum([a, a], 0, where=a > 0), 2 * a),
        (af.sum(a, 1, map=per_group(lat)), (a * lat).sum("lon")),
        (af.sum(a, -2, map=per_group(lon)), (a * lon).sum("lat")),
        (af.segment_sum(a, (lat > 2).astype(int), 2), a[::-1]),
        (af.gather(a, (lon > 2).astype(int)), a[::-1]),
        (af.matmul(a.T, a), a.values.T @ a.values),
        (af.matmul(lat, a), lat @ a),
        (af.broadcast(lat, (2, 2), 1, map=[("mul", a)]), a * lat),
    ]:
        assert got.tolist() == np.asarray(want).tolist()


def test_concat_compares_labels_only_across_the_joined_axis(grid):
    a, lat, lon = grid
    later = a.assign_coords(lat=[30, 40])
    assert af.concat([a, later]).tolist() == 2 * a.values.tolist()
    assert af.concat([a.T, later.T], -1).shape == (2, 4)
    for arrays, axis in [([a, later], 1), ([lat, lon], 0)]:
        with pytest.raises(ValueError, match="would meet"):
            af.concat(arrays, axis)


def test_a_fork_does_not_carry_a_missing_element_past_its_test(pd):
    x = pd.array([1, None], dtype="Float32")
    assert af.sum(x, map=["isnan"]) == 1
    with pytest.raises(TypeError, match="fillna"):
        af.mean(x, map=["isnan", ("copy", af.After(0)), ("gt", 0)])
