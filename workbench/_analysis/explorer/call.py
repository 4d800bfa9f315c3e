"""A function with its arguments, which can be edited."""

import ast
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from inspect import Parameter
from typing import Any, Literal, get_args, get_origin

import numpy as np

from workbench._adapters.libraries import Function, library_of
from workbench._adapters.samples import Array, Sample, Shape, filler, is_array
from workbench._analysis import notebook
from workbench._analysis.explorer import catalogue, mentions
from workbench._analysis.explorer.isolation import with_stand_ins
from workbench._analysis.explorer.naming import Expression

MAX_ELEMENTS = 1_000_000  # every edit runs the function and its backward pass again
MAX_INPUTS = 16


@dataclass(eq=False)
class Input:
    """The explorer's own copy of a tensor."""

    name: str
    array: Array
    fill: Callable[[Shape], Array]

    def reshape(self, text: str) -> None:
        shape = _integers(text, f"The shape of {self.name}")
        if min(shape, default=0) < 0:
            raise ValueError(f"The shape of {self.name} cannot have a negative size: {shape}")
        _check_size(self.name, shape)
        self.array = self.fill(shape)

    def locate(self, text: str) -> Shape:
        index, shape = _integers(text, "An index"), self.array.shape
        if len(index) != len(shape) or not all(
            -size <= i < size for i, size in zip(index, shape, strict=True)
        ):
            raise ValueError(f"{self.name} has shape {shape}, and no element {list(index)}")
        return tuple(i % size for i, size in zip(index, shape, strict=True))

    def write(self, index: Shape, value: object) -> None:
        kinds = {"b": bool, "i": int, "u": int, "c": int | float | complex}
        if isinstance(value, kinds.get(self.array.dtype.kind, int | float)):
            with suppress(OverflowError), np.errstate(over="ignore"):
                self.array[index] = value
                return
        raise ValueError(f"{self.name} is {self.array.dtype}, which cannot hold {value!r}")


@dataclass(eq=False)
class Attribute:
    """An argument that is not a tensor."""

    name: str
    value: Any
    default: Any = Parameter.empty
    choices: tuple[Any, ...] = ()

    @property
    def is_default(self) -> bool:
        return type(self.value) is type(self.default) and repr(self.value) == repr(self.default)


Slot = Input | list[Input] | Attribute


