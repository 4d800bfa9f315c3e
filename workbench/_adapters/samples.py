"""Arrays for the explorer to start from, which can be made again in any shape."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]


class Sample(NamedTuple):
    """A shape, and how to fill it or any other that the user changes it to."""

    shape: Shape
    fill: Callable[[Shape], Array]


def cycle(dtype: str, *elements: complex) -> Callable[..., Sample]:
    def sample(*shape: int, skip: int = 0) -> Sample:
        rolled = np.roll(np.array(elements, dtype), -skip)
        return Sample(shape, lambda shape: np.resize(rolled, shape))

    return sample


# None is zero, which would hide a dependence. A prime count keeps rows from repeating.
reals = cycle("float32", 1, -2, 3, 0.5, -1.5, 2, -0.5, 4, 1.5, -1, 2.5, -3, 3.5)
positive = cycle("float32", 1.5, 2, 4, 1.25, 3, 2.5, 5)
fractions = cycle("float32", 0.1, 0.7, 0.2, 0.5, 0.25, 0.9, 0.4)
uneven = cycle("float32", 1.25, -1.75, 2.5, 0.5, -0.25, 3.75, -2.5)
labels = cycle("int64", 2, 0, 1, 2, 1)
flags = cycle("bool", True, False, True, True, False)


def _positive_definite(shape: Shape) -> Array:
    if len(shape) < 2:
        return reals().fill(shape)
    rows, columns = np.indices(shape[-2:])
    matrix = np.where(rows == columns, 4 + rows, 0.5 ** (abs(rows - columns) - 1.0))
    return np.broadcast_to(matrix, shape).astype("float32")


SQUARE = Sample((3, 3), _positive_definite)
PAIR = [reals(2, 3), reals(2, 3, skip=6)]


def by_name(rows: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Each row under every one of the names, with spaces between, that head it."""
    return {name: row for names, row in rows.items() for name in names.split()}


def is_array(value: object) -> bool:
    return isinstance(value, Sample) or (
        hasattr(value, "__array__") and not isinstance(value, np.generic | type)
    )


def filler(position: int) -> Sample:
    """A matrix for the first input and rows for the others, to show broadcasting."""
    return reals(3, skip=6 * position) if position else reals(2, 3)
