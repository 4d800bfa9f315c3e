"""What a framework's hooks see of one training step: its module calls and its gradients."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from workbench._adapters.meter import Distribution, Health, Meter, Reading

MAX_CALLS = 16_384  # The latest are kept.
MAX_MEASURED_CALLS = 8  # Of one module.
MAX_ITEMS = 16  # Of each container among a call's arguments and results.
MAX_FALSE_ALARMS = 8


@dataclass(slots=True, eq=False)
class Probe:
    """A tensor that went into or came out of a module, as it was then."""

    health: Reading[Health]
    distribution: Reading[Distribution] | None = None


@dataclass(slots=True, eq=False)
class Call:
    module: int  # Its position among the watched modules.
    parent: "Call | None"
    is_ignored: bool
    inputs: list[Probe] = field(default_factory=list)
    results: list[Probe] = field(default_factory=list)


class Gradient(NamedTuple):
    norm: Reading[float]
    distribution: Reading[Distribution] | None = None
    tensor: Any = None
    """If it cannot change before the step is logged, and so can be measured then."""


class StepLog:
    """The monitor empties it at each step. Parameters and modules go by their positions."""

    def __init__(self, meter: Meter) -> None:
        self.meter = meter
        self.has_seen_modules = False
        self.seconds = 0.0  # Spent on distributions, over the whole run.
        self._trained: set[int] = set()  # The outermost modules that ran with gradients on.
        self._false_alarms = 0
        self._was_alarmed = False
        self.begin(is_measuring=False, is_checking=False)

    def begin(self, is_measuring: bool, is_checking: bool) -> None:
        """A step that is measured takes distributions. One that is checked takes enough to say
        where a NaN began."""
        self._false_alarms += self._was_alarmed
        self.is_measuring, self.is_checking, self._was_alarmed = is_measuring, is_checking, False
        self.has_run = False
        self.stack: list[Call] = []
        self.calls: deque[Call] = deque(maxlen=MAX_CALLS)  # In the order in which they returned.
        self.activations: dict[int, list[Reading[Distribution]]] = {}
        self.weights: dict[int, dict[str, Reading[Health]]] = {}
        """By module, those that it ran with. They are read only if its result may be bad."""
        self.gradients: dict[int, Gradient] = {}
        self.backward: deque[tuple[Probe | int, Reading[float]]] = deque(maxlen=MAX_CALLS)
        """In order, the probes and parameters whose gradients may be bad, with their norms."""
        self.loss_scale: Reading[float] = 1.0

    def alarm(self) -> None:
        """Has the rest of the step measured, since it is likely to be the first non-finite one."""
        if self.is_checking and not self.is_measuring and self._false_alarms < MAX_FALSE_ALARMS:
            self.is_measuring = self._was_alarmed = True

    def admits(self, outermost: int, is_trained: bool) -> bool:
        """A model that is being trained also runs for validation, which is no part of the step."""
        if not is_trained and outermost in self._trained:
            return False
        if is_trained and outermost not in self._trained:
            self._trained.add(outermost)
            self._forget(outermost)
        self.has_run = self.has_seen_modules = True
        return True

    def enter(self, module: int, is_trained: bool) -> Call:
        self._unwind(module)
        parent = self.stack[-1] if self.stack else None
        is_ignored = parent.is_ignored if parent else not self.admits(module, is_trained)
        self.stack.append(call := Call(module, parent, is_ignored))
        return call

    def leave(self, module: int) -> Call | None:
        """The call that has returned, if it is to be given its results."""
        call = self._unwind(module)
        return None if call is None or call.is_ignored else call

    def add_results(
        self,
        call: Call,
        results: Sequence[tuple[Probe, Any]],
        weights: Callable[[], Iterable[tuple[str, Any]]],
    ) -> None:
        """The results come with their tensors, and the module's weights with their names."""
        call.results = [probe for probe, _ in results]
        self.calls.append(call)
        is_broken = any(
            not callable(x.health) and x.health >= Health.INFINITY for x in call.results
        )
        if is_broken:
            self.alarm()
        if self.is_measuring and results:
            self._add_activation(call.module, *results[0], is_broken)
        # The optimiser may have spread the NaN to every weight by the time that the step is logged.
        may_be_broken = is_broken or any(callable(x.health) for x in call.results)
        if self.is_checking and may_be_broken and call.module not in self.weights:
            self.weights[call.module] = {name: self.meter.health(x) for name, x in weights()}

    def add_gradient(self, parameter: int, gradient: Any) -> None:
        norm = self.meter.norm(gradient)
        self.add_backward(parameter, norm)
        distribution = self._distribution(gradient, False) if self.is_measuring else None
        self.gradients[parameter] = Gradient(norm, distribution)

    def add_backward(self, subject: Probe | int, norm: Reading[float]) -> None:
        if callable(norm):
            self.backward.append((subject, norm))
        elif not math.isfinite(norm):
            self.backward.append((subject, norm))
            if self.loss_scale == 1:
                self.alarm()

    def _add_activation(self, module: int, probe: Probe, tensor: Any, is_broken: bool) -> None:
        found = self.activations.setdefault(module, [])
        if len(found) < MAX_MEASURED_CALLS * (2 if is_broken else 1):
            probe.distribution = probe.distribution or self._distribution(tensor, True)
            found.append(probe.distribution)

    def _distribution(self, tensor: Any, moments: bool) -> Reading[Distribution]:
        start = time.perf_counter()
        found = self.meter.distribution(tensor, moments)
        self.seconds += time.perf_counter() - start
        return found

    def _unwind(self, module: int) -> Call | None:
        """Ends a module's call, with any inside it that raised and so never returned."""
        for depth, call in enumerate(self.stack):
            if call.module == module:
                del self.stack[depth:]
                return call
        return None

    def _forget(self, outermost: int) -> None:
        for call in [self.calls.popleft() for _ in range(len(self.calls))]:
            if ancestry(call)[-1].module == outermost:
                self.activations.pop(call.module, None)
            else:
                self.calls.append(call)


def ancestry(call: Call) -> list[Call]:
    """The call, and then those around it."""
    chain = [call]
    while chain[-1].parent:
        chain.append(chain[-1].parent)
    return chain


def tensors_in(held: object, kind: type, depth: int = 3) -> list[Any]:
    """Those near the top of nested containers, which may be long or may hold themselves."""
    if isinstance(held, kind):
        return [held]
    if not depth or not isinstance(held, (tuple, list, dict)):
        return []
    items = islice(held.values() if isinstance(held, dict) else held, MAX_ITEMS)
    return [tensor for item in items for tensor in tensors_in(item, kind, depth - 1)]
