"""`monitor`: watching a training loop."""

import math
import operator
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Mapping, Sequence
from types import FrameType
from typing import Any, Literal, Self

from workbench import _core
from workbench._adapters.meter import Meter, Reading, read
from workbench._adapters.step_log import Gradient, StepLog
from workbench._analysis.backward.rules import without_user_code
from workbench._analysis.explain.explain import report_on
from workbench._analysis.explain.findings import Report
from workbench._analysis.explain.names import learn_names
from workbench._analysis.monitor import layer_statistics, origin
from workbench._analysis.monitor.history import LEAD_UP_FRAMES, MAX_SCALARS, History
from workbench._analysis.monitor.layer_statistics import ABSENT, NOT_KEPT, UNCOUNTED, Frame
from workbench._analysis.monitor.measuring import Measurer
from workbench._analysis.monitor.model import Model, model_from
from workbench._analysis.monitor.native_meter import NATIVE
from workbench._analysis.monitor.origin import Origin
from workbench._base import display
from workbench._base.block import Block
from workbench._base.formats import brief, counted, percent
from workbench._base.typing import TensorLike, Tree
from workbench._core import Tensor
from workbench._recording.recording import Recording

State = Literal["ready", "running", "finished", "stopped", "interrupted", "failed"]


class _Stop(BaseException):
    """Leaves a monitor's block. An `except Exception` inside the loop must not catch it."""


