"""Walking an array of any size and strides with little memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Box = tuple[slice, ...]

MAX_ELEMENTS = 2**17


def levels(array: NDArray[Any]) -> NDArray[np.float64]:
    """The numbers that colour stands for: the elements, or the magnitudes of complex ones."""
    with np.errstate(over="ignore", invalid="ignore"):
        if array.dtype.kind != "c":
            return array.astype(np.float64)
        # As in `summary`, a NaN counts even when the other part is infinite.
        return np.where(np.isnan(array), np.nan, np.abs(array.astype(np.complex128)))


def outermost_axis(array: NDArray[Any]) -> int:
    """The axis with the longest stride. Cutting it keeps each part together in memory."""
    return max(range(array.ndim), key=lambda i: (array.shape[i] > 1, abs(array.strides[i])))


def boxes(array: NDArray[Any], within: Box | None = None) -> Iterator[Box]:
    """Small boxes that cover an array of one axis or more, or the part of it `within` a box."""
    waiting = [within or tuple(slice(0, size) for size in array.shape)]
    while waiting:
        box = waiting.pop()
        part = array[box]
        if part.size > MAX_ELEMENTS:
            axis = outermost_axis(part)
            start, stop = box[axis].start, box[axis].stop
            middle = (start + stop) // 2
            for half in slice(middle, stop), slice(start, middle):
                waiting.append((*box[:axis], half, *box[axis + 1 :]))
        elif part.size:
            yield box
