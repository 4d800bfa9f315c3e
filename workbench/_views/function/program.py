"""A function or a body as the browser reads it: every pass in brief, and the stages that fit."""

import json
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from workbench import _core
from workbench._analysis.function import buffers
from workbench._analysis.function.stages import Stage
from workbench._function.history import History
from workbench._recording import origins
from workbench._recording.recording import Recording
from workbench._views.base.protocol import Json, encoded_size
from workbench._views.function import boxes, details
from workbench._views.graph import boxes as graph_boxes
from workbench._views.graph.folds import Folds
from workbench._views.graph.view import ALLOWANCES, SMALLEST_PREVIEW_BYTES

MAX_KINDS = 8  # of op, in what is said of one pass
MAX_COLUMNS = 120  # of the plan's chart
MAX_OPS_IN_FULL = 5_000  # A longer trace is drawn one stage at a time, as it is asked for.


def program(history: History, shown: int, room: int) -> Json:
    """The stage that is `shown` comes first, then the others, then what a click on it shows."""
    briefs: list[Json] = []
    stages: dict[int, Stage] = {}
    is_short = history.traced.node_count() <= MAX_OPS_IN_FULL
    for number, (before, after) in enumerate(_pairs(history)):
        briefs.append(_brief(history, number, before, after))
        if is_short or number == shown:
            stages[number] = Stage(history, number, before, after)

    made: Json = {"stages": briefs, "shown": shown, "boxes": [], "places": []}
    made |= {"details": {}, "bodies": {}}
    first = stages.pop(shown)
    graph = _fitted(first, (room - encoded_size(made)) // 2)
    made = _holding(made, shown, graph)
    for number, stage in stages.items():
        for ahead in dict.fromkeys([graph["ahead"], 0]):
            larger = _holding(made, number, boxes.structure(stage, graph["folds"], ahead))
            if encoded_size(larger) <= room * 3 // 4:
                made = larger
                break
    _add_details(made, history, first, graph["boxes"], room)
    return made


def _pairs(history: History) -> Iterator[tuple[_core.Trace, _core.Trace]]:
    yield history.traced, history.traced
    yield from pairwise(history.stages())


def _brief(history: History, number: int, before: _core.Trace, after: _core.Trace) -> Json:
    name = history.passes[number - 1] if number else "traced"
    tally = _core.tally_changes(before, after) if number else {}
    brief = {
        "name": graph_boxes.one_line(name, 40),
        "ops": after.node_count(),
        "changes": {change: _commonest(counts) for change, counts in tally.items()},
    }
    plan = _plan(after) if name == "plan" else None
    return brief | {"plan": plan} if plan else brief


def _commonest(counts: dict[str, int]) -> Json:
    kinds = sorted(counts.items(), key=lambda pair: -pair[1])[:MAX_KINDS]
    named = [[graph_boxes.one_line(op, 40), count] for op, count in kinds]
    return {"count": sum(counts.values()), "kinds": named}


def _plan(trace: _core.Trace) -> Json | None:
    """None if it frees nothing before the call ends."""
    used = buffers.usage(trace, Recording(trace.recording(), origins.TRACE).columns())
    if (used.planned == used.unplanned).all():
        return None
    count = len(used.planned)
    starts = np.linspace(0, count, min(count, MAX_COLUMNS), endpoint=False, dtype=int)
    return {name: np.maximum.reduceat(x, starts).tolist() for name, x in used._asdict().items()}


def _fitted(stage: Stage, room: int) -> Json:
    for page, ahead in ALLOWANCES:
        made = boxes.structure(stage, Folds(open={}, page=page, overlay=False), ahead)
        if encoded_size(made) <= room:
            break
    return made | {"ahead": ahead}


def _holding(made: Json, number: int, graph: Json) -> Json:
    """With one more stage. Most of its boxes are those of the others, and are sent once."""
    pools = {
        key: {json.dumps(x): i for i, x in enumerate(made[key])} for key in ("boxes", "places")
    }

    def pooled(key: str, item: Json) -> int:
        return pools[key].setdefault(json.dumps(item), len(pools[key]))

    places = [pooled("places", place) for place in graph["places"]]
    drawn = []
    for box in map(dict, graph["boxes"]):
        node = box.pop("node", None)
        box["place"] = None if box["place"] is None else places[box["place"]]
        drawn.append([pooled("boxes", box), node])
    stages = list(made["stages"])
    stages[number] = stages[number] | {"drawn": drawn}
    items = {key: list(map(json.loads, pool)) for key, pool in pools.items()}
    return made | items | {"stages": stages, "folds": graph["folds"]}


def _add_details(made: Json, history: History, stage: Stage, drawn: list[Json], room: int) -> None:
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
