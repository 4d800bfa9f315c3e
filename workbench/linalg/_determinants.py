"""Determinants."""

from typing import Any, NamedTuple

import numpy as np

from workbench._base.typing import TensorLike
from workbench._core import Op, Tensor
from workbench._tensor.array.norms import narrowed, widened
from workbench._tensor.namespace import where
from workbench._tensor.scopes import composed
from workbench._tensor.user_ops import define
from workbench.linalg._algebra import adjoint, conjugate, on_diagonal
from workbench.linalg._lapack import Array, kernel, lapack
from workbench.linalg._operands import real_spec, square_matrices
from workbench.linalg._solve import inverse_op


class SlogdetResult(NamedTuple):
    """What `slogdet` returns: a named tuple. The determinant is `sign * exp(logabsdet)`."""

    sign: Tensor
    logabsdet: Tensor


@composed
def det(x: TensorLike) -> Tensor:
    """The determinant of each matrix. Its derivatives are right at singular matrices too."""
    x = square_matrices(x)
    return narrowed(_det_op(widened(x)), x)


@composed
def slogdet(x: TensorLike) -> SlogdetResult:
    """The `sign` of each determinant and `logabsdet`, the logarithm of its magnitude, without
    overflow. A singular matrix gives 0 and -inf."""
    x = square_matrices(x)
    return SlogdetResult(*(narrowed(part, x) for part in _slogdet_op(widened(x))))


def _slogdet_gradient(g: tuple[Tensor | None, ...], y: tuple[Tensor, ...], x: Tensor) -> Any:
    (to_sign, to_log), sign = g, y[0]
    if to_sign is not None and x.dtype._kind == "c":
        to_angle = 1j * (sign.conj() * to_sign).imag
        to_log = to_angle if to_log is None else to_log + to_angle
    return None if to_log is None else to_log[..., None, None] * adjoint(inverse_op(x))


@np.errstate(all="ignore")
def _cofactors(x: Array) -> Array:
    """The derivative of the determinant by each element."""
    determinant = np.asarray(lapack(np.linalg.det, x))
    cofactors: Array = determinant[..., None, None] * lapack(np.linalg.inv, x).mT
    # That product is precise however ill-conditioned `x` is, unless a factor is out of range.
    underflowed = abs(determinant) < np.finfo(x.dtype).smallest_normal
    lost = underflowed | ~np.isfinite(cofactors).all((-2, -1))
    if lost.any():
        cofactors[lost] = lapack(_cofactors_without_dividing, x[lost])
    return cofactors


def _cofactors_without_dividing(x: Array) -> Any:
    u, s, vh = np.linalg.svd(x.astype(np.result_type(x, np.float64)))
    others = np.where(np.eye(s.shape[-1], dtype=bool), 1, s[..., None]).prod(-2, keepdims=True)
    return np.linalg.det(u @ vh)[..., None, None] * ((u * others) @ vh).conj()


def _cofactors_slope(direction: Tensor, x: Tensor) -> Tensor:
    """A determinant is linear in each row, so its slope is a sum of determinants with one row
    replaced. Unlike the formula with an inverse, this holds at any rank and to any order."""
    replaced = on_diagonal(x.shape[-1])[..., None]
    variants = where(replaced, direction[..., None, :, :], x[..., None, :, :])
    return where(replaced, 0, _cofactors_op(variants)).sum(-3)


_det_op = define(
    "linalg.det",
    kernel(np.linalg.det, "The determinant."),
    shape=lambda x: x.shape[:-2],
    gradient=lambda g, y, x: g[..., None, None] * conjugate(_cofactors_op(x)),
    formula="det x",
)
_slogdet_op = define(
    "linalg.slogdet",
    kernel(np.linalg.slogdet, "The sign of the determinant, and the logarithm of its magnitude."),
    shape=lambda x: [x.shape[:-2], real_spec(x.shape[:-2], x)],
    gradient=_slogdet_gradient,
    formula="sgn(det x), ln |det x|",
)
_cofactors_op: Op = define(
    "linalg.cofactors",
    _cofactors,
    # A Hessian is symmetric, so one rule serves both directions.
    gradient=lambda g, y, x: _cofactors_slope(g, conjugate(x)),
    tangent=lambda t, y, x: _cofactors_slope(t, x),
    formula="∂ det x / ∂x",
)
