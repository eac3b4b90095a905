"""What a lazy call's graph holds and costs, what cannot be lazy, and a real cluster."""

import subprocess
import sys
import weakref
from pathlib import Path

import axfold as af
import numpy as np
import pytest

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")

ROWS, COLUMNS = 8, 5


def ids_of(x):
    return np.arange(len(x)) % 3


def lazy_ids_of(x):
    return da.from_array(ids_of(x), 11) if isinstance(x, da.Array) else ids_of(x)


# Each ends in a small result, and has the number of times that it makes a chunk.
JOBS = {
    "mean": (af.mean, 1),
    "var": (lambda x: af.var(x, axis=0), 3),
    "std of cut rows": (lambda x: af.std(x.rechunk((5, 3)) if hasattr(x, "rechunk") else x), 3),
    "norm": (af.vector_norm, 2),
    "weights": (lambda x: af.var(x, weights=af.abs(x), device="cpu_ref"), 3),
    "anomaly": (lambda x: af.max(af.subtract(x, af.mean(x, axis=0))), 2),
    "anomaly from a climatology": (
        lambda x: af.max(af.subtract(x, af.gather(af.segment_sum(x, ids_of(x), 3), ids_of(x)))),
        2,
    ),
    "cumsum": (lambda x: af.sum(af.cumsum(x, 0)), 2),
    "softmax": (lambda x: af.max(af.softmax(x, 0)), 3),
    "rolling": (lambda x: af.var(af.rolling(x, 11, "mean", axis=0, center=True, min_count=1)), 3),
    "grouped var": (lambda x: af.segment_reduce(x, ids_of(x), 3, "var", axis=0), 3),
    "lazy ids": (lambda x: af.segment_sum(x, lazy_ids_of(x), 3), 1),
    "sorted ids": (lambda x: af.sum(af.segment_reduce(x, np.arange(len(x)) // 12, len(x), "sum", axis=0)), 1),
    "top_k": (lambda x: af.top_k_indices(x, 3, 0), 1),
    "Gram matrix": (lambda x: af.matmul(af.matrix_transpose(x), x), 1),
}


def elements(chunks):
    return np.random.default_rng(0).standard_normal((chunks * ROWS, COLUMNS), np.float32)


class Store:
    """Makes chunks as a file does, and counts those that are alive."""

    def __init__(self, chunks):
        self.elements = elements(chunks)
        self.shape, self.dtype, self.ndim = self.elements.shape, self.elements.dtype, 2
        self.made, self.most, self.alive = 0, 0, weakref.WeakValueDictionary()

    def __getitem__(self, key):
        self.made += 1
        self.alive[self.made] = chunk = self.elements[key].copy()
        self.most = max(self.most, len(self.alive))
        return chunk

    def lazy(self):
        return da.from_array(self, (ROWS, COLUMNS), name=f"store-{self.shape}", meta=self.elements[:0, :0])


@pytest.mark.parametrize(("job", "readings"), JOBS.values(), ids=JOBS)
def test_few_chunks_are_alive_at_once(job, readings):
    store = Store(64)
    result = job(store.lazy())
    assert store.made == 0
    assert result.compute(scheduler="sync").tobytes() == job(store.elements).tobytes()
    assert store.most <= 16
    assert store.made <= 64 * readings


@pytest.mark.parametrize("job", [job for job, _ in JOBS.values()], ids=JOBS)
def test_a_graph_is_linear_and_has_the_same_names_each_time(job):
    def size(result):
        return sum(1 + len(needs) for needs in result.dask.get_all_dependencies().values())

    small, again, large = (job(Store(chunks).lazy()) for chunks in (16, 16, 64))
    assert set(small.dask) == set(again.dask)
    assert size(large) < 5 * size(small)


def test_calls_that_differ_share_no_name():
    x = da.from_array(elements(3), ROWS)
    results = [
        *(af.var(x, correction=c) for c in (0, 1)),
        *(af.sum(x, map=[("mul", a)]) for a in (2, 3, np.float32(4), np.float32(5))),
        *(af.mean(x, weights=w) for w in (np.arange(5), np.arange(5)[::-1])),
        *(af.cumsum(x, 0, reverse=reverse)[1, 1] for reverse in (False, True)),
    ]
    assert len({float(each) for each in dask.compute(*results)}) == len(results)


def test_passes_make_the_chunks_of_any_graph_again():
    x = elements(3)
    rows = [(np.copy, x[start : start + ROWS]) for start in range(0, len(x), ROWS)]
    tuples = {("a", at, 0): row for at, row in enumerate(rows)}
    tuples |= {("b", at, 0): (np.negative, ("a", at, 0)) for at in range(3)}
    whole = dask.delayed(np.copy)(x)
    for lazy in (
        da.Array(tuples, "b", ((ROWS,) * 3, (COLUMNS,)), x.dtype),
        da.stack([da.from_delayed(whole[at], (COLUMNS,), x.dtype) for at in range(len(x))]),
        da.random.default_rng(0).random(x.shape, chunks=(ROWS, 2)).cumsum(0)[::-1],
    ):
        assert af.var(lazy).compute() == af.var(lazy.compute())


def test_passes_do_not_repeat_earlier_reductions():
    x = da.from_array(elements(4), ROWS) + 1
    sizes = []
    for _ in range(6):
        x = af.divide(x, af.std(x))
        sizes.append(len(x.dask))
    assert sizes[5] < 6 * sizes[2]


def test_a_task_takes_its_share_of_threads_and_gives_it_back():
    def note(total, element):
        seen.append(af.get_num_threads())
        return total

    x = af.fold(da.ones((2, 2), chunks=(1, 2)), note, axis=1)
    af.set_num_threads(6)
    try:
        whole = af.get_num_threads()
        for settings, share in [
            ({"scheduler": "threads", "num_workers": 2}, whole // 2),
            ({"scheduler": "sync"}, whole),
        ]:
            seen = []
            with dask.config.set(settings):
                x.compute()
            assert set(seen) == {max(1, share)}
        af.set_num_threads(1)
        assert af.get_num_threads() == 1
    finally:
        af.set_num_threads(None)


REFUSALS = [
    (lambda x: af.sum(x, axis=2), ValueError, r"shape \(24, 5\)"),
    (lambda x: af.mean(x, weights=np.ones(24)), ValueError, r"\(24,\).*\(24, 5\)"),
    (lambda x: af.add(x, x[:23]), ValueError, r"\(23, 5\)"),
    (lambda x: af.matmul(x, x), ValueError, r"\(24, 5\)"),
    (lambda x: af.sum(x, where=x), TypeError, "bool"),
    (lambda x: af.max(x.astype("complex64")), TypeError, "complex64"),
    (lambda x: af.sum(x, accumulate=True), ValueError, "out"),
    (lambda x: af.gather(x, [3, 24]), IndexError, "24"),
    (lambda x: af.segment_sum(x, np.arange(24), 23), IndexError, "23"),
    (lambda x: af.segment_sum(x, np.arange(24), -1), ValueError, "-1"),
    (lambda x: af.segment_sum(x, 1, 3), ValueError, r"shape \(\)"),
    (lambda x: af.gather(x, 1), ValueError, r"shape \(\)"),
    (lambda x: af.top_k(x, 25, 0), ValueError, "25"),
    (lambda x: af.quantile(x, [0.5, 1.5]), ValueError, "1.5"),
    (lambda x: af.rolling(x, 3, axis=0, halo=(20, 5)), ValueError, "20"),
    (lambda x: af.pad(x, 1, np.ones(5, "f4")), ValueError, r"\(5,\)"),
    (lambda x: af.reshape(x, 7), ValueError, "7"),
    (lambda x: af.exp(x, out=x), TypeError, "cannot be written"),
]


@pytest.mark.parametrize(("call", "kind", "message"), REFUSALS)
def test_errors_come_before_any_chunk_is_made(call, kind, message):
    store = Store(3)
    with pytest.raises(kind, match=message):
        call(store.lazy())
    assert store.made == 0


def test_a_block_stays_within_the_limit_or_is_refused():
    x = da.ones((1000, 100), chunks=(10, 100))
    with dask.config.set({"array.chunk-size": 16_000}):
        assert af.sort(x, 0).chunksize == (1000, 2)
        with pytest.raises(ValueError, match=r"781.25 kiB .* in one piece"):
            af.median(x)
        assert af.median(x.rechunk(-1)).compute() == 1
        with pytest.warns(RuntimeWarning, match="in one piece"):
            assert af.fold(x.ravel(), max).shape == ()


LOADS = {
    "chunk sizes are unknown": lambda x: af.sum(x[x > 0]),
    "Tensor": lambda x: af.multiply(af.tensor(2.0), x).numpy(),
    "accumulates": lambda x: af.accumulate(np.ones((24, 5)), x),
    "shape and dtype": lambda x: af.sum(x, axis=0, out=np.empty(5, "f8")),
    "by itself": lambda x: af.sum([x, x]),
}


@pytest.mark.parametrize("reason", LOADS)
def test_what_cannot_be_lazy_works_and_says_so(reason):
    x = elements(3)
    with pytest.warns(RuntimeWarning, match=f"loads a Dask array whole: .*{reason}") as caught:
        got = LOADS[reason](da.from_array(x, (ROWS, COLUMNS)))
    assert caught[0].filename == __file__
    assert got.tobytes() == LOADS[reason](x).tobytes()


@pytest.mark.filterwarnings("error")
def test_out_is_filled_chunk_by_chunk():
    store, out = Store(32), np.empty(COLUMNS, "f4")
    with dask.config.set(scheduler="sync"):
        assert af.var(store.lazy(), axis=0, out=out) is out
    assert (out.tobytes(), store.most) == (af.var(store.elements, axis=0).tobytes(), 1)


def test_an_xarray_array_stays_lazy_and_keeps_its_checks():
    xr = pytest.importorskip("xarray")
    x = xr.DataArray(da.ones((3, 3), chunks=2), dims=("lat", "lon"))
    assert af.sum(x).compute() == 9
    with pytest.raises(ValueError, match="would meet"):
        af.add(x, x.T)


def test_no_rule_drops_a_mask():
    x = da.from_array(np.ma.masked_less(elements(3), -2), (ROWS, 3))
    jobs = [job for job, _ in JOBS.values()] + [
        lambda x: af.broadcast(x, (2, *x.shape)),
        lambda x: af.matmul(x, np.ones(COLUMNS)),
        lambda x: af.gather(x, np.arange(len(x))[::-1]),
        lambda x: af.concat([x, x]),
        lambda x: af.pad(x, 1),
        lambda x: af.sort(af.reshape(x, -1)),
    ]
    for job in jobs:
        with pytest.raises(TypeError, match="would lose its mask"):
            job(x).compute(scheduler="sync")


@pytest.mark.parametrize("function", [af.softmax, af.log_softmax, af.var, af.cumsum, af.median])
def test_masked_elements_may_be_left_out(function):
    x = np.ma.masked_less(elements(3), -1)
    got = function(da.from_array(x, (ROWS, 3)), 0, where=~x.mask).compute(scheduler="sync")
    assert got.tobytes() == function(x.data, 0, where=~x.mask).tobytes()


@pytest.mark.parametrize(
    "call",
    [
        lambda x: af.segment_reduce(x, ids_of(x), 3, "vector_norm", ord=np.float64(3)),
        lambda x: af.rolling(x, 3, axis=0, halo=()),
        lambda x: af.flip(x.astype(">f4")),
    ],
)
def test_less_usual_arguments_mean_what_they_do_in_memory(call):
    x = elements(3)
    assert call(da.from_array(x, (ROWS, 3))).compute(scheduler="sync").tobytes() == call(x).tobytes()


def test_dask_is_not_imported_for_other_arrays():
    program = "import sys, axfold; axfold.sum([1.0]); assert 'dask' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_cluster_gives_the_same_bits(tmp_path):
    distributed = pytest.importorskip("distributed")
    x = elements(5)
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            processes=False,  # the next test has those
            protocol="tcp",
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            local_directory=tmp_path,
        ) as cluster,
        distributed.Client(cluster),
    ):
        made = da.from_array(x, (2 * ROWS, 3)).map_blocks(np.copy)
        jobs = [job for job, _ in JOBS.values()] + [lambda x: af.median(x, 0)]
        for got, job in zip(dask.compute(*(job(made) for job in jobs)), jobs, strict=True):
            assert got.tobytes() == job(x).tobytes()
        for source in (made.persist(), made.rechunk((-1, 1), method="p2p")):
            assert af.var(source).compute() == af.var(x)
            assert af.var(source + 0).compute() == af.var(x)


def test_a_killed_worker_changes_no_bit():
    pytest.importorskip("distributed")
    script = Path(__file__).parents[2] / "bench/cluster.py"
    done = subprocess.run(
        [sys.executable, script, "--gigabytes", "0.15", "var"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "with 1 killed; the same bits" in done.stdout
