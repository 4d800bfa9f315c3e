"""Saved notebooks hold version 1 snapshots for good. The samples are never regenerated."""

import json
import re
from pathlib import Path
from typing import get_args, get_type_hints, is_typeddict

import numpy as np
import pytest

import workbench as wb
from workbench._views.base import palette
from workbench._views.graph import picture
from workbench._views.graph.schema import GraphSnapshot
from workbench._views.placement import picture as placement_picture
from workbench._views.report import picture as report_picture
from workbench._views.tensor import picture as tensor_picture

SAMPLES = Path(__file__).parent / "samples"


def sample(name):
    return json.loads((SAMPLES / f"{name}.v1.json").read_text())


@pytest.mark.parametrize(
    ("name", "draw", "colours"),
    [
        ("tensor", tensor_picture.draw, [palette.NAN, palette.ABOVE]),
        ("complex", tensor_picture.draw, [palette.NAN, palette.ABOVE]),
        ("results", picture.draw, [picture.ACCENT]),
        ("recording", picture.draw, [picture.ACCENT, picture.FAILED]),
        ("graph", picture.draw, [picture.ACCENT, picture.FILLS["variable"]]),
        ("findings", picture.draw, [palette.NAN, palette.AMBER]),
        ("modules", picture.draw, [picture.ACCENT, picture.FILLS["derivative"]]),
        ("layers", picture.draw, [picture.ACCENT, picture.MODULE]),
        ("stopped", picture.draw, [picture.FILLS["constant"]]),
        ("placement", placement_picture.draw, [placement_picture.REPEATED, placement_picture.HELD]),
        ("report", report_picture.draw, [palette.NAN]),
        ("gains", report_picture.draw, [report_picture.ABOVE, report_picture.BELOW]),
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


def test_new_placement_snapshots_have_every_field_of_version_1(output_of):
    wb.set_logical_cpus(2)
    with wb.record() as recording:
        x = wb.ones(2)
        x.to_device("cpu:1"), x.to_device("cpu:1")
    wb.set_logical_cpus(1)
    new, old = output_of(recording, "placement").snapshot, sample("placement")
    new_fields, old_fields = (set(re.findall(r'"(\w+)":', json.dumps(x))) for x in (new, old))
    assert new_fields >= old_fields


def fields_of(hint):
    """Those of the graph's own types, at any depth."""
    if is_typeddict(hint) and hint.__module__ == GraphSnapshot.__module__:
        for name, inner in get_type_hints(hint).items():
            yield from (name, *fields_of(inner))
    for inner in get_args(hint):
        yield from fields_of(inner)


def test_the_graph_samples_have_every_field_that_the_browser_reads():
    names = ["graph", "results", "recording", "findings", "unexplained", "function", "stopped"]
    names += ["modules", "layers"]
    stored = "".join(json.dumps(sample(name)) for name in names)
    fields = list(fields_of(GraphSnapshot))
    assert "members" in fields
    assert [field for field in fields if f'"{field}":' not in stored] == []
