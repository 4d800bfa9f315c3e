"""Devices written in Python."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from workbench import _core
from workbench._base.errors import native_text
from workbench._base.typing import TensorLike
from workbench._core import Tensor
from workbench._tensor.namespace import asarray
from workbench._tensor.user_ops import TensorSpec

_NAME = re.compile(r"([a-z_][a-z0-9_]{0,39})(:(?:0|[1-9][0-9]{0,5}))?")
_BUILT_IN = ("cpu", "gpu", "cuda", "opencl", "parallel", "worker")

_Fields = tuple[str, dict[str, Any], list[Any], list[Any], Callable[[list[Tensor]], list[Tensor]]]


@dataclass(frozen=True)
class Operation:
    """What a `CustomDevice` is asked to run. Call it with tensors or arrays to run it on a CPU."""

    __module__ = "workbench"

    name: str
    attributes: dict[str, Any]
    inputs: tuple[TensorSpec, ...]
    results: tuple[TensorSpec, ...]
    _on_cpu: Callable[[list[Tensor]], list[Tensor]] = field(repr=False, compare=False)

    def __post_init__(self) -> None:
        if not all(isinstance(spec, TensorSpec) for spec in self.inputs):
            raise TypeError("Operation: the runtime makes one for a CustomDevice's `execute`")

    def __call__(self, *inputs: TensorLike) -> Any:
        """Its result, or a tuple of them if it has several."""
        if len(inputs) != len(self.inputs):
            raise TypeError(f"{self.name}: takes {len(self.inputs)} inputs, not {len(inputs)}")
        given = [asarray(x, spec.dtype) for x, spec in zip(inputs, self.inputs, strict=True)]
        results = self._on_cpu(given)
        return results[0] if len(results) == 1 else tuple(results)


class CustomDevice(_core.CustomDevice):
    """A device of your own. Subclass it, and override the methods that should do something else.

    Each of its values is whatever object `copy_in` or `execute` returned, and must not be changed
    afterwards. The methods may be called from the runtime's threads, and no tape sees their ops.

    The name is by default that of the class, in lower case, with ":0" added unless it has a number.
    A new device takes over the name from any older one.
    """

    __module__ = "workbench"

    def __init__(self, name: str | None = None, description: str = "written in Python") -> None:
        wanted = type(self).__name__ if name is None else name
        if not isinstance(wanted, str) or not isinstance(description, str):
            raise TypeError("CustomDevice: the name and the description must be text")
        if not (parts := _NAME.fullmatch(wanted.lower())):
            raise ValueError(f"CustomDevice: a name is like 'mine' or 'mine:1', not {wanted!r}")
        if parts[1] in _BUILT_IN:
            raise ValueError(f"CustomDevice: {parts[1]!r} is a built-in kind; choose another name")
        native_text(description, "CustomDevice: the description")
        super().__init__(parts[1] + (parts[2] or ":0"), description, _Adapter(self))

    def copy_in(self, x: Tensor) -> Any:
        """The object to store for a tensor that arrives from the CPU. By default, that tensor."""
        return x

    def copy_out(self, kept: Any) -> TensorLike:
        """The elements of a value, as a tensor or an array."""
        return asarray(kept)

    def execute(self, op: Operation, *inputs: Any) -> Any:
        """What to keep for an op's result, or a tuple of those if it has several.

        By default the inputs are copied out, the op runs on the CPU, and its results are copied in.
        """
        found = op(*map(self.copy_out, inputs))
        return tuple(map(self.copy_in, found)) if isinstance(found, tuple) else self.copy_in(found)

    def supports(self, op: Operation) -> bool:
        """Whether `execute` can run this op. If not, `wb.placement(soft=...)` decides."""
        return True


def is_custom_device(name: str) -> bool:
    return name.partition(":")[0] not in _BUILT_IN


class _Adapter:
    """What the native device calls."""

    def __init__(self, device: CustomDevice) -> None:
        self._device = device

    def supports(self, fields: _Fields) -> bool:
        return bool(self._call("supports", _operation(fields)))

    def copy_in(self, x: Tensor) -> Any:
        return self._call("copy_in", x)

    def copy_out(self, kept: Any, spec: tuple[Any, Any]) -> Tensor:
        shape, dtype = spec
        found = self._call("copy_out", kept)
        try:
            copy = asarray(found, dtype, "cpu")
        except (TypeError, ValueError) as error:
            raise TypeError(f"copy_out of {self._device} gave no array: {error}") from error
        if copy.shape != shape:
            raise ValueError(
                f"copy_out of {self._device} gave the shape {copy.shape} for a value of {shape}"
            )
        return copy

    def execute(self, fields: _Fields, inputs: list[Any]) -> tuple[Any, ...]:
        op = _operation(fields)
        found = self._call("execute", op, *inputs)
        if len(op.results) == 1:
            return (found,)
        if not isinstance(found, tuple | list) or len(found) != len(op.results):
            raise TypeError(
                f"{op.name}: execute of {self._device} must give a tuple of {len(op.results)}"
            )
        return tuple(found)

    def _call(self, method: str, *arguments: Any) -> Any:
        found = getattr(self._device, method)(*arguments)
        if found is None and method != "supports":
            raise TypeError(f"{method} of {self._device} returned None")
        return found


def _operation(fields: _Fields) -> Operation:
    name, attributes, inputs, results, on_cpu = fields
    given, wanted = (tuple(TensorSpec(*x) for x in types) for types in (inputs, results))
    return Operation(name, attributes, given, wanted, on_cpu)
