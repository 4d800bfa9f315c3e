"""What a click on a box of a traced function shows, beyond what the box itself has."""

from typing import get_args

import numpy as np

from workbench._analysis.function.stages import Stage
from workbench._function.history import History, KernelLanguage
from workbench._views.base import places
from workbench._views.base.protocol import one_line
from workbench._views.function.schema import Details, Freed, FusedOp
from workbench._views.graph.schema import Box
from workbench._views.tensor import view

MAX_FREED = 12


def has_details(box: Box) -> bool:
    return box["kind"] in ("op", "constant") or "fused" in box


def of_node(history: History, stage: Stage, node: int) -> Details:
    """Of the op, or the fused node, that a drawn node is a part of."""
    if (origin := int(stage.trace_node[node])) < 0:
        return {}
    found: Details = {}
    if stage.is_part[node]:
        parts = np.flatnonzero(stage.trace_node == origin).tolist()
        sources = {x: history.source(stage.trace, origin, x) for x in get_args(KernelLanguage)}
        found["parts"] = [_part(stage, part) for part in parts]
        found["kernels"] = {dialect: text for dialect, text in sources.items() if text}
    if bodies := history.bodies(stage.trace, origin):
        found["bodies"] = [
            {
                "name": one_line(name, 40),
                "ops": body.optimized.node_count(),
                "number": history.met.setdefault(body, len(history.met)),
            }
            for name, body in bodies.items()
        ]
    if stage.is_planned and (freed := _freed(stage, origin))["count"]:
        found["freed"] = freed
    return found


def of_constant(stage: Stage, value: int, tile_bytes: int) -> Details:
    kept = stage.value(value)
    return {} if kept is None else {"constant": view.snapshot(kept, tile_bytes=tile_bytes)}


def _part(stage: Stage, index: int) -> FusedOp:
    node = stage.nodes[index]
    place = places.place(stage, node.site) if node.file else None
    return {"label": one_line(node.op, 40), "value": node.outputs[0], "place": place}


def _freed(stage: Stage, origin: int) -> Freed:
    table = stage.outline.table
    values = [x for x in stage.trace.releases(origin)[0] if not _is_read(stage, x)]

    def label(value: int) -> str:
        maker = int(table.producer[value])
        op = "fused" if stage.is_part[maker] else table.ops[table.op[maker]]
        return one_line(op, 40)

    return {
        "labels": list(map(label, values[:MAX_FREED])),
        "count": len(values),
        "nbytes": int(table.nbytes[values].sum()),
    }


def _is_read(stage: Stage, value: int) -> bool:
    return bool(stage.outline.origin[value] != value)
