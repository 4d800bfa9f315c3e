"""The events of GPUs and of devices that users write."""

import numpy as np
import pytest

import workbench as wb
from workbench.events import subscribe


def test_a_gpu_publishes_its_copies_kernels_and_memory(gpu):
    @wb.function
    def novel(x):
        return wb.tanh(wb.cos(x) * x - wb.sqrt(x))

    with subscribe() as events:
        x = wb.asarray(np.ones(1024, np.float32), device=gpu)
        novel(x), novel(x).numpy()
        del x
    seen = {kind: [] for kind in ("op", "transfer", "allocation", "compilation")}
    for event in events:
        seen[event.kind].append(event)
    assert [(e.op, e.device) for e in seen["op"]] == [("fused", str(gpu))] * 2
    assert [(e.source, e.destination, e.reason) for e in seen["transfer"]] == [
        ("cpu:0", str(gpu), "upload"),
        (str(gpu), "cpu:0", "read"),
    ]
    assert [e.stage for e in seen["compilation"] if e.device == str(gpu)] == ["kernel"]
    blocks = [e.nbytes for e in seen["allocation"] if e.device == str(gpu)]
    assert sorted(blocks) == [-4096] * 3 + [4096] * 3


def test_a_bad_index_on_a_gpu_is_published_when_it_is_found(gpu):
    x, index = wb.ones(3, device=gpu), wb.asarray([7], device=gpu) + 0
    with subscribe("failure") as events, pytest.raises(IndexError):
        x[index].numpy()
    assert [(e.op, e.device, "index 7" in e.message) for e in events] == [(None, str(gpu), True)]


def test_a_custom_device_publishes_an_op_once_it_has_run(gated):
    x = wb.asarray([1.0, 2.0], device=gated)
    with subscribe("op") as events, wb.asynchronous():
        wb.exp(x)
        assert not events.wait(0)
        gated.gate.set()
        wb.synchronize()
    assert [e.op for e in events if e.device == str(gated)] == ["exp"]
