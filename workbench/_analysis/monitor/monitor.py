"""`monitor`: watching a training loop."""

import math
import operator
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from types import FrameType
from typing import Any, Literal, Self

from workbench import _core
from workbench._adapters.training import Training, framework_of
from workbench._analysis.backward.rules import without_user_code
from workbench._analysis.explain.explain import report_on
from workbench._analysis.explain.findings import Report
from workbench._analysis.explain.names import learn_names
from workbench._analysis.monitor import layer_statistics
from workbench._analysis.monitor.history import LEAD_UP_FRAMES, MAX_SCALARS, History
from workbench._analysis.monitor.layer_statistics import ABSENT, NOT_KEPT, Frame, Gradient
from workbench._base import display, trees
from workbench._base.block import Block
from workbench._base.formats import brief, counted, percent
from workbench._base.sites import local_variables
from workbench._base.typing import TensorLike, Tree
from workbench._core import Tensor
from workbench._recording.recording import Recording
from workbench._tensor.replicas import components, is_packed

# Layers are measured at each of the first steps, whenever the run has grown by a factor, and
# otherwise within a share of the loop's time.
FIRST_STEPS, MEASURING_GROWTH, MEASURING_SHARE = 8, 1.25, 0.03

State = Literal["ready", "running", "finished", "stopped", "interrupted", "failed"]


class _Stop(BaseException):
    """Leaves a monitor's block. An `except Exception` inside the loop must not catch it."""


class Monitor(Block):
    """The history of a training loop, and its live output. `monitor` makes one."""

    def __init__(
        self, training: Training, names: list[str], steps: int | None, stop_on_nonfinite: bool
    ) -> None:
        self.tape: Any = None
        """The tape of the first step whose loss or gradient was not finite."""
        self.report: Report | None = None
        """What `explain` says of that tape."""
        self._planned, self._stops = _checked_steps(steps), stop_on_nonfinite
        self._training, self._history = training, History(names)
        self._lock = threading.Lock()  # The view reads the history from another thread.
        self._state: State = "ready"
        self._output: Any = None
        self._stop_signal = object()
        self._began = self._ended = self._measuring_seconds = 0.0
        self._held: list[Tensor] | None = None  # The weights, if the next step will be measured.
        # By step, the layers' norms since they were last measured.
        self._unmeasured: deque[tuple[int, list[float]]] = deque(maxlen=LEAD_UP_FRAMES - 1)
        self._symptom: str | None = None
        self._nonfinite_weights: str | None = None  # Unless the symptom came first.
        self._was_given_tape = False
        self._unchecked_step: int | None = None  # The first at which a gradient was not to be had.

    def _entered(self) -> Self:
        if self._state != "ready":
            raise RuntimeError("monitor: each one watches one block; call wb.monitor again")
        self._state, self._began = "running", time.perf_counter()
        self._output = display.live_output(self)
        self._held = self._training.weights()
        self._training.open()
        self._began = time.perf_counter()
        return self

    def _exited(self, error: BaseException | None) -> bool:
        self._ended = time.perf_counter()
        self._state = self._ending(error)
        _core.publish_change()
        self._held = None
        self._training.close()
        if self._output is not None:
            self._output.rewrite()
        self._output = None  # Only now, so that a rewrite which was interrupted is done again.
        return self._state == "stopped"

    def step(self, loss: TensorLike, tape: object = None, **scalars: TensorLike | None) -> None:
        """Logs one step. Call it after `tape.gradient`, and before or after the optimiser's step.

        Without a tape there are no gradients. A scalar may be left out or None at any step.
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
        trouble = " ".join(filter(None, [self._nonfinite_weights, self._symptom]))
        return f"<Monitor {line}{f'. {trouble}' if trouble else ''}>"

    _repr_mimebundle_ = display.mimebundle

    def _seconds(self) -> float:
        return (time.perf_counter() if self._state == "running" else self._ended) - self._began

    def _notes(self) -> list[str]:
        """What the charts do not show, and how to get it."""
        notes = [self._nonfinite_weights] if self._nonfinite_weights else []
        if self._unchecked_step:
            notes.append(
                f"Some gradients, first at step {self._unchecked_step:,}, were taken before the "
                "step began and are past the tape's budget, so they are neither shown nor checked. "
                f"{self._training.late_gradient_advice}"
            )
        elif self._was_given_tape and self._history.layers and not self._history.gradient.last:
            notes.append(self._training.no_gradient_advice)
        if self._symptom and not self._was_given_tape:
            notes.append(self._training.no_tape_advice)
        if self._history.has_lost_scalars:
            notes.append(f"Only the first {MAX_SCALARS} scalars are kept.")
        return notes

    def _log(
        self, loss: object, tape: object, recording: Recording | None, scalars: Mapping[str, object]
    ) -> list[Gradient]:
        history = self._history
        value = _number("the loss", loss)
        numbers = {name: _number(name, x) for name, x in scalars.items() if x is not None}
        found = self._gradients(tape, recording)
        norms = [gradient.norm for gradient in found]
        known = [norm for norm in norms if not norm < 0]
        is_whole = NOT_KEPT not in norms
        with self._lock:
            history.add_step(value, _total(known) if known and is_whole else None, numbers)
            if self._symptom is None and not all(map(math.isfinite, [value, *known])):
                self._symptom, history.nonfinite_step = self._describe(value, norms), self.count
        self._was_given_tape |= tape is not None
        if not is_whole:
            self._unchecked_step = self._unchecked_step or self.count
        if self._held is not None or self.nonfinite_step == self.count:
            self._measure(found)
        elif known:
            self._unmeasured.append((self.count, norms))
        self._held = self._training.weights() if self._will_measure_next() else None
        return found

    def _gradients(self, tape: object, recording: Recording | None) -> list[Gradient]:
        given, count = self._training.take_gradients(tape), len(self._history.layers)
        found = {i: layer_statistics.measured(tensor) for i, tensor in given.items()}
        # The recording may have those that were taken before this step began.
        if recording is not None and len(found) < count:
            for i, position in enumerate(self._training.find_in(recording)):
                found[i] = found.get(i) or layer_statistics.recorded(recording, position)
        return [found.get(i) or Gradient(ABSENT) for i in range(count)]

    def _measure(self, found: Sequence[Gradient]) -> None:
        start = time.perf_counter()
        frame = layer_statistics.frame(self.count, self._training.weights(), self._held, found)
        with self._lock:
            for step, norms in self._unmeasured if self.nonfinite_step == self.count else ():
                self._history.add_frame(layer_statistics.frame_of_norms(step, norms))
            self._history.add_frame(frame)
        self._unmeasured.clear()
        if self._symptom is None and self._nonfinite_weights is None:
            self._nonfinite_weights = _describe_weights(self._history.layers, frame)
        self._measuring_seconds += time.perf_counter() - start

    def _will_measure_next(self) -> bool:
        step = self.count + 1
        return (
            step <= FIRST_STEPS
            or step == self._planned
            or step >= MEASURING_GROWTH * self._history.frames[-1].step
            or self._measuring_seconds < MEASURING_SHARE * self._seconds()
        )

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
        if self._output is None:
            why = self._training.no_tape_advice if self.report is None else self.report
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

    It watches a module, or variables and modules in lists and dicts. `steps` is how many to expect.
    At the first non-finite loss or gradient it keeps the tape and explains it, and with
    `stop_on_nonfinite` it ends the block there.
    """
    model = model_or_variables
    model = list(model) if isinstance(model, Iterator) else model
    framework = framework_of(trees.leaves(model))  # Which refuses a container that holds itself.
    names = _names_in(sys._getframe(1), framework.parameter_type)
    found: dict[int, tuple[str, Any]] = {}  # Each parameter once, under its first path.
    for name, parameter in _walk(framework, model, (), names):
        found.setdefault(id(parameter), (name, parameter))
    named = list(found.values())
    return Monitor(framework(named), [name for name, _ in named], steps, stop_on_nonfinite)


