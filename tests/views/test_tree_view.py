"""The tree of a module or of a nest of containers."""

import copy
import gc
import subprocess
import sys
import weakref
from collections import deque, namedtuple
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

import workbench as wb
from workbench import nn
from workbench._analysis.tree import walk
from workbench._views.base import palette, registry, retention
from workbench._views.tree import rows as tree_rows

CORNER = {"region": [[0, 1], [0, 2]], "centre": 0}


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def tree_of(output_of):
    """An output, whose `rows` are all that the kernel has, by path."""

    def tree_of(obj):
        output = output_of(obj)
        output.held, output.rows = obj, {"": output.snapshot["root"]}
        waiting = [("", output.snapshot["root"])]
        for prefix, group in waiting:
            found = []
            while len(found) < group.get("children", 0):
                reply, _ = output.ask("children", parent=group["id"], start=len(found))
                found += reply["result"]["rows"]
            output.rows |= {prefix + row["name"]: row for row in found}
            waiting += [(f"{prefix}{row['name']}.", row) for row in found]
        output.open = lambda path, side="value": output.ask(
            "open", row=output.rows[path]["id"], side=side
        )[0]
        return output

    return tree_of


def having(field, output):
    return {path: row[field] for path, row in output.rows.items() if field in row}


class Tied(nn.Module):
    def __init__(self):
        self.embed = nn.Embedding(10, 4)
        self.blocks = [nn.BatchNorm1d(4), nn.Linear(4, 4)]
        self.blocks.append(copy.deepcopy(self.blocks[1]))  # Equal, but not tied.
        self.head = nn.Linear(4, 10, bias=False)
        self.head.weight = self.embed.weight


def test_a_module_counts_tied_weights_once_and_buffers_apart(tree_of):
    model = Tied()
    tree = tree_of(model)
    parameters, buffers = (sum(x.size for x in xs) for xs in (model.parameters(), model.buffers()))
    assert tree.snapshot["totals"]["elements"] == {"parameter": parameters, "buffer": buffers}
    assert tree.rows[""]["count"] == parameters
    assert having("tied", tree) == {"head": "embed.weight", "head.weight": "embed.weight"}
    assert tree.rows["blocks.0.running_var"]["role"] == "buffer"


def test_a_state_dict_folds_like_its_module(tree_of):
    model = Tied()
    of_module, of_state = tree_of(model), tree_of(model.state_dict())
    assert list(of_state.rows) == list(of_module.rows)
    for field in ("tied", "shape", "statistics", "thumbnail"):
        assert having(field, of_state) == having(field, of_module)


def test_a_copy_of_a_tied_weight_that_is_written_to_is_no_longer_tied(tree_of):
    for key in ("embed.weight", "head.weight"):
        state = Tied().state_dict()
        state[key] += 1
        assert having("tied", tree_of(state)) == {}


def test_a_module_displays_its_tree_and_keeps_its_text(shell):
    model = Tied()
    data, _ = shell.display_formatter.format(model)
    assert data["text/plain"] == repr(model)
    assert data["application/vnd.tensor-workbench.view.v1+json"]["kind"] == "tree"
    assert "tied to embed.weight" in repr(wb.show(model))


def test_statistics_are_those_of_the_finite_elements(tree_of):
    tree = tree_of([wb.asarray([1.0, 3.0, np.nan, np.inf]), np.array(7)])
    assert tree.rows["0"]["statistics"] == ["2", "1", "1", "3"]
    assert tree.rows["1"]["text"] == "7"


def test_a_nan_shows_on_every_ancestor_and_the_way_to_it_is_saved(tree_of):
    state = {f"h.{i}.mlp.{j}.w": wb.ones((8, 8)) for i in range(40) for j in range(10)}
    state["h.39.mlp.9.w"][3, 3] = np.nan
    tree = tree_of(state)
    way = ["", "h", "h.39", "h.39.mlp", "h.39.mlp.9", "h.39.mlp.9.w"]
    assert having("nans", tree) == dict.fromkeys(way, 1)
    saved = {row["id"] for page in tree.snapshot["pages"] for row in page["rows"]}
    assert {tree.rows[path]["id"] for path in way[1:]} <= saved
    assert len(saved) < len(tree.rows) / 2
    assert tree.size <= 100_000
    assert (np.asarray(tree.picture()) == palette.NAN).all(axis=-1).any()


