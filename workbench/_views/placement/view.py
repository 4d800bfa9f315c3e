"""The placement view of a recording: its snapshot, and what it asks for later."""

import time
from typing import NamedTuple

import numpy as np
from IPython.core.getipython import get_ipython

from workbench._analysis.placement.ledger import Ledger
from workbench._analysis.placement.timeline import Span, Timeline
from workbench._base.formats import counted
from workbench._recording.recording import Recording
from workbench._views.base.cache import RecentCache
from workbench._views.base.dispatch import is_run, shows
from workbench._views.base.methods import Handlers, Reply
from workbench._views.base.prefetch import Prefetcher, prefetches
from workbench._views.base.protocol import bounded, encoded_size
from workbench._views.base.recording_view import RecordingView, watch
from workbench._views.placement import lanes, picture, schema
from workbench._views.placement import ledger as placement_ledger
from workbench._views.placement.ledger import BY_LINE, EVERY_COPY
from workbench._views.placement.schema import PlacementSnapshot, Query

SNAPSHOT_BYTES = 70_000  # the PNG needs room too
FIELDS_BYTES = 100  # what the snapshot's keys and short fields take
MAX_ANALYSES = 2
MAX_PREFETCHED_WINDOWS, MAX_PREFETCHED_PAGES = 56, 200


@shows(is_run, "placement")
class PlacementView(RecordingView):
    """Where the ops of a recording ran, and what was copied between those devices."""

    _picture = staticmethod(picture.draw)

    def __repr__(self) -> str:
        overview, (timeline, ledger) = _overview(self._recording), _analyse(self._recording)
        lines = [f"<{picture.headline(overview)}>"]
        lines += [f"{lane.name}: {counted(len(lane.nodes), 'op')}" for lane in timeline.lanes]
        lines += [f"{x['headline']} {x['advice']}" for x in overview["repeats"]]
        rows = placement_ledger.page(self._recording, timeline, ledger, BY_LINE)["rows"]
        return "\n".join(lines + ["  ".join(picture.cells(row)) for row in rows])

    def _snapshot(self) -> PlacementSnapshot:
        return self._registered(snapshot, HANDLERS)


def snapshot(recording: Recording) -> PlacementSnapshot:
    """The head of the ledger both ways, and the whole timeline in the room that is left."""
    if shell := get_ipython():
        recording.learn_names(shell.user_ns)
    overview, analysis = _overview(recording, fresh=True), _analyse(recording)
    by_copy, by_line = (
        placement_ledger.page(recording, *analysis, x) for x in (EVERY_COPY, BY_LINE)
    )
    room = SNAPSHOT_BYTES - FIELDS_BYTES - encoded_size([overview, by_copy, by_line])
    return {
        "kind": "placement",
        "recording": recording.key,
        "overview": overview,
        "pages": (by_copy, by_line),
        "window": lanes.window(recording, *analysis, analysis.timeline.whole, room),
    }


class _Analysis(NamedTuple):
    timeline: Timeline
    ledger: Ledger


_analyses: RecentCache[Recording, tuple[object, _Analysis]] = RecentCache(MAX_ANALYSES)


def _analyse(recording: Recording, fresh: bool = False) -> _Analysis:
    """A recording that is still changing is read anew only when that is asked for.

    All of it is read, since a device with a queue corrects the times of ops already recorded.
    """
    size = (len(recording.nodes), len(recording.transfers)) if recording.is_final() else None

    def make() -> tuple[object, _Analysis]:
        table = recording.columns()
        return size, _Analysis(Timeline(table), Ledger(table))

    return _analyses.get(recording, lambda known: known[0] == size and not fresh, make)[1]


def _overview(recording: Recording, fresh: bool = False) -> schema.Overview:
    # First: if the block ends while it is being read, one more poll has to follow.
    live = not recording.is_final()
    timeline, ledger = _analyse(recording, fresh)
    table = timeline.table
    return {
        "is_tape": recording.origin.is_selective,
        "live": live,
        "ops": len(table.op),
        "dropped": recording.dropped,
        "devices": len(table.devices),
        "duration": round(timeline.whole[1]),
        "copies": len(table.transfers.nbytes),
        "copied": int(table.transfers.nbytes.sum()),
        "keeps_values": recording.nbytes > 0,
        "repeat_count": ledger.repeat_count,
        "repeats": placement_ledger.repeats(recording, ledger),
    }


def _window(recording: Recording, /, span: Span | None) -> Reply[schema.Window]:
    """Of the whole recording, if no span is given."""
    analysis = _analyse(recording)
    start, end = span or analysis.timeline.whole
    if not start < end:
        raise ValueError(f"a span has to end after it starts, not run from {start} to {end}")
    return Reply(lanes.window(recording, *analysis, (start, end), SNAPSHOT_BYTES))


def _ledger(
    recording: Recording, /, query: Query, at: int | None = None
) -> Reply[schema.LedgerPage]:
    return Reply(placement_ledger.page(recording, *_analyse(recording), query, at))


def _locate(
    recording: Recording,
    /,
    node: int | None = None,
    value: int | None = None,
    copy: int | None = None,
) -> Reply[schema.Picked]:
    """A node's `op`, or that of the node which made a value, and the `copy` if it is one."""
    timeline, ledger = _analyse(recording)
    table = timeline.table
    if copy is not None:
        node = int(table.transfers.node[copy])
    elif node is None and value is not None and 0 <= value < len(table.producer):
        node = int(table.producer[value])
    op = None
    if node is not None and 0 <= node < len(table.op):
        op = _op(recording, timeline, node)
        copy = next(iter(np.flatnonzero(table.transfers.node == node).tolist()), None)
    row = None if copy is None else placement_ledger.row(recording, timeline, ledger, copy)
    return Reply({"op": op, "copy": row})


def _op(recording: Recording, timeline: Timeline, index: int) -> schema.Op:
    node = recording.nodes[index]
    return {
        **lanes.call(recording, timeline, index),
        "node": index,
        "value": node.outputs[-1] if node.outputs else None,
        "lane": int(timeline.lane_of[timeline.table.device[index]]),
        "device": bounded(node.device, lanes.NAME_BYTES),
        "start": round(timeline.start[index]),
        "duration": round(timeline.duration[index]),
        "scope": bounded(" / ".join(scope.name for scope in node.scope), 200),
        "error": node.error and bounded(node.error, 400),
    }


def _poll(
    recording: Recording, /, span: Span | None, query: Query
) -> Reply[schema.PlacementUpdate]:
    start = time.thread_time()
    return Reply(
        {
            "overview": _overview(recording, fresh=True),
            "window": _window(recording, span).data,
            "page": _ledger(recording, query).data,
            "seconds": time.thread_time() - start,
            "waiting": recording.state == "ready",
        }
    )


def _open(recording: Recording, /) -> Reply[PlacementSnapshot]:
    return Reply(snapshot(recording))


HANDLERS: Handlers = {
    "open": _open,
    "window": _window,
    "ledger": _ledger,
    "locate": _locate,
    "poll": _poll,
    "watch": watch,
}


@prefetches("placement")
def prefetch(page: Prefetcher, made: PlacementSnapshot) -> None:
    overview, whole = made["overview"], made["window"]
    page.take(placement_ledger.fetch_pages(page, overview["repeats"]), MAX_PREFETCHED_PAGES)
    page.fetch("window", span=whole["span"])
    page.take(lanes.fetch_windows(page, whole), MAX_PREFETCHED_WINDOWS)
    for copy in page.take(range(overview["copies"])):
        page.fetch("locate", copy=copy)
    for node in page.take(range(overview["ops"])):
        page.fetch("locate", node=node)
