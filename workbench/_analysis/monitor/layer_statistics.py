"""What a monitor measures of a model's parameters and activations at one step."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench._adapters.meter import Distribution, Meter, Reading, read
from workbench._adapters.step_log import Gradient
from workbench._analysis.monitor.native_meter import NATIVE, norm_from
from workbench._analysis.tensor.summary import summary
from workbench._core import Tensor
from workbench._recording.recording import Recording
from workbench._recording.statistics import Summary
from workbench._tensor.replicas import is_packed

BINS = 24
# What stands in place of a norm, a ratio or a share, which are never negative.
ABSENT, NOT_KEPT = -1.0, -2.0
UNCOUNTED = -1.0  # In place of a share of non-finite elements that is known only not to be zero.


class Activations(NamedTuple):
    """Each array has a row per module. Those that were not measured have NaN and empty bins."""

    moments: NDArray[np.float64]  # The mean and deviation of the finite elements; the share of 0.
    ranges: NDArray[np.float64]
    bins: NDArray[np.uint8]
    nonfinite: NDArray[np.float64]


class Frame(NamedTuple):
    """Each array has a row per parameter. The last three have an entry in it for the weights, and
    another for the gradient."""

    step: int
    norms: NDArray[np.float64]
    updates: NDArray[np.float64]
    ranges: NDArray[np.float64]  # The least and greatest finite element; NaN if there is none.
    bins: NDArray[np.uint8]  # The root of each count, out of 255 for the tallest.
    nonfinite: NDArray[np.float64]  # The share of the elements that are NaN or infinite.
    activations: Activations


class LayerReadings(NamedTuple):
    weights: Reading[Distribution]
    gradient: Reading[Distribution] | None
    update: tuple[Reading[float], Reading[float]] | None


def measured(meter: Meter, gradient: Any) -> Gradient:
    return Gradient(meter.norm(gradient), None, None if is_packed(gradient) else gradient)


def recorded(recording: Recording, position: int) -> Gradient:
    if position < 0 or not (value := recording.values[position]).has_gradient:
        return Gradient(ABSENT)
    if (tensor := recording.gradient(position)) is not None:
        return measured(NATIVE, tensor)
    statistics = recording.summary(position, "gradient")
    return Gradient(norm_from(statistics, math.prod(value.shape)) if statistics else NOT_KEPT)


def nonfinite_gradients(positions: Sequence[int], found: Sequence[Gradient]) -> dict[int, Summary]:
    """By the position of the parameter in the recording."""
    return {
        position: summary(each.tensor)
        for position, each in zip(positions, found, strict=True)
        if isinstance(each.tensor, Tensor) and not math.isfinite(read(each.norm))
    }


def take_readings(meter: Meter, weights: Any, snapshot: Any, gradient: Gradient) -> LayerReadings:
    """Of one layer. The `snapshot` is its weights of one step earlier, if they were held."""
    counted = gradient.distribution
    if gradient.tensor is not None:  # One that a recording kept is ours, whoever made it.
        its_meter = NATIVE if isinstance(gradient.tensor, Tensor) else meter
        counted = its_meter.distribution(gradient.tensor)
    update = None if snapshot is None else meter.update(snapshot, weights)
    return LayerReadings(meter.distribution(weights), counted, update)


def empty_frame(step: int, norms: Sequence[float], modules: int) -> Frame:
    """Of a step at which the gradients were checked, but nothing else was measured."""

    def histograms(*shape: int) -> tuple[Any, Any, Any]:
        return np.full((*shape, 2), np.nan), np.zeros((*shape, BINS), np.uint8), np.zeros(shape)

    activations = Activations(np.full((modules, 3), np.nan), *histograms(modules))
    updates = np.full(len(norms), ABSENT)
    return Frame(step, np.array(norms), updates, *histograms(len(norms), 2), activations)


def fill_layers(frame: Frame, layers: Sequence[LayerReadings], loss_scale: float) -> None:
    for i, (weights, gradient, update) in enumerate(layers):
        for part, reading in enumerate([weights, None if frame.norms[i] == ABSENT else gradient]):
            if reading is not None:
                counted = _histogram([read(reading)])
                frame.ranges[i, part], frame.bins[i, part], frame.nonfinite[i, part] = counted
        if update is not None and (size := read(update[1])):
            frame.updates[i] = read(update[0]) / size
    frame.ranges[:, 1] /= loss_scale


def fill_activations(frame: Frame, found: Mapping[int, Sequence[Reading[Distribution]]]) -> None:
    """The calls of one module are taken together."""
    made = frame.activations
    for i, readings in found.items():
        if calls := [each for each in map(read, readings) if each.size]:
            made.ranges[i], made.bins[i], made.nonfinite[i] = _histogram(calls)
            made.moments[i] = _moments(calls)


def _moments(calls: Sequence[Distribution]) -> tuple[float, float, float]:
    if not (total := sum(each.size - each.nonfinite for each in calls)):
        return math.nan, math.nan, math.nan
    zeros = sum(each.zeros for each in calls) / sum(each.size for each in calls)
    parts = [((x.size - x.nonfinite) / total, x) for x in calls if x.size > x.nonfinite]
    mean = sum(share * x.mean for share, x in parts)
    spreads = (math.sqrt(share) * math.hypot(x.std, x.mean - mean) for share, x in parts)
    return mean, math.hypot(*spreads), zeros


def _histogram(parts: Sequence[Distribution]) -> tuple[tuple[float, float], Any, float]:
    """The range, the bins and the share that is not finite."""
    nonfinite = sum(x.nonfinite for x in parts) / max(sum(x.size for x in parts), 1)
    if not (parts := [x for x in parts if x.low <= x.high]):
        return (math.nan, math.nan), 0, nonfinite
    low, high = min(x.low for x in parts), max(x.high for x in parts)
    width = high / 2 - low / 2  # In halves, since the width of a float64 range can overflow.
    counts = np.zeros(BINS)
    for part in parts:
        elements = part.sample[np.isfinite(part.sample)].astype(np.float64)
        if not elements.size:  # The sample missed the few that are finite.
            elements = np.array([part.low, part.high])
        shares = (elements / 2 - low / 2) / width if width else np.full(elements.size, 0.5)
        bins = np.minimum(shares * BINS, BINS - 1).astype(np.intp)
        counts += np.bincount(bins, minlength=BINS) * ((part.size - part.nonfinite) / bins.size)
    return (low, high), np.ceil(255 * np.sqrt(counts / counts.max())), nonfinite
