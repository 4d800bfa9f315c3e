"""What the kernel sends for a traced function."""

import gc
import json
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from workbench._views.function import picture
from workbench._views.graph import picture as graph_picture
from workbench._views.sidebar import inventory

SCALE = 1.0
X = wb.linspace(-1, 1, 256)


def score(x):
    gain = wb.sqrt(wb.asarray(2.0))
    x.max()
    return gain * (wb.exp(x / SCALE) - 1) / wb.exp(x)


def called(f, *args, **options):
    function = wb.function(f, **options)
    function(*args)
    return function


def saved_boxes(program, name):
    stage = next(stage for stage in program["stages"] if stage["name"] == name)
    return [program["boxes"][at] | {"node": node} for at, node in stage["drawn"]]


def labelled(boxes, label):
    (box,) = [box for box in boxes if box["label"] == label]
    return box


def ask(output, method, stage, path=(), **args):
    response, _ = output.ask("stage", path=list(path), stage=stage, method=method, args=args)
    return response["result"]


def unfolded(output, stage, opened=(), **target):
    folds = output.snapshot["program"]["folds"] | {"open": dict.fromkeys(opened, 0)}
    return ask(output, "unfold", stage, folds=folds, **target)["graph"]


def test_each_stage_says_what_its_pass_did(output_of):
    function = called(score, X)
    program = output_of(function).snapshot["program"]
    assert [stage["name"] for stage in program["stages"]] == ["traced", *function.passes]
    assert [stage["ops"] for stage in program["stages"]] == [8, 7, 6, 5, 4, 1, 1]
    for name, op in {"fold": "sqrt", "simplify": "divide", "cse": "exp", "dead": "max"}.items():
        stage = program["stages"][function.passes.index(name) + 1]
        assert stage["changes"] == {"removed": {"count": 1, "kinds": [[op, 1]]}}
        struck = [x for x in saved_boxes(program, name) if x.get("change") == "removed"]
        assert [x["label"] for x in struck if x["kind"] == "op"] == [op]
    assert program["stages"][5]["changes"]["fused"]["count"] == 4
    assert program["shown"] == 6
    assert labelled(saved_boxes(program, "plan"), "x")["kind"] == "input"


def test_a_fused_node_has_its_ops_their_lines_and_its_kernels(output_of):
    function = called(score, X)
    output, graph = output_of(function), function.graph(X)
    boxes = saved_boxes(output.snapshot["program"], "plan")
    fused = labelled(boxes, "fused")
    parts = graph.parts(graph.nodes[0])
    inside = [x["label"] for x in boxes if x["parent"] == fused["id"] and x["kind"] == "op"]
    assert inside == [part.op for part in parts] == ["exp", "subtract", "multiply", "divide"]
    assert labelled(boxes, "return")["inputs"] == [labelled(boxes, "divide")["id"]]

    details = ask(output, "inspect", 6, node=fused["node"], value=fused["value"])
    assert details == output.snapshot["program"]["details"][fused["id"]]
    assert [x["place"]["source"] for x in details["parts"]] == [part.source for part in parts]
    assert details["kernels"] == {x: graph.source(graph.nodes[0], x) for x in ("cuda", "opencl")}


def test_the_plan_shows_its_peak_and_what_it_frees(output_of):
    def chain(x):
        square = x[:, None] * x
        return wb.exp(wb.sin(square @ square))

    output = output_of(called(chain, X, passes={"fuse": False}))
    program, matrix = output.snapshot["program"], 256 * 256 * 4
    plan = program["stages"][-1]["plan"]
    assert (max(plan["planned"]), max(plan["unplanned"])) == (2 * matrix, 4 * matrix + X.nbytes)
    boxes = saved_boxes(program, "plan")
    assert [x["label"] for x in boxes if "in_place" in x] == ["sin", "exp"]
    freed = program["details"][labelled(boxes, "sin")["id"]]["freed"]
    assert freed == {"labels": ["matmul"], "count": 1, "nbytes": matrix}


def test_scopes_stay_whole_and_open_through_the_passes(output_of):
    def layers(x):
        with wb.scope("mask"):
            mask = (1 - x) * 2  # Fusion puts this off until the middle of the next scope.
        with wb.scope("layer"):
            return wb.cumulative_sum(wb.flip(wb.flip(x) * 1) @ mask[:, None])

    output = output_of(_function := called(layers, X))
    layer = labelled(unfolded(output, 0)["boxes"], "layer")
    for stage in range(7):
        boxes = unfolded(output, stage, [layer["id"]])["boxes"]
        assert [x["label"] for x in boxes if x["kind"] == "composed" and not x["parent"]] == [
            "mask",
            "layer",
        ]
        assert labelled(boxes, "matmul")["parent"] is not None
    assert labelled(unfolded(output, 2)["boxes"], "layer")["changes"] == {"removed": 1}


def test_assignments_are_named_and_an_overwritten_one_is_struck_out(output_of):
    w = wb.Variable(0.0, name="w")

    def twice(x):
        w.assign(x + 1)
        w.assign(x * 2)

    boxes = saved_boxes(output_of(called(twice, wb.ones(()))).snapshot["program"], "dead")
    found = [(x["label"], x.get("change")) for x in boxes if x["kind"] == "op"]
    assert found == [
        ("add", "removed"),
        ("assign w", "removed"),
        ("multiply", None),
        ("assign w", None),
    ]


