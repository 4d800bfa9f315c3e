"""Sorting, searching, sets, and adding at indices."""

from typing import Literal, NamedTuple

from workbench._base.typing import ShapeLike, TensorLike
from workbench._core import Tensor, float32, int64, ops
from workbench._tensor.array.axes import along, as_in_pytorch, one_axis, one_dim
from workbench._tensor.array.creation import arange, asarray, beside, ones, pair, zeros
from workbench._tensor.array.dtypes import result_type
from workbench._tensor.array.manipulation import concat, flatten, moveaxis
from workbench._tensor.scopes import composed, scope


class Selection(NamedTuple):
    """Some elements and their positions, as a named tuple. `top_k` returns one."""

    values: Tensor
    indices: Tensor


class UniqueAll(NamedTuple):
    """What `unique_all` returns, as a named tuple."""

    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class UniqueCounts(NamedTuple):
    """What `unique_counts` returns, as a named tuple."""

    values: Tensor
    counts: Tensor


class UniqueInverse(NamedTuple):
    """What `unique_inverse` returns, as a named tuple."""

    values: Tensor
    inverse_indices: Tensor


@composed
def argsort(
    x: TensorLike, axis: int | None = -1, *, descending: bool = False, stable: bool = True
) -> Tensor:
    """The positions that sort each line along an axis. It is always stable; NaN is the largest."""
    return ops["sorting_order"](flatten(x) if axis is None else x, axis or 0, descending)


def select(x: Tensor, indices: Tensor, axis: int, keepdims: bool = True) -> Selection:
    """The elements at `indices` along an axis, and those indices."""
    both = ops["take_along_axis"](x, indices, axis), indices
    return Selection(*(part if keepdims else part.squeeze(axis) for part in both))


def _sort_with_indices(
    x: TensorLike, axis: int, *, descending: bool = False, stable: bool = True
) -> Selection:
    with scope("sort"):
        x = asarray(x)
        axis = one_dim(axis, x.ndim, "axis")
        return select(x, ops["sorting_order"](x, axis, descending), axis)


@as_in_pytorch(_sort_with_indices)
@composed
def sort(
    x: TensorLike, axis: int | None = -1, *, descending: bool = False, stable: bool = True
) -> Tensor:
    """Each line along an axis in the order of `argsort`. With None, `x` is flattened. With
    `dim` it gives `values` and `indices`, as in PyTorch."""
    x, axis = flatten(x) if axis is None else x, axis or 0
    return ops["take_along_axis"](x, ops["sorting_order"](x, axis, descending), axis)


@composed
def top_k(x: TensorLike, k: int, axis: int = -1, *, largest: bool = True) -> Selection:
    """The `k` largest or smallest `values` of each line, in order, and their `indices`."""
    x = asarray(x)
    axis = one_axis(axis, x.ndim)
    if not 0 <= k <= x.shape[axis]:
        raise ValueError(f"cannot take {k} elements along axis {axis} of {x.shape}")
    indices = ops["sorting_order"](x, axis, largest)[along(axis, slice(k))]
    return select(x, indices, axis)


@composed
def searchsorted(
    x1: TensorLike,
    x2: TensorLike,
    side: Literal["left", "right"] = "left",
    sorter: TensorLike | None = None,
) -> Tensor:
    """Where each element of `x2` belongs in the sorted vector `x1`: before its equals, or after."""
    if side not in ("left", "right"):
        raise ValueError(f"side is 'left' or 'right', not {side!r}")
    x1, x2 = pair(x1, x2)
    ordered = x1 if sorter is None else ops["take"](x1, sorter, 0)
    return ops["insertion_points"](ordered, x2, side == "right")


@as_in_pytorch(reduces=True)
@composed
def count_nonzero(
    x: TensorLike, axis: ShapeLike | None = None, *, keepdims: bool = False
) -> Tensor:
    """How many elements along some axes, or all, are not zero."""
    return (asarray(x) != 0).sum(axis, keepdims=keepdims)


@composed
def scatter_add(x: TensorLike, indices: TensorLike, values: TensorLike, axis: int = 0) -> Tensor:
    """`x` with `values` added at `indices` along an axis, once for each time an index appears.

    Indices with as many axes as `x` pick elements, as in `take_along_axis`. A vector of them picks
    whole slices, as in `take`.
    """
    x, indices = asarray(x), asarray(indices)
    axis = one_axis(axis, x.ndim)
    if isinstance(values, int | float | complex):
        if x.dtype._kind == "f" and x.dtype.itemsize == 2 and not isinstance(values, complex):
            return scatter_add(x.astype(float32), indices, values, axis).astype(x.dtype)
        values = asarray(values, result_type(x, values))
    values = beside(x, values)
    if indices.ndim == x.ndim:
        lines = [
            arange(size)[(..., *[None] * (x.ndim - 1 - i))] for i, size in enumerate(indices.shape)
        ]
        return ops["index_add"](x, values, [*lines[:axis], indices, *lines[axis + 1 :]], True)
    if indices.ndim != 1:
        raise ValueError(f"indices of shape {indices.shape} need one axis, or as many as {x.shape}")
    picked = (*x.shape[:axis], len(indices), *x.shape[axis + 1 :])
    slices = moveaxis(values.broadcast_to(picked), axis, 0)
    return moveaxis(ops["index_add"](moveaxis(x, axis, 0), slices, [indices], True), 0, axis)


@composed
def unique_all(x: TensorLike) -> UniqueAll:
    """The different `values` in rising order, the `indices` where each first stands in flattened
    `x`, the `inverse_indices` that rebuild `x`, and the `counts`. Every NaN is different."""
    x = asarray(x)
    flat = flatten(x)
    if x.dtype._kind == "c":
        by_imaginary = argsort(flat.imag)
        order = by_imaginary[argsort(flat.real[by_imaginary])]
    else:
        order = argsort(flat)
    ordered = flat[order]
    is_first = concat([ones(min(x.size, 1), bool), ordered[1:] != ordered[:-1]])
    (starts,) = is_first.nonzero()
    inverse = zeros(x.size, int64)
    inverse[order] = ops["running_sum"](is_first, 0) - 1
    counts = concat([starts, [x.size]])[1:] - starts
    return UniqueAll(ordered[starts], order[starts], inverse.reshape(x.shape), counts)


@composed
def unique_counts(x: TensorLike) -> UniqueCounts:
    """The `values` and `counts` of `unique_all`."""
    found = unique_all(x)
    return UniqueCounts(found.values, found.counts)


@composed
def unique_inverse(x: TensorLike) -> UniqueInverse:
    """The `values` and `inverse_indices` of `unique_all`."""
    found = unique_all(x)
    return UniqueInverse(found.values, found.inverse_indices)


@composed
def unique_values(x: TensorLike) -> Tensor:
    """The different values in rising order."""
    return unique_all(x).values


@composed
def isin(x1: TensorLike, x2: TensorLike, *, invert: bool = False) -> Tensor:
    """Where the elements of `x1` are among those of `x2`."""
    wanted, among = pair(x1, x2)
    values, numbers = unique_inverse(concat([wanted, among], None))
    present = zeros(len(values), bool)
    present[numbers[wanted.size :]] = True
    return present[numbers[: wanted.size]].reshape(wanted.shape) != invert
