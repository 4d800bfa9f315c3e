"""How the monitor reads a framework's tensors, without making a GPU wait for each."""

import math
from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple, Protocol, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from workbench._recording.statistics import Summary

SAMPLE_SIZE = 4096
MIN_SAFE_SQUARES = 1e-24  # Below it, squares that underflowed in float32 could matter.

_Answer = TypeVar("_Answer")

Reading: TypeAlias = _Answer | Callable[[], _Answer]
"""An answer, or a function that waits for it. One wait brings all that were asked for by then."""


class Health(IntEnum):
    FINITE = 0
    MINUS_INFINITY = 1
    """It holds -inf and nothing worse, as a mask does."""
    INFINITY = 2
    NAN = 3


class Distribution(NamedTuple):
    """Complex elements count by their magnitude. What describes the finite ones is NaN if there
    is none, and the last three may be left NaN unless the moments were asked for."""

    size: int = 0
    nonfinite: int = 0
    low: float = math.nan
    high: float = math.nan
    sample: NDArray[Any] = np.empty(0)
    """Up to `SAMPLE_SIZE` elements, evenly spaced."""
    mean: float = math.nan
    std: float = math.nan
    zeros: float = math.nan

    @classmethod
    def of(cls, found: Summary, size: int, sample: NDArray[Any]) -> Self:
        low, high, mean, std = np.array([found.min, found.max, found.mean, found.std], float)
        return cls(size, found.nans + found.infs, low, high, sample, mean, std, found.zeros)


class Meter(Protocol):
    """Each answer is about a tensor as it is at the call, whatever is written to it later."""

    def number(self, x: Any) -> Reading[Any]:
        """Its only element."""

    def norm(self, x: Any) -> Reading[float]:
        """The root of the sum of squares. It is NaN or infinite only if an element is."""

    def health(self, x: Any) -> Reading[Health]: ...

    def distribution(self, x: Any, moments: bool = False) -> Reading[Distribution]: ...

    def snapshot(self, weights: Any) -> Any:
        """For `update`, or None if they are not being trained. It replaces their last one."""

    def update(self, snapshot: Any, weights: Any) -> tuple[Reading[float], Reading[float]] | None:
        """The norms of their change and of the snapshot, which it may use up. None if the two
        cannot be compared."""


def read(reading: Reading[_Answer]) -> _Answer:
    answer: _Answer = reading() if callable(reading) else reading
    return answer
