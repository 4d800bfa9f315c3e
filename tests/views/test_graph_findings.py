"""Findings as badges on a graph."""

import gc
import threading
import weakref

import pytest

import workbench as wb
from workbench._views.graph import findings


def root_of_zero_at(step, steps):
    h = start = wb.Variable(float(step), name="start")
    total = 0.0
    with wb.GradientTape(persistent=True) as tape:
        for _ in range(steps):
            total = total + wb.sqrt(wb.abs(h))
            h = h - 1
    tape.gradient(total, start)
    return tape, h, start


def marked(graph):
    [finding] = graph["findings"]
    return [box["label"] for box in graph["boxes"] if box["id"] in finding["boxes"]]


def searched(output):
    """The answer to a request for findings, once the thread that the first one starts has ended."""
    before = set(threading.enumerate())
    output.ask("findings", folds=output.snapshot["folds"])
    for thread in set(threading.enumerate()) - before:
        thread.join()
    return output.ask("findings", folds=output.snapshot["folds"])[0]


def test_a_badge_is_on_whatever_hides_its_op(output_of):
    tape, *_ = root_of_zero_at(5, steps=10)
    output = output_of(tape)
    [finding] = output.snapshot["findings"]
    assert finding["headline"] == "The gradient of `start` is NaN."
    assert marked(output.snapshot) == ["loop", "9 later steps"]
    opened, _ = output.ask("unfold", folds=output.snapshot["folds"], node=finding["node"])
    assert marked(opened["result"]["graph"]) == ["loop", "sqrt"]
    assert wb.show(tape, view="tape")._snapshot()["graph"]["findings"] == [finding]


def test_a_variable_that_left_the_runtime_has_the_badge_itself(output_of):
    w, b = wb.Variable([1.0, 2.0], name="w"), wb.Variable(1.0, name="b")
    with wb.GradientTape() as tape:
        loss = (wb.asarray(w.numpy()) + b).sum()
        w + 1
    tape.gradient(loss, w)
    assert marked(output_of(tape).snapshot) == ["w"]


def test_each_output_has_the_findings_of_the_latest_pass(output_of):
    tape, h, start = root_of_zero_at(5, steps=10)
    assert "findings" in output_of(tape).snapshot
    tape.gradient(h, start)
    assert not {"findings", "explaining"} & output_of(tape).snapshot.keys()


@pytest.mark.parametrize("step", [300, -1])
def test_a_large_tape_is_searched_only_on_request(output_of, step):
    tape, *_ = root_of_zero_at(step, steps=600)
    output, recording = output_of(tape), weakref.ref(tape.recording)
    assert output.snapshot["explaining"]
    assert "findings" not in output.snapshot
    result = searched(output)["result"]
    assert result["ready"]
    assert (result["graph"] and marked(result["graph"])) == (["loop"] if step > 0 else None)
    del tape
    gc.collect()
    assert recording() is None


def test_an_open_recording_is_not_searched(output_of):
    with wb.record() as recording:
        wb.grad(wb.sqrt)(0.0)
        assert not {"findings", "explaining"} & output_of(recording).snapshot.keys()
    assert marked(output_of(recording).snapshot) == ["sqrt"]


def test_a_search_that_fails_leaves_the_graph_and_tells_its_error(output_of, monkeypatch):
    def fail(recording):
        raise MemoryError("no room")

    monkeypatch.setattr(findings, "report_on", fail)
    tape, *_ = root_of_zero_at(5, steps=10)
    output = output_of(tape)
    assert output.snapshot["explaining"]
    assert searched(output)["error"] == "MemoryError: no room."
