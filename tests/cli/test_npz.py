"""An array of a .npz file goes wherever a .npy file does, and a damaged one is refused."""

import io
import json
import os
import re
import resource
import socket
import struct
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
from command import (
    BUILD,
    ELEMENTS,
    array_of,
    assert_same,
    built_with_address_sanitizer,
    complaint_of,
    data_file,
    npy_bytes,
    output_of,
    text_of,
)

X = np.float32([[1, 2, 3], [4, 5, 6]])
METHODS = pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
SAVERS = pytest.mark.parametrize("save", [np.savez, np.savez_compressed])


def write_zip(members, method=zipfile.ZIP_DEFLATED, **stated):
    """`stated` replaces what the archive's list says of each member."""
    with zipfile.ZipFile("m.npz", "w", method) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
        for member in archive.infolist():
            for field, value in stated.items():
                setattr(member, field, value)


def header_of(count):
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(stream, {"descr": "<f4", "fortran_order": False, "shape": (count,)})
    return stream.getvalue()


def in_little_memory():
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (40 << 20, 40 << 20))

    # The sanitizer's shadow memory is over any limit, and each thread's stack counts against it.
    return {
        "preexec_fn": None if built_with_address_sanitizer() else limit,
        "variables": {"AXFOLD_THREADS": "2"},
    }


@pytest.mark.parametrize("name", ["libnpy_test", "libnpy_test_compressed", "npyio_data_float64_corder"])
def test_files_of_other_writers(name):
    path = data_file(f"npy/{name}.npz")
    expected = np.load(path)
    assert [line.split("\t")[0] for line in text_of("list", path).splitlines()] == list(expected)
    for member, x in expected.items():
        if x.dtype.kind == "U":
            assert "holds strings" in complaint_of("sum", f"{path}/{member}")
        else:
            assert_same(array_of(*ELEMENTS, f"{path}/{member}"), x)


@SAVERS
def test_an_array_is_named_as_if_its_file_were_a_folder(save):
    save("m.npz", X[0], **{"h/0.w": X, "température 温度": X[1]})
    assert text_of("sum", "m.npz/h/0.w", "--weights", "m.npz/arr_0", "--map", "sub:m.npz/arr_0.npy") == "18\n"
    assert text_of("concat", "m.npz/arr_0", "m.npz/température 温度") == "[1, 2, 3, 4, 5, 6]\n"
    assert "the nearest of its 3 is 'arr_0'" in complaint_of("sum", "m.npz/arr_1")
    assert "the nearest of its 3 is 'arr_0'" in complaint_of("list", "m.npz/arr.npy")
    assert "as FILE/TENSOR" in complaint_of("sum", "m.npz:arr_0")


def test_the_contents_decide_and_not_the_ending():
    np.savez("m.npz", X)
    np.save("x.npy", X)
    for name, contents in [
        ("a.npy", "m.npz"),
        ("a.safetensors", "m.npz"),
        ("a", "m.npz"),
        ("a.npz", "x.npy"),
    ]:
        Path(name).write_bytes(Path(contents).read_bytes())
        assert text_of("sum", name) == "21\n"


def test_several_need_a_name_and_the_error_lists_them():
    np.savez("m.npz", **{"b": X, "a\x1b[2J\n": X})
    assert complaint_of("sum", "m.npz").endswith(
        "has 2 arrays, so name one as FILE/TENSOR:\n  b\n  a\\x1b[2J\\x0a\n"
    )
    np.savez("m.npz", *[X] * 300, **{"x" * 60_000: X})
    message = complaint_of("sum", "m.npz")
    assert re.search(r"arr_0\n.*and \d+ more, which 'axfold list FILE'", message, re.DOTALL)
    assert len(message) < 1200
    np.savez("m.npz")
    assert complaint_of("sum", "m.npz").endswith("has 0 arrays\n")


