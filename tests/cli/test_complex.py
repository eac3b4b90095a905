"""Files of complex numbers."""

import numpy as np
import pytest
from command import array_of, assert_same, complaint_of, data_file, text_of


def test_a_file_of_another_writer_sums():
    path = data_file("npy/ndarray_example_c64_little_endian_standard.npy")
    assert_same(array_of("sum", path), np.load(path).sum())


def test_they_are_printed_as_python_reads_them():
    np.save("z.npy", np.array([1.5 - 2j, complex(-0.0, 0.1), complex(np.nan, -np.inf)], ">c8"))
    assert text_of("copy", "z.npy").strip() == "[1.5-2j, -0+0.1j, nan-infj]"


@pytest.mark.parametrize(
    "words",
    [
        "sum z.npy --skip-nan",
        "mean z.npy --axis 0 --order exact",
        "sum z.npy --axis 0 --accumulate row.npy",
        "var z.npy --axis 0",
        "prod z.npy --axis 1",
        "cumsum z.npy --axis 0",
        "multiply z.npy row.npy",
        "abs z.npy",
        "sum x.npy --dtype complex64",
    ],
)
def test_pieces_have_the_bits_of_the_whole(words):
    z = np.random.default_rng(0).standard_normal((60, 14)).view(complex)
    z[5, 3] = complex(1, np.nan)
    np.save("z.npy", z.astype(">c16"))
    np.save("row.npy", z[0])
    np.save("x.npy", z.real)
    assert_same(array_of(*words.split(), "--piece", "20"), array_of(*words.split()))


def test_what_has_no_meaning_is_refused():
    np.save("z.npy", [1j, 2])
    assert "takes no complex numbers" in complaint_of("max", "z.npy")
    assert "would lose its imaginary part" in complaint_of("astype", "z.npy", "--dtype", "float64")
