"""A stretch of the timeline as the browser reads it, in as much detail as there is room for."""

from collections.abc import Callable, Iterator

import numpy as np

from workbench._adapters.dialects import describe
from workbench._analysis.placement.timeline import Lane, Span, Timeline
from workbench._base.sites import Site
from workbench._recording.dialect.ops import Meaning
from workbench._recording.recording import Recording
from workbench._views.base import places
from workbench._views.base.prefetch import Prefetcher
from workbench._views.base.protocol import bounded, encoded_size
from workbench._views.base.schema import Place
from workbench._views.placement import schema

MAX_COLUMNS = 400
COLUMNS_IN_ALL_LANES = 1200
COLUMNS_TO_A_MEMORY_STEP, COLUMNS_TO_AN_ARROW = 3, 8
MAX_ARROWS = 200
NAME_BYTES, SOURCE_BYTES = 60, 120


def window(recording: Recording, timeline: Timeline, span: Span, room: int) -> schema.Window:
    columns = min(MAX_COLUMNS, COLUMNS_IN_ALL_LANES // max(len(timeline.lanes), 1))
    while True:
        made = _window(recording, timeline, span, columns)
        if (size := encoded_size(made)) <= room or columns == 1:
            return made
        columns = max(1, int(columns * 0.9 * room / size))


def call(recording: Recording, timeline: Timeline, node: int) -> schema.Call:
    """What an op is, apart from when it ran."""
    table = timeline.table
    op = table.ops[table.op[node]]
    is_copy = describe(op).meaning is Meaning.TRANSFER
    phase: schema.Kind = (
        "backward" if table.backward[node] or table.for_tangent[node] else "forward"
    )
    return {
        "op": bounded(op, NAME_BYTES),
        "kind": "failed" if timeline.failed[node] else "copy" if is_copy else phase,
        "place": place(recording, table.sites[table.site[node]]),
    }


def place(recording: Recording, site: Site) -> Place | None:
    if site.file is None:
        return None
    found = places.place(recording, site)
    for line in filter(None, [found, found.get("library")]):
        line["where"] = bounded(line["where"], SOURCE_BYTES)
        line["source"] = line["source"] and bounded(line["source"], SOURCE_BYTES)
    return found


def _window(recording: Recording, timeline: Timeline, span: Span, columns: int) -> schema.Window:
    table = timeline.table
    calls: list[schema.Call] = []
    numbers: dict[object, int] = {}

    def call_of(node: int) -> int:
        """Its position in `calls`. The bars of a loop share their ops and lines."""
        derived = table.backward[node] or table.for_tangent[node]
        key = table.op[node], table.site[node], derived, timeline.failed[node]
        if key not in numbers:
            numbers[key] = len(calls)
            calls.append(call(recording, timeline, node))
        return numbers[key]

    arrows, undrawn = _arrows(timeline, span, columns)
    return {
        "span": (round(span[0]), round(span[1])),
        "lanes": [_lane(timeline, lane, span, columns, call_of) for lane in timeline.lanes],
        "calls": calls,
        "arrows": arrows,
        "undrawn": undrawn,
    }


def _lane(
    timeline: Timeline, lane: Lane, span: Span, columns: int, call_of: Callable[[int], int]
) -> schema.Lane:
    bars = timeline.bars(lane, span, columns)
    steps = lane.memory.outline(span, -(-columns // COLUMNS_TO_A_MEMORY_STEP))
    calls = [call_of(node) for node in bars.longest.tolist()]
    rows = _rows(bars.start, bars.end - bars.start, bars.ops, bars.busy, bars.longest, calls)
    return {
        "name": bounded(lane.name, NAME_BYTES),
        "ops": len(lane.nodes),
        "busy": round(timeline.duration[lane.nodes].sum()),
        "peak": int(lane.memory.held.max()) if len(lane.memory.held) else None,
        "bars": sorted(schema.Bar(*row) for row in rows),
        "memory": [schema.MemoryLevel(*row) for row in _rows(steps.time, steps.held)],
    }


def _arrows(timeline: Timeline, span: Span, columns: int) -> tuple[list[schema.Arrow], int]:
    """The heaviest, and how many copies they leave out."""
    copies, ledger = timeline.table.transfers, timeline.ledger
    start, end, count, nbytes, largest = timeline.arrows(span, -(-columns // COLUMNS_TO_AN_ARROW))
    route = timeline.lane_of[copies.source[largest]], timeline.lane_of[copies.destination[largest]]
    fields = start, end - start, *route, count, nbytes, largest, ledger.crossings[largest]
    heaviest = np.argsort(-nbytes, kind="stable")[: min(MAX_ARROWS, 4 * columns)]
    rows = _rows(*(field[heaviest] for field in fields))
    return sorted(schema.Arrow(*row) for row in rows), int(count.sum() - count[heaviest].sum())


def _rows(*columns: object) -> list[list[int]]:
    lists = (np.asarray(column).tolist() for column in columns)
    return [list(map(round, row)) for row in zip(*lists, strict=True)]


def fetch_windows(page: Prefetcher, whole: schema.Window) -> Iterator[schema.Window]:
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
            made = page.fetch("window", span=[duration * x // parts for x in (first, first + 2)])
            if made is None:
                return
            crowded += [] if _is_exact(made) else [first]
            yield made
        parts *= 2


def _is_exact(made: schema.Window) -> bool:
    """A snapshot that was read from a notebook has plain lists for its named tuples."""
    counts = [schema.Bar(*bar).ops for lane in made["lanes"] for bar in lane["bars"]]
    counts += [schema.Arrow(*arrow).copies for arrow in made["arrows"]]
    return made["undrawn"] == 0 and all(count == 1 for count in counts)
