"""Norms of vectors and matrices."""

import math
import numbers

from workbench._base.typing import ShapeLike, TensorLike
from workbench._core import Tensor, float64, ops
from workbench._tensor.array.axes import as_in_pytorch, some_axes
from workbench._tensor.array.creation import asarray
from workbench._tensor.array.dtypes import finfo, result_type
from workbench._tensor.array.manipulation import moveaxis
from workbench._tensor.ops import stack, stop_gradient, where
from workbench._tensor.scopes import composed
from workbench.linalg._operands import matrices, narrowed, widened
from workbench.linalg._svd import svdvals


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


@composed
def matrix_norm(
    x: TensorLike, ord: float | str = "fro", axis: ShapeLike = (-2, -1), keepdims: bool = False
) -> Tensor:
    """A norm of each matrix: "fro" of its elements, "nuc" the sum of its singular values, 2 the
    largest of those, 1 the largest column sum and inf the largest row sum. Negative orders take
    the smallest."""
    x = matrices(x)
    axes = some_axes(axis, x.ndim)
    if len(axes) != 2:
        raise ValueError(f"a matrix norm needs two axes, not {axis}")
    result = narrowed(_matrix_norm(moveaxis(widened(x), axes, (-2, -1)), ord), x)
    return result.expand_dims(axes) if keepdims else result


@composed
def norm(
    x: TensorLike,
    ord: float | str | None = None,
    axis: ShapeLike | None = None,
    keepdims: bool = False,
) -> Tensor:
    """NumPy's `norm`: `vector_norm` along one axis, or `matrix_norm` along two. With no order it
    is the Euclidean length along any axes."""
    x = asarray(x)
    axes = some_axes(axis, x.ndim)
    if ord is None:
        return vector_norm(x, 2, axes, keepdims)
    if len(axes) == 2:
        return matrix_norm(x, ord, axes, keepdims)
    if len(axes) != 1 or isinstance(ord, str):
        needed = "two axes" if isinstance(ord, str) else "one or two axes"
        raise ValueError(f"the order {ord!r} needs {needed}, not axes {axes} of {x.shape}")
    return vector_norm(x, ord, axes, keepdims)


def _matrix_norm(x: Tensor, order: float | str) -> Tensor:
    if order == "fro":
        return vector_norm(x, 2, (-2, -1))
    # Singular values and sums are not negative, but a norm of them has no slope where they are 0.
    if order == "nuc":
        return vector_norm(svdvals(x), 1, -1)
    if isinstance(order, str) or abs(order) not in (1, 2, math.inf):
        raise ValueError(
            f"the order of a matrix norm is 'fro', 'nuc', ±1, ±2 or ±inf, not {order!r}"
        )
    sizes = svdvals(x) if abs(order) == 2 else abs(x).sum(-2 if abs(order) == 1 else -1)
    return vector_norm(sizes, math.copysign(math.inf, order), -1)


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
