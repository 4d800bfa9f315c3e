"""Telling whether memory that another library can write to still holds what it did."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench import _core
from workbench._analysis.tensor.pieces import Box, boxes
from workbench._analysis.tensor.tiles import Span


class Checksums:
    """One for each piece of an array, so that checking a small region takes little time."""

    def __init__(self, array: NDArray[Any]) -> None:
        array = np.atleast_2d(array)
        self._sums = [(box, _checksum(array[box])) for box in boxes(array)]

    def match(self, array: NDArray[Any], region: Sequence[Span] | None = None) -> bool:
        """`array` has the shape that it had. As in a tile, `region` has two axes at least."""
        array = np.atleast_2d(array)
        return all(
            _checksum(array[box]) == expected
            for box, expected in self._sums
            if region is None or _overlaps(box, region)
        )


def _checksum(piece: NDArray[Any]) -> int:
    flat = piece.ravel("K")
    return _core.checksum(flat.ctypes.data, flat.nbytes, False)


def _overlaps(box: Box, region: Sequence[Span]) -> bool:
    spans = zip(box, region, strict=False)
    return all(side.start < stop and start < side.stop for side, (start, stop) in spans)
