"""What a monitor measures of a model's parameters at one step."""

import math
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench import _core
from workbench._analysis.tensor.in_place import fetched_if_small, is_read_in_place, sample
from workbench._analysis.tensor.summary import summary
from workbench._core import Tensor
from workbench._recording.recording import Recording
from workbench._recording.statistics import Summary
from workbench._tensor.namespace import from_dlpack
from workbench._tensor.replicas import is_packed

BINS = 24
# What stands in place of a norm or a ratio, which are never negative.
ABSENT, NOT_KEPT = -1.0, -2.0

# A histogram counts this many elements. Steps of the golden ratio fall in line with no axis.
_SAMPLE = np.sort(np.arange(4096) * (math.sqrt(5) - 1) / 2 % 1)
_MIN_SAFE_SQUARES = 1e-24  # Below it, squares that underflowed in float32 could matter.


class Gradient(NamedTuple):
    norm: float
    tensor: Tensor | None = None


class Frame(NamedTuple):
    """Each array has a row per parameter. The last three have an entry in it for the weights, and
    another for the gradient."""

    step: int
    norms: NDArray[np.float64]
    updates: NDArray[np.float64]
    ranges: NDArray[np.float64]  # The least and greatest finite element; NaN if there is none.
    bins: NDArray[np.uint8]  # The root of each count, out of 255 for the tallest.
    nonfinite: NDArray[np.float64]  # The share of the elements that are NaN or infinite.


class _Histogram(NamedTuple):
    ends: tuple[float, float] = math.nan, math.nan
    bins: NDArray[Any] | int = 0
    nonfinite: float = 0.0


def measured(gradient: Tensor) -> Gradient:
    if is_packed(gradient):
        return Gradient(_norm_from(summary(gradient), gradient.size))
    return Gradient(norm(gradient), gradient)


def recorded(recording: Recording, position: int) -> Gradient:
    if position < 0 or not (value := recording.values[position]).has_gradient:
        return Gradient(ABSENT)
    if (tensor := recording.gradient(position)) is not None:
        return measured(tensor)
    statistics = recording.summary(position, "gradient")
    return Gradient(_norm_from(statistics, math.prod(value.shape)) if statistics else NOT_KEPT)


def nonfinite_gradients(positions: Sequence[int], found: Sequence[Gradient]) -> dict[int, Summary]:
    """By the position of the parameter in the recording."""
    return {
        position: summary(tensor)
        for position, (size, tensor) in zip(positions, found, strict=True)
        if tensor is not None and not math.isfinite(size)
    }


def frame(
    step: int, weights: Sequence[Tensor], before: Sequence[Tensor] | None, found: Sequence[Gradient]
) -> Frame:
    """`before` is the weights of one step earlier, if they were held."""
    made = frame_of_norms(step, [each.norm for each in found])
    for i, (weight, gradient) in enumerate(zip(weights, found, strict=True)):
        for part, tensor in enumerate([weight, gradient.tensor]):
            if tensor is not None:
                counted = _histogram(fetched_if_small(tensor))
                made.ranges[i, part], made.bins[i, part], made.nonfinite[i, part] = counted
    if before is not None:
        made.updates[:] = list(map(_update_ratio, before, weights))
    return made


def frame_of_norms(step: int, norms: Sequence[float]) -> Frame:
    """Of a step at which the gradients were checked, but nothing else was measured."""
    count = len(norms)
    ranges, bins = np.full((count, 2, 2), np.nan), np.zeros((count, 2, BINS), np.uint8)
    return Frame(step, np.array(norms), np.full(count, ABSENT), ranges, bins, np.zeros((count, 2)))


def norm(x: Tensor) -> float:
    """The root of the sum of squares. It is NaN or infinite only if an element is."""
    squares = _core.sum_of_squares(x)
    if _MIN_SAFE_SQUARES < squares < math.inf or math.isnan(squares):
        return math.sqrt(squares)
    # Several times slower, but it cannot overflow or underflow.
    return _norm_from(summary(x), x.size)


def _norm_from(statistics: Summary, count: int) -> float:
    if statistics.nans:
        return math.nan
    if statistics.infs:
        return math.inf
    size = math.hypot(statistics.mean or 0, statistics.std or 0)
    return min(size * math.sqrt(count), sys.float_info.max)


def _update_ratio(before: Tensor, after: Tensor) -> float:
    before, after = fetched_if_small(before), fetched_if_small(after)
    size = norm(before)
    return norm(after - before) / size if size else ABSENT


def _levels(x: Tensor) -> Tensor:
    """The elements as real numbers of 32 bits or more."""
    if x.dtype._kind == "c":
        return abs(x)
    return x.astype(_core.float32) if x.dtype.itemsize < 4 else x


def _histogram_in_place(x: Tensor) -> _Histogram:
    """Of a tensor on a GPU or a worker, from a sample that is given the same finite range."""
    statistics = summary(x)
    elements = sample(x, (_SAMPLE * x.size).astype(np.intp)).copy()
    elements[:2] = [np.nan] * 2 if statistics.min is None else [statistics.min, statistics.max]
    counted = _histogram(from_dlpack(elements))
    return counted._replace(nonfinite=(statistics.nans + statistics.infs) / x.size)


def _histogram(x: Tensor) -> _Histogram:
    if not x.size:
        return _Histogram()
    if is_read_in_place(x):
        return _histogram_in_place(_levels(x))
    elements = _levels(x).numpy().ravel("K")
    low, high = float(elements.min()), float(elements.max())
    if not (math.isfinite(low) and math.isfinite(high)):
        finite = _core.new_tensor(elements[np.isfinite(elements)], None)
        return _histogram(finite)._replace(nonfinite=1 - finite.size / x.size)
    if elements.size > _SAMPLE.size:
        elements = elements[(_SAMPLE * elements.size).astype(np.intp)]
    # In halves, since the width of a float64 range can overflow.
    width = high / 2 - low / 2
    shares = (elements.astype(np.float64) / 2 - low / 2) / width if width else np.array([0.5])
    counts = np.bincount(np.minimum(shares * BINS, BINS - 1).astype(np.intp), minlength=BINS)
    return _Histogram((low, high), np.ceil(255 * np.sqrt(counts / counts.max())))