class Monitor(Block):
    """The history of a training loop, and its live output. `monitor` makes one."""

    def __init__(self, model: Model, steps: int | None, stop_on_nonfinite: bool) -> None:
        self.tape: Any = None
        """The tape or recording of the first step whose loss or gradient was not finite."""
        self.report: Report | None = None
        """What `explain` says of that tape."""
        self._planned, self._stops = _checked_steps(steps), stop_on_nonfinite
        self._model, self._training = model, model.training
        self._history = History(model.layers, model.modules)
        self._meter: Meter = model.training.meter or NATIVE
        self._step_log = StepLog(self._meter)
        self._measurer = Measurer(model, self._step_log, self._planned)
        self._lock = threading.Lock()  # The view reads the history from another thread.
        self._state: State = "ready"
        self._output: Any = None
        self._stop_signal = object()
        self._began = self._ended = 0.0
        # By step, the layers' norms since they were last measured.
        self._unmeasured: deque[tuple[int, list[float]]] = deque(maxlen=LEAD_UP_FRAMES - 1)
        self._symptom: str | None = None
        self._origin: Origin | None = None
        self._masks: set[int] = set()  # The modules that gave -inf in a step that went well.
        self._overflows = self._last_overflow = 0  # The steps that a loss scale made non-finite.
        self._nonfinite_weights: str | None = None  # Unless the symptom came first.
        self._was_given_tape = False
        self._unchecked_step: int | None = None  # The first at which a gradient was not to be had.

    def _entered(self) -> Self:
        if self._state != "ready":
            raise RuntimeError("monitor: each one watches one block; call wb.monitor again")
        self._state, self._began = "running", time.perf_counter()
        self._output = display.live_output(self)
        self._began = time.perf_counter()
        _core.unobserved(self._begin_step)
        self._training.open(self._step_log)
        return self

    def _exited(self, error: BaseException | None) -> bool:
        self._ended = time.perf_counter()
        self._state = self._ending(error)
        _core.publish_change()
        self._measurer.release()
        self._training.close()
        self._step_log.begin(is_measuring=False, is_checking=False)
        if self._output is not None:
            self._output.rewrite()
        self._output = None  # Only now, so that a rewrite which was interrupted is done again.
        return self._state == "stopped"

    def step(self, loss: TensorLike, tape: object = None, **scalars: TensorLike | None) -> None:
        """Logs one step. Call it after the backward pass, and before or after the optimiser's step.

        `tape` is the step's `GradientTape` or its `record`. Our own models have no gradients
        without one. A scalar may be left out or None at any step.
        """
        if self._state != "running":
            raise RuntimeError("monitor.step: call it inside `with wb.monitor(model) as m:`")
        recording = None if tape is None else self._training.recording_of(tape)
        found = _core.unobserved(lambda: self._log(loss, tape, recording, scalars))
        if self.nonfinite_step == self.count:
            self.tape = tape
            self._explain(recording, found, sys._getframe(1))
        _core.publish_change()
        if self._output is not None:
            self._output.keep_up()
        if self._stops and self.nonfinite_step is not None:
            raise _Stop(self._stop_signal)

    @property
    def count(self) -> int:
        """How many steps were logged."""
        return self._history.count

    @property
    def nonfinite_step(self) -> int | None:
        """The first step, counting from 1, at which the loss or a gradient was NaN or infinite."""
        return self._history.nonfinite_step

    @property
    def nonfinite_module(self) -> str | None:
        """The path of the module where that began. None if it began outside the modules, or if they
        were not watched."""
        return self._origin.module if self._origin else None

    @property
    def stopped(self) -> str | None:
        """Why the monitor ended its block, or None if it did not."""
        return self._symptom if self._state == "stopped" else None

    def __repr__(self) -> str:
        with self._lock:
            curves = [("loss", self._history.loss), *self._history.scalars.items()]
            latest = [f"{name} {brief(curve.last[1])}" for name, curve in curves if curve.last]
        progress = f"step {self.count:,}" + (f" of {self._planned:,}" if self._planned else "")
        rate = [f"{self.count / self._seconds():,.1f} steps/s"] if self.count else []
        line = ", ".join([f"{self._state} at {progress}", *rate, *latest])
        trouble = " ".join(filter(None, [self._nonfinite_weights, self._symptom, self._where()]))
        return f"<Monitor {line}{f'. {trouble}' if trouble else ''}>"

    _repr_mimebundle_ = display.mimebundle

    def _seconds(self) -> float:
        return (time.perf_counter() if self._state == "running" else self._ended) - self._began

    def _where(self) -> str | None:
        return self._origin.sentence if self._origin else None

    def _notes(self) -> list[str]:
        """What the charts do not show, and how to get it."""
        notes = [self._nonfinite_weights] if self._nonfinite_weights else []
        expects_gradients = self._was_given_tape if self._training.needs_tape else self.count > 0
        if self._overflows:
            notes.append(
                f"The scaled gradients overflowed in {counted(self._overflows, 'step')}, last at "
                f"step {self._last_overflow:,}. The scaler skips such steps, so they have no "
                "gradients here."
            )
        elif self._unchecked_step:
            notes.append(
                f"Some gradients, first at step {self._unchecked_step:,}, were taken before the "
                "step began and were not kept by the tape, so they are neither shown nor checked. "
                f"{self._training.late_gradient_advice}"
            )
        elif expects_gradients and self._history.layers and not self._history.gradient.last:
            notes.append(self._training.no_gradient_advice)
        if self._symptom and not self._was_given_tape:
            notes.append(self._training.no_tape_advice)
        if self._history.has_lost_scalars:
            notes.append(f"Only the first {MAX_SCALARS} scalars are kept.")
        return [*notes, *self._training.notes()]

    def _log(
        self, loss: object, tape: object, recording: Recording | None, scalars: Mapping[str, object]
    ) -> list[Gradient]:
        history, log = self._history, self._step_log
        # Every reading is asked for before any is read, so that a GPU is waited for once.
        asked = {name: self._ask(name, x) for name, x in scalars.items() if x is not None}
        asked_loss = self._ask("the loss", loss)
        found = self._gradients(tape, recording)
        if is_measured := self._measurer.is_prepared:
            self._measurer.take_readings(found)

        value = _real("the loss", read(asked_loss))
        numbers = {name: _real(name, read(reading)) for name, reading in asked.items()}
        scale = read(log.loss_scale) or 1  # A scaler that kept halving it may have reached zero.
        norms = self._unscaled([read(gradient.norm) for gradient in found], scale, value)
        known = [norm for norm in norms if not norm < 0]
        is_whole = NOT_KEPT not in norms
        if is_first_bad := self._symptom is None and not all(map(math.isfinite, [value, *known])):
            search = origin.Search(log, self._model, self._masks)
            self._origin = search.forward(math.isfinite(value)) or search.backward()
            if not is_measured:
                self._measurer.take_readings(found)
        with self._lock:
            history.add_step(value, _total(known) if known and is_whole else None, numbers)
            if is_first_bad:
                self._symptom, history.nonfinite_step = self._describe(value, norms), self.count
        self._was_given_tape |= tape is not None
        if not is_whole:
            self._unchecked_step = self._unchecked_step or self.count
        if is_measured or is_first_bad:
            self._add_frame(self._measurer.frame(self.count, norms, scale))
        elif known:
            self._unmeasured.append((self.count, norms))
        self._begin_step()
        return found

    def _begin_step(self) -> None:
        is_due = self._measurer.prepare(self.count + 1, self._seconds())
        self._step_log.begin(is_measuring=is_due, is_checking=self._symptom is None)

    def _unscaled(self, norms: list[float], scale: float, loss: float) -> list[float]:
        # A scaler answers an overflow with a smaller scale. At 1 or less, that is not the cause.
        if scale > 1 and math.isfinite(loss) and not all(map(math.isfinite, norms)):
            self._overflows, self._last_overflow = self._overflows + 1, self.count + 1
            return [ABSENT] * len(norms)
        return norms if scale == 1 else [x if x < 0 else x / scale for x in norms]

    def _ask(self, name: str, value: Any) -> Reading[Any]:
        shape = tuple(getattr(value, "shape", ()))
        if math.prod(shape) != 1:
            raise ValueError(f"monitor.step: {name} has the shape {shape}; log its mean or its sum")
        if isinstance(value, Tensor):
            return NATIVE.number(value)
        if self._training.meter and isinstance(value, self._training.parameter_type):
            return self._meter.number(value)
        return _real(name, value.item() if hasattr(value, "item") else value)

    def _gradients(self, tape: object, recording: Recording | None) -> list[Gradient]:
        given, count = self._training.end_step(tape), len(self._history.layers)
        found = {i: layer_statistics.measured(self._meter, tensor) for i, tensor in given.items()}
        found |= self._step_log.gradients
        # The recording may have those that were taken before this step began.
        if recording is not None and len(found) < count:
            for i, position in enumerate(self._training.find_in(recording)):
                found[i] = found.get(i) or layer_statistics.recorded(recording, position)
        return [found.get(i) or Gradient(ABSENT) for i in range(count)]

    def _add_frame(self, frame: Frame) -> None:
        history, log, modules = self._history, self._step_log, len(self._history.modules)
        active = list(log.activations)
        if self.nonfinite_step == self.count:
            active += (uncounted := sorted(origin.broken_modules(log) - set(active)))
            frame.activations.nonfinite[uncounted] = UNCOUNTED
        with self._lock:
            for step, earlier in self._unmeasured if self.nonfinite_step == self.count else ():
                history.add_frame(layer_statistics.empty_frame(step, earlier, modules))
            history.add_frame(frame)
            history.active |= dict.fromkeys(active)
        self._unmeasured.clear()
        if self._symptom is None:
            self._masks |= origin.masking_modules(log)
            if self._nonfinite_weights is None:
                self._nonfinite_weights = _describe_weights(history.layers, frame)

    def _describe(self, loss: float, norms: Sequence[float]) -> str:
        names = ["The loss", *(f"The gradient of {name}" for name in self._history.layers)]
        name, value = next(
            pair for pair in zip(names, [loss, *norms], strict=True) if not math.isfinite(pair[1])
        )
        return f"{name} is {'NaN' if math.isnan(value) else 'infinite'} at step {self.count:,}."

    def _explain(
        self, recording: Recording | None, found: Sequence[Gradient], caller: FrameType
    ) -> None:
        if recording is not None:
            broken = layer_statistics.nonfinite_gradients(self._training.find_in(recording), found)
            with without_user_code():
                self.report = report_on(recording, learn_names(recording, caller), broken)
            self._origin = origin.refined(self._origin, self.report, self._model)
        if self._output is None:
            advice = self._training.no_tape_advice if self.report is None else self.report
            why = advice if self.report or not self._origin else f"{self._where()} {advice}"
            warnings.warn(f"{self._symptom}\n{why}", RuntimeWarning, stacklevel=3)
        elif self.report is not None:
            self._output.show_beneath(self.report)

    def _ending(self, error: BaseException | None) -> State:
        if error is None:
            return "finished"
        if isinstance(error, _Stop):
            return "stopped" if error.args[0] is self._stop_signal else "interrupted"
        return "interrupted" if isinstance(error, KeyboardInterrupt) else "failed"


