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


def filler(position: int) -> Sample:
    """A matrix for the first input and rows for the others, to show broadcasting."""
    return reals(3, skip=6 * position) if position else reals(2, 3)
