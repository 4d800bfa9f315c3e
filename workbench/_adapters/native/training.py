"""Variables that are trained with a `GradientTape`, for the monitor."""

from collections.abc import Mapping, Sequence

from workbench._autodiff.gradient_log import GradientLog
from workbench._autodiff.tape import GradientTape
from workbench._core import Tensor
from workbench._recording.recording import Recording
from workbench._tensor.array.dtypes import is_inexact
from workbench._tensor.replicas import components
from workbench._tensor.variable import Variable
from workbench.nn import Module


class NativeTraining:
    module_type = Module
    parameter_type = Variable
    no_tape_advice = "To learn where it began, pass the tape too: m.step(loss, tape)."
    no_gradient_advice = "The tape held no gradient of these. Call step after tape.gradient."
    late_gradient_advice = "Call tape.gradient inside the block, after the previous m.step."

    def __init__(self, named: Sequence[tuple[str, Variable]]) -> None:
        for name, variable in named:
            if not is_inexact(variable):
                raise TypeError(f"monitor: {name} is {variable.dtype}, and so cannot be trained")
        self._variables = [variable for _, variable in named]
        self._log: GradientLog | None = None

    def open(self) -> None:
        self._log = GradientLog(self._variables)

    def close(self) -> None:
        self._variables, self._log = [], None

    def weights(self) -> list[Tensor]:
        # Values are immutable, so holding them is snapshot enough.
        return [components(variable)[0] for variable in self._variables]

    def recording_of(self, tape: object) -> Recording:
        if not isinstance(tape, GradientTape):
            raise TypeError(f"monitor.step: needs the GradientTape, not {type(tape).__name__}")
        return tape.recording

    def take_gradients(self, tape: object) -> dict[int, Tensor]:
        return self._log.take(tape) if self._log else {}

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
