"""A still of a graph's snapshot: its outermost boxes, or a model's modules down the page."""

from PIL import Image

from workbench._base.formats import counted
from workbench._views.base.badge import badge_width, draw_badge
from workbench._views.base.drawing import LINE_HEIGHT, RULE, Sheet, plain, text_width
from workbench._views.base.palette import (
    ACCENT,
    ERROR,
    GREEN,
    MUTED,
    PAPER,
    TEXT,
    VIOLET,
    WARNING,
    mix,
)
from workbench._views.base.protocol import shorten
from workbench._views.graph.picture_layout import BOX_HEIGHT, ROW_GAP, TOP, in_columns, in_rows
from workbench._views.graph.schema import Box, Graph, GraphSnapshot, Mention

FILLS = {
    "variable": mix(ACCENT, 0.16),
    "constant": mix(TEXT, 0.09),
    "derivative": mix(WARNING, 0.16),
}
FAILED, FUSED, MODULE = ERROR, mix(GREEN, 0.18), mix(VIOLET, 0.13)
LEAVES = ("variable", "watched", "input", "constant", "derivative", "more")

MAX_KEYS, MAX_LABEL, PADDING = 6, 28, 20


def draw(snapshot: GraphSnapshot | Graph, title: str | None = None) -> Image.Image:
    boxes = {box["id"]: box for box in snapshot["boxes"]}
    inputs = edges_of(snapshot)
    findings = snapshot.get("findings", [])
    badges = {key: finding["kind"] for finding in reversed(findings) for key in finding["boxes"]}

    def width_of(key: str) -> float:
        width = PADDING + max(map(text_width, _lines(boxes[key])))
        return max(width, badge_width(badges[key]) if key in badges else 0)

    frames, arrow = (
        in_rows(inputs, width_of, lambda key: _weight(boxes[key]))
        if _open_models(snapshot)
        else in_columns(inputs, width_of)
    )
    title = title or f"{snapshot.get('title', 'Tape')} of {counted(snapshot['ops'], 'op')}"
    if snapshot.get("stopped"):
        title += " (stopped)"
    if len(frames) < len(inputs):
        title += ", of which only the last are drawn"
    elif _open_models(snapshot):
        title += ", drawn by module"
    if any(box["has_gradient"] for box in boxes.values()):
        title += ". Gradients flowed back along the blue edges."
    if "failure" in snapshot:
        title = f"{title.rstrip('.')}. The red box failed."

    keys = [(finding["kind"], _headline(finding)) for finding in findings[:MAX_KEYS]]
    key_widths = (badge_width(kind) + text_width(headline) for kind, headline in keys)
    right = max((x.left + x.width for x in frames.values()), default=0)
    bottom = max((x.middle + BOX_HEIGHT / 2 + ROW_GAP for x in frames.values()), default=TOP)
    sheet = Sheet(max(right, text_width(title), *key_widths), bottom + len(keys) * LINE_HEIGHT)
    sheet.write((0, 0), title)
    edges = [
        (flows, frames[source], frames[key])
        for key in frames
        for source, flows in inputs[key].items()
        if source in frames
    ]
    for flows, start, end in sorted(edges):  # blue goes over grey
        sheet.line(arrow(start, end), ACCENT if flows else RULE)
    for key, frame in frames.items():
        _draw_box(sheet, boxes[key], *frame)
        if key in badges:
            draw_badge(sheet, (frame[0], frame[1] + BOX_HEIGHT / 2 + 3), badges[key])
    for row, (kind, headline) in enumerate(keys):
        y = bottom + (row + 0.5) * LINE_HEIGHT
        draw_badge(sheet, (0, y), kind)
        sheet.text((badge_width(kind), y), headline)
    return sheet.image


def _headline(finding: Mention) -> str:
    return "  " + shorten(plain(finding["headline"]), 90)


