"""The small pieces of matrix algebra that derivative rules share."""

from workbench._array.creation import arange
from workbench._core import Tensor
from workbench._ops import take_along_axis, where


def conjugate(x: Tensor) -> Tensor:
    """`conj` that leaves no node on a tape for real numbers."""
    return x.conj() if x.dtype._kind == "c" else x


def adjoint(x: Tensor) -> Tensor:
    return conjugate(x).mT


def hermitian_part(x: Tensor) -> Tensor:
    half = x / 2  # First, since the sum could overflow.
    return half + adjoint(half)


def skew_part(x: Tensor) -> Tensor:
    return (x - adjoint(x)) / 2


def on_diagonal(size: int) -> Tensor:
    positions = arange(size)
    return positions[:, None] == positions


def diagonal_matrix(values: Tensor) -> Tensor:
    return where(on_diagonal(values.shape[-1]), values[..., None], 0)


def reciprocal_off_diagonal(x: Tensor) -> Tensor:
    """`1 / x`, with a diagonal whose value and derivatives are all zero."""
    diagonal = on_diagonal(x.shape[-1])
    return where(diagonal, 0, 1 / where(diagonal, 1, x))


def reciprocal_gaps(values: Tensor) -> Tensor:
    """`1 / (values[j] - values[i])` at [i, j]: how far a change mixes two values' vectors."""
    return reciprocal_off_diagonal(values[..., None, :] - values[..., None])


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