def _names_in(caller: FrameType, kind: type) -> dict[int, str]:
    """By id, the first name that the caller's code has for each object of a type."""
    held = [*local_variables(caller).items(), *caller.f_globals.items()]
    return {id(x): name for name, x in reversed(held) if type(x) is kind and name[0] != "_"}


def _walk(
    framework: type[Training], part: Tree, path: tuple[object, ...], names: Mapping[int, str]
) -> Iterator[tuple[str, Any]]:
    if isinstance(part, framework.module_type):
        part = dict(part.named_parameters())
    if isinstance(part, framework.parameter_type):
        # A name of its own says more than a position in a list, and less than a key.
        is_keyed = any(isinstance(key, str) for key in path)
        own = None if is_keyed else part.name or names.get(id(part))
        yield own or ".".join(map(str, path)) or "variable", part
    elif isinstance(part, dict | list | tuple):
        for key, item in part.items() if isinstance(part, dict) else enumerate(part):
            yield from _walk(framework, item, (*path, key), names)
    else:
        raise TypeError(f"monitor: needs a Module or Variables, not {type(part).__name__}")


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


def _number(name: str, value: Any) -> float:
    if is_packed(value):
        parts = components(value)
        return sum(_number(name, part) for part in parts) / len(parts)
    shape = tuple(getattr(value, "shape", ()))
    if math.prod(shape) != 1:
        raise ValueError(f"monitor.step: {name} has the shape {shape}; log its mean or its sum")
    number = value.item() if hasattr(value, "item") else value
    if not hasattr(number, "__float__"):
        raise TypeError(f"monitor.step: {name} must be a real number, not {type(number).__name__}")
    return float(number)
