"""What makes a model's graph read like its diagram: parameters, runs, names, search and depth."""

import numpy as np
import pytest

import workbench as wb
from workbench import nn
from workbench._adapters.labels import label_of
from workbench._views.graph import picture
from workbench._views.tensor.thumbnail import thumbnail

LAYER = "TransformerEncoderLayer"


class Encoder(nn.Module):
    def __init__(self, layers=12):
        self.embed = nn.Linear(4, 8)
        self.layers = [nn.TransformerEncoderLayer(8, 2, 16) for _ in range(layers)]

    def forward(self, x):
        mask = wb.arange(3) > wb.arange(3)[:, None]
        x = self.embed(x)
        for layer in self.layers:
            x = layer(x, mask)
        return x


@pytest.fixture(scope="module")
def step():
    with wb.record() as recording:
        model, x = Encoder(), wb.random.normal((3, 2, 4))
        with wb.GradientTape() as tape:
            loss = wb.square(model(x)).mean()
        tape.gradient(loss, model.parameters())
    return recording, model


def ask(output, method, **args):
    response, _ = output.ask(method, **args)
    return response["result"]


def find(output, text, at=0):
    return ask(output, "search", overlay=True, text=text, at=at)


def graph_at(output, text):
    return ask(output, "unfold", folds=output.snapshot["folds"], node=find(output, text)["node"])[
        "graph"
    ]


def labelled(graph, label):
    return next(box for box in graph["boxes"] if box["label"] == label)


def parts(graph, group):
    return [box for box in graph["boxes"] if box["parent"] == (group and group["id"])]


def test_a_module_holds_its_parameters_or_counts_them(output_of, step):
    recording, model = step
    graph = output_of(recording).snapshot
    boxes = {box["id"]: box for box in graph["boxes"]}
    embed, stack = labelled(graph, "embed: Linear"), labelled(graph, "layers.0-11: " + LAYER)
    assert [boxes[id]["label"] for id in embed["holds"]] == ["embed.weight", "embed.bias"]
    assert "holds" not in stack
    assert stack["parameters"] == sum(x.size for x in model.parameters()) - embed["parameters"]
    held = {id for box in graph["boxes"] for id in box.get("holds", [])}
    outside = [x for x in parts(graph, None) if x["kind"] in ("variable", "more")]
    assert {box["id"] for box in outside} <= held


def test_a_variable_that_is_given_to_a_module_stays_outside_it(output_of):
    model, prompt = nn.Sequential(nn.Linear(2, 2)), wb.Variable(wb.ones(2), name="prompt")
    with wb.record() as recording:
        wb.square(model[0].weight) + model(prompt)
    graph = output_of(recording).snapshot
    labels = {box["id"]: box["label"] for box in graph["boxes"]}
    drawn = {labels[id]: [labels[x] for x in xs] for id, xs in picture.edges_of(graph).items()}
    assert (drawn["Sequential"], drawn["square"]) == (["prompt"], ["0.weight"])


def test_initialisers_the_random_state_and_masks_are_out_of_the_way(output_of, step):
    output = output_of(step[0])
    graph = output.snapshot
    drawn = {box["id"]: box["label"] for box in graph["boxes"]}
    top = [x["label"] for x in parts(graph, None) if x["kind"] != "variable"]
    assert top == ["initialisers", "normal", "Encoder", "square", "mean"]
    assert "random state" not in [drawn[id] for id in picture.edges_of(graph)]
    mask, embed, _ = parts(graph, labelled(graph, "Encoder"))
    assert (mask["kind"], mask["name"], mask["aside"]) == ("run", "mask", True)
    assert embed["label"] == "embed: Linear"
    # Their ops can still be reached.
    assert labelled(graph_at(output, "greater"), "greater")["parent"] == mask["id"]
    assert labelled(graph_at(output, "nextafter"), "nextafter")["kind"] == "op"


def test_work_before_a_model_is_no_initialiser_if_it_is_used_or_reads_data(output_of):
    model, data = nn.Linear(3, 3), wb.ones(3)
    with wb.record() as recording:
        wb.exp(wb.sin(wb.cos(wb.tanh(data))))
        model(wb.exp(wb.sin(wb.cos(wb.random.normal((3,))))))
    assert "run" not in {box["kind"] for box in output_of(recording).snapshot["boxes"]}


def test_a_snapshot_opens_two_levels_under_what_it_shows(output_of, step):
    output = output_of(step[0])
    graph = output.snapshot
    assert output.size <= 100_000
    opened = graph["folds"]["open"]
    level = [x for x in graph["boxes"] if x["parent"] in (None, *opened) and x["id"] not in opened]
    for _ in range(2):
        groups = [box for box in level if box["kind"] in ("composed", "run", "repeat")]
        assert groups
        assert [box["label"] for box in groups if not parts(graph, box)] == []
        level = [part for box in groups for part in parts(graph, box)]
    assert "self_attn: MultiheadAttention" in [box["label"] for box in level]


