"""safetensors files from Python, and both ways with the reference package."""

import json
import os
import threading
from pathlib import Path

import axfold as af
import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytestmark = pytest.mark.skipif(
    not Path(os.environ["AXFOLD_BUILD_DIR"], "lib/libaxfold_formats.so").exists(),
    reason="libaxfold_formats was not built",
)

DTYPES = [
    "bool",
    *(f"{kind}int{bits}" for kind in ("", "u") for bits in (8, 16, 32, 64)),
    "float16",
    "float32",
    "float64",
]
TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=12)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "x.safetensors"


@pytest.fixture(scope="module")
def reference():
    pytest.importorskip("safetensors.numpy")
    return pytest.importorskip("safetensors")


def any_bits(dtype, shape, seed=0):
    """NaNs with payloads among them."""
    raw = np.random.default_rng(seed).integers(
        0, 2 if dtype == "bool" else 256, (*shape, np.dtype(dtype).itemsize), np.uint8
    )
    return raw.view(dtype).reshape(shape)


def samples():
    shapes = [(), (0, 3), (5,), (130, 3, 51)]
    return {f"{dtype}{shape}": any_bits(dtype, shape) for dtype in DTYPES for shape in shapes}


def bits_of(arrays):
    arrays = {name: np.asarray(x) for name, x in arrays.items()}
    return {name: (x.dtype, x.shape, x.tobytes()) for name, x in arrays.items()}


def write(path, header, data=b""):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


@pytest.mark.parametrize("mmap", [False, True])
def test_it_reads_what_the_reference_writes(reference, path, mmap):
    reference.numpy.save_file(samples(), path, {"format": "np"})
    assert bits_of(af.load_safetensors(path, mmap=mmap)) == bits_of(samples())
    assert af.Safetensors(path).metadata == {"format": "np"}


def test_the_reference_reads_what_it_writes_from_any_layout(reference, path):
    arrays = {name: x.T[::-1] if x.ndim else x for name, x in samples().items()}
    af.save_safetensors(path, arrays)
    assert bits_of(reference.numpy.load_file(path)) == bits_of(arrays)


@given(st.dictionaries(TEXT, st.integers(0, 9), max_size=5), st.dictionaries(TEXT, TEXT, max_size=3))
def test_names_and_metadata_stay_text(reference, tmp_path_factory, sizes, metadata):
    path = tmp_path_factory.getbasetemp() / "names.safetensors"
    arrays = {name: any_bits(DTYPES[size], (size,)) for name, size in sizes.items()}
    af.save_safetensors(path, arrays, metadata)
    with reference.safe_open(path, "np") as theirs:
        assert (theirs.keys(), theirs.metadata() or {}) == (sorted(arrays), metadata)
    reference.numpy.save_file(arrays, path, metadata or None)
    with af.Safetensors(path) as ours:
        assert (bits_of(ours), ours.metadata) == (bits_of(arrays), metadata)


def test_parameters_and_bfloat16_go_both_ways_with_pytorch(reference, torch, path):
    with_torch = pytest.importorskip("safetensors.torch")
    weight = torch.nn.Parameter(torch.linspace(-3, 3, 12).reshape(3, 4).bfloat16())
    af.save_safetensors(path, {"w": weight, "tied": weight.T})
    assert torch.equal(with_torch.load_file(path)["tied"], weight.T)
    with_torch.save_file({"w": weight}, path)
    assert af.load_safetensors(path)["w"].numpy().astype(np.float32).tolist() == weight.tolist()


def test_it_saves_what_other_functions_take(path):
    halves = any_bits(ml_dtypes.bfloat16, (300,))
    traced = af.tensor([1.0], requires_grad=True)
    af.save_safetensors(
        path, {"n": 3, "list": [0.5], "swapped": np.arange(2, dtype=">i2"), "t": traced, "h": halves}
    )
    expected = {"n": 3, "list": [0.5], "swapped": np.arange(2, dtype="i2"), "t": [1.0], "h": halves}
    assert bits_of(af.load_safetensors(path)) == bits_of(expected)


def test_tensors_go_to_and_come_from_a_device(gpu, path):
    af.save_safetensors(path, {"x": af.tensor([[1, 2], [3, 4]], gpu).mT, "y": np.ones(1)})
    loaded = af.load_safetensors(path, gpu, mmap=True)["x"]
    assert (loaded.device, loaded.numpy().tolist()) == (gpu, [[1, 3], [2, 4]])


