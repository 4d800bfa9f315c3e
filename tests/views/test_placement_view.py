"""The placement view's snapshot and requests, and the analysis beneath them."""

import contextlib
import dataclasses
import gc
import re
import threading
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from workbench._analysis.groups import Groups
from workbench._analysis.placement.timeline import MAX_LANES, Timeline
from workbench._views.placement import picture
from workbench._views.placement.ledger import BY_LINE, EVERY_COPY, PAGE_ROWS

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def cpus():
    wb.set_logical_cpus(64)
    yield
    wb.set_logical_cpus(1)


@pytest.fixture
def shown(output_of):
    return lambda subject: output_of(subject, view="placement")


def result(output, method, /, **args):
    return output.ask(method, **args)[0]["result"]


def headlines(output):
    return [repeat["headline"] for repeat in output.snapshot["overview"]["repeats"]]


def leaky(steps=5):
    x, mask = wb.ones(256, device="cpu:1"), wb.ones(256)
    with wb.record(budget=0) as recording:
        for _ in range(steps):
            x = x * mask
        x.sum().to_device("cpu:0")
    return recording


def test_groups_agree_with_a_loop():
    a, b, x = np.random.default_rng(0).integers(4, size=(3, 60))
    groups = Groups(a, b)
    assert len(groups.count) == len(set(zip(a, b, strict=True)))
    for group, first in enumerate(groups.first):
        rows = np.flatnonzero((a == a[first]) & (b == b[first]))
        assert list(np.flatnonzero(groups.of == group)) == list(rows)
        assert (first, groups.last[group], groups.count[group]) == (rows[0], rows[-1], len(rows))
        figures = [f(x)[group] for f in (groups.sum, groups.min, groups.max, groups.argmax)]
        assert figures == [x[rows].sum(), x[rows].min(), x[rows].max(), rows[x[rows].argmax()]]


def test_each_op_has_a_bar_where_and_when_it_ran(shown):
    window = shown(recording := leaky()).snapshot["window"]
    origin = recording.nodes[0].start
    assert [lane["name"] for lane in window["lanes"]] == ["cpu:0", "cpu:1"]
    for lane in window["lanes"]:
        nodes = [node for node in recording.nodes if node.device == lane["name"]]
        assert lane["ops"] == len(nodes)
        for node, (start, duration, ops, _, index, call) in zip(nodes, lane["bars"], strict=True):
            assert (ops, index, window["calls"][call]["op"]) == (1, node.index, node.op)
            assert window["calls"][call]["place"]["source"] == node.source
            times = (node.start - origin) * 1e9, node.duration * 1e9
            assert (start, duration) == pytest.approx(times, abs=10)
    routes = [(*arrow[2:6], arrow[7]) for arrow in window["arrows"]]
    assert routes == [(0, 1, 1, 1024, 5)] * 5 + [(1, 0, 1, 4, 1)]


def test_memory_rises_and_falls(shown):
    gc.collect()
    with wb.record(budget=0) as recording, wb.device("cpu:7"):
        small = wb.arange(1000.0)
        large = wb.arange(5000.0)
        del large
        _ = -small
    (lane,) = shown(recording).snapshot["window"]["lanes"]
    assert [held for _, held in lane["memory"]] == [4000, 24000, 8000]
    assert lane["peak"] == 24000


def test_a_device_that_only_sends_has_a_lane_and_its_memory(shown):
    x = wb.ones(100, device="cpu:9")
    with wb.record() as recording:
        x.to_device("cpu:10")
    lanes = shown(recording).snapshot["window"]["lanes"]
    figures = [(lane["name"], lane["ops"], lane["peak"]) for lane in lanes]
    assert figures == [("cpu:9", 0, x.device.nbytes), ("cpu:10", 1, recording.nodes[0].memory)]


