"""The factorisations with a triangular factor: Cholesky and QR."""

from typing import Any, Literal, NamedTuple, overload

import numpy as np

from workbench._base.typing import TensorLike
from workbench._core import Tensor
from workbench._tensor.array.norms import narrowed, widened
from workbench._tensor.namespace import concat, diagonal, tril, triu, zeros_like
from workbench._tensor.scopes import composed
from workbench._tensor.user_ops import TensorSpec, define
from workbench.linalg._algebra import (
    adjoint,
    as_hermitian,
    diagonal_matrix,
    hermitian_part,
    leading_columns,
)
from workbench.linalg._lapack import Array, kernel, lapack
from workbench.linalg._operands import matrices, square_matrices
from workbench.linalg._repeats import quotient, unused_columns
from workbench.linalg._solve import solve_op


class QRResult(NamedTuple):
    """What `qr` returns: a named tuple whose `Q @ R` is the matrix."""

    Q: Tensor
    R: Tensor


@composed
def cholesky(x: TensorLike, upper: bool = False) -> Tensor:
    """The lower triangular `L` for which `L @ Lᴴ` is a positive-definite `x`, or with `upper` its
    adjoint. If the triangles of `x` differ, it reads the one that the result has."""
    x = square_matrices(x)
    lower = _cholesky_op(as_hermitian(widened(x), upper))
    return narrowed(adjoint(lower) if upper else lower, x)


@overload
def qr(x: TensorLike, mode: Literal["reduced", "complete"] = "reduced") -> QRResult: ...
@overload
def qr(x: TensorLike, mode: Literal["r"]) -> Tensor: ...
@composed
def qr(x: TensorLike, mode: str = "reduced") -> QRResult | Tensor:
    """`Q` with orthonormal columns and an upper triangular `R` whose product is `x`. The mode
    "complete" makes `Q` square, and "r" gives `R` alone."""
    x = matrices(x)
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"the mode is 'reduced', 'complete' or 'r', not {mode!r}")
    q, r = (narrowed(part, x) for part in _qr_op(widened(x), complete=mode == "complete"))
    return r if mode == "r" else QRResult(q, r)


def _cholesky_gradient(g: Tensor, lower: Tensor, x: Tensor) -> Tensor:
    upper = adjoint(lower)
    inner = upper @ g
    half_solved = solve_op(upper, (tril(inner) + adjoint(tril(inner, -1))) / 2)
    return solve_op(upper, adjoint(half_solved))


def _qr(x: Array, *, complete: bool) -> Any:
    """Orthonormal columns, and an upper triangular matrix with a real diagonal."""
    return lapack(lambda x: np.linalg.qr(x, "complete" if complete else "reduced"), x)


def _qr_shapes(x: TensorSpec, complete: bool) -> list[tuple[int, ...]]:
    *stack, rows, columns = x.shape
    inner = rows if complete else min(rows, columns)
    return [(*stack, rows, inner), (*stack, inner, columns)]


def _qr_gradient(
    g: tuple[Tensor | None, ...], y: tuple[Tensor, ...], x: Tensor, complete: bool
) -> Tensor:
    to_q, to_r = (
        zeros_like(part) if seed is None else seed for seed, part in zip(g, y, strict=True)
    )
    size = min(x.shape[-2:])
    to_q, q = leading_columns(to_q, y[0], size)
    # The first columns of a wide matrix decide Q, and the others are only multiplied by Qᴴ.
    to_square, to_rest = to_r[..., :size, :size], to_r[..., :size, size:]
    to_q = to_q + x[..., size:] @ adjoint(to_rest)
    square = y[1][..., :size, :size]
    inner = to_square @ adjoint(square) - adjoint(q) @ to_q
    unsolved = to_q + q @ hermitian_part(triu(inner) + triu(inner, 1))
    # A column that depends on those before it leaves a 0 on the diagonal, and has no derivative.
    # Dividing it by that 0 apart from the others lets it do no harm where the loss ignores it.
    pivots = diagonal(square)
    unused = unused_columns(to_q, pivots) & unused_columns(to_square, pivots)
    is_zero = (pivots == 0).astype(pivots.dtype)
    unsolved = quotient(unsolved, 1 - is_zero[..., None, :], unused[..., None, :])
    solved = solve_op(square + diagonal_matrix(is_zero), adjoint(unsolved))
    return concat([adjoint(solved), q @ to_rest], -1)


_cholesky_op = define(
    "linalg.cholesky",
    kernel(
        np.linalg.cholesky,
        "The lower triangular factor of a Hermitian positive-definite matrix.",
        "is not positive definite",
    ),
    gradient=_cholesky_gradient,
    formula="L, where x = L Lᴴ",
)
_qr_op = define(
    "linalg.qr", _qr, shape=_qr_shapes, gradient=_qr_gradient, formula="Q, R, where x = Q R"
)
