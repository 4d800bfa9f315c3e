"""The explorer's still picture: the call, its inputs over their gradients, and its results."""

from PIL.Image import Image

from workbench._views.base.drawing import LINE_HEIGHT, RULE, Sheet, text_width
from workbench._views.base.palette import MUTED, TEXT
from workbench._views.explorer.schema import ExplorerSnapshot, Grid

MAX_GRIDS = 6
MAX_ROWS = 8
MAX_COLUMNS = 8
GAP = 24


class _Table:
    """The first rows and columns of a grid, with its planes one under another."""

    def __init__(self, caption: str, grid: Grid, cells: list[str]) -> None:
        across = max(grid["shown"][-1], 1) if grid["shown"] else 1
        rows = [cells[start : start + across] for start in range(0, len(cells), across)]
        self._rows = [row[:MAX_COLUMNS] for row in rows[:MAX_ROWS]]
        is_cut = len(rows) > MAX_ROWS or across > MAX_COLUMNS or grid["shown"] != grid["shape"]
        self._caption = caption + (", in part" if is_cut else "")
        self._pitch = 12 + max((text_width(c) for row in self._rows for c in row), default=0)
        self.width = max(text_width(self._caption), self._pitch * min(across, MAX_COLUMNS))
        self.height = LINE_HEIGHT * (len(self._rows) + 1.5)

    def draw(self, sheet: Sheet, left: float, top: float) -> None:
        sheet.write((left, top), self._caption, MUTED)
        for i, row in enumerate(self._rows, start=1):
            for j, cell in enumerate(row):
                x, y = left + j * self._pitch, top + i * LINE_HEIGHT
                sheet.box((x, y), (self._pitch, LINE_HEIGHT), None, RULE)
                sheet.text((x + self._pitch / 2, y + LINE_HEIGHT / 2), cell, TEXT, "mm")


def draw(snapshot: ExplorerSnapshot) -> Image:
    columns = [_column(grid, grid["gradient"]) for grid in snapshot["inputs"][:MAX_GRIDS]]
    columns += [_column(grid, None) for grid in snapshot["results"][:MAX_GRIDS]]
    lines = [line[:120] for line in (snapshot["call"], snapshot["error"]) if line]
    widths = [max(table.width for table in column) + GAP for column in columns]
    heading = LINE_HEIGHT * (len(lines) + 0.25)
    tallest = max((sum(table.height for table in column) for column in columns), default=0)

    sheet = Sheet(max(sum(widths) - GAP, *map(text_width, lines)), heading + tallest)
    for i, line in enumerate(lines):
        sheet.write((0, i * LINE_HEIGHT), line)
    for i, column in enumerate(columns):
        top = heading
        for table in column:
            table.draw(sheet, sum(widths[:i]), top)
            top += table.height
    return sheet.image


def _column(grid: Grid, gradient: list[str] | None) -> list[_Table]:
    tables = [_Table(f"{grid['name']} {tuple(grid['shape'])}", grid, grid["cells"])]
    if gradient:
        tables.append(_Table("gradient of the sum", grid, gradient))
    return tables
