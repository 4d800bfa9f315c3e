"""Resizing, an axis at a time: the host works out which elements each result mixes."""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

import workbench as wb
from workbench._array.axes import one_axis
from workbench._core import Tensor
from workbench.nn._arguments import widened
from workbench.onnx._operators.elementwise import is_float, like
from workbench.onnx._operators.table import implements

_Reals = NDArray[Any]
_Transformation = Literal[
    "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"
]
_Rounding = Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
_Policy = Literal["stretch", "not_larger", "not_smaller"]


@implements("Resize")
def resize(
    x: Tensor,
    roi: list[float] | None = None,
    scales: list[float] | None = None,
    sizes: list[int] | None = None,
    *,
    antialias: int = 0,
    axes: list[int] | None = None,
    coordinate_transformation_mode: _Transformation = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,  # Like `roi`, only for a transformation that is refused.
    keep_aspect_ratio_policy: _Policy = "stretch",
    mode: Literal["nearest", "linear", "cubic"] = "nearest",
    nearest_mode: _Rounding = "round_prefer_floor",
) -> Tensor:
    if mode != "nearest" and not is_float(x):
        raise NotImplementedError(f"{mode} interpolation of {x.dtype} is not supported")
    chosen = [one_axis(axis, x.ndim) for axis in axes or range(x.ndim)]
    targets = _targets([x.shape[axis] for axis in chosen], scales, sizes, keep_aspect_ratio_policy)
    y = x if mode == "nearest" else widened(x)
    for axis, (count, scale) in zip(chosen, targets, strict=True):
        size = x.shape[axis]
        if scale == 1:
            continue
        # Which element is nearest turns on roundings, which other runtimes make in float32.
        places: _Reals = np.arange(count, dtype=np.float32 if mode == "nearest" else np.float64)
        at = _sources(places, size, scale, coordinate_transformation_mode)
        if mode == "nearest":
            y = wb.take(y, _nearest(at, nearest_mode).clip(0, size - 1).astype(np.int64), axis)
            continue
        squeeze = min(scale, 1) if antialias else 1
        reach = math.ceil((1 if mode == "linear" else 2) / squeeze)
        near = np.floor(at)[:, None] + np.arange(1 - reach, reach + 1)
        distance = abs(near - at[:, None]) * squeeze
        weights = (1 - distance).clip(0) if mode == "linear" else _cubic(distance, cubic_coeff_a)
        if exclude_outside:
            weights *= (near >= 0) & (near < size)
        weights /= weights.sum(1, keepdims=True)
        factors = wb.asarray(weights.reshape(near.shape + (1,) * (x.ndim - 1 - axis)), y.dtype)
        y = (wb.take(y, near.clip(0, size - 1).astype(np.int64), axis) * factors).sum(axis + 1)
    return like(x, y)


def _targets(
    old: list[int], scales: list[float] | None, sizes: list[int] | None, policy: _Policy
) -> list[tuple[int, float]]:
    """The new size and the scale of each axis."""
    given = sizes or scales or []
    if len(given) != len(old) or min(given) <= 0:
        raise ValueError(f"needs a positive size or scale for each of {len(old)} axes, not {given}")
    if not sizes:
        # In single precision, as scales are stored: 10 · 0.7 must give 7.
        return [(int(np.float32(n) * np.float32(s)), s) for n, s in zip(old, given, strict=True)]
    ratios = [new / size for new, size in zip(sizes, old, strict=True)]
    if policy == "stretch":
        return list(zip(sizes, ratios, strict=True))
    scale = min(ratios) if policy == "not_larger" else max(ratios)
    return [(int(size * scale + 0.5), scale) for size in old]


def _sources(places: _Reals, size: int, scale: float, transformation: _Transformation) -> _Reals:
    """Where each element of the result lies among those of the input."""
    count = len(places)
    if transformation == "asymmetric":
        return places / scale
    if transformation == "align_corners":
        return places * (size - 1) / (count - 1) if count > 1 else places
    if transformation == "pytorch_half_pixel" and count == 1:
        return places
    shift = (size - count / scale) / 2 if transformation == "half_pixel_symmetric" else 0
    return shift + (places + 0.5) / scale - 0.5


def _nearest(at: _Reals, rounding: _Rounding) -> _Reals:
    if rounding in ("floor", "round_prefer_ceil"):
        return np.floor(at if rounding == "floor" else at + 0.5)
    return np.ceil(at if rounding == "ceil" else at - 0.5)


def _cubic(distance: _Reals, a: float) -> _Reals:
    inner = ((a + 2) * distance - (a + 3)) * distance**2 + 1
    outer = (((distance - 5) * distance + 8) * distance - 4) * a
    return np.where(distance <= 1, inner, np.where(distance < 2, outer, 0))
