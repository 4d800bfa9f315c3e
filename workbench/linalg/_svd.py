"""The singular value decomposition."""

from typing import Any, Literal, NamedTuple, overload

import numpy as np

from workbench._base.typing import TensorLike
from workbench._core import Tensor
from workbench._tensor.array.norms import narrowed, widened
from workbench._tensor.namespace import concat, zeros_like
from workbench._tensor.scopes import composed
from workbench._tensor.user_ops import TensorSpec, define
from workbench.linalg._algebra import adjoint, leading_columns, phases, skew_part
from workbench.linalg._lapack import DIVERGED, Array, kernel, lapack
from workbench.linalg._operands import matrices, real_spec
from workbench.linalg._repeats import (
    over_gaps,
    quotient,
    quotient_off_diagonal,
    unused_columns,
    unused_pairs,
)


class SVDResult(NamedTuple):
    """What `svd` returns, as a named tuple."""

    U: Tensor
    S: Tensor
    Vh: Tensor


@overload
def svd(
    x: TensorLike, full_matrices: bool = True, compute_uv: Literal[True] = True
) -> SVDResult: ...
@overload
def svd(x: TensorLike, full_matrices: bool = True, *, compute_uv: Literal[False]) -> Tensor: ...
@composed
def svd(x: TensorLike, full_matrices: bool = True, compute_uv: bool = True) -> SVDResult | Tensor:
    """Orthonormal columns `U`, falling singular values `S` and orthonormal rows `Vh`, whose product
    is `x`. With `full_matrices`, `U` and `Vh` are square. Without `compute_uv`, it is `svdvals`."""
    if not compute_uv:
        return svdvals(x)
    x = matrices(x)
    u, s, vh = _svd_op(widened(x), full=bool(full_matrices))
    if x.dtype._kind == "c" and x.size:
        # The two vectors of a singular value must turn together.
        left, right, paired = phases(u), phases(adjoint(vh)), s.shape[-1]
        u, vh = u / left, concat([left[..., :paired], right[..., paired:]], -1).mT * vh
    return SVDResult(narrowed(u, x), narrowed(s, x), narrowed(vh, x))


@composed
def svdvals(x: TensorLike) -> Tensor:
    """The singular values of each matrix, from the largest down."""
    x = matrices(x)
    return narrowed(_svdvals_op(widened(x)), x)


def _svd(x: Array, *, full: bool) -> Any:
    """The singular values, between their left and right vectors."""
    return lapack(lambda x: np.linalg.svd(x, full), x, failure=DIVERGED)


def _svd_specs(x: TensorSpec, full: bool) -> list[Any]:
    *stack, rows, columns = x.shape
    count = min(rows, columns)
    return [
        (*stack, rows, rows if full else count),
        real_spec((*stack, count), x),
        (*stack, columns if full else count, columns),
    ]


def _svd_gradient(
    g: tuple[Tensor | None, ...], y: tuple[Tensor, ...], x: Tensor, full: bool
) -> Tensor:
    (to_u, to_s, to_vh), (u, s, vh) = g, y
    count = s.shape[-1]
    thin_u, thin_vh = u[..., :count], vh[..., :count, :]
    gradient = zeros_like(x) if to_s is None else (thin_u * to_s[..., None, :]) @ thin_vh
    if to_u is None and to_vh is None:
        return gradient
    to_v = None if to_vh is None else to_vh.mT
    unused = unused_columns(to_u, s) & unused_columns(to_v, s)
    if to_u is not None:
        gradient = gradient + _through_left_vectors(to_u, u, s, thin_vh, unused, to_s)
    if to_v is not None:  # The right vectors are the left ones of the transpose.
        gradient = gradient + _through_left_vectors(to_v, vh.mT, s, thin_u.mT, unused, to_s).mT
    return gradient


def _through_left_vectors(
    g: Tensor, u: Tensor, s: Tensor, vh: Tensor, unused: Tensor, to_s: Tensor | None
) -> Tensor:
    g, u = leading_columns(g, u, s.shape[-1])
    mixing = adjoint(u) @ g
    turning, sums = skew_part(mixing), s[..., None, :] + s[..., None]
    # A singular value has a kink at 0, so there the loss must not use the value either.
    ignored = unused if to_s is None else unused & (to_s == 0)
    # The diagonal turns a vector's phase. A real vector has none, and so may have a value of 0.
    divide = quotient if u.dtype._kind == "c" else quotient_off_diagonal
    left = u @ (
        over_gaps(turning, s, unused_pairs(unused, to_s))
        + divide(turning, sums, unused_pairs(ignored, None))
    )
    if u.shape[-2] > u.shape[-1]:
        left = left + quotient(g - u @ mixing, s[..., None, :], ignored[..., None, :])
    return left @ vh


_svd_op = define(
    "linalg.svd",
    _svd,
    shape=_svd_specs,
    gradient=_svd_gradient,
    formula="U, S, Vᴴ, where x = U diag(S) Vᴴ",
)
_svdvals_op = define(
    "linalg.svdvals",
    kernel(np.linalg.svdvals, "The singular values.", DIVERGED),
    shape=lambda x: _svd_specs(x, False)[1],
    gradient=lambda g, y, x: _svd_gradient(
        (None, g, None), tuple(_svd_op(x, full=False)), x, False
    ),
    formula="S, where x = U diag(S) Vᴴ",
)
