"""A few hundred bytes that picture any tensor, for views that show many at once."""

import base64
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from workbench import _core
from workbench._analysis.tensor import tiles
from workbench._analysis.tensor.in_place import elements_of, with_two_axes
from workbench._analysis.tensor.pieces import levels
from workbench._analysis.tensor.recognition import MIN_SIDE
from workbench._analysis.tensor.summary import summary
from workbench._core import Tensor
from workbench._recording.statistics import Summary
from workbench._tensor.replicas import is_packed
from workbench._views.base.palette import PAPER
from workbench._views.tensor import plots, states
from workbench._views.tensor.colour import Palette, full_scale

# A cell is a signed byte: the strength of its colour, or else an infinity of its sign or a NaN.
FULL_CELL, INFINITE_CELL, NAN_CELL = 126, 127, -128
MIN_PLANE = 64  # elements; last axes with fewer, such as a kernel's, show little of a tensor


class Thumbnail(NamedTuple):
    columns: int
    cells: str  # Row by row, in base64.


def thumbnail(
    tensor: Tensor, found: Summary | None = None, rows: int = 12, columns: int = 16
) -> Thumbnail | None:
    """At most so many cells. As in a tile, each is the most extreme element of its block.

    Giving the tensor's summary as `found` saves a pass over it. There is no thumbnail of a tensor
    that is empty, pending, failed or on a parallel device.
    """
    if states.state_of(tensor) or is_packed(tensor) or not tensor.size:
        return None
    found = found or summary(tensor)
    array = with_two_axes(elements_of(_core.ready(tensor)))
    step = list(array.shape)
    down, across = _plane(array.shape)
    step[down], step[across] = math.ceil(step[down] / rows), math.ceil(step[across] / columns)
    whole = [(0, size) for size in array.shape]
    centre = found.mean if found.mean and math.isfinite(found.mean) else 0
    cells = tiles.flatten(array, whole, centre, rows * columns * array.itemsize, step).cells
    codes = _codes(levels(cells), float(found.min or 0), float(found.max or 0))
    return Thumbnail(cells.shape[across], base64.b64encode(codes.tobytes()).decode())


def strengths(made: Thumbnail) -> NDArray[np.float64]:
    """Its rows of cells, from -1 (the fullest blue) to 1 (the fullest orange), or not finite."""
    columns, cells = made
    codes = np.frombuffer(base64.b64decode(cells), np.int8).reshape(-1, columns)
    special = [codes == NAN_CELL, codes == INFINITE_CELL, codes == -INFINITE_CELL]
    return np.select(special, [np.nan, np.inf, -np.inf], codes / FULL_CELL)


def image(made: Thumbnail) -> Image.Image:
    """A pixel for each cell, on white paper."""
    colours = Image.fromarray(plots.shaded(strengths(made), Palette(-1, 1, 0, 1)))
    return Image.alpha_composite(Image.new("RGBA", colours.size, PAPER), colours).convert("RGB")


def _plane(shape: Sequence[int]) -> list[int]:
    """The axes that run down and across: the last two that are longer than 1, or the longest."""
    long = [axis for axis, size in enumerate(shape) if size > 1]
    if len(long) < 2:
        return [0, long[0] if long and long[0] else 1]
    if shape[long[-2]] * shape[long[-1]] < MIN_PLANE:
        long.sort(key=shape.__getitem__)
    elif len(long) > 2 and shape[long[-1]] in (3, 4) and shape[long[-3]] >= MIN_SIDE:
        long.pop()  # A picture's colours.
    return sorted(long[-2:])


def _codes(cells: NDArray[np.float64], low: float, high: float) -> NDArray[np.int8]:
    scale = full_scale(low, high)
    with np.errstate(over="ignore", invalid="ignore"):
        shares = ((cells - scale["origin"]) / scale["reach"]).clip(-1, 1)
    special = [np.isnan(cells), np.isinf(cells)]
    codes = np.select(special, [NAN_CELL, np.sign(cells) * INFINITE_CELL], shares * FULL_CELL)
    return codes.round().astype(np.int8)
