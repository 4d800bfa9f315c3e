"""`Summary`: the few numbers that stand for a tensor's elements."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Summary:
    """The statistics of a tensor.

    `min`, `max`, `mean` and `std` describe its finite elements, and are None if it has none.
    `first_nonfinite` is the index of its first NaN or infinity.
    """

    min: float | None
    max: float | None
    mean: float | None
    std: float | None
    nans: int
    infs: int
    zeros: int
    first_nonfinite: tuple[int, ...] | None


def summary_from(numbers: Sequence[Any], shape: tuple[int, ...]) -> Summary:
    """From the eight numbers that the native op gives."""
    low, high, mean, std, nans, infs, zeros, first = numbers
    if not low <= high:
        low = high = mean = std = None
    has_index = first >= 0 and None not in shape  # A ragged value has no one shape.
    index = tuple(map(int, np.unravel_index(first, shape))) if has_index else None
    return Summary(low, high, mean, std, nans, infs, zeros, index)
