"""Loops, pages, names, failures and derivatives on the graph of a recording."""

import time
from itertools import pairwise

import numpy as np
import pytest

import workbench as wb
from workbench._analysis.graph.repeats import find_repeats, mix
from workbench._views.graph import picture


def titles(graph, parent=None):
    """The boxes directly in a group, as a person reads them."""
    return [
        f"{box['name']} = {box['label']}" if "name" in box else box["label"]
        for box in graph["boxes"]
        if box["parent"] == parent
    ]


def only(graph, **wanted):
    [found] = [box for box in graph["boxes"] if wanted.items() <= box.items()]
    return found


def unfold(output, opened=None, overlay=True, **target):
    folds = output.snapshot["folds"] | {"open": opened or {}, "overlay": overlay}
    return output.ask("unfold", folds=folds, **target)[0]["result"]["graph"]


@pytest.mark.parametrize(
    ("text", "loops"),
    [
        ("", []),
        ("abcd", []),
        ("xaaaay", [["a"] * 4]),
        ("xabcabcabcy", [["abc"] * 3]),
        ("abaacabaac", [["abaac"] * 2]),
        ("ababxcdcd", [["ab"] * 2, ["cd"] * 2]),
        ("xababyxabababyxababy", [["xababy", "xabababy", "xababy"]]),
        ("bcabcabc", [["abc"] * 2]),
        ("abcabcab", [["abc"] * 2]),
        ("abxcdabcdabcdabc", [["abcd"] * 2]),
    ],
)
def test_loops_are_found(text, loops):
    steps = np.frombuffer(text.encode(), np.uint8)
    found = find_repeats(mix(steps), np.isin(steps, list(b"bcd")))
    assert [[text[a:b] for a, b in pairwise(x)] for x in found] == loops


def squared(w):
    return w * w


def moved(w, gradient):
    w.assign(w - 0.1 * gradient)


def train(helpers, stop_at, odd_first):
    w, losses = wb.Variable(3.0), []
    with wb.record() as recording:
        for step in range(20):
            here = stop_at if step == 19 else None
            with wb.GradientTape() as tape:
                square = squared(w) if helpers else w * w
                if here == "forward":
                    break
                loss = wb.log(square)
            losses.append(loss.item())
            if odd_first and step == 0:
                wb.exp(loss)
            if here == "backward":
                break
            gradient = tape.gradient(loss, w) * 2
            if here == "update":
                break
            moved(w, gradient) if helpers else w.assign(w - 0.1 * gradient)
    return recording, losses


def first_iteration(output):
    """The loop's count, and the ops that it opens at."""
    loop = only(output.snapshot, kind="repeat")
    boxes = unfold(output, {loop["id"]: 0})["boxes"]
    return loop["count"], [x for x in boxes if (x["parent"], x["kind"]) == (loop["id"], "op")]


@pytest.mark.parametrize("odd_first", [False, True])
@pytest.mark.parametrize("stop_at", ["forward", "backward", "update", "end"])
@pytest.mark.parametrize("helpers", [False, True])
def test_an_iteration_that_is_cut_short_shifts_no_other(output_of, helpers, stop_at, odd_first):
    recording, losses = train(helpers, stop_at, odd_first)
    count, (first, second, *_) = first_iteration(output_of(recording))
    assert count == 20 - odd_first - (stop_at != "end")
    assert first["label"] == "multiply"
    assert np.float32(second["numbers"]["value"]) == losses[odd_first]


def reloaded(recording, folder):
    wb.save(folder / "loop.wb", recording)
    return wb.load(folder / "loop.wb")


@pytest.mark.parametrize("odd_first", [False, True])
@pytest.mark.parametrize("stop_at", ["forward", "update", "end"])
@pytest.mark.parametrize("helpers", [False, True])
def test_a_loop_from_a_file_folds_as_it_did(output_of, tmp_path, helpers, stop_at, odd_first):
    recording, _ = train(helpers, stop_at, odd_first)
    loaded = reloaded(recording, tmp_path)
    found = [first_iteration(output_of(x)) for x in (recording, loaded)]
    was, now = ((count, [box["node"] for box in boxes]) for count, boxes in found)
    assert now == was


