"""Resizing, an axis at a time: the host works out which elements each result mixes."""

import math
from fractions import Fraction
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from workbench._core import Tensor
from workbench._tensor import namespace as xp
from workbench._tensor.array.axes import one_axis
from workbench.nn._arguments import widened
from workbench.onnx._operators.elementwise import is_float, like
from workbench.onnx._operators.table import implements

_Reals = NDArray[Any]
_Transformation = Literal[
    "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"
]
_Rounding = Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
_Policy = Literal["stretch", "not_larger", "not_smaller"]

_HALF = Fraction(1, 2)
_MAX_DENOMINATOR = 10_000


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
        first, step = _sources(count, size, scale, coordinate_transformation_mode)
        if mode == "nearest":
            y = xp.take(y, _nearest(first, step, count, nearest_mode).clip(0, size - 1), axis)
            continue
        at = float(first) + float(step) * np.arange(count)
        squeeze = min(float(scale), 1) if antialias else 1
        reach = math.ceil((1 if mode == "linear" else 2) / squeeze)
        near = np.floor(at)[:, None] + np.arange(1 - reach, reach + 1)
        distance = abs(near - at[:, None]) * squeeze
        weights = (1 - distance).clip(0) if mode == "linear" else _cubic(distance, cubic_coeff_a)
        if exclude_outside:
            weights *= (near >= 0) & (near < size)
        weights /= weights.sum(1, keepdims=True)
        factors = xp.asarray(weights.reshape(near.shape + (1,) * (x.ndim - 1 - axis)), y.dtype)
        y = (xp.take(y, near.clip(0, size - 1).astype(np.int64), axis) * factors).sum(axis + 1)
    return like(x, y)


def _targets(
    old: list[int], scales: list[float] | None, sizes: list[int] | None, policy: _Policy
) -> list[tuple[int, Fraction]]:
    """The new size and the scale of each axis."""
    given = sizes or scales or []
    if len(given) != len(old) or min(given) <= 0:
        raise ValueError(f"needs a positive size or scale for each of {len(old)} axes, not {given}")
    if not sizes:
        # In single precision, as scales are stored: 10 · 0.7 must give 7.
        pairs = zip(old, given, strict=True)
        return [(int(np.float32(n) * np.float32(s)), _as_fraction(s)) for n, s in pairs]
    ratios = [Fraction(new, size) for new, size in zip(sizes, old, strict=True)]
    if policy == "stretch":
        return list(zip(sizes, ratios, strict=True))
    scale = min(ratios) if policy == "not_larger" else max(ratios)
    return [(int(size * scale + _HALF), scale) for size in old]


def _as_fraction(scale: float) -> Fraction:
    """The simple fraction, such as 3/5 or 1/3, that was rounded to this float32 if there is one."""
    simple = Fraction(scale).limit_denominator(_MAX_DENOMINATOR)
    return simple if np.float32(float(simple)) == np.float32(scale) else Fraction(scale)


def _sources(
    count: int, size: int, scale: Fraction, transformation: _Transformation
) -> tuple[Fraction, Fraction]:
    """Where the result's first element lies among those of the input, and the step to the next.
    They are exact, since a rounding error would decide which element is nearest."""
    if transformation == "asymmetric" or (transformation == "pytorch_half_pixel" and count == 1):
        return Fraction(0), 1 / scale
    if transformation == "align_corners":
        return Fraction(0), Fraction(size - 1, max(count - 1, 1))
    shift = (size - count / scale) / 2 if transformation == "half_pixel_symmetric" else 0
    return shift + _HALF / scale - _HALF, 1 / scale


def _nearest(first: Fraction, step: Fraction, count: int, rounding: _Rounding) -> NDArray[np.int64]:
    first += {"round_prefer_ceil": _HALF, "round_prefer_floor": -_HALF}.get(rounding, 0)
    unit = math.lcm(first.denominator, step.denominator)
    up = 0 if rounding in ("floor", "round_prefer_ceil") else unit - 1
    start, stride = int(first * unit) + up, int(step * unit)
    return np.fromiter(((start + i * stride) // unit for i in range(count)), np.int64, count)


def _cubic(distance: _Reals, a: float) -> _Reals:
    inner = ((a + 2) * distance - (a + 3)) * distance**2 + 1
    outer = (((distance - 5) * distance + 8) * distance - 4) * a
    return np.where(distance <= 1, inner, np.where(distance < 2, outer, 0))
