"""Operators that report a shape, or rearrange elements."""

import itertools
import math
from typing import Literal

from workbench._core import Tensor
from workbench._tensor import namespace as xp
from workbench._tensor.array.axes import one_axis
from workbench.onnx._operators.table import implements
from workbench.onnx._values import Typed


@implements("Shape")
def shape_of(x: Typed, *, start: int = 0, end: int | None = None) -> Tensor:
    return xp.asarray(x.shape[start:end], xp.int64)


@implements("Size")
def size_of(x: Typed) -> Tensor:
    return xp.asarray(math.prod(x.shape))


@implements("Reshape")
def reshape(x: Tensor, shape: list[int], *, allowzero: int = 0) -> Tensor:
    return x.reshape([n if n or allowzero else x.shape[i] for i, n in enumerate(shape)])


@implements("Flatten")
def flatten(x: Tensor, *, axis: int = 1) -> Tensor:
    if abs(axis) > x.ndim:
        raise ValueError(f"cannot flatten {x.shape} at axis {axis}")
    return x.reshape((math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


@implements("Squeeze")
def squeeze(x: Tensor, axes: list[int] | None = None) -> Tensor:
    return x.squeeze(axes)


@implements("Unsqueeze")
def unsqueeze(x: Tensor, axes: list[int]) -> Tensor:
    return x.expand_dims(axes)


@implements("Transpose")
def transpose(x: Tensor, *, perm: list[int] | None = None) -> Tensor:
    return x.T if perm is None else x.permute_dims(perm)


@implements("Expand")
def expand(x: Tensor, shape: list[int]) -> Tensor:
    return x.broadcast_to(xp.broadcast_shapes(x.shape, shape))


@implements("Tile")
def tile(x: Tensor, repeats: list[int]) -> Tensor:
    return xp.tile(x, repeats)


@implements("Concat")
def concat(*parts: Tensor, axis: int) -> Tensor:
    return xp.concat(parts, axis)


@implements("Split")
def split(
    x: Tensor,
    split: list[int] | None = None,
    *,
    axis: int = 0,
    num_outputs: int | None = None,
    outputs: int,
) -> tuple[Tensor, ...]:
    size = x.shape[axis]
    if not split:
        count = num_outputs or outputs
        return xp.split(x, [-(-size // count) * part for part in range(1, count)], axis)
    if sum(split) != size or min(split) < 0:
        raise ValueError(f"cannot split axis {axis} of {x.shape} into the sizes {split}")
    return xp.split(x, list(itertools.accumulate(split[:-1])), axis)


@implements("Slice")
def slice_of(
    x: Tensor,
    starts: list[int],
    ends: list[int],
    axes: list[int] | None = None,
    steps: list[int] | None = None,
) -> Tensor:
    key = [slice(None)] * x.ndim
    chosen = range(len(starts)) if axes is None else axes
    for axis, start, end, step in zip(chosen, starts, ends, steps or [1] * len(ends), strict=True):
        # Going backwards from before the first element takes it; in Python that takes nothing.
        key[one_axis(axis, x.ndim)] = slice(max(start, -x.shape[axis]), end, step)
    return x[tuple(key)]


@implements("Pad")
def pad(
    x: Tensor,
    pads: list[int],
    value: Tensor | None = None,
    axes: list[int] | None = None,
    *,
    mode: Literal["constant", "reflect", "edge", "wrap"] = "constant",
) -> Tensor:
    widths = [(0, 0)] * x.ndim
    chosen = range(x.ndim) if axes is None else axes
    for axis, before, after in zip(chosen, pads[: len(chosen)], pads[len(chosen) :], strict=True):
        widths[axis] = before, after
    return padded(x, widths, 0 if value is None else value.reshape(()), mode)


def padded(
    x: Tensor, widths: list[tuple[int, int]], value: Tensor | float = 0, mode: str = "constant"
) -> Tensor:
    """`x` with its last axes extended. A negative width crops."""
    widths = [(0, 0)] * (x.ndim - len(widths)) + widths
    added = [(max(before, 0), max(after, 0)) for before, after in widths]
    kept = tuple(slice(max(-before, 0), min(after, 0) or None) for before, after in widths)
    crops = added != widths
    if crops and mode != "constant":  # What is cropped is not there to be repeated.
        x, crops = x[kept], False
    if any(map(any, added)):
        x = xp.pad(x, added, mode, constant_values=value)
    return x[kept] if crops else x


@implements("Trilu")
def triangle(x: Tensor, k: int | None = None, *, upper: int = 1) -> Tensor:
    return (xp.triu if upper else xp.tril)(x, k or 0)


@implements("DepthToSpace")
def depth_to_space(x: Tensor, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR") -> Tensor:
    batch, channels, height, width = x.shape
    depth, block = channels // blocksize**2, (blocksize, blocksize)
    if mode == "DCR":
        cut = x.reshape((batch, *block, depth, height, width)).permute_dims((0, 3, 4, 1, 5, 2))
    else:
        cut = x.reshape((batch, depth, *block, height, width)).permute_dims((0, 1, 4, 2, 5, 3))
    return cut.reshape((batch, depth, height * blocksize, width * blocksize))


@implements("SpaceToDepth")
def space_to_depth(x: Tensor, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR") -> Tensor:
    batch, channels, height, width = x.shape
    rows, columns = height // blocksize, width // blocksize
    cut = x.reshape((batch, channels, rows, blocksize, columns, blocksize))
    order = (0, 3, 5, 1, 2, 4) if mode == "DCR" else (0, 1, 3, 5, 2, 4)
    return cut.permute_dims(order).reshape((batch, channels * blocksize**2, rows, columns))
