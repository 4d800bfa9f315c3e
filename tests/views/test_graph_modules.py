"""Modules in the graph view: their repeated blocks, and the profile by module."""

import pytest

import workbench as wb
from workbench import nn
from workbench._views.graph import picture


class Block(nn.Module):
    def __init__(self):
        self.mix = nn.Linear(8, 8)

    def forward(self, x):
        return x + wb.tanh(self.mix(x))


class Model(nn.Module):
    def __init__(self, blocks):
        self.h = [Block() for _ in range(blocks)]

    def forward(self, x):
        for block in self.h:
            x = block(x)
        return x


def repeats(graph):
    return [(box["label"], box["count"]) for box in graph["boxes"] if box["kind"] == "repeat"]


def opened(output):
    """With the outermost calls open."""
    folds, boxes = output.snapshot["folds"], output.snapshot["boxes"]
    calls = {x["id"]: 0 for x in boxes if x["kind"] == "composed" and x["parent"] is None}
    return output.ask("unfold", folds=folds | {"open": calls})[0]["result"]["graph"]


def modules(output):
    return output.ask("profile", overlay=True, by="module")[0]["result"]["rows"]


def by_path(output):
    return {row["module"]["path"]: row | row["module"] for row in modules(output)}


def recorded_step(model, x):
    with wb.record() as recording:
        with wb.GradientTape() as tape:
            loss = model(x).sum()
        tape.gradient(loss, model.parameters())
    return recording


@pytest.mark.parametrize("is_loaded", [False, True])
def test_blocks_fold_into_one_repeat_that_can_be_stepped_through(output_of, is_loaded, tmp_path):
    recording = recorded_step(Model(12), wb.ones((2, 8)))
    if is_loaded:
        wb.save(tmp_path / "step.wb", recording)
        recording = wb.load(tmp_path / "step.wb")
    output = output_of(recording)
    graph = opened(output)
    assert repeats(graph) == [("h.0-11: Block", 12)]
    match = output.ask("search", overlay=True, text="h.7.mix", at=1)[0]["result"]
    assert recording.nodes[match["node"]].scope[2].path == "h.7.mix"
    repeat = next(box for box in graph["boxes"] if box["kind"] == "repeat")
    folds = graph["folds"] | {"open": {repeat["parent"]: 0, repeat["id"]: 10}}
    boxes = output.ask("unfold", folds=folds)[0]["result"]["graph"]["boxes"]
    inside = [
        (x["label"], x.get("path")) for x in boxes if x["parent"] == repeat["id"] and "ops" in x
    ]
    assert inside == [("10 earlier blocks", None), ("h.10: Block", "h.10"), ("1 later block", None)]


def test_a_large_model_starts_open_at_its_blocks(output_of):
    recording = recorded_step(nn.Sequential(Model(30), nn.Linear(8, 1)), wb.ones((2, 8)))
    graph = output_of(recording).snapshot
    open_paths = [box["path"] for box in graph["boxes"] if box["id"] in graph["folds"]["open"]]
    assert open_paths == ["", "0"]
    assert repeats(graph) == [("h.0-29: Block", 30)]
    labels = {box["id"]: box["label"] for box in graph["boxes"]}
    drawn = {labels[id]: [labels[x] for x in xs] for id, xs in picture.edges_of(graph).items()}
    assert drawn["1: Linear"] == ["h.0-29: Block"]
    assert set(drawn) == {"x", "h.0-29: Block", "1: Linear", "sum"}


def test_a_snapshot_leaves_the_largest_tensors_unread_until_asked(output_of, monkeypatch):
    monkeypatch.setattr("workbench._views.graph.boxes.MAX_ELEMENTS_READ", 500)
    x = wb.ones((100, 10))
    with wb.record() as recording:
        x.sum(axis=0)
    output = output_of(recording)
    large, small = output.snapshot["boxes"]
    assert (large["unmeasured"], "size" in large, small["size"]) == (True, False, 100)
    assert list(output.snapshot["previews"]) == [small["id"]]
    folds = output.snapshot["folds"] | {"measure": True}
    large, _ = output.ask("unfold", folds=folds)[0]["result"]["graph"]["boxes"]
    assert ("unmeasured" in large, large["size"]) == (False, 1)


