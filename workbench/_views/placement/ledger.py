"""The ledger of copies as the browser reads it: pages of rows, and what crosses again and again."""

from collections import deque
from collections.abc import Iterator
from itertools import product

import numpy as np

from workbench._analysis.groups import Groups
from workbench._analysis.placement.ledger import Ledger, Repeat
from workbench._analysis.placement.timeline import Timeline
from workbench._recording.recording import Recording
from workbench._views.base.prefetch import Prefetcher
from workbench._views.base.protocol import bounded
from workbench._views.placement import schema
from workbench._views.placement.lanes import NAME_BYTES, place
from workbench._views.placement.schema import Query

PAGE_ROWS = 20
MAX_REPEATS = 3


EVERY_COPY = Query(by="copy", order="time", only=None, page=0)
BY_LINE = Query(by="line", order="bytes", only=None, page=0)


def page(
    recording: Recording, timeline: Timeline, query: Query, at: int | None = None
) -> schema.LedgerPage:
    """The page that is asked for, or else the one that has the copy `at`."""
    ledger = timeline.ledger
    copies = np.arange(len(ledger.crossings))
    if only := query["only"]:
        alike = (ledger.lines if only["same"] == "line" else ledger.data).of
        copies = copies[alike == alike[only["copy"]]]
    rows = Groups(ledger.lines.of[copies] if query["by"] == "line" else copies)
    first, nbytes = copies[rows.first], rows.sum(timeline.table.transfers.nbytes[copies])
    order = np.lexsort((first, -nbytes)) if query["order"] == "bytes" else np.argsort(first)

    holding = np.flatnonzero(np.isin(order, rows.of[copies == at])) // PAGE_ROWS
    last = max(len(order) - 1, 0) // PAGE_ROWS
    number = int(holding[0]) if len(holding) else min(max(query["page"], 0), last)
    durations = rows.sum((timeline.copy_end - timeline.copy_start)[copies])
    # A row's badge counts and lists the data of this one.
    most_repeated = copies[rows.argmax(ledger.crossings[copies])]
    mixed = rows.min(ledger.data.of[copies]) != rows.max(ledger.data.of[copies])
    encoded = []
    for i in order[number * PAGE_ROWS :][:PAGE_ROWS]:
        made = row(recording, timeline, int(most_repeated[i]))
        made |= {
            "count": int(rows.count[i]),
            "nbytes": int(nbytes[i]),
            "duration": round(durations[i]),
        }
        encoded.append(made | {"name": None} if mixed[i] else made)
    query = query | {"page": number}
    return {"query": query, "first": number * PAGE_ROWS, "total": len(order), "rows": encoded}


def row(recording: Recording, timeline: Timeline, copy: int) -> schema.LedgerRow:
    transfer, ledger = recording.transfers[copy], timeline.ledger
    return {
        "copy": copy,
        "count": 1,
        "start": round(timeline.copy_start[copy]),
        "duration": round(timeline.copy_end[copy] - timeline.copy_start[copy]),
        "source": bounded(transfer.source, NAME_BYTES),
        "destination": bounded(transfer.destination, NAME_BYTES),
        "nbytes": transfer.nbytes,
        "reason": transfer.reason,
        "name": _name(recording, copy, int(ledger.origin[copy])),
        "crossings": int(ledger.crossings[copy]),
        "node": transfer.node,
        "value": transfer.value,
        "place": place(recording, transfer.site),
    }


def repeats(recording: Recording, ledger: Ledger) -> list[schema.Repeat]:
    return [_repeat(recording, repeat) for repeat in ledger.repeats(MAX_REPEATS)]


def _name(recording: Recording, copy: int, origin: int) -> str | None:
    """That of the tensor or Variable whose elements these are, or else the copied tensor's own."""
    name = recording.values[origin].name if origin >= 0 else None
    name = name or recording.transfers[copy].name
    return name and bounded(name, NAME_BYTES)


def _repeat(recording: Recording, repeat: Repeat) -> schema.Repeat:
    transfer = recording.transfers[repeat.first]
    name = _name(recording, repeat.first, repeat.origin)
    source, there = (bounded(x, NAME_BYTES) for x in (transfer.source, transfer.destination))
    api = repeat.dialect.api
    if repeat.is_variable:
        subject = f"The {api.parameter} `{name}`" if name else f"The same {api.parameter}"
    else:
        subject = f"`{name}`" if name else "The same tensor"
    state = "unchanged" if repeat.versions == 1 else f"with {repeat.versions:,} different values"
    often = "twice" if repeat.copies == 2 else f"{repeat.copies:,} times"
    headline = f"{subject} crosses {often} from {source} to {there}, {state}."

    if transfer.reason == "upload":
        headline = f"The same Python or NumPy data is uploaded {often} to {there}."
        advice = f"Make it a tensor once, with `{api.upload.format(device=there)}`."
    elif transfer.reason == "fallback":
        advice = "It goes to ops that have no kernel on its device, and run on the CPU."
    elif transfer.reason == "read":
        advice = (
            "Read it once and keep the result." if repeat.versions == 1 else "Read it less often."
        )
    elif repeat.parallel_device:
        replicas = bounded(repeat.parallel_device, NAME_BYTES)
        how = "its module's `.to`" if repeat.is_variable else f"`{api.move}` or `pack`"
        advice = f"It goes to a replica of {replicas}. Put it on {replicas} once, with {how}."
    elif repeat.is_variable:
        advice = (
            f'If it is used only there, make it there, or move its module with `.to("{there}")`.'
        )
    else:
        advice = f'Copy it once, with `{name or "x"}.{api.move}("{there}")`, and keep the copy.'
    return {
        "copy": repeat.first,
        "count": repeat.copies,
        "nbytes": repeat.nbytes,
        "headline": headline,
        "advice": advice,
        "place": place(recording, transfer.site),
    }


def fetch_pages(
    prefetcher: Prefetcher, repeated: list[schema.Repeat]
) -> Iterator[schema.LedgerPage]:
    """In each order and under each filter that a row offers, the first pages first."""
    orders = product(("copy", "line"), ("time", "bytes"))
    queue = deque({**EVERY_COPY, "by": by, "order": order} for by, order in orders)
    filters: set[tuple[str, int]] = set()

    def offer(same: str, copy: int) -> None:
        if (same, copy) not in filters:
            filters.add((same, copy))
            queue.append({**EVERY_COPY, "only": {"same": same, "copy": copy}})

    for repeat in repeated:
        offer("data", repeat["copy"])
    while queue and (made := prefetcher.fetch("ledger", query=(query := queue.popleft()))):
        yield made
        if made["first"] + len(made["rows"]) < made["total"]:
            queue.append(query | {"page": made["query"]["page"] + 1})
        for listed in made["rows"]:
            if listed["count"] > 1:
                offer("line", listed["copy"])
            if listed["crossings"] > 1:
                offer("data", listed["copy"])
