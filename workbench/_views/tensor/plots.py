"""The marks in a still of a tensor: maps, images, lines or a histogram, with their ticks."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from workbench._analysis.tensor import raster, tiles
from workbench._analysis.tensor.pieces import levels
from workbench._base.formats import brief
from workbench._tensor.digits import element_text
from workbench._views.base.drawing import (
    DENSITY,
    LINE_HEIGHT,
    RULE,
    Point,
    Sheet,
    heights,
    legible,
    text_width,
)
from workbench._views.base.palette import ABOVE, ACCENT, BELOW, MUTED, PAPER, TEXT
from workbench._views.base.protocol import shorten
from workbench._views.tensor.backdrop import faded, picture_at
from workbench._views.tensor.colour import NONFINITE, Palette, extremes_of
from workbench._views.tensor.frame import (
    NUMBERED_COLUMNS,
    NUMBERED_ROWS,
    axis_in,
    in_sight,
    is_whole,
)
from workbench._views.tensor.scene import Scene, decoded
from workbench._views.tensor.schema import Role

# `make generate` gives these to the browser, so that a picture has the layout of its view.
MAP_WIDTH, MAP_HEIGHT, LARGEST_CELL = tiles.MAX_COLUMNS, tiles.MAX_ROWS, 20
THINNEST_MAP, LINE_PLOT_HEIGHT = 96, 120
MAX_RINGS, RING_RADIUS = 48, 7

SHADES = 24  # on each side of the origin; few enough to keep the PNG small
SHEET_WIDTH, SHEET_HEIGHT, GAP = 760, 440, 8
TICK_SPACING, TICK_LENGTH = 12, 16  # in pixels, and in characters


class Plots:
    """The facets of a scene in a grid, with ticks down its left and along its bottom."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._count = len(scene.indices("facets"))
        self._numbers = _numbers(scene)
        # Paler colours keep the numbers legible.
        self.strength = 0.6 if self._numbers else 1.0
        if over := scene.presentation.get("over"):
            self.strength = over["opacity"]
        self._across, self._plot = self._arranged()
        self._caption = LINE_HEIGHT if axis_in(scene.frame, "facets") is not None else 0
        self._left = self._ticks("rows", self._plot[1])
        self._bottom = self._ticks("columns", self._plot[0])
        widths = [text_width(text) for _, text in self._bottom]
        self._is_upright = sum(widths) > 0 and (max(widths) + 4) * len(widths) > self._plot[0]
        self._gutter = max((text_width(text) + 6 for _, text in self._left), default=0)
        foot = max(widths) + 6 if self._is_upright else LINE_HEIGHT * bool(widths)
        down = math.ceil(self._count / self._across)
        self.width = self._gutter + self._across * (self._plot[0] + GAP) - GAP
        self.height = down * (self._caption + self._plot[1] + GAP) - GAP + foot

    def draw(self, sheet: Sheet, top: float) -> None:
        width, height = self._plot
        axis = axis_in(self._scene.frame, "facets")
        for facet, index in enumerate(self._scene.indices("facets")):
            row, column = divmod(facet, self._across)
            x = self._gutter + column * (width + GAP)
            y = top + row * (self._caption + height + GAP) + self._caption
            if self._caption:
                named = " ".join(filter(None, [self._scene.name(axis), str(index)]))
                caption = shorten(
                    self._scene.label(axis, index) or legible(named), max(int(width / 6), 4)
                )
                sheet.write((x, y - LINE_HEIGHT), caption, MUTED)
            (self._draw_line if self._scene.mode == "line" else self._draw_cells)(
                sheet, facet, (x, y)
            )
            for place, text in self._left if column == 0 else ():
                sheet.text((x - 5, y + place), text, MUTED, "rm")
            for place, text in self._bottom if facet + self._across >= self._count else ():
                if self._is_upright:
                    sheet.upright((x + place, y + height + 4), text, MUTED)
                else:
                    sheet.text((x + place, y + height + LINE_HEIGHT / 2), text, MUTED, "mm")

    def _arranged(self) -> tuple[int, Point]:
        """How many facets go side by side, and the size of each."""
        scene, count = self._scene, self._count
        rows, columns = len(scene.indices("rows")), len(scene.indices("columns"))
        if self._numbers:
            width = columns * (max(map(text_width, self._numbers.values())) + 14)
            return min(max(int(SHEET_WIDTH // (width + GAP)), 1), count), (width, rows * 22)
        aspect = LINE_PLOT_HEIGHT / MAP_WIDTH if scene.mode == "line" else rows / columns
        if over := scene.presentation.get("over"):
            across, down = self._share("columns"), self._share("rows")
            aspect = over["height"] * (down[1] - down[0]) / over["width"] / (across[1] - across[0])
        if count > 1:
            aspect = min(max(aspect, 1 / 4), 4)
            is_labelled = scene.label(axis_in(scene.frame, "rows"), 0) is not None
            is_photograph = scene.is_raster or over is not None
            # Photographs take many bytes, and a picture that has to shrink loses its words.
            room = SHEET_HEIGHT * (1.5 if is_labelled else 0.5 if is_photograph else 1)
            side = min(math.ceil(math.sqrt(count * aspect * SHEET_WIDTH / room)), count)
            side = math.ceil(count / math.ceil(count / side))
            width = min(SHEET_WIDTH // side - GAP, min(room, MAP_HEIGHT) / max(aspect, 1))
            return side, (round(width), round(width * aspect))
        if scene.mode == "line":
            return 1, (MAP_WIDTH, LINE_PLOT_HEIGHT)
        if over:
            width = min(MAP_WIDTH, MAP_HEIGHT / aspect)
            return 1, (max(round(width), 1), max(round(width * aspect), 1))
        return 1, _size(rows, columns, scene.cells.shape[1:3])

    def _ticks(self, role: Role, length: float) -> list[tuple[float, str]]:
        """As many labels as have room, or else the indices at the ends of a part."""
        scene = self._scene
        axis, indices = axis_in(scene.frame, role), scene.indices(role)
        if axis is None:
            return []
        places = range(0, len(indices), math.ceil(TICK_SPACING * len(indices) / length))
        if scene.label(axis, 0) is None:
            if is_whole(scene.frame, axis, scene.snapshot["shape"]):
                return []
            places = range(0, len(indices), 1 if self._numbers else max(len(indices) - 1, 1))
        labels = ((i, scene.label(axis, indices[i])) for i in places)
        texts = ((i, str(indices[i]) if label is None else label) for i, label in labels)
        return [((i + 0.5) * length / len(indices), shorten(x, TICK_LENGTH)) for i, x in texts]

    def _share(self, role: Role) -> Point:
        """Where along the whole of an axis the part that is in sight starts and stops."""
        indices = self._scene.indices(role)
        size = self._scene.snapshot["shape"][self._scene.frame["roles"].index(role)]
        return indices[0] / size, (indices[-1] + 1) / size

    def _draw_cells(self, sheet: Sheet, facet: int, corner: Point) -> None:
        scene, (width, height) = self._scene, self._plot
        cells, nonfinite = scene.cells[facet], scene.nonfinite[facet]
        if scene.mode == "image":
            ends = scene.pixel_range
            if not scene.is_raster:
                cells = raster.as_bytes(levels(cells), ends["black"], ends["white"])
            colours = np.array(raster.to_image(cells).convert("RGBA"))
            _mark(colours, nonfinite)
        else:
            colours = shaded(levels(cells[..., 0]), scene.palette)
        colours[..., 3] = (colours[..., 3] * self.strength).round()
        layer = Image.fromarray(colours)
        under = self._under(facet, (round(width * DENSITY), round(height * DENSITY)))
        if under is not None:
            layer = layer.resize(under.size, Image.Resampling.NEAREST)
        sheet.stretch(_on_paper(layer, under), corner, self._plot)
        rows, columns = nonfinite.shape
        for (row, column), _ in np.ndenumerate(nonfinite) if self._numbers else ():
            at = (column + 1) * width / columns - 7, (row + 0.5) * height / rows
            sheet.text(
                (corner[0] + at[0], corner[1] + at[1]),
                self._numbers[facet, row, column],
                anchor="rm",
            )
        # A non-finite cell may be a pixel wide. Crowds are plain without help.
        if not self._numbers and len(found := np.argwhere(nonfinite != 0)) <= MAX_RINGS:
            for y, x in (found + 0.5) / nonfinite.shape * (height, width) - RING_RADIUS:
                ring = (2 * RING_RADIUS, 2 * RING_RADIUS)
                sheet.box((corner[0] + x, corner[1] + y), ring, None, TEXT, RING_RADIUS)

    def _under(self, facet: int, size: tuple[int, int]) -> Image.Image | None:
        if (over := self._scene.presentation.get("over")) is None:
            return None
        frame, index = self._scene.frame, 0
        if "batch" in over:
            axis = over["batch"]["axis"]
            index = in_sight(frame, axis)[facet if frame["roles"][axis] == "facets" else 0]
        picture = faded(_on_paper(decoded(picture_at(over, index))), over["opacity"])
        (left, right), (top, bottom) = self._share("columns"), self._share("rows")
        wide, high = picture.size
        method = Image.Resampling.NEAREST if 4 * wide < size[0] else Image.Resampling.BILINEAR
        return picture.resize(size, method, (left * wide, top * high, right * wide, bottom * high))

    def _draw_line(self, sheet: Sheet, facet: int, corner: Point) -> None:
        """The line breaks at a NaN or an infinity, where a bar of that colour stands."""
        (left, top), (width, height) = corner, self._plot
        values = levels(self._scene.cells[facet, 0, :, 0])
        low, high = extremes_of(*self._scene.peers) or (0, 0)
        xs = left + (np.arange(len(values)) + 0.5) * width / len(values)
        ys = heights(values, low, high, top + 4, height - 8)
        sheet.box(corner, self._plot, None, RULE)
        for i, value in enumerate(values):
            if not math.isfinite(value):
                colour = NONFINITE[brief(value)]
                sheet.box((xs[i] - 1, top), (2, height), colour, colour)
            else:
                before = i - 1 if i and math.isfinite(values[i - 1]) else i
                sheet.line([(xs[before] - 0.5, ys[before]), (xs[i], ys[i])], ACCENT)


class Histogram:
    width, height, strength = MAP_WIDTH, LINE_PLOT_HEIGHT, 1.0

    def __init__(self, scene: Scene) -> None:
        self._scene = scene

    def draw(self, sheet: Sheet, top: float) -> None:
        edges, counts = self._scene.bins()
        starts = [self._scene.palette.low, *edges]
        width = self.width / len(counts)
        for i, count in enumerate(counts):
            if count:  # A bin is visible even if it holds only one element.
                height = max(self.height * count / max(counts), 2)
                colour = BELOW if self._scene.palette.strength(starts[i]) < 0 else ABOVE
                sheet.box(
                    (i * width, top + self.height - height), (width - 2, height), colour, colour
                )
        sheet.line([(0, top + self.height), (self.width, top + self.height)], RULE)


def shaded(values: NDArray[np.float64], palette: Palette) -> NDArray[np.uint8]:
    """As RGBA. Magnitude is drawn as opacity."""
    signed = palette.strength(values)[..., np.newaxis]
    opacity = np.round(np.abs(signed) * SHADES) / SHADES * 255
    colours = np.concatenate([np.where(signed < 0, BELOW, ABOVE), opacity], axis=-1)
    made: NDArray[np.uint8] = colours.round().astype(np.uint8)
    _mark(made, values)
    return made


def swatch(colours: NDArray[np.uint8], strength: float) -> Image.Image:
    """A row of RGBA colours, as they look on paper."""
    faded = (colours * (1, 1, 1, strength)).round().astype(np.uint8)
    return _on_paper(Image.fromarray(faded[np.newaxis]))


def _mark(colours: NDArray[np.uint8], values: NDArray[np.float64]) -> None:
    for name, colour in NONFINITE.items():
        colours[np.isnan(values) if name == "NaN" else values == float(name)] = (*colour, 255)


def _on_paper(layer: Image.Image, under: Image.Image | None = None) -> Image.Image:
    made = under or Image.new("RGB", layer.size, PAPER)
    made.paste(layer, mask=layer)
    return made


def _numbers(scene: Scene) -> dict[tuple[int, ...], str]:
    """The text of each cell, if the cells are elements and few enough."""
    cells: NDArray[Any] = scene.cells[..., 0]
    _, rows, columns = cells.shape
    is_plain = scene.mode == "map" and scene.block == 1 and "over" not in scene.presentation
    is_few = rows <= NUMBERED_ROWS and columns <= NUMBERED_COLUMNS
    if not is_plain or not is_few or cells.size * scene.replicas > NUMBERED_ROWS * NUMBERED_COLUMNS:
        return {}
    return {index: element_text(cell) for index, cell in np.ndenumerate(cells)}


def _size(rows: int, columns: int, counts: tuple[int, ...]) -> Point:
    """Elements are square, unless that would make the map too thin or lose some of its cells."""
    fit = min(MAP_WIDTH / columns, MAP_HEIGHT / rows, LARGEST_CELL)
    side = math.floor(fit) or fit
    height, width = (
        round(max(elements * side, min(elements * LARGEST_CELL, THINNEST_MAP), count))
        for elements, count in zip((rows, columns), counts, strict=True)
    )
    return width, height
