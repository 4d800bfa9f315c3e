"""Bounded pictures of any part of an array, in which no element goes unseen. Internal."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Span = tuple[int, int]

# A view gives every cell at least one pixel.
MOST_ROWS = 320
MOST_COLUMNS = 640

# NumPy is slow over short runs of elements, so narrow blocks are reduced down their columns first.
SHORT_RUN = 32


@dataclass(frozen=True)
class Tile:
    """A grid of cells over a region, each standing for a block of `step` elements.

    A tile has at least two axes: scalars and vectors are padded in front.
    """

    region: tuple[Span, ...]
    step: tuple[int, ...]
    cells: NDArray[Any]

    @property
    def exact(self) -> bool:
        return all(step == 1 for step in self.step)


def cover(array: NDArray[Any], centre: float, max_bytes: int) -> Tile:
    """The whole of a non-empty array: exactly if it fits, and otherwise as one plane."""
    array = np.atleast_2d(array)
    region = tuple((0, size) for size in array.shape)
    *_, rows, columns = array.shape
    if array.nbytes <= max_bytes and rows <= MOST_ROWS and columns <= MOST_COLUMNS:
        return Tile(region, (1,) * array.ndim, array)
    return flatten(array, region, centre, max_bytes)


def flatten(array: NDArray[Any], region: Sequence[Span], centre: float, max_bytes: int) -> Tile:
    """A region of an array as one plane of cells, in at most `max_bytes`.

    A cell is the most extreme element of its block: a NaN if there is one, or else the element
    furthest from `centre`. An average would hide the lone bad value that people look for.
    """
    array = np.atleast_2d(array)
    if len(region) != array.ndim or not all(
        0 <= start < stop <= size for (start, stop), size in zip(region, array.shape, strict=True)
    ):
        raise ValueError(f"tile: {region} is not a region of the shape {array.shape}")

    part = array[tuple(slice(*span) for span in region)]
    *leading, rows, columns = part.shape
    steps = _plane_steps(rows, columns, max_bytes // array.itemsize)
    highest = _reduce_blocks(np.maximum, part, *steps)
    lowest = _reduce_blocks(np.minimum, part, *steps)
    with np.errstate(over="ignore"):
        above, below = highest.astype(np.float64) - centre, centre - lowest.astype(np.float64)
    cells = np.where(above >= below, highest, lowest)
    spans = tuple((start, stop) for start, stop in region)
    return Tile(spans, (*leading, *steps), cells.reshape((1,) * len(leading) + cells.shape))


def _plane_steps(rows: int, columns: int, most_cells: int) -> tuple[int, int]:
    """Block sizes that bring a plane within `most_cells`, sparing a short side if it can."""
    high, wide = min(rows, MOST_ROWS), min(columns, MOST_COLUMNS)
    if high * wide > most_cells:
        high = min(high, max(math.isqrt(most_cells), most_cells // wide))
        wide = min(wide, most_cells // high)
    return math.ceil(rows / high), math.ceil(columns / wide)


def _reduce_blocks(
    extreme: np.ufunc, part: NDArray[Any], row_step: int, column_step: int
) -> NDArray[Any]:
    """Reduces each block to a cell. Splitting an axis never copies, whatever the strides."""
    *leading, rows, columns = part.shape
    cells = np.empty((math.ceil(rows / row_step), math.ceil(columns / column_step)), part.dtype)
    outer = (*range(len(leading)), -3)
    runs = itertools.product(_runs(rows, row_step), _runs(columns, column_step))
    for (row_elements, row_cells), (column_elements, column_cells) in runs:
        out = cells[row_cells, column_cells]
        piece = part[..., row_elements, column_elements]
        high, wide = out.shape
        blocks = piece.reshape(*leading, high, piece.shape[-2] // high, wide, -1)
        if blocks.shape[-1] <= SHORT_RUN:
            extreme.reduce(extreme.reduce(blocks, axis=outer), axis=-1, out=out)
        else:
            extreme.reduce(blocks, axis=(*outer, -1), out=out)
    return cells


def _runs(size: int, step: int) -> Iterator[tuple[slice, slice]]:
    """The elements and the cells of an axis's full blocks, then of its shorter last block."""
    full, rest = divmod(size, step)
    yield slice(0, full * step), slice(0, full)
    if rest:
        yield slice(full * step, size), slice(full, full + 1)
