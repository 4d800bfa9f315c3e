"""What flows along the edges of a loaded graph."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

from numpy.typing import NDArray

from workbench import _core
from workbench._core import DType, Tensor
from workbench._tensor.namespace import asarray

HOST = "cpu:0"


class Known:
    """A value that follows from constants and shapes alone.

    It stays on the host, and nothing observes the ops that make it. So shape arithmetic puts no
    nodes on a tape, and reading it waits for no device and stops no trace.
    """

    def __init__(self, tensor: Tensor) -> None:
        self.tensor, self.array = tensor, tensor.numpy()
        self.shape, self.dtype = tensor.shape, tensor.dtype

    @classmethod
    def of(cls, array: NDArray[Any]) -> "Known":
        return _core.unobserved(lambda: cls(asarray(array, device=HOST)))


class Typed(Protocol):
    """An operand whose elements do not matter."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> DType: ...


Value: TypeAlias = Tensor | Known | list[Tensor]
Body: TypeAlias = Callable[..., list[Value]]
"""A subgraph, which sees the values of the graphs around it."""


def as_tensor(value: Value) -> Tensor:
    if isinstance(value, list):
        raise TypeError("needs a tensor, not a sequence")
    return asarray(value.array) if isinstance(value, Known) else value


def as_array(value: Value) -> NDArray[Any]:
    return value.array if isinstance(value, Known) else as_tensor(value).numpy()
