"""The boxes of one stage: those of the graph view, marked with what the pass did."""

import numpy as np

from workbench._analysis.function import buffers
from workbench._analysis.function.stages import CHANGES, Stage
from workbench._analysis.graph.folding import fold
from workbench._analysis.graph.outline import Item
from workbench._views.base.protocol import one_line
from workbench._views.graph import boxes as graph_boxes
from workbench._views.graph import schema
from workbench._views.graph.schema import Folds


def structure(stage: Stage, folds: Folds, ahead: int = 0) -> schema.Graph:
    boxes = fold(stage, stage.outline, folds["open"], folds["page"], ahead)
    made = graph_boxes.encode(stage, stage.outline, boxes)
    for box, encoded in zip(boxes, made["boxes"], strict=True):
        encoded["seconds"] = None  # Nothing has run, so neither this nor these say anything.
        encoded.pop("size", None)
        encoded.pop("gradient_size", None)
        encoded.pop("nbytes", None)
        encoded.pop("device", None)
        if box.item:
            _mark(encoded, stage, box.item)
        if box.item and stage.is_fused(box.item) and _is_continued(stage, box.item):
            encoded.pop("name", None)
        for leaf in [encoded, *encoded.get("members", [])]:
            if leaf["kind"] == "watched":
                leaf["kind"] = "input"
                leaf["label"] = leaf["label"] if stage.values[leaf["value"]].name else "outer value"
    _mark_abandoned_constants(made["boxes"])
    return made | {"ops": stage.trace.node_count(), "folds": folds}


def _mark(box: schema.Box, stage: Stage, item: Item) -> None:
    nodes = stage.outline.nodes[item.start : item.stop]
    first, is_fused = int(nodes[0]), stage.is_fused(item)
    if is_fused:
        box["fused"] = True
    counts = zip(CHANGES, np.bincount(stage.change[nodes]).tolist(), strict=False)
    tally = {change: count for change, count in counts if count and change != "none"}
    if tally.get("removed") == len(nodes):
        box["change"] = "removed"
    elif tally.get("added") == len(nodes):
        box["change"] = "added"
    elif item.kind != "op" and not is_fused and tally:
        box["changes"] = tally
    if item.kind != "op":
        return
    if stage.assigned[first] >= 0:
        name = stage.values[int(stage.assigned[first])].name
        box["label"] = one_line(f"assign {name}" if name else "assign", 80)
    elif stage.is_planned and stage.trace_node[first] >= 0 and not stage.is_part[first]:
        op = stage.nodes[first].op
        if buffers.overwrites(stage.trace, stage.trace_node[first], op):
            box["in_place"] = True


def _is_continued(stage: Stage, item: Item) -> bool:
    """Whether the call that its last op belongs to has more, such as the division in a mean."""
    sites = stage.outline.table.site[stage.outline.nodes[item.stop - 1 : item.stop + 1]]
    return len(sites) == 2 and bool(sites[0] == sites[1])


def _mark_abandoned_constants(boxes: list[schema.Box]) -> None:
    """Those that only removed ops read go with them."""
    read = {key for box in boxes if box.get("change") != "removed" for key in box["inputs"]}
    for box in boxes:
        if box["kind"] == "constant" and box["id"] not in read:
            box["change"] = "removed"
