"""Recordings in `.wb` files."""

import contextlib
import dataclasses
import json
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest
from cases.spec import ALL

import workbench as wb
from workbench._adapters.native.rules import rerun

SAMPLE = Path(__file__).parent / "samples" / "recording.v1.wb"


@pytest.fixture(autouse=True)
def home_elsewhere(tmp_path, monkeypatch):
    """In a checkout under the home folder, this file's path would come back with a "~"."""
    monkeypatch.setenv("HOME", str(tmp_path))


def varied():
    w = wb.Variable([[1.0, 2.0], [3.0, 4.0]], name="<b>é</b>")
    with wb.record(budget=100_000) as recording:
        with wb.GradientTape() as tape, wb.scope("layer"):
            loss = wb.nn.cross_entropy((w @ w)[..., ::-1], [0, 1])
        tape.gradient(loss, w).numpy()
        wb.jvp(wb.sin, (1.0,), (2.0,))
        wb.log(wb.arange(50_000.0))
        [wb.ones(2, dtype) for dtype in ALL]
        wb.zeros((0, 2)), wb.broadcast_to(w, (10**9, 2, 2))
        with contextlib.suppress(ValueError):
            w @ wb.ones(3)
    return recording


def test_everything_comes_back(tmp_path, no_disk):
    wb.save(tmp_path / "a.wb", saved := varied())
    loaded = wb.load(tmp_path / "a.wb")
    assert list(loaded.values) == list(saved.values)
    assert list(loaded.escapes) == list(saved.escapes) != []
    assert loaded.requests() == saved.requests() != []
    for ours, theirs in zip(loaded.nodes, saved.nodes, strict=True):
        assert ours.start == pytest.approx(theirs.start, abs=1e-8)
        assert dataclasses.replace(ours, start=theirs.start) == theirs
    for value in saved.values:
        for part in ("value", "gradient", "tangent"):
            ours, theirs = (getattr(r, part)(value.id) for r in (loaded, saved))
            assert repr(ours) == repr(theirs)
            if theirs is None:
                assert loaded.summary(value.id, part) == saved.summary(value.id, part)
    assert (tmp_path / "a.wb").stat().st_size < 20_000


def test_a_loaded_tape_can_be_shown_rerun_and_saved_again(tmp_path):
    w = wb.Variable(wb.ones((300, 300)))
    with wb.GradientTape(budget=1_000_000) as tape:
        y = [w.T[:, ::-1] for _ in range(50)][-1][0].sum()
    tape.gradient(y, w)
    wb.save(tmp_path / "a.wb", tape)
    wb.save(tmp_path / "b.wb", wb.load(tmp_path / "a.wb"))
    loaded = wb.load(tmp_path / "b.wb")
    assert "image/png" in loaded._repr_mimebundle_()[0]
    for node in loaded.nodes[1:]:
        (again,) = rerun(loaded, node, [loaded.value(i) for i in node.inputs])
        assert wb.array_equal(again, tape.recording.value(node.outputs[0]))


def test_attributes_of_users_ops_are_kept_as_data_or_as_text(tmp_path):
    op = wb.register_op("tagged", lambda x, a=None, b=None: x)
    with wb.record() as recording:
        op(1.0, a=[np.float32(0.5), 1j, "text", np.inf], b={"any": print})
    wb.save(tmp_path / "a.wb", recording)
    attrs = wb.load(tmp_path / "a.wb").nodes[0].attrs
    assert attrs["a"] == (0.5, 1j, "text", np.inf)
    assert repr(attrs["b"]) == "{'any': <built-in function print>}"


def test_version_1_opens():
    recording = wb.load(SAMPLE)
    product = next(node for node in recording.nodes if node.op == "matmul")
    assert (product.source, product.scope[0].name) == ("hidden = x @ w", "layer")
    assert recording.value(product.outputs[0]).tolist() == [7, 10]
    weight = next(value for value in recording.values if value.name == "w")
    assert recording.gradient(weight.id).tolist() == [[1, 1], [2, 2]]
    assert [recording.tangent(v.id).item() for v in recording.values if v.has_tangent] == [2, 2]
    assert recording.summary(next(n for n in recording.nodes if n.op == "log").outputs[0]).infs == 1
    assert recording.nodes[-1].error.startswith("matmul: cannot multiply")
    assert product.memory is None


