"""PyTorch's parameters as they are trained, for the monitor."""

import weakref
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import torch

from workbench._adapters.meter import Meter
from workbench._adapters.step_log import StepLog
from workbench._adapters.torch import monitor_hooks
from workbench._adapters.torch.meter import TorchMeter, is_readable
from workbench._adapters.torch.module_calls import ModuleCalls, uncompiled
from workbench._base.formats import counted
from workbench._recording.recording import Recording

_ANY_VERSION = -1
_COMPILED = "Modules inside torch.compile or TorchScript are not watched, and have no activations."


class TorchTraining:
    """It reads each gradient as `backward` leaves it, before any clipping or `zero_grad`."""

    module_type: type[Any] = torch.nn.Module
    parameter_type: type[Any] = torch.Tensor
    needs_tape = False
    no_tape_advice = (
        "To learn at which op and line it began, run the step under wb.record(), and pass that "
        "too: m.step(loss, rec)."
    )
    no_gradient_advice = "No gradient has reached these parameters. Call step after backward()."
    late_gradient_advice = "Call backward() inside the block, after the previous m.step."

    def __init__(
        self, named: Sequence[tuple[str, torch.Tensor]], modules: Sequence[torch.nn.Module]
    ) -> None:
        for name, parameter in named:
            _check(name, parameter)
        self._parameters, self._modules = [parameter for _, parameter in named], modules
        self._meter = TorchMeter()
        self.meter: Meter | None = self._meter
        self._key = -id(self)  # Of its hooks. PyTorch's own keys count up from zero.
        self._log: StepLog | None = None
        self._calls: ModuleCalls | None = None
        # By position, the last gradient that was read, and its version then.
        self._seen: dict[int, tuple[weakref.ref[torch.Tensor], int]] = {}
        self._frozen = self._count_frozen()
        self._was_compiled = False

    @staticmethod
    def contents(module: torch.nn.Module) -> Iterator[tuple[str, Any]]:
        for path, part in [*module.named_modules(), *module.named_parameters()]:
            if isinstance(part, torch.Tensor) or uncompiled(part) is part:
                yield ".".join(name for name in path.split(".") if name != "_orig_mod"), part

    def open(self, log: StepLog) -> None:
        self._log, self._calls = log, ModuleCalls(self._modules, log)
        # Not through `register_post_accumulate_grad_hook`, which refuses a parameter that is still
        # frozen, and whose handle an interrupt could lose.
        for position, parameter in enumerate(self._parameters):
            if parameter.is_floating_point() or parameter.is_complex():
                if parameter._post_accumulate_grad_hooks is None:
                    parameter._post_accumulate_grad_hooks = OrderedDict()
                hooks = parameter._post_accumulate_grad_hooks
                hooks[self._key] = partial(self._on_gradient, position)
                # An earlier hook may run the optimiser and drop the gradient.
                hooks.update({key: hooks.pop(key) for key in list(hooks) if key != self._key})
        monitor_hooks.add(self, has_modules=bool(self._modules))

    def close(self) -> None:
        monitor_hooks.remove(self)
        for parameter in self._parameters:
            (parameter._post_accumulate_grad_hooks or {}).pop(self._key, None)
        if self._calls is not None:
            self._calls.reset()
        self._meter.release()
        self._parameters, self._modules, self._log, self._calls = [], [], None, None

    def weights(self) -> list[torch.Tensor]:
        return self._parameters

    def recording_of(self, tape: object) -> Recording:
        if not isinstance(tape, Recording):
            given = type(tape).__name__
            raise TypeError(f"monitor.step: after the loss it takes a wb.record(), not {given}")
        return tape

    def end_step(self, tape: object) -> dict[int, torch.Tensor]:
        """Gives the gradients that were assigned to `.grad`, as from `autograd.grad`."""
        assert self._log is not None
        assert self._calls is not None
        self._calls.reset()
        self._frozen = self._count_frozen()
        # A function that is compiled around the model shows only in that no module seems to run.
        is_unseen = bool(self._modules and self._log.gradients) and not self._log.has_seen_modules
        self._was_compiled = self._calls.was_compiled or is_unseen
        return {
            position: x.grad
            for position, x in enumerate(self._parameters)
            if x.requires_grad and x.grad is not None and self._is_new(position, x.grad)
        }

    def find_in(self, recording: Recording) -> list[int]:
        return recording.find_variables(self._parameters)

    def notes(self) -> list[str]:
        frozen = f"No gradient or update is shown for {counted(self._frozen, 'frozen layer')}."
        return [frozen] * bool(self._frozen) + [_COMPILED] * self._was_compiled

    @staticmethod
    def qualified_names(
        recording: Recording, modules: Mapping[str, torch.nn.Module]
    ) -> dict[int, str]:
        named = [
            (f"{name}.{own}", parameter)
            for name, module in modules.items()
            for own, parameter in module.named_parameters(recurse=False)
        ]
        positions = recording.find_variables([parameter for _, parameter in named])
        return {
            position: name
            for position, (name, _) in reversed(list(zip(positions, named, strict=True)))
            if position >= 0 and "." not in (recording.values[position].name or "")
        }

    def on_call(self, module: torch.nn.Module, args: tuple[Any, ...]) -> None:
        if self._calls is not None:
            self._calls.on_call(module, args)

    def on_return(self, module: torch.nn.Module, kwargs: object, result: object) -> None:
        if self._calls is not None:
            self._calls.on_return(module, kwargs, result)

    def on_loss_scale(self, scale: torch.Tensor) -> None:
        if self._log is not None:
            self._log.loss_scale = self._meter.number(scale)

    @monitor_hooks.outside_compile
    def _on_gradient(self, position: int, parameter: torch.Tensor) -> None:
        if self._log is not None and (gradient := parameter.grad) is not None:
            self._log.add_gradient(position, gradient)
            self._seen[position] = weakref.ref(gradient), _ANY_VERSION

    def _is_new(self, position: int, gradient: torch.Tensor) -> bool:
        """A gradient may be left from an earlier step, perhaps clipped or zeroed since."""
        known, version = self._seen.get(position, (None, 0))
        if known and known() is gradient and version in (_ANY_VERSION, gradient._version):
            return False
        self._seen[position] = weakref.ref(gradient), gradient._version
        return True

    def _count_frozen(self) -> int:
        return sum(not parameter.requires_grad for parameter in self._parameters)


def _check(name: str, parameter: torch.Tensor) -> None:
    if torch.nn.parameter.is_lazy(parameter):
        raise ValueError(
            f"monitor: {name} is lazy and has no elements yet; run the model once first"
        )
    if parameter.is_meta:
        raise ValueError(f"monitor: {name} is on the meta device, and has no elements to watch")
    if not is_readable(parameter):
        kind = f"{type(parameter).__name__} of {parameter.dtype}"
        raise TypeError(f"monitor: cannot read {name}, which is a {kind}")
    if not parameter.is_leaf:
        raise ValueError(
            f"monitor: {name} is computed from other tensors, so it gets no .grad; "
            "pass the parameters that it is computed from"
        )
