"""A tensor of a safetensors file goes wherever a .npy file does."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import BUILD, complaint_of, output_of, safetensors_bytes, text_of

X = np.float32([[1, 2, 3], [4, 5, 6]])


def save(path, arrays, **options):
    Path(path).write_bytes(safetensors_bytes(arrays, **options))


def test_a_tensor_is_named_as_if_its_file_were_a_folder():
    Path("a.safetensors").mkdir()
    save("a.safetensors/blob", {"h/0.w": X, "row": X[0], 'é, "x": y': X[1]})
    file = "a.safetensors/blob"
    assert text_of("sum", f"{file}/h/0.w", "--weights", f"{file}/row", "--map", f"sub:{file}/row") == "18\n"
    assert text_of("concat", f"{file}/row", f'{file}/é, "x": y') == "[1, 2, 3, 4, 5, 6]\n"
    assert "the nearest of its 3 is 'row'" in complaint_of("sum", f"{file}/rows")


@pytest.mark.parametrize("path", ["one.safetensors", "blob"])
def test_the_only_tensor_needs_no_name(path):
    save(path, {"x": X})
    assert text_of("sum", path) == "21\n"


def test_several_need_a_name_and_the_error_lists_them():
    save("m.safetensors", {"b": X, "a\x1b[2J\n": X})
    assert complaint_of("sum", "m.safetensors").endswith("name one as FILE/TENSOR:\n  a\\x1b[2J\\x0a\n  b\n")
    assert "as FILE/TENSOR" in complaint_of("sum", "m.safetensors:b")
    save("m.safetensors", {f"layer.{at}.weight": X for at in range(300)})
    assert re.search(
        r"layer.0.weight\n.*and \d+ more, which 'axfold list FILE'",
        complaint_of("sum", "m.safetensors"),
        re.DOTALL,
    )
    save("m.safetensors", {})
    assert complaint_of("sum", "m.safetensors").endswith("has 0 tensors\n")


def test_list_of_one_tensor():
    save("m.safetensors", {"b": X[0], "x": X})
    assert text_of("list", "m.safetensors/x") == "x\tfloat32\t(2, 3)\n"
    assert [each["name"] for each in json.loads(text_of("list", "m.safetensors/b", "--json"))["tensors"]] == [
        "b"
    ]
    assert "the nearest of its 2 is 'x'" in complaint_of("list", "m.safetensors/xx")


def test_list_gives_one_line_each_or_json():
    name = 'a\t"\\\x9b\u202e'
    save("m.safetensors", {"b": X[0], name: X[0, 0]}, metadata={"k": "two\nlines"})
    assert text_of("list", "m.safetensors").splitlines() == [
        "# k: two\\x0alines",
        'a\\x09"\\\\\\u009b\\u202e\tfloat32\t()',
        "b\tfloat32\t(3,)",
    ]
    assert json.loads(text_of("list", "-", "--json", input=Path("m.safetensors").read_bytes())) == {
        "metadata": {"k": "two\nlines"},
        "tensors": [
            {"name": name, "dtype": "float32", "shape": []},
            {"name": "b", "dtype": "float32", "shape": [3]},
        ],
    }
    assert "name a safetensors file" in complaint_of("list", status=2)
    assert "unexpected argument 'b'" in complaint_of("list", "a", "b", status=2)


@pytest.mark.parametrize("padding", [0, 1])
@pytest.mark.parametrize(
    "call", ["sum {} --axis 0", "std {}", "softmax {} --axis 0", "cumsum {} --axis 1", "add {0} {0}"]
)
def test_pieces_give_the_bytes_of_the_whole_npy_file(call, padding):
    x = np.random.default_rng(1).standard_normal((60, 7, 50)).astype(np.float32)
    np.save("x.npy", x)
    save("m.safetensors", {"before": X, "x": x}, padding=padding)
    in_pieces = output_of(*call.format("m.safetensors/x").split(), "--piece", "900", "-o", "-")
    assert in_pieces == output_of(*call.format("x.npy").split(), "-o", "-")


def test_a_pipe_is_read_once_for_several_tensors():
    piped = safetensors_bytes({"x": X, "row": X[0]})
    assert text_of("multiply", "/dev/stdin/x", "/dev/stdin/row", input=piped) == "[[1, 4, 9], [4, 10, 18]]\n"
    assert "as FILE/TENSOR" in complaint_of("sum", "-", input=piped)
    assert "TMPDIR" in complaint_of("sum", "/dev/stdin/x", input=piped, variables={"TMPDIR": "absent"})


def test_a_bad_file_or_tensor_names_its_cause():
    Path("m.safetensors").write_text("version https://git-lfs.example/spec/v1\noid sha256:0\nsize 1\n")
    assert "git lfs pull" in complaint_of("sum", "m.safetensors")
    Path("m.safetensors").write_bytes(safetensors_bytes({"x": X})[:-1])
    assert "is cut short" in complaint_of("sum", "m.safetensors/x")
    Path("m.safetensors").write_bytes(safetensors_bytes({"x": X}).replace(b"F32", b"X32"))
    assert "its dtype is X32" in complaint_of("sum", "m.safetensors")


def test_a_build_without_the_library_says_what_is_missing():
    save("m.safetensors", {"x": X})
    for command in ("sum", "list"):
        done = subprocess.run(
            [BUILD / "tests/axfold_without_formats", command, "m.safetensors"], capture_output=True, text=True
        )
        assert (done.returncode, "libjansson-dev" in done.stderr) == (1, True)
