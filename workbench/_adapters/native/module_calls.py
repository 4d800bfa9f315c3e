"""Following the calls of our own modules, for the monitor."""

import math
import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

from workbench import _core
from workbench._adapters.step_log import Probe, StepLog, tensors_in
from workbench._core import Tensor
from workbench._tensor.replicas import components, is_packed
from workbench.nn import Module


class ModuleCalls:
    """Values never change, so it only holds them until the outermost call returns. Unless that
    result is bad or the step is measured, none of the others is read."""

    def __init__(self, modules: Sequence[Module], log: StepLog) -> None:
        self._modules, self._log, self._thread = modules, log, threading.get_ident()
        self._positions = {id(module): i for i, module in enumerate(modules)}
        self.was_traced = False
        self.reset()

    def reset(self) -> None:
        self._depth = 0
        # Whether it is a return, the module, and its inputs or results. None while not wanted.
        self._events: list[tuple[bool, int, list[Tensor]]] | None = None

    def on_call(self, module: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if (position := self._position(module)) is None:
            return
        if not self._depth:
            log = self._log
            is_wanted = log.is_checking or log.is_measuring
            self._events = [] if is_wanted and log.admits(position, _core.is_observed()) else None
        self._depth += 1
        if self._events is not None:
            self._events.append((False, position, _held((*args, *kwargs.values()))))

    def on_return(self, module: object, result: object) -> None:
        if (position := self._position(module)) is None or not self._depth:
            return
        self._depth -= 1
        if (events := self._events) is None:
            return
        events.append((True, position, results := _held((result,))))
        if self._depth:
            return
        self._events, squares = None, sum(map(_squares, results))
        if math.isnan(squares):
            self._log.alarm()
        if self._log.is_measuring or not math.isfinite(squares) or not results:
            _core.unobserved(partial(self._replay, events, _core.is_observed()))

    def _position(self, module: object) -> int | None:
        position = self._positions.get(id(module))
        if position is None or threading.get_ident() != self._thread:
            return None
        if _core.is_tracing():
            self.was_traced = True
            return None
        return position

    def _replay(self, events: list[tuple[bool, int, list[Tensor]]], is_trained: bool) -> None:
        log, probes = self._log, dict[int, Probe]()

        def probe(x: Tensor) -> Probe:
            if (key := _core.value_id(x)) not in probes:
                probes[key] = Probe(log.meter.health(x))
            return probes[key]

        for is_return, module, tensors in events:
            if not is_return:
                log.enter(module, is_trained).inputs += map(probe, filter(_is_read, tensors))
            elif call := log.leave(module):
                results = [(probe(x), x) for x in tensors if _is_read(x)]
                log.add_results(call, results, partial(_weights, self._modules[module]))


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
