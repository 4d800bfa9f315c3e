"""A call as Python source."""

import ast
import cmath
import math
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from workbench import _core
from workbench._adapters.libraries import is_module
from workbench._adapters.samples import Array
from workbench._analysis import notebook
from workbench._analysis.explorer import catalogue, naming
from workbench._analysis.explorer.call import Attribute, Call, Slot

MAX_WRITTEN_WEIGHTS = 4096

_INFERRED = ("bool", "int64", "float32", "complex64")

Namer = Callable[[Any], str]
"""Gives the code for an object that has neither a literal nor a name."""


def script(call: Call, name_for: Namer = naming.new_variable) -> str:
    """Makes the function and the inputs as they now are, and calls the one on the others."""
    variables, package, alias = notebook.namespace(), call.library.PACKAGE, call.library.ALIAS
    is_imported = variables is None or variables.get(alias) is sys.modules[package]
    lines = [] if is_imported else [f"import {package}" + f" as {alias}" * (alias != package)]
    function, definition = _function(call, name_for)
    lines += definition
    lines += [f"{each.name} = {_tensor(alias, each.array, call.device)}" for each in call.inputs]
    return "\n".join([*lines, f"{result_name(call)} = {function}({_arguments(call, name_for)})"])


def expression(call: Call) -> str:
    """For reading, and not for running."""
    return f"{call.name}({_arguments(call, repr)})"


def result_name(call: Call) -> str:
    name = "y"
    while any(each.name == name for each in call.inputs):
        name = "out" if name == "y" else f"{name}_"
    return name


def _function(call: Call, name_for: Namer) -> tuple[str, list[str]]:
    """What to call, and the lines that define it."""
    function, written = call.function, call.written
    taken = [result_name(call), *(each.name for each in call.inputs)]
    alias = naming.unused_name("module" if is_module(function) else "f", taken)
    source = _name_of(function)
    if source is None and written is not None and written.is_current:
        if written.is_path:
            source = written.text
        elif (restoring := _restoring(alias, call)) is not None:
            return alias, [f"{alias} = {written.text}", *restoring]
    if source is None:
        source = call.name if notebook.namespace() is None else name_for(function)
    is_shadowed = source.partition(".")[0].partition("[")[0] in taken
    return (alias, [f"{alias} = {source}"]) if is_shadowed else (source, [])


def _restoring(name: str, call: Call) -> list[str] | None:
    """The lines that give a newly made module the explored one's weights. None if they are many."""
    module, library = call.function, call.library
    if not isinstance(module, library.MODULE_TYPE):
        return []
    state = _core.unobserved(module.state_dict)
    if sum(math.prod(value.shape) for value in state.values()) > MAX_WRITTEN_WEIGHTS:
        return None
    entries = [
        f"    {path!r}: {_tensor(library.ALIAS, library.to_numpy(value))},"
        for path, value in state.items()
    ]
    return [f"{name}.load_state_dict({{", *entries, "})"] if entries else []


def _name_of(value: object) -> str | None:
    return catalogue.name_of(value) or notebook.variable_for(value)


def _arguments(call: Call, name_for: Namer) -> str:
    def argument(slot: Slot) -> str:
        if isinstance(slot, list):
            return f"[{', '.join(map(argument, slot))}]"
        return _attribute(call, slot.value, name_for) if isinstance(slot, Attribute) else slot.name

    positional, named = call.arguments(argument)
    return ", ".join([*positional, *(f"{name}={text}" for name, text in named.items())])


def _attribute(call: Call, value: Any, name_for: Namer) -> str:
    if constant := call.library.constant_code(value):
        return constant
    if isinstance(value, np.number | np.bool_) or type(value) in (float, complex):
        return _literal(value)
    if type(value) in (list, tuple):
        items = ", ".join(_attribute(call, item, name_for) for item in value)
        return f"[{items}]" if type(value) is list else f"({items}{',' * (len(value) == 1)})"
    with suppress(ValueError, SyntaxError):
        if type(ast.literal_eval(text := repr(value))) is type(value):
            return text
    return _name_of(value) or name_for(value)


def _tensor(alias: str, array: Array, device: str | None = None) -> str:
    place = f", device={device!r}" if device else ""
    if array.size == 0:
        return f"{alias}.zeros({array.shape}, dtype={alias}.{array.dtype}{place})"
    dtype = "" if array.dtype.name in _INFERRED else f", dtype={alias}.{array.dtype}"
    return f"{alias}.asarray({_literal(array)}{dtype}{place})"


def _literal(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"[{', '.join(map(_literal, value))}]" if value.ndim else _literal(value[()])
    number = value.item() if isinstance(value, np.generic) else value
    if isinstance(number, float | complex) and not cmath.isfinite(number):
        return f"{type(number).__name__}('{number}')"
    # NumPy prints the fewest digits that give the same element back.
    return str(value) if isinstance(value, np.floating | np.complexfloating) else repr(number)
