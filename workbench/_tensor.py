"""The methods of `Tensor` that are not worth writing in C++, and `Variable`."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from workbench import _core, _display, _op_table
from workbench._core import Tensor
from workbench._creation import asarray
from workbench._functions import clip, transpose
from workbench._runtime import check_device
from workbench._typing import DeviceLike, TensorLike


def numpy(self: Tensor) -> NDArray[Any]:
    """A read-only NumPy view of the current value. No gradient flows through it."""
    return _core.to_numpy(self)


def item(self: Tensor) -> Any:
    """The one element as a Python number."""
    return _core.to_number(self)


def tolist(self: Tensor) -> Any:
    """The elements as nested lists of Python numbers."""
    return self.numpy().tolist()


def to_device(self: Tensor, device: DeviceLike) -> Tensor:
    """This tensor on `device`: itself, if it is already there."""
    check_device(device)
    return self


def _array(self: Tensor, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
    return np.array(self.numpy(), dtype=dtype, copy=copy)


def _describe(tensor: Tensor, kind: str, *details: str) -> str:
    array = _core.peek(tensor).numpy()
    if array.size == 0 or array.size > np.get_printoptions()["threshold"]:
        details = (f"shape={array.shape}", *details)
    elements = np.array2string(array, separator=", ", prefix=f"{kind}(")
    return f"{kind}({', '.join([elements, *details])})"


def _repr(self: Tensor) -> str:
    return _describe(self, "Tensor", f"dtype={self.dtype}")


def _format(self: Tensor, spec: str) -> str:
    if spec and self.size != 1:
        raise TypeError(f"the format {spec!r} needs one element, not a shape of {self.shape}")
    return format(_core.peek(self).item(), spec) if spec else str(self)


def _reduce(self: Tensor) -> tuple[Any, ...]:
    return asarray, (self.numpy(),)


_MEMBERS = {
    **_op_table.methods(),
    **{method.__name__: method for method in (clip, item, numpy, to_device, tolist, transpose)},
    "__array__": _array,
    # Makes `ndarray + tensor` ours to compute, so that it stays on the tape.
    "__array_priority__": 1000,
    "__format__": _format,
    "__reduce__": _reduce,
    "__repr__": _repr,
    "_repr_mimebundle_": _display.mimebundle,
}
for _name, _member in _MEMBERS.items():
    setattr(Tensor, _name, _member)


class Variable(Tensor):
    """A tensor that keeps its identity as its value changes, such as a weight being trained.

    Every `GradientTape` watches a trainable variable without being asked, and its gradient is the
    sum over all the places that read it. Change it with `assign`, `-=` or `w[i] = v`.
    """

    __module__ = "workbench"
    __slots__ = ()

    def __new__(cls, value: TensorLike, name: str | None = None, trainable: bool = True) -> Self:
        if not isinstance(name, str | None):
            raise TypeError(f"Variable: the name must be text, not {type(name).__name__}")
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
        return _describe(self, "Variable", *details)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (_core.peek(self).numpy(), self.name, self.trainable)
