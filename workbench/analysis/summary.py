"""`summary`: what a view's header says of a tensor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from workbench import _core
from workbench._array.creation import asarray
from workbench._errors import blaming
from workbench._typing import TensorLike
from workbench.analysis import search

REORDERED_FROM = 2**16  # elements; fewer stay in the cache in any order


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
        value = _core.peek(asarray(x))
        return _core.unobserved(lambda: _in_memory_order(value))


def _in_memory_order(x: _core.Tensor) -> Summary:
    """For a transposed tensor, that is several times faster than row by row."""
    strides = _core.storage_of(x)["strides"]
    order = sorted(range(x.ndim), key=lambda axis: -abs(strides[axis]))
    if order == sorted(order) or x.size < REORDERED_FROM:
        return _row_by_row(x)
    found = _row_by_row(_core.ops["permute_dims"](x, order))
    if found.first_nonfinite is None:
        return found
    return replace(found, first_nonfinite=search.first(x.numpy(), lambda part: ~np.isfinite(part)))


def _row_by_row(x: _core.Tensor) -> Summary:
    parts = _core.ops["summary"](x)
    return summary_from([figure for part in parts for figure in part.tolist()], x.shape)


def summary_from(figures: Sequence[Any], shape: tuple[int, ...]) -> Summary:
    """From the eight numbers that the native op gives."""
    low, high, mean, std, nans, infs, zeros, first = figures
    if nans + infs == math.prod(shape):
        low = high = mean = std = None
    index = None if first < 0 else tuple(map(int, np.unravel_index(first, shape)))
    return Summary(low, high, mean, std, nans, infs, zeros, index)
