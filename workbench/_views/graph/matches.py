"""One match of a search, as the browser reads it."""

from workbench._analysis.graph.node_search import search
from workbench._analysis.graph.outline import Outline
from workbench._recording.recording import Recording
from workbench._views.base.protocol import one_line
from workbench._views.graph.boxes import MAX_PATH
from workbench._views.graph.schema import Match


def match(recording: Recording, outline: Outline, text: str, at: int) -> Match:
    """How many there are, and match number `at`, which wraps around."""
    nodes, modules = search(recording, outline, text)
    if not len(nodes):
        return {"count": 0, "node": None}
    node, module = int(nodes[at % len(nodes)]), int(modules[at % len(nodes)])
    made: Match = {"count": len(nodes), "node": node}
    table = outline.table
    home = module if module >= 0 else int(outline.module_of[table.scope[node]])
    if home >= 0:
        made["path"] = one_line(table.scope_paths[home] or "", MAX_PATH)
        made["is_module"] = module >= 0
    return made
