"""A still of a tape view's snapshot: the size of the derivative, over a list of the first steps."""

import re

import numpy as np
from PIL import Image

from workbench._base.formats import brief, counted
from workbench._views.base.drawing import (
    LINE_HEIGHT,
    RULE,
    Sheet,
    column_edges,
    heights,
    message,
    plain,
)
from workbench._views.base.palette import ACCENT, MUTED, NAN, TEXT
from workbench._views.base.protocol import shorten
from workbench._views.tape.schema import PassOutline, TapeSnapshot

TITLES = {"reverse": ("Backward pass", "gradient"), "forward": ("Forward mode", "tangent")}

MAX_LINES = 16
WIDTH, CHART_HEIGHT, AXIS_WIDTH, GAP = 520, 56, 56, 24

_POWER = re.compile("[⁻⁰¹²³⁴-⁹]+")
_LOWERED = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")


def draw(snapshot: TapeSnapshot) -> Image.Image:
    if not snapshot["passes"]:
        return message("This tape has run no backward pass.")
    walk = snapshot["passes"][0]
    rows = _rows(walk)
    edges = column_edges(rows, GAP)
    top = 2 * LINE_HEIGHT + CHART_HEIGHT
    sheet = Sheet(max(WIDTH, edges[-1] - GAP), top + len(rows) * LINE_HEIGHT)
    title, noun = TITLES[walk["mode"]]
    steps = counted(walk["length"], "step")
    which = f" {walk['index'] + 1:,}" if walk.get("count", 1) > 1 else ""
    heading = f"{title}{which}, of {steps}. The chart is the size of the {noun} along depth."
    sheet.write((0, 0), heading)
    _draw_chart(sheet, walk, LINE_HEIGHT * 1.5)
    sheet.table(top, rows, edges, lambda _, column: TEXT if column else MUTED)
    return sheet.image


def _rows(walk: PassOutline) -> list[tuple[str, str]]:
    rows = []
    for step in walk["steps"]:
        for i, outgoing in enumerate(step["outgoing"]):
            number = walk["contents"][outgoing["quantity"]["key"]]
            sides = [outgoing["quantity"]["symbol"], outgoing["formula"], number]
            rule = " = ".join(side for side in sides if isinstance(side, str))
            rule = rule.replace(" = ", " += ", 1) if outgoing["sum"] else rule
            rows.append(("" if i else shorten(_plain(step["call"]), 40), shorten(_plain(rule), 72)))
            if note := outgoing.get("note"):
                rows.append(("", shorten(f"    {_plain(note)}", 72)))
    whole = len(rows) <= MAX_LINES and len(walk["steps"]) == walk["length"]
    return rows if whole else [*rows[: MAX_LINES - 1], ("...", "")]


def _plain(formula: str) -> str:
    """The font has no superscripts, and without a sign they would pass for digits."""
    return plain(_POWER.sub(lambda found: "^" + found[0].translate(_LOWERED), formula))


def _draw_chart(sheet: Sheet, walk: PassOutline, top: float) -> None:
    depths, deepest = walk["chart"].get("depths", {}), walk["chart"].get("deepest", walk["length"])

    def x_of(step: int) -> float:
        share = (depths.get(str(step), step) + 0.5) / (deepest + 1)
        return float(AXIS_WIDTH + (WIDTH - AXIS_WIDTH) * share)

    sheet.box((AXIS_WIDTH, top), (WIDTH - AXIS_WIDTH, CHART_HEIGHT), None, RULE)
    for step in walk["chart"]["nonfinite"]:
        sheet.line([(x_of(step), top), (x_of(step), top + CHART_HEIGHT)], NAN)
    if walk["chart"]["nonfinite"]:
        sheet.text((WIDTH - 4, top + 8), "NaN or inf", NAN, "rm")
    if not walk["chart"]["sizes"]:
        return
    steps, sizes = zip(*walk["chart"]["sizes"], strict=True)
    powers = np.log(sizes)
    ys = heights(powers, powers.min(), powers.max(), top + 6, CHART_HEIGHT - 12)
    for size, y in {min(sizes): ys.max(), max(sizes): ys.min()}.items():
        sheet.text((AXIS_WIDTH - 6, y), brief(size), MUTED, "rm")
    points = sorted(zip(map(x_of, steps), ys, strict=True))
    sheet.line([(points[0][0] - 1, points[0][1]), *points], ACCENT)
