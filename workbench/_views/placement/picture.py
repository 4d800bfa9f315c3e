"""The placement view as a still picture, and as words."""

from PIL import Image

from workbench._base.formats import bytes_text, counted, seconds_text
from workbench._views.base import palette
from workbench._views.base.drawing import LINE_HEIGHT, RULE, Sheet, column_edges, plain, text_width
from workbench._views.base.palette import MUTED, PAPER, TEXT, Colour, mix
from workbench._views.base.protocol import shorten
from workbench._views.placement.schema import Lane, LedgerRow, Overview, PlacementSnapshot, Window

WIDTH, GUTTER = 760, 120
LANE, BAR, MEMORY = 48, 16, 18
MAX_ROWS = 8

FILLS = {
    "forward": palette.SKY,
    "backward": palette.ORANGE,
    "copy": palette.GREY,
    "failed": palette.ERROR,
}
HELD, REPEATED = mix(palette.GREEN, 0.3), mix(palette.MAGENTA, 0.85, TEXT)


def draw(snapshot: PlacementSnapshot) -> Image.Image:
    overview, window = snapshot["overview"], snapshot["window"]
    rows = [[shorten(x, 80) for x in cells(row)] for row in snapshot["pages"][1]["rows"][:MAX_ROWS]]
    top = 2 * LINE_HEIGHT
    bottom = top + LANE * len(window["lanes"])
    sheet = Sheet(WIDTH, bottom + LINE_HEIGHT * (len(overview["repeats"]) + len(rows) + 1.5))
    sheet.write((0, 0), headline(overview))
    if not window["lanes"]:
        return sheet.image

    sheet.text((GUTTER, top - 8), "0", MUTED)
    sheet.text((WIDTH, top - 8), plain(seconds_text(overview["duration"] / 1e9)), MUTED, "rm")
    for number, lane in enumerate(window["lanes"]):
        _draw_lane(sheet, window, lane, top + LANE * number)
    for start, _, source, destination, *_, crossings in window["arrows"]:
        tail, head = (top + LANE * lane + 4 + BAR / 2 for lane in (source, destination))
        _draw_arrow(sheet, _x(window, start), tail, head, REPEATED if crossings > 1 else TEXT)
    _draw_legend(sheet, window, bottom + LINE_HEIGHT / 2)

    y = bottom + 1.5 * LINE_HEIGHT
    for repeat in overview["repeats"]:
        sheet.write((0, y), plain(repeat["headline"]), REPEATED)
        y += LINE_HEIGHT
    sheet.table(y, rows, column_edges(rows, 16))
    return sheet.image


def headline(overview: Overview) -> str:
    ops, devices = counted(overview["ops"], "op"), counted(overview["devices"], "device")
    count, size = overview["copies"], bytes_text(overview["copied"])
    copies = f"1 copy of {size}" if count == 1 else f"{count:,} copies, {size} in all"
    return f"Placement of {ops} on {devices}, with {copies if count else 'no copies'}"


def cells(row: LedgerRow) -> list[str]:
    """A row of the ledger."""
    place = row["place"] or {"where": "", "source": None}
    route = f"{row['source']} to {row['destination']}"
    size = bytes_text(row["nbytes"]) + " in all" * (row["count"] > 1)
    count = counted(row["count"], "copy", "copies")
    return [count, route, size, row["reason"], place["where"], place["source"] or ""]


def _x(window: Window, time: int) -> float:
    return float(GUTTER + (WIDTH - GUTTER) * time / window["span"][1])


def _draw_lane(sheet: Sheet, window: Window, lane: Lane, top: float) -> None:
    sheet.line([(0, top), (WIDTH, top)], RULE)
    sheet.text((0, top + 4 + BAR / 2), shorten(lane["name"], 18))
    for start, duration, *_, call in lane["bars"]:
        left, fill = _x(window, start), FILLS[window["calls"][call]["kind"]]
        sheet.box((left, top + 4), (_x(window, start + duration) - left, BAR), fill, fill)
    if not lane["peak"]:
        return
    floor = top + LANE - 3
    sheet.text((0, floor - MEMORY / 2), f"peak {bytes_text(lane['peak'])}", MUTED)
    lefts = [_x(window, time) for time, _ in lane["memory"]]
    for left, right, (_, held) in zip(lefts, [*lefts[1:], WIDTH], lane["memory"], strict=True):
        height = MEMORY * held / lane["peak"]
        sheet.box((left, floor - height), (right - left, height), HELD, HELD)


def _draw_arrow(sheet: Sheet, x: float, tail: float, head: float, colour: Colour) -> None:
    back = -1 if head > tail else 1
    tip = head + back * BAR / 2
    sheet.line([(x, tail), (x, tip)], colour)
    sheet.line([(x - 3, tip + 5 * back), (x, tip), (x + 3, tip + 5 * back)], colour)


def _draw_legend(sheet: Sheet, window: Window, y: float) -> None:
    kinds = {call["kind"] for call in window["calls"]}
    keys: dict[str, Colour] = {kind: fill for kind, fill in FILLS.items() if kind in kinds}
    if any(lane["peak"] for lane in window["lanes"]):
        keys["memory"] = HELD
    if any(crossings > 1 for *_, crossings in window["arrows"]):
        keys["the same data again"] = REPEATED
    x: float = GUTTER
    for text, fill in keys.items():
        sheet.box((x, y - 5), (14, 10), fill, PAPER)
        sheet.text((x + 19, y), text, MUTED)
        x += text_width(text) + 33
