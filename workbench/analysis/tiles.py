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
# The most elements whose levels are held at once.
PIECE = 2**15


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


def levels(array: NDArray[Any]) -> NDArray[np.float64]:
    """The numbers that colour stands for: the elements, or the magnitudes of complex ones."""
    with np.errstate(over="ignore", invalid="ignore"):
        if array.dtype.kind != "c":
            return array.astype(np.float64)
        # As in `summary`, a NaN counts even when the other part is infinite.
        return np.where(np.isnan(array), np.nan, np.abs(array.astype(np.complex128)))


def brief(number: complex) -> str:
    """An element as it is written in a cell: floats are rounded, and others are in full."""
    return str(number) if isinstance(number, int) else f"{number:.4g}"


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
    whose level is furthest from `centre`. An average would hide the lone bad value that people
    look for.
    """
    array = np.atleast_2d(array)
    if len(region) != array.ndim or not all(
        0 <= start < stop <= size for (start, stop), size in zip(region, array.shape, strict=True)
    ):
        raise ValueError(f"tile: {region} is not a region of the shape {array.shape}")

    part = array[tuple(slice(*span) for span in region)]
    *leading, rows, columns = part.shape
    steps = _plane_steps(rows, columns, max_bytes // array.itemsize)
    cells = np.empty((math.ceil(rows / steps[0]), math.ceil(columns / steps[1])), part.dtype)
    # NumPy orders complex numbers by their real parts, and compares 16-bit floats slowly.
    ordered = part.dtype.kind in "biu" or part.dtype in (np.float32, np.float64)
    for place, blocks in _blocks(part, *steps):
        cells[place] = (_by_order if ordered else _by_search)(blocks, centre)
    spans = tuple((start, stop) for start, stop in region)
    return Tile(spans, (*leading, *steps), cells.reshape((1,) * len(leading) + cells.shape))


def _plane_steps(rows: int, columns: int, most_cells: int) -> tuple[int, int]:
    """Block sizes that bring a plane within `most_cells`, sparing a short side if it can."""
    high, wide = min(rows, MOST_ROWS), min(columns, MOST_COLUMNS)
    if high * wide > most_cells:
        high = min(high, max(math.isqrt(most_cells), most_cells // wide))
        wide = min(wide, most_cells // high)
    return math.ceil(rows / high), math.ceil(columns / wide)


def _blocks(
    part: NDArray[Any], row_step: int, column_step: int
) -> Iterator[tuple[tuple[slice, slice], NDArray[Any]]]:
    """Each group of equal blocks: where its cells go, and a view of it.

    The view's axes are the leading ones, then the cells' rows, the rows within a block, the cells'
    columns and the columns within a block. Splitting an axis never copies, whatever the strides.
    """
    # Dropping the axes of size 1 leaves room for the two new ones, since NumPy allows only 64.
    leading = [size for size in part.shape[:-2] if size > 1]
    runs = itertools.product(_runs(part.shape[-2], row_step), _runs(part.shape[-1], column_step))
    for (row_elements, rows), (column_elements, columns) in runs:
        piece = part[..., row_elements, column_elements]
        high, wide = rows.stop - rows.start, columns.stop - columns.start
        yield (rows, columns), piece.reshape(*leading, high, piece.shape[-2] // high, wide, -1)


def _by_order(blocks: NDArray[Any], centre: float) -> NDArray[Any]:
    """The most extreme element of each block, which is either its highest or its lowest."""
    outer = (*range(blocks.ndim - 4), -3)
    highest, lowest = (
        extreme.reduce(extreme.reduce(blocks, axis=outer), axis=-1)
        if blocks.shape[-1] <= SHORT_RUN
        else extreme.reduce(blocks, axis=(*outer, -1))
        for extreme in (np.maximum, np.minimum)
    )
    with np.errstate(over="ignore"):
        above, below = levels(highest) - centre, centre - levels(lowest)
    cells: NDArray[Any] = np.where(above >= below, highest, lowest)
    return cells


def _by_search(blocks: NDArray[Any], centre: float) -> NDArray[Any]:
    """The most extreme element of each block, from the level of every one, a piece at a time."""
    rows, columns = blocks.ndim - 4, blocks.ndim - 2
    if blocks.size <= PIECE:
        moved = np.moveaxis(blocks, (rows, columns), (0, 1))
        return _furthest(moved.reshape(*moved.shape[:2], -1), centre)
    # Cutting the axis with the longest stride keeps each half together in memory.
    axis = max(range(blocks.ndim), key=lambda i: (blocks.shape[i] > 1, abs(blocks.strides[i])))
    halves = [_by_search(half, centre) for half in np.array_split(blocks, 2, axis)]
    if axis in (rows, columns):
        return np.concatenate(halves, axis=int(axis == columns))
    return _furthest(np.stack(halves, axis=-1), centre)


def _furthest(candidates: NDArray[Any], centre: float) -> NDArray[Any]:
    """Along the last axis. A NaN wins, as it does in any `argmax`."""
    chosen = np.abs(levels(candidates) - centre).argmax(axis=-1, keepdims=True)
    return np.take_along_axis(candidates, chosen, axis=-1)[..., 0]


def _runs(size: int, step: int) -> Iterator[tuple[slice, slice]]:
    """The elements and the cells of an axis's full blocks, then of its shorter last block."""
    full, rest = divmod(size, step)
    yield slice(0, full * step), slice(0, full)
    if rest:
        yield slice(full * step, size), slice(full, full + 1)
