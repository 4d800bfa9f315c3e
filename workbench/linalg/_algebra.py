"""The small pieces of matrix algebra that derivative rules share."""

from workbench._core import Tensor
from workbench._tensor.namespace import arange, minimum, take_along_axis, tril, triu, where

# How far two mirrored elements may differ, as a share of the largest in each of their rows.
_ROUNDING = 1e-5


def conjugate(x: Tensor) -> Tensor:
    """`conj` that leaves no node on a tape for real numbers."""
    return x.conj() if x.dtype._kind == "c" else x


def adjoint(x: Tensor) -> Tensor:
    return conjugate(x).mT


def hermitian_part(x: Tensor) -> Tensor:
    half = x / 2  # First, since the sum could overflow.
    return half + adjoint(half)


def from_triangle(x: Tensor, upper: bool = False) -> Tensor:
    """The Hermitian matrices that one triangle of `x` stands for."""
    if upper:
        return hermitian_part(triu(x)) + hermitian_part(triu(x, 1))
    return hermitian_part(tril(x)) + hermitian_part(tril(x, -1))


def as_hermitian(x: Tensor, upper: bool = False) -> Tensor:
    """`from_triangle`, but where a matrix is Hermitian up to rounding, both its triangles count.
    Then the gradient is Hermitian too, so a step along it keeps the matrix so."""
    if x.size == 0:
        return x
    fixed = x.stop_gradient()
    rows = abs(fixed).max(-1, keepdims=True)
    differs = abs(fixed - adjoint(fixed)) > _ROUNDING * minimum(rows, rows.mT)
    # A NaN or an infinity spoils the result, whichever triangle it is in.
    is_triangle = differs.any((-2, -1), keepdims=True) & rows.isfinite().all(-2, keepdims=True)
    return where(is_triangle, from_triangle(x, upper), hermitian_part(x))


def skew_part(x: Tensor) -> Tensor:
    return (x - adjoint(x)) / 2


def on_diagonal(size: int) -> Tensor:
    positions = arange(size)
    return positions[:, None] == positions


def diagonal_matrix(values: Tensor) -> Tensor:
    return where(on_diagonal(values.shape[-1]), values[..., None], 0)


def phases(vectors: Tensor) -> Tensor:
    """For each column, the number of magnitude 1 nearest to 1 that divides it so that its largest
    element is real.

    A complex eigenvector or singular vector is defined only up to such a factor. Dividing it out
    makes the vector a function of the matrix, which has a derivative.
    """
    largest = take_along_axis(vectors, abs(vectors).argmax(-2, keepdims=True), -2)
    return where(largest.real < 0, -largest, largest).sign()


def leading_columns(g: Tensor, basis: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The gradient and value of the first columns of a unitary matrix, where the other columns
    only complete the basis: they move no more than it takes to stay orthogonal to the first."""
    if basis.shape[-1] == count:
        return g, basis
    first, rest = basis[..., :count], basis[..., count:]
    return g[..., :count] - rest @ (adjoint(g[..., count:]) @ first), first
