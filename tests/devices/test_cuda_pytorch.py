"""Memory shared with PyTorch on a real NVIDIA GPU. `make gpu-check` runs these."""

import os

import pytest
from cases.spec import ALL

import workbench as wb

if not os.environ.get("WORKBENCH_TEST_DEVICE", "").startswith(("cuda", "gpu")):
    pytest.skip("WORKBENCH_TEST_DEVICE is not a CUDA device", allow_module_level=True)

torch = pytest.importorskip("torch")


def keep_busy():
    """Delays the current stream, so that whatever fails to wait for it sees old elements."""
    torch.cuda._sleep(10**8)


@pytest.mark.parametrize("dtype", ALL)
def test_both_ways_without_a_copy(dtype, gpu):
    theirs = torch.arange(35).to(str(gpu), getattr(torch, dtype)).reshape(5, 7)[1:, 1:].T
    x = wb.from_dlpack(theirs)
    assert (x.device, x.dtype, x.copy().tolist()) == (gpu, dtype, theirs.tolist())
    back = torch.from_dlpack(x)
    assert (back.dtype, back.data_ptr(), back.stride()) == (theirs.dtype, theirs.data_ptr(), (1, 7))
    assert torch.from_dlpack(wb.flip(x)).tolist() == wb.flip(x).tolist()
    assert wb.from_dlpack(theirs, device="cpu").tolist() == theirs.tolist()


def test_we_wait_for_their_stream(gpu):
    theirs = torch.zeros(1000, device=str(gpu))
    assert wb.from_dlpack(theirs).sum().item() == 0  # Compiling would hide the race.
    with torch.cuda.stream(torch.cuda.Stream()):
        keep_busy()
        x = wb.from_dlpack(theirs.fill_(1))
    assert x.sum().item() == 1000


def test_their_stream_waits_for_us(gpu):
    x, side = wb.zeros(1000, device=gpu), torch.cuda.Stream()
    x += 1
    with torch.cuda.stream(side):
        assert torch.from_dlpack(x.copy()).sum().item() == 1000
    keep_busy()
    x += 1
    with torch.cuda.stream(side):
        assert torch.from_dlpack(x).sum().item() == 2000


def test_memory_is_not_reused_under_their_stream(gpu):
    x = wb.ones(1000, device=gpu)
    with torch.cuda.stream(torch.cuda.Stream()):
        theirs = torch.from_dlpack(x)
        keep_busy()
        total = theirs.sum()
        del x, theirs
        wb.zeros(1000, device=gpu)
        assert total.item() == 1000


def test_views_show_their_tensor(gpu):
    pytest.importorskip("IPython")
    theirs = torch.rand(500, 500, device=str(gpu), requires_grad=True)
    assert "image/png" in wb.show(theirs)._repr_mimebundle_()[0]


def test_their_current_device_stays():
    for device in wb.devices():
        assert wb.ones(2, device=device).sum().item() == 2
        assert torch.cuda.current_device() == 0
