"""The graph of a recording as one view has folded it. The browser keeps the folds."""

from workbench._analysis.graph.folding import fold
from workbench._analysis.graph.outline import Outline
from workbench._recording.recording import Recording
from workbench._views.base.cache import RecentCache
from workbench._views.base.protocol import one_line
from workbench._views.graph import boxes as graph_boxes
from workbench._views.graph import findings
from workbench._views.graph.schema import Folds, Graph

MAX_OUTLINES = 4  # that of a million ops takes over 100 MB


_outlines: RecentCache[Recording, Outline] = RecentCache(MAX_OUTLINES)


def outline_of(recording: Recording, overlay: bool, fresh: bool = True) -> Outline:
    """Unless it has to be `fresh`, a recording that is still growing gives its latest outline."""
    growing = recording.state != "closed"

    def is_valid(known: Outline) -> bool:
        is_recent = known.size == len(recording.nodes) or (growing and not fresh)
        return is_recent and (known.overlay, known.growing) == (overlay, growing)

    return _outlines.get(
        recording, is_valid, lambda: Outline(recording.columns(), overlay, growing)
    )


def structure(recording: Recording, outline: Outline, folds: Folds, ahead: int = 0) -> Graph:
    """The fields of a snapshot that change as a recording grows or its groups open."""
    table = outline.table
    boxes = fold(recording, outline, folds["open"], folds["page"], ahead)
    made = graph_boxes.encode(recording, outline, boxes, folds.get("measure", False)) | {
        "dropped": recording.dropped,
        "live": outline.growing,
        "derived": int((table.backward | table.for_tangent).sum()),
        "pass_count": recording.pass_count,
        "folds": folds,
    }
    if (mentions := findings.mentions(recording, outline, boxes)) is None:
        made["explaining"] = True
    elif mentions:
        made["findings"] = mentions
    if recording.was_stopped and not outline.growing:
        made["stopped"] = True
    if len(table.failed):
        node = recording.nodes[int(table.failed[-1])]
        made["failure"] = {"node": node.index, "error": one_line(node.error or "", 400)}
    return made


def showing(outline: Outline, folds: Folds, node: int | None, value: int | None) -> Folds:
    """Opens whatever hides a node, or else a value. A leaf shows beside its first user."""
    position, value = outline.locate(node, value)
    if position is None and value is not None:
        position = outline.first_user(value)
    path = {} if position is None else outline.path_to(position, folds["page"])
    return {**folds, "open": folds["open"] | path}
