"""What the explorer sends to the browser."""

from collections.abc import Sequence
from typing import Literal, TypedDict

ResultCell = tuple[int, int]
"""A result, and a cell of it."""
JacobianRow = list[list[tuple[int, str]]]
"""For each input, the cells whose derivative is not zero, each with that derivative."""


class Grid(TypedDict):
    name: str
    shape: Sequence[int]
    dtype: str
    shown: Sequence[int]  # The shape of the leading corner that `cells` holds, in row-major order.
    cells: list[str]


class InputGrid(Grid):
    gradient: list[str] | None  # That of the sum of the results, for the same cells.


class ResultGrid(Grid):
    differentiable: bool


class Grids(TypedDict):
    inputs: list[InputGrid]
    results: list[ResultGrid]


class Evaluated(Grids):
    """What follows from the call alone."""

    call: str
    formula: str
    doc: str
    jacobian: list[list[JacobianRow]] | None
    """A row for each cell of each result; null when the rows must be asked for."""
    code: str | None
    """Null when it must be asked for: it is too long, or needs a new variable in the kernel."""


class Curve(TypedDict):
    """Samples at even steps from `-reach` to `reach`; null where one is not finite."""

    along: str
    held: str
    reach: float
    values: list[float | None]
    slopes: list[float | None]
    marks: list[tuple[int, float, float]]  # An element's position, and its x and y.


class ExplorerSnapshot(Evaluated):
    kind: Literal["explorer"]
    id: str | None
    revision: int
    """Counts the edits. A request names it, so that it is never answered for another call."""
    error: str | None  # Why the latest edit was refused, or what the call raised.
    curves: list[Curve]
    picked: tuple[int, Sequence[int]]  # The input and index that the controls edit.
    pinned: ResultCell | None


class RowReply(TypedDict):
    row: JacobianRow


class Code(TypedDict):
    code: str
