"""Prefetches a few of a graph's countless folds, such that each group and step is open in one.

The browser folds by itself whatever it has in hand, so the graphs are as open as they can be.
"""

import heapq
from collections.abc import Iterator

from workbench._views.base.prefetch import Prefetcher
from workbench._views.graph.schema import Box, Folds

MAX_BOXES_IN_ALL, MAX_BOXES_AT_ONCE = 12_000, 1000
# In a graph of no more, the other groups stay open while a loop goes to another iteration.
FEW_BOXES = 200

_GROUPS = ("composed", "run", "repeat", "pages")


def unfold_all(
    page: Prefetcher, folds: Folds, max_iterations: int = MAX_BOXES_IN_ALL
) -> dict[str, Box]:
    """Gives the boxes that it met, by id."""
    found: dict[str, Box] = {}
    room = MAX_BOXES_IN_ALL
    fetched: set[tuple[str, int]] = set()
    queued: set[str] = set()
    # Every group comes before any other step, and a loop's early steps before its later ones.
    queue: list[tuple[int, int, str, int, dict[str, int]]] = []

    def visit(folds: Folds, within: str | None) -> None:
        nonlocal room
        by_id: dict[str, Box] = {}
        for by_id in _levels(page, folds, within):
            room -= len(by_id)
            found.update(by_id)
        groups = [box for box in by_id.values() if box["kind"] in _GROUPS]
        opened = {box["id"]: box["step"] for box in groups if "step" in box}
        fetched.update(opened.items())
        for box in groups:
            if box["id"] not in queued:
                queued.add(box["id"])
                kept = opened if len(by_id) <= FEW_BOXES else _ancestors(box, by_id)
                around, count = {id: opened[id] for id in kept}, _steps(box)
                if box["kind"] == "repeat":
                    count = len(page.take(range(count), max_iterations))
                heapq.heappush(queue, (0, len(queued), box["id"], count, around))

    visit(folds, None)
    while queue and room > 0:
        step, _, group, count, around = heapq.heappop(queue)
        if step + 1 < count:
            heapq.heappush(queue, (step + 1, 0, group, count, around))
        if (group, step) not in fetched:
            visit(folds | {"open": around | {group: step}}, group)
    if queue:
        page.note_omission()
    return found


def _levels(page: Prefetcher, folds: Folds, within: str | None) -> Iterator[dict[str, Box]]:
    """Opens the groups inside one, a level at a time, for as long as they fit."""
    while reply := page.fetch("unfold", folds=folds):
        yield (by_id := {box["id"]: box for box in reply["graph"]["boxes"]})
        if not (more := _next_level(by_id, within, folds["page"])):
            return
        folds = folds | {"open": folds["open"] | dict.fromkeys(more, 0)}


def _next_level(by_id: dict[str, Box], within: str | None, page_size: int) -> list[str]:
    room, chosen = MAX_BOXES_AT_ONCE - len(by_id), []
    for box in by_id.values():
        is_closed = box["kind"] in _GROUPS and "step" not in box
        if is_closed and (within is None or within in _ancestors(box, by_id)):
            parts = min(box["ops"] // _steps(box), page_size)
            if parts <= room:
                room -= parts
                chosen.append(box["id"])
    return chosen


def _steps(box: Box) -> int:
    return box.get("count", 1)


def _ancestors(box: Box, by_id: dict[str, Box]) -> list[str]:
    found = []
    while box["parent"] is not None:
        found.append(box["parent"])
        box = by_id[box["parent"]]
    return found
