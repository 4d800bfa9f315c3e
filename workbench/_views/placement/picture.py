"""The placement view as a still picture, and as words."""

from PIL import Image

from workbench._analysis.explain.words import counted
from workbench._views.base.drawing import (
    INK,
    LINE_HEIGHT,
    MUTED,
    PAPER,
    RULE,
    Colour,
    Sheet,
    text_width,
)
from workbench._views.base.protocol import Json, shorten
from workbench._views.placement.schema import Overview, Row

WIDTH, GUTTER = 760, 120
LANE, BAR, MEMORY = 48, 16, 18
MAX_ROWS = 8

# As in labextension/src/placement/placement.css.
FILLS = {
    "forward": (86, 180, 233),
    "backward": (230, 159, 0),
    "copy": (150, 150, 150),
    "failed": (211, 47, 47),
}
HELD, REPEATED = (178, 226, 213), (194, 58, 139)


def draw(snapshot: Json) -> Image.Image:
    overview, window = snapshot["overview"], snapshot["window"]
    rows = [cells(row) for row in snapshot["pages"][1]["rows"][:MAX_ROWS]]
    top = 2 * LINE_HEIGHT
    bottom = top + LANE * len(window["lanes"])
    sheet = Sheet(WIDTH, bottom + LINE_HEIGHT * (len(overview["repeats"]) + len(rows) + 1.5))
    sheet.text((0, LINE_HEIGHT / 2), headline(overview))
    if not window["lanes"]:
        return sheet.image

    sheet.text((GUTTER, top - 8), "0", MUTED)
    sheet.text((WIDTH, top - 8), _time(overview["duration"]), MUTED, "rm")
    for number, lane in enumerate(window["lanes"]):
        _draw_lane(sheet, window, lane, top + LANE * number)
    for start, _, source, destination, *_, crossings in window["arrows"]:
        tail, head = (top + LANE * lane + 4 + BAR / 2 for lane in (source, destination))
        _draw_arrow(sheet, _x(window, start), tail, head, REPEATED if crossings > 1 else INK)
    _draw_legend(sheet, window, bottom + LINE_HEIGHT / 2)

    y = bottom + 2 * LINE_HEIGHT
    for repeat in overview["repeats"]:
        sheet.text((0, y), repeat["headline"].replace("`", ""), REPEATED)
        y += LINE_HEIGHT
    x = 0.0
    for column in zip(*rows, strict=True):
        for number, text in enumerate(column):
            sheet.text((x, y + number * LINE_HEIGHT), shorten(text, 80))
        x += max(map(text_width, column)) + 16
    return sheet.image


def headline(overview: Overview) -> str:
    ops, devices = counted(overview["ops"], "op"), counted(overview["devices"], "device")
    count, size = overview["copies"], _bytes(overview["copied"])
    copies = f"1 copy of {size}" if count == 1 else f"{_copies(count)}, {size} in all"
    return f"Placement of {ops} on {devices}, with {copies if count else 'no copies'}"


def cells(row: Row) -> list[str]:
    """A row of the ledger."""
    place = row["place"] or {"where": "", "source": None}
    route = f"{row['source']} to {row['destination']}"
    size = _bytes(row["nbytes"]) + " in all" * (row["count"] > 1)
    figures = [_copies(row["count"]), route, size, row["reason"]]
    return [*figures, place["where"], place["source"] or ""]


def _x(window: Json, time: int) -> float:
    return float(GUTTER + (WIDTH - GUTTER) * time / window["span"][1])


def _draw_lane(sheet: Sheet, window: Json, lane: Json, top: float) -> None:
    sheet.line([(0, top), (WIDTH, top)], RULE)
    sheet.text((0, top + 4 + BAR / 2), shorten(lane["name"], 18))
    for start, duration, *_, call in lane["bars"]:
        left, fill = _x(window, start), FILLS[window["calls"][call]["kind"]]
        sheet.box((left, top + 4), (_x(window, start + duration) - left, BAR), fill, fill)
    if not lane["peak"]:
        return
    floor = top + LANE - 3
    sheet.text((0, floor - MEMORY / 2), f"peak {_bytes(lane['peak'])}", MUTED)
    lefts = [_x(window, time) for time, _ in lane["memory"]]
    for left, right, (_, held) in zip(lefts, [*lefts[1:], WIDTH], lane["memory"], strict=True):
        height = MEMORY * held / lane["peak"]
        sheet.box((left, floor - height), (right - left, height), HELD, HELD)


def _draw_arrow(sheet: Sheet, x: float, tail: float, head: float, colour: Colour) -> None:
    back = -1 if head > tail else 1
    tip = head + back * BAR / 2
    sheet.line([(x, tail), (x, tip)], colour)
    sheet.line([(x - 3, tip + 5 * back), (x, tip), (x + 3, tip + 5 * back)], colour)


def _draw_legend(sheet: Sheet, window: Json, y: float) -> None:
    kinds = {call["kind"] for call in window["calls"]}
    keys = {kind: fill for kind, fill in FILLS.items() if kind in kinds}
    if any(lane["peak"] for lane in window["lanes"]):
        keys["memory"] = HELD
    if any(crossings > 1 for *_, crossings in window["arrows"]):
        keys["the same data again"] = REPEATED
    x: float = GUTTER
    for text, fill in keys.items():
        sheet.box((x, y - 5), (14, 10), fill, PAPER)
        sheet.text((x + 19, y), text, MUTED)
        x += text_width(text) + 33


def _copies(count: int) -> str:
    return "1 copy" if count == 1 else f"{count:,} copies"


def _bytes(nbytes: float) -> str:
    return _with_unit(nbytes, 1024, "B", "KiB", "MiB", "GiB", "TiB")


def _time(nanoseconds: float) -> str:
    return _with_unit(nanoseconds, 1000, "ns", "us", "ms", "s")


def _with_unit(amount: float, base: int, unit: str, *larger: str) -> str:
    if amount >= base and larger:
        return _with_unit(amount / base, base, *larger)
    return f"{amount:.3g} {unit}" if amount < 999 else f"{amount:.0f} {unit}"