def test_every_kind_of_container_names_its_items(tree_of):
    @dataclass
    class Batch:
        x: object

    point = namedtuple("Point", "x y")(1, 2)
    nest = {"a": Batch(deque([point])), 3: SimpleNamespace(s="<b>", t=(0.9, np.inf), u=wb.Tensor)}
    tree = tree_of(nest | {"0.5": wb.ones(2), "nan": np.float32("nan")})
    texts = {"a.x.0.x": "1", "a.x.0.y": "2", "3.s": "'<b>'", "3.t": "(0.9, inf)", "nan": "nan"}
    assert having("text", tree) == texts | {"3.u": repr(wb.Tensor)}
    assert tree.rows["0.5"]["name"] == "0.5"
    assert (tree.rows[""]["nans"], tree.rows[""]["infs"]) == (1, 1)


@pytest.mark.parametrize("numbers", [[0.1, 2], (True, False), [[1, 2], [3, 4]], [np.float32(1)]])
def test_a_list_of_numbers_is_a_tensor(output_of, numbers):
    shown, expected = output_of(numbers).snapshot, output_of(np.array(numbers)).snapshot
    assert [shown[x] for x in ("dtype", "shape", "tile")] == [
        expected[x] for x in ("dtype", "shape", "tile")
    ]


@pytest.mark.parametrize("items", [[], {}, [[1], [2, 3]], [1, "2"], [2**63, -1], [10**5000], [[]]])
def test_any_other_list_is_a_tree(output_of, items):
    root = output_of(items).snapshot["root"]
    assert (root["kind"], root.get("children", 0)) == ("group", len(items))


def test_a_long_list_of_numbers_in_a_tree_is_one_leaf(tree_of):
    tree = tree_of({"loss": [*range(5000), np.nan]})
    assert (tree.rows["loss"]["shape"], tree.rows[""]["nans"]) == ([5001], 1)


def test_cycles_end(tree_of):
    nest = {"inner": [wb.ones(2)]}
    nest["inner"] += [nest, nest["inner"]]
    texts = {"inner.1": "refers back to the top", "inner.2": "refers back to inner"}
    assert having("text", tree_of(nest)) == texts


def test_what_is_past_a_limit_is_counted_as_not_read(tree_of, monkeypatch):
    monkeypatch.setattr(tree_rows, "MAX_ARRAYS_READ", 2)
    tree = tree_of({"many": ["x"] * 100_000, "arrays": [wb.ones(2) for _ in range(3)]})
    assert having("unread", tree) == {"": 99_001, "many": 99_000, "arrays": 1, "arrays.2": 1}


def test_a_nest_that_doubles_or_runs_deep_is_cut_short(tree_of, monkeypatch):
    monkeypatch.setattr(walk, "MAX_NODES", 300)
    doubling = deep = "leaf"
    for _ in range(2000):
        doubling, deep = [doubling, doubling], [deep]
    assert len(tree_of(doubling).rows) == 301
    assert len(tree_of(deep).rows) == 65
    assert tree_of(deep).rows[""]["unread"] == 1


def test_long_names_and_values_keep_within_an_output(output_of):
    wide = "\N{GRINNING FACE}" * 500
    inner = {f"{i}{wide}": wide for i in range(60)}
    assert output_of({f"{i}{wide}": inner for i in range(60)}).size <= 100_000


def test_an_unreadable_array_says_why_and_spares_the_others(tree_of):
    tree = tree_of([np.array(["a"]), np.ma.masked_array([1.0]), wb.ones(2), wb.ones(0)])
    assert "not text" in tree.rows["0"]["text"]
    assert "mask" in tree.rows["1"]["text"]
    assert having("opens", tree) == {"2": True}
    assert tree.rows[""]["unread"] == 2


def test_a_leaf_opens_as_the_tensor_view_does(tree_of, output_of):
    x = wb.random.normal((400, 400))
    tree = tree_of({"x": x})
    opened, alone = tree.open("x")["result"]["tensor"], output_of(x)
    assert (opened["tile"], opened["summary"]) == (
        alone.snapshot["tile"],
        alone.snapshot["summary"],
    )
    assert tree.ask("tile", row=1, side="value", **CORNER)[1] == [x.numpy()[0, :2].tobytes()]


def test_a_tensor_on_a_parallel_device_opens_as_its_components(tree_of):
    wb.set_logical_cpus(2)
    try:
        device = wb.ParallelDevice(["cpu:0", "cpu:1"])
        tree = tree_of([device.pack([wb.ones(3), wb.full(3, np.nan)])])
        assert tree.rows[""]["nans"] == 3
        assert tree.open("0")["result"]["tensor"]["count"] == 2
    finally:
        wb.set_logical_cpus(1)


