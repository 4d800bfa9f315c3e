"""What functions accept."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

from workbench._core import Device, DType, Tensor


class SupportsArray(Protocol):
    def __array__(self) -> Any: ...


TensorLike: TypeAlias = Tensor | complex | Sequence[Any] | SupportsArray
ShapeLike: TypeAlias = int | Sequence[int]
DTypeLike: TypeAlias = DType | str | type
DeviceLike: TypeAlias = Device | str

# A tensor, or lists, tuples and dicts of them to any depth.
Tree: TypeAlias = Any

# A function whose signature a decorator keeps.
Decorated = TypeVar("Decorated", bound=Callable[..., Any])
