import base64
from contextlib import ExitStack

import numpy as np
import pytest

import workbench as wb
from workbench._views.graph import picture


def elements(snapshot):
    data = base64.b64decode(snapshot["tile"]["data"])
    return np.frombuffer(data, snapshot["dtype"]).reshape(snapshot["shape"])


def box(snapshot, label):
    [found] = [b for b in snapshot["boxes"] if b["label"] == label and b["parent"] is None]
    return found


def inspect(output, label):
    found = box(output.snapshot, label)
    response, _ = output.ask("inspect", value=found["value"], gradient=found["gradient"])
    return response["result"]


@pytest.fixture
def tape():
    w = wb.Variable([1.0, 2.0, 3.0], name="w")
    with wb.GradientTape() as tape:
        square = w * w
        loss = (square + 0.5).mean()
    tape.gradient(loss, w)
    return tape


def test_the_reads_of_a_variable_are_one_leaf_with_their_summed_gradient(output_of, tape):
    output = output_of(tape)
    leaf = box(output.snapshot, "w")
    assert (leaf["kind"], leaf["inputs"]) == ("variable", [])
    assert box(output.snapshot, "multiply")["inputs"] == [leaf["id"]] * 2
    contents = inspect(output, "w")
    np.testing.assert_array_equal(elements(contents["value"]), [1, 2, 3])
    np.testing.assert_allclose(elements(contents["gradient"]), [2 / 3, 4 / 3, 2], rtol=1e-6)


def test_a_weight_with_many_users_is_drawn_beside_each(output_of):
    state = w = wb.Variable([1.0], name="w")
    with wb.GradientTape() as tape:
        for number in range(10):
            with wb.scope(f"layer {number}"):
                state = state * w
    boxes = output_of(tape).snapshot["boxes"]
    leaves = [b["id"] for b in boxes if b["label"] == "w"]
    assert [sum(leaf in b["inputs"] for b in boxes) for leaf in leaves] == [1] * 10


def test_a_variable_assigned_on_the_tape_has_a_box_for_each_value(output_of):
    w = wb.Variable(1.0, name="w")
    with wb.GradientTape() as tape:
        wb.exp(w)
        wb.tanh(w.assign(5.0))
    snapshot = output_of(tape).snapshot
    for label, expected in {"exp": 1, "tanh": 5}.items():
        [source] = box(snapshot, label)["inputs"]
        assert elements(snapshot["previews"][source]["value"]) == expected


def test_each_output_in_use_has_its_own_value_and_gradient(output_of):
    w = wb.Variable([[1.0], [2.0], [3.0]], name="w")
    with wb.GradientTape() as tape:
        _, second, third = wb.unstack(w)
        product = second * third
    tape.gradient(product, w)
    output = output_of(tape)
    labels = [b["label"] for b in output.snapshot["boxes"]]
    assert labels == ["w", "unstack[1]", "unstack[2]", "multiply"]
    contents = inspect(output, "unstack[2]")
    assert (elements(contents["value"]), elements(contents["gradient"])) == (3, 2)


def test_a_composed_op_is_one_box_around_its_parts(output_of):
    with wb.GradientTape() as tape:
        wb.Variable([1.0, 2.0, 3.0], name="w").var()
    output = output_of(tape)
    boxes = output.snapshot["boxes"]
    assert {b["label"] for b in boxes if not b["parent"]} == {"w", "var"}
    var = box(output.snapshot, "var")
    assert var["kind"] == "composed"
    assert "mean_square" in [b["label"] for b in boxes if b["parent"] == var["id"]]
    assert elements(inspect(output, "var")["value"]) == pytest.approx(2 / 3)


def test_a_snapshot_holds_source_lines_values_and_gradients(output_of, tape):
    snapshot = output_of(tape.recording).snapshot
    multiply = box(snapshot, "multiply")
    place = snapshot["places"][multiply["place"]]
    assert place["source"] == "square = w * w"
    assert place["where"].startswith("test_graph_view.py, line ")
    preview = snapshot["previews"][multiply["id"]]
    np.testing.assert_array_equal(elements(preview["value"]), [1, 4, 9])
    np.testing.assert_allclose(elements(preview["gradient"]), [1 / 3] * 3, rtol=1e-6)


def test_exact_tiles_of_a_large_value_and_its_gradient_can_be_fetched(output_of):
    array = np.arange(250_000.0).reshape(500, 500)
    x = wb.asarray(array)
    with wb.GradientTape() as tape:
        tape.watch(x)
        y = (x * x).sum()
    tape.gradient(y, x)
    output = output_of(tape)
    leaf = box(output.snapshot, "watched")
    for part, expected in {"value": array, "gradient": 2 * array}.items():
        _, [data] = output.ask("tile", part=part, id=leaf[part], region=[[7, 9], [0, 5]], centre=0)
        assert data == expected[7:9, :5].tobytes()


