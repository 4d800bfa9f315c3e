"""The badge of a finding, in the picture of a report or of a graph."""

from workbench._views.base.drawing import Point, Sheet, text_width
from workbench._views.base.palette import AMBER, NAN, PAPER, TEXT

BADGE_HEIGHT, BADGE_PADDING = 15, 6


def badge_width(kind: str) -> float:
    return text_width(_name(kind)) + 2 * BADGE_PADDING


def draw_badge(sheet: Sheet, at: Point, kind: str) -> None:
    """`at` is the middle of its left end."""
    x, y = at
    fill, ink = (NAN, PAPER) if kind == "nonfinite" else (AMBER, TEXT)
    sheet.box((x, y - BADGE_HEIGHT / 2), (badge_width(kind), BADGE_HEIGHT), fill, fill, 6)
    sheet.text((x + BADGE_PADDING, y), _name(kind), ink)


def _name(kind: str) -> str:
    return "non-finite" if kind == "nonfinite" else kind
