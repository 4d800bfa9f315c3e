"""Functions that rearrange, repeat, cut and extend tensors."""

import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any, Literal, cast

import numpy as np

from workbench._base.errors import blaming
from workbench._base.typing import ShapeLike, TensorLike
from workbench._core import Tensor, int64, ops
from workbench._tensor.array.axes import along, as_in_pytorch, integers, one_axis, some_axes
from workbench._tensor.array.creation import arange, asarray
from workbench._tensor.scopes import composed

_MAX_PARTS = 2**20  # As for `unstack`.
_PAD_MODES = ("constant", "edge", "reflect", "symmetric", "wrap")


def reshape(x: TensorLike, shape: ShapeLike, *more: int, copy: bool | None = None) -> Tensor:
    """The elements, in row-major order, in another shape. One size may be -1.

    No tensor shows another's writes, so `copy=False` never fails and `copy=True` only costs time.
    """
    result = ops["reshape"](x, shape, *more)
    return result.copy() if copy else result


def concat(arrays: Sequence[TensorLike], axis: int | None = 0, *, dim: int | None = None) -> Tensor:
    """Tensors joined end to end along an axis that they have. With None they are flattened."""
    if axis is None:
        return ops["concat"]([ops["reshape"](x, -1) for x in arrays], 0)
    return ops["concat"](arrays, axis if dim is None else dim)


def transpose(x: TensorLike, *order: ShapeLike | None, axes: ShapeLike | None = None) -> Tensor:
    """The axes reversed, or in a given order as in NumPy. Two separate integers swap those axes."""
    x = asarray(x)
    with blaming("transpose"):
        given = order if axes is None else (*order, integers(axes))
        match given:
            case () | (None,):
                return x.T
            case (int() | np.integer() as first, int() | np.integer() as second):
                return _swapped(x, int(first), int(second))
            case _:
                return ops["permute_dims"](x, *given)


@composed
def swapaxes(x: TensorLike, axis1: int, axis2: int) -> Tensor:
    """Two axes swapped."""
    return _swapped(asarray(x), axis1, axis2)


@composed
def moveaxis(x: TensorLike, source: ShapeLike, destination: ShapeLike) -> Tensor:
    """Some axes moved to new positions, with the others in their old order."""
    x = asarray(x)
    moved, places = some_axes(source, x.ndim), some_axes(destination, x.ndim)
    if len(moved) != len(places):
        raise ValueError(f"the source {source} and the destination {destination} differ in length")
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return x.permute_dims(order)


