"""Finding the elements that people look for, in row-major order whatever the strides."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench._analysis.tensor.in_place import Elements, OnGpu, OnWorker
from workbench._analysis.tensor.pieces import Box, boxes, levels

Index = tuple[int, ...]
Test = Callable[[NDArray[Any]], NDArray[np.bool_]]


def find(array: Elements, target: str, after: Sequence[int] | None = None) -> Index | None:
    """The next "nan", "inf", finite "min" or finite "max" after an index, wrapping around."""
    if target not in ("nan", "inf", "min", "max"):
        raise ValueError(f"find: expected 'nan', 'inf', 'min' or 'max', got {target!r}")
    if after is not None and (
        len(after) != array.ndim
        or not all(0 <= i < size for i, size in zip(after, array.shape, strict=True))
    ):
        raise ValueError(f"find: {after} is not an index into the shape {array.shape}")
    if isinstance(array, OnWorker):
        return array.ask(find, target, after)
    if isinstance(array, OnGpu):
        return array.find(target, after)
    test = _test(array, target)
    if after is not None:
        for box in _following(array.shape, after):
            if found := first(array, test, box):
                return found
    return first(array, test)


def first(array: NDArray[Any], test: Test, within: Box | None = None) -> Index | None:
    """The lowest index that passes. Memory is read in its own order, which is much faster."""
    best = None
    for box in boxes(array, within):
        corner = tuple(span.start for span in box)
        if (best is None or corner < best) and (hits := test(array[box])).any():
            offset = np.unravel_index(hits.argmax(), hits.shape)
            found = tuple(int(start + i) for start, i in zip(corner, offset, strict=True))
            best = min(best or found, found)
    return best


def _test(array: NDArray[Any], target: str) -> Test:
    match target:
        case "nan":
            return lambda piece: np.isnan(_measure(piece))
        case "inf":
            return lambda piece: np.isinf(_measure(piece))
        case _:
            pick = np.min if target == "min" else np.max
            pieces = (_finite(array[box]) for box in boxes(array))
            bounds = [pick(piece) for piece in pieces if piece.size]
            bound = pick(bounds) if bounds else np.nan
            return lambda piece: _measure(piece) == bound


def _measure(piece: NDArray[Any]) -> NDArray[Any]:
    """As `levels`, but integers stay exact."""
    return piece if piece.dtype.kind in "biuf" else levels(piece)


def _finite(piece: NDArray[Any]) -> NDArray[Any]:
    values = _measure(piece)
    finite = np.isfinite(values)
    return values if finite.all() else values[finite]


def _following(shape: Sequence[int], index: Sequence[int]) -> Iterator[Box]:
    """What comes after an index, nearest first: the rest of its row, of its plane, and so on."""
    for axis in reversed(range(len(shape))):
        yield (
            *(slice(i, i + 1) for i in index[:axis]),
            slice(index[axis] + 1, shape[axis]),
            *(slice(0, size) for size in shape[axis + 1 :]),
        )
