"""What a finding looks like in a still, be it of a report or of a graph."""

from workbench._views.base.drawing import INK, NAN, PAPER, Point, Sheet, text_width

AMBER = (255, 196, 61)
BADGE_HEIGHT, BADGE_PADDING = 15, 6


def badge_width(kind: str) -> float:
    return text_width(_name(kind)) + 2 * BADGE_PADDING


def draw_badge(sheet: Sheet, at: Point, kind: str) -> None:
    """`at` is the middle of its left end."""
    x, y = at
    fill, ink = (NAN, PAPER) if kind == "nonfinite" else (AMBER, INK)
    sheet.box((x, y - BADGE_HEIGHT / 2), (badge_width(kind), BADGE_HEIGHT), fill, fill, 6)
    sheet.text((x + BADGE_PADDING, y), _name(kind), ink)


def plain(sentences: str) -> str:
    """Pillow's own font has one face, and little beyond ASCII."""
    return sentences.replace("`", "").replace("→", "->").replace("…", "...")


def _name(kind: str) -> str:
    return "non-finite" if kind == "nonfinite" else kind
