"""A sheet of paper for the static pictures, measured in CSS pixels."""

import base64
import io
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

DENSITY = 2  # device pixels to a CSS pixel, so that text is sharp on any screen
MARGIN = 8
LINE_HEIGHT = 18

Colour = tuple[int, int, int]
Point = tuple[float, float]

PAPER = (255, 255, 255)
INK = (33, 33, 33)
MUTED = (107, 107, 107)
RULE = (190, 190, 190)
ACCENT = (25, 118, 210)
# The colours of elements, as in labextension/src/common/colours.ts.
BELOW, ABOVE = (24, 110, 214), (228, 92, 18)
NAN, PLUS_INFINITY, MINUS_INFINITY = (204, 0, 190), (255, 214, 10), (20, 222, 178)

_FONT = ImageFont.load_default(12 * DENSITY)


def text_width(text: str) -> float:
    return _FONT.getlength(text) / DENSITY


def png(image: Image.Image, max_length: int) -> str:
    """The image as a base64 PNG, at the highest resolution that fits."""
    file = io.BytesIO()
    image.quantize(128, Image.Quantize.MAXCOVERAGE).save(file, "PNG")
    encoded = base64.b64encode(file.getvalue()).decode()
    fits = len(encoded) <= max_length or image.width == 1
    return encoded if fits else png(image.reduce(2), max_length)


class Sheet:
    """Has a margin around the given size. The origin is inside the margin."""

    def __init__(self, width: float, height: float) -> None:
        self.image = Image.new("RGB", _pixel((width + MARGIN, height + MARGIN)), PAPER)
        self._draw = ImageDraw.Draw(self.image)

    def text(self, at: Point, text: str, colour: Colour = INK, anchor: str = "lm") -> None:
        self._draw.text(_pixel(at), " ".join(text.splitlines()), colour, _FONT, anchor)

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


def _pixel(point: Point) -> tuple[int, int]:
    return round((point[0] + MARGIN) * DENSITY), round((point[1] + MARGIN) * DENSITY)