def test_a_value_that_had_no_room_is_reported_missing(output_of, no_disk):
    w = wb.Variable(np.ones(10_000), name="w")
    with wb.GradientTape(budget=1000) as tape:
        loss = (w + 1).sum()
    tape.gradient(loss, w)
    output = output_of(tape)
    assert "no room in memory or on disk" in output.snapshot["why_missing"]
    missing = {"value": None, "gradient": None, "has_gradient": True, "pass_count": 1}
    assert inspect(output, "add") == missing


def test_a_million_ops_give_a_bounded_output_that_leaves_none_out(output_of):
    y = x = wb.asarray(1.0)
    with wb.GradientTape() as tape:
        tape.watch(x)
        for _ in range(1_000_000):
            y = -y
    output = output_of(tape)
    loop = box(output.snapshot, "loop")
    assert output.size <= 100_000
    assert (loop["count"], loop["ops"], output.snapshot["omitted"]) == (1_000_000, 1_000_000, 0)


def test_an_op_with_a_thousand_inputs_has_edges_from_their_folds(output_of):
    w = wb.Variable([1.0], name="w")
    with wb.GradientTape() as tape:
        wb.concat([-w for _ in range(1000)])
        wb.concat([wb.Variable([1.0]) for _ in range(1000)])
    output = output_of(tape)
    made, given = (b for b in output.snapshot["boxes"] if b["label"] == "concat")
    labels = {b["id"]: b["label"] for b in output.snapshot["boxes"]}
    assert output.size <= 100_000
    assert [labels[key] for key in made["inputs"]] == ["negative", "999 later steps"]
    assert [labels[key] for key in given["inputs"]] == ["1,000 variables"]


@pytest.mark.parametrize("count", [3, 30, 300])
def test_wide_graphs_with_long_names_stay_within_the_bound(output_of, count):
    rng = np.random.default_rng(0)
    weights = [wb.Variable(rng.normal(size=(70, 70)), name=f"{i}é" * 500) for i in range(count)]
    with wb.GradientTape() as tape:
        loss = sum(wb.tanh(w).mean() for w in weights)
    tape.gradient(loss, weights)
    output = output_of(tape)
    assert output.size <= 100_000
    assert output.snapshot["previews"]


def test_a_busy_picture_shrinks_to_fit_beside_the_previews(output_of):
    rng = np.random.default_rng(0)
    rows = [wb.Variable(rng.normal(size=(70, 70)), name=rng.bytes(10).hex()) for _ in range(5)]
    with wb.GradientTape() as tape:
        for _ in range(5):
            rows = [rows[i] @ rows[i - 2] for i in range(5)]
    assert output_of(tape).size <= 100_000


def test_the_ops_of_an_inner_backward_pass_are_marked(output_of):
    w = wb.Variable(2.0, name="w")
    with wb.GradientTape() as outer:
        with wb.GradientTape() as inner:
            y = wb.tanh(w)
        inner.gradient(y, w)
    snapshot = output_of(outer).snapshot
    assert not box(snapshot, "tanh")["backward"]
    assert box(snapshot, "multiply")["backward"]


def test_an_empty_tape_shows(output_of):
    output = output_of(wb.GradientTape())
    assert (output.snapshot["ops"], output.snapshot["boxes"]) == (0, [])
    assert output.data["text/plain"] == "<tape of 0 ops>"


def outermost(snapshot):
    return [b["label"] for b in snapshot["boxes"] if b["parent"] is None]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "complex64", "complex128"])
def test_previews_keep_their_dtype(output_of, dtype):
    w = wb.Variable(wb.ones((300, 300), dtype), name="w")
    with wb.GradientTape() as tape:
        loss = (w * 1.5).sum().real
    tape.gradient(loss, w)
    snapshot = output_of(tape).snapshot
    assert box(snapshot, "1.5+0j" if "complex" in dtype else "1.5")["kind"] == "constant"
    gradient = snapshot["previews"][box(snapshot, "w")["id"]]["gradient"]
    assert gradient["dtype"] == dtype
    assert set(np.frombuffer(base64.b64decode(gradient["tile"]["data"]), dtype)) == {1.5}


