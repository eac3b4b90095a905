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
