"""Calling NumPy's LAPACK routines on a stack of matrices, some of which may be bad."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

DIVERGED = "made the iteration fail to converge"


@np.errstate(all="ignore")
def lapack(
    routine: Callable[..., Any], x: Array, *others: Array, failure: str | None = None
) -> Any:
    """`routine(x, *others)`, with NaN for each matrix of `x` that is not finite.

    A matrix that the routine refuses is an error, whose message ends with `failure`. Without that
    text, it too gives NaN. The other operands are stacked as `x` is.
    """
    # LAPACK's iterations may never end on an infinity or a NaN.
    skipped = np.asarray(~np.isfinite(x).all((-2, -1)))
    try:
        return _skipping(skipped, routine, x, *others)
    except np.linalg.LinAlgError:
        pass  # It does not say which matrix.
    for index in np.ndindex(skipped.shape):
        try:
            _skipping(skipped[index], routine, x[index], *(other[index] for other in others))
        except np.linalg.LinAlgError:
            if failure is not None:
                place = f" at {list(index)}" if index else ""
                raise np.linalg.LinAlgError(f"the matrix{place} {failure}") from None
            skipped[index] = True
    return _skipping(skipped, routine, x, *others)


def kernel(
    routine: Callable[[Array], Any], doc: str, failure: str | None = None
) -> Callable[[Array], Any]:
    """The forward function of an op that is only `routine`, called through `lapack`."""

    def forward(x: Array) -> Any:
        return lapack(routine, x, failure=failure)

    forward.__doc__ = doc
    return forward


def _skipping(skipped: Array, routine: Callable[..., Any], x: Array, *others: Array) -> Any:
    if not skipped.any():
        return routine(x, *others)

    def filled(stack: Array, value: Array | float) -> Array:
        return np.where(
            np.expand_dims(skipped, tuple(range(skipped.ndim, stack.ndim))), value, stack
        )

    found = routine(filled(x, np.eye(*x.shape[-2:], dtype=x.dtype)), *others)
    if isinstance(found, tuple):
        return tuple(filled(part, np.nan) for part in found)
    return filled(found, np.nan)
