"""A still of a tape view's snapshot: the size of the derivative, over a list of the first steps."""

import math
import unicodedata

from PIL import Image

from workbench._analysis.tensor.tiles import brief
from workbench._views.base.drawing import ACCENT, LINE_HEIGHT, MUTED, NAN, RULE, Sheet, text_width
from workbench._views.base.protocol import Json, shorten

TITLES = {"reverse": ("Backward pass", "gradient"), "forward": ("Forward mode", "tangent")}

MAX_LINES = 16
WIDTH, CHART_HEIGHT, AXIS_WIDTH, GAP = 520, 56, 56, 24
# Pillow's own font has little beyond ASCII.
_PLAIN = str.maketrans(
    {"∂": "d", "−": "-", "·": "*", "ᵀ": ".T", "²": "^2", "≠": "!=", "≤": "<=", "≥": ">="}
    | {"σ": "sigmoid", "Φ": "Phi", "φ": "phi", "\N{PRIME}": "'"}
)


def draw(snapshot: Json) -> Image.Image:
    if not snapshot["passes"]:
        text = "This tape has run no backward pass."
        sheet = Sheet(text_width(text), LINE_HEIGHT)
        sheet.text((0, LINE_HEIGHT / 2), text)
        return sheet.image

    walk = snapshot["passes"][0]
    rows = _rows(walk)
    indent = GAP + max((text_width(call) for call, _ in rows), default=0)
    width = max([WIDTH, *(indent + text_width(rule) for _, rule in rows)])
    top = 2 * LINE_HEIGHT + CHART_HEIGHT
    sheet = Sheet(width, top + len(rows) * LINE_HEIGHT)
    title, noun = TITLES[walk["mode"]]
    steps = f"{walk['length']:,} step{'' if walk['length'] == 1 else 's'}"
    which = f" {walk['index'] + 1:,}" if walk.get("count", 1) > 1 else ""
    heading = f"{title}{which}, of {steps}. The chart is the size of the {noun} along depth."
    sheet.text((0, LINE_HEIGHT / 2), heading)
    _draw_chart(sheet, walk, LINE_HEIGHT * 1.5)
    for row, (call, rule) in enumerate(rows):
        y = top + (row + 0.5) * LINE_HEIGHT
        sheet.text((0, y), call, MUTED)
        sheet.text((indent, y), rule)
    return sheet.image


def _rows(walk: Json) -> list[tuple[str, str]]:
    rows = []
    for step in walk["steps"]:
        for i, outgoing in enumerate(step["outgoing"]):
            number = walk["contents"][outgoing["quantity"]["key"]]
            sides = [outgoing["quantity"]["symbol"], outgoing["formula"], number]
            rule = " = ".join(side for side in sides if isinstance(side, str))
            rule = rule.replace(" = ", " += ", 1) if outgoing["sum"] else rule
            rows.append((_plain("" if i else step["call"], 40), _plain(rule, 72)))
    whole = len(rows) <= MAX_LINES and len(walk["steps"]) == walk["length"]
    return rows if whole else [*rows[: MAX_LINES - 1], ("...", "")]


def _plain(text: str, length: int) -> str:
    return shorten(unicodedata.normalize("NFKC", text.translate(_PLAIN)), length)


def _draw_chart(sheet: Sheet, walk: Json, top: float) -> None:
    depths, deepest = walk["chart"].get("depths", {}), walk["chart"].get("deepest", walk["length"])

    def x_of(step: int) -> float:
        share = (depths.get(str(step), step) + 0.5) / (deepest + 1)
        return float(AXIS_WIDTH + (WIDTH - AXIS_WIDTH) * share)

    sheet.box((AXIS_WIDTH, top), (WIDTH - AXIS_WIDTH, CHART_HEIGHT), None, RULE)
    for step in walk["chart"]["nonfinite"]:
        sheet.line([(x_of(step), top), (x_of(step), top + CHART_HEIGHT)], NAN)
    if walk["chart"]["nonfinite"]:
        sheet.text((WIDTH - 4, top + 8), "NaN or inf", NAN, "rm")
    sizes = walk["chart"]["sizes"]
    if not sizes:
        return
    low, high = min(size for _, size in sizes), max(size for _, size in sizes)

    def y_of(size: float) -> float:
        span = math.log(high) - math.log(low)
        share = (math.log(size) - math.log(low)) / span if span else 0.5
        return top + 6 + (CHART_HEIGHT - 12) * (1 - share)

    for size in {low, high}:
        sheet.text((AXIS_WIDTH - 6, y_of(size)), brief(size), MUTED, "rm")
    points = sorted((x_of(step), y_of(size)) for step, size in sizes)
    sheet.line([(points[0][0] - 1, points[0][1]), *points], ACCENT)
