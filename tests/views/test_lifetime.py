"""Outputs keep nothing alive, and never answer with another object's data."""

import gc
import weakref

import numpy as np
import pytest

import workbench as wb
from workbench._views.base import registry

GONE = {"ticket": "t", "error": "The kernel no longer holds what this output shows."}
CORNER = {"region": [[0, 1], [0, 2]], "centre": 0}


def large(fill=1.0):
    """A tensor that a snapshot cannot carry whole."""
    return wb.asarray(np.full(1000, fill))


def test_an_output_does_not_keep_its_tensor(output_of):
    tensor = large()
    output = output_of(tensor)
    assert "result" in output.ask("tile", **CORNER)[0]
    del tensor
    assert output.ask("tile", **CORNER)[0] == GONE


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
    assert output.ask("tile", **CORNER)[0] == GONE


def test_displaying_500_fresh_tensors_leaves_only_the_last():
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
