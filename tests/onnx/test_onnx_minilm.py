"""A real sentence encoder, from the model hub."""

from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from onnx_models import assert_same, run_in_onnxruntime

import workbench as wb

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples" / "05_onnx.ipynb"
CHECKS = """
assert 0.5 < similarity < 0.9
assert abs(again(ids)["direction"] - direction).max() < 1e-5
share = {other: dict(influence(first, other)) for other in (second, "It happened last night.")}
assert max(share[second], key=share[second].get) in ("doctor", "child", "examined", "hospital")
assert share["It happened last night."]["yesterday"] > share[second]["yesterday"]
"""


def test_it_matches_onnxruntime_and_has_a_scope_for_each_layer():
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    model, rng = wb.onnx.load(path), np.random.default_rng(0)
    for batch, length in (1, 5), (3, 128):
        inputs = {
            "input_ids": rng.integers(1000, 30000, (batch, length)),
            "attention_mask": (np.arange(length) < rng.integers(2, length, (batch, 1))) * 1,
            "token_type_ids": rng.integers(0, 2, (batch, length)),
        }
        with wb.record(budget=0) as recording:
            (found,) = model(**inputs).values()
        (expected,) = run_in_onnxruntime(path, inputs)
        print(f"largest difference {abs(found - expected).max().item():.1e}")
        assert_same([found], [expected], rtol=0, atol=1e-4)
        assert not recording.escapes
        assert wb.array_equal(*wb.function(model)(**inputs).values(), found)
    paths = [node.scope for node in recording.nodes if len(node.scope) > 2]
    layers = dict.fromkeys(path[2][:2] for path in paths if path[1].name == "encoder")
    assert [name for _, name in layers] == [f"layer.{n}" for n in range(6)]


def test_the_notebook_shows_what_it_says():
    notebook = nbformat.read(EXAMPLE, 4)
    notebook.cells.append(nbformat.v4.new_code_cell(CHECKS))
    nbclient.execute(notebook)