def test_the_ledger_has_each_copy_and_each_line(shown):
    output = shown(recording := leaky())
    every, lines = output.snapshot["pages"]
    fields = ("count", "source", "destination", "nbytes", "reason", "name", "crossings")
    again, once = ("cpu:0", "cpu:1"), (1, "cpu:1", "cpu:0", 4, "requested", None, 1)
    assert [tuple(row[key] for key in fields) for row in every["rows"]] == [
        *[(1, *again, 1024, "implicit", "mask", 5)] * 5,
        once,
    ]
    assert [tuple(row[key] for key in fields) for row in lines["rows"]] == [
        (5, *again, 5120, "implicit", "mask", 5),
        once,
    ]
    assert lines["rows"][0]["place"]["source"] == "x = x * mask"
    assert {recording.nodes[row["node"]].op for row in every["rows"]} == {"to_device"}
    assert headlines(output) == ["`mask` crosses 5 times from cpu:0 to cpu:1, unchanged."]


def test_the_ledger_turns_sorts_and_filters(shown):
    kept = wb.ones(1000)
    with wb.record() as recording:
        for size in range(1, 31):
            wb.ones(size).to_device("cpu:1"), kept.to_device("cpu:1")
            wb.ones(size).to_device("cpu:2")
    output = shown(recording)

    def copies(at=None, **query):
        page = result(output, "ledger", query=EVERY_COPY | query, at=at)
        return page["total"], [row["copy"] for row in page["rows"]]

    assert copies(page=1) == (90, list(range(PAGE_ROWS, 2 * PAGE_ROWS)))
    assert copies(page=99) == copies(at=85) == (90, list(range(80, 90)))
    assert copies(order="bytes", page=1)[1][9:12] == [88, 87, 89]
    assert copies(only={"same": "data", "copy": 4}) == (30, list(range(1, 60, 3)))
    assert copies(only={"same": "line", "copy": 2}) == (30, list(range(2, 60, 3)))
    mixed = result(output, "ledger", query=BY_LINE)["rows"][0]
    assert (mixed["count"], mixed["name"], mixed["crossings"]) == (60, None, 30)


def test_a_line_of_mixed_copies_lists_the_data_that_it_marks(shown):
    there, mask = wb.ones(4, device="cpu:1"), wb.ones(4)
    with wb.record() as recording:
        for _ in range(3):
            _ = there * wb.zeros(4) * mask
    output = shown(recording)
    (line,) = output.snapshot["pages"][1]["rows"]
    assert (line["count"], line["crossings"], line["name"]) == (6, 3, None)
    only = {"same": "data", "copy": line["copy"]}
    rows = result(output, "ledger", query=EVERY_COPY | {"only": only})["rows"]
    assert [row["name"] for row in rows] == ["mask"] * 3


def test_a_variable_is_known_through_its_updates_and_its_transpose(shown):
    w, x = wb.Variable(wb.eye(4), name="w"), wb.ones((2, 4), device="cpu:1")
    with wb.record() as recording:
        for _ in range(3):
            with wb.GradientTape() as tape:
                loss = (x @ w.T).sum()
            w -= tape.gradient(loss, w)
    assert headlines(shown(recording)) == [
        "The Variable `w` crosses 3 times from cpu:0 to cpu:1, with 3 different values."
    ]


def test_different_data_and_different_ways_are_no_repeat(shown):
    data = wb.ones((4, 8))
    with wb.record() as recording:
        for i in range(4):
            data[i].to_device("cpu:1")
            (data + i).to_device("cpu:1")
            data.to_device(f"cpu:{i + 1}")
    assert len(recording.transfers) == 12
    assert headlines(shown(recording)) == []


def test_a_round_trip_is_a_repeat_both_ways(shown):
    x = wb.ones(8)
    with wb.record() as recording:
        for _ in range(2):
            x = x.to_device("cpu:1").to_device("cpu:0")
    assert [re.findall(r"cpu:\d", text) for text in headlines(shown(recording))] == [
        ["cpu:0", "cpu:1"],
        ["cpu:1", "cpu:0"],
    ]


def test_a_tape_knows_the_copies_of_what_it_does_not_watch(shown):
    h, bias = wb.Variable(wb.ones(4, device="cpu:1")), wb.ones(4)
    with wb.GradientTape() as tape:
        _ = h + bias + bias
    tape.recording.learn_names({"bias": bias})
    output = shown(tape)
    assert output.snapshot["overview"]["is_tape"]
    assert headlines(output) == ["`bias` crosses twice from cpu:0 to cpu:1, unchanged."]
    picked = result(output, "locate", copy=1)
    assert (picked["op"], picked["copy"]["nbytes"]) == (None, 16)


