"""`linalg.vector_norm`, which is also behind a method of every tensor."""

import math
import numbers

from workbench._base.typing import ShapeLike, TensorLike
from workbench._core import Tensor, float32, float64, ops
from workbench._tensor.array.axes import as_in_pytorch, some_axes
from workbench._tensor.array.creation import asarray
from workbench._tensor.array.dtypes import finfo, is_inexact, result_type
from workbench._tensor.ops import stack, stop_gradient, where
from workbench._tensor.scopes import composed


@as_in_pytorch(reduces=True)
@composed
def vector_norm(
    x: TensorLike, ord: float = 2, axis: ShapeLike | None = None, keepdims: bool = False
) -> Tensor:
    """`sum(abs(x) ** ord) ** (1 / ord)` along some axes, or all, without overflow or underflow.
    Order 0 counts the non-zero elements. The slope is 0 where the norm is."""
    x = asarray(x)
    if not isinstance(ord, numbers.Real) or math.isnan(ord):
        raise ValueError(f"the order of a vector norm is a number, not {ord!r}")
    axes = some_axes(axis, x.ndim)
    result = narrowed(_vector_norm(widened(x), float(ord), axes), x)
    return result if keepdims else result.squeeze(axes)


def _vector_norm(x: Tensor, order: float, axes: tuple[int, ...]) -> Tensor:
    """The norm, with the axes kept."""
    real = finfo(x).dtype
    if order == 0:
        return (x != 0).sum(axes, keepdims=True).astype(real)
    if order == 1:
        return abs(x).sum(axes, keepdims=True)
    if x.size == 0:
        return abs(x).sum(axes, keepdims=True) + (0 if order > 0 else math.inf)
    if order == 2:
        return _euclidean(x, axes)
    if math.isinf(order):
        return _dominant(abs(x), order, axes)
    # A power multiplies the rounding error of its base, and a root that of its exponent.
    return _power_norm(abs(x.astype(result_type(x, float64))), order, axes).astype(real)


def _dominant(magnitudes: Tensor, order: float, axes: tuple[int, ...]) -> Tensor:
    return (magnitudes.max if order > 0 else magnitudes.min)(axes, keepdims=True)


def _euclidean(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    if x.dtype._kind == "c":
        # Not by way of `abs`, whose kink would spoil the second derivative at an element of 0.
        return _euclidean(stack([x.real, x.imag], -1), (*axes, x.ndim))[..., 0]
    return ops["root_mean_square"](x, axes, True, 1)


def _power_norm(magnitudes: Tensor, order: float, axes: tuple[int, ...]) -> Tensor:
    scale = _dominant(stop_gradient(magnitudes), order, axes)
    decided = (scale == 0) | scale.isinf()  # Then that one element is the norm.
    divisor = where(decided, 1, scale)
    ratios = where(decided, 1, magnitudes) / divisor
    vanishes = ratios == 0
    total = where(vanishes, 0, where(vanishes, 1, ratios) ** order).sum(axes, keepdims=True)
    return where(decided, scale, total ** (1 / order) * divisor)


def widened(x: Tensor) -> Tensor:
    """`x` in a dtype that LAPACK has."""
    return x if is_inexact(x) and x.dtype.itemsize > 2 else x.astype(float32)


def narrowed(result: Tensor, x: Tensor) -> Tensor:
    """A real result of `widened(x)` in the dtype of `x`, if that is a floating-point one."""
    return result.astype(x.dtype, copy=False) if x.dtype._kind == "f" else result
