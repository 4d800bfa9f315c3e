"""Dividing by the gaps between eigenvalues or singular values, some of which may be repeated.

The vectors of a repeated value have no derivative. That must not spoil the gradient of a loss which
uses only the others.
"""

import numpy as np

from workbench._core import Tensor
from workbench._tensor.namespace import ones, where
from workbench._tensor.user_ops import define
from workbench.linalg._algebra import conjugate, on_diagonal
from workbench.linalg._lapack import Array


def unused_columns(g: Tensor | None, values: Tensor) -> Tensor:
    """For each of `values`, whether no gradient reached its column of `g`."""
    return ones(values.shape, bool) if g is None else (g[..., : values.shape[-1]] == 0).all(-2)


def unused_pairs(unused: Tensor, to_values: Tensor | None) -> Tensor:
    """At [i, j], whether the loss ignores both vectors and treats their values alike."""
    both = unused[..., None] & unused[..., None, :]
    return both if to_values is None else both & (to_values[..., None] == to_values[..., None, :])


def over_gaps(x: Tensor, values: Tensor, unused: Tensor) -> Tensor:
    """`x / (values[j] - values[i])` at [i, j]: how far a change mixes two values' vectors."""
    return quotient_off_diagonal(x, values[..., None, :] - values[..., None], unused)


def quotient_off_diagonal(x: Tensor, divisor: Tensor, unused: Tensor) -> Tensor:
    """`quotient`, with a diagonal whose value and derivatives are all zero."""
    diagonal = on_diagonal(x.shape[-1])
    return where(diagonal, 0, quotient(x, where(diagonal, 1, divisor), unused))


@np.errstate(all="ignore")
def _quotient(x: Array, divisor: Array, unused: Array) -> Array:
    """`x / divisor`, where 0 / 0 is 0 for what the loss does not use."""
    return np.where(unused & (x == 0) & (divisor == 0), x, x / divisor)


# An op of its own, for a rule that ignores `unused`. Forward mode derives from the gradient at a
# seed of zero, where `where` would give the vectors of a repeated value a finite, wrong tangent.
quotient = define(
    "linalg.quotient",
    _quotient,
    gradient=lambda g, y, x, divisor, unused: (
        g / conjugate(divisor),
        -g * conjugate(y / divisor),
        None,
    ),
    formula="x / divisor",
)
