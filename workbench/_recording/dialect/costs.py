"""What a framework's ops cost, from their shapes and attributes alone.

FLOPs are counted by the usual convention: two for each term of a matrix product, a convolution or
attention, and none for any other op.
"""

from collections.abc import Callable, Mapping
from math import prod
from typing import Any, NamedTuple

Shape = tuple[int, ...]


class Call(NamedTuple):
    inputs: list[Shape]
    outputs: list[Shape]
    attrs: Mapping[str, Any]


FlopFormula = Callable[[Call], int]


class Costs(NamedTuple):
    flops: Mapping[str, FlopFormula] = {}
    """By the name of an op."""
    shares_memory: Callable[[str], bool] = lambda op: False
    """Whether an op's results lie in the memory of its inputs, as those of a view do."""


def product(left: int = 0) -> FlopFormula:
    """For an op that sums over the last axis of the input at this position."""
    return lambda call: 2 * prod(call.outputs[0]) * call.inputs[left][-1]


def convolution(result: Shape, filters: Shape) -> int:
    """Each of its two gradients costs as much. A transposed one has its `result` as its input."""
    return 2 * prod(result) * prod(filters[1:])
