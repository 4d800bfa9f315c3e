"""Norms of matrices, and NumPy's `norm` of either a vector or a matrix."""

import math

from workbench._base.typing import ShapeLike, TensorLike
from workbench._core import Tensor
from workbench._tensor.array.axes import some_axes
from workbench._tensor.array.norms import narrowed, vector_norm, widened
from workbench._tensor.namespace import asarray, moveaxis
from workbench._tensor.scopes import composed
from workbench.linalg._operands import matrices
from workbench.linalg._svd import svdvals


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