def test_a_node_or_a_value_is_located(shown):
    output = shown(recording := leaky())
    copy = recording.transfers[2]
    picked = result(output, "locate", node=copy.node)
    assert picked == result(output, "locate", copy=2)
    assert picked == result(output, "locate", value=recording.nodes[copy.node].outputs[0])
    assert (picked["op"]["kind"], picked["op"]["lane"], picked["copy"]["copy"]) == ("copy", 1, 2)
    assert result(output, "locate", node=10**6) == {"op": None, "copy": None}


def test_a_failed_op_goes_where_the_one_before_it_ended(shown):
    with wb.record() as recording, contextlib.suppress(ValueError):
        wb.arange(2.0) @ wb.arange(3.0)
    output = shown(recording)
    *_, before, failed = output.snapshot["window"]["lanes"][0]["bars"]
    assert failed[0] == before[0] + before[1]
    assert output.snapshot["window"]["calls"][failed[5]]["kind"] == "failed"
    assert "cannot multiply" in result(output, "locate", node=failed[4])["op"]["error"]


def test_times_that_a_device_corrects_may_overlap_and_be_out_of_order():
    table = leaky().columns()
    start = 100 - np.arange(len(table.op)) * 1e-6
    timeline = Timeline(dataclasses.replace(table, start=start, duration=np.full_like(start, 5e-6)))
    assert timeline.whole == (0, 1000 * (len(start) - 1) + 5000)
    assert list(timeline.copy_start) == list(timeline.start[table.transfers.node])
    lane = timeline.lanes[1]
    assert timeline.bars(lane, timeline.whole, 3).ops.sum() == lane.nodes.size
    assert list(timeline.bars(lane, (0, 2500), 100).longest) == list(lane.nodes[-2:])
    assert (np.diff(lane.memory.outline(timeline.whole, 100).time) >= 0).all()


@pytest.mark.parametrize("steps", [5_000, pytest.param(499_000, marks=pytest.mark.slow)])
def test_a_long_recording_is_bounded_and_zooms_to_single_ops(shown, steps):
    output = shown(recording := leaky(steps))
    assert output.size <= 100_000
    window = output.snapshot["window"]
    assert sum(bar[2] for lane in window["lanes"] for bar in lane["bars"]) == len(recording.nodes)
    assert sum(arrow[5] for arrow in window["arrows"]) == 1024 * steps + 4
    lane = window["lanes"][1]
    assert max(held for _, held in lane["memory"]) == lane["peak"]

    first, last = (result(output, "locate", node=node)["op"] for node in (7000, 7020))
    span = [first["start"] + 1, last["start"]]
    bars = result(output, "window", span=span)["lanes"][1]["bars"]
    assert [(bar[2], bar[4]) for bar in bars] == [(1, node) for node in range(7000, 7021)]
    assert "has to end after it starts" in output.ask("window", span=[5, 5])[0]["error"]


def test_many_devices_and_long_names_are_bounded(shown):
    name = "\U0001d54e" * 300
    w = wb.Variable([1.0], name=name)
    code = "\n".join(f"w.to_device('cpu:{i % 64}').to_device('cpu:{i // 8}')" for i in range(512))
    with wb.record() as recording:
        exec(compile(code, name, "exec"), {"w": w})
    output = shown(recording)
    window = output.snapshot["window"]
    assert output.size <= 100_000
    names = [*(f"cpu:{i}" for i in range(MAX_LANES - 1)), "41 others"]
    assert [lane["name"] for lane in window["lanes"]] == names
    drawn = sum(arrow[4] for arrow in window["arrows"])
    assert drawn + window["undrawn"] == len(recording.transfers)


