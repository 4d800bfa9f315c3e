"""Chooses a few of a graph's countless folds, such that each group and step is open in one.

The browser folds by itself whatever it has in hand, so the graphs are as open as they can be.
"""

import heapq
from collections.abc import Callable, Iterator

from workbench._views.base.protocol import Json

MAX_BOXES_IN_ALL, MAX_BOXES_AT_ONCE = 12_000, 1000
# In a graph of no more, the other groups stay open while a loop is turned.
FEW_BOXES = 200

_GROUPS = ("composed", "repeat", "pages")


class Walk:
    """`unfold` gives the kernel's reply for some folds, or None."""

    def __init__(
        self, unfold: Callable[[Json], Json | None], most_iterations: int = MAX_BOXES_IN_ALL
    ) -> None:
        self.is_whole = True
        self._most_iterations = most_iterations
        self._unfold, self._room = unfold, MAX_BOXES_IN_ALL
        self._seen: set[tuple[str, int]] = set()
        self._met: set[str] = set()
        # Every group comes before any other step, and a loop's early steps before its later ones.
        self._waiting: list[tuple[int, int, str, int, Json]] = []

    def boxes(self, folds: Json) -> Iterator[Json]:
        yield from self._opening(folds, None)
        while self._waiting and self._room > 0:
            step, _, group, count, around = heapq.heappop(self._waiting)
            if step + 1 < count:
                heapq.heappush(self._waiting, (step + 1, 0, group, count, around))
            if (group, step) not in self._seen:
                yield from self._opening(folds | {"open": around | {group: step}}, group)
        self.is_whole &= not self._waiting

    def _opening(self, folds: Json, within: str | None) -> Iterator[Json]:
        """Opens the groups inside one, a level at a time, for as long as they fit."""
        boxes: list[Json] = []
        while reply := self._unfold(folds):
            boxes = reply["graph"]["boxes"]
            self._room -= len(boxes)
            yield from boxes
            more = _next_level(boxes, within, folds["page"])
            if not more:
                break
            folds = folds | {"open": folds["open"] | dict.fromkeys(more, 0)}

        by_id = {box["id"]: box for box in boxes}
        groups = [box for box in boxes if box["kind"] in _GROUPS]
        opened = {box["id"]: box["step"] for box in groups if "step" in box}
        self._seen.update(opened.items())
        for box in groups:
            if box["id"] not in self._met:
                self._met.add(box["id"])
                kept = opened if len(boxes) <= FEW_BOXES else _ancestors(box, by_id)
                around = {id: opened[id] for id in kept}
                count = _steps(box)
                if box["kind"] == "repeat" and count > self._most_iterations:
                    count, self.is_whole = self._most_iterations, False
                heapq.heappush(self._waiting, (0, len(self._met), box["id"], count, around))


def _next_level(boxes: list[Json], within: str | None, page: int) -> list[str]:
    by_id = {box["id"]: box for box in boxes}
    room, chosen = MAX_BOXES_AT_ONCE - len(boxes), []
    for box in boxes:
        is_closed = box["kind"] in _GROUPS and "step" not in box
        if is_closed and (within is None or within in _ancestors(box, by_id)):
            parts = min(box["ops"] // _steps(box), page)
            if parts <= room:
                room -= parts
                chosen.append(box["id"])
    return chosen


def _steps(box: Json) -> int:
    return 1 if box["kind"] == "composed" else int(box["count"])


def _ancestors(box: Json, by_id: dict[str, Json]) -> list[str]:
    found = []
    while box["parent"] is not None:
        found.append(box["parent"])
        box = by_id[box["parent"]]
    return found