@pytest.mark.parametrize("odd", ["warm-up", "skips the head", "before a helper", None])
def test_a_loop_from_a_file_starts_at_its_head_wherever_its_helpers_lie(output_of, tmp_path, odd):
    x = wb.ones(())
    with wb.record() as recording:
        if odd == "warm-up":
            x = squared(x) + 1
        for step in range(9):
            if step or odd != "skips the head":
                x = wb.sin(x)
            x = wb.cos(x)
            if not step and odd == "before a helper":
                x = wb.exp(x)
            x = x * x if odd == "skips the head" else squared(x)
    loaded = reloaded(recording, tmp_path)
    _, boxes = first_iteration(output_of(loaded))
    assert [box["label"] for box in boxes] == ["sin", "cos", "multiply"]


def test_a_loop_keeps_its_box_when_its_block_ends(output_of):
    y = wb.zeros(())
    with wb.record() as recording:
        for step in range(6):
            y = y + 1
            if step < 5:
                y = -y
        growing = only(output_of(recording).snapshot, kind="repeat")
    assert only(output_of(recording).snapshot, kind="repeat") == growing


def test_100_000_ops_fold_to_one_box_and_any_iteration_opens(output_of):
    w, u = wb.Variable(0.5, name="w"), wb.Variable(0.25, name="u")
    xs, h = wb.linspace(0, 1, 20_000), wb.zeros(())
    with wb.record() as recording:
        for t in range(20_000):
            h = wb.tanh(h * w + xs[t] * u)
        loss = h * h  # noqa: F841
    output = output_of(recording)
    loop = only(output.snapshot, kind="repeat")
    assert output.size <= 100_000
    assert (loop["count"], loop["name"], output.snapshot["omitted"]) == (20_000, "h", 0)
    assert loop["ops"] >= 100_000
    assert {"w", "u", "xs", "h = loop", "loss = multiply"} <= set(titles(output.snapshot))

    graph = unfold(output, {loop["id"]: 12_345})
    inside = titles(graph, loop["id"])
    assert (inside[0], *inside[-2:]) == ("12,345 earlier steps", "h = tanh", "7,654 later steps")
    expected = 0.0
    for t in range(12_346):
        expected = np.tanh(expected * 0.5 + t / 19_999 * 0.25)
    tanh = only(graph, label="tanh")
    assert float(tanh["numbers"]["value"]) == pytest.approx(expected, rel=1e-6)
    assert tanh["id"] in only(graph, label="7,654 later steps")["inputs"]
    assert unfold(output, node=tanh["node"])["folds"]["open"] == {loop["id"]: 12_345}


def test_every_op_can_be_brought_into_sight(output_of):
    layer, x = wb.nn.Linear(2, 2), wb.ones((1, 2))
    with wb.record() as recording:
        for length in range(2, 8):
            with wb.GradientTape() as tape:
                y = x
                for _ in range(length):
                    y = wb.tanh(layer(y))
                loss = y.mean()
            tape.gradient(loss, layer.parameters())
    output = output_of(recording)
    assert only(output.snapshot, kind="repeat", parent=None)["count"] == 6
    for node in recording.nodes[::7]:
        for overlay in [True, False]:
            graph = unfold(output, overlay=overlay, node=node.index)
            drawn = node.forward if overlay and node.forward is not None else node.index
            ids = {box["id"] for box in graph["boxes"]}
            assert all(source in ids for box in graph["boxes"] for source in box["inputs"])
            stray = overlay and recording.nodes[drawn].phase == "backward"
            if recording.nodes[drawn].op != "read" and not stray:
                box = only(graph, kind="op", node=drawn)
                assert box.get("op", box["label"]) == recording.nodes[drawn].op


