"""What the monitor and `explain` need of the framework that a model is trained in."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

from workbench._adapters.native.training import NativeTraining
from workbench._core import Tensor
from workbench._recording.recording import Recording


class Training(Protocol):
    """Some parameters as they are trained. A `tape` is whatever `step` gets after the loss."""

    module_type: type[Any]
    """Its instances have `named_parameters`."""
    parameter_type: type[Any]
    no_tape_advice: str
    no_gradient_advice: str
    late_gradient_advice: str

    def __init__(self, named: Sequence[tuple[str, Any]]) -> None:
        """Refuses a parameter that cannot be trained."""

    def open(self) -> None:
        """Starts to collect gradients."""

    def close(self) -> None:
        """Lets go of the parameters and of all that it collected."""

    def weights(self) -> list[Tensor]:
        """A snapshot, which no later update may change."""

    def recording_of(self, tape: object) -> Recording:
        """A `TypeError` if it is not what this framework's users should pass."""

    def take_gradients(self, tape: object) -> Mapping[int, Tensor]:
        """This step's, by the parameter's position. Any others are sought in the recording."""

    def find_in(self, recording: Recording) -> list[int]:
        """The position of each parameter in its `values`, or -1."""

    @staticmethod
    def qualified_names(recording: Recording, modules: Mapping[str, Any]) -> dict[int, str]:
        """By position in its `values`, names such as `layer.weight` for the parameters of these
        modules that the recording calls only `weight`. The first module to have one names it."""


FRAMEWORKS: list[type[Training]] = [NativeTraining]


def framework_of(parts: Iterable[object]) -> type[Training]:
    """That of the first module or parameter, or else our own."""
    for part in parts:
        for framework in FRAMEWORKS:
            if isinstance(part, (framework.module_type, framework.parameter_type)):
                return framework
    return NativeTraining
