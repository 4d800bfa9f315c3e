"""What a monitor measures of a model's variables at one step."""

import math
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench import _core
from workbench._array.exchange import from_dlpack
from workbench._core import Tensor
from workbench._figures import Summary
from workbench._recording import Recording
from workbench._replicas import is_packed
from workbench.analysis.in_place import fetched_if_small, is_read_in_place, sample
from workbench.analysis.summary import summary

BINS = 24
# What stands in place of a norm or a ratio, which are never negative.
ABSENT, NOT_KEPT = -1.0, -2.0

# A histogram counts this many elements. Steps of the golden ratio fall in line with no axis.
_SAMPLE = np.sort(np.arange(4096) * (math.sqrt(5) - 1) / 2 % 1)
_LEAST_SAFE_SQUARES = 1e-24  # Below it, squares that underflowed in float32 could matter.


class Gradient(NamedTuple):
    norm: float
    tensor: Tensor | None = None


class Frame(NamedTuple):
    """The arrays go by variable. The last two go next by its weights and its gradient."""

    step: int
    norms: NDArray[np.float64]
    updates: NDArray[np.float64]
    ranges: NDArray[np.float64]  # The least and greatest finite element; NaN if there is none.
    bins: NDArray[np.uint8]  # The root of each count, out of 255 for the tallest.


def gradients(recording: Recording | None, variables: Sequence[Tensor]) -> list[Gradient]:
    if recording is None:
        return [Gradient(ABSENT)] * len(variables)
    positions = recording._find_variables(variables)
    return [_gradient(recording, at, x) for at, x in zip(positions, variables, strict=True)]


def frame(
    step: int, weights: Sequence[Tensor], before: Sequence[Tensor] | None, found: Sequence[Gradient]
) -> Frame:
    """`before` is the weights of one step earlier, if they were held."""
    count = len(weights)
    ranges, bins = np.full((count, 2, 2), np.nan), np.zeros((count, 2, BINS), np.uint8)
    for i, (weight, gradient) in enumerate(zip(weights, found, strict=True)):
        for part, tensor in enumerate([weight, gradient.tensor]):
            if tensor is not None and (counted := _histogram(fetched_if_small(tensor))):
                ranges[i, part], bins[i, part] = counted
    updates = [ABSENT] * count if before is None else list(map(_update_ratio, before, weights))
    return Frame(step, np.array([each.norm for each in found]), np.array(updates), ranges, bins)


def norm(x: Tensor) -> float:
    """The root of the sum of squares. It is NaN or infinite only if an element is."""
    squares = _core.sum_of_squares(x)
    if _LEAST_SAFE_SQUARES < squares < math.inf or math.isnan(squares):
        return math.sqrt(squares)
    # Several times slower, but it cannot overflow or underflow.
    return _norm_from(summary(x), x.size)


def _norm_from(figures: Summary, count: int) -> float:
    if figures.nans:
        return math.nan
    if figures.infs:
        return math.inf
    size = math.hypot(figures.mean or 0, figures.std or 0)
    return min(size * math.sqrt(count), sys.float_info.max)


def _gradient(recording: Recording, position: int, variable: Tensor) -> Gradient:
    if position < 0:
        return Gradient(ABSENT)
    if (tensor := recording.gradient(position)) is not None:
        return Gradient(norm(tensor), tensor)
    if is_packed(variable) and (figures := recording.summary(position, "gradient")):
        return Gradient(_norm_from(figures, variable.size))
    return Gradient(NOT_KEPT if recording.values[position].has_gradient else ABSENT)


def _update_ratio(before: Tensor, after: Tensor) -> float:
    before, after = fetched_if_small(before), fetched_if_small(after)
    size = norm(before)
    return norm(after - before) / size if size else ABSENT


def _levels(x: Tensor) -> Tensor:
    """The elements as real numbers of 32 bits or more."""
    if x.dtype._kind == "c":
        return abs(x)
    return x.astype(_core.float32) if x.dtype.itemsize < 4 else x


def _stand_in(x: Tensor) -> Tensor:
    """A sample of a tensor on a GPU or a worker, in host memory, with the same finite range."""
    figures = summary(x)
    elements = sample(x, (_SAMPLE * x.size).astype(np.intp)).copy()
    elements[:2] = [np.nan] * 2 if figures.min is None else [figures.min, figures.max]
    return from_dlpack(elements)


def _histogram(x: Tensor) -> tuple[tuple[float, float], NDArray[Any]] | None:
    if is_read_in_place(x):
        return _histogram(_stand_in(_levels(x)))
    elements = _levels(x).numpy().ravel("K")
    if not elements.size:
        return None
    low, high = float(elements.min()), float(elements.max())
    if not (math.isfinite(low) and math.isfinite(high)):
        return _histogram(_core.new_tensor(elements[np.isfinite(elements)], None))
    if elements.size > _SAMPLE.size:
        elements = elements[(_SAMPLE * elements.size).astype(np.intp)]
    # In halves, since the width of a float64 range can overflow.
    width = high / 2 - low / 2
    shares = (elements.astype(np.float64) / 2 - low / 2) / width if width else np.array([0.5])
    counts = np.bincount(np.minimum(shares * BINS, BINS - 1).astype(np.intp), minlength=BINS)
    return (low, high), np.ceil(255 * np.sqrt(counts / counts.max()))
