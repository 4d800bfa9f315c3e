"""The boxes of one stage: those of the graph view, marked with what the pass did."""

import numpy as np

from workbench._analysis.function import buffers
from workbench._analysis.function.stages import CHANGES, Stage
from workbench._analysis.graph.folding import fold
from workbench._analysis.graph.outline import Item
from workbench._views.base.protocol import Json
from workbench._views.graph import boxes as graph_boxes
from workbench._views.graph.folds import Folds

# Nothing has run, so these say nothing.
_OF_RUNS = ("size", "gradient_size", "nbytes", "device")


def structure(stage: Stage, folds: Folds, ahead: int = 0) -> Json:
    if folds["page"] < 2:
        raise ValueError(f"a page holds at least 2 boxes, not {folds['page']}")
    boxes = fold(stage, stage.outline, folds["open"], folds["page"], ahead)
    made = graph_boxes.encode(stage, stage.outline, boxes)
    for box, encoded in zip(boxes, made["boxes"], strict=True):
        encoded |= {"seconds": None} | (_marks(stage, box.item) if box.item else {})
        for field in _OF_RUNS:
            encoded.pop(field, None)
        if box.item and stage.is_fused(box.item) and _is_continued(stage, box.item):
            encoded.pop("name", None)
        for leaf in [encoded, *encoded.get("members", [])]:
            if leaf["kind"] == "watched":
                leaf["kind"] = "input"
                leaf["label"] = leaf["label"] if stage.values[leaf["value"]].name else "outer value"
    _mark_abandoned_constants(made["boxes"])
    return made | {"ops": stage.trace.node_count(), "folds": folds}


def _marks(stage: Stage, item: Item) -> Json:
    nodes = stage.nodes_in(item)
    first, is_fused = int(nodes[0]), stage.is_fused(item)
    marks: Json = {"fused": True} if is_fused else {}
    counts = np.bincount(stage.change[nodes], minlength=len(CHANGES)).tolist()
    tally = {change: count for change, count in zip(CHANGES, counts, strict=True) if count}
    if len(tally) == 1 and tally.keys() <= {"removed", "added"}:
        marks["change"] = next(iter(tally))
    elif item.kind != "op" and not is_fused and tally.keys() != {"none"}:
        marks["changes"] = {change: count for change, count in tally.items() if change != "none"}
    if item.kind != "op":
        return marks
    if stage.assigned[first] >= 0:
        name = stage.values[int(stage.assigned[first])].name
        marks["label"] = graph_boxes.one_line(f"assign {name}" if name else "assign", 80)
    elif stage.is_planned and stage.trace_node[first] >= 0 and not stage.is_part[first]:
        op = stage.nodes[first].op
        marks |= (
            {"in_place": True}
            if buffers.overwrites(stage.trace, stage.trace_node[first], op)
            else {}
        )
    return marks


def _is_continued(stage: Stage, item: Item) -> bool:
    """Whether the call that its last op belongs to has more, such as the division in a mean."""
    sites = stage.outline.table.site[stage.outline.nodes[item.stop - 1 : item.stop + 1]]
    return len(sites) == 2 and bool(sites[0] == sites[1])


def _mark_abandoned_constants(boxes: list[Json]) -> None:
    """Those that only removed ops read go with them."""
    read = {key for box in boxes if box.get("change") != "removed" for key in box["inputs"]}
    for box in boxes:
        if box["kind"] == "constant" and box["id"] not in read:
            box["change"] = "removed"