def test_many_siblings_come_in_pages(output_of):
    y = wb.zeros(())
    with wb.record() as recording:
        for number in range(1000):
            with wb.scope(f"part {number}"):
                y = y + 1
    output = output_of(recording)
    pages, size = only(output.snapshot, kind="pages"), output.snapshot["folds"]["page"]
    assert output.size <= 100_000
    assert (pages["ops"], pages["count"]) == (1000, 1000 // size)
    assert only(output.snapshot, label="part 999")["numbers"] == {"value": "1000"}
    first = unfold(output, {pages["id"]: 0})
    assert [box["label"] for box in first["boxes"] if box["kind"] == "composed"] == [
        f"part {number}" for number in range(size)
    ]


def test_pages_inside_a_closed_group_are_drawn_as_that_group(output_of):
    y = wb.zeros(())
    with wb.record() as recording, wb.scope("long"):
        y = -y
        with wb.scope("parts"):
            for number in range(205):
                with wb.scope(f"part {number}"):
                    y = -y
        wb.exp(y)
    output = output_of(recording)
    boxes = {box["id"]: box for box in output.snapshot["boxes"]}
    assert only(output.snapshot, kind="pages")["parent"] is not None
    assert [boxes[key]["label"] for key in picture.edges_of(output.snapshot)] == ["long", "y"]


def test_a_name_goes_to_the_op_or_group_that_ends_its_call(output_of):
    def work(counts):
        scaled = counts * wb.ones(3)
        top, where = wb.top_k(scaled, 1)
        total = scaled.mean()
        return top, where, total

    with wb.record() as recording:
        work(wb.arange(3))
    graph = unfold(output_of(recording))
    named = [title for title in titles(graph) if " = " in title]
    assert named == ["scaled = multiply", "top, where = top_k", "total = mean"]


def test_a_failure_is_opened_and_has_its_operands(output_of):
    def run():
        h = wb.ones((2, 3))
        for size in [3] * 9 + [4]:
            h = h @ wb.ones((size, 3))

    with pytest.raises(ValueError, match="matmul") as caught, wb.record() as recording:
        run()
    output = output_of(recording)
    graph = output.snapshot
    failed = only(graph, kind="op", error=str(caught.value))
    assert graph["failure"] == {"node": failed["node"], "error": str(caught.value)}
    assert [only(graph, id=source)["shape"] for source in failed["inputs"]] == [[2, 3], [4, 3]]
    assert list(graph["folds"]["open"].values()) == [9]
    assert output.picture().width > 0


def test_derivatives_overlay_their_ops_and_scalars_are_numbers(output_of):
    with wb.record() as recording:
        wb.grad(lambda x: wb.sin(x * x))(3.0)
        wb.jvp(wb.exp, (1.0,), (2.0,))
    output = output_of(recording)
    sine = only(output.snapshot, label="sin")
    assert float(sine["numbers"]["value"]) == pytest.approx(np.sin(9), rel=1e-6)
    assert (sine["numbers"]["gradient"], sine["overlaid"][0]) == ("1", 3)
    slope = only(output.snapshot, label="multiply")["numbers"]["gradient"]
    assert float(slope) == pytest.approx(np.cos(9), rel=1e-6)
    numbers = only(output.snapshot, label="exp")["numbers"]
    assert numbers == {"value": "2.7182817", "tangent": "5.4365635"}
    ops = output.ask("overlaid", node=sine["node"])[0]["result"]["ops"]
    assert [op["label"] for op in ops] == ["full", "cos", "multiply"]
    assert not any(box["backward"] for box in output.snapshot["boxes"])
    assert only(unfold(output, overlay=False), label="cos")["backward"]


def sources(graph, box):
    return [only(graph, id=source)["label"] for source in box["inputs"]]


def test_an_optimisers_inputs_share_a_box_for_each_kind_and_follow_the_loss(output_of):
    model, x = wb.nn.Sequential(*(wb.nn.Linear(2, 2) for _ in range(3))), wb.ones((1, 2))
    adam = wb.optim.Adam(model.parameters())
    with wb.record() as recording:
        with wb.GradientTape() as tape:
            loss = model(x).sum()
        gradients = tape.gradient(loss, model.parameters())
        adam.step(gradients)
    graph = output_of(recording).snapshot
    assert sources(graph, only(graph, label="Adam")) == ["25 variables", "6 gradients"]
    shared = only(graph, label="6 gradients", parent=None)
    assert shared["inputs"] == [only(graph, name="loss")["id"]]
    assert shared["members"][2]["label"] == "gradient of 1.weight"
    for member, gradient in zip(shared["members"], gradients, strict=True):
        assert wb.array_equal(recording.value(member["value"]), gradient)


def test_each_gradient_follows_its_own_loss_in_every_iteration(output_of):
    v, w = wb.Variable(1.0, name="v"), wb.Variable(2.0, name="w")
    with wb.record() as recording:
        for _ in range(4):
            with wb.GradientTape() as first:
                one = wb.sin(v) + wb.cos(v)
            with wb.GradientTape() as second:
                other = wb.exp(w)
            dw, dv = second.gradient(other, w), first.gradient(one, v)
            v -= dv
            w -= dw
    output = output_of(recording)
    loop = only(output.snapshot, kind="repeat")
    assert output.picture().width > 0
    for graph in [output.snapshot, unfold(output, {loop["id"]: 2})]:
        gradients = [box for box in graph["boxes"] if box["kind"] == "derivative"]
        assert [sources(graph, box) for box in gradients] == [["add"], ["exp"]]
        assert {box["parent"] for box in gradients} == {loop["id"]}


def test_running_statistics_are_not_among_a_modules_results(output_of):
    model, x = wb.nn.Sequential(wb.nn.Linear(2, 3), wb.nn.BatchNorm1d(3)), wb.ones((4, 2))
    with wb.record() as recording:
        y = model(x)
    box = only(output_of(recording).snapshot, label="Sequential")
    assert "result_count" not in box
    assert wb.array_equal(recording.value(box["value"]), y)


def test_a_new_tensor_is_one_box_with_the_name_of_its_function(output_of):
    x = wb.ones(2)
    with wb.record() as recording:
        start = wb.zeros(3)  # noqa: F841
        wb.full((2,), 5), wb.ones_like(x), wb.eye(2), wb.linspace(0, 1, 3)
    boxes = titles(output_of(recording).snapshot)
    assert boxes == ["start = zeros", "full", "ones_like", "eye", "linspace"]


def test_sizes_outlast_the_budget_and_show_nans(output_of):
    x = wb.full((1000,), 3.0)
    with wb.record(budget=0) as recording:
        wb.log(-x)
    graph = output_of(recording).snapshot
    assert (only(graph, label="negative")["size"], only(graph, label="log")["size"]) == (3, "NaN")
    assert only(graph, label="log")["nbytes"] == 4000


def test_the_profile_and_the_search_cover_folded_ops(output_of):
    def run(x):
        for _ in range(50):
            with wb.scope("Block"):
                hidden = wb.exp(-x)
            x = -hidden

    ones = wb.ones(10)
    with wb.record() as recording:
        run(ones)
    output = output_of(recording)
    by_op = {row["label"]: row for row in output.snapshot["profile"]["op"]["rows"]}
    exps = [node for node in recording.nodes if node.op == "exp"]
    assert (by_op["negative"]["calls"], by_op["negative"]["nbytes"]) == (100, 4000)
    assert by_op["exp"]["seconds"] == pytest.approx(sum(node.duration for node in exps), rel=0.01)
    assert recording.nodes[by_op["exp"]["node"]].duration == max(node.duration for node in exps)
    lines = output.ask("profile", overlay=True, by="line")[0]["result"]["rows"]
    calls = {row["source"]: row["calls"] for row in lines}
    assert calls == {"hidden = wb.exp(-x)": 100, "x = -hidden": 50}

    for text, at, found in [("NEG", 1, (100, 2)), ("hidden", -1, (50, 148)), ("block", 1, (50, 3))]:
        result = output.ask("search", overlay=True, text=text, at=at)[0]["result"]
        assert (result["count"], result["node"]) == found


def test_polling_follows_an_open_recording_and_adds_nothing_to_it(output_of):
    recording, y = wb.record(), wb.zeros(())
    output = output_of(recording)

    def poll(seen):
        return output.ask("poll", folds=output.snapshot["folds"], seen=seen)[0]["result"]["graph"]

    assert (output.snapshot["live"], poll(0)) == (True, None)
    with recording:
        for _ in range(7):
            y = y + 1
        while (graph := poll(0)) is None:
            time.sleep(0.01)
        assert (graph["live"], only(graph, kind="repeat")["count"], poll(7)) == (True, 7, None)
    assert (poll(7)["live"], len(recording.nodes)) == (False, 7)
