"""Sorts and quantiles from the command, whole and in pieces."""

import numpy as np
import pytest
from command import array_of, complaint_of, output_of, text_of


def test_each_operation():
    np.save("x.npy", np.float32([[3, np.nan, 1], [2, 5, 4]]))
    assert array_of("argsort", "x.npy", "--descending", "--skip-nan").tolist() == [[0, 2, 1], [1, 2, 0]]
    assert array_of("top_k", "x.npy", "--k", "1", "--largest=false").tolist() == [[1], [2]]
    assert array_of("quantile", "x.npy", "0,0.75", "--axis", "1", "--skip-nan").tolist() == [
        [1, 2],
        [2.5, 4.5],
    ]
    assert (
        text_of("quantile", "x.npy", "0.5", "--skip-nan") == text_of("median", "x.npy", "--skip-nan") == "3\n"
    )
    assert "not 50" in complaint_of("quantile", "x.npy", "50", "--piece", "2")
    assert "k is 4" in complaint_of("top_k", "x.npy", "--k", "4", "--piece", "2")


def assert_pieces_change_nothing(words, pieces):
    whole = output_of(*words, "-o", "-")
    for piece in pieces:
        assert output_of(*words, "-o", "-", "--piece", str(piece)) == whole, (words, piece)


def save_random(rng):
    shape = tuple(rng.integers(2, 9, rng.integers(1, 4)))
    x = rng.integers(-4, 5, shape).astype(rng.choice(["f4", "f8", "i2"]))
    if x.dtype.kind == "f":
        x = np.where(rng.random(shape) < 0.1, np.nan, x * rng.choice([-1.3, 1.3], shape)).astype(x.dtype)
    np.save("x.npy", np.asfortranarray(x) if rng.random() < 0.3 else x)
    np.save("where.npy", rng.random(shape[-1]) < 0.7)
    return shape


@pytest.mark.parametrize("name", ["sort", "argsort", "top_k", "top_k_indices"])
def test_sorts_in_pieces(name):
    rng = np.random.default_rng(len(name))
    for _ in range(4):
        shape = save_random(rng)
        axis = rng.integers(len(shape))
        words = [
            name,
            "x.npy",
            *["--axis", str(axis)] * int(axis < len(shape) - 1),
            *["--skip-nan"] * rng.integers(2),
        ]
        if "top_k" in name:
            words += ["--k", str(rng.integers(1, shape[axis] + 1)), *["--largest=false"] * rng.integers(2)]
        else:
            words += ["--descending"] * rng.integers(2)
        assert_pieces_change_nothing(words, [3, 20])


def test_quantiles_in_pieces():
    rng = np.random.default_rng(0)
    methods = "linear lower higher nearest midpoint inverted_cdf averaged_inverted_cdf closest_observation "
    methods += "interpolated_inverted_cdf hazen weibull median_unbiased normal_unbiased"
    np.save("long.npy", rng.standard_normal(200))
    np.save("q.npy", [0, 1, 0.5, 0.25, 0.0125, *rng.random(20)])
    for method in methods.split():
        assert_pieces_change_nothing(["quantile", "long.npy", "q.npy", "--method", method], [30])
        shape = save_random(rng)
        axes = rng.permutation(len(shape))[: rng.integers(1, len(shape) + 1)]
        words = [["median", "x.npy"], ["quantile", "x.npy", "0.3"], ["quantile", "x.npy", "0.9,0.1"]][
            rng.integers(3)
        ]
        for more in (["--skip-nan"], ["--keepdims"], ["--where", "where.npy"], ["--dtype", "float16"]):
            words += more * rng.integers(2)
        assert_pieces_change_nothing([*words, "--axis", ",".join(map(str, axes))], [3, 20])
