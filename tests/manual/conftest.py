import numpy as np
import pytest
from command import safetensors_bytes


@pytest.fixture(autouse=True)
def _among_the_files_that_pages_describe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = np.array([[1, 2, 3], [4, 5, 6]])
    np.save("x.npy", x)
    np.savez("run.npz", loss=[0.5, 0.25], step=[1, 2])
    weights = {"fc.bias": np.float32([1, 2]), "fc.weight": np.float32(x)}
    (tmp_path / "model.safetensors").write_bytes(safetensors_bytes(weights, {"format": "pt"}))
