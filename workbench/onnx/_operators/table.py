"""The table of ONNX operators. A function's signature says what it supports.

Positional parameters are the node's inputs, and any parameter may be an attribute of that name.

| Annotation | The function gets |
|---|---|
| `Tensor` | A tensor |
| `int`, `float`, or a list of them | Python numbers. An input is read, which is free if `Known` |
| `Typed` | Something with a shape and a dtype |
| `Value`, `Body` | The value as it is, and a subgraph to call |
| `DType`, `Literal` | An attribute. Other dtypes and other choices are refused on loading |
| A dataclass | The attributes that its fields name, for those that several operators share |

`opset` and `outputs`, if they are parameters, get the opset and the node's number of outputs.
"""

import inspect
import operator
import typing
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import partial
from types import UnionType
from typing import Any, Literal, TypeVar

from workbench._core import Tensor
from workbench.onnx._values import Known, Typed, Value, as_array, as_tensor

_Function = TypeVar("_Function", bound=Callable[..., Any])

_READERS: dict[object, Callable[[Any], object]] = {
    Tensor: as_tensor,
    int: lambda value: int(as_array(value).item()),
    float: lambda value: float(as_array(value).item()),
    list[int]: lambda value: list(map(operator.index, as_array(value).ravel().tolist())),
    list[float]: lambda value: as_array(value).ravel().tolist(),
}


class Parameter:
    def __init__(self, annotation: Any) -> None:
        is_union = typing.get_origin(annotation) in (typing.Union, UnionType)
        kinds = typing.get_args(annotation) if is_union else [annotation]  # None comes last.
        self.kind: Any = Value if Known in kinds else kinds[0]
        self.read: Callable[[Value], Any] = _READERS.get(self.kind, lambda value: value)
        self.is_read_on_host = self.kind is not Tensor and self.kind in _READERS
        self.needs_elements = self.kind is not Typed

    def allows(self, attribute: object) -> bool:
        is_list = typing.get_origin(self.kind) is list
        kind = typing.get_args(self.kind)[0] if is_list else self.kind
        if typing.get_origin(kind) is not Literal:
            return True
        given = attribute if isinstance(attribute, list) else [attribute]
        return all(item in typing.get_args(kind) for item in given)


class Operator:
    def __init__(self, function: Callable[..., Any], is_random: bool = False) -> None:
        self.function = function
        self._signature = dict(inspect.signature(function).parameters)
        self.parameters = {name: Parameter(x.annotation) for name, x in self._signature.items()}
        self._groups: dict[str, Any] = {
            name: x.kind for name, x in self.parameters.items() if is_dataclass(x.kind)
        }
        for group in self._groups.values():
            self.parameters |= {field.name: Parameter(field.type) for field in fields(group)}
        takes_values = any(parameter.kind == Value for parameter in self.parameters.values())
        self.can_run_on_host = not (is_random or takes_values)

    def operands(self, count: int) -> list[Parameter]:
        """The parameters that this many inputs go to; fewer if it does not take so many."""
        found: list[Parameter] = []
        for name, declared in self._signature.items():
            if declared.kind is declared.VAR_POSITIONAL:
                found += [self.parameters[name]] * count
            elif declared.kind is not declared.KEYWORD_ONLY:
                found.append(self.parameters[name])
        return found[:count]

    def gather(self, attributes: dict[str, Any]) -> None:
        """Moves into each dataclass that the function takes the attributes that it names."""
        for name, group in self._groups.items():
            given = [field.name for field in fields(group) if field.name in attributes]
            attributes[name] = group(**{key: attributes.pop(key) for key in given})


OPERATORS: dict[str, Operator] = {}


def implements(name: str, *first: Any, is_random: bool = False) -> Callable[[_Function], _Function]:
    """A function that serves several operators gets `first` before the inputs."""

    def register(function: _Function) -> _Function:
        OPERATORS[name] = Operator(partial(function, *first), is_random)
        return function

    return register
