"""Reading the axis and shape arguments of functions written in Python."""

import operator
from collections.abc import Sequence
from typing import Any

from workbench._typing import ShapeLike


def integers(given: ShapeLike) -> tuple[int, ...]:
    """One integer or several, as a tuple."""
    several = isinstance(given, Sequence) or getattr(given, "ndim", 0) > 0
    items: Any = given if several else [given]
    return tuple(operator.index(item) for item in items)  # `map` would ignore the stop button.


def one_axis(axis: int, rank: int) -> int:
    """The axis counted from the front."""
    if not -rank <= operator.index(axis) < rank:
        raise IndexError(f"axis {axis} is out of range for rank {rank}")
    return operator.index(axis) % rank


def some_axes(axes: ShapeLike | None, rank: int) -> tuple[int, ...]:
    """Different axes counted from the front; None stands for all."""
    if axes is None:
        return tuple(range(rank))
    found = tuple(one_axis(axis, rank) for axis in integers(axes))
    if len(set(found)) < len(found):
        raise ValueError(f"an axis is repeated in {axes}")
    return found


def along(axis: int, item: object) -> tuple[object, ...]:
    """The key that applies `item` to one axis, counted from the front."""
    return (*[slice(None)] * axis, item)
