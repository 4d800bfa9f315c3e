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
Mode = Literal["map", "image", "line", "histogram"]
ScaleKind = Literal["diverging", "sequential", "log"]
Role = Literal["rows", "columns", "facets", "channels", "slider"]
"""What an axis does. Any number may be sliders, and at most one has each of the other roles."""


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


class AxisSlice(TypedDict):
    """The positions to take along one axis."""

    start: int
    stride: int
    size: int


class OpeningFrame(TypedDict):
    """What is on screen at first. As in a tile, there are at least two axes."""

    slice: Sequence[AxisSlice]
    roles: Sequence[Role]
    region: Sequence[tuple[int, int]]  # Counted within the slice.
    mode: Mode
    scale: NotRequired[ScaleKind]


class PixelRange(TypedDict):
    """The levels that an image shows as none and as all of a channel: for each, or one for all."""

    black: Sequence[float]
    white: Sequence[float]
    axis: NotRequired[int]  # That of the channels, if each has its own.
    normalisation: NotRequired[str]  # The one that this undoes.


class RasterLayout(TileLayout):
    """Of a WebP file that holds a frame's images one above another. A pixel is its block's mean."""

    nonfinite: dict[str, list[int]]
    """For "NaN", "inf" or "-inf", if it occurs, the pixels that have it: none if they are many."""


class TilePreview(SavedTile):
    kind: Literal["tile"]


class RasterPreview(RasterLayout):
    kind: Literal["raster"]
    data: str  # The file, in base64.


class HistogramPreview(TypedDict):
    kind: Literal["histogram"]
    edges: list[float]
    counts: list[int]


class SavedLabels(TypedDict):
    start: int  # The index that the first is for. The kernel has any that are left out.
    texts: list[str]


class BackdropBatch(TypedDict):
    """Each index along an axis has a picture of its own."""

    axis: int
    rest: Sequence[str]  # Those after the first.


class Backdrop(TypedDict):
    """A picture that lies under the whole of the rows and columns that the view opens with."""

    data: str  # A WebP file, in base64. It may have fewer pixels than the picture had.
    width: int
    height: int
    opacity: float  # Of what lies over it.
    batch: NotRequired[BackdropBatch]


Code = dict[Literal["obj", "compare", "labels", "over"], str]
"""The user's expressions for some arguments of `show`, where they are known."""


class Presentation(TypedDict, total=False):
    """What the call to `show` chose, and what the tensor was recognised as."""

    title: str
    frame: OpeningFrame
    axes: Sequence[str | None]  # The name of each.
    are_axes_given: bool
    labels: Sequence[SavedLabels | None]  # For each axis.
    over: Backdrop
    code: Code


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
    presentation: NotRequired[Presentation]  # Not for a part of another snapshot.
    preview: NotRequired[TilePreview | RasterPreview | HistogramPreview]
    """What the opening frame shows, if `tile` cannot tell."""
    facet_scale: NotRequired[Scale]
    """Fitted to typical elements, since facets are paler than an overview through all of them."""
    least: NotRequired[float]  # The magnitude at which a log scale fades out.
    pixel_range: NotRequired[PixelRange]  # If it is not the one that the statistics suggest.


class ComponentsSnapshot(Identity):
    """A tensor on a parallel device."""

    kind: Literal["components"]
    shape: Sequence[int | None]  # Null along an axis on which the components differ.
    count: int  # How many there are, of which `parts` may hold only the first.
    agree: bool
    parts: list[TensorSnapshot]
    presentation: NotRequired[Presentation]


class ComparisonSnapshot(TypedDict):
    kind: Literal["comparison"]
    id: str | None
    a: TensorSnapshot
    b: TensorSnapshot
    difference: TensorSnapshot
    presentation: NotRequired[Presentation]


class AllElements(TileLayout):
    dtype: Dtype


class ImageLayout(RasterLayout):
    is_tile: bool  # Whether the buffer holds cells, as a page with no kernel gives.


class AllLabels(TypedDict):
    labels: list[list[str] | None]  # By axis.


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
