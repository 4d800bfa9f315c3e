"""Chooses the stretches of a timeline and the pages of a ledger that a stand-alone page holds."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import product

from workbench._views.base.protocol import Json
from workbench._views.placement.ledger import EVERY_COPY

Ask = Callable[..., Json | None]


def windows(ask: Ask, whole: Json) -> Iterator[Json]:
    """Ever shorter stretches, until each op has a bar of its own.

    They overlap by half, so whatever a reader zooms to lies in one at most four times as long.
    """
    duration = whole["span"][1]
    # Each is two of the parts that the whole is cut into, and is known by the first.
    crowded = [] if _is_exact(whole) else [0]
    parts = 4
    while crowded and parts <= duration:
        firsts = sorted({2 * first + shift for first in crowded for shift in range(3)})
        crowded = []
        for first in firsts:
            window = ask("window", span=[duration * x // parts for x in (first, first + 2)])
            if window is None:
                return
            crowded += [] if _is_exact(window) else [first]
            yield window
        parts *= 2


def ledger_pages(ask: Ask, overview: Json) -> Iterator[Json]:
    """In each order and under each filter that a row offers, the first pages first."""
    views = product(("copy", "line"), ("time", "bytes"))
    waiting = deque({**EVERY_COPY, "by": by, "order": order} for by, order in views)
    filters: set[tuple[str, int]] = set()

    def offer(same: str, copy: int) -> None:
        if (same, copy) not in filters:
            filters.add((same, copy))
            waiting.append({**EVERY_COPY, "only": {"same": same, "copy": copy}})

    for repeat in overview["repeats"]:
        offer("data", repeat["copy"])
    while waiting and (page := ask("ledger", query=(query := waiting.popleft()))):
        yield page
        if page["first"] + len(page["rows"]) < page["total"]:
            waiting.append(query | {"page": page["query"]["page"] + 1})
        for row in page["rows"]:
            if row["count"] > 1:
                offer("line", row["copy"])
            if row["crossings"] > 1:
                offer("data", row["copy"])


def _is_exact(window: Json) -> bool:
    bars = (bar for lane in window["lanes"] for bar in lane["bars"])
    counts = [bar[2] for bar in bars] + [arrow[4] for arrow in window["arrows"]]
    return window["undrawn"] == 0 and all(count == 1 for count in counts)
