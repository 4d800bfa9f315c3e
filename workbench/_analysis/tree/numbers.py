"""Lists of plain numbers, which are better seen as arrays than one number at a time."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench import _core
from workbench._base.trees import MAX_DEPTH
from workbench._tensor.namespace import asarray

MAX_NUMBERS = 2**24
_WHOLE = "?" + np.typecodes["AllInteger"]
_NUMBERS = (int, float, complex, np.number, np.bool_)


def as_array(obj: object) -> NDArray[Any] | None:
    """The array that a list or tuple of numbers spells, or a regular nest of them."""
    shape: list[int] = []
    first: Any = obj
    while _is_row(first) and len(shape) < MAX_DEPTH // 2:
        shape.append(len(first))
        first = first[0] if first else None
    if not shape or not isinstance(first, _NUMBERS) or math.prod(shape) > MAX_NUMBERS:
        return None
    items: list[Any] = [obj]
    for size in shape:
        if not all(_is_row(row) and len(row) == size for row in items):
            return None
        items = [item for row in items for item in row]
    kinds = set(map(type, items))
    if not all(issubclass(kind, _NUMBERS) for kind in kinds):
        return None
    array = np.array(items)
    are_whole = all(issubclass(kind, int | np.integer | np.bool_) for kind in kinds)
    # No dtype holds the largest of Python's integers, or a long double.
    return array.reshape(shape) if array.dtype.char in (_WHOLE if are_whole else "efdFD") else None


def as_tensor(array: NDArray[Any]) -> _core.Tensor:
    return _core.muted(lambda: asarray(array, device="cpu", copy=True))


def _is_row(obj: object) -> bool:
    """A named tuple is none, since it would lose its names."""
    return isinstance(obj, list | tuple) and not hasattr(obj, "__match_args__")
