"""What the tape view sends to the browser."""

from typing import Literal, NotRequired, TypedDict

from workbench._analysis.backward.finite_differences import Check as Check
from workbench._analysis.backward.steps import Derivation
from workbench._analysis.backward.steps import Outgoing as Outgoing
from workbench._analysis.backward.steps import Quantity as Quantity
from workbench._analysis.backward.steps import Sum as Sum
from workbench._analysis.backward.steps import Term as Term
from workbench._recording.dialect.rules import Mode
from workbench._views.base.schema import Line, LiveSnapshot
from workbench._views.graph.schema import GraphSnapshot
from workbench._views.tensor.schema import TensorSnapshot

TensorsByKey = dict[str, str | TensorSnapshot | None]
"""By key: a scalar as it is written, a tensor, or null for what was not kept."""


class StepSite(TypedDict):
    """It has either a file or a cell."""

    file: str | None
    cell: int | None
    line: int | None
    source: str | None
    library: NotRequired[Line]


class Step(Derivation):
    number: int
    depth: NotRequired[int]
    node: int
    op: str
    scopes: list[str]  # The innermost few, outermost first.
    place: StepSite | None


class Sizes(TypedDict):
    """Only the extremes of each stretch of depths."""

    sizes: list[tuple[int, float]]
    """A step, and the root mean square of the derivative at its result; in order."""
    zeros: list[int]
    nonfinite: list[int]
    unknown: int  # How many steps have a derivative that was not kept.
    depths: NotRequired[dict[str, int]]
    """By step, for those above. A snapshot without them is charted by step."""
    deepest: NotRequired[int]
    stretch: NotRequired[int]  # How many depths make a stretch.


class PassOutline(TypedDict):
    mode: Mode
    stamp: str  # Tells this pass from a later one on the same tape.
    index: NotRequired[int]
    """Its place among the recording's passes of this mode, and how many those are."""
    count: NotRequired[int]
    mixed: NotRequired[bool]
    """Whether it is really several passes, which went through the same ops."""
    length: int
    chart: Sizes
    steps: list[Step]
    """As many of the first steps as there was room for, and small pictures of their tensors."""
    contents: TensorsByKey


class TapeSnapshot(LiveSnapshot):
    kind: Literal["tape"]
    recording: str  # What other views know the recording by.
    graph: GraphSnapshot
    passes: list[PassOutline]
    """The latest backward pass, then the forward-mode one; either may be missing."""
    advice: NotRequired[str]  # Why some tensors may not have been kept, and how to keep them.


class StepReply(TypedDict):
    step: Step
    contents: TensorsByKey


# These two are calls, since `pass` cannot name a field in a class.
FoundStep = TypedDict("FoundStep", {"number": int | None, "pass": NotRequired[PassOutline]})
"""A step, with its pass if that is not the one that was asked."""
OtherPass = TypedDict("OtherPass", {"pass": PassOutline})
