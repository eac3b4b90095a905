"""PoCL brings an LLVM into the process, and so do PyTorch and JAX."""

import importlib.util
import subprocess
import sys

import pytest

SCRIPT = """
import importlib, signal, sys
import numpy as np
import axfold as af

def on_peer():
    peer = importlib.import_module(sys.argv[1])
    assert float(peer.sum(peer.exp(peer.zeros(5)))) == 5

def on_opencl():
    x = np.arange(1000, dtype=np.float32) / 7
    assert af.sum(x, device="opencl") == af.sum(x, device="cpu_ref")

steps = [on_peer, on_opencl] if sys.argv[2] == "first" else [on_opencl, on_peer]
for step in steps * 2:
    step()
try:
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    on_opencl()
    print("interrupted")
"""


@pytest.mark.parametrize(("peer", "turn"), [("torch", "first"), ("jax.numpy", "second")])
def test_both_run_in_one_process(peer, turn):
    if not importlib.util.find_spec(peer.partition(".")[0]):
        pytest.skip(f"{peer} is not installed")
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, peer, turn], capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stdout) == (0, "interrupted\n"), done.stderr


EXPORTS = """
import axfold as af
import torch

x = af.tensor([1.0, 2.0], "opencl")
for export in (lambda: x, x.__dlpack__):
    try:
        torch.from_dlpack(export())
    except RuntimeError:
        print("refused")
x.__dlpack__(), x.__dlpack__(max_version=(1, 0))  # which nobody takes
shared = af.from_dlpack(x)
del x
print(shared.device, torch.from_dlpack(shared.to("cpu")).tolist())
"""


def test_a_buffer_that_pytorch_refuses_is_freed_once():
    """PyTorch calls the deleter, and leaves the capsule to call it again."""
    if not importlib.util.find_spec("torch"):
        pytest.skip("torch is not installed")
    done = subprocess.run([sys.executable, "-c", EXPORTS], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "refused\nrefused\nopencl:0 [1.0, 2.0]\n"), done.stderr
