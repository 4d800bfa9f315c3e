"""What the view of a report sends to the browser."""

from typing import Literal, NotRequired, TypedDict

from workbench._analysis.explain.findings import Factor, Kind
from workbench._views.base.schema import Place
from workbench._views.tape.schema import TapeSnapshot
from workbench._views.tensor.schema import TensorSnapshot


class Exhibit(TypedDict):
    """The tensor in which to see a finding."""

    id: int  # Of a value in the recording.
    part: Literal["value", "gradient"]
    stamp: int  # Tells a gradient from that of a later pass.
    name: str | None
    role: Literal["input", "result"] | None  # What the value is to the finding's op.
    index: list[int] | None
    saved: NotRequired[TensorSnapshot]


class Gains(TypedDict):
    stops: list[int]  # Places along the path, in ops, from 0 to its length.
    shares: dict[Factor, list[float]]
    """At each stop, the product of a factor's gains so far, as a power of ten."""


class Finding(TypedDict):
    """Any sentence but the headline may be empty."""

    kind: Kind
    headline: str
    lead: str  # Introduces the source line, and so has no full stop.
    detail: str
    fix: str
    route: str
    place: Place | None
    node: int | None
    op: str | None  # That of the node, which may be a step inside what the user called.
    called: NotRequired[str | None]  # What the user called, which the sentences name.
    has_step: bool  # Whether a gradient went back through the node. If not, only the graph has it.
    exhibit: Exhibit | None
    chart: Gains | None


class ReportSnapshot(TypedDict):
    """In every sentence here, names and code stand between backticks."""

    kind: Literal["report"]
    id: str  # What the kernel knows this output by.
    recording: str  # What other views know the recording by.
    headline: str
    unchecked: str | None
    findings: list[Finding]  # As many of the first findings as there was room for, of `count`.
    count: int
    tape: NotRequired[TapeSnapshot]  # Only if it is small.
