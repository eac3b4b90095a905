"""Runs the axfold command of the build under test."""

import io
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

BUILD = Path(os.environ["AXFOLD_BUILD_DIR"])
AXFOLD = BUILD / "bin" / "axfold"

# The maximum over no axes gives each element back.
ELEMENTS = ("max", "--axis", "")


def data_file(name):
    path = Path(os.environ["AXFOLD_DATA_DIR"]) / name
    if not path.exists():
        pytest.skip(f"{path} is absent")
    return path


def npy_bytes(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def safetensors_bytes(arrays, metadata=None, padding=0):
    """Of float32 arrays. The data starts `padding` bytes past a multiple of 8."""
    header, data = {"__metadata__": metadata}, b""
    for name, array in arrays.items():
        offsets = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": "F32", "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8 + padding)
    return len(text).to_bytes(8, "little") + text + data


def run(*arguments, variables=None, stdout=subprocess.PIPE, **options):
    environment = os.environ | (variables or {})
    return subprocess.run(
        [AXFOLD, *arguments], stdout=stdout, stderr=subprocess.PIPE, env=environment, timeout=120, **options
    )


def output_of(*arguments, **options):
    done = run(*arguments, **options)
    assert (done.returncode, done.stderr.decode()) == (0, "")
    return done.stdout


def text_of(*arguments, **options):
    return output_of(*arguments, **options).decode()


def array_of(*arguments, **options):
    return np.load(io.BytesIO(output_of(*arguments, "-o", "-", **options)))


def complaint_of(*arguments, status=1, **options):
    """The message of a command that must fail and print nothing else."""
    done = run(*arguments, **options)
    assert done.returncode == status, done.stderr
    assert not done.stdout
    assert done.stderr.startswith(b"axfold")
    return done.stderr.decode()


def built_with_address_sanitizer():
    return b"__asan_init" in AXFOLD.read_bytes()


def assert_same(actual, expected):
    expected = np.asarray(expected)
    np.testing.assert_array_equal(actual, expected.astype(expected.dtype.newbyteorder("=")), strict=True)
