import base64
import json
from pathlib import Path

import numpy as np
import pytest
from numpy import inf, nan

import workbench as wb
from workbench._analysis.tensor.difference import difference
from workbench._views.base import palette, registry, retention
from workbench._views.base.protocol import MIME_TYPE
from workbench._views.tensor import picture

SAMPLES = Path(__file__).parent / "samples"


def bundle(a, b):
    return wb.show(a, compare=b)._repr_mimebundle_()[0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ([1, nan, inf, nan, inf], [0.5, nan, inf, 1, -inf], [0.5, 0, 0, nan, inf]),
        (np.uint8([0, 200]), np.uint8([255, 100]), [-255, 100]),
        ([2**62 + 1, -(2**63)], [2**62, 2**63 - 1], [1, -(2.0**64)]),
        (np.uint64([2**63 + 5]), np.int64([2**63 - 1]), [6]),
        ([True, False], [False, True], [1, -1]),
        (np.float16([6e4]), np.float16([-6e4]), [12e4]),
        (np.float32(0.1), 0.1, float(np.float32(0.1)) - 0.1),
        ([1 + 2j], [1], [2j]),
    ],
)
def test_a_difference_is_zero_only_where_they_agree(a, b, expected):
    np.testing.assert_array_equal(difference(np.asarray(a), np.asarray(b)), expected)


def test_both_sides_share_a_scale_and_the_difference_has_its_own():
    snapshot = bundle(wb.Variable([1.0, 2.0], name="w"), np.float32([1, -6]))[MIME_TYPE]
    assert (snapshot["a"]["name"], snapshot["b"]["library"], snapshot["id"]) == ("w", "NumPy", None)
    assert snapshot["a"]["scale"] == snapshot["b"]["scale"] == {"origin": 0, "reach": 6}
    gap = snapshot["difference"]
    assert base64.b64decode(gap["tile"]["data"]) == np.float32([0, 8]).tobytes()
    assert gap["scale"] == {"origin": 0, "reach": 8}


@pytest.mark.parametrize("shape", [(), (0, 3), (57, 58), (700, 900)])
def test_a_comparison_is_at_most_100_kb(shape):
    data = bundle(wb.random.normal(shape), wb.random.normal(shape))
    assert len(json.dumps(data, allow_nan=False)) <= 100_000


def test_a_comparison_answers_while_both_tensors_are_held():
    a, b = wb.ones((300, 300)), np.ones((300, 300))
    b[123, 45] = 0
    output_id = bundle(a, b)[MIME_TYPE]["id"]
    request = {"view": output_id, "method": "find", "args": {"part": "difference", "target": "max"}}
    assert registry.respond(request).data["result"] == {"index": (123, 45)}
    del a
    assert registry.respond(request).data["result"] == {"index": (123, 45)}
    retention.release_all()
    assert "no longer holds" in registry.respond(request).data["error"]


def test_what_cannot_be_compared_is_named():
    with pytest.raises(ValueError, match=r"show: cannot compare the shapes \(2,\) and \(2, 1\)"):
        wb.show(wb.ones(2), compare=wb.ones((2, 1)))
    with pytest.raises(TypeError, match="got Tensor and str"):
        wb.show(wb.ones(2), compare="b")


def test_a_stored_comparison_is_drawn():
    snapshot = json.loads((SAMPLES / "comparison.v1.json").read_text())
    assert (np.asarray(picture.draw_comparison(snapshot)) == palette.ABOVE).all(-1).any()


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("wb.show(b, compare=a)", ["b", "a"]),
        ("alias = a\nwb.show(compare=b,\n        obj=alias)", ["alias", "b"]),
        ("wb.show(b + 1, compare=a.astype(wb.float16))", ["(b + 1)", "a.astype(wb.float16)"]),
        ("wb.show(new.weight, compare=old.weight)", ["new.weight", "old.weight"]),
        ("def diff(a, b): return wb.show(a, compare=b)\ndiff(b, a)", ["b", "a"]),
        ("(lambda p, q: wb.show(p, compare=q))(new.weight, old.weight)", ["p", "q"]),
        ("wb.show(*[b + 1], **{'compare': a})", ["first", "a"]),
    ],
)
def test_the_two_sides_have_the_users_names(shell, code, names):
    shell.run_cell("a, b = wb.ones(2), wb.zeros(2)")
    shell.run_cell("old, new = wb.nn.Linear(2, 2), wb.nn.Linear(2, 2)")
    snapshot = shell.run_cell(code).result._snapshot()
    assert [snapshot[side]["name"] for side in "ab"] == names
