"""What the function view sends to the browser."""

from typing import Literal, NamedTuple, NotRequired, TypedDict

from workbench._function.history import KernelLanguage
from workbench._views.base.schema import Place
from workbench._views.graph.schema import Box, Change, Folds
from workbench._views.tensor.schema import TensorSnapshot


class Frozen(NamedTuple):
    """A number or a tensor that was taken as a constant."""

    name: str
    description: str


class Tally(TypedDict):
    count: int
    kinds: list[tuple[str, int]]  # The commonest ops, each with its count.


class Plan(TypedDict):
    """The most bytes that results hold in each stretch of the call."""

    planned: list[int]
    unplanned: list[int]


class Stage(TypedDict):
    name: str
    ops: int
    changes: dict[Change, Tally]
    drawn: NotRequired[list[tuple[int, int | None]]]
    """If there was room: each box's position in the program's, and its node at this stage."""
    plan: NotRequired[Plan]
    """Only of the pass that plans buffers, and if it frees any before the call ends."""


class FusedOp(TypedDict):
    label: str
    value: int
    place: Place | None


class Body(TypedDict):
    name: str
    ops: int
    number: int  # Among those of its program, at every stage.


class Freed(TypedDict):
    """The results that the plan lets go of after an op."""

    labels: list[str]  # The ops that made the first few.
    count: int
    nbytes: int


class Details(TypedDict, total=False):
    parts: list[FusedOp]  # Of a fused node, in order.
    kernels: dict[KernelLanguage, str]  # Its generated source. There is none for complex numbers.
    bodies: list[Body]
    freed: Freed
    constant: TensorSnapshot


class Program(TypedDict):
    """A function, or a body of one of its branches or loops."""

    stages: list[Stage]  # As traced, and then after each pass.
    shown: int  # The stage that it opens at, which always has its boxes.
    folds: Folds
    boxes: list[Box]  # Those of all stages, each once.
    places: list[Place]
    details: dict[str, Details]
    """For as many boxes of the stage that is shown as there was room for."""
    bodies: dict[str, "Program"]  # The same, by their numbers.


class FunctionSnapshot(TypedDict):
    kind: Literal["function"]
    id: str | None
    """What the kernel knows this output by. It and `program` are null until there is a trace."""
    name: str
    traces: int  # How many have been made of the function. The one shown was used last.
    program: Program | None
    frozen: NotRequired[list[Frozen]]  # The first few of `frozen_count`.
    frozen_count: NotRequired[int]
    rerun_reason: NotRequired[str]
    """Why its Python runs at every call, if it does. Nothing is frozen then."""


class FrozenRows(TypedDict):
    rows: list[Frozen]


class Changed(TypedDict):
    node: int | None
