"""Gathering, scattering, sorting and searching."""

from typing import Literal

from workbench._core import Tensor, ops
from workbench._tensor import namespace as xp
from workbench._tensor.array.axes import one_axis
from workbench.onnx._operators.table import implements

_Reduction = Literal["none", "add"]
_WRITES = {"none": ops["scatter"], "add": ops["index_add"]}


def positions(shape: tuple[int, ...], axis: int) -> Tensor:
    """The indices along one axis of a shape, ready to broadcast against it."""
    return xp.arange(shape[axis]).reshape((shape[axis], *[1] * (len(shape) - 1 - axis)))


def _element_indices(indices: Tensor, axis: int) -> list[Tensor]:
    """Unlike those of `take_along_axis`, they may cover only a corner of the other axes."""
    axis = one_axis(axis, indices.ndim)
    return [indices if i == axis else positions(indices.shape, i) for i in range(indices.ndim)]


@implements("Gather")
def gather(x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    return xp.take(x, indices, axis)


@implements("GatherElements")
def gather_elements(x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    return ops["gather"](x, _element_indices(indices, axis), True)


@implements("GatherND")
def gather_nd(x: Tensor, indices: Tensor, *, batch_dims: int = 0) -> Tensor:
    batches = [positions(indices.shape[:-1], axis) for axis in range(batch_dims)]
    chosen = [*batches, *indices.unstack(-1)]
    return ops["gather"](x, chosen, True).broadcast_to(indices.shape[:-1] + x.shape[len(chosen) :])


@implements("ScatterElements")
def scatter_elements(
    x: Tensor, indices: Tensor, updates: Tensor, *, axis: int = 0, reduction: _Reduction = "none"
) -> Tensor:
    return _WRITES[reduction](x, updates, _element_indices(indices, axis), True)


@implements("ScatterND")
def scatter_nd(
    x: Tensor, indices: Tensor, updates: Tensor, *, reduction: _Reduction = "none"
) -> Tensor:
    return _WRITES[reduction](x, updates, indices.unstack(-1), True)


@implements("Compress")
def compress(x: Tensor, condition: Tensor, *, axis: int | None = None) -> Tensor:
    return xp.take(x, condition.nonzero()[0], axis)


@implements("NonZero")
def nonzero(x: Tensor) -> Tensor:
    return xp.stack(x.nonzero()) if x.ndim else xp.stack(x[None].nonzero())[:0]


@implements("TopK")
def top_k(
    x: Tensor, k: int, *, axis: int = -1, largest: int = 1, sorted: int = 1
) -> tuple[Tensor, Tensor]:
    return xp.top_k(x, k, axis, largest=bool(largest))


@implements("ReverseSequence")
def reverse_sequence(
    x: Tensor, lengths: Tensor, *, batch_axis: Literal[0, 1] = 1, time_axis: Literal[0, 1] = 0
) -> Tensor:
    steps, ends = positions(x.shape[:2], time_axis), lengths.expand_dims(time_axis)
    sources = xp.where(steps < ends, ends - 1 - steps, steps)
    return ops["gather"](x, _element_indices(sources, time_axis), False)
