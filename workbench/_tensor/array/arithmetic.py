"""Elementwise functions with optional arguments, differences, running totals and closeness."""

import math
import operator

from workbench._base.typing import DTypeLike, ShapeLike, TensorLike
from workbench._core import Tensor, float64, ops, uint64
from workbench._tensor.array.axes import along, as_in_pytorch, one_axis, one_dim, some_axes
from workbench._tensor.array.creation import asarray, beside, pair
from workbench._tensor.array.dtypes import finfo, iinfo, is_inexact, result_type
from workbench._tensor.array.manipulation import concat, flatten, moveaxis, pad
from workbench._tensor.array.searching import Selection, select, sort
from workbench._tensor.scopes import composed, scope


def clip(x: TensorLike, min: TensorLike | None = None, max: TensorLike | None = None) -> Tensor:
    """Each element held between `min` and `max`, either optional. The slope at a bound is 1."""
    x = asarray(x)
    low: TensorLike = -math.inf
    high: TensorLike = math.inf
    if x.dtype._kind in "iu":
        limits = iinfo(x)
        low, high = limits.min, limits.max
        # An integer bound outside the dtype holds nothing back.
        min = None if isinstance(min, int) and min < low else min
        max = None if isinstance(max, int) and max > high else max
    result = ops["clip"](x, low if min is None else min, high if max is None else max)
    return result.astype(x.dtype, copy=False) if is_inexact(result) == is_inexact(x) else result


def round(x: TensorLike, decimals: int = 0) -> Tensor:
    """Each element to this many decimal places. A tie goes to the even neighbour."""
    x = asarray(x)
    if decimals == 0 or (decimals > 0 and not is_inexact(x)):
        return ops["round"](x)
    scale = 10.0 ** abs(operator.index(decimals))
    wide = x.astype(result_type(x, "float64"))
    rounded = (
        ops["round"](wide * scale) / scale if decimals > 0 else ops["round"](wide / scale) * scale
    )
    return rounded.astype(x.dtype)


@composed
def nan_to_num(
    x: TensorLike, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """NaN replaced by `nan`, and infinities by the given numbers or the dtype's limits."""
    x = asarray(x)
    if not is_inexact(x):
        return asarray(x, copy=True)
    if x.dtype._kind == "c":
        return ops["complex"](*(nan_to_num(part, nan, posinf, neginf) for part in (x.real, x.imag)))
    limits, where = finfo(x), ops["where"]
    infinite = where(
        x > 0,
        asarray(limits.max if posinf is None else posinf, x.dtype),
        limits.min if neginf is None else neginf,
    )
    return where(x.isnan(), nan, where(x.isinf(), infinite, x))


@composed
def isclose(
    x1: TensorLike, x2: TensorLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    """Where the two differ by at most `atol + rtol * abs(x2)`."""
    x1, x2 = pair(x1, x2)
    if result_type(x1, x2)._kind in "fc":
        gap, size = abs(x1 - x2), abs(x2)
    else:  # The larger less the smaller always fits 64 unsigned bits.
        gap = ops["maximum"](x1, x2).astype(uint64) - ops["minimum"](x1, x2).astype(uint64)
        size = abs(x2.astype(float64))
    close = (x1 == x2) | (gap.isfinite() & (gap <= atol + rtol * size))
    return close | (x1.isnan() & x2.isnan()) if equal_nan else close


def allclose(
    x1: TensorLike, x2: TensorLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `isclose` holds everywhere."""
    return bool(isclose(x1, x2, rtol, atol, equal_nan).all())


def array_equal(x1: TensorLike, x2: TensorLike) -> bool:
    """Whether the two have the same shape and equal elements."""
    x1, x2 = pair(x1, x2)
    return x1.shape == x2.shape and bool((x1 == x2).all())


@composed
def cumulative_sum(
    x: TensorLike,
    axis: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Tensor:
    """Running totals along an axis, which only a vector may leave out."""
    return _running("running_sum", 0 if include_initial else None, asarray(x), axis, dtype)


@composed
def cumulative_prod(
    x: TensorLike,
    axis: int | None = None,
    *,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Tensor:
    """Running products along an axis, which only a vector may leave out."""
    return _running("running_product", 1 if include_initial else None, asarray(x), axis, dtype)


@composed
def cumsum(x: TensorLike, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """Running totals along an axis. With no axis, `x` is flattened."""
    return ops["running_sum"](flatten(x) if axis is None else x, axis or 0, dtype=dtype)


@composed
def cumprod(x: TensorLike, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """Running products along an axis. With no axis, `x` is flattened."""
    return ops["running_product"](flatten(x) if axis is None else x, axis or 0, dtype=dtype)


@composed
def diff(
    x: TensorLike,
    n: int = 1,
    axis: int = -1,
    *,
    prepend: TensorLike | None = None,
    append: TensorLike | None = None,
) -> Tensor:
    """The differences between neighbours along an axis, taken `n` times."""
    x = asarray(x)
    axis = one_axis(axis, x.ndim)
    if n < 0:
        raise ValueError(f"n must not be negative, not {n}")
    edge = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    parts = [beside(x, part) for part in (prepend, x, append) if part is not None]
    x = concat([part if part.ndim else part.broadcast_to(edge) for part in parts], axis)
    difference = ops["not_equal" if x.dtype._kind == "b" else "subtract"]
    for _ in range(min(n, x.shape[axis])):
        x = difference(x[along(axis, slice(1, None))], x[along(axis, slice(-1))])
    return x


def _lower_median(x: TensorLike, axis: int | None = None, keepdims: bool = False) -> Selection:
    with scope("median"):
        x = asarray(x)
        axis = one_dim(axis, x.ndim, "axis and keepdims")
        nans, middle = x.isnan(), (x.shape[axis] - 1) // 2
        first_nan = nans.argmax(axis, keepdims=True)
        indices = ops["sorting_order"](x, axis, False)[along(axis, slice(middle, middle + 1))]
        indices = ops["where"](nans.any(axis, keepdims=True), first_nan, indices)
        return select(x, indices, axis, keepdims)


@as_in_pytorch(_lower_median)
@composed
def median(x: TensorLike, axis: ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
    """The middle element along some axes, or the mean of the middle two; NaN if there is one.
    With `dim` it gives the `values` and `indices` of the lower of those two, as in PyTorch."""
    x = asarray(x)
    axes = some_axes(axis, x.ndim)
    gathered = moveaxis(x, axes, range(-len(axes), 0))
    ordered = sort(flatten(gathered[..., None], -len(axes) - 1))
    count = ordered.shape[-1]
    middle = ordered[..., (count - 1) // 2 : count // 2 + 1].mean(-1)
    result = ops["where"](ordered.isnan().any(-1), math.nan, middle)
    return result.expand_dims(axes) if keepdims else result


def _running(
    op: str, initial: int | None, x: Tensor, axis: int | None, dtype: DTypeLike | None
) -> Tensor:
    if axis is None and x.ndim > 1:
        raise ValueError(f"a tensor of shape {x.shape} needs an axis")
    axis = one_axis(axis or 0, x.ndim)
    result = ops[op](x, axis, dtype=dtype)
    if initial is None:
        return result
    return pad(result, [(int(i == axis), 0) for i in range(x.ndim)], constant_values=initial)