def test_an_open_recording_is_polled(shown):
    recording, x = wb.record(), wb.ones(2)
    output = shown(recording)
    assert (output.snapshot["overview"]["live"], output.snapshot["window"]["lanes"]) == (True, [])

    def poll():
        now = result(output, "poll", span=None, query=EVERY_COPY)
        return now["waiting"], now["overview"]["live"], now["page"]["total"]

    assert poll() == (True, True, 0)
    with recording:
        x.to_device("cpu:1")
        assert poll() == (False, True, 1)
        x.to_device("cpu:1")
    assert poll() == (False, False, 2)


def test_queued_ops_keep_it_live_and_then_move_to_when_they_ran(shown):
    released = threading.Event()

    class Gate(wb.CustomDevice):
        def execute(self, op, *inputs):
            released.wait()
            return super().execute(op, *inputs)

    x, idle = wb.ones(1000).to_device(Gate()), wb.ones(4)
    try:
        with wb.record() as recording:
            with wb.asynchronous():
                (-x).to_device("cpu:11")
            _ = -idle
        output = shown(recording)
        assert output.snapshot["overview"]["live"]
    finally:
        released.set()
    wb.synchronize()
    now = result(output, "poll", span=None, query=EVERY_COPY)
    first, there, gate = now["window"]["lanes"]
    assert (now["overview"]["live"], gate["name"]) == (False, "gate:0")
    assert there["bars"][0][0] >= sum(gate["bars"][0][:2]) > first["bars"][0][0]
    assert now["window"]["arrows"][0][0] == there["bars"][0][0]
    assert there["memory"][0][1] == 4000


def test_a_parallel_device_has_a_lane_and_its_copies_go_to_the_components(shown):
    replicas, x = wb.ParallelDevice(["cpu:1", "cpu:2"]), wb.ones(4)
    with wb.record() as recording:
        ragged = replicas.pack([wb.ones(2, device="cpu:1"), wb.ones(3, device="cpu:2")])
        _ = ragged.sum() * x * x
    output = shown(recording)
    lanes = {lane["name"]: lane["ops"] for lane in output.snapshot["window"]["lanes"]}
    assert lanes[str(replicas)] == sum(node.device == replicas for node in recording.nodes) >= 3
    assert headlines(output) == [
        f"`x` crosses twice from cpu:0 to cpu:{number}, unchanged." for number in (1, 2)
    ]
    for repeat in output.snapshot["overview"]["repeats"]:
        assert f"Put it on {replicas} once" in repeat["advice"]


def test_a_loaded_file_shows_the_same(shown, tmp_path):
    wb.save(tmp_path / "a.wb", recording := leaky())
    wb.set_logical_cpus(1)
    saved, loaded = shown(recording).snapshot, shown(wb.load(tmp_path / "a.wb")).snapshot
    assert [saved[key] == loaded[key] for key in ("overview", "pages", "window")] == [True] * 3

    oldest = shown(wb.load(ROOT / "tests/runtime/samples/recording.v1.wb"))
    (lane,) = oldest.snapshot["window"]["lanes"]
    assert (lane["peak"], lane["memory"], len(lane["bars"])) == (None, [], lane["ops"])


def test_the_graph_reaches_it_and_neither_keeps_the_recording(output_of, shown):
    graph, output = output_of(recording := leaky()), shown(recording)
    opened = result(graph, "placement", method="open", args={})
    assert opened | {"id": output.snapshot["id"], "live": False} == output.snapshot
    del recording
    gc.collect()
    assert "no longer holds" in output.ask("window", span=None)[0]["error"]


def test_the_picture_and_the_text_stand_in(shown):
    output = shown(leaky())
    pixels = np.asarray(picture.draw(output.snapshot))
    for colour in (picture.REPEATED, picture.HELD):
        assert (pixels == colour).all(axis=-1).any()
    assert output.picture().size == pixels.shape[1::-1]
    first, *lines = output.data["text/plain"].splitlines()
    assert first == "<Placement of 12 ops on 2 devices, with 6 copies, 5 KiB in all>"
    assert lines[:2] == ["cpu:0: 1 op", "cpu:1: 11 ops"]
    assert lines[2].endswith('with `mask.to_device("cpu:1")`, and keep the copy.')
    row = r"5 copies  cpu:0 to cpu:1  5 KiB in all  implicit  .*  x = x \* mask"
    assert re.fullmatch(row, lines[3])
