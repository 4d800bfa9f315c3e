"""The builder, through which files and other frameworks' ops enter a recording."""

import inspect
import runpy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import workbench as wb
from workbench import _core
from workbench._recording.builder import Builder
from workbench._recording.rows import Source, Target


def add_op(builder, op, inputs, result, **fields):
    output = builder.add_value(result.shape, result.dtype)
    builder.add_node(op, inputs, [output], **fields)
    builder.keep("value", output, result)
    return output


def test_any_ops_make_a_recording_that_shows_and_saves(tmp_path):
    builder = Builder.new()
    inner = builder.add_scope("attn", builder.add_scope("h"))
    x = add_op(builder, "other.ones", [], wb.ones(3), attrs={"size": (3,)}, device="mps:0")
    y = add_op(builder, "other.neg", [x], -wb.ones(3), scope=inner)
    add_op(builder, "other.neg_backward", [y], wb.ones(3), phase="backward", forward=1)
    builder.keep("gradient", x, wb.full(3, 2.0))
    builder.add_escape(y, "item()")
    builder.add_transfer("mps:0", "cpu:0", 12, "read", 5, 1, y, None, "y", 0)
    builder.add_request([Target(y, False)], [Source(x, "connected", "x")])
    wb.save(tmp_path / "built.wb", built := builder.finish())

    for recording in (built, wb.load(tmp_path / "built.wb")):
        ones, neg, backward = recording.nodes
        assert (ones.op, ones.attrs, ones.device) == ("other.ones", {"size": (3,)}, "mps:0")
        assert ones.source == "builder.add_node(op, inputs, [output], **fields)"
        assert [scope.name for scope in neg.scope] == ["h", "attn"]
        assert (backward.phase, backward.forward) == ("backward", neg.index)
        assert recording.values[y].producer == neg.index
        assert recording.gradient(x).tolist() == [2, 2, 2]
        assert (recording.escapes[0].nodes_before, recording.transfers[0].name) == (3, "y")
        assert recording.requests()[0].sources == [Source(x, "connected", "x")]
        assert "image/png" in recording._repr_mimebundle_()[0]


@pytest.mark.parametrize(("keeps_all", "kept"), [(False, 2), (True, 5)])
def test_the_budget_leaves_statistics_of_the_rest_unless_all_is_kept(keeps_all, kept, no_disk):
    builder = Builder.new(20_000, keeps_all=keeps_all)
    values = [add_op(builder, "other.full", [], wb.full(1000, float(i))) for i in range(5)]
    recording = builder.finish()
    assert [x for x in values if recording.value(x) is not None] == values[:kept]
    assert [recording.summary(x).mean for x in values] == [0, 1, 2, 3, 4]
    assert recording.nbytes == kept * (4000 + _core.KEPT_OVERHEAD)


@pytest.mark.parametrize("keeps_all", [False, True])
def test_only_memory_that_others_can_write_is_copied(keeps_all):
    builder, array, own = Builder.new(keeps_all=keeps_all), np.ones(1000, "f4"), wb.ones(1000)
    shared = add_op(builder, "other.ones", [], tensor := wb.from_dlpack(array))
    add_op(builder, "other.ones", [], own)
    array[:] = 7
    recording = builder.finish()
    assert (tensor[0].item(), recording.value(shared)[0].item()) == (7, 1)
    assert _core.storage_of(own)["address"] in recording.storages()


def test_threads_grow_an_open_recording_beside_the_native_ops_while_it_is_read():
    def chain(name):
        builder, last = Builder.extending(recording), []
        for i in range(200):
            # Shared and large, so that the copy or the summary lets other threads run.
            result = wb.from_dlpack(np.full(100_000, i, "f4"))
            last = [add_op(builder, name, last, result, attrs={"i": i})]

    names, x = [f"other.op{i}" for i in range(3)], wb.ones(3)
    with wb.record(budget=2**24) as recording, ThreadPoolExecutor(3) as pool:
        chains, native = [pool.submit(chain, name) for name in names], 0
        while not all(chain.done() for chain in chains):
            wb.exp(x)
            native += 1
            table = recording.columns()
            assert (table.outputs < len(table.producer)).all()
    for done in chains:
        done.result()
    assert len(recording.nodes) == 600 + native
    assert 0 < recording.nbytes <= 2**23
    for name in names:
        nodes = [node for node in recording.nodes if node.op == name]
        assert [node.inputs for node in nodes[1:]] == [node.outputs for node in nodes[:-1]]
        assert [recording.summary(node.outputs[0]).mean for node in nodes] == list(range(200))


def test_ops_past_a_million_are_only_counted():
    builder = Builder.new()
    while not builder.is_full:
        builder.add_node("other.nothing", [], [])
    assert builder.add_node("other.nothing", [], []) is None
    builder.count_dropped()
    assert (len(builder.finish().nodes), builder.finish().dropped) == (1_000_000, 2)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda b: b.add_node("f", [1], []), IndexError, "has no value 1"),
        (lambda b: b.add_node("f", [], [0, -1]), IndexError, "has no value -1"),
        (lambda b: b.add_node("f", [], [0], forward=0), IndexError, "there is no node 0"),
        (lambda b: b.add_node("f", [], [0], scope=5), IndexError, "there is no scope 5"),
        (lambda b: b.add_node("f", [], [0], phase="side"), ValueError, "nothing is called side"),
        (lambda b: b.add_value((-2,), "float32"), ValueError, "negative"),
        (lambda b: b.keep("value", 0, wb.ones(3)), ValueError, r"shape \(2,\), not \(3,\)"),
        (lambda b: b.keep("value", 0, np.ones(2)), TypeError, "ndarray"),
        (lambda b: b.keep("slope", 0, wb.ones(2)), ValueError, "not 'slope'"),
    ],
)
def test_a_wrong_row_is_refused_whole(call, error, message):
    builder = Builder.new()
    builder.add_value((2,), "float32")
    with pytest.raises(error, match=message):
        call(builder)
    recording = builder.finish()
    assert (len(recording.nodes), [x.producer for x in recording.values]) == (0, [None])
    assert recording.nbytes == 0


def test_a_closed_recording_takes_nothing_more():
    with wb.record() as recording:
        extending = Builder.extending(recording)
    (finished := Builder.new()).finish()
    for builder in (extending, finished):
        with pytest.raises(RuntimeError, match="the recording is closed"):
            builder.add_node("other.late", [], [])


def test_sites_skip_the_frames_of_a_declared_library(tmp_path):
    source = "def double(x):\n    return x * 2\n"
    for name in ("library", "library_user"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "code.py").write_text(source)
    inside, beside = (
        runpy.run_path(str(tmp_path / name / "code.py"))["double"]
        for name in ("library", "library_user")
    )
    x = wb.ones(2)
    with wb.record() as recording:
        inside(x)
        _core.skip_frames_in(str(tmp_path / "library"))
        inside(x), beside(x)
    files = [inspect.getfile(inside), __file__, inspect.getfile(beside)]
    assert [node.file for node in recording.nodes] == files


@pytest.mark.parametrize("name", ["state", "origin", "was_stopped", "budget", "dropped"])
def test_a_recordings_state_cannot_be_set_from_outside(name):
    with pytest.raises(AttributeError):
        setattr(wb.record(), name, None)
