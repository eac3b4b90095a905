import os

import numpy as np
from programs import run

DEVICES = os.environ.get("DEVICES", "cuda_emu:0 cuda_emu:1").split()


def test_training_gives_the_cpus_weights(tmp_path):
    """The digits are made up here, as only the bits matter."""
    random = np.random.default_rng(5)
    images, labels = tmp_path / "images.npy", tmp_path / "labels.npy"
    np.save(images, random.integers(0, 17, (1600, 8, 8), np.uint8))
    np.save(labels, random.integers(0, 10, 1600))
    weights = {}
    for number, device in enumerate(["cpu_ref", *DEVICES]):
        path = tmp_path / f"{number}.npy"
        assert run("axfold-digits", images, labels, device, "40", path, AXFOLD_STRICT="1").stdout.startswith(
            device
        )
        weights[device] = np.load(path)
    assert np.all(np.isfinite(weights["cpu_ref"]))
    assert np.all(weights["cpu_ref"] != 0)
    assert len({array.tobytes() for array in weights.values()}) == 1