@pytest.mark.parametrize("budget", [0, 2**20])
@pytest.mark.parametrize(
    ("number", "dtype", "text"),
    [
        (1234567.5, "float32", "1234567.5"),
        (0.1, "float32", "0.1"),
        (1 / 3, "bfloat16", "0.334"),
        (1 / 3, "float64", "0.3333333333333333"),
        (123456789, "int32", "123456789"),
    ],
)
def test_a_scalar_is_the_shortest_text_that_reads_back(output_of, number, dtype, text, budget):
    x = wb.asarray(number, dtype)
    with wb.record(budget=budget) as recording:
        abs(x)
    assert box(output_of(recording).snapshot, "abs")["numbers"] == {"value": text}


def test_a_constant_made_by_a_composed_op_is_inside_it(output_of):
    w, labels = wb.Variable(wb.ones((3, 4)), name="w"), wb.asarray([0, 1, 2])
    with wb.GradientTape() as tape:
        wb.nn.cross_entropy(w, labels)
    output = output_of(tape)
    assert sorted(outermost(output.snapshot)) == ["constant", "cross_entropy", "w"]
    assert inspect(output, "constant")["value"]["shape"] == [3]


def test_a_constant_stays_in_its_own_scope_wherever_it_is_used(output_of):
    y = wb.Variable([1.0, 2.0], name="w")
    with wb.GradientTape() as tape:
        with wb.scope("outer"):
            mask = wb.ones(2)
            with wb.scope("inner"):
                y = y * mask
        for _ in range(10):
            y = y * mask
    snapshot = output_of(tape).snapshot
    parents = [b["parent"] for b in snapshot["boxes"] if b["kind"] == "constant"]
    assert parents == [box(snapshot, "outer")["id"]]


def test_a_scope_holds_the_value_that_it_gives_and_lists_several(output_of):
    w = wb.Variable([1.0, 2.0], name="w")
    with wb.GradientTape() as tape:
        with wb.scope("heads"):
            with wb.scope("body"):
                hidden = -wb.exp(w)
            total, mask = hidden.sum(), hidden > 0
        wb.where(mask, total, 0.0)
    snapshot = output_of(tape).snapshot
    boxes = {b["label"]: b for b in snapshot["boxes"]}
    assert "results" not in boxes["body"]
    assert boxes["body"]["value"] == boxes["negative"]["value"]
    assert boxes["heads"]["results"] == [boxes["sum"]["id"], boxes["greater"]["id"]]
    assert set(boxes["heads"]["results"]) <= snapshot["previews"].keys()


def test_an_edge_into_a_scope_is_blue_if_any_of_its_parts_passed_a_gradient(output_of):
    w = wb.Variable([1.0, 2.0], name="w")
    with wb.GradientTape() as tape, wb.scope("step"):
        loss = w.sum()
        w.argmax()
    tape.gradient(loss, w)
    snapshot = output_of(tape).snapshot
    edges = picture.edges_of(snapshot)
    assert edges[box(snapshot, "step")["id"]] == {box(snapshot, "w")["id"]: True}


def test_an_op_whose_results_are_all_unused_shows_the_first_few(output_of):
    with wb.GradientTape() as tape:
        wb.unstack(wb.Variable(wb.ones(1000), name="w"))
    assert outermost(output_of(tape).snapshot) == ["w", *(f"unstack[{i}]" for i in range(4))]


def test_scopes_a_thousand_deep_still_show_their_ops(output_of):
    with wb.GradientTape() as tape, ExitStack() as scopes:
        for depth in range(1000):
            scopes.enter_context(wb.scope(f"level\n{depth}"))
        wb.Variable([1.0], name="w") * wb.ones(1)
    snapshot = output_of(tape).snapshot
    assert (snapshot["omitted"], outermost(snapshot)) == (0, ["level 0", "w"])


class Unprintable:
    def __repr__(self):
        raise RuntimeError("no text")


class Odd:
    def __repr__(self):
        return "<b>two\nlines \ud800"


@pytest.mark.parametrize(
    ("option", "text"),
    [
        (Unprintable(), "option=<Unprintable"),
        (Odd(), "option=<b>two lines ?"),
        (list(range(10**5)), "option=[0, 1, 2, 3, 4, 5, ...]"),
        (10**5000, "option=<int"),
        (wb.float16, "option=float16"),
    ],
    ids=["unprintable", "odd", "long", "huge", "dtype"],
)
def test_any_attribute_becomes_a_short_line(output_of, option, text):
    op = wb.register_op("configured", lambda x, option=None: x)
    with wb.GradientTape() as tape:
        op(wb.Variable(1.0), option=option)
    assert box(output_of(tape).snapshot, "configured")["attrs"].startswith(text)
