"""A still of a tree's snapshot: its first rows, with their thumbnails."""

from itertools import islice

from PIL import Image

from workbench._views.base.drawing import LINE_HEIGHT, Sheet, column_edges, plain, text_width
from workbench._views.base.palette import MUTED, NAN, TEXT
from workbench._views.base.protocol import shorten
from workbench._views.tensor import thumbnail
from workbench._views.tree import listing
from workbench._views.tree.schema import Row, TreeSnapshot

MAX_LINES, MAX_CELL_LENGTH, GAP = 24, 56, 16
THUMBNAIL_SIZE = (48, 12)
LEGEND = "In a thumbnail, blue is negative and orange positive."
_COLOURS = (TEXT, MUTED, TEXT, TEXT, MUTED, NAN)


def draw(snapshot: TreeSnapshot) -> Image.Image:
    listed = listing.visible(snapshot["root"], snapshot["pages"], snapshot["unfolded"])
    rows = list(islice(listed, MAX_LINES))
    table = [_cells(depth, row) for depth, row in rows]
    edges = column_edges(table, GAP)
    headline = plain(listing.headline(snapshot["root"], snapshot["totals"]))
    footer = ["..."] * (next(listed, None) is not None)
    footer += [LEGEND] * any("thumbnail" in row for _, row in rows)
    top = LINE_HEIGHT + 4
    width = max(edges[-1], *map(text_width, [headline, *footer]))
    sheet = Sheet(width, top + (len(table) + len(footer)) * LINE_HEIGHT)
    sheet.write((0, 0), headline)
    sheet.table(top, table, edges, lambda _, column: _COLOURS[column])
    for line, (_, row) in enumerate(rows):
        if "thumbnail" in row:
            corner = edges[3], top + line * LINE_HEIGHT + (LINE_HEIGHT - THUMBNAIL_SIZE[1]) / 2
            sheet.stretch(thumbnail.image(row["thumbnail"]), corner, THUMBNAIL_SIZE)
    for line, words in enumerate(footer, len(table)):
        sheet.write((0, top + line * LINE_HEIGHT), words, MUTED)
    return sheet.image


def _cells(depth: int, row: Row) -> list[str]:
    room = " " * round(THUMBNAIL_SIZE[0] / text_width(" ")) * ("thumbnail" in row)
    name, count = "    " * depth + row["name"], listing.count(row)
    texts = name, listing.description(row), count, room, listing.statistics(row), listing.marks(row)
    return [shorten(plain(text), MAX_CELL_LENGTH) for text in texts]
