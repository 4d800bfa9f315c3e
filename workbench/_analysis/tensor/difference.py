"""Where two arrays disagree, and by how much."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench._analysis.tensor.pieces import boxes
from workbench._core import Tensor, float32, ops


def difference(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    """`a - b`, but zero wherever they agree, even on a NaN or an infinity, and never wrapping."""
    shape = a.shape
    a, b = np.atleast_1d(a, b)
    whole = a.dtype.kind in "biu" and b.dtype.kind in "biu"
    dtype = np.dtype(np.float64) if whole else np.result_type(_widened(a), _widened(b))
    result = np.empty_like(a, dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        for box in boxes(a):
            result[box] = (
                _of_integers(a[box], b[box]) if whole else _of_floats(a[box], b[box], dtype)
            )
    return result.reshape(shape)


def difference_on_device(a: Tensor, b: Tensor) -> Tensor:
    """The same for tensors of real floats, computed where they are."""
    a, b = (x.astype(float32) if x.dtype.itemsize < 4 else x for x in (a, b))
    gap: Tensor = ops["where"]((a == b) | ((a != a) & (b != b)), 0, a - b)
    return gap


def _widened(array: NDArray[Any]) -> np.dtype[Any]:
    return np.dtype(np.float32) if array.itemsize < 4 else array.dtype


def _of_floats(a: NDArray[Any], b: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    a, b = a.astype(dtype), b.astype(dtype)
    return np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, a - b)


def _of_integers(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    """In halves of 32 bits, which floats hold exactly, so that 2**62 + 1 differs from 2**62."""
    (a_high, a_low), (b_high, b_low) = (
        np.divmod(x if x.dtype == np.uint64 else x.astype(np.int64), 2**32) for x in (a, b)
    )
    gap: NDArray[Any] = np.subtract(a_high, b_high, dtype=np.float64) * 2**32
    gap += np.subtract(a_low, b_low, dtype=np.float64)
    return gap
