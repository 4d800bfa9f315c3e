"""Constants, ranges and random numbers."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench import random
from workbench._core import DType, Tensor
from workbench._tensor import namespace as xp
from workbench._tensor.array.axes import one_axis
from workbench.nn._arguments import widened
from workbench.onnx._operators.elementwise import is_float, like
from workbench.onnx._operators.table import implements
from workbench.onnx._values import Typed


@implements("Constant")
def constant(
    *,
    value: NDArray[Any] | None = None,
    value_int: int | None = None,
    value_ints: list[int] | None = None,
    value_float: float | None = None,
    value_floats: list[float] | None = None,
) -> Tensor:
    forms = [(value, None), (value_int, xp.int64), (value_ints, xp.int64)]
    for given, dtype in [*forms, (value_float, xp.float32), (value_floats, xp.float32)]:
        if given is not None:
            return xp.asarray(given, dtype)
    raise ValueError("it has no value")


@implements("ConstantOfShape")
def constant_of_shape(shape: list[int], *, value: NDArray[Any] | None = None) -> Tensor:
    return xp.broadcast_to(xp.asarray(0.0 if value is None else value.reshape(())), shape)


@implements("Range")
def arange(start: Tensor, limit: Tensor, delta: Tensor, *, stash_type: int = 1) -> Tensor:
    first, last, step = (x.item() for x in (start, limit, delta))
    count = math.ceil((last - first) / step) if is_float(start) else -((first - last) // step)
    steps = xp.arange(max(count, 0))
    if is_float(start):
        start_wide, delta = widened(start), widened(delta)
        return like(start, start_wide.reshape(()) + steps * delta.reshape(()))
    return like(start, first + steps * step)


@implements("EyeLike")
def eye_like(x: Typed, *, dtype: DType | None = None, k: int = 0) -> Tensor:
    rows, columns = x.shape
    return xp.eye(rows, columns, k=k, dtype=dtype or x.dtype)


@implements("OneHot")
def one_hot(indices: Tensor, depth: int, values: Tensor, *, axis: int = -1) -> Tensor:
    axis = one_axis(axis, indices.ndim + 1)
    chosen = indices.astype(xp.int64).expand_dims(axis)
    classes = np.arange(depth).reshape(-1, *[1] * (indices.ndim - axis))
    off, on = values.unstack()
    return xp.where(xp.where(chosen < 0, chosen + depth, chosen) == classes, on, off)


# No other runtime's seed can be followed, so a node that sets one is refused.
@implements("RandomNormal", is_random=True)
def normal(
    *, shape: list[int], dtype: DType = xp.float32, mean: float = 0.0, scale: float = 1.0
) -> Tensor:
    return random.normal(shape, mean=mean, std=scale, dtype=dtype)


@implements("RandomNormalLike", is_random=True)
def normal_like(
    x: Typed, *, dtype: DType | None = None, mean: float = 0.0, scale: float = 1.0
) -> Tensor:
    return normal(shape=list(x.shape), dtype=dtype or x.dtype, mean=mean, scale=scale)


@implements("RandomUniform", is_random=True)
def uniform(
    *, shape: list[int], dtype: DType = xp.float32, low: float = 0.0, high: float = 1.0
) -> Tensor:
    return random.uniform(shape, low=low, high=high, dtype=dtype)


@implements("RandomUniformLike", is_random=True)
def uniform_like(
    x: Typed, *, dtype: DType | None = None, low: float = 0.0, high: float = 1.0
) -> Tensor:
    return uniform(shape=list(x.shape), dtype=dtype or x.dtype, low=low, high=high)


# The standard's own function for it compares the wrong way round.
@implements("Bernoulli", is_random=True)
def bernoulli(p: Tensor, *, dtype: DType | None = None) -> Tensor:
    return (random.uniform(p.shape) < p).astype(dtype or p.dtype)