def test_list_shows_what_cannot_be_read_too():
    np.savez("m.npz", **{"x": X, "\x1b": np.array([{}]), "n": 1})
    problem = "'m.npz/\\x1b' holds Python objects"
    first, second, third = text_of("list", "m.npz").splitlines()
    assert (first, third) == ("x\tfloat32\t(2, 3)", "n\tint64\t()")
    assert second.startswith(f"\\x1b\tunreadable\t{problem}")
    listed = json.loads(text_of("list", "m.npz", "--json"))["tensors"]
    assert listed[0] == {"name": "x", "dtype": "float32", "shape": [2, 3]}
    assert (listed[1]["dtype"], listed[1]["shape"], problem in listed[1]["problem"]) == (None, None, True)
    assert text_of("list", "m.npz/n") == "n\tint64\t()\n"
    assert problem in complaint_of("sum", "m.npz/\x1b")


def test_members_that_are_no_arrays_are_passed_over():
    others = {"data/": "", "README.txt": "Weights.", "__MACOSX/data/._x.npy": b"\0\5\x16\7"}
    for name in ("data/x.npy", "data/x"):
        write_zip(others | {name: npy_bytes(X)})
        assert text_of("sum", "m.npz") == text_of("sum", "m.npz/data/x") == "21\n"
    write_zip(others)
    assert "no .npy file in it: its first member is 'data/'" in complaint_of("sum", "m.npz")
    write_zip({"model/data.pkl": b"\x80\2}", "model/data/0": X.tobytes()})
    assert "is from torch.save" in complaint_of("sum", "m.npz")


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_an_appended_array_replaces_its_namesake():
    np.savez("m.npz", x=X)
    with zipfile.ZipFile("m.npz", "a") as archive:
        archive.writestr("x.npy", npy_bytes(2 * X))
    assert_same(array_of(*ELEMENTS, "m.npz"), np.load("m.npz")["x"])


def test_a_name_in_the_code_page_of_windows():
    write_zip({"caf?.npy": npy_bytes(X)})
    Path("m.npz").write_bytes(Path("m.npz").read_bytes().replace(b"caf?", "café".encode("cp437")))
    assert text_of("sum", "m.npz/café") == "21\n"


