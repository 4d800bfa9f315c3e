"""Saved notebooks hold version 1 snapshots for good. The samples are never regenerated."""

import json
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from workbench.views import graph_picture, tensor_picture

SAMPLES = Path(__file__).parent / "samples"


def sample(name):
    return json.loads((SAMPLES / f"{name}.v1.json").read_text())


@pytest.mark.parametrize(
    ("name", "draw", "colours"),
    [
        ("tensor", tensor_picture.draw, [tensor_picture.NAN, tensor_picture.ABOVE]),
        ("complex", tensor_picture.draw, [tensor_picture.NAN, tensor_picture.ABOVE]),
        ("results", graph_picture.draw, [graph_picture.ACCENT]),
        ("graph", graph_picture.draw, [graph_picture.ACCENT, graph_picture.FILLS["variable"]]),
    ],
)
def test_a_stored_snapshot_is_drawn(name, draw, colours):
    pixels = np.asarray(draw(sample(name)))
    for colour in colours:
        assert (pixels == colour).all(axis=-1).any()


def test_new_snapshots_have_every_field_of_version_1(output_of):
    w = wb.Variable([1.0, 2.0])
    with wb.GradientTape() as tape:
        w.sum()
    tensor, graph = output_of(w).snapshot, output_of(tape).snapshot
    for new, old in [
        (tensor, sample("tensor")),
        (tensor["summary"], sample("tensor")["summary"]),
        (tensor["tile"], sample("tensor")["tile"]),
        (graph, sample("graph")),
        (graph["boxes"][0], sample("graph")["boxes"][0]),
    ]:
        assert new.keys() >= old.keys()