def test_an_open_file_is_a_mapping_that_reads_on_demand(path):
    header = {
        "w": {"dtype": "I8", "shape": [2], "data_offsets": [1, 3]},
        "q": {"dtype": "F8_E5M2", "shape": [], "data_offsets": [0, 1]},
    }
    write(path, header, b"\0\1\2")
    with af.Safetensors(path) as file:
        assert file.entries == {"q": ("F8_E5M2", ()), "w": ("int8", (2,))}
        assert (list(file), "q" in file, "z" in file) == (["q", "w"], True, False)
        assert [file.get(name) for name in ("z", 3, "w\0", "\ud800")] == [None] * 4
        with pytest.raises(KeyError, match="nearest of its 2 is"):
            file["model.w"]
        with pytest.raises(TypeError, match=r"^axfold\.Safetensors: tensor 'q' .* F8_E5M2"):
            file["q"]
        kept = file["w"]
    with pytest.raises(ValueError, match="is closed"):
        file["w"]
    path.write_bytes(b"")
    assert kept.numpy().tolist() == [1, 2]


def test_errors_have_pythons_kinds_and_names(path):
    with pytest.raises(FileNotFoundError):
        af.load_safetensors(path)
    af.save_safetensors(path, {})
    with pytest.raises(ValueError, match=r"use axfold\.Safetensors"):
        af.load(path)
    for arguments, kind, words in [
        (({"a": 1}, path), TypeError, "takes the path"),
        ((path, {1: 1}), TypeError, "a name must be a str, not 1"),
        ((path, {"a\0b": 1}), ValueError, "NUL"),
        ((path, {"\ud800": 1}), UnicodeEncodeError, "surrogates"),
        ((path, {"a": 1}, {"epoch": 3}), TypeError, "the value for 'epoch' must be a str, not 3"),
        ((path, {"a": np.ones(1, complex)}), TypeError, "'a' of dtype complex128"),
        ((path, {"model": {"w": 1}}), TypeError, "'model' is a dict, .* such as 'model.w'"),
        ((path, {"__metadata__": 1}), ValueError, "^axfold.save_safetensors: the format keeps"),
    ]:
        with pytest.raises(kind, match=words):
            af.save_safetensors(*arguments)
    assert af.load_safetensors(path) == {}


def test_a_pipe_is_written_and_read(path):
    os.mkfifo(path)
    writer = threading.Thread(target=af.save_safetensors, args=(path, samples()))
    writer.start()
    assert bits_of(af.load_safetensors(path, mmap=True)) == bits_of(samples())
    writer.join()


def test_small_tensors_do_not_use_up_the_mappings_of_the_process(path):
    count = 5000
    fields = '"%d":{"dtype":"U8","shape":[1],"data_offsets":[%d,%d]}'
    write(path, "{" + ",".join(fields % (at, at, at + 1) for at in range(count)) + "}", bytes(count))
    before = len(Path("/proc/self/maps").read_text().splitlines())
    tensors = af.load_safetensors(path, mmap=True)
    assert len(tensors) == count
    assert len(Path("/proc/self/maps").read_text().splitlines()) < before + 1000


@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="the sanitizer holds on to memory")
@pytest.mark.parametrize(
    ("padding", "work", "most"),
    [
        (0, "af.load_safetensors(path, mmap=True)", 10),
        (1, "af.load_safetensors(path, mmap=True)", 64 + 10),
        (
            0,
            "af.save_safetensors('/dev/null', {'x': np.broadcast_to(np.ones(1 << 11), (1 << 12, 1 << 11))})",
            10,
        ),
    ],
)
def test_64_mib_take_no_more_memory_than_they_must(run_python, path, padding, work, most):
    header = json.dumps({"x": {"dtype": "F32", "shape": [1 << 24], "data_offsets": [0, 1 << 26]}})
    write(path, header.ljust(120 + padding))
    os.truncate(path, 128 + padding + (1 << 26))
    growth = run_python(f"""
        import axfold as af, numpy as np
        path = {str(path)!r}
        peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10
        af.sum([1.0])
        before = peak()
        {work}
        print(peak() - before)
    """)
    assert int(growth) < most


@pytest.mark.parametrize("name", ["w.safetensors", "w.NPZ", "w.pt"])
def test_saving_npy_under_the_name_of_another_format_warns(tmp_path, name):
    with pytest.warns(UserWarning, match=f"{name}' is named as .*save_safetensors"):
        af.save(tmp_path / name, [1])
    assert np.load(tmp_path / name).tolist() == [1]
