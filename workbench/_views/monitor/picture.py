"""A still of a monitor's snapshot: its progress, its curves, and its first layers and modules."""

import base64
import textwrap
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from workbench._analysis.monitor.layer_statistics import ABSENT, NOT_KEPT, UNCOUNTED
from workbench._base.formats import brief, percent, rough
from workbench._views.base.drawing import LINE_HEIGHT, RULE, Point, Sheet, heights
from workbench._views.base.palette import ACCENT, MUTED, NAN, TEXT, Colour
from workbench._views.base.protocol import shorten
from workbench._views.monitor.schema import Curve, MonitorSnapshot

FLOAT64 = "f8:"
"""What stands before numbers that are encoded as float64."""

BAND = (187, 214, 242)

WIDTH, LINE_LENGTH = 640, 105
CHARTS_ACROSS, MAX_CHARTS, PLOT_HEIGHT, AXIS_WIDTH = 3, 6, 64, 48
CHART_HEIGHT = PLOT_HEIGHT + 1.5 * LINE_HEIGHT
MAX_LAYERS = 8
TABLE_COLUMNS = [0, 170, 265, 370, 505]
NONFINITE = "NaN or inf"


def draw(snapshot: MonitorSnapshot) -> Image.Image:
    lines, curves = _lines(snapshot), snapshot["curves"][:MAX_CHARTS]
    layers, modules = _layer_rows(snapshot), _module_rows(snapshot)
    rows = [*layers, *([[]] if layers and modules else []), *modules]
    headings = {0, len(rows) - len(modules)}
    charts_top = len(lines) * LINE_HEIGHT
    table_top = charts_top + -(-len(curves) // CHARTS_ACROSS) * CHART_HEIGHT
    sheet = Sheet(WIDTH, table_top + len(rows) * LINE_HEIGHT)
    for i, (text, colour) in enumerate(lines):
        sheet.write((0, i * LINE_HEIGHT), text, colour)
    for i, curve in enumerate(curves):
        width = WIDTH / min(len(curves), CHARTS_ACROSS)
        row, column = divmod(i, CHARTS_ACROSS)
        corner = column * width, charts_top + row * CHART_HEIGHT
        _draw_chart(sheet, curve, _across(snapshot), corner, width)

    def colour_at(row: int, column: int) -> Colour:
        return MUTED if row in headings else NAN if rows[row][column].endswith(NONFINITE) else TEXT

    sheet.table(table_top, rows, TABLE_COLUMNS, colour_at)
    return sheet.image


def _lines(snapshot: MonitorSnapshot) -> list[tuple[str, Colour]]:
    planned = f" of {snapshot['planned']:,}" if snapshot["planned"] else ""
    progress = f"{snapshot['state'].capitalize()} at step {snapshot['count']:,}{planned}"
    if snapshot["count"]:
        progress += f", {snapshot['count'] / snapshot['seconds']:,.1f} steps/s"
    texts = [(progress, TEXT)]
    if nonfinite := snapshot["nonfinite"]:
        texts += [(nonfinite["symptom"], NAN), (nonfinite["finding"] or "", TEXT)]
    texts += [(note, MUTED) for note in snapshot["notes"]]
    return [(line, ink) for text, ink in texts for line in textwrap.wrap(text, LINE_LENGTH)]


def _layer_rows(snapshot: MonitorSnapshot) -> list[list[str]]:
    if not snapshot["frames"] or not snapshot["layers"]:
        return []
    at = f"At step {snapshot['frames'][-1]:,}"
    rows = [[at, "gradient norm", "update / weight", "weights", "gradients"]]
    for layer in snapshot["layers"][:MAX_LAYERS]:
        sizes = [_size(_floats(layer[key])[-1]) for key in ("norms", "updates")]
        ranges = _floats(layer["ranges"])[-4:].reshape(2, 2)
        shares = _floats(layer["nonfinite"])[-2:] if layer.get("nonfinite") else [0, 0]
        spreads = map(_spread, ranges, shares)
        rows.append([shorten(layer["name"], 26), *sizes, *spreads])
    return [*rows, *_more(snapshot["page"]["total"])]


def _module_rows(snapshot: MonitorSnapshot) -> list[list[str]]:
    if not (modules := snapshot.get("activations")):
        return []
    rows = [["Activations", "mean", "deviation", "zeros", "range"]]
    for module in modules[:MAX_LAYERS]:
        mean, std, zeros = (_floats(module[key])[-1] for key in ("means", "deviations", "zeros"))
        numbers = ["-" if np.isnan(x) else brief(float(x)) for x in (mean, std)]
        nonfinite = _floats(module["nonfinite"])[-1] if module["nonfinite"] else 0
        spread = _spread(_floats(module["ranges"])[-2:], nonfinite)
        name = f"{module['name']} {module['kind']}".strip()
        rows.append(
            [shorten(name, 26), *numbers, "-" if np.isnan(zeros) else percent(zeros), spread]
        )
    return [*rows, *_more(snapshot["page"].get("modules", 0))]


def _more(total: int) -> list[list[str]]:
    return [[f"and {total - MAX_LAYERS:,} more"]] if total > MAX_LAYERS else []


def _spread(ends: NDArray[Any], nonfinite: float) -> str:
    if nonfinite:
        return f"{'some' if nonfinite == UNCOUNTED else percent(nonfinite)} {NONFINITE}"
    return "-" if np.isnan(ends[0]) else " to ".join(map(rough, ends))


def _size(value: float) -> str:
    return {ABSENT: "-", NOT_KEPT: "not kept"}.get(value, brief(float(value)))


def _across(snapshot: MonitorSnapshot) -> NDArray[Any]:
    """Where the middle of each column is, from 0 to 1. An older snapshot has even columns."""
    count, span = snapshot["count"], snapshot["span"]
    ends = np.array(snapshot.get("ends") or [*range(span, count, span), count])
    places: NDArray[Any] = (ends - np.diff(ends, prepend=0) / 2) / count
    return places


def _draw_chart(
    sheet: Sheet, curve: Curve, places: NDArray[Any], corner: Point, width: float
) -> None:
    left, top, across = corner[0] + AXIS_WIDTH, corner[1] + LINE_HEIGHT, width - AXIS_WIDTH - 4
    title = f"{shorten(curve['name'], 16)}  {brief(float(curve['last']['value']))}"
    sheet.text((left, top - LINE_HEIGHT / 2), title)
    sheet.box((left, top), (across, PLOT_HEIGHT), None, RULE)
    values = _floats(curve["figures"]).reshape(-1, 3)
    xs = left + across * places
    for x in xs[curve["nonfinite"]]:
        sheet.line([(x, top), (x, top + 4)], NAN)
    known = np.isfinite(values).all(axis=1)
    if not known.any():
        return
    xs, values = xs[known], values[known]
    low, high = values.min(), values.max()
    ys = heights(values, low, high, top + 6, PLOT_HEIGHT - 12)
    for level, y in {low: ys.max(), high: ys.min()}.items():
        sheet.text((left - 4, y), rough(level), MUTED, "rm")
    columns = np.column_stack([xs, ys]).tolist()
    for x, _, bottom, peak in columns:
        sheet.line([(x, bottom), (x, peak)], BAND)
    sheet.line([(xs[0] - 1, ys[0, 0]), *((x, mean) for x, mean, _, _ in columns)], ACCENT)


def _floats(encoded: str) -> NDArray[Any]:
    dtype = "<f8" if encoded.startswith(FLOAT64) else "<f4"
    return np.frombuffer(base64.b64decode(encoded.removeprefix(FLOAT64)), dtype).astype(np.float64)
