"""Counting every element of an array into bins."""

from collections.abc import Sequence

import numpy as np

from workbench._analysis.tensor.in_place import Elements, OnGpu, OnWorker
from workbench._analysis.tensor.pieces import boxes, levels


def histogram(array: Elements, edges: Sequence[float]) -> list[int]:
    """How many finite levels lie below the first edge, from each to the next, and from the last."""
    largest = np.finfo(np.float64).max
    bounds = np.array([-largest, *edges, np.inf])
    if not np.all(bounds[:-1] <= bounds[1:]):
        raise ValueError("histogram: the edges must be finite and in rising order")
    if isinstance(array, OnWorker):
        return array.ask(histogram, edges)
    if isinstance(array, OnGpu):
        return array.histogram(edges)
    below = np.zeros(len(bounds), np.int64)
    for box in boxes(array):
        # Sorting a piece is several times faster than searching the edges for each element.
        below += np.sort(levels(array[box]).ravel("K")).searchsorted(bounds)
    return [int(count) for count in np.diff(below)]
