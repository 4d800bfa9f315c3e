"""What the monitor and `explain` need of the framework that a model is trained in."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

from workbench._adapters.meter import Meter
from workbench._adapters.native.training import NativeTraining
from workbench._adapters.step_log import StepLog
from workbench._adapters.torch import imported as pytorch
from workbench._recording.recording import Recording


class Training(Protocol):
    """Some parameters as they are trained. A `tape` is whatever `step` gets after the loss."""

    module_type: type[Any]
    parameter_type: type[Any]
    meter: Meter | None
    """None if the tensors that it hands over are our own, and never change."""
    no_tape_advice: str
    no_gradient_advice: str
    late_gradient_advice: str
    needs_tape: bool
    """Whether there are no gradients without one."""

    def __init__(self, named: Sequence[tuple[str, Any]], modules: Sequence[Any]) -> None:
        """Refuses a parameter that cannot be watched."""

    @staticmethod
    def contents(module: Any) -> Iterable[tuple[str, Any]]:
        """By path, the module itself, those inside it and their parameters."""

    def open(self, log: StepLog) -> None:
        """Starts to collect gradients and module calls."""

    def close(self) -> None:
        """Lets go of the model and of all that it collected. It may be started again."""

    def weights(self) -> list[Any]:
        """As they are now, for the meter."""

    def recording_of(self, tape: object) -> Recording:
        """A `TypeError` if it is not what this framework's users should pass."""

    def end_step(self, tape: object) -> Mapping[int, Any]:
        """This step's gradients that are not in the log, by the parameter's position. Any others
        are sought in the recording."""

    def find_in(self, recording: Recording) -> list[int]:
        """The position of each parameter in its `values`, or -1."""

    def notes(self) -> list[str]:
        """What it could not see, and why. The view asks from another thread."""

    @staticmethod
    def qualified_names(recording: Recording, modules: Mapping[str, Any]) -> dict[int, str]:
        """By position in its `values`, names such as `layer.weight` for the parameters of these
        modules that the recording calls only `weight`. The first module to have one names it."""


FRAMEWORKS: list[type[Training]] = [NativeTraining]


def frameworks() -> list[type[Training]]:
    """With PyTorch, once the program has imported it."""
    if not pytorch.is_imported():
        return FRAMEWORKS
    from workbench._adapters.torch.training import TorchTraining

    return [*FRAMEWORKS, TorchTraining]


def framework_of(parts: Iterable[object]) -> type[Training]:
    """That of the first module or parameter, or else our own."""
    known = frameworks()
    for part in parts:
        for framework in known:
            if isinstance(part, (framework.module_type, framework.parameter_type)):
                return framework
    return NativeTraining
