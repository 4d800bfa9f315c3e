"""What the monitor's view sends to the browser."""

from typing import Literal, NewType, NotRequired, TypedDict

from workbench._analysis.monitor.monitor import State
from workbench._views.base.schema import LiveSnapshot

Floats = NewType("Floats", str)
"""Little-endian float32 in base64, or float64 after "f8:"."""


class Nonfinite(TypedDict):
    """The first step with a non-finite loss or gradient."""

    step: int
    symptom: str
    finding: str | None  # Names are in backticks.


class Reading(TypedDict):
    step: int
    value: str  # It is text, since it may be "NaN" or "Infinity".


class Curve(TypedDict):
    name: str
    last: Reading
    figures: Floats
    """By column, the mean, least and greatest of the finite values; NaN if there is none."""
    nonfinite: list[int]  # The columns in which a value was NaN or infinite.


class Curves(TypedDict):
    span: int  # The most steps that a column of a curve stands for.
    ends: NotRequired[list[int]]
    """The last step of each column. Without them, every column has `span` steps."""
    curves: list[Curve]


class Layer(TypedDict):
    """All but the name go by frame. The last three go next by the weights and their gradient."""

    name: str
    norms: Floats
    updates: Floats
    ranges: Floats  # The least and greatest finite element; NaN if there is none.
    bins: str  # Bytes in base64, for equal parts of the range: the root of a count, out of 255.
    nonfinite: NotRequired[Floats]
    """The share of the elements that are NaN or infinite. It is empty if there never were any."""


class Activation(TypedDict):
    """Of a module's results. All but the names go by frame, and are NaN where none was measured."""

    name: str
    kind: str  # The module's class.
    means: Floats
    deviations: Floats
    zeros: Floats  # Their share of the elements.
    ranges: Floats
    bins: str
    nonfinite: Floats
    """As a layer's. It is `UNCOUNTED` where there were some, but the step was not measured."""


class LayerPage(TypedDict):
    index: int
    size: int
    total: int
    modules: NotRequired[int]  # How many have activations. They are paged in step with the layers.


class Layers(TypedDict):
    page: LayerPage  # Which of all the layers `layers` holds.
    frames: list[int]  # The steps at which the layers were measured.
    layers: list[Layer]
    activations: NotRequired[list[Activation]]


class Progress(LiveSnapshot):
    state: State
    count: int
    planned: int | None
    seconds: float
    nonfinite: Nonfinite | None
    notes: list[str]


class MonitorSnapshot(Progress, Curves, Layers):
    """Steps count from 1."""

    kind: Literal["monitor"]


class MonitorUpdate(TypedDict):
    snapshot: MonitorSnapshot | None  # Null unless there is news.
    seconds: float  # What it cost to make.
