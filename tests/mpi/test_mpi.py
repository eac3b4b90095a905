"""libaxfold_mpi and axfold-mpi give the bits of one process, and fail on every rank together."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

BUILD = Path(os.environ["AXFOLD_BUILD_DIR"])
AXFOLD_MPI = BUILD / "bin" / "axfold-mpi"

# Open MPI in a container with few cores, on shared memory alone. It does not free all that it takes.
ENVIRONMENT = os.environ | {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "LSAN_OPTIONS": "detect_leaks=0",
}


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def mpirun(ranks, *words):
    command = [os.environ["AXFOLD_MPIEXEC"], "-n", str(ranks), *words]
    return subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT, timeout=300)


def assert_as_alone(ranks, *words):
    subprocess.run([BUILD / "bin" / "axfold", *words, "-o", "alone.npy"], check=True)
    done = mpirun(ranks, AXFOLD_MPI, *words, "-o", "out.npy")
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert Path("out.npy").read_bytes() == Path("alone.npy").read_bytes()


def save_values(shape):
    rng = np.random.default_rng(8)
    np.save("x.npy", (rng.standard_normal(shape) * 10.0 ** rng.integers(-3, 4, shape)).astype(np.float32))


@pytest.mark.parametrize("ranks", [1, 2, 6, 7])
def test_the_library(ranks):
    done = mpirun(ranks, BUILD / "tests" / "mpi_ranks")
    assert done.returncode == 0, done.stderr
    assert int(done.stdout.split()[0]) > 400


@pytest.mark.parametrize("ranks", [1, 2, 3, 7])
@pytest.mark.parametrize("axes", [["--axis", "0"], []])
def test_a_sum_has_the_bits_of_one_process(ranks, axes):
    save_values((1009, 37, 5))
    assert_as_alone(ranks, "sum", "x.npy", *axes)


@pytest.mark.skipif(
    not (BUILD / "lib/libaxfold_formats.so").exists(), reason="libaxfold_formats was not built"
)
def test_ranks_share_a_tensor_of_a_safetensors_file():
    header = b'{"w":{"dtype":"F64","shape":[50,3],"data_offsets":[0,1200]}}'
    Path("m.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + np.arange(150.0).tobytes())
    assert_as_alone(2, "std", "m.safetensors/w", "--axis", "0")


@pytest.mark.parametrize(
    ("ranks", "shape", "words"),
    [
        (7, (3, 37, 5), "sum --axis 0"),
        (7, (3, 37, 5), "sum"),
        (3, (0, 4), "mean --axis 0"),
        (3, (4, 0), "max --axis 0"),
        (2, (0, 90), "sum --piece 10"),
        (3, (50, 37, 5), "sum --axis 1 --order exact --keepdims"),
        (3, (50, 37, 5), "std --axis 0,2 --correction 1 --weights x.npy --map abs --piece 40"),
        (3, (50, 37, 5), "logsumexp --axis 0,2 --piece 400"),
        (3, (50, 37, 5), "vector_norm --axis 0 --piece 400"),
        (2, (50, 37, 5), "vector_norm --axis 0,2 --ord 3"),
        (2, (50, 37, 5), "argmin --piece 30"),
    ],
)
def test_other_calls_do_too(ranks, shape, words):
    save_values(shape)
    operation, *options = words.split()
    assert_as_alone(ranks, operation, "x.npy", *options)


def test_the_example_prints_what_it_says():
    for ranks in (1, 3):
        assert mpirun(ranks, BUILD / "tests" / "mpi_example").stdout == "14.392731\n"


def test_a_named_device_needs_no_default_one(monkeypatch):
    monkeypatch.setitem(ENVIRONMENT, "AXFOLD_DEVICE", "absent")
    save_values((9, 8))
    assert_as_alone(3, "sum", "x.npy", "--device", "cpu_ref")


def test_a_result_is_printed_once():
    np.save("x.npy", np.arange(10))
    assert mpirun(3, AXFOLD_MPI, "sum", "x.npy").stdout == "45\n"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("sum absent.npy", 1, "cannot read 'absent.npy'"),
        ("sum x.npy --axis 4", 1, "axis 4 is out of range for shape (9, 8)"),
        ("sum x.npy --axis 0 --piece 4 -o absent/out.npy", 1, "cannot write 'absent/out.npy'"),
        ("cumsum x.npy --axis 0", 2, "no partial results"),
    ],
)
def test_a_failure_is_told_once(words, status, message):
    save_values((9, 8))
    done = mpirun(3, AXFOLD_MPI, *words.split())
    assert done.returncode == status
    assert done.stderr.count(message) == 1, done.stderr


@pytest.mark.parametrize(
    ("other_shape", "other_operation", "message"),
    [(None, "sum", "(on rank 2)"), ((9, 7), "sum", "another shape"), ((9, 8), "max", "different arguments")],
)
def test_no_rank_hangs_when_one_sees_something_else(other_shape, other_operation, message):
    save_values((9, 8))
    os.mkdir("other")
    if other_shape:
        np.save("other/x.npy", np.ones(other_shape, np.float32))
    last = [":", "-n", "1", "-wdir", os.path.abspath("other"), AXFOLD_MPI, other_operation, "x.npy"]
    done = mpirun(2, AXFOLD_MPI, "sum", "x.npy", *last)
    assert done.returncode != 0
    assert message in done.stderr
