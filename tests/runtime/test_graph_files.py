"""The graphs of traced functions in `.wb` files."""

import json
import random
import zipfile
from pathlib import Path

import pytest

import workbench as wb

SAMPLE = Path(__file__).parent / "samples" / "graph.v2.wb"
X = wb.linspace(1, 2, 4)


@pytest.fixture(autouse=True)
def home_elsewhere(tmp_path, monkeypatch):
    """In a checkout under the home folder, this file's path would come back with a "~"."""
    monkeypatch.setenv("HOME", str(tmp_path))


def varied(**options):
    w, table = wb.Variable(wb.ones(4), name="<b>é</b>"), wb.arange(4.0)

    def step(x, rate):
        with wb.GradientTape() as tape, wb.scope("layer"):
            y = wb.tanh(x * w + wb.sqrt(table)).sum() * 1
            loss = wb.cond(y > 0, lambda: wb.exp(y) + 1, lambda: y)
        w.assign(w - rate * tape.gradient(loss, w))
        return loss

    return wb.function(step, **options)


def contents(graph):
    def inside(node):
        bodies = [graph.bodies(node, optimized=x).items() for x in (False, True)]
        kernels = [graph.source(node, dialect) for dialect in ("cuda", "opencl")]
        return graph.parts(node), kernels, [{k: contents(x) for k, x in it} for it in bodies]

    values = [(x, repr(graph.value(x.id))) for x in graph.values]
    return graph.inputs, graph.outputs, graph.frozen, values, [(x, inside(x)) for x in graph.nodes]


def shown(graph):
    """Without the kernel's id, the one thing that two outputs of a graph differ in."""
    return json.loads(json.dumps(wb.show(graph)._snapshot() | {"id": None}))


@pytest.mark.parametrize("optimized", [True, False])
@pytest.mark.parametrize("passes", [None, []])
def test_everything_comes_back_and_can_be_saved_again(tmp_path, optimized, passes):
    saved = varied(passes=passes).graph(X, 0.1, optimized=optimized)
    wb.save(tmp_path / "a.wb", saved)
    wb.save(tmp_path / "b.wb", wb.load(tmp_path / "a.wb"))
    loaded = wb.load(tmp_path / "b.wb")
    assert type(loaded) is wb.Graph
    assert contents(loaded) == contents(saved)
    assert shown(loaded) == shown(saved)


def test_a_function_saves_its_latest_graph(tmp_path):
    function = varied()
    with pytest.raises(ValueError, match=r"a\.wb': step has no graph yet; call it"):
        wb.save(tmp_path / "a.wb", function)
    function(X, 0.1)
    wb.save(tmp_path / "a.wb", function)
    assert contents(wb.load(tmp_path / "a.wb")) == contents(function.graph(X, 0.1))


@pytest.mark.parametrize("shape", [(None, 3), None])
def test_unknown_sizes_stay_unknown(tmp_path, shape):
    wb.save(tmp_path / "a.wb", wb.function(wb.sin).graph(wb.TensorSpec(shape, wb.float32)))
    assert [x.shape for x in wb.load(tmp_path / "a.wb").values] == [shape, shape]


def test_version_2_opens():
    graph = wb.load(SAMPLE)
    fused, branch = graph.nodes[1], graph.nodes[-1]
    assert [part.op for part in graph.parts(fused)] == ["multiply", "add", "sum"]
    assert graph.parts(fused)[0].source == "total = (x * w + wb.sqrt(table)).sum()"
    assert "__global__" in graph.source(fused)
    assert [x.op for x in graph.bodies(branch)["if_true"].nodes] == ["exp"]
    assert graph.value(fused.inputs[-1]).tolist() == [1, 2]
    assert graph.frozen == {"table": "float32 (2,) on cpu:0"}
    assert shown(graph)["program"]["stages"][1]["changes"]["removed"]["kinds"] == [["sqrt", 1]]


def test_a_damaged_graph_is_refused_or_still_shows(tmp_path):
    with zipfile.ZipFile(SAMPLE) as archive:
        text, elements = archive.read("recording.json"), archive.read("elements.bin")
    rng, causes = random.Random(0), []
    for _ in range(200):
        holder, key = (document := json.loads(text)), rng.choice(["functions"] * 9 + ["kernels"])
        while isinstance(inner := holder[key], list | dict) and inner and rng.random() < 0.95:
            holder, key = (
                inner,
                rng.choice([*(inner if type(inner) is dict else range(len(inner)))]),
            )
        holder[key] = rng.choice([None, -1, 0, 3, 2**31, 2**70, "", [], [2**40] * 2, {}, 0.5])
        with zipfile.ZipFile(tmp_path / "a.wb", "w") as archive:
            archive.writestr("recording.json", json.dumps(document))
            archive.writestr("elements.bin", elements)
        try:
            graph = wb.load(tmp_path / "a.wb")
        except ValueError as error:
            causes.append(str(error))
        else:
            assert shown(graph)["program"]["stages"][-1]["ops"] == len(contents(graph)[-1])
    assert 60 < len(causes) < 200
    assert all("a.wb': it is truncated, damaged or not .wb: " in cause for cause in causes)
