"""What a tape keeps to be looked at, and the budgets on it."""

import gc

import pytest

import workbench as wb
from workbench import _core

MIB = 2**20


def test_nodes_carry_their_source_values_and_gradients():
    w = wb.Variable([1.0, 2], name="w")
    with wb.GradientTape() as tape:
        doubled = w * 2
        loss = wb.clip(doubled, 0, 3).sum(axis=0)
    tape.gradient(loss, w)
    w.assign([0, 0])

    recording = tape.recording
    read, multiply, *clipping, total = recording.nodes
    assert (multiply.op, multiply.phase, multiply.device) == ("multiply", "forward", "cpu:0")
    assert (multiply.file, multiply.source) == (__file__, "doubled = w * 2")
    assert multiply.inputs[0] == read.outputs[0]
    assert recording.value(multiply.outputs[0]).tolist() == [2, 4]
    assert recording.gradient(multiply.outputs[0]).tolist() == [1, 0]
    assert total.attrs == {"axis": (0,), "keepdims": False}
    # The line is the user's, though the call went through the package's own Python.
    assert {(node.line, node.scope[0].name) for node in clipping} == {(multiply.line + 1, "clip")}

    variable, two = recording.values[read.inputs[0]], recording.values[multiply.inputs[1]]
    assert (variable.name, variable.role, variable.has_gradient) == ("w", "variable", True)
    assert (two.role, two.has_gradient) == ("constant", False)
    assert recording.gradient(variable.id).tolist() == [2, 0]


def test_an_outer_tape_links_backward_nodes_to_forward_ones():
    v = wb.Variable(2.0)
    with wb.GradientTape() as outer:
        with wb.GradientTape() as inner:
            y = wb.exp(v)
        inner.gradient(y, v)
    nodes = outer.recording.nodes
    backward = [node for node in nodes if node.phase == "backward"]
    assert [node.op for node in backward] == ["multiply", "identity"]
    assert (nodes[backward[0].forward].op, backward[1].forward) == ("exp", None)


def test_cuts_and_escapes_are_kept():
    v = wb.Variable([1.0, 2])
    with wb.GradientTape() as tape:
        cut = v.argmax() * 2.0
        v.sum().item()
        v.numpy()
        repr(v), f"{v.sum():.1f}", wb.summary(v), cut.item()
    recording = tape.recording
    assert [recording.values[n.outputs[0]].role for n in recording.nodes[1:4]] == ["detached"] * 3
    assert [(e.how, e.source) for e in recording.escapes] == [
        ("item()", "v.sum().item()"),
        ("numpy()", "v.numpy()"),
    ]


def chain(steps, **options):
    """A tape whose values take a mebibyte each."""
    v = wb.Variable(wb.ones(MIB // 4))
    with wb.GradientTape(**options) as tape:
        y = v
        for _ in range(steps):
            y = y * v
    return tape, y, v


def kept(tape):
    return [tape.recording.value(node.outputs[0]) is not None for node in tape.recording.nodes]


def test_with_no_disk_values_past_the_budget_are_lost_but_gradients_stay_right(no_disk):
    tape, y, v = chain(9, budget=7 * MIB)
    assert kept(tape) == [True] * 3 + [False] * 7
    assert tape.gradient(y, v)[0].item() == 10


def test_a_batch_is_kept_without_the_data_set_behind_it():
    data, w = wb.ones((4096, 1024)), wb.Variable(2.0)
    with wb.GradientTape(budget=MIB) as tape:
        data[:2] * w
    assert tape.recording.value(tape.recording.nodes[-1].inputs[0]).shape == (2, 1024)


def test_backward_frees_what_it_saved():
    gc.collect()
    before = _core.memory_usage()["live"]
    tape, y, v = chain(20, budget=0)
    assert _core.memory_usage()["live"] - before == 21 * MIB
    tape.gradient(y, v)
    assert _core.memory_usage()["live"] - before == 2 * MIB


def test_grad_keeps_only_what_rules_read():
    def f(x):
        before = _core.memory_usage()["live"], _core.inspection_bytes()
        for _ in range(20):
            x = x * 2 + 1
        assert _core.memory_usage()["live"] - before[0] == MIB
        assert _core.inspection_bytes() == before[1]
        return x.sum()

    gc.collect()
    assert wb.grad(f)(wb.ones(MIB // 4))[0].item() == 2**20


def test_bad_positions_are_refused():
    recording = wb.GradientTape().recording
    for look_up in (recording.value, recording.gradient, recording.nodes.__getitem__):
        with pytest.raises(IndexError):
            look_up(0)


def test_the_gradients_of_sources_get_room_first():
    w, b = wb.Variable(wb.ones((100, 100))), wb.Variable(wb.ones(100))
    with wb.GradientTape(budget=200_000) as tape:
        y = w + b
        for _ in range(20):
            y = wb.sin(y)
        loss = y.sum()
    tape.gradient(loss, [w, b])
    recording = tape.recording
    variables = [value for value in recording.values if value.role == "variable"]
    assert [recording.gradient(value.id).shape for value in variables] == [(100, 100), (100,)]
    assert recording.nbytes <= 200_000
    assert recording.summary(recording.nodes[-1].outputs[0]).max == loss.item()
