"""What the explorer needs of the framework that a function is written in."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from inspect import Signature
from types import ModuleType
from typing import Any, Protocol

from workbench._adapters.native import library as native
from workbench._adapters.samples import Array
from workbench._adapters.torch.imported import is_imported

Function = Callable[..., Any]


class Library(Protocol):
    """What an adapter's `library` module has. The tensors here are the framework's own."""

    PACKAGE: str
    ALIAS: str
    """What users import it as. Written code calls its `asarray` and `zeros`, and names dtypes."""
    MODULE_TYPE: type[Any]
    TENSOR_TYPE: type[Any]
    UNINTERESTING: frozenset[str]
    """Its ops' parameters that get no control, such as those that change no element."""

    def ops(self) -> Mapping[str, Function]:
        """Its functions of tensors, under every name that a user could write for each."""

    def signature(
        self, function: Function, inputs: Sequence[Any], attributes: Mapping[str, Any]
    ) -> Signature | None:
        """The overload for these arguments, of an op whose parameters `inspect` cannot tell."""

    def example_arguments(self, function: Function) -> Mapping[str, Any]:
        """For the parameters of an op or a module that `samples.filler` does not suit."""

    def operands(self, function: Function) -> list[str] | None:
        """The parameters of a primitive op that take tensors. None for any other function."""

    def formula(self, op: Function) -> str: ...

    def constant_code(self, value: object) -> str | None:
        """For one of its own constants, such as a dtype."""

    def constant_named(self, text: str) -> object:
        """What its ops take for a word such as "float64", which may be the word itself."""

    def device_of(self, objects: Iterable[object]) -> str | None:
        """Where inputs must be to meet the tensors and modules among these. None for the CPU."""

    def to_tensor(self, value: Any, device: str | None = None) -> Any:
        """A tensor that can be written to without changing `value`. Gradients pass through."""

    def to_numpy(self, value: Any) -> Array: ...

    def vjp(self, f: Function, /, *primals: Any) -> tuple[Any, Function]:
        """As `wb.vjp`, for a dict of results. What `f` wrote to any parameter is undone."""

    def stand_in(self, module: Any) -> Any:
        """What to run in a module's place, so that its state stays as it is."""

    def own_random_numbers(self) -> AbstractContextManager[object]:
        """Draws inside it do not move the notebook's stream, if the library can keep them apart."""


def libraries() -> list[Library]:
    """Ours, and then those that the program has imported."""
    if not is_imported():
        return [native]
    from workbench._adapters.torch import library as pytorch

    return [native, pytorch]


def owner_of(x: object) -> Library | None:
    """The library that this is a tensor, a module, a function, a class or a namespace of."""
    origin = x.__name__ if isinstance(x, ModuleType) else getattr(x, "__module__", None)
    for library in libraries():
        if (
            isinstance(x, (library.MODULE_TYPE, library.TENSOR_TYPE))
            or str(origin).partition(".")[0] == library.PACKAGE
            or (callable(x) and any(op is x for op in library.ops().values()))
        ):
            return library
    return None


def library_of(x: object) -> Library:
    return owner_of(x) or native


def is_module(x: object) -> bool:
    return any(isinstance(x, library.MODULE_TYPE) for library in libraries())
