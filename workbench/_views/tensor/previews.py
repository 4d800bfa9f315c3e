"""What a frame shows of a large tensor: saved for the one that a view opens on, or asked for."""

import base64
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from workbench._analysis.tensor import raster, tiles
from workbench._analysis.tensor.histogram import histogram
from workbench._analysis.tensor.in_place import Elements
from workbench._analysis.tensor.pieces import levels
from workbench._base.formats import brief
from workbench._views.tensor import colour, saved_tiles
from workbench._views.tensor.frame import MAX_IMAGES, drawn_axes, is_whole
from workbench._views.tensor.schema import (
    AxisSlice,
    OpeningFrame,
    PixelRange,
    RasterLayout,
    TensorSnapshot,
)

OVERVIEW_SHRINK = 3  # Beside a preview, the overview has this many times fewer cells each way.
PIXELS_PER_BYTE = 6
MAX_LISTED = 64  # non-finite pixels


def sliced(array: Elements, slices: Sequence[AxisSlice]) -> Elements:
    array = array[tuple(slice(axis["start"], None, axis["stride"]) for axis in slices)]
    return array[tuple(slice(axis["size"]) for axis in slices)]


def add_preview(
    made: TensorSnapshot,
    array: Elements,
    frame: OpeningFrame,
    peers: Sequence[TensorSnapshot],
    max_bytes: int,
) -> None:
    """So that an overview opens on its frame with no kernel. `peers` share its colour scale."""
    array, centre = sliced(array, frame["slice"]), made["summary"]["mean"] or 0
    if frame["mode"] == "histogram":
        edges = colour.bin_edges(peers, frame)
        counts = histogram(counted(array, frame), edges)
        made["preview"] = {"kind": "histogram", "edges": edges, "counts": counts}
        return
    if _is_the_overview(frame, made["shape"]):
        return
    assert made["tile"] is not None
    made["tile"] = saved_tiles.coarsened(made["tile"], made["dtype"], centre, OVERVIEW_SHRINK)
    max_bytes -= max_bytes // OVERVIEW_SHRINK**2
    sizes = [stop - start for start, stop in frame["region"]]
    if frame["mode"] == "image" and math.prod(sizes) * array.itemsize > max_bytes:
        max_bytes = max_bytes * 3 // 4  # A photograph's PNG needs more room than a map's.
        is_finite = not (made["summary"]["nans"] or made["summary"]["infs"])
        ends = colour.pixel_range(peers, frame)
        layout, data = rastered(
            array, frame["region"], drawn_axes(frame), ends, is_finite, max_bytes
        )
        made["preview"] = {"kind": "raster", **layout, "data": base64.b64encode(data).decode()}
    else:
        tile = cells_in(array, frame, centre, max_bytes)
        made["preview"] = {"kind": "tile", **saved_tiles.saved(tile)}


def counted(array: Elements, frame: OpeningFrame) -> Elements:
    """What a histogram counts of a slice: all of it that is at the sliders' positions."""
    spans = zip(frame["region"], frame["roles"], strict=True)
    return array[tuple(slice(*span) if role == "slider" else slice(None) for span, role in spans)]


def cells_in(array: Elements, frame: OpeningFrame, centre: float, max_bytes: int) -> tiles.Tile:
    """The cells that a frame shows of its slice."""
    sizes = [stop - start for start, stop in frame["region"]]
    axes = drawn_axes(frame)
    facets, rows, columns, channels = (1 if axis is None else sizes[axis] for axis in axes)
    each = max(max_bytes // array.itemsize // (facets * channels), 1)
    blocks = dict(zip(axes, (1, *tiles.plane_steps(rows, columns, each), 1), strict=True))
    step = [blocks.get(axis, size) for axis, size in enumerate(sizes)]
    return tiles.flatten(array, frame["region"], centre, each * facets * channels * 16, step)


def rastered(
    array: Elements,
    region: Sequence[tiles.Span],
    axes: raster.Axes,
    ends: PixelRange,
    is_finite: bool,
    max_bytes: int,
) -> tuple[RasterLayout, bytes]:
    """The images in a region, one above another, in a WebP file of about `max_bytes` at most."""
    part = tiles.within(array, region)
    limits = dict(zip(axes, (MAX_IMAGES, math.inf, math.inf, 4), strict=True))
    if any(size > limits.get(axis, 1) for axis, size in enumerate(part.shape)):
        raise ValueError(f"image: {region} is not a page of images along the axes {axes}")
    max_pixels = min(max_bytes * PIXELS_PER_BYTE, part.size)
    while True:
        step = raster.steps_for(part.shape, axes, max(max_pixels, 1))
        pixels = raster.pixels(part, axes, step, ends["black"], ends["white"])
        pixels = pixels.reshape(-1, *pixels.shape[2:])
        marked = {} if is_finite else _nonfinite(part, axes, step)
        for name, positions in marked.items():
            opaque = (*colour.NONFINITE[name], 255)[: pixels.shape[-1]]
            pixels.reshape(-1, pixels.shape[-1])[positions] = opaque
        # Lossy compression blurs a lone pixel, so each is either listed or kept exactly.
        is_crowded = sum(map(len, marked.values())) > MAX_LISTED
        room = max_bytes if max_pixels > MAX_IMAGES else 2**20
        if data := raster.compressed(Image.fromarray(pixels), room, is_crowded):
            listed = {name: [] if is_crowded else found for name, found in marked.items()}
            return {"region": region, "step": step, "nonfinite": listed}, data
        max_pixels = pixels.shape[0] * pixels.shape[1] // 2


def _nonfinite(part: Elements, axes: raster.Axes, step: Sequence[int]) -> dict[str, list[int]]:
    """By name, the pixels whose blocks hold a NaN or an infinity in any channel."""
    blocks = [part.shape[axis] if axis == axes[3] else each for axis, each in enumerate(step)]
    whole = [(0, size) for size in part.shape]
    cells = tiles.flatten(part, whole, 0, part.nbytes, blocks).cells
    found = levels(raster.stacked(cells, axes)).ravel()
    return {
        brief(level): np.flatnonzero(
            np.isnan(found) if math.isnan(level) else found == level
        ).tolist()
        for level in np.unique(found[~np.isfinite(found)]).tolist()
    }


def _is_the_overview(frame: OpeningFrame, shape: Sequence[int]) -> bool:
    *_, rows, columns = (1, *shape)
    plain = [None, len(frame["roles"]) - 2, len(frame["roles"]) - 1, None]
    sizes = [1, rows, columns, 1]
    return (
        frame["mode"] != "image"
        and all(is_whole(frame, axis, shape) for axis in range(len(frame["roles"])))
        and all(
            axis == usual or (axis is None and size == 1)
            for axis, usual, size in zip(drawn_axes(frame), plain, sizes, strict=True)
        )
    )
