"""A function or a body as the browser reads it: every pass in brief, and the stages that fit."""

import json
from typing import TypeVar, get_args

import numpy as np

from workbench import _core
from workbench._analysis.function import buffers
from workbench._analysis.function.stages import Stage, transitions
from workbench._function.history import History
from workbench._recording import origins
from workbench._recording.recording import Recording
from workbench._views.base.protocol import encoded_size, one_line
from workbench._views.function import boxes, details, schema
from workbench._views.function.schema import Program
from workbench._views.graph.schema import Box, Change, Folds, Graph
from workbench._views.graph.view import ALLOWANCES, SMALLEST_PREVIEW_BYTES

_Item = TypeVar("_Item")

MAX_KINDS = 8  # of op, in what is said of one pass
MAX_COLUMNS = 120  # of the plan's chart
MAX_OPS_IN_FULL = 5_000  # A longer trace is drawn one stage at a time, as it is asked for.


def program(history: History, shown: int, room: int) -> Program:
    """The stage that is `shown` comes first, then the others, then what a click on it shows."""
    briefs: list[schema.Stage] = []
    stages: dict[int, Stage] = {}
    is_short = history.traced.node_count() <= MAX_OPS_IN_FULL
    for number, (before, after) in enumerate(transitions(history)):
        briefs.append(_brief(history, number, before, after))
        if is_short or number == shown:
            stages[number] = Stage(history, number, before, after)

    first = stages.pop(shown)
    graph, sent_ahead = _fitted(first, (room - encoded_size(briefs)) // 2)
    made = Program(
        stages=briefs, shown=shown, folds=graph["folds"], boxes=[], places=[], details={}, bodies={}
    )
    made = _holding(made, shown, graph)
    for number, stage in stages.items():
        for ahead in dict.fromkeys([sent_ahead, 0]):
            larger = _holding(made, number, boxes.structure(stage, graph["folds"], ahead))
            if encoded_size(larger) <= room * 3 // 4:
                made = larger
                break
    _add_details(made, history, first, graph["boxes"], room)
    return made


def _brief(history: History, number: int, before: _core.Trace, after: _core.Trace) -> schema.Stage:
    name = history.passes[number - 1] if number else "traced"
    tally = _core.tally_changes(before, after) if number else {}
    brief: schema.Stage = {
        "name": one_line(name, 40),
        "ops": after.node_count(),
        "changes": {x: _commonest(tally[x]) for x in get_args(Change) if x in tally},
    }
    plan = _plan(after) if name == "plan" else None
    return brief | {"plan": plan} if plan else brief


def _commonest(counts: dict[str, int]) -> schema.Tally:
    kinds = sorted(counts.items(), key=lambda pair: -pair[1])[:MAX_KINDS]
    named = [(one_line(op, 40), count) for op, count in kinds]
    return {"count": sum(counts.values()), "kinds": named}


def _plan(trace: _core.Trace) -> schema.Plan | None:
    """None if it frees nothing before the call ends."""
    planned, unplanned = buffers.usage(trace, Recording(trace.recording(), origins.TRACE).columns())
    if (planned == unplanned).all():
        return None
    starts = np.linspace(0, len(planned), min(len(planned), MAX_COLUMNS), endpoint=False, dtype=int)
    planned, unplanned = np.maximum.reduceat([planned, unplanned], starts, 1)
    return {"planned": planned.tolist(), "unplanned": unplanned.tolist()}


def _fitted(stage: Stage, room: int) -> tuple[Graph, int]:
    """As much as fits, and how many items it sends ahead of their being opened."""
    for page, ahead in ALLOWANCES:
        made = boxes.structure(stage, Folds(open={}, page=page, overlay=False), ahead)
        if encoded_size(made) <= room:
            break
    return made, ahead


def _holding(made: Program, number: int, graph: Graph) -> Program:
    """With one more stage. Most of its boxes are those of the others, and are sent once."""
    places, place_numbers = _pooled(made["places"], graph["places"])
    own = [
        x | {"place": None if x["place"] is None else place_numbers[x["place"]]}
        for x in graph["boxes"]
    ]
    nodes = [box.pop("node", None) for box in own]
    all_boxes, box_numbers = _pooled(made["boxes"], own)
    stages = list(made["stages"])
    stages[number] = stages[number] | {"drawn": list(zip(box_numbers, nodes, strict=True))}
    return made | {"boxes": all_boxes, "places": places, "stages": stages}


def _pooled(pool: list[_Item], items: list[_Item]) -> tuple[list[_Item], list[int]]:
    """The pool with the items that it lacks, and the position of each item in that."""
    known = {json.dumps(x): (i, x) for i, x in enumerate(pool)}
    numbers = [known.setdefault(json.dumps(x), (len(known), x))[0] for x in items]
    return [x for _, x in known.values()], numbers


def _add_details(
    made: Program, history: History, stage: Stage, drawn: list[Box], room: int
) -> None:
    """Those of the outermost boxes first, while there is room."""
    room -= encoded_size(made)
    for box in sorted(drawn, key=lambda box: box["parent"] is not None):
        if box["kind"] == "constant" and box["shape"]:
            found = details.of_constant(stage, box["value"], SMALLEST_PREVIEW_BYTES)
        elif "fused" in box or (box["kind"] == "op" and not stage.is_part[box["node"]]):
            found = details.of_node(history, stage, box["node"])
        else:
            continue
        if (size := encoded_size({box["id"]: found})) > room:
            return
        if found:
            made["details"][box["id"]], room = found, room - size
        for number in (x["number"] for x in found.get("bodies", [])):
            body = list(history.met)[number]
            inner = {str(number): program(body, len(body.passes), room // 2)}
            if (size := encoded_size(inner)) <= room:
                made["bodies"], room = made["bodies"] | inner, room - size
