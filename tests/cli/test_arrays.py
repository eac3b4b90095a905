"""Indexing, arranging and searching from the command."""

import numpy as np
import pytest
from command import array_of, complaint_of

X = np.int16([[3, 0, 1], [2, 3, 3]])


@pytest.mark.parametrize(
    ("words", "want"),
    [
        ("take x.npy i.npy --axis 1", X[:, [-1, 0]]),
        ("nonzero x.npy", np.nonzero(X)),
        ("repeat x.npy 2 --axis 0", np.repeat(X, 2, 0)),
        ("roll x.npy --shift 1,-1 --axis 0,1", np.roll(X, (1, -1), (0, 1))),
        ("tile x.npy --repetitions 2", np.tile(X, 2)),
        ("diff x.npy --prepend x.npy", np.diff(X, prepend=X)),
        ("triu x.npy --k -1", np.triu(X, -1)),
        ("tensordot x.npy x.npy --x1-axes 1 --x2-axes 1", X @ X.T),
        ("searchsorted i.npy 0 --side right", 2),
        ("isin x.npy 3 --invert", X != 3),
        ("unique_values x.npy", [0, 1, 2, 3]),
    ],
)
def test_each_operation(words, want):
    np.save("x.npy", X)
    np.save("i.npy", [-1, 0])
    assert np.array_equal(array_of(*words.split()), want)


def test_a_bad_index_is_shown():
    np.save("x.npy", X)
    np.save("i.npy", [-7])
    assert "index -7 is out of range" in complaint_of("take", "x.npy", "i.npy")
