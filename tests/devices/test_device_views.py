"""Looking at values that are pending, failed or packed."""

import json
from pathlib import Path

import pytest

import workbench as wb
from workbench._views.base import registry
from workbench._views.base.protocol import MIME_TYPE, encoded_size
from workbench._views.sidebar import inventory
from workbench._views.tensor import picture

SAMPLE = Path(__file__).parents[1] / "views" / "samples" / "components.v1.json"


def bundle(view):
    return view._repr_mimebundle_()[0]


def outcome(snapshot):
    request = {"view": snapshot["id"], "method": "outcome", "args": {}}
    return registry.respond(request)[0]["result"]["outcome"]


def test_a_pending_tensor_shows_without_its_op_and_answers_later(gated):
    both = wb.ParallelDevice(["cpu", gated])
    with wb.asynchronous():
        y = both.replica_ids() + 5
    shown = bundle(y)
    assert shown["text/plain"] == "Tensor(<pending>, shape=(), dtype=int64)"
    assert shown[MIME_TYPE]["state"] == {"kind": "pending"}
    assert outcome(shown[MIME_TYPE]) is None
    assert inventory.inventory({"y": y})["tensors"][0]["shape"] == ()
    gated.gate.set()
    wb.synchronize()
    assert [part["summary"]["max"] for part in outcome(shown[MIME_TYPE])["parts"]] == [5, 6]


def test_looking_at_a_failure_does_not_raise_it_or_hide_it():
    with wb.asynchronous():
        y = wb.take(wb.ones(2), wb.asarray([5]))
    state = bundle(y)[MIME_TYPE]["state"]
    assert state["kind"] == "failed"
    assert "queued at test_device_views.py" in state["message"]
    with pytest.raises(IndexError):
        wb.synchronize()


@pytest.mark.usefixtures("cpus")
def test_many_large_components_fit_in_an_output():
    wb.set_logical_cpus(64)
    many = wb.ParallelDevice(wb.devices()[:64])
    x = wb.random.normal((200, 200)).to_device(many)
    for tensor, agree in [(x, True), (x + (many.replica_ids() == 63), False)]:
        shown = bundle(tensor)
        assert encoded_size(shown) <= 100_000
        made = shown[MIME_TYPE]
        assert (made["count"], len(made["parts"]), made["agree"]) == (64, 16, agree)


def test_the_sidebar_counts_the_bytes_of_a_ragged_tensor(cpus):
    x = wb.ParallelDevice(cpus[:2]).pack([[1.0], [2.0, 3.0]])
    (row,) = inventory.inventory({"x": x})["tensors"]
    assert (row["shape"], row["nbytes"]) == ((None,), 12)


def test_a_stored_snapshot_still_draws():
    assert picture.draw(json.loads(SAMPLE.read_text())).width > 0


@pytest.mark.parametrize("shape", [(), (256, 256)])
def test_every_copy_to_and_from_a_gpu_has_its_time(gpu, shape):
    x = wb.ones(shape, device="cpu:0")
    with wb.record() as recording:
        there = x.to_device(gpu)
        with wb.device(gpu):
            there + x
        there.to_device("cpu:0")
        wb.synchronize()
    copies = [node for node in recording.nodes if node.op == "to_device"]
    assert [node.duration > 0 for node in copies] == [True] * 3
