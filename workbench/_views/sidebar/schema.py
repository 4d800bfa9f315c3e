"""What the sidebar lists."""

from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict

from workbench.metrics._readings import Kind

MetricValue = float | str | None
"""Text if not finite. A histogram gives its sum of seconds, or else its mean; null if empty."""
Unit = Literal["seconds", "bytes"]


class Entry(TypedDict):
    key: str  # What the kernel opens it by.
    name: str
    nbytes: int
    holders: list[str]


class TensorEntry(Entry):
    shape: Sequence[int | None]
    dtype: str
    kind: str | None  # Such as "sparse COO", if it is not plain and dense.
    device: str
    storage: int
    """The bytes of the storage that it lies in, and whether another listed tensor does too."""
    shared: bool


class RecordingEntry(Entry):
    label: str  # How it is named among a tensor's holders.
    origin: str
    ops: int
    open: bool


class Total(TypedDict):
    """Of the tensors that were found, with shared storage counted once."""

    name: str
    tensors: int
    nbytes: int


class Group(Total):
    """The tensors that one variable names, where they are many."""

    shown: list[TensorEntry]  # The largest first.


class Allocator(TypedDict):
    """Host memory, whatever holds it. The smallest tensors take none of it."""

    live: int
    cached: int


class Series(TypedDict):
    labels: list[str]
    figure: MetricValue


class Buckets(TypedDict):
    """There is one more count than bounds, for what is over the last."""

    bounds: list[float]
    counts: list[int]


class MetricEntry(TypedDict):
    name: str
    kind: Kind
    unit: Unit | None
    description: str
    labels: Sequence[str]
    total: MetricValue
    series: list[Series]  # The largest first.
    omitted: int
    buckets: NotRequired[Buckets]  # Of a histogram, over all its series.


class Metrics(TypedDict):
    shown: list[MetricEntry]  # The user's, of which some may be omitted, and then the runtime's.
    omitted: int


class Inventory(TypedDict):
    tensors: list[TensorEntry]  # The largest first.
    omitted: int
    groups: list[Group]  # Their tensors are not among those above.
    devices: list[Total]
    allocator: Allocator
    held: int  # The bytes that outputs keep alive, so that they can still be browsed.
    metrics: Metrics
    recordings: list[RecordingEntry]  # The newest first.
