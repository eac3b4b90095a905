"""A .npy file gives the elements that NumPy reads, or a message that names the cause."""

import bz2
import contextlib
import gzip
import lzma
import pickle
import string
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import AXFOLD, ELEMENTS, array_of, assert_same, complaint_of, data_file, npy_bytes, text_of

CODES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
SAMPLE = np.arange(24, dtype=np.float32).reshape(2, 3, 4)

FOREIGN_FILES = {
    "libnpy_unicode.npy": "strings",
    "npyz_structured.npy": "records",
}


def with_header(text, data=b""):
    return b"\x93NUMPY\x02\x00" + len(text).to_bytes(4, "little") + text.encode() + data


def with_shape(shape, data=b""):
    return with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}", data)


@pytest.mark.filterwarnings("ignore:Reading `.npy`")
def test_files_of_other_writers():
    paths = [path for path in data_file("npy").glob("*.npy") if path.name not in FOREIGN_FILES]
    assert len(paths) >= 17
    for path in paths:
        words = ["copy"] if np.load(path).dtype.kind == "c" else ELEMENTS
        assert_same(array_of(*words, path), np.load(path))


@pytest.mark.parametrize("name", FOREIGN_FILES)
def test_foreign_files_of_other_writers(name):
    message = complaint_of("sum", data_file(f"npy/{name}"))
    assert FOREIGN_FILES[name] in message.split(name)[1]


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("layout", "CF")
@pytest.mark.parametrize("code", CODES)
def test_every_dtype_layout_and_byte_order(code, layout, byte_order):
    noise = np.random.default_rng(1).bytes(SAMPLE.size * int(code[1]))
    x = SAMPLE % 3 == 0 if code == "b1" else np.frombuffer(noise, byte_order + code).reshape(SAMPLE.shape)
    np.save("x.npy", np.asarray(x, order=layout))
    assert_same(array_of(*ELEMENTS, "x.npy"), x)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("shape", [(), (0,), (5,), (3, 0, 2), (1,) * 31 + (2,)])
def test_every_format_and_rank(version, shape):
    x = np.random.default_rng(2).random(shape)
    Path("x.npy").write_bytes(npy_bytes(x, version))
    assert_same(array_of(*ELEMENTS, "x.npy"), x)


def numpy_spellings():
    codes = [*string.ascii_letters, "?", *CODES, "f04", "i+2"]
    names = [name for name in np.sctypeDict if isinstance(name, str)]
    for descr in [
        *codes,
        *names,
        *(order + code for order in "<>=|" for code in ("?", "f", "d", "h", "L", "f4")),
    ]:
        with contextlib.suppress(TypeError):
            if np.dtype(descr).str[1:] in CODES:
                yield descr


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_every_spelling_of_a_dtype_that_numpy_reads():
    spellings = list(numpy_spellings())
    assert len(spellings) > 80
    for descr in spellings:
        data = np.arange(3).astype(descr).tobytes()
        Path("x.npy").write_bytes(
            with_header(f"{{'descr': u'{descr}', 'fortran_order': False, 'shape': (3,)}}", data)
        )
        assert_same(array_of(*ELEMENTS, "x.npy"), np.load("x.npy"))


def test_a_path_with_spaces_and_accents():
    Path("données d'été").mkdir()
    np.save("données d'été/mesure n° 1.npy", SAMPLE)
    text_of("sum", "données d'été/mesure n° 1.npy", "--axis", "1", "-o", "données d'été/résumé 1.npy")
    assert_same(np.load("données d'été/résumé 1.npy"), SAMPLE.sum(1))


@pytest.mark.parametrize("spaces", range(4))
def test_data_at_any_alignment(spaces):
    Path("x.npy").write_bytes(with_shape("(2, 3, 4)" + " " * spaces, SAMPLE.tobytes()))
    assert_same(array_of(*ELEMENTS, "x.npy"), SAMPLE)


def test_a_pipe():
    x = np.arange(1_000_003, dtype=">i4")
    assert_same(array_of(*ELEMENTS, "-", input=npy_bytes(x)), x)
    assert "cut short" in complaint_of("sum", "-", input=npy_bytes(x)[:-1])
    assert "cut short" in complaint_of("sum", "-", input=with_shape(f"({2**50},)", b"1234"))


def test_a_file_in_native_order_is_mapped():
    np.save("x.npy", np.ones(1_000_000, np.float32))
    with subprocess.Popen([AXFOLD, *ELEMENTS, "x.npy"], stdout=subprocess.PIPE) as process:
        process.stdout.read(1)  # It now waits for the rest to be read, with its input still open.
        assert str(Path("x.npy").resolve()) in Path(f"/proc/{process.pid}/maps").read_text()


def test_a_file_cut_short_anywhere():
    whole = npy_bytes(SAMPLE)
    for length in [*range(1, 14), 60, 127, 128, 129, len(whole) - 1]:
        Path("x.npy").write_bytes(whole[:length])
        assert "'x.npy' is cut short" in complaint_of("sum", "x.npy"), length


BAD_FILES = {
    "is empty": b"",
    'is not a .npy file: it starts with "1,2,3?': b"1,2,3\n4,5,6\n",
    "if it is CSV": "\ufefflat,lon\r\n1,2\r\n".encode(),
    "a netCDF file": b"CDF\x01" + bytes(28),
    "a netCDF-4 or HDF5 file": b"\x89HDF\r\n\x1a\n" + bytes(40),
    "a Python pickle": pickle.dumps(SAMPLE),
    "gzip -dc": gzip.compress(npy_bytes(SAMPLE)),
    "bzip2 -dc": bz2.compress(npy_bytes(SAMPLE)),
    "xz -dc": lzma.compress(npy_bytes(SAMPLE)),
    "git lfs pull": b"version https",
    "an unknown dtype ('<float32')": with_header("{'descr': '<float32'}"),
    "complex long doubles ('G')": with_header("{'descr': 'G'}"),
    "complex numbers of another size ('<c32')": with_header("{'descr': '<c32'}"),
    "strings ('<U2')": npy_bytes(np.array(["ab"], "<U2")),
    "strings ('|S2')": npy_bytes(np.array([b"ab"])),
    "records": npy_bytes(np.zeros(2, [("a", "i4")])),
    "Python objects": npy_bytes(np.array([None])),
    "dates": npy_bytes(np.zeros(2, "M8[s]")),
    "version 4.0": b"\x93NUMPY\x04\x00" + npy_bytes(SAMPLE)[8:],
    "over the limit of 1048576": b"\x93NUMPY\x02\x00\xff\xff\xff\xff",
    "more axes than the limit of 32": with_shape((1,) * 33, b"1234"),
    "overflows": with_shape((2**40, 2**40)),
    'a length from 0 to 2^63 - 1 at "-1': with_shape((-1,)),
    f'at "{2**64}': with_shape((2**64,)),
    "expected a comma": with_shape("(3)"),
    "lacks 'shape'": with_header("{'descr': '<f4', 'fortran_order': False}"),
    "'descr' is unknown or repeated": with_header("{'descr': '<f4', 'descr': '<f8'}"),
    "True or False": with_header("{'fortran_order': 1}"),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_names_its_cause(cause):
    Path("x.npy").write_bytes(BAD_FILES[cause])
    assert cause in complaint_of("sum", "x.npy")


@pytest.mark.parametrize(
    ("mark", "cause"), [("zarr.json", "a Zarr store"), (".zgroup", "a Zarr store"), ("a", "Is a directory")]
)
def test_a_folder_names_what_it_is(mark, cause):
    Path("data").mkdir()
    Path("data", mark).touch()
    assert cause in complaint_of("sum", "data")
