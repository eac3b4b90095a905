"""A .npz file gives the arrays that NumPy reads. tests/cli has the damaged ones."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import axfold as af
import numpy as np
import pytest

X = np.arange(6.0).reshape(2, 3)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("probe.npz", X)
    try:
        af.Npz("probe.npz")
    except RuntimeError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_every_array_is_numpys_in_the_files_order(save):
    named = {"z": X.astype(">i4"), "a/b é": X.T, "": np.float16(3), "none": X[:0], "b.npy": X > 2}
    named["complex"] = (X + 2j).astype(">c8")
    save("m.npz", *[X + at for at in range(12)], large=np.arange(700_000.0), **named)
    loaded, expected = af.load_npz("m.npz"), np.load("m.npz")
    assert list(loaded) == list(expected)
    for name, x in loaded.items():
        np.testing.assert_array_equal(x.numpy(), expected[name])
        assert x.dtype == expected[name].dtype.newbyteorder("=")


def test_load_needs_a_name_only_where_there_are_several():
    with open("wrong ending.npy", "wb") as file:
        np.savez(file, X)
    assert af.load("wrong ending.npy").tolist() == X.tolist()
    np.savez("m.npz", **{"x": X, "a\x1b\n": X[0]})
    assert af.load("m.npz", "cpu_ref", name="x", mmap=True).device == "cpu_ref"
    with pytest.raises(ValueError, match=r"'m.npz' has 2 arrays, so name one:\n  x\n  a\\x1b\\x0a$"):
        af.load("m.npz")
    with pytest.raises(KeyError, match="no array 'xs'; the nearest of its 2 is 'x'"):
        af.load("m.npz", name="xs")
    with pytest.raises(TypeError, match="name must be a str, not 0"):
        af.load("m.npz", name=0)
    np.save("x.npy", X)
    with pytest.raises(ValueError, match=r"not a \.npz file: it is a \.npy file"):
        af.load("x.npy", name="x")
    with pytest.raises(FileNotFoundError):
        af.load("absent.npz")


def test_a_pipe_is_read():
    np.savez_compressed("m.npz", X)
    os.mkfifo("pipe.npz")

    def write():
        with open("pipe.npz", "wb") as pipe, open("m.npz", "rb") as file:
            pipe.write(file.read())

    threading.Thread(target=write, daemon=True).start()
    assert af.load("pipe.npz").tolist() == X.tolist()


def test_an_array_that_cannot_be_read_spoils_no_other():
    np.savez("m.npz", x=X, settings={"rate": 0.1})
    with af.Npz("m.npz") as file:
        assert (list(file), "x" in file, file.get("y"), file.get(0)) == (["x", "settings"], True, None, None)
        x = file["x"]
        with pytest.raises(TypeError, match=r"'m\.npz/settings' holds Python objects"):
            file["settings"]
    assert x.tolist() == X.tolist()
    with pytest.raises(ValueError, match="is closed"):
        file["x"]


@pytest.mark.parametrize(
    ("dtype", "held"), [("U2", "strings"), ("S2", "strings"), ("M8[D]", "dates"), ("i4,f4", "records")]
)
def test_load_npz_names_an_array_of_another_dtype_and_the_way_to_the_rest(dtype, held):
    np.savez("m.npz", x=X, labels=np.zeros(2, dtype), y=X + 1)
    with pytest.raises(
        TypeError, match=rf"^axfold\.load_npz: 'm\.npz/labels' holds {held}.*load\(path, name="
    ):
        af.load_npz("m.npz")
    assert [af.load("m.npz", name=name).tolist() for name in "xy"] == [X.tolist(), (X + 1).tolist()]


def test_threads_share_a_file():
    np.savez_compressed("m.npz", **{str(at): np.arange(50_000) * at for at in range(16)})
    with af.Npz("m.npz") as file, ThreadPoolExecutor(4) as pool:
        lasts = [x.numpy()[-1] for x in pool.map(file.__getitem__, file)]
    assert lasts == [49_999 * at for at in range(16)]


def test_the_parts_of_a_sparse_matrix_are_read():
    sparse = pytest.importorskip("scipy.sparse")
    sparse.save_npz("m.npz", sparse.csr_array(X))
    with af.Npz("m.npz") as file:
        parts = tuple(file[name].numpy() for name in ("data", "indices", "indptr"))
        assert sparse.csr_array(parts, file["shape"].tolist()).toarray().tolist() == X.tolist()
    with pytest.raises(TypeError, match=r"'m\.npz/format' holds strings"):
        af.load_npz("m.npz")


def test_a_pytorch_checkpoint_is_named():
    torch = pytest.importorskip("torch")
    torch.save({"w": torch.ones(3)}, "model.pt")
    with pytest.raises(ValueError, match=r"is from torch\.save"):
        af.load("model.pt")


def test_a_name_in_the_place_of_the_device_is_pointed_out():
    np.savez("two.npz", z=X, cpu_ref=X)
    with pytest.raises(TypeError, match="write name='z'"):
        af.load("two.npz", "z")
    with pytest.raises(ValueError, match="cpu_ref"):  # it is the device, so a name is still needed
        af.load("two.npz", "cpu_ref")
