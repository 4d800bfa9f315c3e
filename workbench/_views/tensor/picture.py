"""A still of a tensor's snapshot: header, heat map or line, and legend."""

import base64
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from workbench import _core
from workbench._analysis.tensor import tiles
from workbench._analysis.tensor.pieces import levels
from workbench._base.formats import brief
from workbench._tensor.digits import element_text, number_text
from workbench._views.base import palette
from workbench._views.base.drawing import DENSITY, LINE_HEIGHT, RULE, Sheet, heights, text_width
from workbench._views.base.palette import ABOVE, ACCENT, BELOW, MUTED, NAN, PAPER, TEXT
from workbench._views.tensor.schema import (
    ComparisonSnapshot,
    ComponentsSnapshot,
    SavedTile,
    Scale,
    TensorSnapshot,
)

# `make generate` gives these to the browser, so that a picture has the layout of its view.
NUMBERED_ROWS, NUMBERED_COLUMNS = 16, 12  # the largest grid that has its numbers written in
MAP_WIDTH, MAP_HEIGHT, LARGEST_CELL = tiles.MAX_COLUMNS, tiles.MAX_ROWS, 20
THINNEST_MAP, LINE_PLOT_HEIGHT = 96, 120
MAX_RINGS, RING_RADIUS = 48, 7

SHADES = 24  # on each side of the origin; few enough to keep the PNG small
RAMP_WIDTH, SWATCH_WIDTH = 110, 10
MAX_COMPONENTS = 4

_INFINITIES = {math.inf: palette.PLUS_INFINITY, -math.inf: palette.MINUS_INFINITY}


def draw(snapshot: TensorSnapshot | ComponentsSnapshot) -> Image.Image:
    if snapshot["kind"] == "components":
        return _draw_components(snapshot)
    header = _header(snapshot)
    top = len(header) * LINE_HEIGHT + 4
    text_extent = max(map(text_width, header))
    if snapshot["tile"] is None or math.prod(snapshot["shape"]) == 1:
        sheet = Sheet(text_extent, top)
    elif _is_line(snapshot):
        sheet = Sheet(max(text_extent, MAP_WIDTH), top + LINE_PLOT_HEIGHT + 6 + LINE_HEIGHT)
        _draw_line(sheet, top, snapshot)
        _draw_legend(sheet, top + LINE_PLOT_HEIGHT + 6 + LINE_HEIGHT / 2, snapshot, 1.0)
    else:
        cells = _first_plane(snapshot)
        numbers = _numbers(snapshot, cells)
        width, height = _size(snapshot, cells, numbers)
        legend_width = sum(map(_width, _legend(snapshot)))
        sheet = Sheet(max(text_extent, width, legend_width), top + height + 6 + LINE_HEIGHT)
        strength = 0.6 if numbers else 1.0  # paler colours keep the numbers legible
        sheet.stretch(_shade(cells, snapshot["scale"], strength), (0, top), (width, height))
        rows, columns = cells.shape
        if not numbers:
            _ring_nonfinite(sheet, cells, top, width, height)
        for (row, column), number in numbers.items():
            at = ((column + 1) * width / columns - 7, top + (row + 0.5) * height / rows)
            sheet.text(at, number, anchor="rm")
        _draw_legend(sheet, top + height + 6 + LINE_HEIGHT / 2, snapshot, strength)
    for row, line in enumerate(header):
        sheet.write((0, row * LINE_HEIGHT), line, MUTED if row else TEXT)
    return sheet.image


def draw_comparison(snapshot: ComparisonSnapshot) -> Image.Image:
    """The difference, which is what a reader of a still wants to know."""
    a, b = snapshot["a"]["name"] or "a", snapshot["b"]["name"] or "b"
    return draw(snapshot["difference"] | {"name": f"{a} - {b}"})


