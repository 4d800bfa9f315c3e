"""What the explorer needs of the framework that a function is written in."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any, Protocol

from workbench._adapters.native import library as native
from workbench._adapters.samples import Array

Function = Callable[..., Any]


class Library(Protocol):
    """What an adapter's `library` module has. The tensors here are the framework's own."""

    PACKAGE: str
    ALIAS: str
    """What users import it as. Written code calls its `asarray` and `zeros`, and names dtypes."""
    MODULE_TYPE: type[Any]
    TENSOR_TYPE: type[Any]

    def ops(self) -> Mapping[str, Function]:
        """Its functions of tensors, under every name that a user could write for each."""

    def example_arguments(self, op: Function) -> Mapping[str, Any]:
        """For the parameters that `samples.filler` does not suit."""

    def operands(self, function: Function) -> list[str] | None:
        """The parameters of a primitive op that take tensors. None for any other function."""

    def formula(self, op: Function) -> str: ...

    def constant_code(self, value: object) -> str | None:
        """For one of its own constants, such as a dtype."""

    def to_tensor(self, value: Any) -> Any:
        """A tensor that can be written to without changing `value`. Gradients pass through."""

    def to_numpy(self, value: Any) -> Array: ...

    def vjp(self, f: Function, /, *primals: Any) -> tuple[Any, Function]:
        """As `wb.vjp`."""

    def with_rollback(self, work: Callable[[], Any]) -> Any:
        """Calls it, and undoes what it wrote to any parameter."""

    def own_random_numbers(self) -> AbstractContextManager[object]:
        """Draws inside it do not move the notebook's stream."""


LIBRARIES: list[Library] = [native]


def library_of(*objects: object) -> Library:
    """That of the first op, module or tensor among them, or else our own."""
    for x in objects:
        for library in LIBRARIES:
            is_op = any(op is x for op in library.ops().values())
            if is_op or isinstance(x, (library.MODULE_TYPE, library.TENSOR_TYPE)):
                return library
    return native


def is_module(x: object) -> bool:
    return any(isinstance(x, library.MODULE_TYPE) for library in LIBRARIES)
