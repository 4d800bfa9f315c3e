"""Reductions, running totals, and operators that normalise along an axis."""

import math
from collections.abc import Callable
from typing import Literal

from workbench import linalg, nn
from workbench._core import Tensor
from workbench._tensor import namespace as xp
from workbench._tensor.array.axes import along, one_axis
from workbench.nn._arguments import narrowed, widened
from workbench.onnx._operators.elementwise import divide, is_float, like
from workbench.onnx._operators.indexing import positions
from workbench.onnx._operators.shapes import flatten
from workbench.onnx._operators.table import implements

_Axes = tuple[int, ...]
_Op = Callable[..., Tensor]


def _extreme(x: Tensor, axis: _Axes, keepdims: bool, largest: bool) -> Tensor:
    """Of no elements, ONNX takes the value that any element would replace."""
    if x.dtype == xp.bool:
        return (xp.any if largest else xp.all)(x, axis, keepdims=keepdims)
    if all(x.shape[i] for i in axis):
        return (xp.max if largest else xp.min)(x, axis, keepdims=keepdims)
    low, high = (-math.inf, math.inf) if is_float(x) else (xp.iinfo(x).min, xp.iinfo(x).max)
    return xp.full(x.sum(axis, keepdims=keepdims).shape, low if largest else high, x.dtype)


def _mean(x: Tensor, axis: _Axes, keepdims: bool) -> Tensor:
    if is_float(x):
        return x.mean(axis, keepdims=keepdims)
    total = x.sum(axis, keepdims=keepdims)
    return divide(total, xp.asarray(math.prod(x.shape[i] for i in axis), total.dtype))


def _real(x: Tensor) -> Tensor:
    return widened(x) if is_float(x) else x.astype(xp.float64)


def _total(x: Tensor) -> Tensor:
    return widened(x) if is_float(x) else x


_REDUCTIONS: dict[str, _Op] = {
    "ReduceL1": lambda x, **how: xp.sum(abs(x), **how),
    "ReduceL2": lambda x, **how: linalg.vector_norm(_real(x), **how),
    "ReduceLogSum": lambda x, **how: xp.sum(_real(x), **how).log(),
    "ReduceLogSumExp": lambda x, **how: nn.logsumexp(_real(x), **how),
    "ReduceMax": lambda x, **how: _extreme(x, largest=True, **how),
    "ReduceMean": _mean,
    "ReduceMin": lambda x, **how: _extreme(x, largest=False, **how),
    "ReduceProd": xp.prod,
    "ReduceSum": xp.sum,
    "ReduceSumSquare": lambda x, **how: xp.sum(_total(x).square(), **how),
}


def reduce(
    op: _Op,
    x: Tensor,
    axes: list[int] | None = None,
    *,
    keepdims: int = 1,
    noop_with_empty_axes: int = 0,
) -> Tensor:
    chosen = axes or (() if noop_with_empty_axes else range(x.ndim))
    return like(x, op(x, axis=tuple(chosen), keepdims=bool(keepdims)))


for _name, _reduction in _REDUCTIONS.items():
    implements(_name, _reduction)(reduce)


@implements("ArgMax", xp.argmax)
@implements("ArgMin", xp.argmin)
def search(
    op: _Op, x: Tensor, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
) -> Tensor:
    if not select_last_index:
        return op(x, axis, keepdims=bool(keepdims))
    return x.shape[axis] - 1 - op(xp.flip(x, axis), axis, keepdims=bool(keepdims))


@implements("CumSum", xp.cumulative_sum)
@implements("CumProd", xp.cumulative_prod)
def running(op: _Op, x: Tensor, axis: int, *, exclusive: int = 0, reverse: int = 0) -> Tensor:
    axis = one_axis(axis, x.ndim)
    totals = op(xp.flip(x, axis) if reverse else x, axis=axis, include_initial=bool(exclusive))
    if exclusive:
        totals = totals[along(axis, slice(-1))]
    return like(x, xp.flip(totals, axis) if reverse else totals)


def log_softmax(x: Tensor, axis: int) -> Tensor:
    """Unlike the native op, it keeps a result near 0 precise, as the standard's tests demand."""
    if x.size == 0:
        return x
    wide = widened(x)
    shifted = wide - wide.stop_gradient().max(axis, keepdims=True)
    terms = xp.where(_is_first_maximum(x, axis), shifted.expm1(), shifted.exp())
    return narrowed(shifted - terms.sum(axis, keepdims=True).log1p(), x)


def _is_first_maximum(x: Tensor, axis: int) -> Tensor:
    return x.argmax(axis, keepdims=True) == positions(x.shape, one_axis(axis, x.ndim))


@implements("Softmax", nn.softmax)
@implements("LogSoftmax", log_softmax)
@implements("Hardmax", lambda x, axis: like(x, _is_first_maximum(x, axis)))
def normalise(op: _Op, x: Tensor, *, axis: int | None = None, opset: int) -> Tensor:
    if opset >= 13:
        return op(x, -1 if axis is None else axis)
    # Before, it took all the axes from this one on together.
    axis = one_axis(1 if axis is None else axis, x.ndim)
    return op(x, -1) if axis == x.ndim - 1 else op(flatten(x, axis=axis), -1).reshape(x.shape)


@implements("LpNormalization")
def lp_normalization(x: Tensor, *, axis: int = -1, p: Literal[1, 2] = 2) -> Tensor:
    norm = linalg.vector_norm(widened(x), axis=axis, keepdims=True, ord=p)
    return narrowed(x / xp.where(norm == 0, 1, norm), x)


@implements("GlobalAveragePool", xp.mean)
@implements("GlobalMaxPool", xp.max)
def global_pool(op: _Op, x: Tensor) -> Tensor:
    return op(x, tuple(range(2, x.ndim)), keepdims=True)


@implements("GlobalLpPool")
def global_lp_pool(x: Tensor, *, p: int = 2) -> Tensor:
    return linalg.vector_norm(x, axis=tuple(range(2, x.ndim)), keepdims=True, ord=p)
