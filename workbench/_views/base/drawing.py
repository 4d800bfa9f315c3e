"""A sheet of paper for the static pictures, measured in CSS pixels."""

import base64
import io
import math
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw, ImageFont

from workbench._views.base.palette import PAPER, TEXT, Colour

DENSITY = 2  # device pixels to a CSS pixel, so that text is sharp on any screen
MARGIN = 8
LINE_HEIGHT = 18
RULE = (190, 190, 190)

Point = tuple[float, float]
Rows = Sequence[Sequence[str]]

_PLAIN = str.maketrans(
    {"∂": "d", "−": "-", "·": "*", "ᵀ": ".T", "²": "^2", "≠": "!=", "≤": "<=", "≥": ">=", "→": "->"}
    | {"σ": "sigmoid", "Φ": "Phi", "φ": "phi", "µ": "u", "\N{PRIME}": "'", "`": ""}
    | {"μ": "mu", "τ": "tau", "κ": "kappa", "Δ": "Delta", "³": "^3", "Â": "A_hat", "ĝ": "g_hat"}
    | {"π": "pi", "\N{COMBINING CIRCUMFLEX ACCENT}": "_hat"}
    | {"Ġ": "_", "▁": "_", "␣": "_", "Ċ": "\\n"}  # as tokenisers write a space and a line break
)
_FONT = ImageFont.load_default(12 * DENSITY)


def text_width(text: str) -> float:
    return _FONT.getlength(text) / DENSITY


def plain(text: str) -> str:
    """Pillow's own font has one face, and little beyond ASCII."""
    return unicodedata.normalize("NFKC", text.translate(_PLAIN))


def is_legible(text: str) -> bool:
    """Whether the font has all its characters."""
    return text.isascii() or all(map(_has_glyph, text))


def legible(text: str) -> str:
    """Without the accents that the font lacks, and with ? for any other such character."""
    bare = (x if is_legible(x) else unicodedata.normalize("NFD", x)[0] for x in text)
    return "".join(x if is_legible(x) else "?" for x in bare)


@lru_cache(4096)
def _has_glyph(character: str) -> bool:
    return bytes(_FONT.getmask(character)) != bytes(_FONT.getmask("\uffff"))


def column_edges(rows: Rows, gap: float) -> list[float]:
    """Where each column of a table starts, and then where another would."""
    widths = (max(map(text_width, column)) + gap for column in zip(*rows, strict=True))
    return list(accumulate(widths, initial=0.0))


def message(text: str) -> Image.Image:
    """The picture of a view that has nothing to draw."""
    sheet = Sheet(text_width(text), LINE_HEIGHT)
    sheet.write((0, 0), text)
    return sheet.image


def png(image: Image.Image, max_length: int, is_dense: bool = True) -> str:
    """The image as a base64 PNG, at the highest resolution that fits."""
    file = io.BytesIO()
    image.quantize(128, Image.Quantize.MAXCOVERAGE).save(file, "PNG")
    encoded = base64.b64encode(file.getvalue()).decode()
    if len(encoded) <= max_length or image.width == 1:
        return encoded
    # Halving keeps lines sharp, but below a pixel for each of the page's it costs too much.
    if is_dense:
        return png(image.reduce(DENSITY), max_length, is_dense=False)
    share = min(0.95 * math.sqrt(max(max_length, 1) / len(encoded)), 0.9)
    size = max(int(image.width * share), 1), max(int(image.height * share), 1)
    return png(image.resize(size, Image.Resampling.BOX), max_length, is_dense=False)


class Sheet:
    """Has a margin around the given size. The origin is inside the margin."""

    def __init__(self, width: float, height: float) -> None:
        self.image = Image.new("RGB", _pixel((width + MARGIN, height + MARGIN)), PAPER)
        self._draw = ImageDraw.Draw(self.image)

    def text(self, at: Point, text: str, colour: Colour = TEXT, anchor: str = "lm") -> None:
        self._draw.text(_pixel(at), " ".join(text.splitlines()), colour, _FONT, anchor)

    def upright(self, top: Point, text: str, colour: Colour = TEXT) -> None:
        """Text that reads upwards, placed by the middle of its top end."""
        size = (max(round(text_width(text) * DENSITY), 1), LINE_HEIGHT * DENSITY)
        mask = Image.new("L", size)
        ImageDraw.Draw(mask).text((0, size[1] / 2), text, 255, _FONT, "lm")
        corner = _pixel((top[0] - LINE_HEIGHT / 2, top[1]))
        self.image.paste(colour, corner, mask.transpose(Image.Transpose.ROTATE_90))

    def write(self, corner: Point, text: str, colour: Colour = TEXT) -> None:
        """A line of text, placed by its top left corner."""
        self.text((corner[0], corner[1] + LINE_HEIGHT / 2), text, colour)

    def table(
        self,
        top: float,
        rows: Rows,
        lefts: Sequence[float],
        colour_at: Callable[[int, int], Colour] = lambda row, column: TEXT,
    ) -> None:
        for i, row in enumerate(rows):
            for j, text in enumerate(row):
                self.write((lefts[j], top + i * LINE_HEIGHT), text, colour_at(i, j))

    def line(self, points: Sequence[Point], colour: Colour) -> None:
        self._draw.line([_pixel(point) for point in points], colour, DENSITY)

    def box(
        self, corner: Point, size: Point, fill: Colour | None, outline: Colour, radius: int = 0
    ) -> None:
        far = (corner[0] + size[0], corner[1] + size[1])
        bounds = (*_pixel(corner), *_pixel(far))
        self._draw.rounded_rectangle(bounds, radius * DENSITY, fill, outline, DENSITY)

    def stretch(self, cells: Image.Image, corner: Point, size: Point) -> None:
        """Pastes an image whose pixels become sharp-edged cells."""
        pixels = (round(size[0] * DENSITY), round(size[1] * DENSITY))
        self.image.paste(cells.resize(pixels, Image.Resampling.NEAREST), _pixel(corner))
        self.box(corner, size, None, RULE)


def heights(
    values: ArrayLike, low: float, high: float, top: float, height: float
) -> NDArray[np.float64]:
    """Where values lie down a chart that has `high` at its top and `low` at its bottom."""
    halves, span = np.asarray(values, float) / 2, high / 2 - low / 2  # Halves cannot overflow.
    shares = (halves - low / 2) / span if span else np.full_like(halves, 0.5)
    return np.asarray(top + height * (1 - shares))


def _pixel(point: Point) -> tuple[int, int]:
    return round((point[0] + MARGIN) * DENSITY), round((point[1] + MARGIN) * DENSITY)
