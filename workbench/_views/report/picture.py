"""A still of a report's snapshot: its first findings in full, with their charts."""

import textwrap
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from PIL import Image

from workbench._base.formats import power
from workbench._views.base.badge import badge_width, draw_badge
from workbench._views.base.drawing import LINE_HEIGHT, RULE, Sheet, heights, plain, text_width
from workbench._views.base.palette import ABOVE, BELOW, MUTED, TEAL, TEXT, VIOLET, Colour
from workbench._views.base.protocol import shorten
from workbench._views.report.schema import Finding, Gains, ReportSnapshot

MAX_FINDINGS = 3
COLUMNS, INDENT, GAP = 100, 16, 8
CHART_WIDTH, CHART_HEIGHT, KEY_WIDTH = 320, 4 * LINE_HEIGHT, 200
FACTOR_NAMES = {
    "slope": "slopes",
    "weights": "weights",
    "factors": "other factors",
    "sums": "branches adding up",
    "other": "other ops",
}
COLOURS = {"slope": BELOW, "weights": ABOVE, "factors": TEAL, "sums": VIOLET, "other": RULE}


class _Row(NamedTuple):
    width: float
    height: float
    draw: Callable[[Sheet, float], None]
    """Takes the row's top."""


_SPACE = _Row(0, GAP, lambda sheet, top: None)


def draw(snapshot: ReportSnapshot) -> Image.Image:
    rows = list(_rows(snapshot))
    sheet, top = Sheet(max(row.width for row in rows), sum(row.height for row in rows)), 0.0
    for row in rows:
        row.draw(sheet, top)
        top += row.height
    return sheet.image


def _rows(snapshot: ReportSnapshot) -> Iterator[_Row]:
    shown = snapshot["findings"][:MAX_FINDINGS]
    yield from _paragraph(snapshot["headline"], MUTED if shown else TEXT)
    for finding in shown:
        yield _SPACE
        yield from _finding(finding)
    left_out = snapshot["count"] - len(shown)
    more = f"And {left_out:,} more." if left_out else ""
    for note in filter(None, [more, snapshot["unchecked"]]):
        yield _SPACE
        yield from _paragraph(note, MUTED)


def _finding(finding: Finding) -> Iterator[_Row]:
    kind, lead = finding["kind"], finding["lead"]
    source = finding["place"] and finding["place"]["source"]
    # It has no height, and so stands beside the headline.
    yield _Row(0, 0, lambda sheet, top: draw_badge(sheet, (0, top + LINE_HEIGHT / 2), kind))
    yield from _paragraph(finding["headline"], TEXT, badge_width(kind) + GAP)
    yield from _paragraph(lead and lead + (":" if source else "."), TEXT)
    if source:
        yield _line(shorten(source, COLUMNS), BELOW, INDENT)
    if (library := finding["place"] and finding["place"].get("library")) and library["source"]:
        yield from _paragraph(f"That runs {library['where']}:", TEXT)
        yield _line(shorten(library["source"], COLUMNS), BELOW, INDENT)
    yield from _paragraph(finding["detail"], TEXT)
    yield from _paragraph(finding["fix"], TEXT)
    yield from _paragraph(finding["route"], MUTED)
    if finding["chart"] and finding["chart"]["shares"]:
        height = max(CHART_HEIGHT, (len(finding["chart"]["shares"]) + 1) * LINE_HEIGHT)
        yield _SPACE
        yield _Row(CHART_WIDTH + KEY_WIDTH, height + LINE_HEIGHT, partial(_chart, finding["chart"]))


def _paragraph(text: str, colour: Colour, left: float = 0) -> list[_Row]:
    return [_line(line, colour, left) for line in textwrap.wrap(plain(text), COLUMNS)]


def _line(text: str, colour: Colour, left: float) -> _Row:
    width = left + text_width(text)
    return _Row(width, LINE_HEIGHT, lambda sheet, top: sheet.write((left, top), text, colour))


def _chart(chart: Gains, sheet: Sheet, top: float) -> None:
    stops, shares = np.array(chart["stops"]), chart["shares"]
    lines = [("in all", TEXT, np.sum(list(shares.values()), axis=0))]
    lines += [(FACTOR_NAMES[x], COLOURS[x], np.array(powers)) for x, powers in shares.items()]
    low, high = min(x.min() for *_, x in lines), max(x.max() for *_, x in lines)
    xs = CHART_WIDTH * stops / stops[-1]
    sheet.box((0, top), (CHART_WIDTH, CHART_HEIGHT), None, RULE)
    for row, (name, colour, powers) in reversed(list(enumerate(lines))):
        ys = heights(powers, low, high, top + 4, CHART_HEIGHT - 8)
        sheet.line(list(zip(xs, ys, strict=True)), colour)
        x, y = CHART_WIDTH + GAP, top + (row + 0.5) * LINE_HEIGHT
        sheet.line([(x, y), (x + INDENT, y)], colour)
        sheet.text((x + INDENT + GAP, y), f"{name}: {power(powers[-1])}", MUTED)
    caption = f"The gradient's size over {stops[-1]:,} ops, on a log scale"
    sheet.write((0, top + CHART_HEIGHT), caption, MUTED)
