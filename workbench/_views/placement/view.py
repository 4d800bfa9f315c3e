"""The placement view of a recording: its snapshot, and what it asks for later."""

import time

import numpy as np

from workbench._analysis import notebook
from workbench._analysis.placement.timeline import Span, Timeline
from workbench._base.formats import counted
from workbench._recording.recording import Recording
from workbench._views.base.cache import RecentCache
from workbench._views.base.dispatch import is_run, shows
from workbench._views.base.methods import Handlers, Reply
from workbench._views.base.prefetch import Prefetcher, prefetches
from workbench._views.base.protocol import bounded, encoded_size
from workbench._views.base.recording_view import RecordingView, watch
from workbench._views.placement import lanes, ledger, picture, schema
from workbench._views.placement.ledger import BY_LINE, EVERY_COPY
from workbench._views.placement.schema import PlacementSnapshot, Query

SNAPSHOT_BYTES = 70_000  # the PNG needs room too
FIELDS_BYTES = 100  # what the snapshot's keys and short fields take
MAX_TIMELINES = 2
MAX_PREFETCHED_WINDOWS, MAX_PREFETCHED_PAGES = 56, 200


@shows(is_run, "placement")
class PlacementView(RecordingView):
    """Where the ops of a recording ran, and what was copied between those devices."""

    _picture = staticmethod(picture.draw)

    def __repr__(self) -> str:
        overview, timeline = _overview(self._recording), _timeline(self._recording)
        lines = [f"<{picture.headline(overview)}>"]
        lines += [f"{lane.name}: {counted(len(lane.nodes), 'op')}" for lane in timeline.lanes]
        lines += [f"{x['headline']} {x['advice']}" for x in overview["repeats"]]
        rows = ledger.page(self._recording, timeline, BY_LINE)["rows"]
        return "\n".join(lines + ["  ".join(picture.cells(row)) for row in rows])

    def _snapshot(self) -> PlacementSnapshot:
        return self._registered(snapshot, HANDLERS)


def snapshot(recording: Recording) -> PlacementSnapshot:
    """The head of the ledger both ways, and the whole timeline in the room that is left."""
    recording.learn_names(notebook.namespace() or {})
    overview, timeline = _overview(recording, fresh=True), _timeline(recording)
    by_copy, by_line = (ledger.page(recording, timeline, x) for x in (EVERY_COPY, BY_LINE))
    room = SNAPSHOT_BYTES - FIELDS_BYTES - encoded_size([overview, by_copy, by_line])
    return {
        "kind": "placement",
        "recording": recording.key,
        "overview": overview,
        "pages": (by_copy, by_line),
        "window": lanes.window(recording, timeline, timeline.whole, room),
    }


_timelines: RecentCache[Recording, tuple[object, Timeline]] = RecentCache(MAX_TIMELINES)


def _timeline(recording: Recording, fresh: bool = False) -> Timeline:
    """A recording that is still changing is read anew only when that is asked for.

    All of it is read, since a device with a queue corrects the times of ops already recorded.
    """
    size = (len(recording.nodes), len(recording.transfers)) if recording.is_final() else None

    def make() -> tuple[object, Timeline]:
        return size, Timeline(recording.columns())

    return _timelines.get(recording, lambda known: known[0] == size and not fresh, make)[1]


def _overview(recording: Recording, fresh: bool = False) -> schema.Overview:
    # First: if the block ends while it is being read, one more poll has to follow.
    live = not recording.is_final()
    timeline = _timeline(recording, fresh)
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
        "repeat_count": timeline.ledger.repeat_count,
        "repeats": ledger.repeats(recording, timeline.ledger),
    }


def _window(recording: Recording, /, span: Span | None) -> Reply[schema.Window]:
    """Of the whole recording, if no span is given."""
    timeline = _timeline(recording)
    start, end = span or timeline.whole
    if not start < end:
        raise ValueError(f"a span has to end after it starts, not run from {start} to {end}")
    return Reply(lanes.window(recording, timeline, (start, end), SNAPSHOT_BYTES))


def _ledger(
    recording: Recording, /, query: Query, at: int | None = None
) -> Reply[schema.LedgerPage]:
    return Reply(ledger.page(recording, _timeline(recording), query, at))


def _locate(
    recording: Recording,
    /,
    node: int | None = None,
    value: int | None = None,
    copy: int | None = None,
) -> Reply[schema.Picked]:
    """A node's `op`, or that of the node which made a value, and the `copy` if it is one."""
    timeline = _timeline(recording)
    table = timeline.table
    if copy is not None:
        node = int(table.transfers.node[copy])
    elif node is None and value is not None and 0 <= value < len(table.producer):
        node = int(table.producer[value])
    op = None
    if node is not None and 0 <= node < len(table.op):
        op = _op(recording, timeline, node)
        copy = next(iter(np.flatnonzero(table.transfers.node == node).tolist()), None)
    row = None if copy is None else ledger.row(recording, timeline, copy)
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
    page.take(ledger.fetch_pages(page, overview["repeats"]), MAX_PREFETCHED_PAGES)
    page.fetch("window", span=whole["span"])
    page.take(lanes.fetch_windows(page, whole), MAX_PREFETCHED_WINDOWS)
    for copy in page.take(range(overview["copies"])):
        page.fetch("locate", copy=copy)
    for node in page.take(range(overview["ops"])):
        page.fetch("locate", node=node)
