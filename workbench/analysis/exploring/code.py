"""A call as Python source."""

import cmath
from typing import Any

import numpy as np

from workbench import DType
from workbench.analysis.exploring.call import Attribute, Call, Slot
from workbench.analysis.exploring.ready import Array

_INFERRED = ("bool", "int64", "float32", "complex64")


def script(call: Call) -> str:
    """Makes the inputs as they now are, and calls the function on them."""
    lines = [f"{each.name} = {_tensor(each.array)}" for each in call.inputs]
    return "\n".join([*lines, f"{result_name(call)} = {expression(call)}"])


def expression(call: Call) -> str:
    positional, named = call.arguments(_argument)
    arguments = [*positional, *(f"{name}={text}" for name, text in named.items())]
    return f"{call.name}({', '.join(arguments)})"


def result_name(call: Call) -> str:
    name = "y"
    while any(each.name == name for each in call.inputs):
        name = "out" if name == "y" else f"{name}_"
    return name


def _argument(slot: Slot) -> str:
    if isinstance(slot, list):
        return f"[{', '.join(map(_argument, slot))}]"
    return _literal(slot.value) if isinstance(slot, Attribute) else slot.name


def _tensor(array: Array) -> str:
    if array.size == 0:
        return f"wb.zeros({array.shape}, dtype=wb.{array.dtype})"
    dtype = "" if array.dtype.name in _INFERRED else f", dtype=wb.{array.dtype}"
    return f"wb.asarray({_literal(array)}{dtype})"


def _literal(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"[{', '.join(map(_literal, value))}]" if value.ndim else _literal(value[()])
    if isinstance(value, DType):
        return f"wb.{value}"
    number = value.item() if isinstance(value, np.generic) else value
    if isinstance(number, float | complex) and not cmath.isfinite(number):
        return f"{type(number).__name__}('{number}')"
    # NumPy prints the fewest digits that give the same element back.
    return str(value) if isinstance(value, np.floating | np.complexfloating) else repr(number)
