"""Normalisation layers, dropout and the classification losses."""

import math
from typing import Literal

from workbench import random
from workbench._core import DType, Tensor, ops
from workbench._tensor import namespace as xp
from workbench._tensor.array.axes import one_axis
from workbench.nn._arguments import narrowed, widened
from workbench.nn._norms import over_root_mean_square
from workbench.onnx._operators.elementwise import like
from workbench.onnx._operators.reductions import log_softmax
from workbench.onnx._operators.shapes import padded
from workbench.onnx._operators.table import implements

_Reduction = Literal["none", "sum", "mean"]


def per_channel(parameter: Tensor, x: Tensor) -> Tensor:
    return parameter.reshape((-1, *[1] * (x.ndim - 2)))


def _at_least(x: Tensor, stash_type: DType) -> Tensor:
    return widened(x).astype(xp.float64, copy=False) if stash_type == xp.float64 else widened(x)


def _standardized(x: Tensor, leading: tuple[int, ...], eps: float) -> tuple[Tensor, Tensor]:
    """`x` standardised in one row for each place in `leading`, and the rows' factors."""
    shape = (*leading, x.size // max(math.prod(leading), 1))
    if shape == x.shape:
        y, factor = ops["standardize"](x, eps)
        return y, factor
    y, factor = ops["standardize"](x.reshape(shape), eps)
    return y.reshape(x.shape), factor


@implements("LayerNormalization")
def layer_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: DType = xp.float32,
    outputs: int,
) -> tuple[Tensor, ...]:
    axis, wide = one_axis(axis, x.ndim), _at_least(x, stash_type)
    y, factor = _standardized(wide, x.shape[:axis], epsilon)
    y = like(x, y * scale if bias is None else y * scale + bias)
    if outputs == 1:
        return (y,)
    mean = wide.mean(tuple(range(axis, x.ndim)), keepdims=True)
    return y, mean.astype(stash_type), factor.reshape(mean.shape).astype(stash_type)


@implements("RMSNormalization")
def rms_normalization(
    x: Tensor,
    scale: Tensor,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: DType = xp.float32,
) -> Tensor:
    wide, axes = _at_least(x, stash_type), tuple(range(one_axis(axis, x.ndim), x.ndim))
    return like(scale, over_root_mean_square(wide, axes, epsilon) * scale)


@implements("InstanceNormalization")
def instance_normalization(
    x: Tensor, scale: Tensor, bias: Tensor, *, epsilon: float = 1e-5
) -> Tensor:
    y, _ = _standardized(widened(x), x.shape[:2], epsilon)
    return like(x, y * per_channel(scale, x) + per_channel(bias, x))


@implements("GroupNormalization")
def group_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    *,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: DType = xp.float32,
    opset: int,
) -> Tensor:
    if x.shape[1] % num_groups:
        raise ValueError(f"the channels of {x.shape} do not divide into {num_groups} groups")
    if opset < 21:  # Then there was one of each for a group.
        scale, bias = (xp.repeat(given, x.shape[1] // num_groups) for given in (scale, bias))
    y, _ = _standardized(_at_least(x, stash_type), (x.shape[0], num_groups), epsilon)
    return like(x, y * per_channel(scale, x) + per_channel(bias, x))


@implements("BatchNormalization")
def batch_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
    outputs: int,
) -> tuple[Tensor, ...]:
    wide, running = widened(x), []
    if training_mode or outputs > 1:  # Before opset 14 only its outputs said that it trains.
        axes = (0, *range(2, x.ndim))
        seen = wide.mean(axes), wide.var(axes)
        for old, new in zip((mean, variance), seen, strict=True):
            running.append(like(old, old * momentum + new * (1 - momentum)))
        mean, variance = seen
    gain = scale / (widened(variance) + epsilon).sqrt()
    y = (wide - per_channel(mean, x)) * per_channel(gain, x) + per_channel(bias, x)
    return like(x, y), *running


@implements("LRN")
def local_response_normalization(
    x: Tensor, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0
) -> Tensor:
    widths = [((size - 1) // 2, size // 2), *[(0, 0)] * (x.ndim - 2)]
    squares = padded(widened(x).square(), widths)
    total = xp.stack([squares[:, first : first + x.shape[1]] for first in range(size)]).sum(0)
    return narrowed(x / (bias + alpha / size * total) ** beta, x)


@implements("Dropout", is_random=True)
def dropout(
    x: Tensor,
    ratio: float | None = None,
    training_mode: int | None = None,
    *,
    seed: int | None = None,
    outputs: int,
) -> tuple[Tensor, ...]:
    ratio = 0.5 if ratio is None else ratio
    if not training_mode or ratio == 0:
        return (x, xp.ones(x.shape, xp.bool)) if outputs > 1 else (x,)
    if seed is not None:
        raise NotImplementedError("its seed cannot be followed in training; use random.seed")
    kept = random.uniform(x.shape) >= ratio
    return xp.where(kept, x / (1 - ratio), 0), kept


@implements("NegativeLogLikelihoodLoss")
def negative_log_likelihood(
    log_p: Tensor,
    labels: Tensor,
    weight: Tensor | None = None,
    *,
    ignore_index: int | None = None,
    reduction: _Reduction = "mean",
) -> Tensor:
    counted = xp.ones(labels.shape, xp.bool) if ignore_index is None else labels != ignore_index
    labels = xp.where(counted, labels, 0)
    weights = like(log_p, counted) if weight is None else xp.where(counted, weight[labels], 0)
    losses = xp.where(counted, -xp.take_along_axis(log_p, labels[:, None], 1)[:, 0], 0) * weights
    if reduction == "none":
        return losses
    total = widened(losses).sum()
    return like(log_p, total if reduction == "sum" else total / widened(weights).sum())


@implements("SoftmaxCrossEntropyLoss")
def softmax_cross_entropy(
    scores: Tensor,
    labels: Tensor,
    weight: Tensor | None = None,
    *,
    ignore_index: int | None = None,
    reduction: _Reduction = "mean",
) -> tuple[Tensor, Tensor]:
    log_p = log_softmax(scores, 1)
    loss = negative_log_likelihood(
        log_p, labels, weight, ignore_index=ignore_index, reduction=reduction
    )
    return loss, log_p
