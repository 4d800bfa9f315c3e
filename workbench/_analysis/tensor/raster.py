"""Images of any size as a bounded number of 8-bit pixels."""

import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from workbench._analysis.tensor import tiles
from workbench._analysis.tensor.in_place import Elements
from workbench._analysis.tensor.pieces import levels

OVERSAMPLING = 3  # A pixel is the mean of up to this many elements each way.
MAX_WEBP_SIDE = 16383
LOSSLESS_RATIO = 2  # About the most that lossless compression gains on a photograph.

Axes = Sequence[int | None]
"""Those of the facets, the rows, the columns and the channels."""


def stacked(cells: NDArray[Any], axes: Axes) -> NDArray[Any]:
    """As (facet, row, column, channel). Every other axis has one cell."""
    order = [axis for axis in axes if axis is not None]
    sizes = [1 if axis is None else cells.shape[axis] for axis in axes]
    return np.moveaxis(cells, order, range(len(order))).reshape(sizes)


def as_bytes(
    values: NDArray[np.float64], black: Sequence[float], white: Sequence[float]
) -> NDArray[np.uint8]:
    """`black` and `white` are for each channel, or for all. Halves cannot overflow."""
    low, high = np.divide(black, 2), np.divide(white, 2)
    with np.errstate(all="ignore"):
        shares = np.where(low < high, (values / 2 - low) / (high - low), 0.5)
    return np.asarray(np.nan_to_num(shares.clip(0, 1)) * 255 + 0.5, np.uint8)


def steps_for(shape: Sequence[int], axes: Axes, max_pixels: int) -> list[int]:
    """Square blocks, unless the facets, one above another, would be too long for a file."""
    facets, rows, columns = (1 if axis is None else shape[axis] for axis in axes[:3])
    side = math.ceil(math.sqrt(facets * rows * columns / max_pixels))
    steps = {
        axes[1]: max(side, math.ceil(rows / (MAX_WEBP_SIDE // facets))),
        axes[2]: max(side, math.ceil(columns / MAX_WEBP_SIDE)),
    }
    return [steps.get(axis, 1) for axis in range(len(shape))]


def pixels(
    part: Elements, axes: Axes, step: Sequence[int], black: Sequence[float], white: Sequence[float]
) -> NDArray[np.uint8]:
    """The mean of each block, since the extremes that a heat map shows would be a noisy picture."""
    sampled = part[tuple(slice(None, None, math.ceil(each / OVERSAMPLING)) for each in step)]
    counts = [1 if x is None else math.ceil(part.shape[x] / step[x]) for x in axes]
    facets = (
        to_image(as_bytes(levels(facet), black, white)).resize(
            (counts[2], counts[1]), Image.Resampling.BOX
        )
        for facet in stacked(tiles.fetched(sampled), axes)
    )
    return np.stack([np.asarray(facet) for facet in facets])


def to_image(channels: NDArray[np.uint8]) -> Image.Image:
    """RGB or RGBA, from (row, column, channel)."""
    return Image.fromarray(channels.repeat(3, axis=-1) if channels.shape[-1] == 1 else channels)


def compressed(image: Image.Image, max_bytes: int, is_exact: bool = False) -> bytes | None:
    """As WebP, with as little loss as fits. None if it has too many pixels for that."""
    is_small = image.width * image.height * 3 <= LOSSLESS_RATIO * max_bytes
    for quality in [None] if is_exact else [None] * is_small + [88, 70, 50]:
        file = io.BytesIO()
        image.save(file, "WEBP", lossless=quality is None, quality=quality or 20, method=1)
        if file.tell() <= max_bytes:
            return file.getvalue()
    return None
