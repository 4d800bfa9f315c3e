"""`summary`: what a view's header says of a tensor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench import _core
from workbench._array.creation import asarray
from workbench._errors import blaming
from workbench._typing import TensorLike


@dataclass(frozen=True)
class Summary:
    """The first four describe the finite elements, and are None when there are none."""

    min: float | None
    max: float | None
    mean: float | None
    std: float | None
    nans: int
    infs: int
    zeros: int
    first_nonfinite: tuple[int, ...] | None


def summary(x: TensorLike) -> Summary:
    """The range, mean and spread of a tensor and its NaNs, infinities and zeros, in one pass.

    No tape sees it.
    """
    with blaming("summary"):
        x = _core.peek(asarray(x))
        parts = _core.unobserved(lambda: _core.ops["summary"](x))
        return summary_from([figure for part in parts for figure in part.tolist()], x.shape)


def summary_from(figures: Sequence[Any], shape: tuple[int, ...]) -> Summary:
    """From the eight numbers that the native op gives."""
    low, high, mean, std, nans, infs, zeros, first = figures
    if nans + infs == math.prod(shape):
        low = high = mean = std = None
    index = None if first < 0 else tuple(map(int, np.unravel_index(first, shape)))
    return Summary(low, high, mean, std, nans, infs, zeros, index)
