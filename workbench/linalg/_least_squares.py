"""Matrices of any shape and rank: the rank, the pseudo-inverse and least squares."""

from typing import Any, NamedTuple

import numpy as np

from workbench._base.typing import TensorLike
from workbench._core import Tensor
from workbench._tensor.array.norms import narrowed, widened
from workbench._tensor.namespace import asarray, broadcast_shapes, finfo, where
from workbench._tensor.scopes import composed
from workbench._tensor.user_ops import define
from workbench.linalg._algebra import adjoint, conjugate
from workbench.linalg._lapack import DIVERGED, Array, lapack
from workbench.linalg._operands import linear_system, matrices
from workbench.linalg._svd import svdvals


class LstsqResult(NamedTuple):
    """What `lstsq` returns, as a named tuple."""

    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor


@composed
def matrix_rank(
    x: TensorLike, tol: TensorLike | None = None, *, rtol: TensorLike | None = None
) -> Tensor:
    """How many singular values exceed `tol`, or else `rtol` times the largest. By default `rtol`
    is the longer side times the dtype's epsilon."""
    x = widened(matrices(x))
    if tol is not None and rtol is not None:
        raise TypeError("give tol or rtol, not both")
    if not x.isfinite().all():  # An integer cannot pass a NaN on.
        raise np.linalg.LinAlgError("a matrix that holds NaN or an infinity has no rank")
    values = svdvals(x)
    if tol is None:
        return _rank(values, _tolerance(x, rtol))
    return (values > _tolerance(x, tol)[..., None]).sum(-1)


@composed
def pinv(
    x: TensorLike, rcond: TensorLike | None = None, *, rtol: TensorLike | None = None
) -> Tensor:
    """The pseudo-inverse of each matrix. Singular values up to `rtol` times the largest count as
    zero, as in `matrix_rank`; `rcond` is another name for it."""
    x = matrices(x)
    if rcond is not None and rtol is not None:
        raise TypeError("give rcond or rtol, not both")
    if x.shape[-2] < x.shape[-1]:  # The rule's products are small for a tall matrix.
        return pinv(x.mT, rcond, rtol=rtol).mT
    wide = widened(x)
    tolerance = _tolerance(wide, rcond if rtol is None else rtol)
    stack = broadcast_shapes(x.shape[:-2], tolerance.shape)
    return narrowed(
        _pinv_op(wide.broadcast_to(stack + x.shape[-2:]), tolerance.broadcast_to(stack)), x
    )


@composed
def lstsq(a: TensorLike, b: TensorLike, rcond: TensorLike | None = None) -> LstsqResult:
    """The shortest `solution` that brings `a @ solution` nearest to `b`, the `residuals` as a sum
    of squares per column of `b`, and the `rank` and `singular_values` of `a`."""
    b = asarray(b)
    given, columns, _ = linear_system(matrices(a), b)
    a, columns = widened(given), widened(columns)
    solution = pinv(a, rcond) @ columns
    errors = a @ solution - columns
    values = svdvals(a)
    return LstsqResult(
        narrowed(solution[..., 0] if b.ndim == 1 else solution, given),
        narrowed((conjugate(errors) * errors).real.sum(-2), given),
        _rank(values, _tolerance(a, rcond)),
        narrowed(values, given),
    )


def _tolerance(x: Tensor, given: TensorLike | None) -> Tensor:
    limits = finfo(x)
    default = max(x.shape[-2:]) * limits.eps
    tolerance = asarray(default if given is None else given, limits.dtype)
    try:
        broadcast_shapes(tolerance.shape, x.shape[:-2])
    except ValueError:
        raise ValueError(
            f"the tolerances {tolerance.shape} do not broadcast with the stack {x.shape[:-2]}"
        ) from None
    return where(tolerance < 0, default, tolerance)  # NumPy's `lstsq` takes -1 for this.


def _rank(values: Tensor, rtol: Tensor) -> Tensor:
    return (values > rtol[..., None] * values[..., :1]).sum(-1)


def _pinv(x: Array, rtol: Array) -> Any:
    """The pseudo-inverse."""
    return lapack(np.linalg.pinv, x, rtol, failure=DIVERGED)


def _pinv_gradient(g: Tensor, y: Tensor, x: Tensor, rtol: Tensor) -> tuple[Tensor, None]:
    """At constant rank. It goes round the singular vectors, so values may be repeated or zero."""
    gh, yh = adjoint(g), adjoint(y)
    columns, rows = gh @ (y @ yh), yh @ (y @ gh)
    return (columns - x @ (y @ columns)) + (rows - rows @ (y @ x)) - yh @ (g @ yh), None


_pinv_op = define(
    "linalg.pinv",
    _pinv,
    shape=lambda x, rtol: (*x.shape[:-2], x.shape[-1], x.shape[-2]),
    gradient=_pinv_gradient,
    formula="x⁺",
)