def test_version_2_opens():
    recording = wb.load(SAMPLE.with_name("recording.v2.wb"))
    (request,) = recording.requests()
    assert [(x.name, x.standing) for x in request.sources] == [
        ("w", "connected"),
        ("unused", "unconnected"),
    ]
    assert recording.gradient(request.sources[0].value).tolist() == [np.inf, 0.25]
    assert [(x.how, x.line, x.nodes_before) for x in recording.escapes] == [("item()", 5, 4)]
    copies = [(x.name, x.destination, x.nbytes, x.line) for x in recording.transfers]
    assert copies == [("data", "cpu:1", 400, 7)] * 2
    table = recording.columns().transfers
    assert (len(set(table.datum)), list(table.destination_memory)) == (1, [400, 800])
    assert [recording.nodes[x.node].memory for x in recording.transfers] == [400, 800]


def test_version_3_opens():
    recording = wb.load(SAMPLE.with_name("pytorch.v3.wb"))
    assert [recording.value(path).tolist() for path in "01"] == [[1, -1], [1, 0]]
    assert recording.gradient("0.bias").tolist() == pytest.approx([1 - np.tanh(1) ** 2, 0])
    tanh = next(node for node in recording.nodes if node.op == "aten.tanh")
    assert (tanh.line, tanh.site.library.source) == (10, "bent = x.tanh()")
    (term,) = recording.pullbacks()[tanh.index].terms
    assert recording.value(term).tolist() == recording.gradient("hidden").tolist()
    assert "float8_e5m2, shown as dense float32" in [x.note for x in recording.values]
    assert recording.nodes[-1].phase == "update"


def rewritten(path, change):
    with zipfile.ZipFile(SAMPLE) as old, zipfile.ZipFile(path, "w") as new:
        change(document := json.loads(old.read("recording.json")))
        new.writestr("recording.json", json.dumps(document))
        new.writestr("elements.bin", old.read("elements.bin"))
    return path


def test_wrong_files_name_the_cause(tmp_path):
    with pytest.raises(
        ValueError, match=r"new\.wb': it has format version 4; open it with a newer"
    ):
        wb.load(rewritten(tmp_path / "new.wb", lambda document: document.update(version=4)))
    (tmp_path / "cut.wb").write_bytes(SAMPLE.read_bytes()[:-30])
    with pytest.raises(ValueError, match=r"cut\.wb': it is truncated, damaged or not \.wb"):
        wb.load(tmp_path / "cut.wb")
    wb.save(tmp_path / "x.npz", {"x": 1})
    with pytest.raises(ValueError, match=r"if it is a \.npz file, rename it"):
        wb.load((tmp_path / "x.npz").rename(tmp_path / "x.wb"))
    with pytest.raises(TypeError, match="a recording or a tape, not Tensor"):
        wb.save(tmp_path / "x.wb", wb.ones(1))


@pytest.mark.parametrize(
    ("op", "message"),
    [("matmul", r"damaged: op \d+ is matmul, which takes 2 .* has 1"), ("read", "has no variable")],
)
def test_an_op_that_lost_an_operand_is_named(op, message, tmp_path):
    def damage(document):
        next(node for node in document["nodes"] if node[2] == op)[4].pop()

    with pytest.raises(ValueError, match=message):
        wb.explain(wb.load(rewritten(tmp_path / "a.wb", damage)))


def test_a_damaged_document_is_refused_or_still_readable(tmp_path):
    rng, refused = random.Random(0), 0

    def damage(document):
        holder, key = document, rng.choice(list(document))
        while isinstance(inner := holder[key], list | dict) and inner and rng.random() < 0.9:
            holder, key = (
                inner,
                rng.choice(list(inner) if isinstance(inner, dict) else range(len(inner))),
            )
        holder[key] = rng.choice(
            [None, -1, 0, 3, 2**31, 2**70, "", "bool", [], [2**40] * 2, {}, 0.5]
        )

    for _ in range(600):
        try:
            recording = wb.load(rewritten(tmp_path / "a.wb", damage))
        except ValueError:
            refused += 1
        else:
            assert len(recording.columns().op) == len(list(recording.nodes))
            assert len(recording.sizes("gradient")) == len(list(recording.values))
    assert 200 < refused < 600
