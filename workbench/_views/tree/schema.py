"""What the tree view sends to the browser."""

from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict

from workbench._analysis.tree.parts import Role
from workbench._views.tensor.schema import ComponentsSnapshot, TensorSnapshot
from workbench._views.tensor.thumbnail import Thumbnail

Side = Literal["value", "gradient"]


class Nonfinite(TypedDict, total=False):
    """Counts of elements, each left out when it is zero. A group's are of all that it holds."""

    nans: int
    infs: int


class Gradient(Nonfinite, total=False):
    norm: str  # Of the finite elements.
    thumbnail: Thumbnail


class Row(Nonfinite):
    id: int  # Its position when everything is unfolded.
    name: str
    kind: Literal["group", "array", "value"]
    type: NotRequired[str]  # The name of its class.
    text: NotRequired[str]  # A module's settings, a value, or why an array has no statistics.
    children: NotRequired[int]
    omitted: NotRequired[int]  # How many more children it has, which are past a limit.
    count: NotRequired[int]  # Of elements. A group counts tied ones once, and leaves out buffers.
    shape: NotRequired[Sequence[int | None]]
    dtype: NotRequired[str]
    device: NotRequired[str]  # Unless it is the first of the tree's devices.
    role: NotRequired[Role]  # A group has one if all of its parameters are frozen.
    tied: NotRequired[str]  # The path at which its arrays first appear, if they all have before.
    statistics: NotRequired[tuple[str, str, str, str]]  # The mean, std, min and max.
    thumbnail: NotRequired[Thumbnail]
    gradient: NotRequired[Gradient]
    unread: NotRequired[int]  # How many items in it, or itself, might hide a NaN.
    opens: NotRequired[bool]  # Whether an array has a tensor view.


class Page(TypedDict):
    """Some of a group's children."""

    parent: int
    start: int
    rows: list[Row]


class Totals(TypedDict):
    """Tied arrays count once."""

    arrays: int
    nbytes: int
    elements: dict[Role, int]
    others: int  # The elements of arrays that have no role.
    devices: list[str]  # The one with the most arrays comes first.


class Opened(TypedDict):
    row: int
    side: Side
    tensor: TensorSnapshot | ComponentsSnapshot


class TreeSnapshot(TypedDict):
    kind: Literal["tree"]
    id: str
    root: Row
    totals: Totals
    pages: list[Page]  # As many as fit.
    unfolded: list[int]  # The groups that start so.
    previews: list[Opened]  # Of the first arrays, as many as fit.