class Call:
    """`inputs` and `attributes` as `explore` got them, with examples for any that are missing."""

    def __init__(
        self,
        function: Function,
        inputs: Sequence[Any],
        attributes: Mapping[str, Any],
        written: Expression | None = None,
    ) -> None:
        self.function, self.written = function, written
        mentioned, arguments = mentions.mentioned_by(function), [*inputs, *attributes.values()]
        library = self.library = mentions.library_for(mentioned, arguments)
        self.device = library.device_of([*arguments, *mentioned])
        public = catalogue.name_of(function)
        own = notebook.variable_for(function) or getattr(
            function, "__name__", type(function).__name__
        )
        self.name: str = public or (own if own.isidentifier() else "f")
        self.positional: list[Slot] = []
        self.named: dict[str, Slot] = {}

        overload = library.signature(function, inputs, attributes)
        signature = overload or catalogue.signature_of(function)
        try:
            given = signature.bind_partial(*inputs, **attributes).arguments
        except TypeError as error:
            raise TypeError(f"explore: {self.name}: {error}") from None
        offered = library.example_arguments(function)
        declared = catalogue.tensor_parameters(function, signature)
        for position, parameter in enumerate(signature.parameters.values()):
            name, required = parameter.name, parameter.default is Parameter.empty
            if name in given:
                untyped = public is None and parameter.annotation is Parameter.empty
                self._add(parameter, given[name], required and (name in declared or untyped))
            elif name in offered and (required or not inputs):
                self._add(parameter, offered[name])
            elif parameter.kind is Parameter.VAR_POSITIONAL:
                self._add(parameter, () if self.inputs else (filler(0),))
            elif required and parameter.kind is not Parameter.VAR_KEYWORD:
                self._add(parameter, filler(position))
            elif not required and not (public and name in library.UNINTERESTING):
                self._add(parameter, parameter.default)
        if len(self.inputs) > MAX_INPUTS:
            raise ValueError(f"explore: takes up to {MAX_INPUTS} tensors, not {len(self.inputs)}")

    @property
    def inputs(self) -> list[Input]:
        return [part for part in self._parts() if isinstance(part, Input)]

    @property
    def attributes(self) -> list[Attribute]:
        return [part for part in self._parts() if isinstance(part, Attribute)]

    def arguments(self, convert: Callable[[Slot], Any]) -> tuple[list[Any], dict[str, Any]]:
        """Each slot converted, without the attributes that are at their defaults."""
        named = {
            name: convert(slot)
            for name, slot in self.named.items()
            if not (isinstance(slot, Attribute) and slot.is_default)
        }
        return list(map(convert, self.positional)), named

    def run(self, tensors: Mapping[Input, Any]) -> Any:
        def convert(slot: Slot) -> Any:
            if isinstance(slot, list):
                return list(map(convert, slot))
            if isinstance(slot, Attribute):
                return with_stand_ins(slot.value)
            return self.library.to_tensor(tensors[slot], self.device)  # It may be written to.

        positional, named = self.arguments(convert)
        return with_stand_ins(self.function)(*positional, **named)

    def setting(self, text: str) -> Any:
        """What a user means by typing this for an attribute."""
        value = parse(text)
        return self.library.constant_named(value) if isinstance(value, str) else value

    def _parts(self) -> Iterator[Input | Attribute]:
        for slot in (*self.positional, *self.named.values()):
            yield from slot if isinstance(slot, list) else [slot]

    def _add(self, parameter: Parameter, value: Any, wants_tensor: bool = False) -> None:
        name = parameter.name
        if parameter.kind is Parameter.VAR_KEYWORD:
            self.named |= {key: _slot(key, item) for key, item in value.items()}
        elif parameter.kind is Parameter.VAR_POSITIONAL:
            # What comes before them can no longer go by name.
            if value:
                self.positional += self.named.values()
                self.named.clear()
            self.positional += [
                _slot(_numbered(name, i), item, wants_tensor) for i, item in enumerate(value)
            ]
        else:
            slot = _slot(name, value, wants_tensor)
            if isinstance(slot, Attribute):
                slot.default, slot.choices = parameter.default, _choices(parameter.annotation)
            leading = parameter.default is Parameter.empty and not self.named
            if parameter.kind is Parameter.POSITIONAL_ONLY or (
                leading and parameter.kind is not Parameter.KEYWORD_ONLY
            ):
                self.positional.append(slot)
            else:
                self.named[name] = slot


def parse(text: str) -> Any:
    """A Python literal, `inf` or `nan`. Anything else is text, so that `same` needs no quotes."""
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(text.strip())
    for number in (float, complex):
        with suppress(ValueError):
            return number(text)
    return text.strip()


def _slot(name: str, value: Any, wants_tensor: bool = False) -> Slot:
    if is_array(value):
        return _input(name, value)
    if isinstance(value, list | tuple) and value and all(map(is_array, value)):
        return [_input(_numbered(name, i), item) for i, item in enumerate(value)]
    if wants_tensor and isinstance(value, list | float | complex):
        return _input(name, value)
    return Attribute(name, value)


def _input(name: str, value: Any) -> Input:
    if isinstance(value, Sample):
        return Input(name, value.fill(value.shape), value.fill)
    _check_size(f"explore: {name}", getattr(value, "shape", ()))
    original = np.array(library_of(value).to_numpy(value))
    return Input(name, original.copy(), lambda shape: np.resize(original, shape))


def _numbered(name: str, position: int) -> str:
    return f"{'x' if name in ('args', 'arrays', 'operands') else name}{position + 1}"


def _choices(annotation: object) -> tuple[Any, ...]:
    """The values of a `Literal`, or of an optional one."""
    parts = get_args(annotation)
    if get_origin(annotation) is Literal:
        return parts
    if len(parts) == 2 and parts[1] is type(None) and get_origin(parts[0]) is Literal:
        return (*get_args(parts[0]), None)
    return ()


def _integers(text: str, what: str) -> Shape:
    try:
        return tuple(map(int, re.findall(r"[^\s,x×()\[\]]+", text)))
    except ValueError:
        raise ValueError(f"{what} is whole numbers with commas between, not {text!r}") from None


def _check_size(name: str, shape: Sequence[int]) -> None:
    if math.prod(max(size, 1) for size in shape) > MAX_ELEMENTS:
        raise ValueError(
            f"{name} may have up to {MAX_ELEMENTS:,} elements, and {tuple(shape)} is too large"
        )