@SAVERS
def test_zip64(save, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    save("m.npz", a=X[0], x=X)
    assert b"PK\6\6" in Path("m.npz").read_bytes()
    assert text_of("sum", "m.npz/x") == "21\n"


@SAVERS
def test_an_archive_that_was_written_to_a_pipe(save):
    class Unseekable(io.BytesIO):
        def seek(self, *arguments):
            raise OSError

    save(stream := Unseekable(), a=X[0], x=X)
    assert b"PK\7\x08" in stream.getvalue()
    Path("m.npz").write_bytes(stream.getvalue())
    assert text_of("sum", "m.npz/x") == "21\n"


@SAVERS
@pytest.mark.parametrize("call", ["std {}", "softmax {} --axis 0", "add {0} {0}", "median {} --axis 1"])
def test_pieces_give_the_bytes_of_the_whole_npy_file(save, call):
    x = np.random.default_rng(1).standard_normal((60, 7, 50)).astype(">f4", order="F")
    np.save("x.npy", x)
    save("m.npz", before=X, x=x, after=X)
    in_pieces = output_of(*call.format("m.npz/x").split(), "--piece", "900", "-o", "-")
    assert in_pieces == output_of(*call.format("x.npy").split(), "-o", "-")


@METHODS
def test_an_array_need_not_fit_in_memory(method):
    write_zip({"x.npy": npy_bytes(np.ones(12_000_000, np.float32))}, method)
    assert text_of("count_nonzero", "m.npz", "--piece", "500000", **in_little_memory()) == "12000000\n"
    if method == zipfile.ZIP_STORED:
        assert text_of("max", "m.npz", variables={"TMPDIR": "absent"}) == "1\n"
    else:
        assert "'absent' (TMPDIR)" in complaint_of("max", "m.npz", variables={"TMPDIR": "absent"})


def test_pipes_and_sockets():
    np.savez_compressed("m.npz", x=X, row=X[0])
    piped = Path("m.npz").read_bytes()
    assert text_of("multiply", "/dev/stdin/x", "/dev/stdin/row", input=piped) == "[[1, 4, 9], [4, 10, 18]]\n"
    assert text_of("list", "-", input=piped) == text_of("list", "m.npz")
    assert "TMPDIR" in complaint_of("sum", "/dev/stdin/x", input=piped, variables={"TMPDIR": "absent"})
    np.savez("m.npz", X)
    ours, theirs = socket.socketpair()
    with ours:
        ours.sendall(Path("m.npz").read_bytes())
    with theirs, open("m.npz", "rb") as file:
        assert text_of("sum", "-", stdin=theirs) == text_of("sum", "-", stdin=file) == "21\n"
    os.mkfifo("pipe.npz")
    with subprocess.Popen(["cp", "m.npz", "pipe.npz"]):
        assert text_of("sum", "pipe.npz/arr_0") == "21\n"


@METHODS
@pytest.mark.parametrize(
    ("contents", "stated", "cause"),
    [
        (npy_bytes(X), {"file_size": 140}, "past its stated size of 140 bytes"),
        (npy_bytes(X), {"file_size": 0}, "past its stated size of 0 bytes"),
        (npy_bytes(X) + bytes(1 << 20), {"file_size": 152}, "past its stated size of 152 bytes"),
        (npy_bytes(X), {"file_size": 153}, "has 152 of its stated 153 bytes"),
        (header_of(1 << 40) + bytes(8), {"file_size": 128 + (4 << 40)}, "has 136 of its stated"),
        (header_of(1 << 40) + bytes(8), {}, "has 8 of its 4398046511104 bytes of data"),
        (npy_bytes(X)[:-1], {}, "has 23 of its 24 bytes of data"),
        (npy_bytes(X), {"CRC": 1}, "fails its CRC check"),
        (npy_bytes(X) + bytes(1 << 20), {"CRC": 1}, "fails its CRC check"),
        (npy_bytes(X), {"flag_bits": 1}, "is encrypted"),
        (npy_bytes(X), {"compress_type": 9}, "zip's method 9"),
        (b"1,2,3\n", {}, "is not a .npy file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_false_member_is_refused(method, contents, stated, cause):
    write_zip({"x.npy": contents, "after.npy": npy_bytes(X)}, method, **stated)
    message = complaint_of("sum", "m.npz/x", **in_little_memory())
    assert message.startswith("axfold sum: 'm.npz/x' ")
    assert cause in message


@SAVERS
def test_a_damaged_file_is_refused(save):
    save("m.npz", x=np.random.default_rng(1).random(1000))
    whole = Path("m.npz").read_bytes()
    for length in (4, 2000, len(whole) - 1):
        Path("m.npz").write_bytes(whole[:length])
        assert "'m.npz' is cut short" in complaint_of("sum", "m.npz")
    for contents, cause in [
        (whole[:4000] + bytes([whole[4000] ^ 1]) + whole[4001:], "'m.npz/x' is damaged"),
        (whole[:-6] + struct.pack("<IH", 1 << 30, 0), "cannot read the zip archive 'm.npz'"),
        (b"", "it is empty"),
        (b"version https://git-lfs.example/spec/v1\n", "git lfs pull"),
        (b"<!DOCTYPE html>", "it is no zip archive"),
    ]:
        Path("m.npz").write_bytes(contents)
        assert cause in complaint_of("sum", "m.npz")


def test_a_build_without_the_library_says_what_is_missing():
    np.savez("m.npz", X)
    for command in ("sum", "list"):
        done = subprocess.run(
            [BUILD / "tests/axfold_without_formats", command, "m.npz"], capture_output=True, text=True
        )
        assert (done.returncode, "libzip-dev" in done.stderr) == (1, True)
