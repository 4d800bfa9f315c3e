"""The graph of a PyTorch program, and its profile by module."""

import pytest

import workbench as wb
from workbench._views.graph import profiles
from workbench._views.graph.folds import outline_of
from workbench._views.graph.view import snapshot

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional


def by_path(recording):
    rows = profiles.table_of(recording, outline_of(recording, True), "module")["rows"]
    flat = [row | row["module"] for row in rows]
    return {row["label"] if row["path"] is None else row["path"]: row for row in flat}


def recorded_step(model, *inputs):
    with wb.record() as recording:
        result = model(*inputs)
        (result[0] if isinstance(result, tuple) else result).sum().backward()
    return recording


def counted_by_pytorch(model, *inputs):
    from torch.utils.flop_counter import FlopCounterMode

    with FlopCounterMode(display=False) as forward:
        loss = model(*inputs).sum()
    with FlopCounterMode(display=False) as backward:
        loss.backward()
    return forward.get_total_flops(), backward.get_total_flops()


class Calls(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def batched(x):
    return torch.baddbmm(x[..., :1], x, x.mT) @ x


PROGRAMS = {
    "dense": (lambda: nn.Sequential(nn.Linear(6, 4), nn.Linear(4, 3, bias=False)), (2, 5, 6)),
    "batched": (lambda: nn.Sequential(nn.Linear(6, 4), Calls(batched)), (2, 5, 6)),
    "conv1d": (lambda: nn.Sequential(nn.Conv1d(3, 4, 3, 2), nn.Conv1d(4, 2, 2)), (2, 3, 11)),
    "transposed": (
        lambda: nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), nn.ConvTranspose2d(4, 5, 3, 2)),
        (2, 3, 6, 7),
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_flops_agree_with_pytorchs_counter(name):
    make, shape = PROGRAMS[name]
    model, x = make(), torch.randn(shape)
    forward, backward = counted_by_pytorch(model, x)
    whole = by_path(recorded_step(model, x))[""]
    assert (whole["flops"], whole["backward_flops"]) == (forward, backward)
    with wb.record() as recording, torch.inference_mode():
        model(x)
    assert by_path(recording)[""]["flops"] == forward


def test_flops_that_pytorchs_counter_misses_or_overstates():
    def figures(model, *inputs):
        whole, _ = by_path(recorded_step(model, *inputs)).values()
        return whole["flops"], whole["backward_flops"]

    grouped = 2 * (2 * 6 * 3 * 3) * (2 * 3 * 3)
    assert figures(nn.Conv2d(4, 6, 3, groups=2), torch.randn(2, 4, 5, 5)) == (grouped, grouped)

    query, keys = torch.randn(2, 3, 5, 8, requires_grad=True), torch.randn(2, 3, 7, 8)
    product = 2 * (2 * 3 * 5 * 7) * 8
    attention = Calls(F.scaled_dot_product_attention)
    assert figures(attention, query, keys, keys) == (2 * product, 5 * product)

    gates = 2 * (7 * 2) * (4 * 5) * (3 + 5)
    assert figures(nn.LSTM(3, 5), torch.randn(7, 2, 3))[0] == gates


def test_parameters_and_memory_by_module_also_from_a_file(tmp_path):
    layers = nn.Linear(4, 4), nn.ReLU(inplace=True), nn.Flatten(0, 1), nn.BatchNorm1d(4)
    model, x = nn.Sequential(*layers, nn.Linear(4, 4)), torch.randn(2, 3, 4)
    model[4].weight = model[0].weight
    with wb.record() as recording, torch.no_grad():
        model(x)
    wb.save(tmp_path / "step.wb", recording)
    rows = by_path(wb.load(tmp_path / "step.wb"))
    assert rows[""]["parameters"] == sum(x.numel() for x in model.parameters())
    assert [rows[path]["parameters"] for path in "034"] == [20, 8, 20]
    assert [rows[path]["nbytes"] for path in "012"] == [x.nbytes, 0, 0]
    assert rows["4"]["flops"] == 2 * 6 * 4 * 4


@pytest.mark.parametrize("reentrant", [False, True])
def test_what_a_checkpoint_computes_again_is_backward_work_of_its_own_module(reentrant):
    from torch.utils.checkpoint import checkpoint

    model = Calls(lambda x: checkpoint(model.block, x, use_reentrant=reentrant))
    model.block = nn.Sequential(nn.Linear(4, 8), nn.Linear(8, 2), nn.Tanh())
    rows = by_path(recorded_step(model, torch.randn(3, 4, requires_grad=True)))
    for path, product in [("block.0", 2 * 3 * 4 * 8), ("block.1", 2 * 3 * 8 * 2)]:
        row = rows[path]
        assert (row["calls"], row["flops"], row["backward_flops"]) == (1, product, 3 * product)


def test_an_optimisers_step_is_one_box_after_the_loss_and_no_forward_time():
    model, x = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 2)), torch.randn(3, 4)
    adam, labels = torch.optim.Adam(model.parameters()), torch.tensor([0, 1, 0])
    with wb.record() as recording:
        loss = F.cross_entropy(model(x), labels)
        loss.backward()
        adam.step()
    graph = snapshot(recording)
    boxes = {box["id"]: box for box in graph["boxes"]}
    steps = [x for x in boxes.values() if x["parent"] is None and x["kind"] in ("op", "composed")]
    assert [x["label"] for x in steps] == ["Sequential", "cross_entropy", "Adam"]
    gradients = [x for x in boxes.values() if x["kind"] == "derivative"]
    assert {x["label"] for x in gradients} == {f"gradient of {x}" for x in model.state_dict()}
    assert {boxes[id]["name"] for x in gradients for id in x["inputs"] or [None]} == {"loss"}
    assert {"x", "labels"} <= {x["label"] for x in boxes.values() if x["parent"] is None}

    seconds = sum(node.duration for node in recording.nodes if node.phase == "update")
    update = by_path(recording)["Optimiser's step"]
    assert (update["seconds"], update["update"]) == (0, pytest.approx(seconds, rel=0.01))
    line = next(x for x in graph["profile"]["line"]["rows"] if x["source"] == "adam.step()")
    assert (line["seconds"], line["update"]) == (0, update["update"])


