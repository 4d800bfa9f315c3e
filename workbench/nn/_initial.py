"""The values that parameters start from."""

import math

from workbench import _core, random
from workbench._base.typing import DTypeLike
from workbench._core import DType
from workbench._tensor.namespace import full
from workbench._tensor.variable import Variable


def floating(dtype: DTypeLike) -> DType:
    dtype = _core.as_dtype(dtype)
    if dtype._kind != "f":
        raise TypeError(f"parameters must be real floating-point, not {dtype}")
    return dtype


def constant(shape: tuple[int, ...], value: float, dtype: DTypeLike) -> Variable:
    return Variable(full(shape, value, floating(dtype)))


def uniform(shape: tuple[int, ...], bound: float, dtype: DTypeLike) -> Variable:
    return Variable(random.uniform(shape, low=-bound, high=bound, dtype=floating(dtype)))


def weight_and_bias(
    shape: tuple[int, ...], bias: bool, dtype: DTypeLike
) -> tuple[Variable, Variable | None]:
    """Both within 1 / √n of zero, where each output has n inputs."""
    bound = 1 / math.sqrt(math.prod(shape[1:]))
    return uniform(shape, bound, dtype), uniform(shape[:1], bound, dtype) if bias else None


def glorot(rows: int, columns: int, dtype: DTypeLike) -> Variable:
    return uniform((rows, columns), math.sqrt(6 / (rows + columns)), dtype)
