"""`Variable`."""

from typing import Any, Self

from workbench import _core
from workbench._base.errors import native_text
from workbench._base.typing import TensorLike
from workbench._core import Tensor
from workbench._tensor.printing import describe


class Variable(Tensor):
    """A tensor that keeps its identity as its value changes, such as a weight being trained.

    Every `GradientTape` watches a trainable variable without being asked, and its gradient is the
    sum over all the places that read it. Change it with `assign`, `-=` or `w[i] = v`.
    """

    __module__ = "workbench"
    __slots__ = ()

    def __new__(cls, value: TensorLike, name: str | None = None, trainable: bool = True) -> Self:
        if name is not None:
            native_text(name, "Variable: the name")
        return _core.new_variable(cls, value, name, bool(trainable))

    @property
    def name(self) -> str | None:
        """What views call it."""
        return _core.variable_name(self)

    @property
    def trainable(self) -> bool:
        """Whether tapes watch it without being asked."""
        return _core.is_trainable(self)

    def assign(self, value: TensorLike) -> Self:
        """Take a new value of the same shape, in this variable's dtype. No gradient flows back."""
        _core.assign(self, value)
        return self

    def __repr__(self) -> str:
        details = [f"dtype={self.dtype}"]
        if self.name is not None:
            details.append(f"name={self.name!r}")
        if not self.trainable:
            details.append("trainable=False")
        return describe(self, "Variable", *details)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (_core.peek(self).numpy(), self.name, self.trainable)
