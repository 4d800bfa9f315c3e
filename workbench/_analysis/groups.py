"""Statistics of the rows that share a key, without a Python loop."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench._recording.columns import Positions


class Groups:
    """The rows that agree in every one of some columns. Each statistic is an array by group."""

    def __init__(self, *columns: NDArray[Any]) -> None:
        self._order = np.lexsort(columns)
        opens = np.arange(len(self._order)) == 0
        for column in columns:
            ordered = column[self._order]
            opens[1:] |= ordered[1:] != ordered[:-1]
        self._starts = np.flatnonzero(opens)
        self.count = np.diff(self._starts, append=len(opens))
        self.first = self._order[self._starts]
        self.last = self._order[self._starts + self.count - 1]
        self.of = np.empty_like(self._order)
        """By row, its group."""
        self.of[self._order] = np.cumsum(opens) - 1

    def sum(self, column: NDArray[Any]) -> NDArray[Any]:
        return np.add.reduceat(column[self._order], self._starts)

    def min(self, column: NDArray[Any]) -> NDArray[Any]:
        return np.minimum.reduceat(column[self._order], self._starts)

    def max(self, column: NDArray[Any]) -> NDArray[Any]:
        return np.maximum.reduceat(column[self._order], self._starts)

    def argmax(self, column: NDArray[Any]) -> Positions:
        """The first row of each group that has its largest value."""
        rows = np.arange(len(column))
        return self.min(np.where(column == self.max(column)[self.of], rows, len(rows)))