def test_a_users_pass_has_a_stage_and_runs_once_more_at_most(output_of):
    runs = []

    @wb.register_pass
    def squares(graph):
        runs.append(len(graph.nodes))
        yield wb.Rewrite(graph.nodes[0].outputs[0], wb.square, graph.inputs)

    function = called(lambda x: wb.flip(x * x), X, passes=["squares", "dead"])
    output = output_of(function)
    assert labelled(unfolded(output, 1)["boxes"], "square")["change"] == "added"
    node = ask(output, "changed", 2, change="removed", op="multiply", at=0)["node"]
    assert labelled(unfolded(output, 2)["boxes"], "multiply")["node"] == node
    assert runs == [2, 2]


def test_bodies_open_to_any_depth(output_of):
    def halve(x):
        def loop():
            return wb.while_loop(lambda y: y.sum() > 1, lambda y: y * 1 / 2, x)

        return wb.cond(x.sum() > 0, loop, lambda: x)

    output = output_of(_function := called(halve, X))
    program, path = output.snapshot["program"], []
    for op, name in ("cond", "if_true"), ("while_loop", "body"):
        box = labelled(saved_boxes(program, "plan"), op)
        path += [x["number"] for x in program["details"][box["id"]]["bodies"] if x["name"] == name]
        program = program["bodies"][str(path[-1])]
        assert output.ask("body", path=path)[0]["result"] == program
    assert program["stages"][2]["changes"]["removed"]["kinds"] == [["multiply", 1]]
    assert ask(output, "search", 0, path, overlay=False, text="multiply", at=0)["count"] == 1


def test_what_is_frozen_is_listed_and_a_constant_shows_its_elements(output_of):
    table, settings = wb.arange(256.0), {f"key{i}": i for i in range(250)}
    function = called(lambda x, n: x * table * n * settings["key2"], X, 3)
    output = output_of(function)
    first, rows = output.snapshot["frozen"], output.ask("frozen")[0]["result"]["rows"]
    assert rows[: len(first)] == first
    assert len(first) < len(rows) == output.snapshot["frozen_count"]
    assert ["n", "3"] in rows
    assert ["table", "float32 (256,) on cpu:0"] in rows
    box = labelled(saved_boxes(output.snapshot["program"], "traced"), "table")
    shown = ask(output, "inspect", 0, node=None, value=box["value"])["constant"]
    assert shown["summary"]["max"] == 255


def test_a_function_shows_the_trace_used_last_and_a_method_that_of_its_instance(output_of):
    class Scaler:
        @wb.function
        def apply(self, x):
            return -x

    def shape_in(obj):
        return labelled(saved_boxes(output_of(obj).snapshot["program"], "traced"), "x")["shape"]

    first, second = Scaler(), Scaler()
    first.apply(wb.ones(2)), second.apply(wb.ones(3)), second.apply(wb.ones(4))
    second.apply(wb.ones(3))
    assert [shape_in(x) for x in (first.apply, second.apply, Scaler.apply)] == [[2], [3], [3]]
    unused = Scaler().apply
    assert unused._repr_mimebundle_()[0]["text/plain"] == "<Function apply, traced 3 times>"
    assert output_of(unused).snapshot["program"] is None
    assert output_of(unused).picture().width > 100


@pytest.mark.parametrize("shape", [(None, 3), None])
def test_a_graph_opens_at_its_own_stage_and_may_have_unknown_sizes(output_of, shape):
    graph = wb.function(wb.sin).graph(wb.TensorSpec(shape, wb.float32), optimized=False)
    program = output_of(graph).snapshot["program"]
    assert program["shown"] == 0
    assert labelled(saved_boxes(program, "traced"), "sin")["shape"] == (shape and list(shape))


@pytest.mark.parametrize("f", [lambda x: x, lambda x: None, lambda x: [x] * 50])
@pytest.mark.parametrize("passes", [None, []])
def test_a_function_with_no_ops_shows(output_of, f, passes):
    program = output_of(called(f, X, passes=passes)).snapshot["program"]
    assert {stage["ops"] for stage in program["stages"]} == {0}


def test_a_graph_is_no_record_of_a_run():
    graph = wb.function(score).graph(X)
    assert all(
        row["name"] != "graph" for row in inventory.inventory({"graph": graph})["recordings"]
    )
    with pytest.raises(ValueError, match=r"no 'tape' view.*call its function under wb\.record"):
        wb.show(graph, view="tape")
    with pytest.raises(TypeError, match="explain: a traced graph has not run"):
        wb.explain(graph)


def test_an_output_does_not_keep_its_function_alive(output_of):
    function = called(score, X)
    output = output_of(function)
    assert unfolded(output, 1)["ops"] == 7
    del function
    gc.collect()
    assert "no longer holds" in output.ask("frozen")[0]["error"]


@pytest.mark.parametrize("count", [3_000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_a_long_function_fits_and_every_op_can_be_reached(output_of, count):
    steps = [wb.sin, wb.flip, lambda x: x * 1, lambda x: x + 2, wb.cumulative_sum]

    def long(x):
        for step in np.random.default_rng(0).choice(steps, count):
            with wb.scope("\N{GRINNING FACE}" * 200):
                x = step(x)
        return wb.tanh(x)

    function = called(long, X)
    output = output_of(function)
    assert output.size <= 100_000
    assert output.snapshot["program"]["stages"][-1]["ops"] == len(function.graph(X).nodes)
    for stage in 0, 6:
        node = ask(output, "search", stage, overlay=False, text="sin", at=count // 10)["node"]
        boxes = unfolded(output, stage, node=node)["boxes"]
        assert [x["label"] for x in boxes if x.get("node") == node and x["kind"] == "op"] == ["sin"]


def test_the_stored_snapshot_is_drawn():
    sample = json.loads((Path(__file__).parent / "samples" / "function.v1.json").read_text())
    assert (np.asarray(picture.draw(sample)) == graph_picture.FUSED).all(axis=-1).any()
