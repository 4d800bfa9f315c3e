"""Cross products and powers of matrices."""

import operator

from workbench._base.typing import TensorLike
from workbench._core import Tensor
from workbench._tensor.array.axes import one_axis
from workbench._tensor.array.dtypes import is_inexact
from workbench._tensor.array.norms import narrowed, widened
from workbench._tensor.namespace import asarray, eye, result_type, stack, unstack
from workbench._tensor.scopes import composed
from workbench.linalg._operands import square_matrices
from workbench.linalg._solve import inv


@composed
def cross(x1: TensorLike, x2: TensorLike, axis: int = -1) -> Tensor:
    """The cross products of the vectors of three elements along an axis. The others broadcast."""
    x1, x2 = asarray(x1), asarray(x2)
    if any(x.shape[one_axis(axis, x.ndim)] != 3 for x in (x1, x2)):
        raise ValueError(f"axis {axis} of both {x1.shape} and {x2.shape} must have 3 elements")
    dtype = result_type(x1, x2)
    x1, x2 = x1.astype(dtype, copy=False), x2.astype(dtype, copy=False)
    a, b = (unstack(widened(x) if is_inexact(x) else x, axis) for x in (x1, x2))
    return narrowed(
        stack([a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))], axis), x1
    )


@composed
def matrix_power(x: TensorLike, n: int) -> Tensor:
    """Each matrix multiplied by itself `n` times, or for a negative `n` its inverse."""
    x, n = square_matrices(x), operator.index(n)
    if n == 0:
        return eye(x.shape[-1], dtype=x.dtype, device=x.device).broadcast_to(x.shape)
    base = widened(x) if is_inexact(x) else x
    base = inv(base) if n < 0 else base
    result = asarray(base, copy=True)
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result
        if bit == "1":
            result = result @ base
    return narrowed(result, x)