def monitor(
    model_or_variables: Tree, steps: int | None = None, *, stop_on_nonfinite: bool = False
) -> Monitor:
    """One live output for the training loop in its `with` block, which calls `step` on it.

    It watches a module, or parameters and modules in lists and dicts, ours or PyTorch's. `steps` is
    how many to expect. At the first non-finite loss or gradient it names the module where that
    began, and explains the step's tape or recording. With `stop_on_nonfinite` it ends the block
    there.
    """
    return Monitor(model_from(model_or_variables, sys._getframe(1)), steps, stop_on_nonfinite)


def _total(norms: Sequence[float]) -> float:
    """`hypot` alone would let an infinity hide a NaN."""
    return math.nan if any(map(math.isnan, norms)) else math.hypot(*norms)


def _describe_weights(names: Sequence[str], frame: Frame) -> str | None:
    """Those that are not finite need not reach the loss, nor be on the page of layers on show."""
    broken = frame.nonfinite[:, 0].nonzero()[0]
    if not broken.size:
        return None
    share = percent(frame.nonfinite[broken[0], 0])
    others = f", as is some of {counted(broken.size - 1, 'other layer')}" if broken.size > 1 else ""
    return f"At step {frame.step:,}, {share} of {names[broken[0]]} is NaN or infinite{others}."


def _checked_steps(steps: Any) -> int | None:
    if steps is None:
        return None
    if not hasattr(steps, "__index__") or steps < 0:
        raise ValueError(f"monitor: steps is how many steps to expect, not {steps!r}")
    return operator.index(steps)


def _real(name: str, number: Any) -> float:
    if not hasattr(number, "__float__"):
        raise TypeError(f"monitor.step: {name} must be a real number, not {type(number).__name__}")
    return float(number)
