"""The monitor's readings of our own tensors."""

import math
import sys
from typing import Any

import numpy as np

from workbench import _core
from workbench._adapters.meter import MIN_SAFE_SQUARES, SAMPLE_SIZE, Distribution, Health
from workbench._analysis.tensor.in_place import fetched_if_small, is_read_in_place, sample
from workbench._analysis.tensor.summary import summary
from workbench._core import Tensor
from workbench._recording.statistics import Summary
from workbench._tensor.replicas import components, is_packed

# Steps of the golden ratio fall in line with no axis.
_SAMPLE = np.sort(np.arange(SAMPLE_SIZE) * (math.sqrt(5) - 1) / 2 % 1)


class NativeMeter:
    def number(self, x: Tensor) -> Any:
        if not is_packed(x):
            return x.item()
        parts = components(x)
        return sum(part.item() for part in parts) / len(parts)

    def norm(self, x: Tensor) -> float:
        squares = math.inf if is_packed(x) else _core.sum_of_squares(x)
        if MIN_SAFE_SQUARES < squares < math.inf or math.isnan(squares):
            return math.sqrt(squares)
        # Several times slower, but it cannot overflow or underflow.
        return norm_from(summary(x), x.size)

    def health(self, x: Tensor) -> Health:
        if is_packed(x):
            return max(map(self.health, components(x)))
        if math.isfinite(size := self.norm(x)):
            return Health.FINITE
        if math.isnan(size):
            return Health.NAN
        return Health.INFINITY if _levels(x).max() == math.inf else Health.MINUS_INFINITY

    def distribution(self, x: Tensor, moments: bool = False) -> Distribution:
        """Of a packed tensor, the sample comes from the first replica."""
        parts = components(x)
        first = _levels(fetched_if_small(parts[0]))
        if not (size := sum(part.size for part in parts)):
            return Distribution()
        places = np.arange(first.size) if first.size <= SAMPLE_SIZE else _SAMPLE * first.size
        if is_read_in_place(first):
            chosen = sample(first, places.astype(np.intp))
        else:
            elements = first.numpy().ravel("K")
            chosen = elements[places.astype(np.intp)]
            if not moments and len(parts) == 1:  # A summary takes longer than the two ends.
                low, high = float(elements.min()), float(elements.max())
                if math.isfinite(low) and math.isfinite(high):
                    return Distribution(size, 0, low, high, chosen)
        return Distribution.of(summary(_levels(x) if len(parts) > 1 else first), size, chosen)

    def snapshot(self, weights: Tensor) -> Tensor:
        return weights  # Values are immutable.

    def update(self, snapshot: Tensor, weights: Tensor) -> tuple[float, float]:
        before, after = fetched_if_small(snapshot), fetched_if_small(weights)
        return self.norm(after - before), self.norm(before)


NATIVE = NativeMeter()


def norm_from(statistics: Summary, count: int) -> float:
    if statistics.nans:
        return math.nan
    if statistics.infs:
        return math.inf
    size = math.hypot(statistics.mean or 0, statistics.std or 0)
    return min(size * math.sqrt(count), sys.float_info.max)


def _levels(x: Tensor) -> Tensor:
    """The elements as real numbers of 32 bits or more."""
    if x.dtype._kind == "c":
        return abs(x)
    return x.astype(_core.float32) if x.dtype.itemsize < 4 else x
