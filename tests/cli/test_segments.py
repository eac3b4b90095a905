"""segment_reduce of a file that is read in pieces gives the bytes of the call in memory."""

import numpy as np
import pytest
from command import complaint_of, output_of


@pytest.mark.parametrize(
    "reduction", ["sum", "mean", "prod", "max", "argmin", "std", "vector_norm", "median"]
)
def test_pieces_change_no_byte(reduction):
    rng = np.random.default_rng(list(reduction.encode()))
    for shape, axis, piece in [((300,), 0, 40), ((90, 7), 0, 30), ((3, 70, 4), -2, 200), ((9, 20), 1, 50)]:
        x = rng.random(shape, np.float32) + np.float32(0.5)
        x[rng.random(shape) < 0.1] = np.nan
        np.save("x.npy", np.asfortranarray(x) if rng.random() < 0.3 else x)
        np.save("ids.npy", rng.integers(0, 3, shape[axis]))
        np.save("where.npy", rng.random(shape) < 0.8)
        np.save("weights.npy", rng.random(shape[-1:], np.float32))
        words = ["segment_reduce", "x.npy", "ids.npy", "--num-segments", "4", "--reduction", reduction]
        words += ["--axis", str(axis), "--skip-nan", "--where", "where.npy", "-o", "-"]
        words += ["--weights", "weights.npy"] if reduction in ("mean", "std") else []
        words += ["--ord", "3"] if reduction == "vector_norm" else []
        assert output_of(*words, "--piece", str(piece)) == output_of(*words)


def test_a_bad_id_in_a_late_piece_is_shown():
    np.save("x.npy", np.ones(100))
    np.save("ids.npy", np.arange(100) // 99 * 7)
    assert "id 7 is out of range" in complaint_of(
        "segment_reduce", "x.npy", "ids.npy", "--num-segments", "2", "--piece", "10"
    )
