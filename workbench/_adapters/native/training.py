"""Variables that are trained with a `GradientTape`, for the monitor."""

from collections.abc import Iterable, Mapping, Sequence

from workbench._adapters.meter import Meter
from workbench._adapters.native.module_calls import ModuleCalls
from workbench._adapters.step_log import StepLog
from workbench._autodiff.gradient_log import GradientLog
from workbench._autodiff.tape import GradientTape
from workbench._core import Tensor
from workbench._recording.recording import Recording
from workbench._tensor.array.dtypes import is_inexact
from workbench._tensor.replicas import components
from workbench._tensor.variable import Variable
from workbench.nn import Module, _watchers


class NativeTraining:
    module_type = Module
    parameter_type = Variable
    meter: Meter | None = None
    needs_tape = True
    no_tape_advice = (
        "To learn at which op and line it began, pass the tape too: m.step(loss, tape)."
    )
    no_gradient_advice = "The tape held no gradient of these. Call step after tape.gradient."
    late_gradient_advice = "Call tape.gradient inside the block, after the previous m.step."

    def __init__(self, named: Sequence[tuple[str, Variable]], modules: Sequence[Module]) -> None:
        for name, variable in named:
            if not is_inexact(variable):
                raise TypeError(f"monitor: {name} is {variable.dtype}, and so cannot be trained")
        self._variables = [variable for _, variable in named]
        self._modules = modules
        self._log: GradientLog | None = None
        self._calls: ModuleCalls | None = None
        self._was_traced = False

    @staticmethod
    def contents(module: Module) -> Iterable[tuple[str, Module | Variable]]:
        return [*module.named_modules(), *module.named_parameters()]

    def open(self, log: StepLog) -> None:
        self._log = GradientLog(self._variables)
        if self._modules:
            self._calls = ModuleCalls(self._modules, log)
            _watchers.active.append(self._calls.around)

    def close(self) -> None:
        if self._calls is not None and self._calls.around in _watchers.active:
            _watchers.active.remove(self._calls.around)
        self._variables, self._modules, self._log, self._calls = [], [], None, None

    def weights(self) -> list[Tensor]:
        # Values are immutable, so holding them is snapshot enough.
        return [components(variable)[0] for variable in self._variables]

    def recording_of(self, tape: object) -> Recording:
        if not isinstance(tape, GradientTape | Recording):
            given = type(tape).__name__
            raise TypeError(f"monitor.step: needs the GradientTape or a Recording, not {given}")
        return tape if isinstance(tape, Recording) else tape.recording

    def end_step(self, tape: object) -> dict[int, Tensor]:
        assert self._log is not None
        if self._calls is not None:
            self._was_traced = self._calls.was_traced
        return self._log.take_all() if isinstance(tape, Recording) else self._log.take(tape)

    def notes(self) -> list[str]:
        traced = "Modules that run inside a wb.function are not watched, and have no activations."
        return [traced] if self._was_traced else []

    def find_in(self, recording: Recording) -> list[int]:
        return recording.find_variables(self._variables)

    @staticmethod
    def qualified_names(recording: Recording, modules: Mapping[str, Module]) -> dict[int, str]:
        names = {
            parameter: f"{name}.{parameter.name}"
            for name, module in reversed(list(modules.items()))
            for parameter in module.parameters()
            if parameter.name and "." not in parameter.name
        }
        return dict(zip(recording.find_variables(list(names)), names.values(), strict=True))