def test_a_newer_value_never_stands_for_the_one_shown(tree_of):
    model, array = nn.Linear(300, 300), np.zeros((300, 300))
    tree = tree_of({"model": model, "array": array})
    before, old = wb.show(model), wb.summary(model.weight)
    model.weight.assign(wb.ones((300, 300)))
    array[299, 299] = 1
    assert "changed" in tree.open("array")["error"]
    assert tree.open("model.weight")["result"]["tensor"]["summary"]["max"] == old.max
    assert before._snapshot()["previews"][0]["tensor"]["summary"]["max"] == old.max
    del before
    retention.release_all()
    assert "changed" in tree.open("model.weight")["error"]


def test_tensors_that_were_only_displayed_still_open(output_of, torch):
    output = output_of([wb.ones((300, 300)), torch.ones(300, 300), np.ones((300, 300))])
    for row in (1, 2, 3):
        assert output.ask("open", row=row, side="value")[0]["result"]["tensor"]["tile"]


def test_a_title_heads_the_text_too():
    assert repr(wb.show([wb.ones(2)], title="Before")).startswith("Before: 2 elements")


def test_a_widget_keeps_what_it_shows():
    widget = wb.show([wb.ones((300, 300))]).widget()
    request = {
        "view": widget._snapshot["id"],
        "method": "open",
        "args": {"row": 1, "side": "value"},
    }
    assert registry.respond(request).data["result"]["tensor"]["summary"]["max"] == 1
    widget.close()


def test_an_output_does_not_keep_its_model(output_of):
    model = Tied()
    output, weight = output_of(model), weakref.ref(model.head.weight)
    gc.disable()
    try:
        del model
        assert weight() is None
    finally:
        gc.enable()
    assert output.snapshot["previews"]


def test_showing_records_nothing(torch):
    nest = [Tied(), torch.nn.Linear(400, 400), [1.0] * 20, wb.ones((400, 400))]
    with wb.record() as recording, wb.GradientTape() as tape:
        wb.show(nest)._repr_mimebundle_()
    assert len(recording.nodes) == len(tape.recording.nodes) == 0


def test_pytorch_is_not_imported():
    code = "import sys, workbench as wb; wb.show([wb.nn.Linear(2, 2), None])._repr_mimebundle_()\n"
    assert not subprocess.call([sys.executable, "-c", code + "sys.exit('torch' in sys.modules)"])


@pytest.fixture
def theirs(torch):
    torch.manual_seed(0)
    layers = torch.nn.Linear(4, 4), torch.nn.BatchNorm1d(4), torch.nn.Linear(4, 4)
    layers[2].weight = layers[0].weight
    layers[1].requires_grad_(False)
    return torch.nn.Sequential(*layers)


@pytest.mark.parametrize("to", ["float32", "bfloat16", "meta"])
def test_pytorch_roles_and_ties(tree_of, torch, theirs, to):
    theirs.to(getattr(torch, to, to))
    theirs[2].weight = theirs[0].weight
    tree = tree_of(theirs)
    assert tree.snapshot["totals"]["elements"] == {"parameter": 24, "frozen": 8, "buffer": 9}
    assert tree.rows["1"]["role"] == "frozen"
    assert ("statistics" in tree.rows["0.weight"]) == (to != "meta")
    assert "unread" not in tree.rows[""]
    for each in (tree, tree_of(theirs.state_dict())):
        assert having("tied", each) == {"2.weight": "0.weight"}


def test_pytorch_gradients(tree_of, torch, theirs):
    theirs(torch.randn(8, 4)).square().sum().backward()
    norm = torch.nn.utils.clip_grad_norm_(theirs.parameters(), np.inf).item()
    assert float(tree_of(theirs).rows[""]["gradient"]["norm"]) == pytest.approx(norm, rel=1e-3)

    theirs[2].bias.grad[1] = np.nan
    tree = tree_of(theirs)
    assert [x for x, found in having("gradient", tree).items() if "nans" in found] == [
        *("", "2", "2.bias")
    ]
    assert having("nans", tree) == {}
    assert tree.open("2.bias", "gradient")["result"]["tensor"]["summary"]["nans"] == 1


def test_a_pytorch_step_never_shows_through(tree_of, torch):
    model = torch.nn.Linear(300, 300)
    tree = tree_of(model)
    model.weight.data[299, 299] = 5  # Which PyTorch does not count as a write.
    assert "changed" in tree.open("weight")["error"]


def test_pytorch_tensors_that_are_not_dense(tree_of, torch):
    sparse, found = torch.eye(3).to_sparse(), torch.ones(2, 2).max(0)
    tree = tree_of([sparse, torch.nn.LazyLinear(2), found, torch.ones(2, requires_grad=True) * 2])
    assert tree.rows["0"]["statistics"][2:] == ["0", "1"]
    assert tree.rows["1.weight"]["text"] == "uninitialised"
    assert tree.rows["2.indices"]["dtype"] == "int64"