def test_the_names_in_attention_are_those_of_the_paper(output_of, step):
    output = output_of(step[0])
    graph = graph_at(output, "layers.2 softmax")
    inside = [x["label"] for x in parts(graph, labelled(graph, "self_attn: MultiheadAttention"))]
    wanted = ["query", "key", "value", "scores", "attention_weights"]
    assert [label for label in inside if label in wanted] == wanted
    graph = graph_at(output, "norm1 layer_norm")
    [op] = [box for box in graph["boxes"] if box.get("op") == "standardize_rescaled"]
    assert op["label"] == "layer_norm"
    profiled = [row["label"] for row in ask(output, "profile", overlay=True, by="op")["rows"]]
    assert "layer_norm" in profiled


@pytest.mark.parametrize(
    ("op", "label"),
    [
        ("aten.native_layer_norm", "layer_norm"),
        ("aten.native_layer_norm_backward", "layer_norm_backward"),
        ("aten._softmax_backward_data", "softmax_backward"),
        ("aten._scaled_dot_product_flash_attention_for_cpu", "scaled_dot_product_attention"),
        ("aten.max_pool2d_with_indices_backward", "max_pool2d_backward"),
        ("aten._unsafe_view", "view"),
        ("aten.add_", "add_"),
        ("aten.brand_new", "brand_new"),
        ("aten.brand_new_", "brand_new_"),
        ("my_op", "my_op"),
    ],
)
def test_an_op_is_labelled_as_its_user_calls_it(op, label):
    assert label_of(op) == label


@pytest.mark.parametrize(
    ("text", "count", "path", "is_module"),
    [
        ("softmax", 12, "layers.0.self_attn", False),
        ("layers.1 softmax", 1, "layers.1.self_attn", False),
        ("SOFTMAX  11", 1, "layers.11.self_attn", False),
        ("layers.10.norm2", 3, "layers.10.norm2", True),  # And its two parameters.
        ("7 multihead", 5, "layers.7.self_attn", True),
        ("layers.3.linear1.bias", 1, "layers.3.linear1", False),
        ("embed softmax", 0, None, None),
        ("(", 0, None, None),
    ],
)
def test_a_search_takes_paths_and_words_and_says_where(
    output_of, step, text, count, path, is_module
):
    match = find(output_of(step[0]), text)
    assert (match["count"], match.get("path"), match.get("is_module")) == (count, path, is_module)


def test_a_search_for_a_function_finds_it_before_its_parameters(output_of, step):
    recording, _ = step
    node = find(output_of(recording), "layers.3.norm2 layer_norm")["node"]
    assert label_of(recording.nodes[node].op) == "layer_norm"


def test_the_blocks_of_a_model_do_not_take_the_name_of_its_result(output_of):
    model = nn.Sequential(*(nn.Linear(2, 2) for _ in range(4)), nn.LayerNorm(2))
    with wb.record() as recording:
        _result = model(wb.ones(2))
    graph = output_of(recording).snapshot
    assert labelled(graph, "Sequential")["name"] == "_result"
    assert "name" not in labelled(graph, "0-3: Linear")


def test_what_was_open_in_one_block_opens_in_the_next(output_of, step):
    output = output_of(step[0])
    before, wanted = (graph_at(output, f"layers.{i} softmax") for i in (2, 9))
    stack = labelled(before, "layers.0-11: " + LAYER)["id"]
    folds = before["folds"] | {"open": before["folds"]["open"] | {stack: 9}}
    turned = ask(output, "unfold", folds=folds, turned=[stack, 2])
    assert turned["graph"]["boxes"] == wanted["boxes"]
    assert turned["moved"][labelled(before, "softmax")["id"]] == labelled(wanted, "softmax")["id"]


@pytest.mark.parametrize("part", ["value", "gradient"])
def test_a_thumbnail_is_of_the_box_s_own_tensor(output_of, step, part):
    recording, _ = step
    output = output_of(recording)
    id = labelled(output.snapshot, "embed: Linear")[part]
    expected = thumbnail(getattr(recording, part)("embed"))
    assert ask(output, "thumbnail", part=part, id=id)["thumbnail"] == list(expected)


def test_the_still_of_a_model_runs_down_the_page(output_of, step):
    pixels = np.asarray(picture.draw(output_of(step[0]).snapshot))
    rows = np.flatnonzero((pixels == picture.MODULE).all(axis=-1).any(axis=1))
    assert np.count_nonzero(np.diff(rows) > picture.ROW_GAP) == 1  # Between its two modules.


def test_numbered_scopes_in_a_model_are_its_blocks_as_in_an_onnx_file(output_of):
    class Imported(nn.Module):
        def forward(self, x):
            for i in range(6):
                with wb.scope(f"layer.{i}"):
                    x = wb.tanh(wb.exp(x))
            return x

    with wb.record() as recording:
        Imported()(wb.ones(2))
    assert labelled(output_of(recording).snapshot, "layer.0-5")["count"] == 6
