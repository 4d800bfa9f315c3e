"""What the tape view sends to the browser."""

from typing import Literal, NotRequired, TypedDict

from workbench._analysis.backward.passes import Mode
from workbench._views.base.schema import LiveSnapshot
from workbench._views.graph.schema import GraphSnapshot
from workbench._views.tensor.schema import TensorSnapshot

Contents = dict[str, str | TensorSnapshot | None]
"""By key: a scalar as it is written, a tensor, or null for what was not kept."""


class Quantity(TypedDict):
    symbol: str
    value: int
    """The id of the value that it is, or is a derivative of."""
    key: str


class Term(TypedDict):
    step: int
    op: str
    size: str | None
    """The number, or the root mean square of a tensor."""


class Sum(TypedDict):
    """How a gradient adds up at a value that is used several times."""

    count: int
    position: int
    """Of this step's term among them all."""
    terms: list[Term]
    """The terms around this step's, and how many come before those."""
    skipped: int
    so_far: str | None
    """Keys of contents. There is no running total where it would take too long to find."""
    total: str
    seeded: bool
    """Whether the total is known to hold more than the terms."""


class Check(TypedDict):
    verdict: Literal["agrees", "differs", "kink", "nonfinite"]
    rule: str
    differences: str


class Outgoing(TypedDict):
    quantity: Quantity
    formula: str | None
    worked: str | None
    """The formula with numbers for its symbols, if they are all scalars."""
    sum: Sum | None
    check: Check | None


class Place(TypedDict):
    """It has either a file or a cell."""

    file: str | None
    cell: int | None
    line: int | None
    source: str | None


class Step(TypedDict):
    number: int
    depth: NotRequired[int]
    node: int
    op: str
    scopes: list[str]
    """The innermost few, outermost first."""
    place: Place | None
    call: str
    definition: str | None
    results: list[Quantity]
    incoming: list[Quantity]
    saved: list[Quantity]
    """The values that the rule reads."""
    outgoing: list[Outgoing]
    unlisted: int
    """How many more derivatives go out than are listed."""
    lacking: NotRequired[bool]
    """Whether the recording had no room for one of the op's values or their derivatives."""
    needs_user_code: NotRequired[bool]
    """Whether a rule or a term is left out until the user lets a check run their code."""
    problem: str | None
    """Why there are no formulas, and why there are no checks."""
    unchecked: str | None


class Sizes(TypedDict):
    """Only the extremes of each stretch of depths."""

    sizes: list[tuple[int, float]]
    """A step, and the root mean square of the derivative at its result; in order."""
    zeros: list[int]
    nonfinite: list[int]
    unknown: int
    """How many steps have a derivative that was not kept."""
    depths: NotRequired[dict[str, int]]
    """By step, for those above. A snapshot without them is charted by step."""
    deepest: NotRequired[int]
    stretch: NotRequired[int]
    """How many depths make a stretch."""


class Pass(TypedDict):
    mode: Mode
    stamp: str
    """Tells this pass from a later one on the same tape."""
    index: NotRequired[int]
    """Its place among the recording's passes of this mode, and how many those are."""
    count: NotRequired[int]
    mixed: NotRequired[bool]
    """Whether it is really several passes, which went through the same ops."""
    length: int
    chart: Sizes
    steps: list[Step]
    """As many of the first steps as there was room for, and small pictures of their tensors."""
    contents: Contents


class TapeSnapshot(LiveSnapshot):
    kind: Literal["tape"]
    recording: str
    """What other views know the recording by."""
    graph: GraphSnapshot
    passes: list[Pass]
    """The latest backward pass, then the forward-mode one; either may be missing."""
    advice: NotRequired[str]
    """Why some tensors may not have been kept, and how to keep them."""


class Shown(TypedDict):
    step: Step
    contents: Contents


# These two are calls, since `pass` cannot name a field in a class.
Found = TypedDict("Found", {"number": int | None, "pass": NotRequired[Pass]})
"""A step, with its pass if that is not the one that was asked."""
OtherPass = TypedDict("OtherPass", {"pass": Pass})