def test_a_repeat_names_its_kinds_of_block_unless_it_calls_the_same_ones(output_of):
    layers = [layer for _ in range(4) for layer in (nn.Linear(8, 8), nn.ReLU())]
    stack, cell, x = nn.Sequential(*layers, nn.Linear(8, 8)), Model(1).h[0], wb.ones((2, 8))
    with wb.record() as recording:
        x = stack(x)
        for _ in range(5):
            x = cell(x)
    assert repeats(opened(output_of(recording))) == [("0-7: Linear, ReLU", 4), ("loop", 5)]


def test_the_profile_by_module_adds_up(output_of):
    recording = recorded_step(Model(3), wb.ones((5, 8)))
    output = output_of(recording)
    rows = by_path(output)
    assert list(rows) == ["", *(f"h.{i}{x}" for i in range(3) for x in ("", ".mix")), None]
    assert output.snapshot["profile"]["module"]["rows"] == modules(output)
    assert rows["h.1.mix"]["parent"] == rows["h.1"]["id"]
    product = 2 * 5 * 8 * 8
    figures = {path: (x["parameters"], x["flops"], x["backward_flops"]) for path, x in rows.items()}
    assert figures["h.0"] == (72, product, product)  # The data needs no gradient.
    assert figures["h.1"] == figures["h.1.mix"] == (72, product, 2 * product)
    assert figures[""] == (216, 3 * product, 5 * product)

    inside = {x.index for x in recording.nodes if "h.1" in [scope.path for scope in x.scope]}
    forward = sum(recording.nodes[index].duration for index in inside)
    backward = sum(node.duration for node in recording.nodes if node.forward in inside)
    assert rows["h.1"]["seconds"] == pytest.approx(forward, rel=0.01)
    assert rows["h.1"]["backward"] == pytest.approx(backward, rel=0.01)
    assert rows["h.1"]["node"] in inside


def test_shared_weights_count_once_and_views_take_no_memory(output_of):
    model, x = nn.Sequential(nn.Linear(8, 8), nn.Linear(8, 8), nn.Flatten()), wb.ones((5, 8))
    model[1].weight = model[0].weight
    with wb.record() as recording:
        model(model(x))
    rows = by_path(output_of(recording))
    assert [rows[path]["parameters"] for path in ("", "0", "1")] == [80, 72, 72]
    assert rows["0"]["calls"] == 2
    assert rows["0"]["nbytes"] == 2 * 2 * x.nbytes  # The product and the sum, but no transpose.


def test_two_models_of_one_class_have_their_own_rows(output_of):
    first, second, x = nn.Sequential(nn.Linear(8, 4)), nn.Sequential(nn.Linear(4, 1)), wb.ones(8)
    with wb.record() as recording:
        second(first(x))
        first(x)
    roots = [row for row in modules(output_of(recording)) if row["module"]["path"] == ""]
    assert [(row["calls"], row["module"]["parameters"]) for row in roots] == [(2, 36), (1, 5)]


def test_the_flops_of_a_convolution(output_of):
    model = nn.Sequential(nn.Conv2d(4, 6, 3, stride=2, groups=2), nn.Conv2d(6, 2, 3))
    recording = recorded_step(model, wb.ones((2, 4, 9, 9)))
    rows = by_path(output_of(recording))
    first, second = 2 * (2 * 6 * 4 * 4) * (2 * 3 * 3), 2 * (2 * 2 * 2 * 2) * (6 * 3 * 3)
    assert (rows["0"]["flops"], rows["0"]["backward_flops"]) == (first, first)
    assert (rows["1"]["flops"], rows["1"]["backward_flops"]) == (second, 2 * second)


def test_a_snapshot_saves_the_outermost_modules_and_none_if_there_are_none(output_of):
    saved = output_of(recorded_step(Model(20), wb.ones((2, 8)))).snapshot["profile"]["module"]
    rows = [row["module"] for row in saved["rows"]]
    assert len(rows) < saved["count"] == 42
    assert {f"h.{i}" for i in range(20)} <= {row["path"] for row in rows}
    assert {row["parent"] for row in rows} <= {None, *(row["id"] for row in rows)}
    with wb.record() as recording:
        wb.ones(3) + 1
    assert "module" not in output_of(recording).snapshot["profile"]
