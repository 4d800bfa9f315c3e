"""Products of tensors that come down to `matmul` or a sum."""

import math
from collections.abc import Sequence

from workbench._base.typing import DTypeLike, ShapeLike, TensorLike
from workbench._core import Tensor, float32, ops
from workbench._tensor.array.axes import one_axis, some_axes
from workbench._tensor.array.creation import pair
from workbench._tensor.array.dtypes import result_type
from workbench._tensor.array.manipulation import diagonal, flatten, moveaxis
from workbench._tensor.scopes import composed


@composed
def tensordot(x1: TensorLike, x2: TensorLike, axes: int | Sequence[ShapeLike] = 2) -> Tensor:
    """The sum of products over the last `axes` axes of `x1` and the first of `x2`, or over two
    lists of axes."""
    a, b = pair(x1, x2)
    if not isinstance(axes, Sequence):
        if not 0 <= axes <= min(a.ndim, b.ndim):
            raise ValueError(f"cannot sum over {axes} axes of {a.shape} and {b.shape}")
        axes = range(-axes, 0), range(axes)
    if len(axes) != 2:
        raise ValueError(f"axes is a number or a pair of lists, not {axes}")
    left, right = some_axes(axes[0], a.ndim), some_axes(axes[1], b.ndim)
    summed = [a.shape[axis] for axis in left]
    if summed != [b.shape[axis] for axis in right]:
        raise ValueError(f"axes {left} of {a.shape} and axes {right} of {b.shape} differ in size")
    a, b = moveaxis(a, left, range(-len(left), 0)), moveaxis(b, right, range(len(right)))
    rows, columns = a.shape[: a.ndim - len(left)], b.shape[len(right) :]
    inner = math.prod(summed)
    product = a.reshape(math.prod(rows), inner) @ b.reshape(inner, math.prod(columns))
    return product.reshape(rows + columns)


@composed
def vecdot(x1: TensorLike, x2: TensorLike, *, axis: int = -1) -> Tensor:
    """The dot products along an axis, with `x1` conjugated. The other axes broadcast."""
    a, b = pair(x1, x2)
    a, b = (moveaxis(x, one_axis(axis, x.ndim), -1) for x in (a, b))
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"the vectors have {a.shape[-1]} and {b.shape[-1]} elements")
    dtype = result_type(a, b)
    if dtype._kind == "f" and dtype.itemsize == 2:
        a = a.astype(float32)
    return ((a.conj() if a.dtype._kind == "c" else a) * b).sum(-1).astype(dtype, copy=False)


@composed
def dot(x1: TensorLike, x2: TensorLike) -> Tensor:
    """NumPy's `dot`: sums over the last axis of `x1` and the last but one of `x2`."""
    a, b = pair(x1, x2)
    if a.ndim == 0 or b.ndim == 0:
        return ops["multiply"](x1, x2)  # Which does not round a Python number to 16 bits.
    return a @ b if b.ndim <= 2 else tensordot(a, b, (-1, -2))


@composed
def outer(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The matrix of every element of `x1` times every element of `x2`."""
    a, b = pair(x1, x2)
    if a.ndim == 0 or b.ndim == 0:
        return dot(x1, x2).reshape(a.size, b.size)
    return flatten(a)[:, None] * flatten(b)


@composed
def trace(x: TensorLike, offset: int = 0, *, dtype: DTypeLike | None = None) -> Tensor:
    """The sum of a diagonal of each matrix in the last two axes."""
    return diagonal(x, offset).sum(-1, dtype=dtype)