@composed
def flatten(x: TensorLike, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    """The axes from `start_dim` to `end_dim`, by default all, merged into one."""
    x = asarray(x)
    shape = x.shape or (1,)
    first, end = one_axis(start_dim, len(shape)), one_axis(end_dim, len(shape)) + 1
    if first >= end:
        raise ValueError(f"axis {start_dim} comes after axis {end_dim} in the shape {shape}")
    return x.reshape((*shape[:first], math.prod(shape[first:end]), *shape[end:]))


def broadcast_shapes(*shapes: ShapeLike) -> tuple[int, ...]:
    """The shape that tensors of these shapes broadcast to."""
    with blaming("broadcast_shapes"):
        return np.broadcast_shapes(*map(integers, shapes))


@composed
def broadcast_arrays(*arrays: TensorLike) -> tuple[Tensor, ...]:
    """The tensors in the shape that they broadcast to, without copying."""
    tensors = [asarray(x) for x in arrays]
    shape = broadcast_shapes(*(x.shape for x in tensors))
    return tuple(x.broadcast_to(shape) for x in tensors)


@composed
def meshgrid(*arrays: TensorLike, indexing: Literal["xy", "ij"] = "xy") -> tuple[Tensor, ...]:
    """Coordinate grids from vectors. With "xy" the first vector runs along the rows."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing is 'xy' or 'ij', not {indexing!r}")
    places = list(range(len(arrays)))
    if indexing == "xy":
        places[:2] = reversed(places[:2])
    lines = [
        flatten(x)[tuple(slice(None) if axis == place else None for axis in range(len(arrays)))]
        for x, place in zip(arrays, places, strict=True)
    ]
    return broadcast_arrays(*lines)


@composed
def hstack(arrays: Sequence[TensorLike]) -> Tensor:
    """Tensors joined along their second axis, or vectors end to end."""
    parts = [_with_rank(x, 1) for x in arrays]
    return concat(parts, 1 if parts and parts[0].ndim > 1 else 0)


@composed
def vstack(arrays: Sequence[TensorLike]) -> Tensor:
    """Tensors joined along their first axis, with vectors as rows."""
    return concat([_with_rank(x, 2) for x in arrays])


def split_by_size(x: TensorLike, size: ShapeLike, axis: int = 0) -> tuple[Tensor, ...]:
    x = asarray(x)
    length, sizes = x.shape[one_axis(axis, x.ndim)], integers(size)
    if np.ndim(size) == 0 and len(sizes) == 1 and sizes[0] > 0:
        return split(x, range(sizes[0], length, sizes[0]), axis)
    if sum(sizes) != length or min(sizes, default=0) < 0:
        raise ValueError(f"the sizes {size} do not add up to the {length} along axis {axis}")
    return split(x, list(itertools.accumulate(sizes[:-1])), axis)


@as_in_pytorch(split_by_size)
@composed
def split(x: TensorLike, indices_or_sections: ShapeLike, axis: int = 0) -> tuple[Tensor, ...]:
    """`x` in this many equal parts along an axis, or cut at these positions, as in NumPy. With
    `dim` the numbers are the parts' sizes, as in PyTorch."""
    x = asarray(x)
    axis = one_axis(axis, x.ndim)
    size, cuts = x.shape[axis], integers(indices_or_sections)
    if np.ndim(indices_or_sections) == 0:
        if (parts := operator.index(cast(int, indices_or_sections))) > _MAX_PARTS:
            raise ValueError(f"there can be at most {_MAX_PARTS} parts, not {parts}")
        if not 1 <= parts <= max(size, 1) or size % parts:
            raise ValueError(f"axis {axis} of {x.shape} does not divide into {parts} equal parts")
        cuts = tuple(size // parts * part for part in range(1, parts))
    return tuple(x[along(axis, slice(*ends))] for ends in itertools.pairwise((0, *cuts, size)))


@composed
def flip(x: TensorLike, axis: ShapeLike | None = None) -> Tensor:
    """The order of the elements reversed along some axes, or all."""
    x = asarray(x)
    chosen = some_axes(axis, x.ndim)
    return x[tuple(slice(None, None, -1 if i in chosen else 1) for i in range(x.ndim))]


@composed
def roll(x: TensorLike, shift: ShapeLike, axis: ShapeLike | None = None) -> Tensor:
    """The elements moved along axes, coming round from the end. With no axis, as if flattened."""
    x = asarray(x)
    if axis is None:
        return roll(flatten(x), shift, 0).reshape(x.shape)
    result = asarray(x, copy=True)
    for by, given in np.broadcast(np.array(integers(shift), object), integers(axis)):
        at = one_axis(given, x.ndim)
        cut = -by % (x.shape[at] or 1)
        result = concat([result[along(at, slice(cut, None))], result[along(at, slice(cut))]], at)
    return result


@composed
def repeat(x: TensorLike, repeats: int | TensorLike, axis: int | None = None) -> Tensor:
    """Each element along an axis several times over. With no axis, `x` is flattened."""
    x = flatten(x) if axis is None else asarray(x)
    axis = one_axis(axis or 0, x.ndim)
    if isinstance(repeats, int) and not isinstance(repeats, bool) and repeats >= 0:
        return _repeated(asarray(x, copy=True), axis, repeats, together=True)  # No device is read.
    counts = asarray(repeats, int64 if np.size(repeats) == 0 else None)
    if counts.dtype._kind not in "iu":
        raise TypeError(f"repeats must be integers, not {counts.dtype}")
    if counts.shape not in ((), (1,), (x.shape[axis],)) or (counts < 0).any():
        raise ValueError(
            f"repeats must be one count or {x.shape[axis]}, none negative, not {counts}"
        )
    if counts.size == 1:
        return _repeated(asarray(x, copy=True), axis, counts.item(), together=True)
    ends = ops["running_sum"](counts.astype(int64), 0)
    sources = ops["insertion_points"](ends, arange(sum(counts.tolist())), True)
    return ops["take"](x, sources, axis)


@composed
def tile(x: TensorLike, repetitions: ShapeLike) -> Tensor:
    """The whole of `x` several times over along each of its last axes."""
    counts = integers(repetitions)
    result = asarray(_with_rank(x, len(counts)), copy=True)
    for axis, count in enumerate(counts, result.ndim - len(counts)):
        result = _repeated(result, axis, count, together=False)
    return result


@composed
def pad(
    x: TensorLike, pad_width: Any, mode: str = "constant", *, constant_values: TensorLike = 0
) -> Tensor:
    """`x` extended by a (before, after) pair of widths per axis, as in NumPy.

    The mode is "constant", "edge", "reflect", "symmetric" or "wrap". The `constant_values` are one
    number, or pairs as the widths are.
    """
    x = asarray(x)
    if mode not in _PAD_MODES:
        raise ValueError(f"{mode!r} is not one of the modes: {', '.join(_PAD_MODES)}")
    given, pairs = np.asarray(pad_width), ((), (1,), (2,), (1, 2), (x.ndim, 1), (x.ndim, 2))
    if given.dtype.kind not in "iu" or (given < 0).any():
        raise ValueError(f"the widths must be integers and not negative, not {pad_width}")
    if given.shape not in pairs:
        raise ValueError(f"{x.shape} needs a (before, after) pair for each axis, not {pad_width}")
    widths = np.broadcast_to(given, (x.ndim, 2)).tolist()
    fillers = asarray(constant_values, x.dtype)
    if fillers.shape not in pairs:
        raise ValueError(
            f"{x.shape} needs one constant or a pair for each axis, not {fillers.shape}"
        )
    if mode == "constant" and fillers.ndim == 0:
        spans = list(zip(widths, x.shape, strict=True))
        shape = [before + size + after for (before, after), size in spans]
        inside = tuple(slice(before, before + size) for (before, _), size in spans)
        return ops["slice_update"](fillers.broadcast_to(shape), x, inside)
    result = asarray(x, copy=True)
    for axis, width in enumerate(widths):
        if mode == "constant":
            head, tail = (
                filler.broadcast_to((*result.shape[:axis], count, *result.shape[axis + 1 :]))
                for filler, count in zip(
                    fillers.broadcast_to((x.ndim, 2))[axis], width, strict=True
                )
            )
            result = concat([head, result, tail], axis)
        elif any(width):
            sources = np.pad(np.arange(x.shape[axis]), width, mode)  # type: ignore[call-overload]
            result = ops["take"](result, sources, axis)
    return result


@composed
def tril(x: TensorLike, k: int = 0, *, diagonal: int | None = None) -> Tensor:
    """The matrices with zeros above diagonal `k`, which PyTorch calls `diagonal`."""
    x = asarray(x)
    return ops["where"](_diagonal_numbers(x) <= (k if diagonal is None else diagonal), x, False)


@composed
def triu(x: TensorLike, k: int = 0, *, diagonal: int | None = None) -> Tensor:
    """The matrices with zeros below diagonal `k`, which PyTorch calls `diagonal`."""
    x = asarray(x)
    return ops["where"](_diagonal_numbers(x) >= (k if diagonal is None else diagonal), x, False)


@composed
def diagonal(x: TensorLike, offset: int = 0) -> Tensor:
    """A diagonal of each matrix in the last two axes; a positive offset is above the main one."""
    x = asarray(x)
    rows, columns = _matrix_shape(x)
    length = max(min(rows + min(offset, 0), columns - max(offset, 0)), 0)
    start = max(offset, -offset * columns)
    return flatten(x, -2)[..., start :: columns + 1][..., :length]


@composed
def diag(x: TensorLike, k: int = 0) -> Tensor:
    """A matrix with a vector on diagonal `k`, or that diagonal of a matrix."""
    x = asarray(x)
    if x.ndim not in (1, 2):
        raise ValueError(f"needs a vector or a matrix, not the shape {x.shape}")
    if x.ndim == 2:
        return diagonal(x, k)
    square = x.broadcast_to((len(x), len(x)))
    below, above = max(-k, 0), max(k, 0)
    return pad(
        ops["where"](_diagonal_numbers(square) == 0, square, False),
        [(below, above), (above, below)],
    )


def _swapped(x: Tensor, first: int, second: int) -> Tensor:
    order = list(range(x.ndim))
    first, second = one_axis(first, x.ndim), one_axis(second, x.ndim)
    order[first], order[second] = second, first
    return x.permute_dims(order)


def _with_rank(x: TensorLike, rank: int) -> Tensor:
    x = asarray(x)
    return x[(None,) * (rank - x.ndim)] if x.ndim < rank else x


def _repeated(x: Tensor, axis: int, count: int, *, together: bool) -> Tensor:
    """The copies of an element lie together, or else those of the whole axis follow each other."""
    before, size, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    spread = (*before, size, count, *after) if together else (*before, count, size, *after)
    copies = x.expand_dims(axis + together).broadcast_to(spread)
    return copies.reshape((*before, size * count, *after))


def _matrix_shape(x: Tensor) -> tuple[int, ...]:
    if x.ndim < 2:
        raise ValueError(f"needs two axes or more, not {x.shape}")
    return x.shape[-2:]


def _diagonal_numbers(x: Tensor) -> Tensor:
    rows, columns = _matrix_shape(x)
    return arange(columns) - arange(rows)[:, None]
