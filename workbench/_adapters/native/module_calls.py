"""Following the calls of our own modules, for the monitor."""

import math
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from workbench import _core
from workbench._adapters.step_log import MAX_CALLS, Probe, StepLog, tensors_in
from workbench._core import Tensor
from workbench._tensor.replicas import components, is_packed
from workbench.nn import Module

MAX_HELD_EVENTS = 1024

# Whether it is a return, the module's position, and its inputs or its results.
_Event = tuple[bool, int, list[Tensor]]


class ModuleCalls:
    """Values never change, so it only holds them until the outermost call returns. Unless that
    result is bad or the step is measured, none of the others is read."""

    def __init__(self, modules: Sequence[Module], log: StepLog) -> None:
        self._modules, self._log, self._thread = modules, log, threading.get_ident()
        self._positions = {id(module): i for i, module in enumerate(modules)}
        self.was_traced = self._is_inside = self._is_trained = False
        self._events: list[_Event] | None = None  # None while they are not wanted.
        self._probes: dict[int, Probe] = {}  # By value.

    def around(self, module: Module, call: Callable[..., Any], *arguments: Any) -> Any:
        position = self._positions.get(id(module))
        if position is None or threading.get_ident() != self._thread:
            return call(*arguments)
        if _core.is_tracing():
            self.was_traced = True
            return call(*arguments)
        if not self._is_inside:
            return self._outermost(module, position, call, arguments)
        if (events := self._events) is None:
            return call(*arguments)
        _, _, args, kwargs, _ = arguments
        events.append((False, position, _held((*args, *kwargs.values()))))
        result = call(*arguments)
        events.append((True, position, _held((result,))))
        # A tape holds them anyway. Without one, that could cost much memory.
        if len(events) > MAX_HELD_EVENTS or not self._is_trained:
            _core.unobserved(partial(self._replay, events))
        return result

    def _outermost(
        self, module: Module, position: int, call: Callable[..., Any], arguments: tuple[Any, ...]
    ) -> Any:
        log, self._is_trained = self._log, _core.is_observed()
        is_wanted = (log.is_checking or log.is_measuring) and log.admits(position, self._is_trained)
        try:
            self._is_inside = True
            events = self._events = [] if is_wanted else None
            result = self.around(module, call, *arguments)
            if events:
                self._settle(events)
            return result
        finally:
            self._is_inside, self._events, self._probes = False, None, {}

    def _settle(self, events: list[_Event]) -> None:
        log, results = self._log, events[-1][2]
        if math.isnan(squares := sum(map(_squares, results))):
            log.alarm()
        if log.is_measuring or log.stack or not results or not math.isfinite(squares):
            _core.unobserved(partial(self._replay, events))

    def _replay(self, events: list[_Event]) -> None:
        log = self._log
        for is_return, module, tensors in events:
            probed = [(self._probe(x), x) for x in tensors if _is_read(x)]
            if not is_return:
                log.enter(module, self._is_trained).inputs += (probe for probe, _ in probed)
            elif call := log.leave(module):
                log.add_results(call, probed, partial(_weights, self._modules[module]))
        events.clear()
        if len(self._probes) > MAX_CALLS:
            self._probes.clear()

    def _probe(self, x: Tensor) -> Probe:
        if (key := _core.value_id(x)) not in self._probes:
            self._probes[key] = Probe(self._log.meter.health(x))
        return self._probes[key]


def _held(parts: tuple[object, ...]) -> list[Tensor]:
    """Under handles of their own, since `x += 1` moves the caller's."""
    if len(parts) == 1 and type(parts[0]) is Tensor:
        return [_core.peek(parts[0])]
    return list(map(_core.peek, tensors_in(parts, Tensor)))


def _is_read(x: Tensor) -> bool:
    return x.dtype._kind in "fc" and not _core.is_symbolic(x) and not _core.failure_of(x)


def _squares(x: Tensor) -> float:
    if not _is_read(x):
        return 0
    return sum(map(_core.sum_of_squares, components(x) if is_packed(x) else (x,)))


def _weights(module: Module) -> list[tuple[str, Tensor]]:
    named = [*module.named_parameters(), *module.named_buffers()]
    return [(name, _core.peek(x)) for name, x in named if _is_read(x)]
