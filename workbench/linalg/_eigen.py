"""Eigenvalues and eigenvectors."""

from typing import Literal, NamedTuple

import numpy as np

from workbench._base.typing import TensorLike
from workbench._core import Tensor, complex64
from workbench._tensor.array.norms import narrowed, widened
from workbench._tensor.namespace import diagonal, result_type, zeros_like
from workbench._tensor.scopes import composed
from workbench._tensor.user_ops import TensorSpec, define
from workbench.linalg._algebra import (
    adjoint,
    as_hermitian,
    diagonal_matrix,
    from_triangle,
    phases,
    skew_part,
)
from workbench.linalg._lapack import DIVERGED, kernel
from workbench.linalg._operands import real_spec, square_matrices
from workbench.linalg._repeats import over_gaps, unused_columns, unused_pairs
from workbench.linalg._solve import solve_op

_Triangle = Literal["L", "U"] | None


class EigResult(NamedTuple):
    """What `eig` and `eigh` return: a named tuple with the eigenvectors as columns."""

    eigenvalues: Tensor
    eigenvectors: Tensor


@composed
def eigh(x: TensorLike, UPLO: _Triangle = None) -> EigResult:
    """The rising real `eigenvalues` of a symmetric or Hermitian matrix, and its `eigenvectors` as
    columns. If the triangles differ it reads the lower one. `UPLO` names the only one to read."""
    x = square_matrices(x)
    values, vectors = _eigh_op(_hermitian(widened(x), UPLO))
    return EigResult(narrowed(values, x), narrowed(_without_phases(vectors), x))


@composed
def eigvalsh(x: TensorLike, UPLO: _Triangle = None) -> Tensor:
    """The eigenvalues that `eigh` gives, in less time."""
    x = square_matrices(x)
    return narrowed(_eigvalsh_op(_hermitian(widened(x), UPLO)), x)


@composed
def eig(x: TensorLike) -> EigResult:
    """The `eigenvalues` of any square matrix, in no particular order, and its `eigenvectors` as
    columns of length 1. Both are always complex."""
    values, vectors = _eig_op(widened(square_matrices(x)))
    return EigResult(values, _without_phases(vectors))


@composed
def eigvals(x: TensorLike) -> Tensor:
    """The eigenvalues that `eig` gives."""
    # The gradient needs the vectors, and a second call of LAPACK might give them in another order.
    return _eig_op(widened(square_matrices(x)))[0]


def _hermitian(x: Tensor, triangle: _Triangle) -> Tensor:
    match triangle:
        case None:
            return as_hermitian(x)
        case "L" | "U":
            return from_triangle(x, upper=triangle == "U")
    raise ValueError(f"UPLO is 'L', 'U' or None, not {triangle!r}")


def _without_phases(vectors: Tensor) -> Tensor:
    return vectors / phases(vectors) if vectors.dtype._kind == "c" and vectors.size else vectors


def _eigh_gradient(g: tuple[Tensor | None, ...], y: tuple[Tensor, ...], x: Tensor) -> Tensor:
    (to_values, to_vectors), (values, vectors) = g, y
    inner = zeros_like(x) if to_values is None else diagonal_matrix(to_values)
    if to_vectors is not None:
        unused = unused_pairs(unused_columns(to_vectors, values), to_values)
        inner = inner + over_gaps(skew_part(adjoint(vectors) @ to_vectors), values, unused)
    return vectors @ inner @ adjoint(vectors)


def _eig_specs(x: TensorSpec) -> list[TensorSpec]:
    dtype = result_type(x.dtype, complex64)
    return [TensorSpec(x.shape[:-1], dtype), TensorSpec(x.shape, dtype)]


def _eig_gradient(g: tuple[Tensor | None, ...], y: tuple[Tensor, ...], x: Tensor) -> Tensor:
    (to_values, to_vectors), (values, vectors) = g, y
    rows = adjoint(vectors)
    inner = zeros_like(vectors) if to_values is None else diagonal_matrix(to_values)
    if to_vectors is not None:
        mixing = rows @ to_vectors
        stretching = (rows @ vectors) * diagonal(mixing).real[..., None, :]  # Lengths stay 1.
        unused = unused_pairs(unused_columns(to_vectors, values), to_values)
        inner = inner + over_gaps(mixing - stretching, values.conj(), unused)
    gradient = solve_op(rows, inner @ rows)
    return gradient if x.dtype._kind == "c" else gradient.real


_eigh_op = define(
    "linalg.eigh",
    kernel(np.linalg.eigh, "The eigenvalues and eigenvectors of a Hermitian matrix.", DIVERGED),
    shape=lambda x: [real_spec(x.shape[:-1], x), x],
    gradient=_eigh_gradient,
    formula="λ, V, where x = V diag(λ) Vᴴ",
)
_eigvalsh_op = define(
    "linalg.eigvalsh",
    kernel(np.linalg.eigvalsh, "The eigenvalues of a Hermitian matrix.", DIVERGED),
    shape=lambda x: real_spec(x.shape[:-1], x),
    gradient=lambda g, y, x: _eigh_gradient((g, None), tuple(_eigh_op(x)), x),
    formula="λ, where x = V diag(λ) Vᴴ",
)
_eig_op = define(
    "linalg.eig",
    kernel(np.linalg.eig, "The eigenvalues and eigenvectors of any square matrix.", DIVERGED),
    shape=_eig_specs,
    gradient=_eig_gradient,
    formula="λ, V, where x V = V diag(λ)",
)
