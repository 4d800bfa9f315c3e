"""Where the boxes and arrows of a graph's still go: in columns, or for a model in rows."""

from collections.abc import Callable, Mapping
from graphlib import TopologicalSorter
from typing import NamedTuple

from workbench._views.base.drawing import LINE_HEIGHT, Point

MAX_COLUMNS, MAX_ROWS, MAX_BOXES = 10, 16, 24
BOX_HEIGHT, ROW_GAP, COLUMN_GAP, LANE_GAP = 38, 14, 30, 12
TOP = LINE_HEIGHT + 8

Inputs = Mapping[str, Mapping[str, bool]]


class Frame(NamedTuple):
    left: float
    middle: float
    width: float


class Layout(NamedTuple):
    frames: dict[str, Frame]
    arrow: Callable[[Frame, Frame], list[Point]]


def in_columns(inputs: Inputs, width_of: Callable[[str], float]) -> Layout:
    frames, x = {}, 0.0
    for column in _ranks(inputs, MAX_COLUMNS):
        width = max(map(width_of, column))
        for row, key in enumerate(column):
            frames[key] = Frame(x, _middle(row), width)
        x += width + COLUMN_GAP
    return Layout(frames, _arrow_right)


def in_rows(
    inputs: Inputs, width_of: Callable[[str], float], weight_of: Callable[[str], float]
) -> Layout:
    """The heaviest box of each row is on the main path, at the left."""
    rows = [sorted(row, key=weight_of, reverse=True) for row in _ranks(inputs, MAX_ROWS)]
    main = max(width_of(row[0]) for row in rows)
    frames = {}
    for i, row in enumerate(rows):
        x: float = LANE_GAP
        for key in row:
            frames[key] = Frame(x, _middle(i), main if key == row[0] else width_of(key))
            x += frames[key].width + COLUMN_GAP
    return Layout(frames, _arrow_down)


def _middle(row: int) -> float:
    return TOP + BOX_HEIGHT / 2 + row * (BOX_HEIGHT + ROW_GAP)


def _ranks(inputs: Inputs, most: int) -> list[list[str]]:
    """Puts each box just before its first user, and keeps those nearest to the results."""
    depth = dict.fromkeys(inputs, 0)
    for key in reversed(list(TopologicalSorter(inputs).static_order())):
        for source in inputs[key]:
            depth[source] = max(depth[source], depth[key] + 1)
    nearest = sorted(inputs, key=lambda key: (depth[key], not inputs[key]))[:MAX_BOXES]
    ranks = ([key for key in nearest if depth[key] == d] for d in reversed(range(most)))
    return [rank for rank in ranks if rank]


def _arrow_right(source: Frame, user: Frame) -> list[Point]:
    """Runs between the rows when it skips a column."""
    x0, y0, x1, y1 = source.left + source.width, source.middle, user.left, user.middle
    path = [(x0, y0)]
    if x1 - x0 > COLUMN_GAP + 1:
        lane = y0 + (BOX_HEIGHT + ROW_GAP) / 2
        path += [(x0 + COLUMN_GAP / 2, lane), (x1 - COLUMN_GAP * 0.7, lane)]
    return [*path, (x1 - 8, y1), *_head((x1, y1), 1, 0)]


def _arrow_down(source: Frame, user: Frame) -> list[Point]:
    """Runs to the left of the main path when it skips a row."""
    x0, x1 = source.left + source.width / 2, user.left + user.width / 2
    y0, y1 = source.middle + BOX_HEIGHT / 2, user.middle - BOX_HEIGHT / 2
    if y1 - y0 <= ROW_GAP + 1:
        return [(x0, y0), (x0, y0 + 5), (x1, y0 + 5), *_head((x1, y1), 0, 1)]
    return [(x0, y0), (x0, y0 + 3), (0, y0 + 3), (0, y1 - 7), (x1, y1 - 7), *_head((x1, y1), 0, 1)]


def _head(tip: Point, right: int, down: int) -> list[Point]:
    x, y = tip[0] - 4 * right, tip[1] - 4 * down
    return [tip, (x - 3 * down, y - 3 * right), tip, (x + 3 * down, y + 3 * right)]
