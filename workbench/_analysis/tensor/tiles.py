"""Bounded pictures of any part of an array, in which no element goes unseen."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench._analysis.tensor.in_place import Elements, OnGpu, OnWorker, with_two_axes
from workbench._analysis.tensor.pieces import levels, outermost_axis

Span = tuple[int, int]

# A view gives every cell at least one pixel.
MAX_ROWS = 320
MAX_COLUMNS = 640

# NumPy is slow over short runs of elements, so narrow blocks are reduced down their columns first.
SHORT_RUN = 32
# A long axis of short runs is first folded, this many times or more, into runs of so many bytes.
MIN_FOLDS, LONG_RUN_BYTES = 64, 2048
# The most elements whose levels are held at once, and the most bfloat16s that are widened.
PIECE, WIDENED_PIECE = 2**15, 2**18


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


def cover(array: Elements, centre: float, max_bytes: int) -> Tile:
    """The whole of a non-empty array: exactly if it fits, and otherwise as one plane."""
    if isinstance(array, OnWorker):
        return array.ask(cover, centre, max_bytes)
    array = with_two_axes(array)
    region = tuple((0, size) for size in array.shape)
    *_, rows, columns = array.shape
    if array.nbytes <= max_bytes and rows <= MAX_ROWS and columns <= MAX_COLUMNS:
        return Tile(region, (1,) * array.ndim, fetched(array))
    return flatten(array, region, centre, max_bytes)


def flatten(
    array: Elements,
    region: Sequence[Span],
    centre: float,
    max_bytes: int,
    step: Sequence[int] | None = None,
) -> Tile:
    """A region of an array in at most `max_bytes`: in blocks of `step`, or else as one plane.

    A cell is the most extreme element of its block: a NaN if there is one, or else the element
    whose level is furthest from `centre`. An average would hide the lone bad value that people
    look for.
    """
    if isinstance(array, OnWorker):
        return array.ask(flatten, region, centre, max_bytes, step)
    part = within(with_two_axes(array), region)
    assert not isinstance(part, OnWorker)
    max_cells = max_bytes // array.itemsize
    if step is None:
        *leading, rows, columns = part.shape
        step = (*leading, *plane_steps(rows, columns, max_cells))
    elif len(step) != part.ndim or min(step) < 1 or math.prod(_counts(part, step)) > max_cells:
        raise ValueError(f"tile: steps of {step} do not bring {region} within {max_cells} cells")
    spans = tuple((start, stop) for start, stop in region)
    cells = (
        part.extremes(step, centre) if isinstance(part, OnGpu) else _extremes(part, step, centre)
    )
    return Tile(spans, tuple(step), cells)


def within(array: Elements, region: Sequence[Span]) -> Elements:
    if len(region) != array.ndim or not all(
        0 <= start < stop <= size for (start, stop), size in zip(region, array.shape, strict=True)
    ):
        raise ValueError(f"tile: {region} is not a region of the shape {array.shape}")
    return array[tuple(slice(*span) for span in region)]


def fetched(array: Elements) -> NDArray[Any]:
    """Every element, wherever they are."""
    if isinstance(array, OnWorker):
        return array.ask(fetched)
    return array.extremes((1,) * array.ndim, 0) if isinstance(array, OnGpu) else array


def _counts(part: Elements, step: Sequence[int]) -> list[int]:
    return [math.ceil(size / block) for size, block in zip(part.shape, step, strict=True)]


def _extremes(part: NDArray[Any], step: Sequence[int], centre: float) -> NDArray[Any]:
    """The cells, made a plane at a time. The plane is of the two axes that have the most."""
    counts = _counts(part, step)
    *others, first, second = sorted(range(part.ndim), key=counts.__getitem__)
    rows, columns = sorted((first, second), key=lambda axis: -abs(part.strides[axis]))
    cells = np.empty(counts, part.dtype)
    source, target = (x.transpose(*others, rows, columns) for x in (part, cells))
    # NumPy orders complex numbers by their real parts, and compares 16-bit floats slowly.
    ordered = part.dtype.kind in "biu" or part.dtype in (np.float32, np.float64)
    for plane in itertools.product(*(range(counts[axis]) for axis in others)):
        depth = (slice(i * step[a], (i + 1) * step[a]) for i, a in zip(plane, others, strict=True))
        for place, blocks in _blocks(source[tuple(depth)], step[rows], step[columns]):
            target[plane][place] = (_by_order if ordered else _by_search)(blocks, centre)
    return cells


def plane_steps(rows: int, columns: int, max_cells: int) -> tuple[int, int]:
    """Block sizes that bring a plane within `max_cells`, sparing a short side if it can."""
    high, wide = min(rows, MAX_ROWS), min(columns, MAX_COLUMNS)
    if high * wide > max_cells:
        high = min(high, max(math.isqrt(max_cells), max_cells // wide))
        wide = min(wide, max_cells // high)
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
    highest, lowest = (_reduce(extreme, blocks) for extreme in (np.maximum, np.minimum))
    with np.errstate(over="ignore"):
        above, below = levels(highest) - centre, centre - levels(lowest)
    return np.where(above >= below, highest, lowest)


def _reduce(extreme: np.ufunc, blocks: NDArray[Any]) -> NDArray[Any]:
    outer = (*range(blocks.ndim - 4), blocks.ndim - 3)
    blocks = _fold(extreme, blocks, max(outer, key=blocks.shape.__getitem__))
    cells: NDArray[Any] = (
        extreme.reduce(extreme.reduce(blocks, axis=outer), axis=-1)
        if blocks.shape[-1] <= SHORT_RUN
        else extreme.reduce(blocks, axis=(*outer, -1))
    )
    return cells


def _fold(extreme: np.ufunc, blocks: NDArray[Any], axis: int) -> NDArray[Any]:
    """Shortens an axis and keeps its extremes, by laying its stretches over one another."""
    stretch = max(LONG_RUN_BYTES // (abs(blocks.strides[axis]) or LONG_RUN_BYTES), 1)
    folds = blocks.shape[axis] // stretch
    if folds < MIN_FOLDS:
        return blocks
    body, rest = np.split(blocks, [folds * stretch], axis)
    stacked = body.reshape(*body.shape[:axis], folds, stretch, *body.shape[axis + 1 :])
    return np.concatenate([extreme.reduce(stacked, axis=axis), rest], axis)


def _by_search(blocks: NDArray[Any], centre: float) -> NDArray[Any]:
    """The most extreme element of each block, from the level of every one, a piece at a time."""
    rows, columns = blocks.ndim - 4, blocks.ndim - 2
    if blocks.dtype.name == "bfloat16" and blocks.size <= WIDENED_PIECE:
        return _by_order(blocks.astype(np.float32), centre)
    if blocks.size <= PIECE:
        moved = np.moveaxis(blocks, (rows, columns), (0, 1))
        return _furthest(moved.reshape(*moved.shape[:2], -1), centre)
    axis = outermost_axis(blocks)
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
    if full:
        yield slice(0, full * step), slice(0, full)
    if rest:
        yield slice(full * step, size), slice(full, full + 1)
