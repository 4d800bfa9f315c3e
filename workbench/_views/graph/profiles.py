"""The tables of the profiler as the browser reads them."""

from collections import Counter
from collections.abc import Mapping

from workbench._adapters.labels import label_of
from workbench._analysis.graph.module_profile import ModuleRow, module_profile
from workbench._analysis.graph.outline import Outline
from workbench._analysis.graph.profile import Row, profile
from workbench._recording.recording import Recording
from workbench._views.base.places import place
from workbench._views.base.protocol import one_line
from workbench._views.graph import schema
from workbench._views.graph.boxes import MAX_PATH, rounded

Limits = Mapping[schema.Grouping, int]
SAVED_ROWS: Limits = {"op": 10, "line": 10, "module": 24}
MAX_ROWS: Limits = {"op": 500, "line": 500, "module": 2000}


def saved(recording: Recording, outline: Outline) -> dict[schema.Grouping, schema.Profile]:
    """The head of each table. There is none by module unless a module ran."""
    tables = {by: table_of(recording, outline, by, SAVED_ROWS) for by in SAVED_ROWS}
    return {by: table for by, table in tables.items() if by != "module" or table["count"]}


def table_of(
    recording: Recording, outline: Outline, by: schema.Grouping, limits: Limits = MAX_ROWS
) -> schema.Profile:
    if by == "module":
        return _by_module(module_profile(recording, outline), limits[by])
    table = outline.table
    found = profile(table, by)
    ops = [table.ops[table.op[row.slowest]] for row in found]
    sharers = Counter(map(label_of, set(ops)))
    rows = []
    for op, row in zip(ops, found[: limits[by]], strict=False):
        # PyTorch's kernels keep their own names where two rows would read the same.
        label = op if "." in op and sharers[label_of(op)] > 1 else label_of(op)
        rows.append(made := _row(one_line(label, 60), row))
        if by == "line":
            line = place(recording, table.sites[table.site[row.slowest]])
            made |= {"label": line["where"], "source": one_line(line["source"] or "", 80)}
            if library := line.get("library"):
                made["library"] = library | {"source": one_line(library["source"] or "", 80)}
    total = sum(row.total_seconds for row in found)
    return {"rows": rows, "count": len(found), "seconds": rounded(total)}


def _by_module(found: list[ModuleRow], limit: int) -> schema.Profile:
    """The outermost come first for the room, so that no row lacks its parent."""
    used = [i for i, x in enumerate(found) if x.module.calls or x.costs.slowest >= 0]
    ranked = sorted(used, key=lambda i: (found[i].module.depth, -found[i].costs.total_seconds))
    rows = []
    for i in sorted(ranked[:limit], key=lambda i: (found[i].module.path is None, i)):
        module, costs, parameters, flops, backward_flops = found[i]
        made = _row(one_line(module.label, 60), costs)
        made["module"] = {
            "id": i,
            "parent": module.parent if module.parent >= 0 else None,
            "path": module.path and one_line(module.path, MAX_PATH),
            "parameters": parameters,
            "flops": int(flops),
            "backward_flops": int(backward_flops),
        }
        rows.append(made)
    total = sum(x.costs.total_seconds for x in found if x.module.parent < 0)
    return {"rows": rows, "count": len(used), "seconds": rounded(total)}


def _row(label: str, row: Row) -> schema.ProfileRow:
    made: schema.ProfileRow = {
        "label": label,
        "calls": row.calls,
        "nbytes": row.nbytes,
        "node": row.slowest,
        "seconds": rounded(row.seconds),
        "backward": rounded(row.backward_seconds),
    }
    if row.update_seconds:
        made["update"] = rounded(row.update_seconds)
    return made
