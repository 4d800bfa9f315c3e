"""Following the calls of PyTorch's modules, and the gradients that come back through them."""

import threading
import weakref
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch.utils.hooks import RemovableHandle

from workbench._adapters.step_log import MAX_CALLS, Probe, StepLog, tensors_in
from workbench._adapters.torch.meter import is_readable
from workbench._adapters.torch.monitor_hooks import outside_compile


class ModuleCalls:
    """Each tensor is read as it passes, since the next module may write to it in place."""

    def __init__(self, modules: Sequence[torch.nn.Module], log: StepLog) -> None:
        self._modules, self._log, self._thread = modules, log, threading.get_ident()
        self._positions = {id(module): i for i, module in enumerate(modules)}
        # By id, the tensors of this step with the versions at which they were read.
        self._probes: dict[int, tuple[weakref.ref[torch.Tensor], int, Probe]] = {}
        self._hooks: deque[RemovableHandle] = deque(maxlen=MAX_CALLS)
        self.was_compiled = any(
            module._compiled_call_impl or isinstance(module, torch.jit.ScriptModule)
            for module in modules
        )

    def reset(self) -> None:
        self._probes.clear()
        while self._hooks:
            self._hooks[-1].remove()
            self._hooks.pop()

    def on_call(self, module: torch.nn.Module, args: tuple[Any, ...]) -> None:
        if (position := self._position(module)) is not None:
            call = self._log.enter(position, torch.is_grad_enabled())
            if not call.is_ignored:
                call.inputs += (probe for probe, _ in self._probed(args))

    def on_return(self, module: torch.nn.Module, kwargs: object, result: object) -> None:
        if (position := self._position(module)) is not None and (call := self._log.leave(position)):
            # Had the compiled module run eagerly, its own return would have ended this call.
            self.was_compiled |= module is not self._modules[position]
            if kwargs:  # No global hook is shown them before the call.
                call.inputs += (probe for probe, _ in self._probed(kwargs))
            self._log.add_results(
                call, self._probed(result), partial(self._weights, self._modules[position])
            )

    def _position(self, module: torch.nn.Module) -> int | None:
        position = self._positions.get(id(uncompiled(module)))
        is_wanted = position is not None and (self._log.is_checking or self._log.is_measuring)
        return position if is_wanted and threading.get_ident() == self._thread else None

    def _probed(self, held: object) -> list[tuple[Probe, torch.Tensor]]:
        return [(self._probe(x), x) for x in tensors_in(held, torch.Tensor) if _is_read(x)]

    def _probe(self, x: torch.Tensor) -> Probe:
        if x.is_inference():  # It has no version, so nothing shows whether it was written to.
            return Probe(self._log.meter.health(x))
        known = self._probes.get(id(x))
        if known and known[0]() is x and known[1] == x._version:
            return known[2]
        if len(self._probes) > MAX_CALLS:
            self._probes.clear()
        probe = Probe(self._log.meter.health(x))
        self._probes[id(x)] = weakref.ref(x), x._version, probe
        # A hook on the tensor itself would make pickling it warn.
        if self._log.is_checking and x.grad_fn is not None:
            hook = partial(_on_gradients, self._log, probe, x.output_nr)
            self._hooks.append(x.grad_fn.register_prehook(hook))
        return probe

    def _weights(self, module: torch.nn.Module) -> Iterator[tuple[str, torch.Tensor]]:
        """With those of the submodules that have not had theirs read, which it may use directly."""
        for name, x in [*module._parameters.items(), *module._buffers.items()]:
            if x is not None and _is_read(x):
                yield name, x
        for name, child in module.named_children():
            if self._positions.get(id(child)) not in self._log.weights:
                yield from ((f"{name}.{path}", x) for path, x in self._weights(child))


def uncompiled(module: torch.nn.Module) -> torch.nn.Module:
    """What `torch.compile` was given, if this is what it returned."""
    return module.get_submodule("_orig_mod") if "_orig_mod" in module._modules else module


@outside_compile
def _on_gradients(log: StepLog, probe: Probe, output: int, gradients: Sequence[Any]) -> None:
    if gradients[output] is not None and is_readable(gradients[output]):
        log.add_backward(probe, log.meter.norm(gradients[output]))


def _is_read(x: torch.Tensor) -> bool:
    return (x.is_floating_point() or x.is_complex()) and is_readable(x)
