"""A still of a graph's snapshot: its outermost boxes in columns, the result on the right."""

from graphlib import TopologicalSorter

from PIL import Image

from workbench._base.formats import counted
from workbench._views.base.badge import badge_width, draw_badge
from workbench._views.base.drawing import LINE_HEIGHT, RULE, Point, Sheet, plain, text_width
from workbench._views.base.palette import ACCENT, ERROR, GREEN, MUTED, PAPER, TEXT, WARNING, mix
from workbench._views.base.protocol import shorten
from workbench._views.graph.schema import Box, Graph, GraphSnapshot, Mention

FILLS = {
    "variable": mix(ACCENT, 0.16),
    "constant": mix(TEXT, 0.09),
    "derivative": mix(WARNING, 0.16),
}
FAILED, FUSED = ERROR, mix(GREEN, 0.18)
LEAVES = ("variable", "watched", "input", "constant", "derivative", "more")

MAX_COLUMNS, MAX_BOXES, MAX_KEYS, MAX_LABEL = 10, 24, 6, 28
BOX_HEIGHT, ROW_GAP, COLUMN_GAP, PADDING = 38, 14, 30, 20
TOP = LINE_HEIGHT + 8


def draw(snapshot: GraphSnapshot | Graph, title: str | None = None) -> Image.Image:
    boxes = {box["id"]: box for box in snapshot["boxes"]}
    inputs = edges_of(snapshot)
    columns = _columns(inputs)
    title = title or f"{snapshot.get('title', 'Tape')} of {counted(snapshot['ops'], 'op')}"
    if snapshot.get("stopped"):
        title += " (stopped)"
    if sum(map(len, columns)) < len(inputs):
        title += ", of which only the last are drawn"
    elif _open_models(snapshot):
        title += ", drawn by module"
    if any(box["has_gradient"] for box in boxes.values()):
        title += ". Gradients flowed back along the blue edges."
    if "failure" in snapshot:
        title = f"{title.rstrip('.')}. The red box failed."

    findings = snapshot.get("findings", [])
    badges = {key: finding["kind"] for finding in reversed(findings) for key in finding["boxes"]}

    # Each box's left edge, middle and width.
    frames: dict[str, tuple[float, float, float]] = {}
    tallest = max(map(len, columns), default=0)
    x = 0.0
    for column in columns:
        width = PADDING + max(text_width(line) for key in column for line in _lines(boxes[key]))
        width = max([width, *(badge_width(badges[key]) for key in column if key in badges)])
        for row, key in enumerate(column):
            frames[key] = (x, TOP + BOX_HEIGHT / 2 + row * (BOX_HEIGHT + ROW_GAP), width)
        x += width + COLUMN_GAP

    keys = [(finding["kind"], _headline(finding)) for finding in findings[:MAX_KEYS]]
    key_widths = (badge_width(kind) + text_width(headline) for kind, headline in keys)
    bottom = TOP + tallest * (BOX_HEIGHT + ROW_GAP)
    sheet = Sheet(
        max(x - COLUMN_GAP, text_width(title), *key_widths), bottom + len(keys) * LINE_HEIGHT
    )
    sheet.write((0, 0), title)
    edges = [
        (flows, frames[source], frames[key])
        for key in frames
        for source, flows in inputs[key].items()
        if source in frames
    ]
    for flows, (left, middle, width), (x, y, _) in sorted(edges):  # blue goes over grey
        sheet.line(_arrow((left + width, middle), (x, y)), ACCENT if flows else RULE)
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
        for source in box["inputs"]:
            start, end = outermost[source], outermost[key]
            if start != end:
                flows = box["has_gradient"] and boxes[source]["has_gradient"]
                inputs[end][start] = inputs[end].get(start) or flows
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


def _columns(inputs: dict[str, dict[str, bool]]) -> list[list[str]]:
    """Puts each box just left of its first user, and keeps those nearest to the results."""
    depth = dict.fromkeys(inputs, 0)
    for key in reversed(list(TopologicalSorter(inputs).static_order())):
        for source in inputs[key]:
            depth[source] = max(depth[source], depth[key] + 1)
    nearest = sorted(inputs, key=lambda key: (depth[key], not inputs[key]))[:MAX_BOXES]
    columns = ([key for key in nearest if depth[key] == d] for d in reversed(range(MAX_COLUMNS)))
    return [column for column in columns if column]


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
    return shorten(label, MAX_LABEL), shorten(shape, 20)


def _arrow(start: Point, end: Point) -> list[Point]:
    """Runs between the rows when it skips a column."""
    (x0, y0), (x1, y1) = start, end
    path = [start]
    if x1 - x0 > COLUMN_GAP + 1:
        lane = y0 + (BOX_HEIGHT + ROW_GAP) / 2
        path += [(x0 + COLUMN_GAP / 2, lane), (x1 - COLUMN_GAP * 0.7, lane)]
    return [*path, (x1 - 8, y1), end, (x1 - 4, y1 - 3), end, (x1 - 4, y1 + 3)]


def _draw_box(sheet: Sheet, box: Box, x: float, y: float, width: float) -> None:
    kinds = {member["kind"] for member in box.get("members", [])}
    kind = kinds.pop() if len(kinds) == 1 else box["kind"]
    outline = FAILED if "error" in box else ACCENT if kind in LEAVES[:3] else RULE
    radius = BOX_HEIGHT // 2 - 1 if kind in LEAVES else 6
    fill = FUSED if "fused" in box else FILLS.get(kind, PAPER)
    sheet.box((x, y - BOX_HEIGHT / 2), (width, BOX_HEIGHT), fill, outline, radius)
    label, shape = _lines(box)
    sheet.text((x + width / 2, y - 7 if shape else y), label, anchor="mm")
    sheet.text((x + width / 2, y + 8), shape, MUTED, anchor="mm")
