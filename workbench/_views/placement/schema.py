"""What the placement view sends to the browser."""

from typing import Literal, NamedTuple, NotRequired, TypedDict

from workbench._analysis.placement.timeline import Span
from workbench._recording.rows import Reason
from workbench._views.base.schema import LiveSnapshot, Place

Kind = Literal["forward", "backward", "copy", "failed"]


class Repeat(TypedDict):
    """The same data, crossing the same way more than once."""

    copy: int  # The first.
    count: int
    nbytes: int
    headline: str
    advice: str
    place: Place | None


class Overview(TypedDict):
    is_tape: bool
    live: bool  # Whether the recording's block had yet to end, or a device to finish its work.
    ops: int
    dropped: int  # How many more ran than a recording holds.
    devices: int
    duration: int
    copies: int  # How many there are, and their bytes.
    copied: int
    keeps_values: bool  # Whether the recording holds on to any, which then count as memory.
    repeats: list[Repeat]  # The heaviest few of `repeat_count`.
    repeat_count: int


class Bar(NamedTuple):
    """One op, or several that are too brief to tell apart. `node` and `call` are of the longest."""

    start: int
    duration: int
    ops: int
    busy: int
    node: int
    call: int


class MemoryLevel(NamedTuple):
    """What the device's tensors hold from then on."""

    time: int
    nbytes: int


class Arrow(NamedTuple):
    """One copy, or several between two lanes. `copy` and `crossings` are of the largest."""

    start: int
    duration: int
    source: int
    destination: int
    copies: int
    nbytes: int
    copy: int
    crossings: int


class Lane(TypedDict):
    name: str
    ops: int  # These three are of the whole recording. Memory is unknown in the oldest files.
    busy: int
    peak: int | None
    bars: list[Bar]  # In order of time.
    memory: list[MemoryLevel]


class Call(TypedDict):
    op: str
    kind: Kind
    place: Place | None


class Window(TypedDict):
    """A stretch of the timeline, in as much detail as there was room for."""

    span: Span
    lanes: list[Lane]
    calls: list[Call]
    arrows: list[Arrow]
    undrawn: int  # How many copies had no room for an arrow.


class Filter(TypedDict):
    """The copies that have the same line, or the same data, as one of them."""

    same: Literal["line", "data"]
    copy: int


class Query(TypedDict):
    by: Literal["copy", "line"]
    order: Literal["time", "bytes"]
    only: Filter | None
    page: int


class LedgerRow(TypedDict):
    """One copy, or the most repeated of a line's `count`, with the bytes and duration of all."""

    copy: int
    count: int
    start: int
    duration: int
    source: str
    destination: str
    nbytes: int
    reason: Reason
    name: str | None
    crossings: int  # How often the same data goes this way.
    node: int | None  # Its `to_device` op, and what was copied.
    value: int | None
    place: Place | None


class LedgerPage(TypedDict):
    query: Query
    first: int  # Where its rows start among all `total` of them.
    total: int
    rows: list[LedgerRow]


class PlacementSnapshot(LiveSnapshot):
    """Times are in nanoseconds since the recording's first op or copy began."""

    kind: Literal["placement"]
    recording: str  # The key that selections name the recording by.
    overview: Overview
    window: Window  # Of the whole recording.
    pages: tuple[LedgerPage, LedgerPage]  # The first of the ledger by copy, and by line.


class Op(Call):
    """One node. The optional fields are not known from its bar alone."""

    node: int
    lane: int
    device: str
    start: int
    duration: int
    value: NotRequired[int | None]
    scope: NotRequired[str]
    error: NotRequired[str | None]


class Picked(TypedDict):
    """What is selected: an op, a copy, or the one that is both."""

    op: Op | None
    copy: LedgerRow | None


class PlacementUpdate(TypedDict):
    """All that a view shows, as it is now."""

    overview: Overview
    window: Window
    page: LedgerPage
    seconds: float  # What it cost to make.
    waiting: bool  # Whether the block has yet to start.
