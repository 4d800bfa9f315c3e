"""What the views of tensors send to the browser."""

from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict

Dtype = Literal[
    "bool",
    "uint8", "uint16", "uint32", "uint64",
    "int8", "int16", "int32", "int64",
    "float16", "bfloat16", "float32", "float64",
    "complex64", "complex128",
]  # fmt: skip
Target = Literal["nan", "inf", "min", "max"]
"""What a search looks for. The least and the greatest are of the finite elements."""


class Summary(TypedDict):
    """The first four are of the finite elements, or their magnitudes if complex; null with none."""

    min: float | None
    max: float | None
    mean: float | None
    std: float | None
    nans: int
    infs: int
    zeros: int
    first_nonfinite: Sequence[int] | None


class Scale(TypedDict):
    """Colour grows from none at `origin` to its fullest at a distance of `reach` either side."""

    origin: float
    reach: float


class TileLayout(TypedDict):
    region: Sequence[tuple[int, int]]
    """The start and stop along each of at least two axes: a vector is padded in front."""
    step: Sequence[int]  # How many elements each cell stands for, along each axis.


class SavedTile(TileLayout):
    data: str  # The cells, in base64.


class Storage(TypedDict):
    strides: Sequence[int]  # In elements.
    nbytes: int
    sharing: Literal["tensors", "library"] | None  # What else lies in the same memory.


class Move(TypedDict):
    """The code that puts a tensor on another device, whose name goes between the two halves."""

    before: str
    after: str
    note: str


class State(TypedDict):
    kind: Literal["pending", "failed"]
    message: NotRequired[str]


class Identity(TypedDict):
    id: str | None  # What the kernel knows this output by; null when the snapshot holds everything.
    name: str | None
    dtype: Dtype
    device: str
    nbytes: int


class TensorSnapshot(Identity):
    kind: Literal["tensor"]
    shape: Sequence[int]
    summary: Summary
    scale: Scale
    tile: SavedTile | None  # Covers the whole tensor; null for an empty one.
    library: NotRequired[str]  # Whose array it is, if it is not ours.
    storage: NotRequired[Storage]
    move: NotRequired[Move]  # Only for an output of its own.
    state: NotRequired[State]  # Present when the tensor has no elements to show yet, or never will.
    live: NotRequired[bool]  # Whether its op was still queued.


class ComponentsSnapshot(Identity):
    """A tensor on a parallel device."""

    kind: Literal["components"]
    shape: Sequence[int | None]  # Null along an axis on which the components differ.
    count: int  # How many there are, of which `parts` may hold only the first.
    agree: bool
    parts: list[TensorSnapshot]


class ComparisonSnapshot(TypedDict):
    kind: Literal["comparison"]
    id: str | None
    a: TensorSnapshot
    b: TensorSnapshot
    difference: TensorSnapshot


class AxisSlice(TypedDict):
    """The positions to take along one axis."""

    start: int
    stride: int
    size: int


class AllElements(TileLayout):
    dtype: Dtype


class FoundElement(TypedDict):
    index: Sequence[int] | None


class Histogram(TypedDict):
    counts: list[int]
    """The finite levels below the first edge, from each edge to the next, and from the last."""


class Outcome(TypedDict):
    outcome: TensorSnapshot | ComponentsSnapshot | None  # Null while the op is queued.


class Device(TypedDict):
    name: str
    description: str


class Devices(TypedDict):
    devices: list[Device]
