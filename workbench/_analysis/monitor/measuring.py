"""Measuring the layers and the activations, at as many steps as a share of the time allows."""

import math
import time
from collections.abc import Sequence
from typing import Any

from workbench._adapters.step_log import Gradient, StepLog
from workbench._analysis.monitor import layer_statistics
from workbench._analysis.monitor.layer_statistics import Frame, LayerReadings
from workbench._analysis.monitor.model import Model

# At each of the first steps, whenever the run has grown by a factor, and otherwise within a share
# of the loop's time.
FIRST_STEPS, MEASURING_GROWTH, MEASURING_SHARE = 8, 1.25, 0.03
# One measurement of a model with more weights than this can take half as long as a step.
LARGE_MODEL, FIRST_STEPS_IF_LARGE = 2**24, 2


class Measurer:
    def __init__(self, model: Model, log: StepLog, planned: int | None) -> None:
        self._model, self._log, self._planned = model, log, planned
        self._is_large = sum(math.prod(x.shape) for x in model.training.weights()) > LARGE_MODEL
        self._last_step, self._seconds, self._began = 0, 0.0, 0.0
        self._snapshots: list[Any] | None = None
        self._readings: list[LayerReadings] | None = None

    def prepare(self, step: int, elapsed: float) -> bool:
        """Whether the coming step is to be measured, in which case it holds the weights."""
        self.release()
        if is_due := self._is_due(step, elapsed):
            start = time.perf_counter()
            self._snapshots = list(map(self._log.meter.snapshot, self._model.training.weights()))
            self._seconds += time.perf_counter() - start
        return is_due

    def release(self) -> None:
        self._snapshots = self._readings = None

    @property
    def is_prepared(self) -> bool:
        return self._snapshots is not None

    def take_readings(self, gradients: Sequence[Gradient]) -> None:
        """Apart from `frame`, so that they can share a wait for the GPU with the step's own."""
        self._began = time.perf_counter()
        snapshots = self._snapshots or [None] * len(gradients)
        layers = zip(self._model.training.weights(), snapshots, gradients, strict=True)
        self._readings = [layer_statistics.take_readings(self._log.meter, *x) for x in layers]

    def frame(self, step: int, norms: Sequence[float], loss_scale: float) -> Frame:
        assert self._readings is not None
        made = layer_statistics.empty_frame(step, norms, len(self._model.modules))
        layer_statistics.fill_layers(made, self._readings, loss_scale)
        layer_statistics.fill_activations(made, self._log.activations)
        self._last_step = step
        self._seconds += time.perf_counter() - self._began
        return made

    def _is_due(self, step: int, elapsed: float) -> bool:
        if self._is_large:
            is_sure = step <= FIRST_STEPS_IF_LARGE
        else:
            is_sure = step <= FIRST_STEPS or step >= MEASURING_GROWTH * self._last_step
        spent = self._seconds + self._log.seconds
        return is_sure or step == self._planned or spent < MEASURING_SHARE * elapsed