def _draw_components(snapshot: ComponentsSnapshot) -> Image.Image:
    """The first few, two to a row."""
    pictures = [draw(part) for part in snapshot["parts"][:MAX_COMPONENTS]]
    width, height = (max(picture.size[i] for picture in pictures) // DENSITY + 12 for i in (0, 1))
    title = f"{_title(snapshot)}   {len(pictures)} of {snapshot['count']} components"
    rows, columns, top = math.ceil(len(pictures) / 2), min(len(pictures), 2), LINE_HEIGHT + 8
    sheet = Sheet(max(columns * width, text_width(title)), top + rows * height)
    sheet.write((0, 0), title)
    for i, picture in enumerate(pictures):
        corner = (i % 2 * width, top + i // 2 * height)
        sheet.stretch(picture, corner, (picture.width / DENSITY, picture.height / DENSITY))
    return sheet.image


def coloured_range(snapshot: TensorSnapshot) -> tuple[float, ...]:
    """The levels at the two ends of the legend; none if no element is finite."""
    if not (extremes := _extremes(snapshot)):
        return ()
    origin, reach = snapshot["scale"]["origin"], snapshot["scale"]["reach"]
    return float(max(extremes[0], origin - reach)), float(min(extremes[1], origin + reach))


def _extremes(snapshot: TensorSnapshot) -> list[float]:
    return [x for x in (snapshot["summary"]["min"], snapshot["summary"]["max"]) if x is not None]


def _title(snapshot: TensorSnapshot | ComponentsSnapshot) -> str:
    identity = [snapshot["name"], snapshot.get("library"), tuple(snapshot["shape"])]
    identity += [snapshot["dtype"], snapshot["device"]]
    return "   ".join(str(part) for part in identity if part is not None)


def _header(snapshot: TensorSnapshot) -> list[str]:
    title = _title(snapshot)
    if state := snapshot.get("state"):
        return [title, ": ".join(filter(None, [state["kind"], state.get("message")]))]
    if snapshot["tile"] is None:
        return [title, "no elements"]
    if math.prod(snapshot["shape"]) == 1:  # it is its own summary, and needs no colour
        return [title, element_text(_first_plane(snapshot)[0, 0])]

    summary, step = snapshot["summary"], snapshot["tile"]["step"]
    counts = {"zeros": summary["zeros"], "NaN": summary["nans"], "inf": summary["infs"]}
    ends = zip(("min", "max"), _extremes(snapshot), strict=False)
    moments = {"mean": summary["mean"], "std": summary["std"]}
    statistics = [f"{key} {_level_text(x, snapshot)}" for key, x in ends]
    statistics += [f"{key} {brief(x)}" for key, x in moments.items() if x is not None]
    statistics += [f"{key} {count:,}" for key, count in counts.items() if count]
    lines = [title, _measure(snapshot) + "   ".join(statistics)]
    if math.prod(step) > 1:
        lines.append(f"A cell shows the most extreme of {math.prod(step):,} elements.")
    elif len(step) > 2:
        lines.append(f"Showing [{'0, ' * (len(step) - 2)}:, :].")
    return lines


def _measure(snapshot: TensorSnapshot) -> str:
    """What the statistics and colours are of, when that is not the elements themselves."""
    return "magnitude   " if snapshot["dtype"].startswith("complex") else ""


def _level_text(level: float, snapshot: TensorSnapshot) -> str:
    """That of the element which has this level, where the level tells which."""
    is_float = "float" in snapshot["dtype"]
    return number_text(level, snapshot["dtype"]) if is_float else brief(level)


def _tile(snapshot: TensorSnapshot) -> SavedTile:
    assert snapshot["tile"] is not None, "only a tensor with elements is drawn"
    return snapshot["tile"]


def _cells(snapshot: TensorSnapshot) -> NDArray[Any]:
    dtype = _core.numpy_dtype(_core.as_dtype(snapshot["dtype"]))
    return np.frombuffer(base64.b64decode(_tile(snapshot)["data"]), dtype)


def _first_plane(snapshot: TensorSnapshot) -> NDArray[Any]:
    tile = _tile(snapshot)
    rows, columns = (
        math.ceil((stop - start) / step)
        for (start, stop), step in zip(tile["region"][-2:], tile["step"][-2:], strict=True)
    )
    return _cells(snapshot)[: rows * columns].reshape(rows, columns)


def _numbers(snapshot: TensorSnapshot, cells: NDArray[Any]) -> dict[tuple[int, ...], str]:
    """The text of each cell, if the cells are elements and few enough."""
    rows, columns = cells.shape
    if max(_tile(snapshot)["step"]) > 1 or rows > NUMBERED_ROWS or columns > NUMBERED_COLUMNS:
        return {}
    return {index: element_text(cell) for index, cell in np.ndenumerate(cells)}


def _size(
    snapshot: TensorSnapshot, cells: NDArray[Any], numbers: dict[tuple[int, ...], str]
) -> tuple[float, float]:
    """Elements are square, unless that would make the map too thin or lose some of its cells."""
    if numbers:
        return cells.shape[1] * (max(map(text_width, numbers.values())) + 14), len(cells) * 22
    rows, columns = (stop - start for start, stop in _tile(snapshot)["region"][-2:])
    fit = min(MAP_WIDTH / columns, MAP_HEIGHT / rows, LARGEST_CELL)
    side = math.floor(fit) or fit
    height, width = (
        round(max(elements * side, min(elements * LARGEST_CELL, THINNEST_MAP), count))
        for elements, count in zip((rows, columns), cells.shape, strict=True)
    )
    return width, height


def _is_line(snapshot: TensorSnapshot) -> bool:
    shape, plotted = snapshot["shape"], not snapshot["dtype"].startswith(("bool", "complex"))
    return plotted and len(shape) == 1 and shape[0] > NUMBERED_COLUMNS


def _draw_line(sheet: Sheet, top: float, snapshot: TensorSnapshot) -> None:
    """The line breaks at a NaN or an infinity, where a bar of that colour stands."""
    values = levels(_first_plane(snapshot)[0])
    low, high = _extremes(snapshot) or (0, 0)
    xs = (np.arange(len(values)) + 0.5) * MAP_WIDTH / len(values)
    ys = heights(values, low, high, top + 4, LINE_PLOT_HEIGHT - 8)
    sheet.box((0, top), (MAP_WIDTH, LINE_PLOT_HEIGHT), None, RULE)
    for i, value in enumerate(values):
        if not math.isfinite(value):
            colour = _INFINITIES.get(value, NAN)
            sheet.box((xs[i] - 1, top), (2, LINE_PLOT_HEIGHT), colour, colour)
        else:
            before = i - 1 if i and math.isfinite(values[i - 1]) else i
            sheet.line([(xs[before] - 0.5, ys[before]), (xs[i], ys[i])], ACCENT)


def _ring_nonfinite(
    sheet: Sheet, cells: NDArray[Any], top: float, width: float, height: float
) -> None:
    """Circles non-finite cells, which may be a pixel wide. Crowds are plain without help."""
    found = np.argwhere(~np.isfinite(levels(cells)))
    if len(found) <= MAX_RINGS:
        for y, x in (found + 0.5) / cells.shape * (height, width) - RING_RADIUS:
            sheet.box((x, top + y), (2 * RING_RADIUS, 2 * RING_RADIUS), None, TEXT, RING_RADIUS)


def _shade(cells: NDArray[Any], scale: Scale, strength: float) -> Image.Image:
    values = levels(cells)[..., np.newaxis]
    with np.errstate(over="ignore"):
        signed = np.nan_to_num((values - scale["origin"]) / scale["reach"]).clip(-1, 1)
    opacity = np.where(np.isfinite(values), np.round(np.abs(signed) * SHADES) / SHADES, 1)
    hue = np.select(
        [np.isnan(values), *(values == x for x in _INFINITIES), signed < 0],
        [NAN, *_INFINITIES.values(), BELOW],
        ABOVE,
    )
    return Image.fromarray((PAPER + (hue - PAPER) * opacity * strength).round().astype(np.uint8))


def _legend(snapshot: TensorSnapshot) -> list[str | NDArray[np.float64]]:
    """Its words and its swatches' levels: the scale, and whichever other colours the cells have."""
    extremes, is_bool = _extremes(snapshot), snapshot["dtype"] == "bool"
    parts: list[str | NDArray[np.float64]] = [_measure(snapshot)] if _measure(snapshot) else []
    keys: dict[str, float] = {}

    def end_text(end: float, extreme: float, sign: str) -> str:
        is_reached = brief(end) == brief(float(extreme))
        return _level_text(extreme, snapshot) if is_reached else f"{sign} {brief(end)}"

    if ends := () if _is_line(snapshot) else coloured_range(snapshot):
        if is_bool or extremes[0] == extremes[1]:
            keys = {str(bool(x)) if is_bool else _level_text(x, snapshot): x for x in extremes}
        else:
            low, high = map(end_text, ends, extremes, ("<=", ">="))
            along = np.linspace(0, 1, RAMP_WIDTH)
            parts += [low, ends[0] * (1 - along) + ends[1] * along, f"{high}  "]
    shown = levels(_cells(snapshot))
    keys |= {brief(level): level for level in np.unique(shown[~np.isfinite(shown)]).tolist()}
    for name, level in keys.items():
        parts += [np.full(SWATCH_WIDTH, float(level)), f"{name}  "]
    return parts


def _width(part: str | NDArray[np.float64]) -> float:
    return (text_width(part) if isinstance(part, str) else len(part)) + 6


def _draw_legend(sheet: Sheet, y: float, snapshot: TensorSnapshot, strength: float) -> None:
    x = 0.0
    for part in _legend(snapshot):
        if isinstance(part, str):
            sheet.text((x, y), part, MUTED)
        else:
            swatch = _shade(part[np.newaxis], snapshot["scale"], strength)
            sheet.stretch(swatch, (x, y - 5), (len(part), 10))
        x += _width(part)
