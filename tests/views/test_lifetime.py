"""Outputs keep only so much alive, and never answer with another object's data."""

import gc
import weakref

import numpy as np
import pytest

import workbench as wb
from workbench import _core
from workbench._views.base import registry, retention

GONE = {"ticket": "t", "error": "The kernel no longer holds what this output shows."}
CORNER = {"region": [[0, 1], [0, 2]], "centre": 0}


def large(fill=1.0):
    """A tensor that a snapshot cannot carry whole."""
    return wb.asarray(np.full(1000, fill))


def is_served(output):
    return "result" in output.ask("tile", **CORNER)[0]


@pytest.fixture
def room_for_three(monkeypatch):
    retention.release_all()
    monkeypatch.setattr(_core, "model_budget", lambda: 3 * 8000 * retention.BUDGET_SHARE)


@pytest.mark.parametrize("make", [large, lambda: np.ones(1000)])
def test_outputs_keep_the_tensors_that_were_used_last(output_of, room_for_three, make):
    first, second, third = (output_of(make()) for _ in range(3))
    assert is_served(first)
    fourth = output_of(make())
    assert list(map(is_served, (first, second, third, fourth))) == [True, False, True, True]
    assert second.ask("tile", **CORNER)[0] == GONE


def test_a_loop_of_displays_does_not_leak(output_of, room_for_three):
    gc.collect()
    before = _core.memory_usage()["live"]
    for step in range(20):
        output_of(wb.full(1000, step, wb.float64))
    assert 3 * 8000 <= _core.memory_usage()["live"] - before < 4 * 8000


@pytest.mark.parametrize("make", [wb.ones, np.ones])
def test_a_slice_counts_as_all_that_it_keeps_alive(output_of, room_for_three, make):
    small, cut = output_of(large()), output_of(make(100_000)[:1000])
    assert (is_served(small), is_served(cut)) == (True, False)


def test_one_tensor_that_is_shown_again_counts_once_and_is_not_shared(output_of, room_for_three):
    tensor = wb.ones(1000, wb.float64)
    outputs = [output_of(tensor) for _ in range(5)]
    assert outputs[-1].snapshot["storage"]["sharing"] is None
    del tensor
    assert all(map(is_served, outputs))


def test_an_output_keeps_a_pytorch_tensor_but_not_its_autograd_graph(output_of):
    torch = pytest.importorskip("torch")
    weights = torch.ones(1000, requires_grad=True)
    output, alive = output_of(weights * 2), weakref.ref(weights)
    del weights
    assert alive() is None
    assert output.ask("tile", **CORNER)[1] == [np.float32([2, 2]).tobytes()]


def test_memory_that_another_library_has_written_to_is_not_served(output_of):
    array = np.ones(1000)
    output = output_of(wb.from_dlpack(array))
    assert is_served(output)
    array[1] = 2
    assert "has changed" in output.ask("tile", **CORNER)[0]["error"]


def test_running_a_cell_again_lets_go_of_its_last_outputs(output_of, shell):
    def run(cell_id):
        shell.parent_header = {"metadata": {"cellId": cell_id}}
        return shell.run_cell("[make()]", cell_id=cell_id).result[0]

    shell.user_ns["make"] = lambda: output_of(large())
    outputs = [run(cell_id) for cell_id in "aba"]
    assert list(map(is_served, outputs)) == [False, True, True]


def test_an_output_does_not_keep_its_tape(output_of):
    with wb.GradientTape() as tape:
        wb.Variable(1.0) * 2
    output, recording = output_of(tape), weakref.ref(tape.recording)
    del tape
    assert recording() is None
    assert output.ask("inspect", value=0, gradient=0)[0] == GONE


@pytest.mark.parametrize("make", [large, lambda: wb.Variable(large())])
def test_an_output_never_answers_with_a_later_value(output_of, make):
    tensor = make()
    output = output_of(tensor)
    tensor += 1
    assert output.ask("tile", **CORNER)[1] == [np.ones(2).tobytes()]
    retention.release_all()
    assert output.ask("tile", **CORNER)[0] == GONE


def test_500_snapshots_that_no_output_keeps_leave_only_the_last():
    gc.collect()
    before = len(registry._outputs)
    for step in range(500):
        wb.show(large(step))._snapshot()
    assert len(registry._outputs) <= before + 1


def test_the_least_recently_used_output_makes_room(output_of, monkeypatch):
    monkeypatch.setattr(registry, "_outputs", type(registry._outputs)())
    monkeypatch.setattr(registry, "MAX_OUTPUTS", 2)
    tensor = large()
    first, second = output_of(tensor), output_of(tensor)
    first.ask("tile", **CORNER)
    output_of(tensor)
    assert "result" in first.ask("tile", **CORNER)[0]
    assert second.ask("tile", **CORNER)[0] == GONE


def test_a_bad_request_is_answered_with_its_error(output_of):
    tensor = large()
    response, _ = output_of(tensor).ask("tile", region=[[0, 1], [0, 2000]], centre=0)
    assert "not a region of the shape (1, 1000)" in response["error"]


def test_a_widget_keeps_its_tensor_until_it_is_closed():
    widget = wb.show(large()).widget()
    request = {"ticket": "t", "view": widget._snapshot["id"], "method": "tile", "args": CORNER}
    assert "result" in registry.respond(request).data
    widget.close()
    assert registry.respond(request).data == GONE


def test_widgets_share_one_copy_of_the_script():
    first, second = (wb.show(wb.asarray(1.0)).widget() for _ in range(2))
    assert first._library is second._library
    assert len(str(second.get_state())) < 2000 < len(first._library._esm)

    first._library.close()
    assert wb.show(wb.asarray(1.0)).widget()._library.comm is not None
