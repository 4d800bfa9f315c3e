"""What a tree is made of."""

import math
from collections.abc import Hashable
from typing import Literal, NamedTuple

Role = Literal["parameter", "frozen", "buffer"]
"""A parameter is trained, a frozen one is not for now, and a buffer never is."""


class Part(NamedTuple):
    name: str
    item: object
    role: Role | None = None  # Which its module gives it.


class ArrayFacts(NamedTuple):
    """What is known of an array without reading its elements."""

    array: object
    shape: tuple[int | None, ...] | None  # A size is None where a tensor's replicas differ.
    dtype: str
    itemsize: int
    device: str
    identity: Hashable  # The same for tied weights.
    role: Role | None = None
    gradient: "ArrayFacts | None" = None
    has_elements: bool = True

    @property
    def size(self) -> int:
        return 0 if self.shape is None else math.prod(size or 0 for size in self.shape)