def edges_of(graph: Graph) -> dict[str, dict[str, bool]]:
    """By box that is drawn, its inputs, and whether a gradient went back to each.

    Every group is folded but a model that starts open, of which only the modules are drawn.
    """
    boxes = {box["id"]: box for box in graph["boxes"]}
    models = _open_models(graph)
    outermost: dict[str, str] = {}
    for key, box in boxes.items():
        is_open = box["kind"] == "pages" or key in models  # Pages in sight are always open.
        if not is_open or box["parent"] in outermost:
            outermost[key] = outermost.get(box["parent"] or "", key)
    inputs: dict[str, dict[str, bool]] = {key: {} for key in outermost.values()}
    for key, box in boxes.items():
        for source in box["inputs"] if key in outermost else []:
            start, end = outermost[source], outermost[key]
            is_of_leaf = box["kind"] in LEAVES or boxes[start]["kind"] in LEAVES
            is_replaced = key != end and boxes[end]["inputs"] and is_of_leaf
            if start != end and source not in box.get("holds", []) and not is_replaced:
                flows = box["has_gradient"] and boxes[source]["has_gradient"]
                inputs[end][start] = inputs[end].get(start) or flows
    used = {source for sources in inputs.values() for source in sources}
    inputs = {
        key: x for key, x in inputs.items() if key in used or boxes[key]["kind"] not in LEAVES
    }
    if not models:
        return inputs

    marked = {key for finding in graph.get("findings", []) for key in finding["boxes"]}
    for key in list(inputs)[:-1]:  # The last is the result.
        if key not in marked and _is_detail(boxes[key], models):
            _bypass(inputs, key)
    return inputs


def _is_detail(box: Box, models: set[str]) -> bool:
    if "error" in box or "path" in box or box["kind"] == "repeat":
        return False
    return box["parent"] in models or box["kind"] == "variable" or box["label"] == "constant"


def _weight(box: Box) -> float:
    return box.get("parameters", 0) + box.get("ops", 0) + box["has_gradient"]


def _open_models(graph: Graph) -> set[str]:
    opened = graph["folds"]["open"] if "folds" in graph else {}
    return {box["id"] for box in graph["boxes"] if "path" in box and box["id"] in opened}


def _bypass(inputs: dict[str, dict[str, bool]], key: str) -> None:
    """Takes a box out, and gives its inputs to its users."""
    own = inputs.pop(key)
    for sources in inputs.values():
        if key in sources:
            flows = sources.pop(key)
            sources |= {x: sources.get(x) or (flows and own[x]) for x in own}


def _lines(box: Box) -> tuple[str, str]:
    shape = str(tuple(box["shape"])) if box["shape"] else "scalar"
    shape = "any shape" if box["shape"] is None else shape
    shape = box.get("numbers", {}).get("value", shape)
    if "results" in box:
        shape = f"{len(box['results'])} results"
    elif "result_count" in box and "ops" in box and "numbers" not in box:
        shape = counted(box["ops"], "op")
    if box["value"] < 0:
        shape = "failed" if "error" in box else ""
    label = box["label"]
    if box["kind"] == "repeat":
        label += f" x{box['count']:,}"
    if "fused" in box:
        label += f" {box['ops']} ops"
    # A module's own label says more than the variable that takes its result.
    if "name" in box and (len(box["name"] + label) + 3 <= MAX_LABEL or ": " not in label):
        label = f"{box['name']} = {label}"
    counts = f", {counted(box['parameters'], 'parameter')}" if "parameters" in box else ""
    return shorten(label, MAX_LABEL), shorten(shape, 20) + counts


def _draw_box(sheet: Sheet, box: Box, x: float, y: float, width: float) -> None:
    kinds = {member["kind"] for member in box.get("members", [])}
    kind = kinds.pop() if len(kinds) == 1 else box["kind"]
    outline = FAILED if "error" in box else ACCENT if kind in LEAVES[:3] else RULE
    radius = BOX_HEIGHT // 2 - 1 if kind in LEAVES else 6
    is_module = "path" in box or "parameters" in box
    fill = FUSED if "fused" in box else FILLS.get(kind, MODULE if is_module else PAPER)
    sheet.box((x, y - BOX_HEIGHT / 2), (width, BOX_HEIGHT), fill, outline, radius)
    label, shape = _lines(box)
    sheet.text((x + width / 2, y - 7 if shape else y), label, anchor="mm")
    sheet.text((x + width / 2, y + 8), shape, MUTED, anchor="mm")
