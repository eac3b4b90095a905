"""A CUDA tensor that is lent to a kernel. The emulator's memory stands in for PyTorch's."""

from contextlib import nullcontext
from types import SimpleNamespace

import axfold as af
import pytest
import torch
from axfold import _core, _pytorch

DEVICE = "cuda_emu:1"


@pytest.mark.skipif(DEVICE not in af.devices(), reason="the CUDA emulator was not built")
def test_each_side_waits_for_the_others_stream(monkeypatch):
    memory, waits = af.arange(4.0, device=DEVICE), []
    theirs = _core.stream_of("cuda_emu:0")  # any stream but the device's own

    class OnGpu(torch.Tensor):
        is_cpu, is_cuda, device = False, True, torch.device("cuda:1")

        def __dlpack_device__(self):
            return memory.__dlpack_device__()

        def __dlpack__(self, stream, **options):
            waits.append(("axfold waits, in", stream))
            return memory.__dlpack__(stream=-1, **options)

    def signal_stream(device, stream, signal=_core.signal_stream):
        waits.append(("PyTorch waits for", device, "in", stream))
        signal(device, stream)

    streams = {OnGpu.device: SimpleNamespace(cuda_stream=theirs)}
    monkeypatch.setattr(torch.cuda, "device", nullcontext)
    monkeypatch.setattr(torch.cuda, "current_stream", streams.__getitem__)
    monkeypatch.setattr(_core, "signal_stream", signal_stream)

    lent = _pytorch.share_unchecked(torch.zeros(4).as_subclass(OnGpu))
    assert af.sum(lent).item() == 6
    assert waits == [("axfold waits, in", _core.stream_of(DEVICE))]
    _core.add(lent, 1, out=lent)
    assert waits[1:] == [("PyTorch waits for", DEVICE, "in", theirs)]
    assert af.sum(lent).item() == 10

    # Letting go orders PyTorch's current stream alone, so it needs no wait with any driver.
    returns = []
    monkeypatch.setattr(_core, "return_to_stream", lambda _, stream: returns.append(stream))
    x = torch.zeros(4).as_subclass(OnGpu)
    _pytorch.share_unchecked(x), _pytorch.read(x, writing=False), _pytorch.read(x, writing=True)
    assert returns == [theirs] * 3
    streams[OnGpu.device].stream_id = theirs  # as an ExternalStream has, which may not live long enough
    _pytorch.share_unchecked(x), _pytorch.share(x, may_copy=False, may_move=False)
    assert len(returns) == 3
    assert memory.tolist() == [1, 2, 3, 4]


@pytest.mark.skipif(DEVICE not in af.devices(), reason="the CUDA emulator was not built")
def test_only_a_lasting_stream_of_the_current_gpu_skips_the_gate():
    def gpu_of(kind=2, current=1, is_capturing=False, stream=0x7000, stream_id=3):
        probes = SimpleNamespace(
            _cuda_getDevice=lambda: current,
            _cuda_isCurrentStreamCapturing=lambda: is_capturing,
            _cuda_getCurrentRawStream={1: stream}.get,
            _cuda_getCurrentStream=lambda number: (stream_id, number, 1),
        )
        return _pytorch.gpu_of(SimpleNamespace(_C=probes), kind, 1)

    assert gpu_of()[:2] == (DEVICE, 0x7000)
    assert gpu_of(stream=0, stream_id=0)[:2] == (DEVICE, 0)
    for doubt in ({"kind": 10}, {"current": 0}, {"is_capturing": True}, {"stream_id": 0x7000}):
        assert gpu_of(**doubt) is None, doubt
