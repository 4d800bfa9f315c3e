"""Random tensors. A seed gives the same numbers at every thread count."""

import operator
import os
import threading

import numpy as np

from workbench import _core
from workbench._core import Tensor, float32, int64, ops
from workbench._creation import asarray
from workbench._errors import blaming
from workbench._runtime import check_device
from workbench._tensor import Variable
from workbench._typing import DeviceLike, DTypeLike, ShapeLike

__all__ = ["integers", "normal", "permutation", "seed", "uniform"]

# The seed, and the number of draws made since it was set.
_state = Variable([int.from_bytes(os.urandom(8), signed=True), 0], "random state", trainable=False)
_ONE_DRAW = asarray([0, 1])
_lock = threading.Lock()
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


def seed(value: int) -> None:
    """Make the draws that follow repeatable. The seed is an integer from 0 to 2**64 - 1."""
    with blaming("seed"):
        value = operator.index(value)
        if not 0 <= value < 2**64:
            raise ValueError(f"needs an integer from 0 to 2**64 - 1, not {value}")
    with _lock:
        _state.assign(np.array([value, 0], np.uint64).view(np.int64))


def uniform(
    shape: ShapeLike = (),
    *,
    low: float | Tensor = 0.0,
    high: float | Tensor = 1.0,
    dtype: DTypeLike = float32,
    device: DeviceLike | None = None,
) -> Tensor:
    """Numbers spread evenly over [0, 1), or scaled from there to lie between `low` and `high`."""
    with blaming("uniform"):
        return _stretched(_draw("uniform", device, shape, dtype), high - low, low)


def normal(
    shape: ShapeLike = (),
    *,
    mean: float | Tensor = 0.0,
    std: float | Tensor = 1.0,
    dtype: DTypeLike = float32,
    device: DeviceLike | None = None,
) -> Tensor:
    """Numbers from a normal distribution, the standard one by default."""
    with blaming("normal"):
        return _stretched(_draw("normal", device, shape, dtype), std, mean)


def integers(
    low: int,
    high: int,
    shape: ShapeLike = (),
    *,
    dtype: DTypeLike = int64,
    device: DeviceLike | None = None,
) -> Tensor:
    """Integers from `low` up to but not including `high`."""
    return _draw("integers", device, shape, low, high, dtype)


def permutation(n: int, *, device: DeviceLike | None = None) -> Tensor:
    """The integers from 0 to `n` - 1 in random order."""
    return _draw("permutation", device, n)


def _draw(op: str, device: DeviceLike | None, *attributes: object) -> Tensor:
    check_device(device)
    with _lock:
        key = _core.new_tensor(_state, None)
        _state.assign(key + _ONE_DRAW)
    return ops[op](key, *attributes)


def _stretched(x: Tensor, scale: float | Tensor, shift: float | Tensor) -> Tensor:
    # A tensor is always applied, since a tape may be watching it.
    if isinstance(scale, Tensor) or scale != 1:
        x *= scale
    if isinstance(shift, Tensor) or shift != 0:
        x += shift
    return x