def test_a_value_that_is_not_a_plain_tensor_says_what_it_is():
    with wb.record() as recording:
        torch.empty(2, 3, device="meta").exp()
    assert "meta" in snapshot(recording)["boxes"][-1]["note"]


def test_a_librarys_model_has_its_blocks_folded_and_both_lines():
    transformers = pytest.importorskip("transformers")
    config = transformers.GPT2Config(n_layer=5, n_embd=8, n_head=2, vocab_size=16)
    model, ids = transformers.GPT2LMHeadModel(config), torch.arange(8).reshape(2, 4)
    with wb.record() as recording:
        model(ids, labels=ids).loss.backward()
    graph = snapshot(recording)
    [blocks] = (box for box in graph["boxes"] if box["label"] == "h.0-4: GPT2Block")
    assert blocks["parent"] in graph["folds"]["open"]
    head = next(box for box in graph["boxes"] if box.get("path") == "lm_head")
    place = graph["places"][head["place"]]
    assert place["source"] == "model(ids, labels=ids).loss.backward()"
    assert place["library"]["where"].startswith("modeling_gpt2.py, line ")
    assert "self.lm_head(" in place["library"]["source"]
    assert any("library" in row for row in graph["profile"]["line"]["rows"])


def test_a_model_that_is_built_while_recording_has_one_box_of_initialisers():
    with wb.record() as recording:
        model = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8))
        model(torch.randn(5, 4))
    boxes = [x for x in snapshot(recording)["boxes"] if x["parent"] is None and "node" in x]
    labels = [box["label"] for box in boxes if box["kind"] != "variable"]
    assert labels == ["initialisers", "randn", "Sequential"]


def test_the_profile_names_ops_as_their_boxes_do_unless_two_would_read_the_same():
    x = torch.ones(2, 3)
    with wb.record() as recording:
        F.layer_norm(x, (3,)), x.mm(x.T), x[None].bmm(x.T[None])
    labels = {row["label"] for row in snapshot(recording)["profile"]["op"]["rows"]}
    assert {"layer_norm", "aten.mm", "aten.bmm"} <= labels


def test_a_layer_shows_a_tied_weight_beside_its_own_bias():
    model = nn.Sequential(nn.Embedding(5, 3), nn.Linear(3, 5))
    model[1].weight = model[0].weight
    boxes = {x["id"]: x for x in snapshot(recorded_step(model, torch.arange(2)))["boxes"]}
    head = next(x for x in boxes.values() if x["label"] == "1: Linear")
    assert {boxes[id]["label"] for id in head["holds"]} == {"0.weight", "1.bias"}


def test_the_step_of_a_small_model_has_one_box_for_its_variables_and_one_for_their_gradients():
    model = nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 1))
    optimiser = torch.optim.SGD(model.parameters())
    with wb.record() as recording:
        model(torch.ones(3)).sum().backward()
        optimiser.step()
    boxes = {x["id"]: x for x in snapshot(recording)["boxes"]}
    step = next(x for x in boxes.values() if x["label"] == "SGD")
    assert {boxes[id]["label"] for id in step["inputs"]} == {"4 variables", "4 gradients"}
