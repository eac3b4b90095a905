"""Rolling statistics of a file that is read in pieces have the bytes of the call in memory."""

import resource

import numpy as np
import pytest
from command import array_of, assert_same, built_with_address_sanitizer, complaint_of, output_of


def test_values():
    np.save("x.npy", np.array([1, 2, 4, np.nan, 16], "f4"))
    words = ["rolling", "x.npy", "--window", "3", "--reduction", "sum", "--center", "--skip-nan"]
    assert_same(array_of(*words, "--min-count", "2"), np.array([3, 7, 6, 20, np.nan], "f4"))
    assert_same(array_of(*words, "--min-count", "2", "--halo", "1,2", "--piece", "2"), np.array([7, 6], "f4"))


@pytest.mark.parametrize("reduction", ["sum", "mean", "max", "count", "std"])
def test_pieces_change_no_byte(reduction):
    rng = np.random.default_rng(list(reduction.encode()))
    for shape, axis, window in [((300,), 0, 6), ((90, 7), 0, 5), ((3, 70, 4), -2, 2), ((9, 20), 1, 10**15)]:
        x = rng.standard_normal(shape, np.float32)
        x[rng.random(shape) < 0.1] = np.nan
        np.save("x.npy", np.asfortranarray(x) if rng.random() < 0.3 else x)
        words = ["rolling", "x.npy", "--window", str(window), "--reduction", reduction, "--axis", str(axis)]
        words += ["--skip-nan", "--min-count", "2", f"--center={rng.choice(['true', 'false'])}", "-o", "-"]
        assert output_of(*words, "--piece", "30") == output_of(*words)


@pytest.mark.parametrize(
    ("words", "message"), [("--window 0 --axis 0", "window is 0"), ("--window 2", "needs an axis")]
)
def test_pieces_hide_no_mistake(words, message):
    np.save("x.npy", np.ones((10, 10)))
    assert message in complaint_of("rolling", "x.npy", *words.split(), "--piece", "10")


@pytest.mark.skipif(built_with_address_sanitizer(), reason="the sanitizer needs more memory than the limit")
@pytest.mark.parametrize("shape", [(12_000_000,), (3000, 4000)])
def test_a_file_may_be_larger_than_memory(shape):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (40 << 20, 40 << 20))

    x = np.lib.format.open_memmap("x.npy", "w+", "f4", shape)
    x[1000] = 3
    x.flush()
    words = ["rolling", "x.npy", "--window", "3", "--axis", "0", "--min-count", "1", "-o", "out.npy"]
    output_of(*words, preexec_fn=limit, variables={"AXFOLD_THREADS": "2"})
    result = np.load("out.npy", mmap_mode="r")
    assert (result[1000:1003] == 1).all()
    assert np.count_nonzero(result) == result[1000:1003].size
