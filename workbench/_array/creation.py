"""Functions that make tensors."""

import math
import numbers

from workbench import _core
from workbench._core import Tensor, float32, int64, ops
from workbench._errors import blaming
from workbench._runtime import check_device
from workbench._typing import DeviceLike, DTypeLike, ShapeLike, TensorLike


def asarray(
    data: TensorLike,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    copy: bool | None = None,
) -> Tensor:
    """A tensor from a number, nested lists, a NumPy array or anything that NumPy can read.

    Python floats become float32 and ints int64; NumPy data keeps its dtype. The data is copied, so
    later edits to it do not show. A tensor is returned as it is, unless `dtype` differs or `copy`
    is true. With `copy=False`, anything that needs a copy is a `ValueError`.
    """
    check_device(device)
    if isinstance(data, Tensor) and not copy and (dtype is None or data.dtype == dtype):
        return data
    if copy is not None and not copy:
        raise ValueError(f"asarray: this {type(data).__name__} has to be copied, but copy is False")
    return _core.new_tensor(data, dtype)


def full(
    shape: ShapeLike,
    fill_value: TensorLike,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor:
    """A tensor with `fill_value` in every element, by default in that value's dtype."""
    return _filled("full", shape, fill_value, dtype, device)


def zeros(
    shape: ShapeLike, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """A tensor of zeros, float32 by default."""
    return _filled("zeros", shape, 0.0, dtype, device)


def ones(
    shape: ShapeLike, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """A tensor of ones, float32 by default."""
    return _filled("ones", shape, 1.0, dtype, device)


def full_like(
    x: TensorLike,
    fill_value: TensorLike,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor:
    """A tensor of `fill_value` with the shape of `x`, and by default its dtype and device."""
    x = asarray(x)
    dtype = x.dtype if dtype is None else dtype
    return _filled("full_like", x.shape, fill_value, dtype, device or x.device)


def zeros_like(
    x: TensorLike, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """Zeros with the shape of `x`, and by default its dtype and device."""
    return full_like(x, 0, dtype, device)


def ones_like(
    x: TensorLike, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """Ones with the shape of `x`, and by default its dtype and device."""
    return full_like(x, 1, dtype, device)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor:
    """The numbers from `start` up to but not including `stop`, `step` apart.

    With one argument, from 0 up to it. Integers give int64, and otherwise float32.
    """
    check_device(device)
    if stop is None:
        start, stop = 0, start
    given = [x.item() if isinstance(x, Tensor) else x for x in (start, stop, step)]
    if not all(isinstance(x, numbers.Real) for x in given):
        raise TypeError(f"arange: start, stop and step must be numbers, not {given}")
    if given[2] == 0 or not all(map(math.isfinite, given)):
        raise ValueError(f"arange: start, stop and step must be finite and step not 0: got {given}")
    if all(isinstance(x, numbers.Integral) for x in given):
        start, stop, step = map(int, given)
        count, default = -((start - stop) // step), int64
    else:
        start, stop, step = map(float, given)
        count, default = math.ceil((stop - start) / step), float32
    return ops["arange"](max(count, 0), start, step, default if dtype is None else dtype)


def _filled(
    caller: str,
    shape: ShapeLike,
    value: TensorLike,
    dtype: DTypeLike | None,
    device: DeviceLike | None,
) -> Tensor:
    with blaming(caller):
        return ops["copy"](ops["broadcast_to"](asarray(value, dtype, device), shape))
