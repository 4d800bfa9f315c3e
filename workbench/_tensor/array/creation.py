"""Functions that make tensors."""

import contextlib
import math
import numbers
import operator
from typing import cast

import numpy as np

from workbench import _core
from workbench._base.errors import blaming
from workbench._base.typing import DeviceLike, DTypeLike, ShapeLike, TensorLike
from workbench._core import (
    Device,
    Tensor,
    complex64,
    complex128,
    float16,
    float32,
    float64,
    int64,
    ops,
)
from workbench._tensor import device_scope, replicas
from workbench._tensor.array.exchange import from_dlpack
from workbench._tensor.escapes import lost_gradient
from workbench._tensor.scopes import scope

_KINDS_THAT_HOLD: dict[type, str] = {int: "iufc", float: "fc", complex: "c"}


def asarray(
    data: TensorLike,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    copy: bool | None = None,
) -> Tensor:
    """A tensor from a number, nested lists, a NumPy array or anything that NumPy can read.

    Python floats become float32 and ints int64; NumPy data keeps its dtype. The data is copied, so
    later edits to it do not show. A tensor is returned as it is, unless `dtype` differs or `copy`
    is true. With `copy=False` an array's memory is shared, and what needs a copy is a `ValueError`.
    """
    if device is not None:
        return _as_array_on(device_scope.find_device(device), data, dtype, copy)
    if isinstance(data, Tensor) and not copy and (dtype is None or data.dtype == dtype):
        return data
    if copy is not None and not copy:
        return _shared(data, dtype)
    return _core.new_tensor(data, dtype)


