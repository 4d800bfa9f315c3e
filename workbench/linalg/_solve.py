"""Square linear systems and inverses."""

import numpy as np

from workbench._base.typing import TensorLike
from workbench._core import Tensor
from workbench._tensor.array.norms import narrowed, widened
from workbench._tensor.namespace import asarray
from workbench._tensor.scopes import composed
from workbench._tensor.user_ops import define
from workbench.linalg._algebra import adjoint
from workbench.linalg._lapack import Array, lapack
from workbench.linalg._operands import linear_system, square_matrices


@composed
def solve(x1: TensorLike, x2: TensorLike) -> Tensor:
    """The `x` for which `x1 @ x` is `x2`. An `x2` of two axes or more holds matrices."""
    x2 = asarray(x2)
    a, b, stack = linear_system(square_matrices(x1), x2)
    sides = (widened(side).broadcast_to(stack + side.shape[-2:]) for side in (a, b))
    solution = narrowed(solve_op(*sides, strict=True), a)
    return solution[..., 0] if x2.ndim == 1 else solution


@composed
def inv(x: TensorLike) -> Tensor:
    """The inverse of each matrix. To multiply by it, `solve` is quicker and more precise."""
    x = square_matrices(x)
    return narrowed(inverse_op(widened(x), strict=True), x)


# Derivative rules are not strict, so that a slope that does not exist is NaN, as it is elsewhere.
def _solve(a: Array, b: Array, strict: bool = False) -> Array:
    """The solution of a linear system. A singular matrix gives NaN, or if `strict` an error."""
    solution: Array = lapack(np.linalg.solve, a, b, failure="is singular" if strict else None)
    return solution


def _solve_gradient(g: Tensor, y: Tensor, a: Tensor, b: Tensor, strict: bool) -> list[Tensor]:
    to_b = solve_op(adjoint(a), g)
    return [-to_b @ adjoint(y), to_b]


def _inverse(x: Array, strict: bool = False) -> Array:
    """The inverse. A singular matrix gives NaN, or if `strict` an error."""
    inverse: Array = lapack(np.linalg.inv, x, failure="is singular" if strict else None)
    return inverse


solve_op = define(
    "linalg.solve",
    _solve,
    shape=lambda a, b, strict: b,
    gradient=_solve_gradient,
    formula="a⁻¹ b",
)
inverse_op = define(
    "linalg.inv",
    _inverse,
    gradient=lambda g, y, x, strict: -adjoint(y) @ g @ adjoint(y),
    formula="x⁻¹",
)