def array(
    data: TensorLike, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """`asarray` that always gives a new tensor."""
    return asarray(data, dtype, device, copy=True)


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


def empty(
    shape: ShapeLike, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """A tensor to be filled in, float32 by default. It holds zeros, so that runs repeat."""
    return _filled("empty", shape, 0.0, dtype, device)


def full_like(
    x: TensorLike,
    fill_value: TensorLike,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor:
    """A tensor of `fill_value` with the shape of `x`, and by default its dtype and device."""
    return _filled_like("full_like", x, fill_value, dtype, device)


def zeros_like(
    x: TensorLike, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """Zeros with the shape of `x`, and by default its dtype and device."""
    return _filled_like("zeros_like", x, 0, dtype, device)


def ones_like(
    x: TensorLike, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """Ones with the shape of `x`, and by default its dtype and device."""
    return _filled_like("ones_like", x, 1, dtype, device)


def empty_like(
    x: TensorLike, dtype: DTypeLike | None = None, device: DeviceLike | None = None
) -> Tensor:
    """`empty` with the shape of `x`, and by default its dtype and device."""
    return _filled_like("empty_like", x, 0, dtype, device)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor:
    """A matrix with ones on diagonal `k` and zeros elsewhere, float32 by default."""
    with blaming("eye"), scope("eye"), device_scope.on(device):
        matrix = zeros((n_rows, n_rows if n_cols is None else n_cols), dtype)
        rows = arange(max(-k, 0), min(n_rows, matrix.shape[1] - k))
        if len(rows):
            matrix[rows, rows + k] = 1
        return matrix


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
    if stop is None:
        start, stop = 0, start
    if any(map(_core.is_differentiated, (start, step))):
        raise lost_gradient("arange", "Use wb.linspace, or write x.item()")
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
    with blaming("arange"), device_scope.on(device):
        dtype = _core.as_dtype(dtype or default)
        if default is int64 and dtype._kind in "iu":
            if count > 0:
                # Refuses ends that do not fit.
                asarray([start, start + step * (count - 1)], dtype, "cpu")
            # The kernel works in int64, which wraps around to the bits of any other integer.
            start, step = ((x + 2**63) % 2**64 - 2**63 for x in (start, step))
        else:
            start, step = float(start), float(step)
        return ops["arange"](max(count, 0), start, step, dtype)


def linspace(
    start: complex | Tensor,
    stop: complex | Tensor,
    num: int = 50,
    *,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Tensor:
    """`num` evenly spaced numbers from `start` to `stop`, float32 or complex64 by default."""
    with (
        blaming("linspace"),
        scope("linspace"),
        device_scope.on(device),
        device_scope.beside(start, stop),
    ):
        if operator.index(num) < 0:
            raise ValueError(f"num must not be negative, not {num}")
        is_complex = any(
            isinstance(x, complex) or "complex" in str(getattr(x, "dtype", ""))
            for x in (start, stop)
        )
        first, last = (asarray(x, complex128 if is_complex else float64) for x in (start, stop))
        places = arange(num, dtype=float64)[(..., *[None] * (last - first).ndim)]
        steps = max(num - 1 if endpoint else num, 1)
        points = ops["where"](places == 0, first, first + places * ((last - first) / steps))
        points = ops["where"](places == steps, last, points)
        if dtype is not None and _core.as_dtype(dtype)._kind in "iu":
            points = points.floor()
        return points.astype(dtype or (complex64 if is_complex else float32))


def beside(x: Tensor, other: TensorLike) -> Tensor:
    """`other` as a tensor. A Python number takes the dtype of `x` if it fits, as it does in an op,
    and Python floats are not rounded to 32 bits on their way to 64."""
    if _is_past_float16(x, other):
        return asarray(other, float32, x.device)
    if x.dtype._kind in _KINDS_THAT_HOLD.get(type(other), ""):
        with contextlib.suppress(OverflowError):
            return asarray(other, x.dtype, x.device)
    tensor = asarray(other, device=None if isinstance(other, Tensor) else x.device)
    is_wide = x.dtype in (float64, complex128)
    if is_wide and isinstance(other, complex | list | tuple) and tensor.dtype._kind in "fc":
        return asarray(other, _core.promote(tensor.dtype, float64), x.device)
    return tensor


def _is_past_float16(x: Tensor, number: TensorLike) -> bool:
    """Whether `x` is float16, which would turn the number into 0 or an infinity."""
    if x.dtype is not float16 or not isinstance(number, int | float):
        return False
    return 0 < abs(number) <= 2**-25 or 65520 <= abs(number) < math.inf


def pair(x1: TensorLike, x2: TensorLike) -> tuple[Tensor, Tensor]:
    """The two as tensors, with Python's numbers and lists read `beside` the other."""
    if isinstance(x1, int | float | complex | list | tuple) and hasattr(x2, "dtype"):
        second = asarray(x2)
        return beside(second, x1), second
    first = asarray(x1)
    return first, beside(first, x2)


def _as_array_on(
    device: Device, data: TensorLike, dtype: DTypeLike | None, copy: bool | None
) -> Tensor:
    is_shared = copy is not None and not copy
    if not isinstance(data, Tensor) and not is_shared:
        with device_scope.device(device):
            return asarray(data, dtype)
    with device_scope.FOLLOWING:
        tensor = asarray(data, dtype, copy=copy)
    if is_shared and tensor.device is not device:
        raise ValueError(f"asarray: it has to be copied to {device}, but copy is False")
    return tensor.to_device(device)


def _shared(data: TensorLike, dtype: DTypeLike | None) -> Tensor:
    refusal = f"asarray: this {type(data).__name__} has to be copied, but copy is False"
    try:
        if not isinstance(data, Tensor):
            shared = from_dlpack(
                data if hasattr(data, "__dlpack__") else np.asarray(data, copy=False), copy=False
            )
            if dtype is None or shared.dtype == dtype:
                return shared
    except (BufferError, ValueError) as error:
        raise ValueError(refusal) from error
    raise ValueError(refusal)


def _filled(
    caller: str,
    shape: ShapeLike,
    value: TensorLike,
    dtype: DTypeLike | None,
    device: DeviceLike | None,
) -> Tensor:
    with blaming(caller), scope(caller):
        if isinstance(dtype, int):
            raise TypeError(f"the sizes go in one tuple, such as (2, 3); {dtype} is not a dtype")
        with device_scope.on(device):
            return ops["copy"](ops["broadcast_to"](asarray(value, dtype), shape))


def _filled_like(
    caller: str,
    x: TensorLike,
    value: TensorLike,
    dtype: DTypeLike | None,
    device: DeviceLike | None,
) -> Tensor:
    x = asarray(x)
    if _core.any_ragged((x,), {}):
        return cast(Tensor, replicas.run_apart(_filled_like, (caller, x, value, dtype, device), {}))
    return _filled(caller, x.shape, value, x.dtype if dtype is None else dtype, device or x.device)
